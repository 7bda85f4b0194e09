// Memory and its pools.
#include "runtime/memory/memory.h"
#include "api/driver/driver.h"
#include "runtime/memory/calls.h"

#include <string.h>

static cuda_status allocate(struct call *call, CUdeviceptr *result, size_t size) {
    REQUIRE(size, "the size is zero");
    return runtime_allocate(call, (void **)result,
                            (struct allocation){.size = size, .kind = MEMORY_DEVICE});
}

static cuda_status allocate_managed(struct call *call, CUdeviceptr *result, size_t size,
                                    unsigned flags) {
    REQUIRE(size, "the size is zero");
    return runtime_malloc_managed(call, (void **)result, size, flags);
}

static cuda_status allocate_pitched(struct call *call, CUdeviceptr *result, size_t *pitch,
                                    size_t width, size_t height, unsigned element_bytes) {
    REQUIRE(width && height, "the size is zero");
    REQUIRE(element_bytes == 4 || element_bytes == 8 || element_bytes == 16,
            "an element has 4, 8 or 16 bytes, not %u", element_bytes);
    return runtime_allocate_pitched(call, (void **)result, pitch,
                                    (struct cudaExtent){width, height, 1});
}

static const struct allocation *known_allocation(const struct call *call, CUdeviceptr pointer) {
    const struct allocation *found = memory_find(call->runtime->memory, pointer);
    return allocation_is_live(found) && found->kind != MEMORY_INTERNAL ? found : NULL;
}

static cuda_status get_range(struct call *call, CUdeviceptr *start, size_t *size,
                             CUdeviceptr pointer) {
    const struct allocation *found = known_allocation(call, pointer);
    if (!found) return cudaErrorSymbolNotFound;
    if (start) *start = found->address;
    if (size) *size = found->size;
    return cudaSuccess;
}

// Its bytes, or 0 if there is no such attribute.
static size_t pointer_attribute(const struct allocation *found, CUdeviceptr pointer,
                                CUpointer_attribute attribute, uint64_t *value) {
    bool is_managed = found->kind == MEMORY_MANAGED, is_pooled = allocation_is_pooled(found);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: *value = is_pooled ? 0 : (uint64_t)found->context; return 8;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *value = found->kind > MEMORY_MANAGED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        return 4;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: *value = pointer; return 8;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *value = memory_is_host_visible(found->kind) ? pointer : 0;
        return 8;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *value = is_managed; return 4;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: *value = found->serial; return 8;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *value = found->device; return 4;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: *value = found->address; return 8;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: *value = found->size; return 8;
    case CU_POINTER_ATTRIBUTE_MAPPED: *value = 1; return 4;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        *value = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
        return 4;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: *value = (uint64_t)allocation_pool(found); return 8;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: *value = 0; return 4;
    default: return 0;
    }
}

// Programs ask this to tell the host's pointers from the device's, so a refusal is no mistake.
static cuda_status get_attribute(struct call *call, void *result, CUpointer_attribute attribute,
                                 CUdeviceptr pointer) {
    const struct allocation *found = known_allocation(call, pointer);
    uint64_t value;
    REQUIRE_POINTER(result);
    size_t size = found ? pointer_attribute(found, pointer, attribute, &value) : 0;
    if (!size || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !value))
        return cudaErrorInvalidValue;
    memcpy(result, &value, size);
    return cudaSuccess;
}

static cuda_status get_attributes(struct call *call, unsigned count,
                                  const CUpointer_attribute *attributes, void **results,
                                  CUdeviceptr pointer) {
    const struct allocation *found = known_allocation(call, pointer), pageable = {0};
    REQUIRE(attributes && results, "one of the two arrays is null");
    for (unsigned i = 0; i < count; i++) {
        uint64_t value;
        size_t size = pointer_attribute(found ? found : &pageable, pointer, attributes[i], &value);
        REQUIRE(size && results[i], "%d is not a pointer's attribute, or its result is null",
                attributes[i]);
        if (!found)
            value = attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER ? pointer
                    : attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
                        ? (uint64_t)CU_DEVICE_INVALID
                        : 0;
        memcpy(results[i], &value, size);
    }
    return cudaSuccess;
}

static cuda_status set_attribute(struct call *call, const void *value,
                                 CUpointer_attribute attribute, CUdeviceptr pointer) {
    REQUIRE(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
                known_allocation(call, pointer),
            "only CU_POINTER_ATTRIBUTE_SYNC_MEMOPS can be set, and on CUDA's memory");
    return cudaSuccess;
}

static struct cudaMemLocation location_of(CUdevice device) {
    return (struct cudaMemLocation){
        device == CU_DEVICE_CPU ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

static cuda_status default_pool_at(struct call *call, CUmemoryPool *result,
                                   const CUmemLocation *location, CUmemAllocationType type,
                                   bool current) {
    REQUIRE_POINTER(location);
    return runtime_pool_at(call, result, *AS(const struct cudaMemLocation, location),
                           (enum cudaMemAllocationType)type, current);
}

ENTRY(cuMemGetInfo, (size_t * available, size_t *total),
      runtime_mem_get_info(call, available, total));
ENTRY(cuMemAlloc, (CUdeviceptr * result, size_t size), allocate(call, result, size));
ENTRY(cuMemAllocPitch,
      (CUdeviceptr * result, size_t *pitch, size_t width, size_t height, unsigned element_bytes),
      allocate_pitched(call, result, pitch, width, height, element_bytes));
ENTRY(cuMemAllocManaged, (CUdeviceptr * result, size_t size, unsigned flags),
      allocate_managed(call, result, size, flags));
ENTRY(cuMemAllocHost, (void **result, size_t size), runtime_host_alloc(call, result, size, 0));
ENTRY(cuMemHostAlloc, (void **result, size_t size, unsigned flags),
      runtime_host_alloc(call, result, size, flags));
ENTRY_BY_HANDLE(cuMemFree, (CUdeviceptr pointer),
                runtime_free(call, (void *)pointer, 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED));
ENTRY_BY_HANDLE(cuMemFreeHost, (void *pointer), runtime_free(call, pointer, 1 << MEMORY_PINNED));
ENTRY(cuMemHostRegister, (void *pointer, size_t size, unsigned flags),
      runtime_host_register(call, pointer, size, flags));
ENTRY_BY_HANDLE(cuMemHostUnregister, (void *pointer), runtime_host_unregister(call, pointer));
ENTRY(cuMemHostGetDevicePointer, (CUdeviceptr * result, void *pointer, unsigned flags),
      runtime_host_get_device_pointer(call, (void **)result, pointer, flags));
ENTRY(cuMemHostGetFlags, (unsigned *result, void *pointer),
      runtime_host_get_flags(call, result, pointer));
ENTRY(cuMemGetAddressRange, (CUdeviceptr * start, size_t *size, CUdeviceptr pointer),
      get_range(call, start, size, pointer));
ENTRY_NEEDING(NEEDS_MEMORY, cuPointerGetAttribute,
              (void *result, CUpointer_attribute attribute, CUdeviceptr pointer),
              get_attribute(call, result, attribute, pointer));
ENTRY_NEEDING(NEEDS_MEMORY, cuPointerGetAttributes,
              (unsigned count, CUpointer_attribute *attributes, void **results,
               CUdeviceptr pointer),
              get_attributes(call, count, attributes, results, pointer));
ENTRY_BY_HANDLE(cuPointerSetAttribute,
                (const void *value, CUpointer_attribute attribute, CUdeviceptr pointer),
                set_attribute(call, value, attribute, pointer));

ENTRY_BY_HANDLE(cuMemAdvise,
                (CUdeviceptr pointer, size_t size, CUmem_advise kind, CUmemLocation location),
                runtime_mem_advise(call, (void *)pointer, size, (enum cudaMemoryAdvise)kind,
                                   (struct cudaMemLocation){(enum cudaMemLocationType)location.type,
                                                            location.id}));
OLDER(cuMemAdvise, (CUdeviceptr pointer, size_t size, enum cudaMemoryAdvise kind, CUdevice device),
      runtime_mem_advise(call, (void *)pointer, size, kind, location_of(device)));
ENTRY_BY_HANDLE(
    cuMemPrefetchAsync,
    (CUdeviceptr pointer, size_t size, CUmemLocation location, unsigned flags, CUstream stream),
    runtime_mem_prefetch_async(call, (void *)pointer, size,
                               (struct cudaMemLocation){(enum cudaMemLocationType)location.type,
                                                        location.id},
                               flags, stream));
OLDER(cuMemPrefetchAsync, (CUdeviceptr pointer, size_t size, CUdevice device, CUstream stream),
      runtime_mem_prefetch_async(call, (void *)pointer, size, location_of(device), 0, stream));
ENTRY_BY_HANDLE(cuMemRangeGetAttribute,
                (void *result, size_t result_size, CUmem_range_attribute attribute,
                 CUdeviceptr pointer, size_t size),
                runtime_mem_range_get_attribute(call, result, result_size,
                                                (enum cudaMemRangeAttribute)attribute,
                                                (void *)pointer, size));
ENTRY_BY_HANDLE(cuMemRangeGetAttributes,
                (void **results, size_t *sizes, CUmem_range_attribute *attributes, size_t count,
                 CUdeviceptr pointer, size_t size),
                runtime_mem_range_get_attributes(call, results, sizes,
                                                 AS(enum cudaMemRangeAttribute, attributes), count,
                                                 (void *)pointer, size));
ENTRY_BY_HANDLE(cuStreamAttachMemAsync,
                (CUstream stream, CUdeviceptr pointer, size_t size, unsigned flags),
                runtime_stream_attach_mem_async(call, stream, (void *)pointer, size, flags));

ENTRY_BY_HANDLE(cuMemAllocAsync, (CUdeviceptr * result, size_t size, CUstream stream),
                runtime_malloc_async(call, (void **)result, size, stream));
ENTRY_BY_HANDLE(cuMemAllocFromPoolAsync,
                (CUdeviceptr * result, size_t size, CUmemoryPool pool, CUstream stream),
                runtime_pool_allocate(call, (void **)result, size, pool, stream));
ENTRY_BY_HANDLE(cuMemFreeAsync, (CUdeviceptr pointer, CUstream stream),
                runtime_free_async(call, (void *)pointer, stream));
ENTRY_BY_HANDLE(cuDeviceGetDefaultMemPool, (CUmemoryPool * result, CUdevice device),
                runtime_device_get_default_mem_pool(call, result, device));
ENTRY_BY_HANDLE(cuDeviceGetMemPool, (CUmemoryPool * result, CUdevice device),
                runtime_device_get_mem_pool(call, result, device));
ENTRY_BY_HANDLE(cuDeviceSetMemPool, (CUdevice device, CUmemoryPool pool),
                runtime_device_set_mem_pool(call, device, pool));
ENTRY_BY_HANDLE(cuMemGetDefaultMemPool,
                (CUmemoryPool * result, CUmemLocation *location, CUmemAllocationType type),
                default_pool_at(call, result, location, type, false));
ENTRY_BY_HANDLE(cuMemGetMemPool,
                (CUmemoryPool * result, CUmemLocation *location, CUmemAllocationType type),
                default_pool_at(call, result, location, type, true));
ENTRY_BY_HANDLE(cuMemPoolCreate, (CUmemoryPool * result, const CUmemPoolProps *properties),
                runtime_mem_pool_create(call, result,
                                        AS(const struct cudaMemPoolProps, properties)));
ENTRY_BY_HANDLE(cuMemPoolDestroy, (CUmemoryPool pool), runtime_mem_pool_destroy(call, pool));
ENTRY_BY_HANDLE(cuMemPoolTrimTo, (CUmemoryPool pool, size_t kept),
                runtime_mem_pool_trim_to(call, pool, kept));
ENTRY_BY_HANDLE(cuMemPoolGetAttribute,
                (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
                runtime_mem_pool_get_attribute(call, pool, (enum cudaMemPoolAttr)attribute, value));
ENTRY_BY_HANDLE(cuMemPoolSetAttribute,
                (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
                runtime_mem_pool_set_attribute(call, pool, (enum cudaMemPoolAttr)attribute, value));
ENTRY_BY_HANDLE(cuMemPoolSetAccess,
                (CUmemoryPool pool, const CUmemAccessDesc *accesses, size_t count),
                runtime_mem_pool_set_access(call, pool,
                                            AS(const struct cudaMemAccessDesc, accesses), count));
ENTRY_BY_HANDLE(cuMemPoolGetAccess,
                (CUmemAccess_flags * result, CUmemoryPool pool, CUmemLocation *location),
                runtime_mem_pool_get_access(call, AS(enum cudaMemAccessFlags, result), pool,
                                            AS(struct cudaMemLocation, location)));
