// The calls that ask about a kernel or change its settings, and those on occupancy.
#include "cudart/modules.h"
#include "cudart/registers.h"

#include <inttypes.h>

// A launch that the program sizes from these figures must not then be refused.
static cudaError_t get_settings(const void *function, const void *result, struct kernel **kernel,
                                struct kernel_settings *settings) {
    REQUIRE_POINTER(result);
    TRY(kernel_get(function, kernel));
    *settings = kernel_settings(*kernel);
    if (registers_might_refuse(&settings->resources, runtime.device.limits.threads_per_block) &&
        kernel_count_registers(*kernel))
        *settings = kernel_settings(*kernel);
    return cudaSuccess;
}

cudaError_t api_cudaFuncGetAttributes(struct cudaFuncAttributes *result, const void *function) {
    ENTER();
    struct kernel *kernel;
    struct kernel_settings settings;
    TRY(get_settings(function, result, &kernel, &settings));
    const struct heddle_kernel *needs = &settings.resources.kernel;
    uint64_t default_shared = runtime.device.limits.shared_per_block;
    *result = (struct cudaFuncAttributes){
        .sharedSizeBytes = needs->static_shared,
        .constSizeBytes = kernel->constant_bytes,
        .localSizeBytes = settings.resources.local_bytes,
        .maxThreadsPerBlock = (int)heddle_max_block_threads(&runtime.device, needs),
        .numRegs = (int)needs->registers,
        .ptxVersion = (int)kernel->host.function->target,
        .binaryVersion = (int)heddle_device_architecture(&runtime.device),
        .maxDynamicSharedSizeBytes =
            (int)(needs->has_dynamic_shared_limit
                      ? needs->dynamic_shared_limit
                      : default_shared - min_u64(needs->static_shared, default_shared)),
        .preferredShmemCarveout = settings.carveout,
    };
    return cudaSuccess;
}

static cudaError_t set_attribute(const void *function, enum cudaFuncAttribute attribute,
                                 int value) {
    struct kernel *kernel;
    TRY(kernel_get(function, &kernel));
    switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: {
        int64_t most = (int64_t)runtime.device.limits.shared_per_block_opt_in -
                       (int64_t)kernel_settings(kernel).resources.kernel.static_shared;
        REQUIRE(value >= 0 && value <= most,
                "this kernel can have at most %" PRId64 " bytes of dynamic shared memory, not %d",
                most, value);
        break;
    }
    case cudaFuncAttributePreferredSharedMemoryCarveout:
        REQUIRE(value >= -1 && value <= 100, "a carveout is a percentage or -1, not %d", value);
        break;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
        return value <= 1 ? cudaSuccess
                          : fail_unsupported("thread block clusters", "launch without clusters");
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
    case cudaFuncAttributeClusterSchedulingPolicyPreference: return cudaSuccess;
    default:
        return fail(cudaErrorInvalidValue, "%d is not an attribute that can be set", attribute);
    }
    kernel_change(kernel, attribute, value);
    return cudaSuccess;
}

cudaError_t api_cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute,
                                     int value) {
    ENTER();
    return set_attribute(function, attribute, value);
}

cudaError_t api_cudaKernelSetAttributeForDevice(cudaKernel_t kernel,
                                                enum cudaFuncAttribute attribute, int value,
                                                int device) {
    ENTER();
    TRY(check_device(device));
    return set_attribute(kernel, attribute, value);
}

cudaError_t api_cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache preference) {
    ENTER();
    struct kernel *kernel;
    REQUIRE(preference <= cudaFuncCachePreferEqual, "%d is not a cudaFuncCache", preference);
    return kernel_get(function, &kernel);
}

cudaError_t api_cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig banks) {
    ENTER();
    struct kernel *kernel;
    REQUIRE(banks <= cudaSharedMemBankSizeEightByte, "%d is not a cudaSharedMemConfig", banks);
    return kernel_get(function, &kernel);
}

cudaError_t api_cudaFuncGetName(const char **result, const void *function) {
    ENTER();
    struct kernel *kernel;
    REQUIRE_POINTER(result);
    TRY(kernel_get(function, &kernel));
    *result = kernel->host.name;
    return cudaSuccess;
}

cudaError_t api_cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset,
                                     size_t *size) {
    ENTER();
    struct kernel *kernel;
    REQUIRE_POINTER(offset);
    TRY(kernel_get(function, &kernel));
    size_t count = kernel->host.function->parameters.count;
    REQUIRE(index < count, "the kernel has %zu parameters, so none has index %zu", count, index);
    *offset = kernel->host.parameters[index]->offset;
    if (size) *size = kernel->host.parameters[index]->size;
    return cudaSuccess;
}

cudaError_t api_cudaGetKernel(cudaKernel_t *result, const void *function) {
    ENTER();
    REQUIRE_POINTER(result);
    return kernel_get(function, (struct kernel **)result);
}

cudaError_t api_cudaGetFuncBySymbol(cudaFunction_t *result, const void *function) {
    ENTER();
    REQUIRE_POINTER(result);
    return kernel_get(function, (struct kernel **)result);
}

static cudaError_t count_resident_blocks(int *result, const void *function, int threads,
                                         size_t shared_bytes) {
    struct kernel *kernel;
    struct kernel_settings settings;
    TRY(get_settings(function, result, &kernel, &settings));
    REQUIRE(threads > 0, "a block cannot have %d threads", threads);
    struct heddle_kernel *needs = &settings.resources.kernel;
    needs->dynamic_shared = shared_bytes;
    *result = (int)heddle_occupancy_of(&runtime.device, needs, (uint64_t)threads).blocks_per_sm;
    if (*result == 0 && kernel_count_registers(kernel))
        return count_resident_blocks(result, function, threads, shared_bytes);
    return cudaSuccess;
}

cudaError_t api_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *result, const void *function,
                                                              int threads, size_t shared_bytes) {
    ENTER();
    return count_resident_blocks(result, function, threads, shared_bytes);
}

cudaError_t api_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *result, const void *function, int threads, size_t shared_bytes, unsigned flags) {
    ENTER();
    REQUIRE(flags <= cudaOccupancyDisableCachingOverride, "%#x is not a flag of this call", flags);
    return count_resident_blocks(result, function, threads, shared_bytes);
}

cudaError_t api_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *result, const void *function,
                                                          int blocks, int threads) {
    ENTER();
    struct kernel *kernel;
    struct kernel_settings settings;
    uint64_t bytes;
    TRY(get_settings(function, result, &kernel, &settings));
    // CUDA leaves out of this one answer what the system reserves in each block.
    struct heddle_device device = runtime.device;
    device.limits.shared_reserved = 0;
    REQUIRE(blocks > 0 && threads > 0 &&
                heddle_spare_shared(&device, &settings.resources.kernel, (uint64_t)threads,
                                    (uint32_t)blocks, &bytes),
            "%d blocks of %d threads do not fit on a multiprocessor", blocks, threads);
    *result = bytes;
    return cudaSuccess;
}
