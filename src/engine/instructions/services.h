// What a device offers its kernels besides memory: printf, assert, a heap and texture objects.
// The runtime makes one for each device and hands it to every launch. All calls are thread-safe.
#pragma once

#include "engine/instructions/texture.h"

struct memory;

enum services_limit {
    SERVICES_PRINTF_BYTES, // cudaLimitPrintfFifoSize
    SERVICES_HEAP_BYTES,   // cudaLimitMallocHeapSize
};

// The heap is taken from `memory` when a kernel first calls malloc.
struct device_services *services_create(struct memory *memory);
// Discards output that was not flushed.
void services_destroy(struct device_services *services);

// Writes what kernels have printed to stdout, then their failed assertions to stderr. CUDA does so
// at a launch, at any synchronisation or blocking copy, before a callback and at a reset.
void services_flush(struct device_services *services);

uint64_t services_get_limit(struct device_services *services, enum services_limit limit);
// False once a kernel has used what the limit sizes.
bool services_set_limit(struct device_services *services, enum services_limit limit,
                        uint64_t bytes);

// Copies the description and returns a cudaTextureObject_t or cudaSurfaceObject_t; 0 if the device
// has no handle left.
uint64_t services_add_texture(struct device_services *services, const struct texture *texture);
// Null, and false, for a handle that is not in use.
const struct texture *services_find_texture(struct device_services *services, uint64_t handle);
bool services_remove_texture(struct device_services *services, uint64_t handle);

enum heap_place { HEAP_ELSEWHERE, HEAP_IN_BLOCK, HEAP_BETWEEN_BLOCKS };

// Where bytes lie in the heap that kernels' malloc serves from. Unless that is elsewhere, gives the
// block that holds or just precedes the first of them; its size is 0 if there is none.
enum heap_place services_find_heap_block(struct device_services *services, uint64_t address,
                                         uint64_t size, uint64_t *start, uint64_t *block_size);
