// What an emulated device says about itself.
#pragma once

#include "runtime/call.h"

enum { CUDA_VERSION_SERVED = 13000 };

// Of the context's device. The attribute must exist.
int device_attribute(struct context *context, enum cudaDeviceAttr attribute);
uint64_t device_memory_bytes(struct runtime *runtime);
uint64_t device_available_bytes(const struct context *context);

// The primary context of a device that the program names.
cuda_status device_get(struct call *call, int device, struct context **primary);
cuda_status runtime_device_get_attribute(struct call *call, int *result,
                                         enum cudaDeviceAttr attribute, int device);
cuda_status runtime_device_get_uuid(struct call *call, cudaUUID_t *result, int device);
cuda_status runtime_device_get_bus_id(struct call *call, char *result, int capacity, int device);
cuda_status runtime_device_at_bus_id(struct call *call, int *result, const char *identifier);
cuda_status runtime_device_can_access_peer(struct call *call, int *result, int device, int peer);
cuda_status runtime_device_get_peer_attribute(struct call *call, int *result,
                                              enum cudaDeviceP2PAttr attribute, int source,
                                              int target);
