// What the APIs call for libraries and kernels. Each does as CUDA's function of that name.
#pragma once

#include "runtime/call.h"

// kernels.c
cuda_status runtime_func_get_attributes(struct call *call, struct cudaFuncAttributes *result,
                                        const void *function);
cuda_status runtime_kernel_set_attribute(struct call *call, const void *function,
                                         enum cudaFuncAttribute attribute, int value);
cuda_status runtime_kernel_set_attribute_for_device(struct call *call, cudaKernel_t kernel,
                                                    enum cudaFuncAttribute attribute, int value,
                                                    int device);
cuda_status runtime_func_set_cache_config(struct call *call, const void *function,
                                          enum cudaFuncCache preference);
cuda_status runtime_func_set_shared_mem_config(struct call *call, const void *function,
                                               enum cudaSharedMemConfig banks);
cuda_status runtime_func_get_name(struct call *call, const char **result, const void *function);
cuda_status runtime_func_get_param_info(struct call *call, const void *function, size_t index,
                                        size_t *offset, size_t *size);
cuda_status runtime_get_kernel(struct call *call, cudaKernel_t *result, const void *function);
cuda_status runtime_get_func_by_symbol(struct call *call, cudaFunction_t *result,
                                       const void *function);
cuda_status runtime_occupancy_blocks(struct call *call, int *result, const void *function,
                                     int threads, size_t shared_bytes);
cuda_status runtime_occupancy_max_active_blocks_per_multiprocessor_with_flags(
    struct call *call, int *result, const void *function, int threads, size_t shared_bytes,
    unsigned flags);
cuda_status runtime_occupancy_available_dynamic_shared_per_block(struct call *call, size_t *result,
                                                                 const void *function, int blocks,
                                                                 int threads);

// libraries.c
// With a context, the result is a module of the driver API, which works there alone.
cuda_status runtime_load_code(struct call *call, cudaLibrary_t *result, const void *code,
                              struct context *context);
cuda_status runtime_load_file(struct call *call, cudaLibrary_t *result, const char *path,
                              struct context *context);
cuda_status runtime_kernel_get_library(struct call *call, cudaLibrary_t *result,
                                       const void *function);
cuda_status runtime_library_unload(struct call *call, cudaLibrary_t library);
cuda_status runtime_library_get_kernel(struct call *call, cudaKernel_t *result,
                                       cudaLibrary_t library, const char *name);
cuda_status runtime_library_get_kernel_count(struct call *call, unsigned *result,
                                             cudaLibrary_t library);
cuda_status runtime_library_enumerate_kernels(struct call *call, cudaKernel_t *result,
                                              unsigned room, cudaLibrary_t library);
cuda_status runtime_library_get_variable(struct call *call, void **address, size_t *size,
                                         cudaLibrary_t library, const char *name,
                                         bool only_managed);

// link.c
cuda_status runtime_link_create(struct call *call, void **result);
cuda_status runtime_link_add(struct call *call, void *handle, const void *code, size_t size,
                             const char *name);
cuda_status runtime_link_add_file(struct call *call, void *handle, const char *path);
cuda_status runtime_link_complete(struct call *call, void *handle, void **code, size_t *size);
cuda_status runtime_link_destroy(struct call *call, void *handle);
