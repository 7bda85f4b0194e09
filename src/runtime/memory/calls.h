// What the APIs call for memory, arrays and textures. Each does as CUDA's function of that name.
#pragma once

#include "runtime/call.h"

// arrays.c
cuda_status runtime_array_create(struct call *call, cudaArray_t *result,
                                 const struct cudaChannelFormatDesc *format,
                                 struct cudaExtent extent, unsigned flags);
cuda_status runtime_free_array(struct call *call, cudaArray_t handle);
cuda_status runtime_malloc_mipmapped_array(struct call *call, cudaMipmappedArray_t *result,
                                           const struct cudaChannelFormatDesc *format,
                                           struct cudaExtent extent, unsigned levels,
                                           unsigned flags);
cuda_status runtime_get_mipmapped_array_level(struct call *call, cudaArray_t *result,
                                              cudaMipmappedArray_const_t handle, unsigned level);
cuda_status runtime_free_mipmapped_array(struct call *call, cudaMipmappedArray_t handle);
cuda_status runtime_array_get_info(struct call *call, struct cudaChannelFormatDesc *format,
                                   struct cudaExtent *extent, unsigned *flags, cudaArray_t handle);
cuda_status runtime_get_channel_desc(struct call *call, struct cudaChannelFormatDesc *result,
                                     cudaArray_const_t handle);

// managed.c
cuda_status runtime_mem_advise(struct call *call, const void *pointer, size_t size,
                               enum cudaMemoryAdvise kind, struct cudaMemLocation location);
cuda_status runtime_mem_prefetch_async(struct call *call, const void *pointer, size_t size,
                                       struct cudaMemLocation location, unsigned flags,
                                       cudaStream_t handle);
cuda_status runtime_mem_prefetch_batch_async(struct call *call, void **pointers, size_t *sizes,
                                             size_t count, struct cudaMemLocation *locations,
                                             size_t *indices, size_t location_count,
                                             unsigned long long flags, cudaStream_t handle);
cuda_status runtime_stream_attach_mem_async(struct call *call, cudaStream_t handle, void *pointer,
                                            size_t size, unsigned flags);
cuda_status runtime_mem_range_get_attribute(struct call *call, void *result, size_t result_size,
                                            enum cudaMemRangeAttribute attribute,
                                            const void *pointer, size_t size);
cuda_status runtime_mem_range_get_attributes(struct call *call, void **results, size_t *sizes,
                                             enum cudaMemRangeAttribute *attributes, size_t count,
                                             const void *pointer, size_t size);

// memory.c
cuda_status runtime_allocate(struct call *call, void **result, struct allocation request);
cuda_status runtime_malloc_managed(struct call *call, void **result, size_t size, unsigned flags);
cuda_status runtime_host_alloc(struct call *call, void **result, size_t size, unsigned flags);
cuda_status runtime_allocate_pitched(struct call *call, void **result, size_t *pitch,
                                     struct cudaExtent extent);
cuda_status runtime_malloc_3d(struct call *call, struct cudaPitchedPtr *result,
                              struct cudaExtent extent);
cuda_status runtime_free(struct call *call, const void *pointer, unsigned allowed);
cuda_status runtime_host_register(struct call *call, void *pointer, size_t size, unsigned flags);
cuda_status runtime_host_unregister(struct call *call, void *pointer);
cuda_status runtime_host_get_device_pointer(struct call *call, void **result, void *pointer,
                                            unsigned flags);
cuda_status runtime_host_get_flags(struct call *call, unsigned *result, void *pointer);
cuda_status runtime_pointer_get_attributes(struct call *call, struct cudaPointerAttributes *result,
                                           const void *pointer);
cuda_status runtime_mem_get_info(struct call *call, size_t *available, size_t *total);
cuda_status runtime_get_symbol_address(struct call *call, void **result, const void *symbol);
cuda_status runtime_get_symbol_size(struct call *call, size_t *result, const void *symbol);

// pools.c
cuda_status runtime_pool_at(struct call *call, cudaMemPool_t *result,
                            struct cudaMemLocation location, enum cudaMemAllocationType type,
                            bool current);
cuda_status runtime_pool_allocate(struct call *call, void **result, size_t size,
                                  cudaMemPool_t handle, cudaStream_t stream_handle);
cuda_status runtime_malloc_async(struct call *call, void **result, size_t size,
                                 cudaStream_t handle);
cuda_status runtime_free_async(struct call *call, void *pointer, cudaStream_t handle);
cuda_status runtime_device_get_default_mem_pool(struct call *call, cudaMemPool_t *result,
                                                int device);
cuda_status runtime_device_get_mem_pool(struct call *call, cudaMemPool_t *result, int device);
cuda_status runtime_device_set_mem_pool(struct call *call, int device, cudaMemPool_t handle);
cuda_status runtime_mem_pool_create(struct call *call, cudaMemPool_t *result,
                                    const struct cudaMemPoolProps *properties);
cuda_status runtime_mem_pool_destroy(struct call *call, cudaMemPool_t handle);
cuda_status runtime_mem_pool_trim_to(struct call *call, cudaMemPool_t handle, size_t kept);
cuda_status runtime_mem_pool_get_attribute(struct call *call, cudaMemPool_t handle,
                                           enum cudaMemPoolAttr attribute, void *value);
cuda_status runtime_mem_pool_set_attribute(struct call *call, cudaMemPool_t handle,
                                           enum cudaMemPoolAttr attribute, void *value);
cuda_status runtime_mem_pool_set_access(struct call *call, cudaMemPool_t handle,
                                        const struct cudaMemAccessDesc *accesses, size_t count);
cuda_status runtime_mem_pool_get_access(struct call *call, enum cudaMemAccessFlags *result,
                                        cudaMemPool_t handle, struct cudaMemLocation *location);

// textures.c
cuda_status runtime_create_texture_object(struct call *call, cudaTextureObject_t *result,
                                          const struct cudaResourceDesc *resource,
                                          const struct cudaTextureDesc *sampling,
                                          const struct cudaResourceViewDesc *view);
cuda_status runtime_create_surface_object(struct call *call, cudaSurfaceObject_t *result,
                                          const struct cudaResourceDesc *resource);
cuda_status runtime_texture_destroy(struct call *call, uint64_t handle, bool is_surface);
cuda_status runtime_get_texture_object_resource_desc(struct call *call,
                                                     struct cudaResourceDesc *result,
                                                     cudaTextureObject_t handle);
cuda_status runtime_get_surface_object_resource_desc(struct call *call,
                                                     struct cudaResourceDesc *result,
                                                     cudaSurfaceObject_t handle);
cuda_status runtime_get_texture_object_texture_desc(struct call *call,
                                                    struct cudaTextureDesc *result,
                                                    cudaTextureObject_t handle);
cuda_status runtime_get_texture_object_resource_view_desc(struct call *call,
                                                          struct cudaResourceViewDesc *result,
                                                          cudaTextureObject_t handle);
