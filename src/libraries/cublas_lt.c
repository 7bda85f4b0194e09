// cuBLASLt's descriptions of a product. They fit in the storage that a program may give them.
#include "libraries/cublas.h"

#include <stddef.h>
#include <string.h>

enum {
    ORDER_ROWS = 1,
    EPILOGUE_PLAIN = 1,
    EPILOGUE_RELU = 2,
    EPILOGUE_BIAS = 4,
    EPILOGUE_GELU = 32,
    EPILOGUE_KEEPS = 128
};
enum { ALGORITHM_BYTES = 64, PREFERENCE_BYTES = 64, NO_TYPE = -1 };

struct layout {
    int32_t type, order, count;
    int64_t rows, columns, pitch, stride;
};

struct description {
    int32_t compute_type, scale_type, pointer_mode, first, second, epilogue, bias_type, hint;
    const void *bias, *kept;
    int64_t bias_stride, kept_pitch, kept_stride;
};

struct attribute {
    int number;
    size_t offset, size; // the size of the last is zero
};

#define FIELD(number, type, field)                                                                 \
    { number, offsetof(struct type, field), sizeof((struct type){0}.field) }
static const struct attribute layout_attributes[] = {
    FIELD(0, layout, type),   FIELD(1, layout, order),
    FIELD(2, layout, rows),   FIELD(3, layout, columns),
    FIELD(4, layout, pitch),  FIELD(5, layout, count),
    FIELD(6, layout, stride), {0}};
static const struct attribute description_attributes[] = {
    FIELD(0, description, compute_type), FIELD(1, description, scale_type),
    FIELD(2, description, pointer_mode), FIELD(3, description, first),
    FIELD(4, description, second),       FIELD(7, description, epilogue),
    FIELD(8, description, bias),         FIELD(10, description, bias_stride),
    FIELD(11, description, kept),        FIELD(12, description, kept_pitch),
    FIELD(13, description, kept_stride), FIELD(15, description, hint),
    FIELD(26, description, bias_type),   {0}};

// `written` is null to set the attribute.
static cuda_status access_attribute(struct call *call, const struct attribute *table, char *object,
                                    int number, void *value, size_t size, size_t *written) {
    while (table->size && table->number != number) table++;
    if (!table->size) return fail_unsupported(call, "this attribute", "run this program on a GPU");
    if (written) *written = table->size;
    if (written && !size) return cudaSuccess;
    REQUIRE(object && value && size == table->size, "attribute %d has %zu bytes, not %zu", number,
            table->size, size);
    memcpy(written ? value : object + table->offset, written ? object + table->offset : value,
           size);
    return cudaSuccess;
}

static struct matrix matrix_in(const void *address, const struct layout *layout, int operation) {
    struct matrix matrix =
        matrix_of(address, layout->type, layout->pitch, layout->stride, operation);
    matrix.is_transposed ^= layout->order == ORDER_ROWS;
    return matrix;
}

static cuda_status describe(struct call *call, const struct description *how,
                            const struct layout *const layouts[4], const void *const addresses[4],
                            struct product *product) {
    REQUIRE(how && layouts[0] && layouts[1] && layouts[2] && layouts[3], "a description is null");
    const struct layout *a = layouts[0], *b = layouts[1], *d = layouts[3];
    int64_t k = how->first ? a->rows : a->columns;
    REQUIRE((how->first ? a->columns : a->rows) == d->rows &&
                (how->second ? b->rows : b->columns) == d->columns &&
                (how->second ? b->columns : b->rows) == k && layouts[2]->rows == d->rows &&
                layouts[2]->columns == d->columns,
            "the matrices' sizes do not make a product");
    int epilogue = how->epilogue & ~EPILOGUE_BIAS;
    bool is_known = how->pointer_mode <= 1 &&
                    (epilogue <= EPILOGUE_RELU || (epilogue & ~EPILOGUE_KEEPS) == EPILOGUE_GELU);
    for (int i = 0; i < 4; i++) is_known &= layouts[i]->order <= ORDER_ROWS;
    if (!is_known)
        return fail_unsupported(call, "this epilogue, order or pointer mode",
                                "use bias, ReLU or GELU, on rows or columns");
    *product = (struct product){d->rows,
                                d->columns,
                                k,
                                d->count,
                                matrix_in(addresses[0], a, how->first),
                                matrix_in(addresses[1], b, how->second),
                                matrix_in(addresses[2], layouts[2], OPERATION_N),
                                matrix_in(addresses[3], d, OPERATION_N),
                                .activation = epilogue & EPILOGUE_GELU   ? ACTIVATION_GELU
                                              : epilogue & EPILOGUE_RELU ? ACTIVATION_RELU
                                                                         : ACTIVATION_NONE};
    if (how->epilogue & EPILOGUE_BIAS)
        product->bias = matrix_of(how->bias, how->bias_type == NO_TYPE ? d->type : how->bias_type,
                                  d->rows, how->bias_stride, OPERATION_N);
    if (epilogue & EPILOGUE_KEEPS)
        product->before_activation =
            matrix_of(how->kept, d->type, how->kept_pitch, how->kept_stride, OPERATION_N);
    return cudaSuccess;
}

static cuda_status multiply(struct call *call, const struct description *how,
                            const struct layout *const layouts[4], const void *const addresses[4],
                            const void *alpha, const void *beta, cudaStream_t stream) {
    struct product product;
    TRY(describe(call, how, layouts, addresses, &product));
    REQUIRE(!how->bias == !(how->epilogue & EPILOGUE_BIAS),
            "a bias must be given exactly if the epilogue adds one");
    TRY(scalar_take(call, alpha, how->scale_type, how->pointer_mode, &product.alpha));
    TRY(scalar_take(call, beta, how->scale_type, how->pointer_mode, &product.beta));
    return product_submit(call, stream, product);
}

struct heuristic {
    char algorithm[ALGORITHM_BYTES];
    size_t workspace;
    int status;
    float waves;
    int reserved[4];
};

// There is one algorithm.
static cuda_status suggest(struct call *call, const struct description *how,
                           const struct layout *const layouts[4], int wanted,
                           struct heuristic *results, int *found) {
    struct product product;
    REQUIRE(wanted > 0 && results, "there is no room for a result");
    TRY(describe(call, how, layouts, (const void *[4]){0}, &product));
    *results = (struct heuristic){.waves = 1};
    return answer(call, found, 1);
}

#define NEW_LAYOUT .type = type, .count = 1, .rows = rows, .columns = columns, .pitch = pitch
#define NEW_DESCRIPTION compute_type, scale_type, .epilogue = EPILOGUE_PLAIN, .bias_type = NO_TYPE
#define INITIALISE(type, ...)                                                                      \
    (size < sizeof(type) ? cudaErrorInvalidValue                                                   \
                         : library_copy(call, object, object, &(type){__VA_ARGS__}, sizeof(type)))
#define ATTRIBUTES(name, table)                                                                    \
    CUBLAS(cublasLt##name##Destroy, (void *object),                                                \
           object ? library_destroy(call, object) : cudaSuccess);                                  \
    CUBLAS(cublasLt##name##SetAttribute, (char *object, int number, void *value, size_t size),     \
           access_attribute(call, table, object, number, value, size, NULL));                      \
    CUBLAS(cublasLt##name##GetAttribute,                                                           \
           (char *object, int number, void *value, size_t size, size_t *written),                  \
           access_attribute(call, table, object, number, value, size,                              \
                            written ? written : &(size_t){0}))
#define LAYOUT(name) const struct layout *name##_layout
#define LAYOUTS                                                                                    \
    (const struct layout *[]) {                                                                    \
        a_layout, b_layout, c_layout, d_layout                                                     \
    }

CUBLAS(cublasLtMatrixLayoutCreate,
       (void **result, int type, int64_t rows, int64_t columns, int64_t pitch),
       CREATE(result, struct layout, NEW_LAYOUT));
CUBLAS(cublasLtMatrixLayoutInit_internal,
       (void *object, size_t size, int type, int64_t rows, int64_t columns, int64_t pitch),
       INITIALISE(struct layout, NEW_LAYOUT));
ATTRIBUTES(MatrixLayout, layout_attributes);
CUBLAS(cublasLtMatmulDescCreate, (void **result, int compute_type, int scale_type),
       CREATE(result, struct description, NEW_DESCRIPTION));
CUBLAS(cublasLtMatmulDescInit_internal,
       (void *object, size_t size, int compute_type, int scale_type),
       INITIALISE(struct description, NEW_DESCRIPTION));
ATTRIBUTES(MatmulDesc, description_attributes);
// Preferences only choose among algorithms.
CUBLAS(cublasLtMatmulPreferenceCreate, (void **result), CREATE(result, char[PREFERENCE_BYTES], 0));
CUBLAS(cublasLtMatmulPreferenceInit_internal, (void *object), library_check_handle(call, object));
CUBLAS(cublasLtMatmulPreferenceSetAttribute, (void *object), library_check_handle(call, object));
CUBLAS(cublasLtMatmulPreferenceDestroy, (void *object),
       object ? library_destroy(call, object) : cudaSuccess);
CUBLAS(cublasLtMatmulAlgoGetHeuristic,
       (void *handle, const struct description *how, LAYOUT(a), LAYOUT(b), LAYOUT(c), LAYOUT(d),
        void *preference, int wanted, struct heuristic *results, int *found),
       ((void)handle, (void)preference, suggest(call, how, LAYOUTS, wanted, results, found)));
CUBLAS(cublasLtMatmul,
       (void *handle, const struct description *how, const void *alpha, const void *a, LAYOUT(a),
        const void *b, LAYOUT(b), const void *beta, const void *c, LAYOUT(c), void *d, LAYOUT(d),
        const void *algorithm, void *workspace, size_t workspace_bytes, cudaStream_t stream),
       ((void)handle, (void)algorithm, (void)workspace, (void)workspace_bytes,
        multiply(call, how, LAYOUTS, (const void *[]){a, b, c, d}, alpha, beta, stream)));
