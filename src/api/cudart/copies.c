// Copies and memsets, each spelled in the most general way.
#include "runtime/memory/copies.h"
#include "api/cudart/cudart.h"
#include "runtime/memory/arrays.h"

ENTRY(cudaMemcpy, (void *target, const void *source, size_t size, enum cudaMemcpyKind kind),
      copy_bytes(call, target, source, size, kind, at_once));
ENTRY(cudaMemcpyAsync,
      (void *target, const void *source, size_t size, enum cudaMemcpyKind kind,
       cudaStream_t stream),
      copy_bytes(call, target, source, size, kind, queued(stream)));

static cuda_status copy_to_peer(struct call *call, void *target, int target_device,
                                const void *source, int source_device, size_t size,
                                struct route route) {
    return copy_between_peers(call,
                              &(struct cudaMemcpy3DPeerParms){.srcPtr = {.ptr = (void *)source},
                                                              source_device,
                                                              .dstPtr = {.ptr = target},
                                                              target_device,
                                                              {size, 1, 1}},
                              IN_BYTES, route);
}

ENTRY(cudaMemcpyPeer,
      (void *target, int target_device, const void *source, int source_device, size_t size),
      copy_to_peer(call, target, target_device, source, source_device, size, at_once));

ENTRY(cudaMemcpyPeerAsync,
      (void *target, int target_device, const void *source, int source_device, size_t size,
       cudaStream_t stream),
      copy_to_peer(call, target, target_device, source, source_device, size, queued(stream)));

ENTRY(cudaMemcpyBatchAsync,
      (void *const *targets, const void *const *sources, const size_t *sizes, size_t count,
       struct cudaMemcpyAttributes *attributes, size_t *indices, size_t attribute_count,
       cudaStream_t stream),
      copy_batch(call, targets, sources, sizes, count, attributes, indices, attribute_count,
                 stream));

static cuda_status copy_to_symbol(struct call *call, const void *symbol, const void *source,
                                  size_t size, size_t offset, enum cudaMemcpyKind kind,
                                  struct route route) {
    void *target;
    if (!size) return cudaSuccess;
    TRY(symbol_bytes(call, symbol, offset, size, kind, cudaMemcpyHostToDevice, &target));
    return copy_bytes(call, target, source, size, kind, route);
}

static cuda_status copy_from_symbol(struct call *call, void *target, const void *symbol,
                                    size_t size, size_t offset, enum cudaMemcpyKind kind,
                                    struct route route) {
    void *source;
    if (!size) return cudaSuccess;
    TRY(symbol_bytes(call, symbol, offset, size, kind, cudaMemcpyDeviceToHost, &source));
    return copy_bytes(call, target, source, size, kind, route);
}

ENTRY(cudaMemcpyToSymbol,
      (const void *symbol, const void *source, size_t size, size_t offset,
       enum cudaMemcpyKind kind),
      copy_to_symbol(call, symbol, source, size, offset, kind, at_once));
ENTRY(cudaMemcpyToSymbolAsync,
      (const void *symbol, const void *source, size_t size, size_t offset, enum cudaMemcpyKind kind,
       cudaStream_t stream),
      copy_to_symbol(call, symbol, source, size, offset, kind, queued(stream)));
ENTRY(cudaMemcpyFromSymbol,
      (void *target, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind),
      copy_from_symbol(call, target, symbol, size, offset, kind, at_once));
ENTRY(cudaMemcpyFromSymbolAsync,
      (void *target, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind,
       cudaStream_t stream),
      copy_from_symbol(call, target, symbol, size, offset, kind, queued(stream)));

// One side of a two-dimensional copy. Its x counts bytes.
struct plane {
    cudaArray_t array;
    struct cudaPitchedPtr pointer;
    struct cudaPos at;
    bool is_array;
};

static struct plane pitched(const void *pointer, size_t pitch) {
    return (struct plane){.pointer = {.ptr = (void *)pointer, .pitch = pitch}};
}

static struct plane within(cudaArray_const_t array, size_t x, size_t y) {
    return (struct plane){(cudaArray_t)array, .at = {x, y, 0}, true};
}

static cuda_status copy_plane(struct call *call, struct plane target, struct plane source,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              struct route route) {
    if (!width || !height) return cudaSuccess;
    REQUIRE_ELSE(cudaErrorInvalidResourceHandle,
                 (target.array || !target.is_array) && (source.array || !source.is_array),
                 "the array is null");
    REQUIRE_ELSE(cudaErrorInvalidMemcpyDirection,
                 kind == cudaMemcpyDefault ||
                     ((kind & cudaMemcpyHostToDevice || !target.is_array) &&
                      (kind & cudaMemcpyDeviceToHost || !source.is_array)),
                 "an array is on the device, and the cudaMemcpyKind puts it on the host");
    struct cudaMemcpy3DParms copy = {source.array, source.at,      source.pointer,     target.array,
                                     target.at,    target.pointer, {width, height, 1}, kind};
    return copy_box(call, &copy, IN_BYTES, route);
}

ENTRY(cudaMemcpy2D,
      (void *target, size_t target_pitch, const void *source, size_t source_pitch, size_t width,
       size_t height, enum cudaMemcpyKind kind),
      copy_plane(call, pitched(target, target_pitch), pitched(source, source_pitch), width, height,
                 kind, at_once));
ENTRY(cudaMemcpy2DAsync,
      (void *target, size_t target_pitch, const void *source, size_t source_pitch, size_t width,
       size_t height, enum cudaMemcpyKind kind, cudaStream_t stream),
      copy_plane(call, pitched(target, target_pitch), pitched(source, source_pitch), width, height,
                 kind, queued(stream)));
ENTRY(cudaMemcpy2DToArray,
      (cudaArray_t target, size_t x, size_t y, const void *source, size_t pitch, size_t width,
       size_t height, enum cudaMemcpyKind kind),
      copy_plane(call, within(target, x, y), pitched(source, pitch), width, height, kind, at_once));
ENTRY(cudaMemcpy2DToArrayAsync,
      (cudaArray_t target, size_t x, size_t y, const void *source, size_t pitch, size_t width,
       size_t height, enum cudaMemcpyKind kind, cudaStream_t stream),
      copy_plane(call, within(target, x, y), pitched(source, pitch), width, height, kind,
                 queued(stream)));
ENTRY(cudaMemcpy2DFromArray,
      (void *target, size_t pitch, cudaArray_const_t source, size_t x, size_t y, size_t width,
       size_t height, enum cudaMemcpyKind kind),
      copy_plane(call, pitched(target, pitch), within(source, x, y), width, height, kind, at_once));
ENTRY(cudaMemcpy2DFromArrayAsync,
      (void *target, size_t pitch, cudaArray_const_t source, size_t x, size_t y, size_t width,
       size_t height, enum cudaMemcpyKind kind, cudaStream_t stream),
      copy_plane(call, pitched(target, pitch), within(source, x, y), width, height, kind,
                 queued(stream)));
ENTRY(cudaMemcpy2DArrayToArray,
      (cudaArray_t target, size_t target_x, size_t target_y, cudaArray_const_t source,
       size_t source_x, size_t source_y, size_t width, size_t height, enum cudaMemcpyKind kind),
      copy_plane(call, within(target, target_x, target_y), within(source, source_x, source_y),
                 width, height, kind, at_once));

// The older calls run through an array row after row, which is how its elements lie here.
static cuda_status copy_run(struct call *call, struct plane target, struct plane source,
                            size_t size, enum cudaMemcpyKind kind, struct route route) {
    struct plane *sides[] = {&target, &source};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (!sides[i]->array) continue;
        struct array *array;
        TRY(array_get(call, sides[i]->array, &array));
        struct cudaPitchedPtr layout = array_layout(array);
        struct cudaPos at = sides[i]->at;
        REQUIRE(at.x < layout.pitch && at.y < layout.ysize,
                "(%zu, %zu) lies outside an array of %zu bytes by %zu", at.x, at.y, layout.pitch,
                layout.ysize);
        sides[i]->pointer.ptr = (char *)layout.ptr + at.y * layout.pitch + at.x;
    }
    return copy_bytes(call, target.pointer.ptr, source.pointer.ptr, size, kind, route);
}

ENTRY(cudaMemcpyToArray,
      (cudaArray_t target, size_t x, size_t y, const void *source, size_t size,
       enum cudaMemcpyKind kind),
      copy_run(call, within(target, x, y), pitched(source, 0), size, kind, at_once));
ENTRY(cudaMemcpyToArrayAsync,
      (cudaArray_t target, size_t x, size_t y, const void *source, size_t size,
       enum cudaMemcpyKind kind, cudaStream_t stream),
      copy_run(call, within(target, x, y), pitched(source, 0), size, kind, queued(stream)));
ENTRY(cudaMemcpyFromArray,
      (void *target, cudaArray_const_t source, size_t x, size_t y, size_t size,
       enum cudaMemcpyKind kind),
      copy_run(call, pitched(target, 0), within(source, x, y), size, kind, at_once));
ENTRY(cudaMemcpyFromArrayAsync,
      (void *target, cudaArray_const_t source, size_t x, size_t y, size_t size,
       enum cudaMemcpyKind kind, cudaStream_t stream),
      copy_run(call, pitched(target, 0), within(source, x, y), size, kind, queued(stream)));
ENTRY(cudaMemcpyArrayToArray,
      (cudaArray_t target, size_t target_x, size_t target_y, cudaArray_const_t source,
       size_t source_x, size_t source_y, size_t size, enum cudaMemcpyKind kind),
      copy_run(call, within(target, target_x, target_y), within(source, source_x, source_y), size,
               kind, at_once));
ENTRY(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy),
      copy_box(call, copy, IN_ELEMENTS, at_once));
ENTRY(cudaMemcpy3DAsync, (const struct cudaMemcpy3DParms *copy, cudaStream_t stream),
      copy_box(call, copy, IN_ELEMENTS, queued(stream)));

ENTRY(cudaMemcpy3DPeer, (const struct cudaMemcpy3DPeerParms *copy),
      copy_between_peers(call, copy, IN_ELEMENTS, at_once));
ENTRY(cudaMemcpy3DPeerAsync, (const struct cudaMemcpy3DPeerParms *copy, cudaStream_t stream),
      copy_between_peers(call, copy, IN_ELEMENTS, queued(stream)));

static cuda_status set_box(struct call *call, struct cudaPitchedPtr target, int value,
                           struct cudaExtent extent, struct route route) {
    struct cudaMemsetParams fill = {target.ptr, target.pitch, (uint8_t)value,
                                    1,          extent.width, extent.height};
    REQUIRE(extent.height <= target.ysize || !extent.width || !extent.depth,
            "%zu rows do not fit slices of %zu", extent.height, target.ysize);
    return fill_box(call, &fill, extent.depth, target.pitch * target.ysize, route);
}

static cuda_status set_plane(struct call *call, void *target, size_t pitch, int value, size_t width,
                             size_t height, struct route route) {
    return set_box(call, (struct cudaPitchedPtr){target, pitch, width, height}, value,
                   (struct cudaExtent){width, height, 1}, route);
}

ENTRY(cudaMemset, (void *target, int value, size_t size),
      set_plane(call, target, 0, value, size, 1, at_once));
ENTRY(cudaMemsetAsync, (void *target, int value, size_t size, cudaStream_t stream),
      set_plane(call, target, 0, value, size, 1, queued(stream)));
ENTRY(cudaMemset2D, (void *target, size_t pitch, int value, size_t width, size_t height),
      set_plane(call, target, pitch, value, width, height, at_once));
ENTRY(cudaMemset2DAsync,
      (void *target, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream),
      set_plane(call, target, pitch, value, width, height, queued(stream)));
ENTRY(cudaMemset3D, (struct cudaPitchedPtr target, int value, struct cudaExtent extent),
      set_box(call, target, value, extent, at_once));
ENTRY(cudaMemset3DAsync,
      (struct cudaPitchedPtr target, int value, struct cudaExtent extent, cudaStream_t stream),
      set_box(call, target, value, extent, queued(stream)));
