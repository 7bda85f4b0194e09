// Allocations as the runtime's calls see them: with the observer told, and mistakes explained.
#pragma once

#include "cudart/runtime.h"

enum { PITCH_ALIGNMENT = 512 };

cudaError_t allocation_create(const struct allocation *request, struct allocation **allocation);
void allocation_destroy(struct allocation *allocation, const struct host_call *call);
// Frees all that the program allocated.
void allocations_reset(void);

// Finds the allocation that holds all of these bytes, or null if they are the host's pageable
// memory. Fails if they are neither. `role` names the argument: "target", "source".
cudaError_t allocation_of_bytes(uint64_t address, uint64_t size, const char *role,
                                struct allocation **allocation);
// Finds the allocation that begins at the pointer, for a call that frees it. `allowed` has bit
// 1 << kind for each that the call takes.
cudaError_t allocation_to_free(const void *pointer, unsigned allowed,
                               struct allocation **allocation);
// Fails the call, with cudaErrorInvalidValue, for a pointer that is of the wrong kind.
cudaError_t fail_pointer(enum host_mistake mistake, uint64_t address, uint64_t size,
                         const struct error *error);

// What `struct allocation.owner` points to begins with this.
struct allocation_owner {
    // Called in place of allocation_destroy when the program frees the allocation.
    void (*release)(struct allocation *allocation, const struct host_call *call);
    // A graph's memory keeps its record between launches. `taken` tells whether the program has it,
    // going by the calls made so far, not by the work done.
    bool is_graph;
    _Atomic bool taken;
};

// For a call that frees it, now or later. Fails for a graph's memory that the program does not
// have.
cudaError_t allocation_hand_back(struct allocation *allocation);
// Frees it as its owner sees fit.
void allocation_release(struct allocation *allocation, const struct host_call *call);
// The same, as work in a stream.
void allocation_release_in_stream(struct allocation *allocation, const struct host_call *call,
                                  const struct work_order *order);
void pools_reset(void);
