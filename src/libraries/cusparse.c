// cuSPARSE's generic products and conversions. Each lists a matrix's entries, and works on those.
#include "libraries/library.h"

#include <stdlib.h>
#include <string.h>

enum {
    CUSPARSE_VERSION = 12603,
    INDEX_32 = 2,
    INDEX_64 = 3,
    ORDER_ROWS = 2,
    CONJUGATE = 2,
    WORK_BYTES = 16
};
enum format { CSR = 1, CSC = 2, COO = 3 };

static const struct library cusparse;

static const char *status_name(int status) {
    return !status        ? "CUSPARSE_STATUS_SUCCESS"
           : status == 1  ? "CUSPARSE_STATUS_NOT_INITIALIZED"
           : status == 3  ? "CUSPARSE_STATUS_INVALID_VALUE"
           : status == 10 ? "CUSPARSE_STATUS_NOT_SUPPORTED"
                          : "CUSPARSE_STATUS_EXECUTION_FAILED";
}

static const char *cause_name(cuda_status cause) {
    return status_name(library_status(&cusparse, cause));
}

static const struct library cusparse = {{.status_name = cause_name},
                                        {{cudaErrorInitializationError, 1},
                                         {cudaErrorInvalidValue, 3},
                                         {cudaErrorNotSupported, 10},
                                         {cudaSuccess, 6}}};
#define CUSPARSE(name, parameters, work) LIBRARY_ENTRY(cusparse, name, parameters, work)

// Axis 0 is the rows and 1 the columns. That of a compressed format holds offsets.
struct sparse {
    enum format format;
    int64_t sizes[2], count;
    void *indices[2], *values;
    int index_types[2], base;
    cudaDataType type;
};

struct dense {
    int64_t sizes[2], pitch;
    void *values;
    cudaDataType type;
    int order;
};

struct sparse_entry {
    int64_t at[2];
    double complex value;
};

static bool is_compressed(const struct sparse *matrix, int axis) {
    return matrix->format == (axis ? CSC : CSR);
}

static void *view_indices(struct library_job *job, const struct sparse *matrix, int axis,
                          enum host_use use) {
    int64_t count = is_compressed(matrix, axis) ? matrix->sizes[axis] + 1 : matrix->count;
    return job_view_bytes(job, axis ? "the columns" : "the rows", use, matrix->indices[axis],
                          count * (matrix->index_types[axis] == INDEX_64 ? 8 : 4));
}

static int64_t index_at(const struct sparse *matrix, int axis, const void *indices, int64_t i) {
    return (matrix->index_types[axis] == INDEX_64 ? ((const int64_t *)indices)[i]
                                                  : ((const int32_t *)indices)[i]) -
           matrix->base;
}

static void set_index(const struct sparse *matrix, int axis, void *indices, int64_t i,
                      int64_t value) {
    if (matrix->index_types[axis] == INDEX_64)
        ((int64_t *)indices)[i] = value + matrix->base;
    else
        ((int32_t *)indices)[i] = (int32_t)value + matrix->base;
}

// An array that has no address is left out. The caller frees the list.
static struct sparse_entry *read_entries(struct library_job *job, const struct sparse *matrix) {
    struct sparse_entry *entries = allocate_zeroed(matrix->count + 1, sizeof *entries);
    const void *values = matrix->values
                             ? job_view_bytes(job, "the values", USE_READS, matrix->values,
                                              matrix->count * element_bytes(matrix->type))
                             : NULL;
    for (int64_t i = 0; values && !job->failed && i < matrix->count; i++)
        entries[i].value = element_load(matrix->type, values, i);
    for (int axis = 0; axis < 2; axis++) {
        const void *indices =
            matrix->indices[axis] ? view_indices(job, matrix, axis, USE_READS) : NULL;
        for (int64_t i = 0, line = 0; indices && !job->failed && i < matrix->count; i++) {
            while (is_compressed(matrix, axis) && line < matrix->sizes[axis] &&
                   index_at(matrix, axis, indices, line + 1) <= i)
                line++;
            entries[i].at[axis] =
                is_compressed(matrix, axis) ? line : index_at(matrix, axis, indices, i);
            if ((uint64_t)entries[i].at[axis] >= (uint64_t)matrix->sizes[axis])
                job_fault(job, "is given an index that lies outside its matrix");
        }
    }
    return entries;
}

// Sorts by the compressed axis, keeping the order within each line.
static void write_entries(struct library_job *job, const struct sparse *matrix,
                          const struct sparse_entry *entries) {
    int major = matrix->format == CSC;
    void *indices[2] = {0};
    for (int axis = 0; axis < 2; axis++)
        indices[axis] = matrix->indices[axis] ? view_indices(job, matrix, axis, USE_WRITES) : NULL;
    void *values = matrix->values ? job_view_bytes(job, "the values", USE_WRITES, matrix->values,
                                                   matrix->count * element_bytes(matrix->type))
                                  : NULL;
    if (job->failed) return;
    int64_t *starts = allocate_zeroed(matrix->sizes[major] + 2, sizeof *starts);
    for (int64_t i = 0; i < matrix->count; i++) starts[entries[i].at[major] + 1]++;
    for (int64_t line = 0; line <= matrix->sizes[major]; line++) {
        starts[line + 1] += starts[line];
        if (is_compressed(matrix, major))
            set_index(matrix, major, indices[major], line, starts[line]);
    }
    for (int64_t i = 0; i < matrix->count; i++) {
        int64_t place = starts[entries[i].at[major]]++;
        for (int axis = 0; axis < 2; axis++)
            if (indices[axis] && !is_compressed(matrix, axis))
                set_index(matrix, axis, indices[axis], place, entries[i].at[axis]);
        if (values) element_store(matrix->type, values, place, entries[i].value);
    }
    free(starts);
}

static void *view_dense(struct library_job *job, const struct dense *matrix, const char *name,
                        enum host_use use) {
    size_t bytes = element_bytes(matrix->type), fast = matrix->order == ORDER_ROWS;
    return job_view(job, name, use, matrix->values, matrix->sizes[fast] * bytes,
                    matrix->sizes[!fast], matrix->pitch * bytes);
}

static int64_t place(const struct dense *matrix, int64_t row, int64_t column) {
    return matrix->order == ORDER_ROWS ? row * matrix->pitch + column
                                       : row + column * matrix->pitch;
}

// c = alpha a b + beta c
struct sparse_product {
    struct sparse a;
    struct dense b, c;
    int first, second;
    struct scalar alpha, beta;
};

static void multiply(struct library_job *job, const void *data) {
    const struct sparse_product *p = data;
    double complex alpha = scalar_value(job, &p->alpha), beta = scalar_value(job, &p->beta);
    struct sparse_entry *entries = read_entries(job, &p->a);
    const void *b = view_dense(job, &p->b, "the dense operand", USE_READS);
    void *c = view_dense(job, &p->c, "the result", beta == 0 ? USE_WRITES : USE_UPDATES);
    int64_t rows = p->c.sizes[0], columns = job->failed ? 0 : p->c.sizes[1];
    double complex *sums = reallocate(NULL, rows + 1, sizeof *sums);
    for (int64_t column = 0; column < columns; column++) {
        memset(sums, 0, rows * sizeof *sums);
        for (const struct sparse_entry *entry = entries; entry < entries + p->a.count; entry++) {
            int64_t inner = entry->at[!p->first];
            double complex factor =
                element_load(p->b.type, b,
                             p->second ? place(&p->b, column, inner) : place(&p->b, inner, column));
            sums[entry->at[!!p->first]] +=
                (p->first == CONJUGATE ? conj(entry->value) : entry->value) *
                (p->second == CONJUGATE ? conj(factor) : factor);
        }
        for (int64_t row = 0; row < rows; row++) {
            int64_t at = place(&p->c, row, column);
            element_store(p->c.type, c, at,
                          alpha * sums[row] +
                              (beta == 0 ? 0 : beta * element_load(p->c.type, c, at)));
        }
    }
    free(sums);
    free(entries);
}

static cuda_status submit_product(struct call *call, const struct library_handle *handle, int first,
                                  int second, const void *alpha, const struct sparse *a,
                                  const struct dense *b, const void *beta, const struct dense *c,
                                  cudaDataType type) {
    TRY(library_check_handle(call, handle));
    REQUIRE(a && b && c && (unsigned)first <= CONJUGATE && (unsigned)second <= CONJUGATE,
            "a description is null, or an operation is out of range");
    REQUIRE(a->sizes[!!first] == c->sizes[0] && a->sizes[!first] == b->sizes[!!second] &&
                b->sizes[!second] == c->sizes[1],
            "the sizes do not make a product");
    struct sparse_product product = {*a, *b, *c, first, .second = second};
    TRY(scalar_take(call, alpha, type, handle->pointer_mode, &product.alpha));
    TRY(scalar_take(call, beta, type, handle->pointer_mode, &product.beta));
    return job_submit(call, handle->stream, false, multiply, &product, sizeof product);
}

struct conversion {
    struct sparse from, to;
    struct dense dense; // in place of one of those
    int64_t *count;     // if only that is wanted, with the offsets
};

static void convert(struct library_job *job, const void *data) {
    const struct conversion *conversion = data;
    struct sparse_entry *entries = read_entries(job, &conversion->from);
    if (!job->failed) write_entries(job, &conversion->to, entries);
    free(entries);
}

static void expand(struct library_job *job, const void *data) {
    const struct conversion *conversion = data;
    const struct dense *dense = &conversion->dense;
    struct sparse_entry *entries = read_entries(job, &conversion->from);
    void *values = view_dense(job, dense, "the result", USE_WRITES);
    for (int64_t i = 0; !job->failed && i < dense->sizes[0] * dense->sizes[1]; i++)
        element_store(dense->type, values, place(dense, i % dense->sizes[0], i / dense->sizes[0]),
                      0);
    for (int64_t i = 0; !job->failed && i < conversion->from.count; i++)
        element_store(dense->type, values, place(dense, entries[i].at[0], entries[i].at[1]),
                      entries[i].value);
    free(entries);
}

static void compress(struct library_job *job, const void *data) {
    const struct conversion *conversion = data;
    const struct dense *dense = &conversion->dense;
    const void *values = view_dense(job, dense, "the dense matrix", USE_READS);
    LIST_OF(struct sparse_entry) entries = {0};
    for (int64_t i = 0; !job->failed && i < dense->sizes[0] * dense->sizes[1]; i++) {
        struct sparse_entry entry = {{i / dense->sizes[1], i % dense->sizes[1]}, 0};
        entry.value = element_load(dense->type, values, place(dense, entry.at[0], entry.at[1]));
        if (entry.value != 0) LIST_PUSH(NULL, &entries, entry);
    }
    struct sparse to = conversion->to;
    to.count = (int64_t)entries.count;
    for (int axis = 0; conversion->count && axis < 2; axis++) {
        *conversion->count = to.count;
        to.values = NULL;
        if (!is_compressed(&to, axis)) to.indices[axis] = NULL;
    }
    write_entries(job, &to, entries.items);
    free(entries.items);
}

static cuda_status submit(struct call *call, const struct library_handle *handle,
                          void (*run)(struct library_job *, const void *),
                          struct conversion conversion) {
    TRY(library_check_handle(call, handle));
    REQUIRE(conversion.from.count >= 0 && conversion.from.sizes[0] >= 0 &&
                conversion.from.sizes[1] >= 0,
            "a size is negative");
    return job_submit(call, handle->stream, conversion.count, run, &conversion, sizeof conversion);
}

static cuda_status submit_pair(struct call *call, const struct library_handle *handle,
                               void (*run)(struct library_job *, const void *),
                               struct sparse *sparse, const struct dense *dense, bool counts) {
    REQUIRE(sparse && dense && memcmp(sparse->sizes, dense->sizes, sizeof dense->sizes) == 0,
            "a description is null, or the sizes differ");
    return submit(call, handle, run,
                  (struct conversion){*sparse, *sparse, *dense, counts ? &sparse->count : NULL});
}

static cuda_status create_sparse(struct call *call, void **result, struct sparse matrix) {
    REQUIRE(matrix.sizes[0] >= 0 && matrix.sizes[1] >= 0 && matrix.count >= 0 &&
                (unsigned)matrix.base <= 1,
            "a size or the base is out of range");
    if (!element_bytes(matrix.type) || matrix.index_types[0] < INDEX_32 ||
        matrix.index_types[1] < INDEX_32)
        return fail_unsupported(call, "this type of element or index",
                                "use indices of 32 or 64 bits");
    return library_create(call, result, &matrix, sizeof matrix);
}

static cuda_status create_dense(struct call *call, void **result, struct dense matrix) {
    REQUIRE(matrix.sizes[0] >= 0 && matrix.sizes[1] >= 0 &&
                matrix.pitch >= matrix.sizes[matrix.order == ORDER_ROWS],
            "a size or the leading dimension is out of range");
    if (!element_bytes(matrix.type))
        return fail_unsupported(call, "this type of element",
                                "use half, bfloat16, float or double");
    return library_create(call, result, &matrix, sizeof matrix);
}

static cuda_status set_pointers(struct call *call, struct sparse *matrix, void *rows, void *columns,
                                void *values) {
    TRY(library_check_handle(call, matrix));
    matrix->indices[0] = rows, matrix->indices[1] = columns, matrix->values = values;
    return cudaSuccess;
}

static cuda_status get_size(struct call *call, const struct sparse *matrix, int64_t *rows,
                            int64_t *columns, int64_t *count) {
    REQUIRE(matrix && rows && columns && count, "a pointer is null");
    *rows = matrix->sizes[0], *columns = matrix->sizes[1], *count = matrix->count;
    return cudaSuccess;
}

// The answer follows `skipped` other arguments. It is not zero, since programs allocate that much.
static cuda_status answer_work_bytes(struct call *call, size_t *const *arguments, size_t skipped) {
    REQUIRE(arguments[skipped], "the pointer to the size is null");
    *arguments[skipped] = WORK_BYTES;
    return cudaSuccess;
}

#define HANDLE struct library_handle *handle
#define THREE(x) size_t *x##0, size_t *x##1, size_t *x##2
#define WORK_SIZE(name, skipped)                                                                   \
    CUSPARSE(name, (THREE(a), THREE(b), THREE(c), THREE(d), THREE(e)),                             \
             answer_work_bytes(                                                                    \
                 call, (size_t *[]){a0, a1, a2, b0, b1, b2, c0, c1, c2, d0, d1, d2, e0, e1, e2},   \
                 skipped))
#define SIZES void **result, int64_t rows, int64_t columns
#define DESCRIPTIONS(form)                                                                         \
    CUSPARSE(cusparseCreate##form##Csr,                                                            \
             (SIZES, int64_t count, void *offsets, void *indices, void *values, int offset_type,   \
              int index_type, int base, cudaDataType type),                                        \
             create_sparse(call, result,                                                           \
                           (struct sparse){CSR,                                                    \
                                           {rows, columns},                                        \
                                           count,                                                  \
                                           {offsets, indices},                                     \
                                           values,                                                 \
                                           {offset_type, index_type},                              \
                                           base,                                                   \
                                           type}));                                                \
    CUSPARSE(cusparseCreate##form##Csc,                                                            \
             (SIZES, int64_t count, void *offsets, void *indices, void *values, int offset_type,   \
              int index_type, int base, cudaDataType type),                                        \
             create_sparse(call, result,                                                           \
                           (struct sparse){CSC,                                                    \
                                           {rows, columns},                                        \
                                           count,                                                  \
                                           {indices, offsets},                                     \
                                           values,                                                 \
                                           {index_type, offset_type},                              \
                                           base,                                                   \
                                           type}));                                                \
    CUSPARSE(cusparseCreate##form##Coo,                                                            \
             (SIZES, int64_t count, void *row_of, void *column_of, void *values, int index_type,   \
              int base, cudaDataType type),                                                        \
             create_sparse(call, result,                                                           \
                           (struct sparse){COO,                                                    \
                                           {rows, columns},                                        \
                                           count,                                                  \
                                           {row_of, column_of},                                    \
                                           values,                                                 \
                                           {index_type, index_type},                               \
                                           base,                                                   \
                                           type}));                                                \
    CUSPARSE(cusparseCreate##form##DnVec,                                                          \
             (void **result, int64_t size, void *values, cudaDataType type),                       \
             create_dense(call, result, (struct dense){{size, 1}, 1, values, type, ORDER_ROWS}));  \
    CUSPARSE(                                                                                      \
        cusparseCreate##form##DnMat,                                                               \
        (SIZES, int64_t pitch, void *values, cudaDataType type, int order),                        \
        create_dense(call, result, (struct dense){{rows, columns}, pitch, values, type, order}))
#define INTS(format, rows, columns, values, type)                                                  \
    { format, {m, n}, count, {rows, columns}, values, {INDEX_32, INDEX_32}, base, type }

CUSPARSE(cusparseCreate, (void **result), CREATE(result, struct library_handle, 0));
CUSPARSE(cusparseDestroy, (HANDLE), library_destroy(call, handle));
CUSPARSE(cusparseSetStream, (HANDLE, cudaStream_t stream), SET(handle, stream, stream));
CUSPARSE(cusparseGetStream, (HANDLE, cudaStream_t *result), GET(handle, stream, result));
CUSPARSE(cusparseSetPointerMode, (HANDLE, int mode), SET(handle, pointer_mode, mode));
CUSPARSE(cusparseGetPointerMode, (HANDLE, int *result), GET(handle, pointer_mode, result));
CUSPARSE(cusparseGetVersion, (HANDLE, int *result),
         ((void)handle, answer(call, result, CUSPARSE_VERSION)));
CUSPARSE(cusparseGetProperty, (int part, int *result),
         library_version_part(call, CUSPARSE_VERSION / 1000, CUSPARSE_VERSION / 100 % 10, part,
                              result));
ENTRY_ROW(cusparseGetErrorName, "cusparseGetErrorName", status_name, 0);
ENTRY_ROW(cusparseGetErrorString, "cusparseGetErrorString", status_name, 0);
// Only routines that Heddle lacks read this older description.
CUSPARSE(cusparseCreateMatDescr, (void **result), CREATE(result, int, 0));
CUSPARSE(cusparseDestroyMatDescr, (void *object), library_destroy(call, object));
CUSPARSE(cusparseSetMatType, (void *object), library_check_handle(call, object));
CUSPARSE(cusparseSetMatIndexBase, (void *object), library_check_handle(call, object));

DESCRIPTIONS();
DESCRIPTIONS(Const);
CUSPARSE(cusparseDestroySpMat, (void *object), library_destroy(call, object));
CUSPARSE(cusparseDestroyDnVec, (void *object), library_destroy(call, object));
CUSPARSE(cusparseDestroyDnMat, (void *object), library_destroy(call, object));
CUSPARSE(cusparseCsrSetPointers,
         (struct sparse * matrix, void *offsets, void *columns, void *values),
         set_pointers(call, matrix, offsets, columns, values));
CUSPARSE(cusparseCscSetPointers, (struct sparse * matrix, void *offsets, void *rows, void *values),
         set_pointers(call, matrix, rows, offsets, values));
CUSPARSE(cusparseCooSetPointers, (struct sparse * matrix, void *rows, void *columns, void *values),
         set_pointers(call, matrix, rows, columns, values));
CUSPARSE(cusparseSpMatGetSize,
         (const struct sparse *matrix, int64_t *rows, int64_t *columns, int64_t *count),
         get_size(call, matrix, rows, columns, count));
CUSPARSE(cusparseSpMatSetValues, (struct sparse * matrix, void *values),
         SET(matrix, values, values));
CUSPARSE(cusparseDnVecSetValues, (struct dense * vector, void *values),
         SET(vector, values, values));
CUSPARSE(cusparseDnMatSetValues, (struct dense * matrix, void *values),
         SET(matrix, values, values));

WORK_SIZE(cusparseSpMV_bufferSize, 9);
CUSPARSE(cusparseSpMV_preprocess, (HANDLE), library_check_handle(call, handle));
CUSPARSE(cusparseSpMV,
         (HANDLE, int operation, const void *alpha, const struct sparse *a, const struct dense *x,
          const void *beta, const struct dense *y, cudaDataType type),
         submit_product(call, handle, operation, 0, alpha, a, x, beta, y, type));
WORK_SIZE(cusparseSpMM_bufferSize, 10);
CUSPARSE(cusparseSpMM_preprocess, (HANDLE), library_check_handle(call, handle));
CUSPARSE(cusparseSpMM,
         (HANDLE, int first, int second, const void *alpha, const struct sparse *a,
          const struct dense *b, const void *beta, const struct dense *c, cudaDataType type),
         submit_product(call, handle, first, second, alpha, a, b, beta, c, type));
WORK_SIZE(cusparseSparseToDense_bufferSize, 4);
CUSPARSE(cusparseSparseToDense, (HANDLE, struct sparse *from, const struct dense *to),
         submit_pair(call, handle, expand, from, to, false));
WORK_SIZE(cusparseDenseToSparse_bufferSize, 4);
CUSPARSE(cusparseDenseToSparse_analysis, (HANDLE, const struct dense *from, struct sparse *to),
         submit_pair(call, handle, compress, to, from, true));
CUSPARSE(cusparseDenseToSparse_convert, (HANDLE, const struct dense *from, struct sparse *to),
         submit_pair(call, handle, compress, to, from, false));
WORK_SIZE(cusparseCsr2cscEx2_bufferSize, 14);
CUSPARSE(cusparseCsr2cscEx2,
         (HANDLE, int m, int n, int count, void *values, void *offsets, void *columns,
          void *new_values, void *new_offsets, void *rows, cudaDataType type, int has_values,
          int base),
         submit(call, handle, convert,
                (struct conversion){
                    INTS(CSR, offsets, columns, has_values ? values : NULL, type),
                    .to = INTS(CSC, rows, new_offsets, has_values ? new_values : NULL, type)}));
#define ROWS(format, rows)                                                                         \
    { format, {m, 0}, count, {rows}, NULL, {INDEX_32, INDEX_32}, base, CUDA_R_32F }
CUSPARSE(cusparseXcoo2csr, (HANDLE, void *rows, int count, int m, void *offsets, int base),
         submit(call, handle, convert,
                (struct conversion){ROWS(COO, rows), .to = ROWS(CSR, offsets)}));
CUSPARSE(cusparseXcsr2coo, (HANDLE, void *offsets, int count, int m, void *rows, int base),
         submit(call, handle, convert,
                (struct conversion){ROWS(CSR, offsets), .to = ROWS(COO, rows)}));
