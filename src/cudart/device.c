// The calls that choose, set up, wait for and reset the one device.
#include "cudart/device.h"

#include "cudart/arrays.h"
#include "cudart/graph.h"
#include "cudart/memory.h"
#include "cudart/modules.h"
#include "cudart/streams.h"
#include "engine/instructions/services.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNTIME_VERSION = 13000, L2_LINE_BYTES = 128, MAX_STACK_BYTES = 512 << 10 };

// Settings that change nothing here, kept for the program to read back.
static struct preferences {
    _Atomic unsigned flags;
    _Atomic enum cudaFuncCache cache;
    _Atomic size_t pending_launches, fetch_bytes, persisting_bytes;
} preferences = {.pending_launches = 2048, .fetch_bytes = 64, .persisting_bytes = SIZE_MAX};

static cudaError_t answer(int *result, int value) {
    REQUIRE_POINTER(result);
    *result = value;
    return cudaSuccess;
}

cudaError_t api_cudaGetDeviceCount(int *result) {
    ENTER_QUERY();
    return answer(result, 1);
}

cudaError_t api_cudaGetDevice(int *result) {
    ENTER_QUERY();
    return answer(result, 0);
}

cudaError_t api_cudaChooseDevice(int *result, const struct cudaDeviceProp *wishes) {
    ENTER_QUERY();
    REQUIRE_POINTER(wishes);
    return answer(result, 0);
}

cudaError_t api_cudaDriverGetVersion(int *result) {
    ENTER_QUERY();
    return answer(result, RUNTIME_VERSION);
}

cudaError_t api_cudaRuntimeGetVersion(int *result) {
    ENTER_QUERY();
    return answer(result, RUNTIME_VERSION);
}

cudaError_t api_cudaSetDevice(int device) {
    ENTER_QUERY();
    return check_device(device);
}

cudaError_t api_cudaSetValidDevices(int *devices, int count) {
    ENTER_QUERY();
    REQUIRE(count == 0 || (count == 1 && devices), "there is one device, not %d", count);
    return count ? check_device(devices[0]) : cudaSuccess;
}

static cudaError_t set_flags(unsigned flags) {
    REQUIRE(!(flags & ~cudaDeviceMask) && __builtin_popcount(flags & cudaDeviceScheduleMask) <= 1,
            "%#x is not a set of a device's flags", flags);
    preferences.flags = flags;
    return cudaSuccess;
}

cudaError_t api_cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
    ENTER();
    TRY(check_device(device));
    return flags & cudaInitDeviceFlagsAreValid ? set_flags(device_flags) : cudaSuccess;
}

cudaError_t api_cudaSetDeviceFlags(unsigned flags) {
    ENTER_QUERY();
    return set_flags(flags);
}

cudaError_t api_cudaGetDeviceFlags(unsigned *result) {
    ENTER_QUERY();
    return answer((int *)result, (int)(preferences.flags | cudaDeviceMapHost));
}

cudaError_t api_cudaDeviceSynchronize(void) {
    ENTER();
    return synchronize_device();
}

cudaError_t api_cudaDeviceReset(void) {
    ENTER_QUERY();
    if (!runtime.memory) return cudaSuccess;
    // A fault outlasts a reset on a GPU too: only a new process gets the device back.
    if (runtime.sticky) {
        runtime.sticky = cudaErrorDevicesUnavailable;
        return cudaSuccess;
    }
    ENTER();
    streams_reset();
    graphs_reset();
    streams_synchronize(runtime.streams);
    events_reset();
    textures_reset();
    arrays_reset();
    allocations_reset();
    pools_reset();
    modules_reset();
    services_flush(runtime.services);
    services_destroy(runtime.services);
    runtime.services = services_create(runtime.memory);
    runtime.stack_bytes = DEFAULT_STACK_BYTES;
    if (runtime.fault) runtime.sticky = cudaErrorDevicesUnavailable;
    return cudaSuccess;
}

static _Atomic size_t *preference_for(enum cudaLimit limit) {
    switch (limit) {
    case cudaLimitDevRuntimePendingLaunchCount: return &preferences.pending_launches;
    case cudaLimitMaxL2FetchGranularity: return &preferences.fetch_bytes;
    case cudaLimitPersistingL2CacheSize: return &preferences.persisting_bytes;
    default: return NULL;
    }
}

static enum services_limit services_limit_for(enum cudaLimit limit) {
    return limit == cudaLimitPrintfFifoSize ? SERVICES_PRINTF_BYTES : SERVICES_HEAP_BYTES;
}

static cudaError_t check_limit(enum cudaLimit limit) {
    if (limit <= cudaLimitPersistingL2CacheSize && limit != cudaLimitDevRuntimeSyncDepth)
        return cudaSuccess;
    return fail(cudaErrorUnsupportedLimit, "the device has no limit number %d", limit);
}

cudaError_t api_cudaDeviceGetLimit(size_t *result, enum cudaLimit limit) {
    ENTER();
    REQUIRE_POINTER(result);
    TRY(check_limit(limit));
    if (limit == cudaLimitPersistingL2CacheSize && preferences.persisting_bytes == SIZE_MAX)
        *result = (size_t)device_attribute(cudaDevAttrMaxPersistingL2CacheSize) / 10 * 3;
    else if (preference_for(limit))
        *result = *preference_for(limit);
    else if (limit == cudaLimitStackSize)
        *result = runtime.stack_bytes;
    else
        *result = services_get_limit(runtime.services, services_limit_for(limit));
    return cudaSuccess;
}

static size_t largest_preference(enum cudaLimit limit) {
    if (limit == cudaLimitPersistingL2CacheSize)
        return (size_t)device_attribute(cudaDevAttrMaxPersistingL2CacheSize);
    return limit == cudaLimitMaxL2FetchGranularity ? L2_LINE_BYTES : SIZE_MAX;
}

cudaError_t api_cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    ENTER();
    TRY(check_limit(limit));
    if (preference_for(limit)) {
        REQUIRE(value <= largest_preference(limit), "this limit is at most %zu, not %zu",
                largest_preference(limit), value);
        *preference_for(limit) = value;
    } else if (limit == cudaLimitStackSize) {
        REQUIRE(value <= MAX_STACK_BYTES, "a thread's stack holds at most %d bytes, not %zu",
                MAX_STACK_BYTES, value);
        runtime.stack_bytes = (uint32_t)round_up(value, 16);
    } else {
        TRY(synchronize_device());
        REQUIRE(services_set_limit(runtime.services, services_limit_for(limit), value),
                "this limit cannot change once a kernel has used what it sizes");
    }
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetCacheConfig(enum cudaFuncCache *result) {
    ENTER();
    return answer((int *)result, (int)preferences.cache);
}

cudaError_t api_cudaDeviceSetCacheConfig(enum cudaFuncCache preference) {
    ENTER();
    REQUIRE(preference <= cudaFuncCachePreferEqual, "%d is not a cudaFuncCache", preference);
    preferences.cache = preference;
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *result) {
    ENTER();
    return answer((int *)result, cudaSharedMemBankSizeFourByte);
}

cudaError_t api_cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig banks) {
    ENTER();
    REQUIRE(banks <= cudaSharedMemBankSizeEightByte, "%d is not a cudaSharedMemConfig", banks);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    ENTER();
    if (least) *least = 0;
    if (greatest) *greatest = GREATEST_PRIORITY;
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetTexture1DLinearMaxWidth(size_t *result,
                                                     const struct cudaChannelFormatDesc *format,
                                                     int device) {
    ENTER();
    struct texture texture;
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    TRY(format_read(format, &texture));
    *result = (size_t)device_attribute(cudaDevAttrMaxTexture1DLinearWidth);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetPCIBusId(char *result, int capacity, int device) {
    ENTER_QUERY();
    REQUIRE_POINTER(result);
    TRY(check_device(device));
    REQUIRE(capacity > 0 && snprintf(result, (size_t)capacity, "0000:%02X:00.0",
                                     device_attribute(cudaDevAttrPciBusId)) < capacity,
            "the identifier does not fit in %d bytes", capacity);
    return cudaSuccess;
}

cudaError_t api_cudaDeviceGetByPCIBusId(int *result, const char *identifier) {
    ENTER_QUERY();
    REQUIRE_POINTER(identifier);
    const char *last_colon = strrchr(identifier, ':'), *first_colon = strchr(identifier, ':');
    const char *bus = first_colon == last_colon ? identifier : first_colon + 1;
    if (strtol(bus, NULL, 16) != device_attribute(cudaDevAttrPciBusId))
        return fail(cudaErrorInvalidDevice, "there is no device at %s", identifier);
    return answer(result, 0);
}

static cudaError_t check_peer(int peer, cudaError_t code) {
    TRY(check_device(peer));
    return fail(code, "a device is not its own peer");
}

cudaError_t api_cudaDeviceCanAccessPeer(int *result, int device, int peer) {
    ENTER_QUERY();
    TRY(check_device(device ? device : peer));
    return answer(result, 0);
}

cudaError_t api_cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    ENTER();
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    return check_peer(peer, cudaErrorPeerAccessUnsupported);
}

cudaError_t api_cudaDeviceDisablePeerAccess(int peer) {
    ENTER();
    return check_peer(peer, cudaErrorPeerAccessNotEnabled);
}

cudaError_t api_cudaDeviceGetP2PAttribute(int *result, enum cudaDeviceP2PAttr attribute, int source,
                                          int target) {
    ENTER_QUERY();
    (void)attribute;
    REQUIRE_POINTER(result);
    return check_peer(source ? source : target, cudaErrorInvalidDevice);
}

// There is no cache to reset, and no profiler of NVIDIA's to switch.
cudaError_t api_cudaCtxResetPersistingL2Cache(void) {
    ENTER();
    return cudaSuccess;
}

cudaError_t api_cudaProfilerStart(void) {
    ENTER();
    return cudaSuccess;
}

cudaError_t api_cudaProfilerStop(void) {
    ENTER();
    return cudaSuccess;
}
