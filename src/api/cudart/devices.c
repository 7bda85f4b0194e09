// Devices.
#include "api/cudart/cudart.h"
#include "runtime/device.h"
#include "runtime/memory/arrays.h"
#include "runtime/stream/streams.h"

// Not every installation has their header.
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

// The runtime API keeps one reference to each primary context that it has used.
static void activate_for_runtime(struct context *primary) {
    if (!atomic_exchange(&primary->retained_by_runtime, true)) primary->retains++;
    primary->active = true;
}

// The runtime API uses whatever context is current, and makes a primary one so if none is.
cuda_status cudart_enter(struct call *call, const char *name, enum entry_needs needs) {
    static const struct dialect cuda_12 = {cudart_status_name,
                                           .bad_shape = cudaErrorInvalidConfiguration};
    static const struct dialect cuda_13 = {cudart_status_name, .bad_shape = cudaErrorInvalidValue};
    *call = api_call(name, api_serves_cuda_12() ? &cuda_12 : &cuda_13);
    struct context *context = call->context;
    if (needs && !api_initialized) api_initialized = true;
    if (needs >= NEEDS_MEMORY && (!context->active || !api_thread.context)) {
        REQUIRE_ELSE(cudaErrorContextIsDestroyed, context == context->device->primary,
                     "the current context has been destroyed");
        activate_for_runtime(context);
    }
    if (needs >= NEEDS_MEMORY) api_thread.context = context;
    return api_admit(call, needs);
}

static cuda_status activate(struct call *call, int device, struct context **primary) {
    TRY(device_get(call, device, primary));
    if ((*primary)->sticky == cudaErrorDevicesUnavailable) return cudaErrorDevicesUnavailable;
    activate_for_runtime(*primary);
    return cudaSuccess;
}

static cuda_status set_device(struct call *call, int device) {
    struct context *primary;
    TRY(activate(call, device, &primary));
    api_thread.context = primary;
    return cudaSuccess;
}

static cuda_status initialize(struct call *call, int device, unsigned device_flags,
                              unsigned flags) {
    struct context *primary;
    TRY(activate(call, device, &primary));
    return flags & cudaInitDeviceFlagsAreValid ? context_set_flags(call, primary, device_flags)
                                               : cudaSuccess;
}

static cuda_status set_valid_devices(struct call *call, const int *devices, int count) {
    REQUIRE((unsigned)count <= call->runtime->device_count && (devices || !count),
            "there are not %d devices", count);
    for (int i = 0; i < count; i++) TRY(check_device(call, devices[i]));
    return count && !api_thread.context ? set_device(call, devices[0]) : cudaSuccess;
}

static cuda_status choose_device(struct call *call, int *result, const void *wishes) {
    REQUIRE_POINTER(wishes);
    return answer(call, result, 0);
}

static cuda_status reset(struct call *call) {
    if (runtime_was_forked()) return cudaErrorInitializationError;
    context_reset(call, call->context->device->primary);
    return cudaSuccess;
}

static cuda_status linear_texture_width(struct call *call, size_t *result,
                                        const struct cudaChannelFormatDesc *format, int device) {
    struct texture texture;
    REQUIRE_POINTER(result);
    TRY(check_device(call, device));
    TRY(format_read(call, format, &texture));
    *result = (size_t)device_attribute(call->context, cudaDevAttrMaxTexture1DLinearWidth);
    return cudaSuccess;
}

static cuda_status check_banks(struct call *call, enum cudaSharedMemConfig banks) {
    REQUIRE(banks <= cudaSharedMemBankSizeEightByte, "%d is not a cudaSharedMemConfig", banks);
    return cudaSuccess;
}

ENTRY_NEEDING(NEEDS_NOTHING, cudaGetDeviceCount, (int *result),
              answer(call, result, (int)call->runtime->device_count));
QUERY(cudaGetDevice, (int *result), answer(call, result, (int)call->context->device->ordinal));
QUERY(cudaSetDevice, (int device), set_device(call, device));
QUERY(cudaInitDevice, (int device, unsigned device_flags, unsigned flags),
      initialize(call, device, device_flags, flags));
QUERY(cudaSetValidDevices, (int *devices, int count), set_valid_devices(call, devices, count));
QUERY(cudaChooseDevice, (int *result, const struct cudaDeviceProp *wishes),
      choose_device(call, result, wishes));
ENTRY_NEEDING(NEEDS_NOTHING, cudaDriverGetVersion, (int *result),
              answer(call, result, CUDA_VERSION_SERVED));
ENTRY_NEEDING(NEEDS_NOTHING, cudaRuntimeGetVersion, (int *result),
              answer(call, result, CUDA_VERSION_SERVED));
QUERY(cudaSetDeviceFlags, (unsigned flags), context_set_flags(call, call->context, flags));
QUERY(cudaGetDeviceFlags, (unsigned *result),
      answer(call, (int *)result, (int)context_flags(call->context)));
QUERY(cudaDeviceGetAttribute, (int *result, enum cudaDeviceAttr attribute, int device),
      runtime_device_get_attribute(call, result, attribute, device));
ENTRY_NEEDING(NEEDS_NOTHING, cudaGetDeviceProperties, (struct cudaDeviceProp * result, int device),
              cudart_device_properties(call, result, device, 13));
QUERY(cudaDeviceGetPCIBusId, (char *result, int capacity, int device),
      runtime_device_get_bus_id(call, result, capacity, device));
QUERY(cudaDeviceGetByPCIBusId, (int *result, const char *identifier),
      runtime_device_at_bus_id(call, result, identifier));
QUERY(cudaDeviceReset, (void), reset(call));
ENTRY(cudaDeviceSynchronize, (void), context_synchronize(call, call->context));

ENTRY(cudaDeviceGetLimit, (size_t * result, enum cudaLimit limit),
      context_get_limit(call, result, limit));
ENTRY(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value),
      context_set_limit(call, limit, value));
ENTRY(cudaDeviceGetCacheConfig, (enum cudaFuncCache * result),
      answer(call, (int *)result, (int)call->context->preferences.cache));
ENTRY(cudaDeviceSetCacheConfig, (enum cudaFuncCache preference),
      context_set_cache_preference(call, preference));
ENTRY(cudaDeviceGetSharedMemConfig, (enum cudaSharedMemConfig * result),
      answer(call, (int *)result, cudaSharedMemBankSizeFourByte));
ENTRY(cudaDeviceSetSharedMemConfig, (enum cudaSharedMemConfig banks), check_banks(call, banks));
ENTRY(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
      stream_priority_range(least, greatest));
ENTRY(cudaDeviceGetTexture1DLinearMaxWidth,
      (size_t * result, const struct cudaChannelFormatDesc *format, int device),
      linear_texture_width(call, result, format, device));

QUERY(cudaDeviceCanAccessPeer, (int *result, int device, int peer),
      runtime_device_can_access_peer(call, result, device, peer));
QUERY(cudaDeviceGetP2PAttribute,
      (int *result, enum cudaDeviceP2PAttr attribute, int source, int target),
      runtime_device_get_peer_attribute(call, result, attribute, source, target));
ENTRY(cudaDeviceEnablePeerAccess, (int peer, unsigned flags),
      context_set_peer_access(call, peer, true, flags));
ENTRY(cudaDeviceDisablePeerAccess, (int peer), context_set_peer_access(call, peer, false, 0));

// There is no cache to reset, and no profiler of NVIDIA's to switch.
ENTRY(cudaCtxResetPersistingL2Cache, (void), cudaSuccess);
ENTRY(cudaProfilerStart, (void), cudaSuccess);
ENTRY(cudaProfilerStop, (void), cudaSuccess);

QUERY(cudaGetDriverEntryPoint,
      (const char *name, void **result, unsigned long long flags,
       enum cudaDriverEntryPointQueryResult *outcome),
      driver_find_function(call, name, result,
                           api_serves_cuda_12() ? NEWEST_CUDA_12 : CUDA_VERSION_SERVED, flags,
                           (int *)outcome));
QUERY(cudaGetDriverEntryPointByVersion,
      (const char *name, void **result, unsigned version, unsigned long long flags,
       enum cudaDriverEntryPointQueryResult *outcome),
      driver_find_function(call, name, result, (int)version, flags, (int *)outcome));
