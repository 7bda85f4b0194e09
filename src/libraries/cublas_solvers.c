// cuBLAS's batched LU factors, and what is solved with them, from LAPACK.
#include "libraries/cublas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct factors {
    enum { FACTORS, SOLVES, INVERTS } task;
    cudaDataType type;
    int operation, n, columns, count, a_pitch, b_pitch;
    const void *const *a, *const *b;
    const int *pivots;
    int *results;
    void *routine;
};

// LAPACK always pivots.
static int factor_in_order(const struct factors *f, void *a) {
    for (int64_t k = 0; k < f->n; k++) {
        double complex pivot = element_load(f->type, a, k + k * f->a_pitch);
        if (pivot == 0) return (int)k + 1;
        for (int64_t i = k + 1; i < f->n; i++) {
            double complex factor = element_load(f->type, a, i + k * f->a_pitch) / pivot;
            element_store(f->type, a, i + k * f->a_pitch, factor);
            for (int64_t j = k + 1; j < f->n; j++)
                element_store(f->type, a, i + j * f->a_pitch,
                              element_load(f->type, a, i + j * f->a_pitch) -
                                  factor * element_load(f->type, a, k + j * f->a_pitch));
        }
    }
    return 0;
}

static int solve(const struct factors *f, const void *a, const int *pivots, void *b) {
    int result = 0, *in_order = reallocate(NULL, f->n, sizeof *in_order);
    for (int i = f->n; i--;) {
        in_order[i] = i + 1;
        if (element_load(f->type, a, i + (int64_t)i * f->a_pitch) == 0) result = i + 1;
        for (int64_t j = 0; f->task == INVERTS && j < f->n; j++)
            element_store(f->type, b, i + j * f->b_pitch, i == j);
    }
    ((blas_routine *)f->routine)(
        &"NTC" [f->operation], &f -> n, &f -> columns, a, &f -> a_pitch, pivots ? pivots : in_order,
        b, &f -> b_pitch, &(int) { 0 }, 0, 0, 0, 0, 0);
    free(in_order);
    return result;
}

static void *view_member(struct library_job *job, const struct factors *f, int member, bool is_a,
                         enum host_use use) {
    size_t bytes = element_bytes(f->type);
    const void *const *pointer =
        job_view_bytes(job, "an array of pointers", USE_READS,
                       (const void *)((is_a ? f->a : f->b) + member), sizeof *pointer);
    return job_view(job, is_a ? "A" : "B", use, *pointer, f->n * bytes, is_a ? f->n : f->columns,
                    (is_a ? f->a_pitch : f->b_pitch) * bytes);
}

static void run(struct library_job *job, const void *data) {
    const struct factors *f = data;
    for (int member = 0; member < f->count; member++) {
        void *a = view_member(job, f, member, true, f->task == FACTORS ? USE_UPDATES : USE_READS);
        void *b = f->task == FACTORS ? NULL
                                     : view_member(job, f, member, false,
                                                   f->task == SOLVES ? USE_UPDATES : USE_WRITES);
        int *pivots = f->pivots
                          ? job_view_bytes(job, "the pivots", b ? USE_READS : USE_WRITES,
                                           f->pivots + (int64_t)member * f->n, f->n * sizeof(int))
                          : NULL;
        int *result =
            f->results ? job_view_bytes(job, "info", USE_WRITES, f->results + member, sizeof(int))
                       : &(int){0};
        if (job->failed) return;
        if (b)
            *result = solve(f, a, pivots, b);
        else if (!pivots)
            *result = factor_in_order(f, a);
        else
            ((blas_routine *)f->routine)(&f->n, &f->n, a, &f->a_pitch, pivots, result, 0, 0, 0, 0,
                                         0, 0, 0, 0);
    }
}

static cuda_status submit(struct call *call, const struct library_handle *handle,
                          const char *letter, struct factors f) {
    TRY(library_check_handle(call, handle));
    REQUIRE(f.n >= 0 && f.count >= 0 && f.columns >= 0 && (unsigned)f.operation <= OPERATION_C &&
                f.a_pitch >= f.n && f.b_pitch >= f.n,
            "a size, a leading dimension or the operation is out of range");
    char name[8];
    snprintf(name, sizeof name, "%s%s", letter, f.task == FACTORS ? "getrf" : "getrs");
    TRY(blas_find(call, name, &f.routine));
    return f.n ? job_submit(call, handle->stream, false, run, &f, sizeof f) : cudaSuccess;
}

#define SOLVERS(prefix, letter, type)                                                              \
    CUBLAS(cublas##prefix##getrfBatched,                                                           \
           (const struct library_handle *handle, int n, const void *const *a, int lda,             \
            int *pivots, int *results, int count),                                                 \
           submit(call, handle, letter,                                                            \
                  (struct factors){FACTORS, type, 0, n, n, count, lda, n, a, NULL, pivots,         \
                                   results, NULL}));                                               \
    CUBLAS(cublas##prefix##getriBatched,                                                           \
           (const struct library_handle *handle, int n, const void *const *a, int lda,             \
            const int *pivots, const void *const *c, int ldc, int *results, int count),            \
           submit(call, handle, letter,                                                            \
                  (struct factors){INVERTS, type, 0, n, n, count, lda, ldc, a, c, pivots, results, \
                                   NULL}));                                                        \
    CUBLAS(cublas##prefix##getrsBatched,                                                           \
           (const struct library_handle *handle, int operation, int n, int columns,                \
            const void *const *a, int lda, const int *pivots, const void *const *b, int ldb,       \
            int *result, int count),                                                               \
           answer(call, result, 0)                                                                 \
               ? cudaErrorInvalidValue                                                             \
               : submit(call, handle, letter,                                                      \
                        (struct factors){SOLVES, type, operation, n, columns, count, lda, ldb, a,  \
                                         b, pivots, NULL, NULL}))
SOLVERS(S, "s", CUDA_R_32F);
SOLVERS(D, "d", CUDA_R_64F);
SOLVERS(C, "c", CUDA_C_32F);
SOLVERS(Z, "z", CUDA_C_64F);
