// cuBLAS's handles and copies, and the library that does its arithmetic.
#include "libraries/cublas.h"
#include "runtime/memory/transfers.h"
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <stdio.h>

enum { CUBLAS_VERSION = 130100, POINTER_MODES = 2 };

static const char *status_name(int status) {
    switch (status) {
    case 0: return "CUBLAS_STATUS_SUCCESS";
    case 1: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case 3: return "CUBLAS_STATUS_ALLOC_FAILED";
    case 7: return "CUBLAS_STATUS_INVALID_VALUE";
    case 13: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case 15: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "CUBLAS_STATUS_INTERNAL_ERROR";
    }
}

static const char *cause_name(cuda_status cause) {
    return status_name(library_status(&cublas, cause));
}

const struct library cublas = {{.status_name = cause_name},
                               {{cudaErrorInitializationError, 1},
                                {cudaErrorInvalidValue, 7},
                                {cudaErrorNotSupported, 15},
                                {cudaSuccess, 13}}};

cuda_status blas_find(struct call *call, const char *name, void **routine) {
    static void *_Atomic openblas;
    if (!openblas) {
        void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
        void (*set_threads)(int) =
            library ? (void (*)(int))dlsym(library, "openblas_set_num_threads") : NULL;
        if (set_threads) set_threads((int)call->runtime->threads);
        openblas = library;
    }
    char symbol[32];
    snprintf(symbol, sizeof symbol, "%s_", name);
    *routine = openblas ? dlsym(openblas, symbol) : NULL;
    if (*routine) return cudaSuccess;
    struct error error;
    error_set(&error, "%s needs %s from OpenBLAS, which is not installed", call->name, name);
    error_help(&error,
               "install libopenblas.so.0, as Debian's and Ubuntu's libopenblas0-pthread has it");
    return fail_as_heddle(call, cudaErrorNotSupported, &error, NULL);
}

static cuda_status set_pointer_mode(struct call *call, struct library_handle *handle, int mode) {
    REQUIRE(!handle || (unsigned)mode < POINTER_MODES, "%d is not a pointer mode", mode);
    return SET(handle, pointer_mode, mode);
}

static cuda_status copy_matrix(struct call *call, int rows, int columns, int bytes,
                               const void *source, int source_pitch, void *target, int target_pitch,
                               cudaStream_t stream, bool async) {
    REQUIRE(rows >= 0 && columns >= 0 && bytes > 0 && source_pitch > 0 && target_pitch > 0,
            "a size, step or leading dimension is out of range");
    if (rows == source_pitch && rows == target_pitch && (int64_t)rows * columns <= INT32_MAX &&
        columns) {
        source_pitch = target_pitch = rows *= columns;
        columns = 1;
    }
    struct cudaMemcpy3DParms copy = {
        .srcPtr = {.ptr = (void *)source, .pitch = (size_t)source_pitch * bytes},
        .dstPtr = {.ptr = target, .pitch = (size_t)target_pitch * bytes},
        .extent = {(size_t)rows * bytes, (size_t)columns, 1},
        .kind = cudaMemcpyDefault};
    struct stream_operation *operation;
    TRY(copy_prepare(call, &copy, IN_BYTES, &operation));
    return transfer_submit(call, operation, stream, async);
}

#define HANDLE struct library_handle *handle
CUBLAS(cublasCreate_v2, (void **result), CREATE(result, struct library_handle, 0));
CUBLAS(cublasDestroy_v2, (HANDLE), library_destroy(call, handle));
CUBLAS(cublasLtCreate, (void **result), CREATE(result, struct library_handle, 0));
CUBLAS(cublasLtDestroy, (HANDLE), library_destroy(call, handle));
CUBLAS(cublasSetStream_v2, (HANDLE, cudaStream_t stream), SET(handle, stream, stream));
CUBLAS(cublasGetStream_v2, (HANDLE, cudaStream_t *result), GET(handle, stream, result));
CUBLAS(cublasSetPointerMode_v2, (HANDLE, int mode), set_pointer_mode(call, handle, mode));
CUBLAS(cublasGetPointerMode_v2, (HANDLE, int *result), GET(handle, pointer_mode, result));
CUBLAS(cublasSetMathMode, (HANDLE, int mode), SET(handle, math_mode, mode));
CUBLAS(cublasGetMathMode, (HANDLE, int *result), GET(handle, math_mode, result));
CUBLAS(cublasSetAtomicsMode, (HANDLE, int mode), SET(handle, atomics_mode, mode));
CUBLAS(cublasGetAtomicsMode, (HANDLE, int *result), GET(handle, atomics_mode, result));
CUBLAS(cublasSetWorkspace_v2, (HANDLE), library_check_handle(call, handle));
CUBLAS(cublasSetSmCountTarget, (HANDLE), library_check_handle(call, handle));
CUBLAS(cublasGetVersion_v2, (HANDLE, int *result),
       ((void)handle, answer(call, result, CUBLAS_VERSION)));
CUBLAS(cublasGetProperty, (int part, int *result),
       library_version_part(call, CUBLAS_VERSION / 10000, CUBLAS_VERSION / 100 % 100, part,
                            result));

#define COPIES(direction)                                                                          \
    CUBLAS(cublas##direction##Vector,                                                              \
           (int n, int bytes, const void *from, int from_step, void *to, int to_step),             \
           copy_matrix(call, 1, n, bytes, from, from_step, to, to_step, NULL, false));             \
    CUBLAS(cublas##direction##VectorAsync,                                                         \
           (int n, int bytes, const void *from, int from_step, void *to, int to_step,              \
            cudaStream_t stream),                                                                  \
           copy_matrix(call, 1, n, bytes, from, from_step, to, to_step, stream, true));            \
    CUBLAS(cublas##direction##Matrix,                                                              \
           (int m, int n, int bytes, const void *from, int from_pitch, void *to, int to_pitch),    \
           copy_matrix(call, m, n, bytes, from, from_pitch, to, to_pitch, NULL, false));           \
    CUBLAS(cublas##direction##MatrixAsync,                                                         \
           (int m, int n, int bytes, const void *from, int from_pitch, void *to, int to_pitch,     \
            cudaStream_t stream),                                                                  \
           copy_matrix(call, m, n, bytes, from, from_pitch, to, to_pitch, stream, true))
COPIES(Set);
COPIES(Get);

static size_t version(void) {
    return CUBLAS_VERSION;
}

ENTRY_ROW(cublasLtGetVersion, "cublasLtGetVersion", version, 0);
ENTRY_ROW(cublasGetStatusName, "cublasGetStatusName", status_name, 0);
ENTRY_ROW(cublasGetStatusString, "cublasGetStatusString", status_name, 0);
ENTRY_ROW(cublasLtGetStatusName, "cublasLtGetStatusName", status_name, 0);
ENTRY_ROW(cublasLtGetStatusString, "cublasLtGetStatusString", status_name, 0);

// Heddle has none of these libraries' work, but a program may make a handle and never use it.
#define UNUSED_HANDLE(prefix)                                                                      \
    CUBLAS(prefix##Create, (void **result), CREATE(result, struct library_handle, 0));             \
    CUBLAS(prefix##Destroy, (HANDLE), library_destroy(call, handle));                              \
    CUBLAS(prefix##SetStream, (HANDLE, cudaStream_t stream), SET(handle, stream, stream))
UNUSED_HANDLE(cudnn);
UNUSED_HANDLE(cusolverDn);
UNUSED_HANDLE(cusolverSp);
