// Kernels, occupancy and launches.
#include "api/driver/driver.h"
#include "runtime/device.h"
#include "runtime/launch/calls.h"
#include "runtime/module/calls.h"

static cuda_status get_attribute(struct call *call, int *result, CUfunction_attribute attribute,
                                 const void *function) {
    struct cudaFuncAttributes all;
    TRY(runtime_func_get_attributes(call, &all, function));
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {all.maxThreadsPerBlock,
                                               (int)all.sharedSizeBytes,
                                               (int)all.constSizeBytes,
                                               (int)all.localSizeBytes,
                                               all.numRegs,
                                               all.ptxVersion,
                                               all.binaryVersion,
                                               all.cacheModeCA,
                                               all.maxDynamicSharedSizeBytes,
                                               all.preferredShmemCarveout,
                                               all.clusterDimMustBeSet,
                                               all.requiredClusterWidth,
                                               all.requiredClusterHeight,
                                               all.requiredClusterDepth,
                                               all.nonPortableClusterSizeAllowed,
                                               all.clusterSchedulingPolicyPreference};
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX, "%d is not a kernel's attribute", attribute);
    return answer(call, result, values[attribute]);
}

// Makes the rest of the call work on a device that it names.
static cuda_status use_device(struct call *call, CUdevice device) {
    if (call->context->device->ordinal != (unsigned)device)
        TRY(device_get(call, device, &call->context));
    context_start(call->context);
    return cudaSuccess;
}

static cuda_status get_attribute_on(struct call *call, int *result, CUfunction_attribute attribute,
                                    CUkernel kernel, CUdevice device) {
    TRY(use_device(call, device));
    return get_attribute(call, result, attribute, kernel);
}

static cuda_status set_cache_on(struct call *call, CUkernel kernel, CUfunc_cache preference,
                                CUdevice device) {
    TRY(use_device(call, device));
    return runtime_func_set_cache_config(call, kernel, (enum cudaFuncCache)preference);
}

// The largest block among those that keep the most threads resident.
static cuda_status choose_block(struct call *call, int *grid, int *block, CUfunction function,
                                CUoccupancyB2DSize shared_of, size_t shared_bytes, int limit) {
    enum { WARP_THREADS = 32 };
    int most, best = 0;
    REQUIRE(grid && block && limit >= 0, "a place for a result is null, or the limit is negative");
    TRY(get_attribute(call, &most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    *grid = *block = 0;
    for (int threads = limit && limit < most ? limit : most; threads > 0;
         threads = (threads - 1) / WARP_THREADS * WARP_THREADS) {
        int blocks;
        TRY(runtime_occupancy_blocks(call, &blocks, function, threads,
                                     shared_of ? shared_of(threads) : shared_bytes));
        if (blocks * threads <= best) continue;
        best = blocks * threads;
        *grid = blocks * (int)call->runtime->model.sm_count;
        *block = threads;
    }
    return cudaSuccess;
}

static struct launch_request request_of(const CUlaunchConfig *configuration, CUfunction function,
                                        void **arguments, void **extra) {
    return (struct launch_request){
        function,
        {configuration->gridDimX, configuration->gridDimY, configuration->gridDimZ},
        {configuration->blockDimX, configuration->blockDimY, configuration->blockDimZ},
        configuration->sharedMemBytes,
        arguments,
        .extra = extra};
}

static cuda_status launch(struct call *call, const CUlaunchConfig *configuration,
                          CUfunction function, void **arguments, void **extra) {
    REQUIRE_POINTER(configuration);
    return runtime_launch_with(
        call, request_of(configuration, function, arguments, extra), configuration->hStream,
        AS(cudaLaunchAttribute, configuration->attrs), configuration->numAttrs);
}

ENTRY_BY_HANDLE(cuFuncGetAttribute,
                (int *result, CUfunction_attribute attribute, CUfunction function),
                get_attribute(call, result, attribute, function));
ENTRY_BY_HANDLE(cuFuncSetAttribute,
                (CUfunction function, CUfunction_attribute attribute, int value),
                runtime_kernel_set_attribute(call, function, (enum cudaFuncAttribute)attribute,
                                             value));
ENTRY_BY_HANDLE(cuFuncSetCacheConfig, (CUfunction function, CUfunc_cache preference),
                runtime_func_set_cache_config(call, function, (enum cudaFuncCache)preference));
ENTRY_BY_HANDLE(cuFuncSetSharedMemConfig, (CUfunction function, CUsharedconfig banks),
                runtime_func_set_shared_mem_config(call, function,
                                                   (enum cudaSharedMemConfig)banks));
ENTRY_BY_HANDLE(cuFuncGetName, (const char **result, CUfunction function),
                runtime_func_get_name(call, result, function));
ENTRY_BY_HANDLE(cuFuncGetParamInfo,
                (CUfunction function, size_t index, size_t *offset, size_t *size),
                runtime_func_get_param_info(call, function, index, offset, size));
ENTRY_BY_HANDLE(cuFuncIsLoaded, (CUfunctionLoadingState * result, CUfunction function),
                ((void)function, answer(call, (int *)result, CU_FUNCTION_LOADING_STATE_LOADED)));
ENTRY_BY_HANDLE(cuFuncLoad, (CUfunction function),
                runtime_func_get_name(call, &(const char *){0}, function));
// It serves only cuLaunchGrid, which Heddle refuses.
ENTRY_BY_HANDLE(cuFuncSetBlockShape, (CUfunction function, int x, int y, int z),
                ((void)function, (void)x, (void)y, (void)z, cudaSuccess));
ENTRY_BY_HANDLE(cuKernelGetAttribute,
                (int *result, CUfunction_attribute attribute, CUkernel kernel, CUdevice device),
                get_attribute_on(call, result, attribute, kernel, device));
ENTRY_BY_HANDLE(cuKernelSetAttribute,
                (CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device),
                runtime_kernel_set_attribute_for_device(call, kernel,
                                                        (enum cudaFuncAttribute)attribute, value,
                                                        device));
ENTRY_BY_HANDLE(cuKernelSetCacheConfig, (CUkernel kernel, CUfunc_cache preference, CUdevice device),
                set_cache_on(call, kernel, preference, device));
ENTRY_BY_HANDLE(cuKernelGetName, (const char **result, CUkernel kernel),
                runtime_func_get_name(call, result, kernel));
ENTRY_BY_HANDLE(cuKernelGetParamInfo, (CUkernel kernel, size_t index, size_t *offset, size_t *size),
                runtime_func_get_param_info(call, kernel, index, offset, size));

ENTRY_BY_HANDLE(cuOccupancyMaxActiveBlocksPerMultiprocessor,
                (int *result, CUfunction function, int threads, size_t shared_bytes),
                runtime_occupancy_blocks(call, result, function, threads, shared_bytes));
ENTRY_BY_HANDLE(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                (int *result, CUfunction function, int threads, size_t shared_bytes,
                 unsigned flags),
                runtime_occupancy_max_active_blocks_per_multiprocessor_with_flags(
                    call, result, function, threads, shared_bytes, flags));
ENTRY_BY_HANDLE(cuOccupancyMaxPotentialBlockSize,
                (int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared_of,
                 size_t shared_bytes, int limit),
                choose_block(call, grid, block, function, shared_of, shared_bytes, limit));
ENTRY_BY_HANDLE(cuOccupancyMaxPotentialBlockSizeWithFlags,
                (int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared_of,
                 size_t shared_bytes, int limit, unsigned flags),
                ((void)flags,
                 choose_block(call, grid, block, function, shared_of, shared_bytes, limit)));
ENTRY_BY_HANDLE(cuOccupancyAvailableDynamicSMemPerBlock,
                (size_t * result, CUfunction function, int blocks, int threads),
                runtime_occupancy_available_dynamic_shared_per_block(call, result, function, blocks,
                                                                     threads));

static cuda_status count_clusters(struct call *call, int *result, CUfunction function,
                                  const CUlaunchConfig *configuration) {
    REQUIRE_POINTER(configuration);
    return runtime_occupancy_clusters(call, result, request_of(configuration, function, NULL, NULL),
                                      AS(cudaLaunchAttribute, configuration->attrs),
                                      configuration->numAttrs);
}

ENTRY_BY_HANDLE(cuOccupancyMaxActiveClusters,
                (int *result, CUfunction function, const CUlaunchConfig *configuration),
                count_clusters(call, result, function, configuration));
ENTRY_BY_HANDLE(cuOccupancyMaxPotentialClusterSize,
                (int *result, CUfunction function, const CUlaunchConfig *configuration),
                ((void)configuration, runtime_occupancy_cluster_size(call, result, function)));
ENTRY_BY_HANDLE(cuLaunchKernelEx,
                (const CUlaunchConfig *configuration, CUfunction function, void **arguments,
                 void **extra),
                launch(call, configuration, function, arguments, extra));
ENTRY_BY_HANDLE(
    cuLaunchKernel,
    (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
     unsigned z, unsigned shared_bytes, CUstream stream, void **arguments, void **extra),
    runtime_launch(
        call,
        (struct launch_request){
            function, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, arguments, .extra = extra},
        stream));
ENTRY_BY_HANDLE(cuLaunchCooperativeKernel,
                (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                 unsigned y, unsigned z, unsigned shared_bytes, CUstream stream, void **arguments),
                runtime_launch(call,
                               (struct launch_request){function,
                                                       {grid_x, grid_y, grid_z},
                                                       {x, y, z},
                                                       shared_bytes,
                                                       arguments,
                                                       .options = {.cooperative = true}},
                               stream));
