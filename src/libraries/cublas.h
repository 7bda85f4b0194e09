// What the files of cuBLAS and cuBLASLt share.
#pragma once

#include "libraries/library.h"

extern const struct library cublas;
#define CUBLAS(name, parameters, work) LIBRARY_ENTRY(cublas, name, parameters, work)

enum { BLAS_MOST_ARGUMENTS = 14 };
enum { OPERATION_N, OPERATION_T, OPERATION_C };

// Loads OpenBLAS at the first call, and finds a routine by its Fortran name.
cuda_status blas_find(struct call *call, const char *name, void **routine);
// Fortran takes every argument by its address.
typedef void blas_routine(const void *, const void *, const void *, const void *, const void *,
                          const void *, const void *, const void *, const void *, const void *,
                          const void *, const void *, const void *, const void *);

// Column by column, unless `is_transposed`; each of a batch is `stride` elements on, or else
// `address` is an array of pointers.
struct matrix {
    const void *address;
    cudaDataType type;
    int64_t pitch, stride;
    bool is_transposed, is_conjugate;
};

static inline struct matrix matrix_of(const void *address, cudaDataType type, int64_t pitch,
                                      int64_t stride, int operation) {
    return (struct matrix){
        address, type, pitch, stride, operation != OPERATION_N, operation == OPERATION_C};
}

// d = activation(alpha a b + beta c + bias)
struct product {
    int64_t m, n, k, count;
    struct matrix a, b, c, d;
    struct matrix bias, before_activation; // either may have no address
    enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_GELU } activation;
    bool has_pointer_arrays;
    bool adds; // d = alpha a + beta c, as geam has it
    struct scalar alpha, beta;
    void *gemm;
};

cuda_status product_submit(struct call *call, cudaStream_t stream, struct product product);
// The type of alpha and beta for a cublasComputeType_t.
cudaDataType product_scale_type(int compute_type, cudaDataType result);
