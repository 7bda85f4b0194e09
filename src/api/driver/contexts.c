// Devices and contexts.
#include "api/driver/driver.h"
#include "runtime/device.h"
#include "runtime/stream/streams.h"

#include <stdio.h>
#include <stdlib.h>

enum { CONTEXT_API_VERSION = 3020 };

// The contexts that lie under the thread's current one.
struct covered_context {
    struct context *context;
    struct covered_context *next;
};

static _Thread_local struct covered_context *covered;

static cuda_status get_context(struct call *call, CUcontext handle, struct context **context) {
    if (!handle) TRY(check_has_context(call));
    *context = handle ? (struct context *)handle : call->context;
    REQUIRE_ELSE(cudaErrorDeviceUninitialized, context_exists(call->runtime, *context),
                 "%p is not a context", (void *)handle);
    return cudaSuccess;
}

static cuda_status push(struct call *call, CUcontext handle) {
    struct context *context;
    REQUIRE_POINTER(handle);
    TRY(get_context(call, handle, &context));
    if (api_thread.context) {
        struct covered_context *top = allocate_zeroed(1, sizeof *top);
        *top = (struct covered_context){api_thread.context, covered};
        covered = top;
    }
    api_thread.context = context;
    return cudaSuccess;
}

static cuda_status pop(CUcontext *result) {
    struct covered_context *top = covered;
    if (!api_thread.context)
        return cudaErrorDeviceUninitialized; // clients pop until they hear this
    if (result) *result = (CUcontext)api_thread.context;
    api_thread.context = top ? top->context : NULL;
    covered = top ? top->next : NULL;
    free(top);
    return cudaSuccess;
}

static cuda_status set_current(struct call *call, CUcontext handle) {
    struct context *context;
    if (!handle) return api_thread.context ? pop(NULL) : cudaSuccess;
    TRY(get_context(call, handle, &context));
    api_thread.context = context;
    return cudaSuccess;
}

static cuda_status get_current(struct call *call, CUcontext *result) {
    REQUIRE_POINTER(result);
    *result = (CUcontext)api_thread.context;
    return cudaSuccess;
}

static cuda_status create(struct call *call, CUcontext *result, const CUctxCreateParams *parameters,
                          unsigned flags, CUdevice device) {
    struct context *primary;
    REQUIRE_POINTER(result);
    TRY(device_get(call, device, &primary));
    TRY(primary->sticky);
    if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
        return fail_unsupported(call, "contexts with an affinity or for graphics",
                                "create a plain context");
    struct context *context = context_create(call->runtime, primary->device);
    TRY(context_set_flags(call, context, flags));
    context->active = true;
    return push(call, *result = (CUcontext)context);
}

static cuda_status destroy(struct call *call, CUcontext handle) {
    struct context *context;
    REQUIRE_POINTER(handle);
    TRY(get_context(call, handle, &context));
    REQUIRE_ELSE(cudaErrorDeviceUninitialized, context != context->device->primary,
                 "a primary context is released, not destroyed");
    REQUIRE_ELSE(cudaErrorContextIsDestroyed, context->active,
                 "the context has been destroyed already");
    context_reset(call, context);
    return context == api_thread.context ? pop(NULL) : cudaSuccess;
}

// Clients ask this to learn whether there is a context, so observers do not hear that there is
// none.
static cuda_status get_device(struct call *call, CUdevice *result, CUcontext handle) {
    struct context *context;
    if (!handle && call->lacks_context) return cudaErrorDeviceUninitialized;
    TRY(get_context(call, handle, &context));
    return answer(call, result, (int)context->device->ordinal);
}

static cuda_status get_api_version(struct call *call, CUcontext handle, unsigned *result) {
    struct context *context;
    TRY(get_context(call, handle, &context));
    return answer(call, (int *)result, CONTEXT_API_VERSION);
}

static cuda_status get_id(struct call *call, CUcontext handle, unsigned long long *result) {
    struct context *context;
    REQUIRE_POINTER(result);
    TRY(get_context(call, handle, &context));
    *result = context->id;
    return cudaSuccess;
}

static cuda_status synchronize(struct call *call, CUcontext handle) {
    struct context *context;
    TRY(get_context(call, handle, &context));
    return context_synchronize(call, context);
}

static cuda_status set_peer_access(struct call *call, CUcontext handle, bool enables,
                                   unsigned flags) {
    struct context *peer;
    TRY(get_context(call, handle, &peer));
    return context_set_peer_access(call, (int)peer->device->ordinal, enables, flags);
}

static cuda_status retain_primary(struct call *call, CUcontext *result, CUdevice device) {
    struct context *primary;
    REQUIRE_POINTER(result);
    TRY(device_get(call, device, &primary));
    primary->retains++;
    primary->active = true;
    *result = (CUcontext)primary;
    return cudaSuccess;
}

static cuda_status end_primary(struct call *call, CUdevice device, bool releases) {
    struct context *primary;
    TRY(device_get(call, device, &primary));
    REQUIRE_ELSE(cudaErrorDeviceUninitialized, !releases || primary->retains,
                 "the primary context is not retained");
    if (!releases || --primary->retains == 0) context_reset(call, primary);
    return cudaSuccess;
}

static cuda_status set_primary_flags(struct call *call, CUdevice device, unsigned flags) {
    struct context *primary;
    TRY(device_get(call, device, &primary));
    return context_set_flags(call, primary, flags);
}

static cuda_status get_primary_state(struct call *call, CUdevice device, unsigned *flags,
                                     int *active) {
    struct context *primary;
    TRY(device_get(call, device, &primary));
    TRY(answer(call, (int *)flags, (int)primary->preferences.flags));
    return answer(call, active, primary->active);
}

static cuda_status get_ordinal(struct call *call, CUdevice *result, int ordinal) {
    TRY(check_device(call, ordinal));
    return answer(call, result, ordinal);
}

static cuda_status get_name(struct call *call, char *result, int capacity, CUdevice device) {
    REQUIRE(result && capacity > 0, "there is no room for the name");
    TRY(check_device(call, device));
    snprintf(result, (size_t)capacity, "%s", call->runtime->model.title);
    return cudaSuccess;
}

static cuda_status get_total_memory(struct call *call, size_t *result, CUdevice device) {
    REQUIRE_POINTER(result);
    TRY(check_device(call, device));
    *result = device_memory_bytes(call->runtime);
    return cudaSuccess;
}

static cuda_status get_capability(struct call *call, int *major, int *minor, CUdevice device) {
    TRY(runtime_device_get_attribute(call, major, cudaDevAttrComputeCapabilityMajor, device));
    return runtime_device_get_attribute(call, minor, cudaDevAttrComputeCapabilityMinor, device);
}

// Those that the runtime API has no name for.
static cuda_status get_attribute(struct call *call, int *result, CUdevice_attribute attribute,
                                 CUdevice device) {
    TRY(runtime_device_get_attribute(call, result, (enum cudaDeviceAttr)attribute, device));
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *result = 1; break;
    case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED:
        *result = call->runtime->model.limits.major >= 8;
        break;
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
        *result = call->runtime->model.limits.major >= 9;
        break;
    default: break;
    }
    return cudaSuccess;
}

QUERY(cuDeviceGet, (CUdevice * result, int ordinal), get_ordinal(call, result, ordinal));
QUERY(cuDeviceGetCount, (int *result), answer(call, result, (int)call->runtime->device_count));
QUERY(cuDeviceGetName, (char *result, int capacity, CUdevice device),
      get_name(call, result, capacity, device));
QUERY(cuDeviceGetUuid, (CUuuid * result, CUdevice device),
      runtime_device_get_uuid(call, result, device));
QUERY(cuDeviceTotalMem, (size_t * result, CUdevice device), get_total_memory(call, result, device));
QUERY(cuDeviceGetAttribute, (int *result, CUdevice_attribute attribute, CUdevice device),
      get_attribute(call, result, attribute, device));
QUERY(cuDeviceComputeCapability, (int *major, int *minor, CUdevice device),
      get_capability(call, major, minor, device));
QUERY(cuDeviceGetPCIBusId, (char *result, int capacity, CUdevice device),
      runtime_device_get_bus_id(call, result, capacity, device));
QUERY(cuDeviceGetByPCIBusId, (CUdevice * result, const char *identifier),
      runtime_device_at_bus_id(call, result, identifier));
QUERY(cuDeviceCanAccessPeer, (int *result, CUdevice device, CUdevice peer),
      runtime_device_can_access_peer(call, result, device, peer));
QUERY(cuDeviceGetP2PAttribute,
      (int *result, CUdevice_P2PAttribute attribute, CUdevice source, CUdevice target),
      runtime_device_get_peer_attribute(call, result, (enum cudaDeviceP2PAttr)attribute, source,
                                        target));

QUERY(cuDevicePrimaryCtxRetain, (CUcontext * result, CUdevice device),
      retain_primary(call, result, device));
QUERY(cuDevicePrimaryCtxRelease, (CUdevice device), end_primary(call, device, true));
QUERY(cuDevicePrimaryCtxReset, (CUdevice device), end_primary(call, device, false));
QUERY(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags),
      set_primary_flags(call, device, flags));
QUERY(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active),
      get_primary_state(call, device, flags, active));

QUERY(cuCtxCreate,
      (CUcontext * result, CUctxCreateParams *parameters, unsigned flags, CUdevice device),
      create(call, result, parameters, flags, device));
OLDER(cuCtxCreate_v2, (CUcontext * result, unsigned flags, CUdevice device),
      create(call, result, NULL, flags, device));
OLDER(cuCtxCreate_v3,
      (CUcontext * result, CUexecAffinityParam *affinities, int count, unsigned flags,
       CUdevice device),
      create(call, result, &(CUctxCreateParams){affinities, count, NULL}, flags, device));
QUERY(cuCtxDestroy, (CUcontext context), destroy(call, context));
QUERY(cuCtxDetach, (CUcontext context), destroy(call, context));
QUERY(cuCtxPushCurrent, (CUcontext context), push(call, context));
QUERY(cuCtxPopCurrent, (CUcontext * result), pop(result));
QUERY(cuCtxSetCurrent, (CUcontext context), set_current(call, context));
QUERY(cuCtxGetCurrent, (CUcontext * result), get_current(call, result));
QUERY(cuCtxGetDevice, (CUdevice * result), get_device(call, result, NULL));
QUERY(cuCtxGetDevice_v2, (CUdevice * result, CUcontext context), get_device(call, result, context));
QUERY(cuCtxGetApiVersion, (CUcontext context, unsigned *result),
      get_api_version(call, context, result));
QUERY(cuCtxGetId, (CUcontext context, unsigned long long *result), get_id(call, context, result));
ENTRY(cuCtxSynchronize, (void), context_synchronize(call, call->context));
ENTRY_BY_HANDLE(cuCtxSynchronize_v2, (CUcontext context), synchronize(call, context));
ENTRY(cuCtxGetFlags, (unsigned *result),
      answer(call, (int *)result, (int)context_flags(call->context)));
ENTRY(cuCtxSetFlags, (unsigned flags), context_set_flags(call, call->context, flags));
ENTRY(cuCtxGetLimit, (size_t * result, CUlimit limit),
      context_get_limit(call, result, (enum cudaLimit)limit));
ENTRY(cuCtxSetLimit, (CUlimit limit, size_t value),
      context_set_limit(call, (enum cudaLimit)limit, value));
ENTRY(cuCtxGetCacheConfig, (CUfunc_cache * result),
      answer(call, (int *)result, (int)call->context->preferences.cache));
ENTRY(cuCtxSetCacheConfig, (CUfunc_cache preference),
      context_set_cache_preference(call, (enum cudaFuncCache)preference));
ENTRY(cuCtxGetSharedMemConfig, (CUsharedconfig * result),
      answer(call, (int *)result, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE));
ENTRY(cuCtxSetSharedMemConfig, (CUsharedconfig banks), ((void)banks, cudaSuccess));
ENTRY(cuCtxGetStreamPriorityRange, (int *least, int *greatest),
      stream_priority_range(least, greatest));
ENTRY(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags),
      set_peer_access(call, peer, true, flags));
ENTRY(cuCtxDisablePeerAccess, (CUcontext peer), set_peer_access(call, peer, false, 0));
ENTRY(cuCtxResetPersistingL2Cache, (void), cudaSuccess);
OLDER(cuProfilerStart, (void), cudaSuccess);
OLDER(cuProfilerStop, (void), cudaSuccess);

ENTRY_ALIAS(cuDeviceGetUuid, "cuDeviceGetUuid_v2", 0);
ENTRY_ALIAS(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", 0);
ENTRY_ALIAS(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset_v2", 0);
ENTRY_ALIAS(cuDevicePrimaryCtxSetFlags, "cuDevicePrimaryCtxSetFlags_v2", 0);
ENTRY_ALIAS(cuCtxPushCurrent, "cuCtxPushCurrent_v2", 0);
ENTRY_ALIAS(cuCtxPopCurrent, "cuCtxPopCurrent_v2", 0);
ENTRY_ALIAS(cuCtxDestroy, "cuCtxDestroy_v2", 0);
