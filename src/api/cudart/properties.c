// The layouts of cudaDeviceProp in CUDA 12 and 13.
#include "api/cudart/cudart.h"
#include "runtime/device.h"

#include <stdio.h>
#include <string.h>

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

cuda_status cudart_device_properties(struct call *call, void *result, int device, unsigned major) {
    REQUIRE_POINTER(result);
    struct context *primary;
    TRY(device_get(call, device, &primary));
    memset(result, 0, major == 12 ? PROPERTIES_BYTES_12 : PROPERTIES_BYTES_13);
    struct cudaDeviceProp *head = result;
    snprintf(head->name, sizeof head->name, "%s", call->runtime->model.title);
    TRY(runtime_device_get_uuid(call, &head->uuid, device));
    head->totalGlobalMem = device_memory_bytes(call->runtime);

    size_t offset = offsetof(struct cudaDeviceProp, totalGlobalMem) + sizeof head->totalGlobalMem;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].flags & (major == 12 ? ONLY_13 : ONLY_12)) continue;
        size_t size = fields[i].flags & WIDE ? sizeof(size_t) : sizeof(int);
        int64_t value = device_attribute(primary, fields[i].attribute);
        offset = round_up(offset, size);
        memcpy((char *)result + offset, &value, size);
        offset += size;
    }
    return cudaSuccess;
}
