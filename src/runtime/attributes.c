// The attributes of a device.
#include "runtime/device.h"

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

int device_attribute(struct context *context, enum cudaDeviceAttr attribute) {
    if (attribute == cudaDevAttrPciBusId) return (int)context->device->ordinal + 1;
    return (int)attribute_of(&context->runtime->model, attribute);
}
