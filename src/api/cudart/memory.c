// Memory and its pools.
#include "api/cudart/cudart.h"
#include "runtime/memory/calls.h"

ENTRY(cudaMemAdvise,
      (const void *pointer, size_t size, enum cudaMemoryAdvise kind,
       struct cudaMemLocation location),
      runtime_mem_advise(call, pointer, size, kind, location));
ENTRY(cudaMemPrefetchAsync,
      (const void *pointer, size_t size, struct cudaMemLocation location, unsigned flags,
       cudaStream_t handle),
      runtime_mem_prefetch_async(call, pointer, size, location, flags, handle));
ENTRY(cudaMemPrefetchBatchAsync,
      (void **pointers, size_t *sizes, size_t count, struct cudaMemLocation *locations,
       size_t *indices, size_t location_count, unsigned long long flags, cudaStream_t handle),
      runtime_mem_prefetch_batch_async(call, pointers, sizes, count, locations, indices,
                                       location_count, flags, handle));
ENTRY(cudaStreamAttachMemAsync, (cudaStream_t handle, void *pointer, size_t size, unsigned flags),
      runtime_stream_attach_mem_async(call, handle, pointer, size, flags));
ENTRY(cudaMemRangeGetAttribute,
      (void *result, size_t result_size, enum cudaMemRangeAttribute attribute, const void *pointer,
       size_t size),
      runtime_mem_range_get_attribute(call, result, result_size, attribute, pointer, size));
ENTRY(cudaMemRangeGetAttributes,
      (void **results, size_t *sizes, enum cudaMemRangeAttribute *attributes, size_t count,
       const void *pointer, size_t size),
      runtime_mem_range_get_attributes(call, results, sizes, attributes, count, pointer, size));

ENTRY(cudaMalloc, (void **result, size_t size),
      runtime_allocate(call, result, (struct allocation){.size = size, .kind = MEMORY_DEVICE}));
ENTRY(cudaMallocManaged, (void **result, size_t size, unsigned flags),
      runtime_malloc_managed(call, result, size, flags));
ENTRY(cudaMallocHost, (void **result, size_t size),
      runtime_allocate(call, result, (struct allocation){.size = size, .kind = MEMORY_PINNED}));
ENTRY(cudaHostAlloc, (void **result, size_t size, unsigned flags),
      runtime_host_alloc(call, result, size, flags));
ENTRY(cudaMallocPitch, (void **result, size_t *pitch, size_t width, size_t height),
      runtime_allocate_pitched(call, result, pitch, (struct cudaExtent){width, height, 1}));
ENTRY(cudaMalloc3D, (struct cudaPitchedPtr * result, struct cudaExtent extent),
      runtime_malloc_3d(call, result, extent));
ENTRY(cudaFree, (void *pointer),
      runtime_free(call, pointer, 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED));
ENTRY(cudaFreeHost, (void *pointer), runtime_free(call, pointer, 1 << MEMORY_PINNED));
ENTRY(cudaHostRegister, (void *pointer, size_t size, unsigned flags),
      runtime_host_register(call, pointer, size, flags));
ENTRY(cudaHostUnregister, (void *pointer), runtime_host_unregister(call, pointer));
ENTRY(cudaHostGetDevicePointer, (void **result, void *pointer, unsigned flags),
      runtime_host_get_device_pointer(call, result, pointer, flags));
ENTRY(cudaHostGetFlags, (unsigned *result, void *pointer),
      runtime_host_get_flags(call, result, pointer));
ENTRY_NEEDING(NEEDS_MEMORY, cudaPointerGetAttributes,
              (struct cudaPointerAttributes * result, const void *pointer),
              runtime_pointer_get_attributes(call, result, pointer));
ENTRY(cudaMemGetInfo, (size_t * available, size_t *total),
      runtime_mem_get_info(call, available, total));
ENTRY(cudaGetSymbolAddress, (void **result, const void *symbol),
      runtime_get_symbol_address(call, result, symbol));
ENTRY(cudaGetSymbolSize, (size_t * result, const void *symbol),
      runtime_get_symbol_size(call, result, symbol));

ENTRY(cudaMallocAsync, (void **result, size_t size, cudaStream_t stream),
      runtime_malloc_async(call, result, size, stream));
ENTRY(cudaMallocFromPoolAsync,
      (void **result, size_t size, cudaMemPool_t pool, cudaStream_t stream),
      runtime_pool_allocate(call, result, size, pool, stream));
ENTRY(cudaFreeAsync, (void *pointer, cudaStream_t handle),
      runtime_free_async(call, pointer, handle));
ENTRY(cudaDeviceGetDefaultMemPool, (cudaMemPool_t * result, int device),
      runtime_device_get_default_mem_pool(call, result, device));
ENTRY(cudaDeviceGetMemPool, (cudaMemPool_t * result, int device),
      runtime_device_get_mem_pool(call, result, device));
ENTRY(cudaDeviceSetMemPool, (int device, cudaMemPool_t handle),
      runtime_device_set_mem_pool(call, device, handle));
ENTRY(cudaMemPoolCreate, (cudaMemPool_t * result, const struct cudaMemPoolProps *properties),
      runtime_mem_pool_create(call, result, properties));
ENTRY(cudaMemPoolDestroy, (cudaMemPool_t handle), runtime_mem_pool_destroy(call, handle));
ENTRY(cudaMemPoolTrimTo, (cudaMemPool_t handle, size_t kept),
      runtime_mem_pool_trim_to(call, handle, kept));
ENTRY(cudaMemPoolGetAttribute, (cudaMemPool_t handle, enum cudaMemPoolAttr attribute, void *value),
      runtime_mem_pool_get_attribute(call, handle, attribute, value));
ENTRY(cudaMemPoolSetAttribute, (cudaMemPool_t handle, enum cudaMemPoolAttr attribute, void *value),
      runtime_mem_pool_set_attribute(call, handle, attribute, value));
ENTRY(cudaMemPoolSetAccess,
      (cudaMemPool_t handle, const struct cudaMemAccessDesc *accesses, size_t count),
      runtime_mem_pool_set_access(call, handle, accesses, count));
ENTRY(cudaMemPoolGetAccess,
      (enum cudaMemAccessFlags * result, cudaMemPool_t handle, struct cudaMemLocation *location),
      runtime_mem_pool_get_access(call, result, handle, location));
