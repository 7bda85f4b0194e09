// Tells devices apart, and says how they reach each other.
#include "runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Devices share what the host can back, so one may get more than its part while others lie idle.
uint64_t device_memory_bytes(struct runtime *runtime) {
    runtime_start(runtime);
    uint64_t asked = runtime->settings->memory;
    return min_u64(asked ? asked : runtime->model.memory_bytes, memory_capacity(runtime->memory));
}

uint64_t device_available_bytes(const struct context *context) {
    uint64_t capacity = device_memory_bytes(context->runtime);
    return min_u64(capacity - min_u64(context->device->allocated_bytes, capacity),
                   memory_available(context->runtime->memory));
}

cuda_status device_get(struct call *call, int device, struct context **primary) {
    TRY(check_device(call, device));
    *primary = call->runtime->devices[device].primary;
    return cudaSuccess;
}

cuda_status runtime_device_get_attribute(struct call *call, int *result,
                                         enum cudaDeviceAttr attribute, int device) {
    struct context *primary;
    REQUIRE_POINTER(result);
    TRY(device_get(call, device, &primary));
    REQUIRE(attribute > 0 && attribute < cudaDevAttrMax, "%d is not a device's attribute",
            attribute);
    *result = device_attribute(primary, attribute);
    return cudaSuccess;
}

cuda_status runtime_device_get_uuid(struct call *call, cudaUUID_t *result, int device) {
    REQUIRE_POINTER(result);
    TRY(check_device(call, device));
    *result = (cudaUUID_t){0};
    snprintf(result->bytes, sizeof result->bytes, "heddle-%.8s", call->runtime->model.name);
    result->bytes[sizeof result->bytes - 1] = (char)device;
    return cudaSuccess;
}

cuda_status runtime_device_get_bus_id(struct call *call, char *result, int capacity, int device) {
    struct context *primary;
    REQUIRE_POINTER(result);
    TRY(device_get(call, device, &primary));
    REQUIRE(capacity > 0 && snprintf(result, (size_t)capacity, "0000:%02X:00.0",
                                     device_attribute(primary, cudaDevAttrPciBusId)) < capacity,
            "the identifier does not fit in %d bytes", capacity);
    return cudaSuccess;
}

cuda_status runtime_device_at_bus_id(struct call *call, int *result, const char *identifier) {
    REQUIRE_POINTER(identifier);
    const char *last_colon = strrchr(identifier, ':'), *first_colon = strchr(identifier, ':');
    REQUIRE(first_colon, "%s is not of the form [domain:]bus:device", identifier);
    long bus = strtol(first_colon == last_colon ? identifier : first_colon + 1, NULL, 16);
    for (unsigned i = 0; i < call->runtime->device_count; i++)
        if (bus == device_attribute(call->runtime->devices[i].primary, cudaDevAttrPciBusId))
            return answer(call, result, (int)i);
    return fail(call, cudaErrorInvalidDevice, "there is no device at %s", identifier);
}

cuda_status runtime_device_can_access_peer(struct call *call, int *result, int device, int peer) {
    TRY(check_device(call, device));
    TRY(check_device(call, peer));
    return answer(call, result, device != peer);
}

cuda_status runtime_device_get_peer_attribute(struct call *call, int *result,
                                              enum cudaDeviceP2PAttr attribute, int source,
                                              int target) {
    REQUIRE_POINTER(result);
    TRY(check_device(call, source));
    TRY(check_device(call, target));
    REQUIRE_ELSE(cudaErrorInvalidDevice, source != target, "a device is not its own peer");
    REQUIRE(attribute >= cudaDevP2PAttrPerformanceRank &&
                attribute <= cudaDevP2PAttrOnlyPartialNativeAtomicSupported,
            "%d is not a cudaDeviceP2PAttr", attribute);
    *result = attribute >= cudaDevP2PAttrAccessSupported &&
              attribute <= cudaDevP2PAttrCudaArrayAccessSupported;
    return cudaSuccess;
}
