// The device's attributes, and its properties in the layouts of CUDA 12 and 13.
#include "cudart/device.h"

#include <stdio.h>
#include <string.h>

// What the device table does not hold is as an H100 answers. Attributes left out are 0.
static const int fixed_attributes[cudaDevAttrMax] = {
    [cudaDevAttrWarpSize] = 32,
    [cudaDevAttrMaxPitch] = 2147483647,
    [cudaDevAttrTextureAlignment] = 512,
    [cudaDevAttrGpuOverlap] = 1,
    [cudaDevAttrCanMapHostMemory] = 1,
    [cudaDevAttrMaxTexture1DWidth] = 131072,
    [cudaDevAttrMaxTexture2DWidth] = 131072,
    [cudaDevAttrMaxTexture2DHeight] = 65536,
    [cudaDevAttrMaxTexture3DWidth] = 16384,
    [cudaDevAttrMaxTexture3DHeight] = 16384,
    [cudaDevAttrMaxTexture3DDepth] = 16384,
    [cudaDevAttrMaxTexture2DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture2DLayeredHeight] = 32768,
    [cudaDevAttrMaxTexture2DLayeredLayers] = 2048,
    [cudaDevAttrSurfaceAlignment] = 512,
    [cudaDevAttrConcurrentKernels] = 1,
    [cudaDevAttrEccEnabled] = 1,
    [cudaDevAttrAsyncEngineCount] = 3,
    [cudaDevAttrUnifiedAddressing] = 1,
    [cudaDevAttrMaxTexture1DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture1DLayeredLayers] = 2048,
    [cudaDevAttrMaxTexture2DGatherWidth] = 32768,
    [cudaDevAttrMaxTexture2DGatherHeight] = 32768,
    [cudaDevAttrMaxTexture3DWidthAlt] = 8192,
    [cudaDevAttrMaxTexture3DHeightAlt] = 8192,
    [cudaDevAttrMaxTexture3DDepthAlt] = 32768,
    [cudaDevAttrTexturePitchAlignment] = 32,
    [cudaDevAttrMaxTextureCubemapWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredLayers] = 2046,
    [cudaDevAttrMaxSurface1DWidth] = 32768,
    [cudaDevAttrMaxSurface2DWidth] = 131072,
    [cudaDevAttrMaxSurface2DHeight] = 65536,
    [cudaDevAttrMaxSurface3DWidth] = 16384,
    [cudaDevAttrMaxSurface3DHeight] = 16384,
    [cudaDevAttrMaxSurface3DDepth] = 16384,
    [cudaDevAttrMaxSurface1DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface1DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurface2DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface2DLayeredHeight] = 32768,
    [cudaDevAttrMaxSurface2DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurfaceCubemapWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredLayers] = 2046,
    [cudaDevAttrMaxTexture1DLinearWidth] = 268435456,
    [cudaDevAttrMaxTexture2DLinearWidth] = 131072,
    [cudaDevAttrMaxTexture2DLinearHeight] = 65000,
    [cudaDevAttrMaxTexture2DLinearPitch] = 2097120,
    [cudaDevAttrMaxTexture2DMipmappedWidth] = 32768,
    [cudaDevAttrMaxTexture2DMipmappedHeight] = 32768,
    [cudaDevAttrMaxTexture1DMipmappedWidth] = 32768,
    [cudaDevAttrStreamPrioritiesSupported] = 1,
    [cudaDevAttrGlobalL1CacheSupported] = 1,
    [cudaDevAttrLocalL1CacheSupported] = 1,
    [cudaDevAttrManagedMemory] = 1,
    [cudaDevAttrCanUseHostPointerForRegisteredMem] = 1,
    [cudaDevAttrHostRegisterSupported] = 1,
    [cudaDevAttrSparseCudaArraySupported] = 1,
    [cudaDevAttrHostRegisterReadOnlySupported] = 1,
    [cudaDevAttrTimelineSemaphoreInteropSupported] = 1,
    [cudaDevAttrMemoryPoolsSupported] = 1,
    [cudaDevAttrGPUDirectRDMASupported] = 1,
    [cudaDevAttrGPUDirectRDMAFlushWritesOptions] = 1,
    [cudaDevAttrGPUDirectRDMAWritesOrdering] = 100,
    [cudaDevAttrMemoryPoolSupportedHandleTypes] = 9,
    [cudaDevAttrDeferredMappingCudaArraySupported] = 1,
    [cudaDevAttrIpcEventSupport] = 1,
    [cudaDevAttrNumaId] = -1,
    [cudaDevAttrHostNumaMemoryPoolsSupported] = 1,
    [cudaDevAttrHostMemoryPoolsSupported] = 1,
    [cudaDevAttrPciBusId] = 1,
    [cudaDevAttrReserved96] = 1,  // cooperativeMultiDeviceLaunch
    [cudaDevAttrReserved129] = 1, // unifiedFunctionPointers
};

static uint64_t attribute_of(const struct heddle_device *device, enum cudaDeviceAttr attribute) {
    const struct heddle_limits *limits = &device->limits;
    switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: return limits->threads_per_block;
    case cudaDevAttrMaxBlockDimX: return limits->block.x;
    case cudaDevAttrMaxBlockDimY: return limits->block.y;
    case cudaDevAttrMaxBlockDimZ: return limits->block.z;
    case cudaDevAttrMaxGridDimX: return limits->grid.x;
    case cudaDevAttrMaxGridDimY: return limits->grid.y;
    case cudaDevAttrMaxGridDimZ: return limits->grid.z;
    case cudaDevAttrMaxSharedMemoryPerBlock: return limits->shared_per_block;
    case cudaDevAttrTotalConstantMemory: return limits->constant_bytes;
    case cudaDevAttrMaxRegistersPerBlock: return limits->registers_per_block;
    case cudaDevAttrClockRate: return device->clock_khz;
    case cudaDevAttrMultiProcessorCount: return device->sm_count;
    case cudaDevAttrIntegrated: return device->integrated;
    case cudaDevAttrMemoryClockRate: return device->memory_clock_khz;
    case cudaDevAttrGlobalMemoryBusWidth: return device->memory_bus_bits;
    case cudaDevAttrL2CacheSize: return device->l2_bytes;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return limits->threads_per_sm;
    case cudaDevAttrComputeCapabilityMajor: return limits->major;
    case cudaDevAttrComputeCapabilityMinor: return limits->minor;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return limits->shared_per_sm;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return limits->registers_per_sm;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
        return limits->fp32_lanes / max_u64(limits->fp64_lanes, 1);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return limits->shared_per_block_opt_in;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return limits->blocks_per_sm;
    case cudaDevAttrMaxPersistingL2CacheSize:
        return limits->major >= 8 ? device->l2_bytes / 8 * 5 : 0;
    case cudaDevAttrMaxAccessPolicyWindowSize: return limits->major >= 8 ? 128 << 20 : 0;
    case cudaDevAttrReservedSharedMemoryPerBlock: return limits->shared_reserved;
    case cudaDevAttrClusterLaunch: return limits->major >= 9;
    case cudaDevAttrMemSyncDomainCount: return limits->major >= 9 ? 4 : 1;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrComputePreemptionSupported: return limits->major >= 6;
    default: return (uint64_t)fixed_attributes[attribute];
    }
}

int device_attribute(enum cudaDeviceAttr attribute) {
    return (int)attribute_of(&runtime.device, attribute);
}

cudaError_t api_cudaDeviceGetAttribute(int *result, enum cudaDeviceAttr attribute, int device) {
    ENTER_QUERY();
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    REQUIRE(attribute > 0 && attribute < cudaDevAttrMax, "%d is not a device's attribute",
            attribute);
    *result = device_attribute(attribute);
    return cudaSuccess;
}

enum { WIDE = 1, ONLY_12 = 2, ONLY_13 = 4 };
enum { PROPERTIES_BYTES_12 = 1032, PROPERTIES_BYTES_13 = 1008 };

// The fields of cudaDeviceProp after totalGlobalMem, in order. Each is an int or, if wide, a
// size_t.
static const struct {
    enum cudaDeviceAttr attribute;
    unsigned flags;
} fields[] = {
    {cudaDevAttrMaxSharedMemoryPerBlock, WIDE},
    {cudaDevAttrMaxRegistersPerBlock, 0},
    {cudaDevAttrWarpSize, 0},
    {cudaDevAttrMaxPitch, WIDE},
    {cudaDevAttrMaxThreadsPerBlock, 0},
    {cudaDevAttrMaxBlockDimX, 0},
    {cudaDevAttrMaxBlockDimY, 0},
    {cudaDevAttrMaxBlockDimZ, 0},
    {cudaDevAttrMaxGridDimX, 0},
    {cudaDevAttrMaxGridDimY, 0},
    {cudaDevAttrMaxGridDimZ, 0},
    {cudaDevAttrClockRate, ONLY_12},
    {cudaDevAttrTotalConstantMemory, WIDE},
    {cudaDevAttrComputeCapabilityMajor, 0},
    {cudaDevAttrComputeCapabilityMinor, 0},
    {cudaDevAttrTextureAlignment, WIDE},
    {cudaDevAttrTexturePitchAlignment, WIDE},
    {cudaDevAttrGpuOverlap, ONLY_12},
    {cudaDevAttrMultiProcessorCount, 0},
    {cudaDevAttrKernelExecTimeout, ONLY_12},
    {cudaDevAttrIntegrated, 0},
    {cudaDevAttrCanMapHostMemory, 0},
    {cudaDevAttrComputeMode, ONLY_12},
    {cudaDevAttrMaxTexture1DWidth, 0},
    {cudaDevAttrMaxTexture1DMipmappedWidth, 0},
    {cudaDevAttrMaxTexture1DLinearWidth, ONLY_12},
    {cudaDevAttrMaxTexture2DWidth, 0},
    {cudaDevAttrMaxTexture2DHeight, 0},
    {cudaDevAttrMaxTexture2DMipmappedWidth, 0},
    {cudaDevAttrMaxTexture2DMipmappedHeight, 0},
    {cudaDevAttrMaxTexture2DLinearWidth, 0},
    {cudaDevAttrMaxTexture2DLinearHeight, 0},
    {cudaDevAttrMaxTexture2DLinearPitch, 0},
    {cudaDevAttrMaxTexture2DGatherWidth, 0},
    {cudaDevAttrMaxTexture2DGatherHeight, 0},
    {cudaDevAttrMaxTexture3DWidth, 0},
    {cudaDevAttrMaxTexture3DHeight, 0},
    {cudaDevAttrMaxTexture3DDepth, 0},
    {cudaDevAttrMaxTexture3DWidthAlt, 0},
    {cudaDevAttrMaxTexture3DHeightAlt, 0},
    {cudaDevAttrMaxTexture3DDepthAlt, 0},
    {cudaDevAttrMaxTextureCubemapWidth, 0},
    {cudaDevAttrMaxTexture1DLayeredWidth, 0},
    {cudaDevAttrMaxTexture1DLayeredLayers, 0},
    {cudaDevAttrMaxTexture2DLayeredWidth, 0},
    {cudaDevAttrMaxTexture2DLayeredHeight, 0},
    {cudaDevAttrMaxTexture2DLayeredLayers, 0},
    {cudaDevAttrMaxTextureCubemapLayeredWidth, 0},
    {cudaDevAttrMaxTextureCubemapLayeredLayers, 0},
    {cudaDevAttrMaxSurface1DWidth, 0},
    {cudaDevAttrMaxSurface2DWidth, 0},
    {cudaDevAttrMaxSurface2DHeight, 0},
    {cudaDevAttrMaxSurface3DWidth, 0},
    {cudaDevAttrMaxSurface3DHeight, 0},
    {cudaDevAttrMaxSurface3DDepth, 0},
    {cudaDevAttrMaxSurface1DLayeredWidth, 0},
    {cudaDevAttrMaxSurface1DLayeredLayers, 0},
    {cudaDevAttrMaxSurface2DLayeredWidth, 0},
    {cudaDevAttrMaxSurface2DLayeredHeight, 0},
    {cudaDevAttrMaxSurface2DLayeredLayers, 0},
    {cudaDevAttrMaxSurfaceCubemapWidth, 0},
    {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 0},
    {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 0},
    {cudaDevAttrSurfaceAlignment, WIDE},
    {cudaDevAttrConcurrentKernels, 0},
    {cudaDevAttrEccEnabled, 0},
    {cudaDevAttrPciBusId, 0},
    {cudaDevAttrPciDeviceId, 0},
    {cudaDevAttrPciDomainId, 0},
    {cudaDevAttrTccDriver, 0},
    {cudaDevAttrAsyncEngineCount, 0},
    {cudaDevAttrUnifiedAddressing, 0},
    {cudaDevAttrMemoryClockRate, ONLY_12},
    {cudaDevAttrGlobalMemoryBusWidth, 0},
    {cudaDevAttrL2CacheSize, 0},
    {cudaDevAttrMaxPersistingL2CacheSize, 0},
    {cudaDevAttrMaxThreadsPerMultiProcessor, 0},
    {cudaDevAttrStreamPrioritiesSupported, 0},
    {cudaDevAttrGlobalL1CacheSupported, 0},
    {cudaDevAttrLocalL1CacheSupported, 0},
    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, WIDE},
    {cudaDevAttrMaxRegistersPerMultiprocessor, 0},
    {cudaDevAttrManagedMemory, 0},
    {cudaDevAttrIsMultiGpuBoard, 0},
    {cudaDevAttrMultiGpuBoardGroupID, 0},
    {cudaDevAttrHostNativeAtomicSupported, 0},
    {cudaDevAttrSingleToDoublePrecisionPerfRatio, ONLY_12},
    {cudaDevAttrPageableMemoryAccess, 0},
    {cudaDevAttrConcurrentManagedAccess, 0},
    {cudaDevAttrComputePreemptionSupported, 0},
    {cudaDevAttrCanUseHostPointerForRegisteredMem, 0},
    {cudaDevAttrCooperativeLaunch, 0},
    {cudaDevAttrReserved96, ONLY_12},
    {cudaDevAttrMaxSharedMemoryPerBlockOptin, WIDE},
    {cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0},
    {cudaDevAttrDirectManagedMemAccessFromHost, 0},
    {cudaDevAttrMaxBlocksPerMultiprocessor, 0},
    {cudaDevAttrMaxAccessPolicyWindowSize, 0},
    {cudaDevAttrReservedSharedMemoryPerBlock, WIDE},
    {cudaDevAttrHostRegisterSupported, 0},
    {cudaDevAttrSparseCudaArraySupported, 0},
    {cudaDevAttrHostRegisterReadOnlySupported, 0},
    {cudaDevAttrTimelineSemaphoreInteropSupported, 0},
    {cudaDevAttrMemoryPoolsSupported, 0},
    {cudaDevAttrGPUDirectRDMASupported, 0},
    {cudaDevAttrGPUDirectRDMAFlushWritesOptions, 0},
    {cudaDevAttrGPUDirectRDMAWritesOrdering, 0},
    {cudaDevAttrMemoryPoolSupportedHandleTypes, 0},
    {cudaDevAttrDeferredMappingCudaArraySupported, 0},
    {cudaDevAttrIpcEventSupport, 0},
    {cudaDevAttrClusterLaunch, 0},
    {cudaDevAttrReserved129, 0},
    {cudaDevAttrNumaConfig, ONLY_13},
    {cudaDevAttrNumaId, ONLY_13},
    {cudaDevAttrMpsEnabled, ONLY_13},
    {cudaDevAttrHostNumaId, ONLY_13},
    {cudaDevAttrGpuPciDeviceId, ONLY_13},
    {cudaDevAttrGpuPciSubsystemId, ONLY_13},
    {cudaDevAttrHostNumaMultinodeIpcSupported, ONLY_13},
};

cudaError_t device_properties(void *result, int device, unsigned major) {
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    memset(result, 0, major == 12 ? PROPERTIES_BYTES_12 : PROPERTIES_BYTES_13);
    struct cudaDeviceProp *head = result;
    snprintf(head->name, sizeof head->name, "%s", runtime.device.title);
    snprintf(head->uuid.bytes, sizeof head->uuid.bytes, "heddle-%.8s", runtime.device.name);
    head->totalGlobalMem = device_memory_bytes();

    size_t offset = offsetof(struct cudaDeviceProp, totalGlobalMem) + sizeof head->totalGlobalMem;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].flags & (major == 12 ? ONLY_13 : ONLY_12)) continue;
        size_t size = fields[i].flags & WIDE ? sizeof(size_t) : sizeof(int);
        int64_t value = device_attribute(fields[i].attribute);
        offset = round_up(offset, size);
        memcpy((char *)result + offset, &value, size);
        offset += size;
    }
    return cudaSuccess;
}

cudaError_t api_cudaGetDeviceProperties(struct cudaDeviceProp *result, int device) {
    ENTER_QUERY();
    return device_properties(result, device, 13);
}
