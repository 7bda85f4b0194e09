// Products of mixed types and layouts, which are packed for BLAS.
#include "libraries/cublas.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { COMPUTE_16F = 64, COMPUTE_64F = 70, COMPUTE_32I = 72 }; // each has a pedantic twin

static bool is_complex(cudaDataType type) {
    return type == CUDA_C_32F || type == CUDA_C_64F;
}

cudaDataType product_scale_type(int compute_type, cudaDataType result) {
    if (compute_type < COMPUTE_16F) return (cudaDataType)compute_type; // as before CUDA 11
    if (is_complex(result)) return result;
    compute_type &= ~1;
    return compute_type == COMPUTE_16F   ? CUDA_R_16F
           : compute_type == COMPUTE_64F ? CUDA_R_64F
           : compute_type == COMPUTE_32I ? CUDA_R_32I
                                         : CUDA_R_32F;
}

// Doubles hold every sum of bytes exactly.
static cudaDataType working_type(const struct product *product) {
    cudaDataType type = product->d.type;
    if (is_complex(type)) return type;
    return type == CUDA_R_64F || product->a.type == CUDA_R_8I ? CUDA_R_64F : CUDA_R_32F;
}

static struct matrix view(struct library_job *job, const struct product *product, int64_t member,
                          struct matrix matrix, const char *name, enum host_use use, int64_t rows,
                          int64_t columns) {
    const char *address = matrix.address;
    int64_t bytes = (int64_t)element_bytes(matrix.type);
    if (product->has_pointer_arrays)
        address = *(const char **)job_view_bytes(job, "an array of pointers", USE_READS,
                                                 address + member * sizeof address, sizeof address);
    matrix.address = job_view(job, name, use, address + member * matrix.stride * bytes,
                              (matrix.is_transposed ? columns : rows) * bytes,
                              matrix.is_transposed ? rows : columns, matrix.pitch * bytes);
    return matrix;
}

static int64_t place(const struct matrix *matrix, int64_t row, int64_t column) {
    return matrix->is_transposed ? column + row * matrix->pitch : row + column * matrix->pitch;
}

static double complex at(const struct matrix *matrix, int64_t row, int64_t column) {
    double complex value = element_load(matrix->type, matrix->address, place(matrix, row, column));
    return matrix->is_conjugate ? conj(value) : value;
}

// Returns what the caller must free.
static void *pack(struct matrix *matrix, cudaDataType type, int64_t rows, int64_t columns) {
    if (matrix->type == type) return NULL;
    int64_t run = matrix->is_transposed ? columns : rows,
            runs = matrix->is_transposed ? rows : columns;
    void *packed = reallocate(NULL, run * runs + 1, element_bytes(type));
    for (int64_t j = 0; j < runs; j++)
        for (int64_t i = 0; i < run; i++)
            element_store(type, packed, i + j * run,
                          element_load(matrix->type, matrix->address, i + j * matrix->pitch));
    *matrix = (struct matrix){
        packed, type, (int64_t)max_u64(run, 1), 0, matrix->is_transposed, matrix->is_conjugate};
    return packed;
}

static struct matrix multiply(const struct product *product, struct matrix a, struct matrix b) {
    cudaDataType type = working_type(product);
    void *packed[] = {pack(&a, type, product->m, product->k),
                      pack(&b, type, product->k, product->n)};
    void *result = reallocate(NULL, product->m * product->n, element_bytes(type));
    double complex one, zero = 0;
    element_store(type, &one, 0, 1);
    int sizes[] = {(int)product->m, (int)product->n, (int)product->k, (int)a.pitch, (int)b.pitch};
    ((blas_routine *)product->gemm)(&"NTC"[a.is_transposed + a.is_conjugate],
                                    &"NTC"[b.is_transposed + b.is_conjugate], &sizes[0], &sizes[1],
                                    &sizes[2], &one, a.address, &sizes[3], b.address, &sizes[4],
                                    &zero, result, &sizes[0], NULL);
    free(packed[0]);
    free(packed[1]);
    return (struct matrix){.address = result, .type = type, .pitch = product->m};
}

static double activate(const struct product *product, double x) {
    if (product->activation == ACTIVATION_RELU) return fmax(x, 0);
    return 0.5 * x * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
}

static void run_member(struct library_job *job, const struct product *p, int64_t member) {
    double complex alpha = scalar_value(job, &p->alpha), beta = scalar_value(job, &p->beta);
    struct matrix a = {0}, b = {0}, c = {0}, bias = {0}, kept = {0};
    if (alpha != 0) a = view(job, p, member, p->a, "A", USE_READS, p->m, p->adds ? p->n : p->k);
    if (alpha != 0 && !p->adds) b = view(job, p, member, p->b, "B", USE_READS, p->k, p->n);
    if (beta != 0) c = view(job, p, member, p->c, p->adds ? "B" : "C", USE_READS, p->m, p->n);
    if (p->bias.address) bias = view(job, p, member, p->bias, "the bias", USE_READS, p->m, 1);
    if (p->before_activation.address)
        kept = view(job, p, member, p->before_activation, "the auxiliary output", USE_WRITES, p->m,
                    p->n);
    struct matrix d = view(job, p, member, p->d, "the result", USE_WRITES, p->m, p->n);
    if (job->failed) return;
    if (b.address) a = multiply(p, a, b);
    for (int64_t column = 0; column < p->n; column++) {
        for (int64_t row = 0; row < p->m; row++) {
            double complex value = (a.address ? alpha * at(&a, row, column) : 0) +
                                   (c.address ? beta * at(&c, row, column) : 0);
            if (bias.address) value += at(&bias, row, 0);
            if (kept.address)
                element_store(kept.type, (void *)kept.address, place(&kept, row, column), value);
            element_store(d.type, (void *)d.address, place(&d, row, column),
                          p->activation ? activate(p, creal(value)) : value);
        }
    }
    if (b.address) free((void *)a.address);
}

static void run(struct library_job *job, const void *data) {
    const struct product *product = data;
    for (int64_t member = 0; member < product->count && !job->failed; member++)
        run_member(job, product, member);
}

static cuda_status check_matrix(struct call *call, const struct matrix *matrix, int64_t rows,
                                int64_t columns) {
    int64_t run = matrix->is_transposed ? columns : rows;
    if (!element_bytes(matrix->type))
        return fail_unsupported(call, "this type of element",
                                "use half, bfloat16, float, double or int8");
    REQUIRE(matrix->pitch >= run && matrix->pitch > 0,
            "a leading dimension of %" PRId64 " is less than its matrix's %" PRId64, matrix->pitch,
            run);
    if (matrix->pitch <= INT32_MAX && rows <= INT32_MAX && columns <= INT32_MAX) return cudaSuccess;
    return fail_unsupported(call, "sizes of more than 31 bits",
                            "split the work into several calls");
}

cuda_status product_submit(struct call *call, cudaStream_t stream, struct product product) {
    REQUIRE(product.m >= 0 && product.n >= 0 && product.k >= 0 && product.count >= 0,
            "a size is negative");
    TRY(check_matrix(call, &product.a, product.m, product.adds ? product.n : product.k));
    if (!product.adds) TRY(check_matrix(call, &product.b, product.k, product.n));
    TRY(check_matrix(call, &product.c, product.m, product.n));
    TRY(check_matrix(call, &product.d, product.m, product.n));
    REQUIRE_ELSE(cudaErrorNotSupported, product.adds || product.a.type == product.b.type,
                 "A and B differ in type");
    cudaDataType type = working_type(&product);
    const char *gemm = type == CUDA_R_32F   ? "sgemm"
                       : type == CUDA_R_64F ? "dgemm"
                       : type == CUDA_C_32F ? "cgemm"
                                            : "zgemm";
    if (!product.adds) TRY(blas_find(call, gemm, &product.gemm));
    return product.m && product.n ? job_submit(call, stream, false, run, &product, sizeof product)
                                  : cudaSuccess;
}

static cuda_status submit(struct call *call, const struct library_handle *handle, int first,
                          int second, struct product product, const void *alpha, const void *beta,
                          cudaDataType scale_type) {
    TRY(library_check_handle(call, handle));
    REQUIRE((unsigned)first <= OPERATION_C && (unsigned)second <= OPERATION_C,
            "an operation is out of range");
    REQUIRE_ELSE(cudaErrorNotSupported, element_bytes(scale_type),
                 "the compute type is out of range");
    TRY(scalar_take(call, alpha, scale_type, handle->pointer_mode, &product.alpha));
    TRY(scalar_take(call, beta, scale_type, handle->pointer_mode, &product.beta));
    return product_submit(call, handle->stream, product);
}

#define START(size)                                                                                \
    const struct library_handle *handle, int first, int second, size m, size n, size k,            \
        const void *alpha
#define GEMM(members, by_pointers, a_type, b_type, c_type, a_stride, b_stride, c_stride,           \
             scale_type)                                                                           \
    submit(call, handle, first, second,                                                            \
           (struct product){m, n, k, members, matrix_of(a, a_type, lda, a_stride, first),          \
                            matrix_of(b, b_type, ldb, b_stride, second),                           \
                            matrix_of(c, c_type, ldc, c_stride, OPERATION_N),                      \
                            matrix_of(c, c_type, ldc, c_stride, OPERATION_N),                      \
                            .has_pointer_arrays = (by_pointers)},                                  \
           alpha, beta, scale_type)
#define TYPED(name, size) const void *name, cudaDataType name##_type, size ld##name
#define PLAIN(name, size) const void *name, size ld##name
#define HALVES(members, by_pointers, a_stride, b_stride, c_stride)                                 \
    GEMM(members, by_pointers, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, a_stride, b_stride, c_stride,   \
         CUDA_R_16F)
#define GEAM(name, size, type)                                                                     \
    CUBLAS(name,                                                                                   \
           (const struct library_handle *handle, int first, int second, size m, size n,            \
            const void *alpha, PLAIN(a, size), const void *beta, PLAIN(b, size), PLAIN(c, size)),  \
           submit(call, handle, first, second,                                                     \
                  (struct product){m, n, 0, 1, matrix_of(a, type, lda, 0, first),                  \
                                   .c = matrix_of(b, type, ldb, 0, second),                        \
                                   .d = matrix_of(c, type, ldc, 0, OPERATION_N), .adds = true},    \
                  alpha, beta, type))
#define PRODUCTS(suffix, size)                                                                     \
    CUBLAS(cublasGemmEx##suffix,                                                                   \
           (START(size), TYPED(a, size), TYPED(b, size), const void *beta, TYPED(c, size),         \
            int compute),                                                                          \
           GEMM(1, false, a_type, b_type, c_type, 0, 0, 0, product_scale_type(compute, c_type)));  \
    CUBLAS(cublasSgemmEx##suffix,                                                                  \
           (START(size), TYPED(a, size), TYPED(b, size), const void *beta, TYPED(c, size)),        \
           GEMM(1, false, a_type, b_type, c_type, 0, 0, 0, CUDA_R_32F));                           \
    CUBLAS(                                                                                        \
        cublasGemmBatchedEx##suffix,                                                               \
        (START(size), TYPED(a, size), TYPED(b, size), const void *beta, TYPED(c, size),            \
         size count, int compute),                                                                 \
        GEMM(count, true, a_type, b_type, c_type, 0, 0, 0, product_scale_type(compute, c_type)));  \
    CUBLAS(cublasGemmStridedBatchedEx##suffix,                                                     \
           (START(size), TYPED(a, size), int64_t sa, TYPED(b, size), int64_t sb, const void *beta, \
            TYPED(c, size), int64_t sc, size count, int compute),                                  \
           GEMM(count, false, a_type, b_type, c_type, sa, sb, sc,                                  \
                product_scale_type(compute, c_type)));                                             \
    CUBLAS(cublasHgemm##suffix,                                                                    \
           (START(size), PLAIN(a, size), PLAIN(b, size), const void *beta, PLAIN(c, size)),        \
           HALVES(1, false, 0, 0, 0));                                                             \
    CUBLAS(cublasHgemmBatched##suffix,                                                             \
           (START(size), PLAIN(a, size), PLAIN(b, size), const void *beta, PLAIN(c, size),         \
            size count),                                                                           \
           HALVES(count, true, 0, 0, 0));                                                          \
    CUBLAS(cublasHgemmStridedBatched##suffix,                                                      \
           (START(size), PLAIN(a, size), int64_t sa, PLAIN(b, size), int64_t sb, const void *beta, \
            PLAIN(c, size), int64_t sc, size count),                                               \
           HALVES(count, false, sa, sb, sc));                                                      \
    GEAM(cublasSgeam##suffix, size, CUDA_R_32F);                                                   \
    GEAM(cublasDgeam##suffix, size, CUDA_R_64F);                                                   \
    GEAM(cublasCgeam##suffix, size, CUDA_C_32F);                                                   \
    GEAM(cublasZgeam##suffix, size, CUDA_C_64F)
PRODUCTS(, int);
PRODUCTS(_64, int64_t);
