// Follows one block closely, for the cost model: what it reuses, and how long it would take with an
// SM to itself. That is too slow to do for every block, so a few stand for all.
#pragma once

#include "binary/resources.h"
#include "profile/pattern.h"
#include "profile/reuse.h"

// A time along a warp's schedule, and the loads that lie on the longest chain up to it.
struct moment {
    float cycles; // with NOMINAL_MISS_CYCLES for each miss
    float misses, hits;
};

enum { NOMINAL_MISS_CYCLES = 300 };

struct followed_block {
    struct reuse reuse;
    struct fetch *fetches; // by site
    struct moment end;
    uint64_t loads; // requests that could miss a cache
    uint64_t span;  // the instructions of its path that were followed
};

struct follower;

// Only 32-bit integers have atomics of their own in shared memory; the rest compare and swap.
static inline bool shared_atomic_retries(const struct ptx_form *form) {
    bool swaps = ptx_has(form, PTX_MOD_CAS) || ptx_has(form, PTX_MOD_EXCH);
    return !swaps && (ptx_type_is_float(form->types[0]) || ptx_type_bits(form->types[0]) != 32);
}

// Fills in `result` by the time of follower_finish.
struct follower *follower_start(const struct abi_kernel *kernel,
                                const struct kernel_resources *resources, uint32_t warp_count,
                                struct followed_block *result);
// An access comes before the run of its basic block.
void follower_access(struct follower *follower, const struct warp_access *access);
void follower_ran(struct follower *follower, uint32_t index, uint32_t basic_block,
                  uint32_t instructions);
void follower_barrier(struct follower *follower, const struct barrier_collective *collective);
void follower_finish(struct follower *follower);
void followed_block_release(struct followed_block *block);
