// Kernels, libraries and launches.
#include "api/cudart/cudart.h"
#include "code/parameters.h"
#include "runtime/launch/calls.h"
#include "runtime/module/calls.h"

ENTRY(cudaFuncGetAttributes, (struct cudaFuncAttributes * result, const void *function),
      runtime_func_get_attributes(call, result, function));
ENTRY(cudaFuncSetAttribute, (const void *function, enum cudaFuncAttribute attribute, int value),
      runtime_kernel_set_attribute(call, function, attribute, value));
ENTRY(cudaKernelSetAttributeForDevice,
      (cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value, int device),
      runtime_kernel_set_attribute_for_device(call, kernel, attribute, value, device));
ENTRY(cudaFuncSetCacheConfig, (const void *function, enum cudaFuncCache preference),
      runtime_func_set_cache_config(call, function, preference));
ENTRY(cudaFuncSetSharedMemConfig, (const void *function, enum cudaSharedMemConfig banks),
      runtime_func_set_shared_mem_config(call, function, banks));
ENTRY(cudaFuncGetName, (const char **result, const void *function),
      runtime_func_get_name(call, result, function));
ENTRY(cudaFuncGetParamInfo, (const void *function, size_t index, size_t *offset, size_t *size),
      runtime_func_get_param_info(call, function, index, offset, size));
ENTRY(cudaGetKernel, (cudaKernel_t * result, const void *function),
      runtime_get_kernel(call, result, function));
ENTRY(cudaGetFuncBySymbol, (cudaFunction_t * result, const void *function),
      runtime_get_func_by_symbol(call, result, function));
ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
      (int *result, const void *function, int threads, size_t shared_bytes),
      runtime_occupancy_blocks(call, result, function, threads, shared_bytes));
ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      (int *result, const void *function, int threads, size_t shared_bytes, unsigned flags),
      runtime_occupancy_max_active_blocks_per_multiprocessor_with_flags(call, result, function,
                                                                        threads, shared_bytes,
                                                                        flags));
ENTRY(cudaOccupancyAvailableDynamicSMemPerBlock,
      (size_t * result, const void *function, int blocks, int threads),
      runtime_occupancy_available_dynamic_shared_per_block(call, result, function, blocks,
                                                           threads));

ENTRY(cudaLaunchKernel,
      (const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,
       cudaStream_t stream),
      runtime_launch(call,
                     (struct launch_request){function, grid, block, shared, arguments,
                                             .options = {.cooperative = false}},
                     stream));
ENTRY(cudaLaunchCooperativeKernel,
      (const void *function, dim3 grid, dim3 block, void **arguments, size_t shared,
       cudaStream_t stream),
      runtime_launch(call,
                     (struct launch_request){function, grid, block, shared, arguments,
                                             .options = {.cooperative = true}},
                     stream));

static cuda_status launch_as_configured(struct call *call, const cudaLaunchConfig_t *configuration,
                                        const void *function, void **arguments) {
    REQUIRE_POINTER(configuration);
    struct launch_request request = {function, configuration->gridDim, configuration->blockDim,
                                     configuration->dynamicSmemBytes, .arguments = arguments};
    return runtime_launch_with(call, request, configuration->stream, configuration->attrs,
                               configuration->numAttrs);
}

static cuda_status count_clusters(struct call *call, int *result, const void *function,
                                  const cudaLaunchConfig_t *configuration) {
    REQUIRE_POINTER(configuration);
    struct launch_request request = {function, configuration->gridDim, configuration->blockDim,
                                     configuration->dynamicSmemBytes, .arguments = NULL};
    return runtime_occupancy_clusters(call, result, request, configuration->attrs,
                                      configuration->numAttrs);
}

ENTRY(cudaOccupancyMaxActiveClusters,
      (int *result, const void *function, const cudaLaunchConfig_t *configuration),
      count_clusters(call, result, function, configuration));
ENTRY(cudaOccupancyMaxPotentialClusterSize,
      (int *result, const void *function, const cudaLaunchConfig_t *configuration),
      ((void)configuration, runtime_occupancy_cluster_size(call, result, function)));
ENTRY(cudaLaunchKernelExC,
      (const cudaLaunchConfig_t *configuration, const void *function, void **arguments),
      launch_as_configured(call, configuration, function, arguments));

// They steer only the GPU's compiler and its logs.
#define IGNORING_OPTIONS(work)                                                                     \
    ((void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values,            \
     (void)count, work)

ENTRY(cudaLibraryLoadData,
      (cudaLibrary_t * result, const void *code, enum cudaJitOption *jit_options, void **jit_values,
       unsigned jit_count, enum cudaLibraryOption *options, void **values, unsigned count),
      IGNORING_OPTIONS(runtime_load_code(call, result, code, NULL)));
ENTRY(cudaLibraryLoadFromFile,
      (cudaLibrary_t * result, const char *path, enum cudaJitOption *jit_options, void **jit_values,
       unsigned jit_count, enum cudaLibraryOption *options, void **values, unsigned count),
      IGNORING_OPTIONS(runtime_load_file(call, result, path, NULL)));
ENTRY(cudaLibraryUnload, (cudaLibrary_t library), runtime_library_unload(call, library));
ENTRY(cudaLibraryGetKernel, (cudaKernel_t * result, cudaLibrary_t library, const char *name),
      runtime_library_get_kernel(call, result, library, name));
ENTRY(cudaLibraryGetKernelCount, (unsigned *result, cudaLibrary_t library),
      runtime_library_get_kernel_count(call, result, library));
ENTRY(cudaLibraryEnumerateKernels, (cudaKernel_t * result, unsigned room, cudaLibrary_t library),
      runtime_library_enumerate_kernels(call, result, room, library));
ENTRY(cudaLibraryGetGlobal, (void **address, size_t *size, cudaLibrary_t library, const char *name),
      runtime_library_get_variable(call, address, size, library, name, false));
ENTRY(cudaLibraryGetManaged,
      (void **address, size_t *size, cudaLibrary_t library, const char *name),
      runtime_library_get_variable(call, address, size, library, name, true));
EXPORT(__cudaLaunchKernel, entry_cudaLaunchKernel);

cudaError_t heddleDescribeKernel(const char *kernel, const char *language, const char *parameters);
ENTRY_NEEDING(NEEDS_NOTHING, heddleDescribeKernel,
              (const char *kernel, const char *language, const char *parameters),
              (parameters_describe(kernel, language, parameters), cudaSuccess));
