// Copies and memsets.
#include "runtime/memory/copies.h"
#include "api/driver/driver.h"

static struct cudaPitchedPtr pointer_of(CUmemorytype type, const void *host, CUdeviceptr device,
                                        size_t pitch, size_t height) {
    if (type == CU_MEMORYTYPE_ARRAY) return (struct cudaPitchedPtr){0};
    return (struct cudaPitchedPtr){type == CU_MEMORYTYPE_HOST ? (void *)host : (void *)device,
                                   pitch, pitch, height};
}

static bool is_on_device(CUmemorytype type) {
    return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_ARRAY;
}

cuda_status driver_read_copy(struct call *call, const CUDA_MEMCPY3D *copy,
                             struct cudaMemcpy3DParms *result) {
    REQUIRE_POINTER(copy);
    CUmemorytype from = copy->srcMemoryType, to = copy->dstMemoryType;
    REQUIRE(!copy->WidthInBytes ||
                (from - 1 < CU_MEMORYTYPE_UNIFIED && to - 1 < CU_MEMORYTYPE_UNIFIED),
            "a memory type is not set");
    *result = (struct cudaMemcpy3DParms){
        from == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)copy->srcArray : NULL,
        {copy->srcXInBytes, copy->srcY, copy->srcZ},
        pointer_of(from, copy->srcHost, copy->srcDevice, copy->srcPitch, copy->srcHeight),
        to == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)copy->dstArray : NULL,
        {copy->dstXInBytes, copy->dstY, copy->dstZ},
        pointer_of(to, copy->dstHost, copy->dstDevice, copy->dstPitch, copy->dstHeight),
        {copy->WidthInBytes, copy->Height, copy->Depth},
        from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED
            ? cudaMemcpyDefault
            : (enum cudaMemcpyKind)(is_on_device(to) + 2 * is_on_device(from))};
    return cudaSuccess;
}

static cuda_status copy_3d(struct call *call, const CUDA_MEMCPY3D *copy, struct route route) {
    struct cudaMemcpy3DParms box;
    TRY(driver_read_copy(call, copy, &box));
    return copy_box(call, &box, IN_BYTES, route);
}

static cuda_status copy_2d(struct call *call, const CUDA_MEMCPY2D *copy, struct route route) {
    REQUIRE_POINTER(copy);
    return copy_3d(call,
                   &(CUDA_MEMCPY3D){.srcXInBytes = copy->srcXInBytes,
                                    copy->srcY,
                                    .srcMemoryType = copy->srcMemoryType,
                                    copy->srcHost,
                                    copy->srcDevice,
                                    copy->srcArray,
                                    .srcPitch = copy->srcPitch,
                                    .dstXInBytes = copy->dstXInBytes,
                                    copy->dstY,
                                    .dstMemoryType = copy->dstMemoryType,
                                    copy->dstHost,
                                    copy->dstDevice,
                                    copy->dstArray,
                                    .dstPitch = copy->dstPitch,
                                    .WidthInBytes = copy->WidthInBytes,
                                    copy->Height,
                                    1},
                   route);
}

// One side of a copy within a row.
struct row_end {
    CUarray array;
    uint64_t place; // an offset in the array, or else an address
};

static cuda_status copy_row(struct call *call, struct row_end target, struct row_end source,
                            size_t size, struct route route) {
    return copy_box(call,
                    &(struct cudaMemcpy3DParms){(cudaArray_t)source.array,
                                                {.x = source.array ? source.place : 0},
                                                {.ptr = source.array ? NULL : (void *)source.place},
                                                (cudaArray_t)target.array,
                                                {.x = target.array ? target.place : 0},
                                                {.ptr = target.array ? NULL : (void *)target.place},
                                                {size, 1, 1},
                                                cudaMemcpyDefault},
                    IN_BYTES, route);
}

static cuda_status copy_to_peer(struct call *call, CUdeviceptr target, CUcontext to,
                                CUdeviceptr source, CUcontext from, size_t size,
                                struct route route) {
    REQUIRE_ELSE(cudaErrorDeviceUninitialized,
                 context_exists(call->runtime, to) && context_exists(call->runtime, from),
                 "one of the two is not a context");
    return copy_between_peers(
        call,
        &(struct cudaMemcpy3DPeerParms){.srcPtr = {.ptr = (void *)source},
                                        (int)((struct context *)from)->device->ordinal,
                                        .dstPtr = {.ptr = (void *)target},
                                        (int)((struct context *)to)->device->ordinal,
                                        {size, 1, 1}},
        IN_BYTES, route);
}

static cuda_status fill(struct call *call, CUdeviceptr target, size_t pitch, unsigned value,
                        unsigned bytes, size_t width, size_t height, struct route route) {
    return fill_box(call,
                    &(struct cudaMemsetParams){(void *)target, pitch, value, bytes, width, height},
                    1, 0, route);
}

// A name that passes through a macro has become its symbol, so these spell the plain one first.
#define PAIR(name, async_name, symbol, async_symbol, parameters, function, ...)                    \
    CHECKED_ROW(symbol, name, NEEDS_CONTEXT, true, parameters,                                     \
                function(call, __VA_ARGS__, at_once));                                             \
    CHECKED_ROW(async_symbol, async_name, NEEDS_CONTEXT, false,                                    \
                (UNWRAPPED parameters, CUstream stream),                                           \
                function(call, __VA_ARGS__, queued(stream)))
#define UNWRAPPED(...) __VA_ARGS__
#define CALLS(name, async_name, ...) PAIR(#name, #async_name, name, async_name, __VA_ARGS__)

CALLS(cuMemcpy, cuMemcpyAsync, (CUdeviceptr target, CUdeviceptr source, size_t size), copy_bytes,
      (void *)target, (void *)source, size, cudaMemcpyDefault);
CALLS(cuMemcpyHtoD, cuMemcpyHtoDAsync, (CUdeviceptr target, const void *source, size_t size),
      copy_bytes, (void *)target, (void *)source, size, cudaMemcpyHostToDevice);
CALLS(cuMemcpyDtoH, cuMemcpyDtoHAsync, (void *target, CUdeviceptr source, size_t size), copy_bytes,
      (void *)target, (void *)source, size, cudaMemcpyDeviceToHost);
CALLS(cuMemcpyDtoD, cuMemcpyDtoDAsync, (CUdeviceptr target, CUdeviceptr source, size_t size),
      copy_bytes, (void *)target, (void *)source, size, cudaMemcpyDeviceToDevice);
CALLS(cuMemcpyPeer, cuMemcpyPeerAsync,
      (CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from, size_t size),
      copy_to_peer, target, to, source, from, size);
CALLS(cuMemcpy2D, cuMemcpy2DAsync, (const CUDA_MEMCPY2D *copy), copy_2d, copy);
ENTRY(cuMemcpy2DUnaligned, (const CUDA_MEMCPY2D *copy), copy_2d(call, copy, at_once));
CALLS(cuMemcpy3D, cuMemcpy3DAsync, (const CUDA_MEMCPY3D *copy), copy_3d, copy);
CALLS(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy), copy_3d,
      AS(const CUDA_MEMCPY3D, copy));
CALLS(cuMemcpyHtoA, cuMemcpyHtoAAsync,
      (CUarray target, size_t offset, const void *source, size_t size), copy_row,
      (struct row_end){target, offset}, (struct row_end){NULL, (uint64_t)source}, size);
CALLS(cuMemcpyAtoH, cuMemcpyAtoHAsync, (void *target, CUarray source, size_t offset, size_t size),
      copy_row, (struct row_end){NULL, (uint64_t)target}, (struct row_end){source, offset}, size);
ENTRY(cuMemcpyDtoA, (CUarray target, size_t offset, CUdeviceptr source, size_t size),
      copy_row(call, (struct row_end){target, offset}, (struct row_end){NULL, source}, size,
               at_once));
ENTRY(cuMemcpyAtoD, (CUdeviceptr target, CUarray source, size_t offset, size_t size),
      copy_row(call, (struct row_end){NULL, target}, (struct row_end){source, offset}, size,
               at_once));
ENTRY(cuMemcpyAtoA, (CUarray target, size_t to, CUarray source, size_t from, size_t size),
      copy_row(call, (struct row_end){target, to}, (struct row_end){source, from}, size, at_once));
ENTRY_BY_HANDLE(cuMemcpyBatchAsync,
                (CUdeviceptr * targets, CUdeviceptr *sources, size_t *sizes, size_t count,
                 CUmemcpyAttributes *attributes, size_t *indices, size_t attribute_count,
                 CUstream stream),
                copy_batch(call, (void **)targets, (const void **)sources, sizes, count,
                           AS(struct cudaMemcpyAttributes, attributes), indices, attribute_count,
                           stream));

CALLS(cuMemsetD8, cuMemsetD8Async, (CUdeviceptr target, unsigned char value, size_t count), fill,
      target, 0, value, 1, count, 1);
CALLS(cuMemsetD2D8, cuMemsetD2D8Async,
      (CUdeviceptr target, size_t pitch, unsigned char value, size_t width, size_t height), fill,
      target, pitch, value, 1, width, height);
CALLS(cuMemsetD16, cuMemsetD16Async, (CUdeviceptr target, unsigned short value, size_t count), fill,
      target, 0, value, 2, count, 1);
CALLS(cuMemsetD2D16, cuMemsetD2D16Async,
      (CUdeviceptr target, size_t pitch, unsigned short value, size_t width, size_t height), fill,
      target, pitch, value, 2, width, height);
CALLS(cuMemsetD32, cuMemsetD32Async, (CUdeviceptr target, unsigned value, size_t count), fill,
      target, 0, value, 4, count, 1);
CALLS(cuMemsetD2D32, cuMemsetD2D32Async,
      (CUdeviceptr target, size_t pitch, unsigned value, size_t width, size_t height), fill, target,
      pitch, value, 4, width, height);
