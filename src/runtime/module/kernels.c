// The calls that ask about a kernel or change its settings, and those on occupancy.
#include "runtime/device.h"
#include "runtime/module/calls.h"
#include "runtime/module/modules.h"
#include "runtime/module/registers.h"

#include <inttypes.h>
#include <string.h>

// A launch that the program sizes from these figures must not then be refused.
static cuda_status get_settings(struct call *call, const void *function, const void *result,
                                struct module_kernel **kernel, struct kernel_settings *settings) {
    REQUIRE_POINTER(result);
    TRY(kernel_get(call, function, kernel));
    *settings = kernel_settings(call->context, *kernel);
    if (registers_might_refuse(call->context, &settings->resources,
                               call->runtime->model.limits.threads_per_block) &&
        kernel_count_registers(call->context, *kernel))
        *settings = kernel_settings(call->context, *kernel);
    return cudaSuccess;
}

cuda_status runtime_func_get_attributes(struct call *call, struct cudaFuncAttributes *result,
                                        const void *function) {
    struct module_kernel *kernel;
    struct kernel_settings settings;
    TRY(get_settings(call, function, result, &kernel, &settings));
    const struct heddle_kernel *needs = &settings.resources.kernel;
    const uint32_t *written = kernel->host.function->cluster;
    if (written[0])
        memcpy(settings.preferences.cluster, written, sizeof settings.preferences.cluster);
    uint64_t default_shared = call->runtime->model.limits.shared_per_block;
    *result = (struct cudaFuncAttributes){
        .sharedSizeBytes = needs->static_shared,
        .constSizeBytes = kernel->constant_bytes,
        .localSizeBytes = settings.resources.local_bytes,
        .maxThreadsPerBlock = (int)heddle_max_block_threads(&call->runtime->model, needs),
        .numRegs = (int)needs->registers,
        .ptxVersion = (int)kernel->host.function->target,
        .binaryVersion = (int)heddle_device_architecture(&call->runtime->model),
        .maxDynamicSharedSizeBytes =
            (int)(needs->has_dynamic_shared_limit
                      ? needs->dynamic_shared_limit
                      : default_shared - min_u64(needs->static_shared, default_shared)),
        .preferredShmemCarveout = settings.preferences.carveout,
        .clusterDimMustBeSet = kernel->host.function->needs_cluster,
        .requiredClusterWidth = settings.preferences.cluster[0],
        .requiredClusterHeight = settings.preferences.cluster[1],
        .requiredClusterDepth = settings.preferences.cluster[2],
        .clusterSchedulingPolicyPreference = settings.preferences.cluster_policy,
        .nonPortableClusterSizeAllowed = settings.preferences.allows_large_clusters,
    };
    return cudaSuccess;
}

cuda_status runtime_kernel_set_attribute(struct call *call, const void *function,
                                         enum cudaFuncAttribute attribute, int value) {
    struct module_kernel *kernel;
    TRY(kernel_get(call, function, &kernel));
    struct kernel_settings settings = kernel_settings(call->context, kernel);
    struct kernel_preferences *preferences = &settings.preferences;
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: {
        int64_t most = (int64_t)call->runtime->model.limits.shared_per_block_opt_in -
                       (int64_t)settings.resources.kernel.static_shared;
        REQUIRE(value >= 0 && value <= most,
                "this kernel can have at most %" PRId64 " bytes of dynamic shared memory, not %d",
                most, value);
        preferences->has_dynamic_shared_limit = true;
        preferences->dynamic_shared_limit = (uint64_t)value;
        break;
    }
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        REQUIRE(value >= -1 && value <= 100, "a carveout is a percentage or -1, not %d", value);
        preferences->carveout = value;
        break;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
        REQUIRE(value >= 0, "a cluster cannot have %d blocks along an axis", value);
        REQUIRE(!kernel->host.function->cluster[0], "the kernel's source fixes its cluster");
        preferences->cluster[attribute - cudaFuncAttributeRequiredClusterWidth] = value;
        break;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
        preferences->allows_large_clusters = value;
        break;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
        REQUIRE((unsigned)value <= cudaClusterSchedulingPolicyLoadBalancing,
                "%d is not a cudaClusterSchedulingPolicy", value);
        preferences->cluster_policy = value;
        break;
    default:
        return fail(call, cudaErrorInvalidValue, "%d is not an attribute that can be set",
                    attribute);
    }
    kernel_prefer(call->context, kernel, preferences);
    return cudaSuccess;
}

cuda_status runtime_kernel_set_attribute_for_device(struct call *call, cudaKernel_t kernel,
                                                    enum cudaFuncAttribute attribute, int value,
                                                    int device) {
    struct call on_device = *call;
    TRY(device_get(call, device, &on_device.context));
    context_start(on_device.context);
    return runtime_kernel_set_attribute(&on_device, kernel, attribute, value);
}

cuda_status runtime_func_set_cache_config(struct call *call, const void *function,
                                          enum cudaFuncCache preference) {
    struct module_kernel *kernel;
    REQUIRE(preference <= cudaFuncCachePreferEqual, "%d is not a cudaFuncCache", preference);
    TRY(kernel_get(call, function, &kernel));
    struct kernel_preferences preferences = kernel_settings(call->context, kernel).preferences;
    preferences.cache = preference;
    kernel_prefer(call->context, kernel, &preferences);
    return cudaSuccess;
}

cuda_status runtime_func_set_shared_mem_config(struct call *call, const void *function,
                                               enum cudaSharedMemConfig banks) {
    struct module_kernel *kernel;
    REQUIRE(banks <= cudaSharedMemBankSizeEightByte, "%d is not a cudaSharedMemConfig", banks);
    return kernel_get(call, function, &kernel);
}

cuda_status runtime_func_get_name(struct call *call, const char **result, const void *function) {
    struct module_kernel *kernel;
    REQUIRE_POINTER(result);
    TRY(kernel_get(call, function, &kernel));
    *result = kernel->host.name;
    return cudaSuccess;
}

cuda_status runtime_func_get_param_info(struct call *call, const void *function, size_t index,
                                        size_t *offset, size_t *size) {
    struct module_kernel *kernel;
    REQUIRE_POINTER(offset);
    TRY(kernel_get(call, function, &kernel));
    size_t count = kernel->host.function->parameters.count;
    REQUIRE(index < count, "the kernel has %zu parameters, so none has index %zu", count, index);
    *offset = kernel->host.parameters[index]->offset;
    if (size) *size = kernel->host.parameters[index]->size;
    return cudaSuccess;
}

cuda_status runtime_get_kernel(struct call *call, cudaKernel_t *result, const void *function) {
    REQUIRE_POINTER(result);
    return kernel_get(call, function, (struct module_kernel **)result);
}

cuda_status runtime_get_func_by_symbol(struct call *call, cudaFunction_t *result,
                                       const void *function) {
    REQUIRE_POINTER(result);
    return kernel_get(call, function, (struct module_kernel **)result);
}

cuda_status runtime_occupancy_blocks(struct call *call, int *result, const void *function,
                                     int threads, size_t shared_bytes) {
    struct module_kernel *kernel;
    struct kernel_settings settings;
    TRY(get_settings(call, function, result, &kernel, &settings));
    REQUIRE(threads > 0, "a block cannot have %d threads", threads);
    struct heddle_kernel *needs = &settings.resources.kernel;
    needs->dynamic_shared = shared_bytes;
    *result =
        (int)heddle_occupancy_of(&call->runtime->model, needs, (uint64_t)threads).blocks_per_sm;
    if (*result == 0 && kernel_count_registers(call->context, kernel))
        return runtime_occupancy_blocks(call, result, function, threads, shared_bytes);
    return cudaSuccess;
}

cuda_status runtime_occupancy_max_active_blocks_per_multiprocessor_with_flags(
    struct call *call, int *result, const void *function, int threads, size_t shared_bytes,
    unsigned flags) {
    REQUIRE(flags <= cudaOccupancyDisableCachingOverride, "%#x is not a flag of this call", flags);
    return runtime_occupancy_blocks(call, result, function, threads, shared_bytes);
}

cuda_status runtime_occupancy_available_dynamic_shared_per_block(struct call *call, size_t *result,
                                                                 const void *function, int blocks,
                                                                 int threads) {
    struct module_kernel *kernel;
    struct kernel_settings settings;
    uint64_t bytes;
    TRY(get_settings(call, function, result, &kernel, &settings));
    // CUDA leaves out of this one answer what the system reserves in each block.
    struct heddle_device device = call->runtime->model;
    device.limits.shared_reserved = 0;
    REQUIRE(blocks > 0 && threads > 0 &&
                heddle_spare_shared(&device, &settings.resources.kernel, (uint64_t)threads,
                                    (uint32_t)blocks, &bytes),
            "%d blocks of %d threads do not fit on a multiprocessor", blocks, threads);
    *result = bytes;
    return cudaSuccess;
}
