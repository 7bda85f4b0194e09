// Allocations as the runtime's calls see them: with the observer told, and mistakes explained.
#pragma once

#include "runtime/call.h"

enum { PITCH_ALIGNMENT = 512 };
enum { RESERVATION_BYTES = 32 << 20 }; // the step in which pools and graphs take memory

cuda_status allocation_create(struct call *call, const struct allocation *request,
                              struct allocation **allocation);
void allocation_destroy(struct allocation *allocation, const struct host_call *site);
// Frees all that the program allocated in the context, but for pools' memory.
void allocations_reset(struct call *call);

// Finds the allocation that holds all of these bytes, or null if they are the host's pageable
// memory. Fails if they are neither. `role` names the argument: "target", "source".
cuda_status allocation_of_bytes(struct call *call, uint64_t address, uint64_t size,
                                const char *role, struct allocation **allocation);
// Finds the allocation that begins at the pointer, for a call that frees it. `allowed` has bit
// 1 << kind for each that the call takes.
cuda_status allocation_to_free(struct call *call, const void *pointer, unsigned allowed,
                               struct allocation **allocation);
// Fails the call, with cudaErrorInvalidValue, for a pointer that is of the wrong kind.
cuda_status fail_pointer(struct call *call, enum host_mistake mistake, uint64_t address,
                         uint64_t size, const struct error *error);

// What `struct allocation.owner` points to begins with this.
struct allocation_owner {
    // Called in place of allocation_destroy when the program frees the allocation.
    void (*release)(struct allocation *allocation, const struct host_call *site);
    // If not null, called as soon as the program asks for that, now or in a stream.
    void (*hand_back)(struct allocation *allocation);
    // If not null, tells which parts exist.
    bool (*is_usable)(const struct allocation *allocation, uint64_t address, uint64_t size);
    // A graph's memory keeps its record between launches. `taken` tells whether the program has it,
    // going by the calls made so far, not by the work done.
    bool is_graph;
    _Atomic bool taken;
    _Atomic uint32_t accessors; // a bit for each device that was given access
};

// For a call that frees it, now or later. Fails for a graph's memory that the program does not
// have.
cuda_status allocation_hand_back(struct call *call, struct allocation *allocation);
// Frees it as its owner sees fit.
void allocation_release(struct allocation *allocation, const struct host_call *site);
// The same, as work in a stream.
void allocation_release_in_stream(struct allocation *allocation, const struct host_call *site,
                                  const struct work_order *order);
// Whether the program may use it, going by the calls made so far.
bool allocation_is_live(const struct allocation *allocation);
bool allocation_is_pooled(const struct allocation *allocation);
// Null unless the allocation came from a pool that still exists.
cudaMemPool_t allocation_pool(const struct allocation *allocation);

struct pool_registry *pool_registry_create(void);
struct advice_book *advice_book_create(void);
