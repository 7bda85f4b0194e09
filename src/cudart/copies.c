// The many calls that copy or set memory, each spelled in the general tier.
#include "cudart/arrays.h"
#include "cudart/transfers.h"

// Where a transfer goes, and whether the call is one of those named "Async".
struct route {
    cudaStream_t stream;
    bool async;
};

static const struct route at_once = {NULL, false};

static struct route queued(cudaStream_t stream) {
    return (struct route){stream, true};
}

static cudaError_t copy_box(const struct cudaMemcpy3DParms *copy, enum copy_unit unit,
                            struct route route) {
    struct operation *operation;
    TRY(copy_prepare(copy, unit, &operation));
    return transfer_submit(operation, route.stream, route.async);
}

static cudaError_t copy_bytes(void *target, const void *source, size_t size,
                              enum cudaMemcpyKind kind, struct route route) {
    struct cudaMemcpy3DParms copy = linear_copy(target, source, size, kind);
    return copy_box(&copy, IN_BYTES, route);
}

cudaError_t api_cudaMemcpy(void *target, const void *source, size_t size,
                           enum cudaMemcpyKind kind) {
    ENTER();
    return copy_bytes(target, source, size, kind, at_once);
}

cudaError_t api_cudaMemcpyAsync(void *target, const void *source, size_t size,
                                enum cudaMemcpyKind kind, cudaStream_t stream) {
    ENTER();
    return copy_bytes(target, source, size, kind, queued(stream));
}

cudaError_t api_cudaMemcpyPeer(void *target, int target_device, const void *source,
                               int source_device, size_t size) {
    ENTER();
    TRY(check_device(target_device ? target_device : source_device));
    return copy_bytes(target, source, size, cudaMemcpyDeviceToDevice, at_once);
}

cudaError_t api_cudaMemcpyPeerAsync(void *target, int target_device, const void *source,
                                    int source_device, size_t size, cudaStream_t stream) {
    ENTER();
    TRY(check_device(target_device ? target_device : source_device));
    return copy_bytes(target, source, size, cudaMemcpyDeviceToDevice, queued(stream));
}

// The attributes are hints, and the strictest order of access satisfies them all.
cudaError_t api_cudaMemcpyBatchAsync(void *const *targets, const void *const *sources,
                                     const size_t *sizes, size_t count,
                                     struct cudaMemcpyAttributes *attributes, size_t *indices,
                                     size_t attribute_count, cudaStream_t stream) {
    ENTER();
    REQUIRE(targets && sources && sizes && attributes && indices, "one of the arrays is null");
    REQUIRE(attribute_count && attribute_count <= count,
            "%zu sets of attributes do not suit %zu copies", attribute_count, count);
    for (size_t i = 0; i < count; i++)
        TRY(copy_bytes(targets[i], sources[i], sizes[i], cudaMemcpyDefault, queued(stream)));
    return cudaSuccess;
}

static cudaError_t copy_to_symbol(const void *symbol, const void *source, size_t size,
                                  size_t offset, enum cudaMemcpyKind kind, struct route route) {
    void *target;
    if (!size) return cudaSuccess;
    TRY(symbol_bytes(symbol, offset, size, kind, cudaMemcpyHostToDevice, &target));
    return copy_bytes(target, source, size, kind, route);
}

static cudaError_t copy_from_symbol(void *target, const void *symbol, size_t size, size_t offset,
                                    enum cudaMemcpyKind kind, struct route route) {
    void *source;
    if (!size) return cudaSuccess;
    TRY(symbol_bytes(symbol, offset, size, kind, cudaMemcpyDeviceToHost, &source));
    return copy_bytes(target, source, size, kind, route);
}

cudaError_t api_cudaMemcpyToSymbol(const void *symbol, const void *source, size_t size,
                                   size_t offset, enum cudaMemcpyKind kind) {
    ENTER();
    return copy_to_symbol(symbol, source, size, offset, kind, at_once);
}

cudaError_t api_cudaMemcpyToSymbolAsync(const void *symbol, const void *source, size_t size,
                                        size_t offset, enum cudaMemcpyKind kind,
                                        cudaStream_t stream) {
    ENTER();
    return copy_to_symbol(symbol, source, size, offset, kind, queued(stream));
}

cudaError_t api_cudaMemcpyFromSymbol(void *target, const void *symbol, size_t size, size_t offset,
                                     enum cudaMemcpyKind kind) {
    ENTER();
    return copy_from_symbol(target, symbol, size, offset, kind, at_once);
}

cudaError_t api_cudaMemcpyFromSymbolAsync(void *target, const void *symbol, size_t size,
                                          size_t offset, enum cudaMemcpyKind kind,
                                          cudaStream_t stream) {
    ENTER();
    return copy_from_symbol(target, symbol, size, offset, kind, queued(stream));
}

// One side of a two-dimensional copy. Its x counts bytes.
struct plane {
    cudaArray_t array;
    struct cudaPitchedPtr pointer;
    struct cudaPos at;
};

static struct plane pitched(const void *pointer, size_t pitch) {
    return (struct plane){.pointer = {.ptr = (void *)pointer, .pitch = pitch}};
}

static struct plane within(cudaArray_const_t array, size_t x, size_t y) {
    return (struct plane){(cudaArray_t)array, .at = {x, y, 0}};
}

static cudaError_t copy_plane(struct plane target, struct plane source, size_t width, size_t height,
                              enum cudaMemcpyKind kind, struct route route) {
    struct cudaMemcpy3DParms copy = {source.array, source.at,      source.pointer,     target.array,
                                     target.at,    target.pointer, {width, height, 1}, kind};
    return copy_box(&copy, IN_BYTES, route);
}

cudaError_t api_cudaMemcpy2D(void *target, size_t target_pitch, const void *source,
                             size_t source_pitch, size_t width, size_t height,
                             enum cudaMemcpyKind kind) {
    ENTER();
    return copy_plane(pitched(target, target_pitch), pitched(source, source_pitch), width, height,
                      kind, at_once);
}

cudaError_t api_cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                                  size_t source_pitch, size_t width, size_t height,
                                  enum cudaMemcpyKind kind, cudaStream_t stream) {
    ENTER();
    return copy_plane(pitched(target, target_pitch), pitched(source, source_pitch), width, height,
                      kind, queued(stream));
}

cudaError_t api_cudaMemcpy2DToArray(cudaArray_t target, size_t x, size_t y, const void *source,
                                    size_t pitch, size_t width, size_t height,
                                    enum cudaMemcpyKind kind) {
    ENTER();
    return copy_plane(within(target, x, y), pitched(source, pitch), width, height, kind, at_once);
}

cudaError_t api_cudaMemcpy2DToArrayAsync(cudaArray_t target, size_t x, size_t y, const void *source,
                                         size_t pitch, size_t width, size_t height,
                                         enum cudaMemcpyKind kind, cudaStream_t stream) {
    ENTER();
    return copy_plane(within(target, x, y), pitched(source, pitch), width, height, kind,
                      queued(stream));
}

cudaError_t api_cudaMemcpy2DFromArray(void *target, size_t pitch, cudaArray_const_t source,
                                      size_t x, size_t y, size_t width, size_t height,
                                      enum cudaMemcpyKind kind) {
    ENTER();
    return copy_plane(pitched(target, pitch), within(source, x, y), width, height, kind, at_once);
}

cudaError_t api_cudaMemcpy2DFromArrayAsync(void *target, size_t pitch, cudaArray_const_t source,
                                           size_t x, size_t y, size_t width, size_t height,
                                           enum cudaMemcpyKind kind, cudaStream_t stream) {
    ENTER();
    return copy_plane(pitched(target, pitch), within(source, x, y), width, height, kind,
                      queued(stream));
}

cudaError_t api_cudaMemcpy2DArrayToArray(cudaArray_t target, size_t target_x, size_t target_y,
                                         cudaArray_const_t source, size_t source_x, size_t source_y,
                                         size_t width, size_t height, enum cudaMemcpyKind kind) {
    ENTER();
    return copy_plane(within(target, target_x, target_y), within(source, source_x, source_y), width,
                      height, kind, at_once);
}

// The older calls run through an array row after row, which is how its elements lie here.
static cudaError_t copy_run(struct plane target, struct plane source, size_t size,
                            enum cudaMemcpyKind kind, struct route route) {
    struct plane *sides[] = {&target, &source};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!sides[i]->array) continue;
        struct array *array;
        TRY(array_get(sides[i]->array, &array));
        struct cudaPitchedPtr layout = array_layout(array);
        struct cudaPos at = sides[i]->at;
        REQUIRE(at.x < layout.pitch && at.y < layout.ysize,
                "(%zu, %zu) lies outside an array of %zu bytes by %zu", at.x, at.y, layout.pitch,
                layout.ysize);
        sides[i]->pointer.ptr = (char *)layout.ptr + at.y * layout.pitch + at.x;
    }
    return copy_bytes(target.pointer.ptr, source.pointer.ptr, size, kind, route);
}

cudaError_t api_cudaMemcpyToArray(cudaArray_t target, size_t x, size_t y, const void *source,
                                  size_t size, enum cudaMemcpyKind kind) {
    ENTER();
    return copy_run(within(target, x, y), pitched(source, 0), size, kind, at_once);
}

cudaError_t api_cudaMemcpyToArrayAsync(cudaArray_t target, size_t x, size_t y, const void *source,
                                       size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    ENTER();
    return copy_run(within(target, x, y), pitched(source, 0), size, kind, queued(stream));
}

cudaError_t api_cudaMemcpyFromArray(void *target, cudaArray_const_t source, size_t x, size_t y,
                                    size_t size, enum cudaMemcpyKind kind) {
    ENTER();
    return copy_run(pitched(target, 0), within(source, x, y), size, kind, at_once);
}

cudaError_t api_cudaMemcpyFromArrayAsync(void *target, cudaArray_const_t source, size_t x, size_t y,
                                         size_t size, enum cudaMemcpyKind kind,
                                         cudaStream_t stream) {
    ENTER();
    return copy_run(pitched(target, 0), within(source, x, y), size, kind, queued(stream));
}

cudaError_t api_cudaMemcpyArrayToArray(cudaArray_t target, size_t target_x, size_t target_y,
                                       cudaArray_const_t source, size_t source_x, size_t source_y,
                                       size_t size, enum cudaMemcpyKind kind) {
    ENTER();
    return copy_run(within(target, target_x, target_y), within(source, source_x, source_y), size,
                    kind, at_once);
}

cudaError_t api_cudaMemcpy3D(const struct cudaMemcpy3DParms *copy) {
    ENTER();
    return copy_box(copy, IN_ELEMENTS, at_once);
}

cudaError_t api_cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream) {
    ENTER();
    return copy_box(copy, IN_ELEMENTS, queued(stream));
}

static cudaError_t copy_between_peers(const struct cudaMemcpy3DPeerParms *copy,
                                      struct route route) {
    REQUIRE_POINTER(copy);
    TRY(check_device(copy->dstDevice ? copy->dstDevice : copy->srcDevice));
    return copy_box(&(struct cudaMemcpy3DParms){copy->srcArray, copy->srcPos, copy->srcPtr,
                                                copy->dstArray, copy->dstPos, copy->dstPtr,
                                                copy->extent, cudaMemcpyDeviceToDevice},
                    IN_ELEMENTS, route);
}

cudaError_t api_cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *copy) {
    ENTER();
    return copy_between_peers(copy, at_once);
}

cudaError_t api_cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *copy,
                                      cudaStream_t stream) {
    ENTER();
    return copy_between_peers(copy, queued(stream));
}

static cudaError_t set_box(struct cudaPitchedPtr target, int value, struct cudaExtent extent,
                           struct route route) {
    struct cudaMemsetParams fill = {target.ptr, target.pitch, (uint8_t)value,
                                    1,          extent.width, extent.height};
    struct operation *operation;
    TRY(fill_prepare(&fill, extent.depth, target.pitch * target.ysize, &operation));
    return transfer_submit(operation, route.stream, route.async);
}

static cudaError_t set_plane(void *target, size_t pitch, int value, size_t width, size_t height,
                             struct route route) {
    return set_box((struct cudaPitchedPtr){target, pitch, width, height}, value,
                   (struct cudaExtent){width, height, 1}, route);
}

cudaError_t api_cudaMemset(void *target, int value, size_t size) {
    ENTER();
    return set_plane(target, 0, value, size, 1, at_once);
}

cudaError_t api_cudaMemsetAsync(void *target, int value, size_t size, cudaStream_t stream) {
    ENTER();
    return set_plane(target, 0, value, size, 1, queued(stream));
}

cudaError_t api_cudaMemset2D(void *target, size_t pitch, int value, size_t width, size_t height) {
    ENTER();
    return set_plane(target, pitch, value, width, height, at_once);
}

cudaError_t api_cudaMemset2DAsync(void *target, size_t pitch, int value, size_t width,
                                  size_t height, cudaStream_t stream) {
    ENTER();
    return set_plane(target, pitch, value, width, height, queued(stream));
}

cudaError_t api_cudaMemset3D(struct cudaPitchedPtr target, int value, struct cudaExtent extent) {
    ENTER();
    return set_box(target, value, extent, at_once);
}

cudaError_t api_cudaMemset3DAsync(struct cudaPitchedPtr target, int value, struct cudaExtent extent,
                                  cudaStream_t stream) {
    ENTER();
    return set_box(target, value, extent, queued(stream));
}
