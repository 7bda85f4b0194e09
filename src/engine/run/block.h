// A block that a worker is running, with its warps.
#pragma once

#include "abi/state.h"
#include "cache/cache.h"
#include "engine/account.h"
#include "engine/instruction.h"
#include "engine/observer.h"
#include "engine/trials.h"
#include "ir/windows.h"

#include <emmintrin.h>
#include <setjmp.h>
#include <string.h>

enum { BARRIER_COUNT = 16 };

struct parked_lanes {
    uint32_t basic_block, mask;
};

// Every live lane is running, parked (ready to run), or in one of the three waiting sets.
struct warp {
    struct abi_warp *state;
    struct block *block;
    uint32_t index;

    uint32_t at_barrier, at_collective, polling;
    uint32_t at_cluster; // have arrived at the cluster's barrier, which has not opened yet
    uint32_t answered;   // parked at a collective whose results are in `stash`
    uint32_t
        members; // of the collective being held: the lanes that its mask names and that are here
    uint32_t true_votes, votes;            // at the barrier that it last passed
    struct parked_lanes parked[WARP_SIZE]; // behind the earliest; the latest first
    uint32_t resume_at[WARP_SIZE];         // of each waiting lane
    uint32_t named[WARP_SIZE];             // its member mask, or its barrier's number
    union abi_lanes *stash;                // operands of the lanes at a collective
};

struct barrier {
    uint32_t threads;  // that have arrived
    uint32_t expected; // zero for the whole block
    uint32_t true_votes;
    uint32_t arrived[ABI_MAX_WARPS], waiting[ABI_MAX_WARPS];
};

// Pages that are mapped as they are touched.
struct lazy_pages {
    char *start;
    size_t size;
};

struct block {
    struct abi_block abi;
    struct job *job;
    const struct compiled_kernel *prepared; // what the memory below is laid out for
    const struct compiled_kernel *running;
    bool fast;
    uint64_t index;
    uint32_t numbered_for[3]; // the shape that abi.thread_index describes
    uint32_t warp_count, live_threads;
    uint64_t turns, most_turns; // of a grid-stride loop: so far, and in any block of the launch
    uint32_t rank;              // in its cluster
    bool has_cluster_arrivals;
    struct block *members[MAX_CLUSTER_BLOCKS]; // of its cluster, by rank; null once they have ended
    uint32_t barriers_in_use;                  // a bit for each
    const struct observer *observer;           // never null
    void *watch;                               // null if unwatched
    jmp_buf *escape;                           // where a fault goes
    struct block *next;                        // in a pool, or among a worker's resident blocks
    struct lazy_pages states, shared, local, frame, log;
    struct warp warps[ABI_MAX_WARPS];
    struct barrier barriers[BARRIER_COUNT];
    const struct abi_site *waiting_sites[ABI_MAX_THREADS];
    bool has_late_sums;
    struct rival_trial trial;
};

enum block_status {
    BLOCK_DONE,
    BLOCK_POLLING, // may be waiting for another block
    BLOCK_TAKING_TURNS,
};

static inline const struct abi_site **warp_waiting_sites(struct warp *warp) {
    return &warp->block->waiting_sites[warp->index * WARP_SIZE];
}

static inline void call_run(struct warp_call call) {
    const struct compiled_kernel *kernel = call.warp->block->running;
    // Loaded apart, since GCC reads an atomic pointer plainly where it is subscripted.
    const struct site_plan *plans = kernel->plans;
    const struct site_plan *plan =
        &plans[call.site - ABI_TABLE(kernel->description, struct abi_site, sites)];
    call.notes = plan->notes;
    plan->handler(&call);
}

static inline unsigned first_lane(uint32_t mask) {
    return (unsigned)__builtin_ctz(mask);
}

static inline unsigned lane_count(uint32_t mask) {
    return (unsigned)__builtin_popcount(mask);
}

// The lanes of `mask` whose value equals that of its first.
static inline uint32_t lanes_like_first(const uint32_t *values, uint32_t mask) {
    __m128i first = _mm_set1_epi32((int32_t)values[first_lane(mask)]);
    uint32_t alike = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 4) {
        __m128i same = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)(values + lane)), first);
        alike |= (uint32_t)_mm_movemask_ps(_mm_castsi128_ps(same)) << lane;
    }
    return alike & mask;
}

// account.c
void account_add(struct launch_account *account, enum account_cause cause,
                 const struct abi_location *location, const struct abi_site *site);

// block.c
struct block *block_create(void);
void block_start(struct block *block, uint64_t index);
void block_finish(struct block *block);
// Drops whatever a block that did not finish was waiting for.
void block_abandon(struct block *block);

// placement.c
void placement_number_threads(struct block *block);
// Returns how many threads the block has.
uint32_t placement_place(struct block *block, uint64_t index);

// cluster.c
// The grid's index of a cluster's block. Where only some blocks are to run, `cluster` is one of
// them.
uint64_t cluster_block_index(const struct job *job, uint64_t cluster, uint32_t rank);
bool cluster_is_first_chosen(const struct job *job, uint64_t block_index);
// Returns whether the block was the last of its cluster.
bool cluster_leave(struct block *block);
// Between runs of its blocks. Returns whether the barrier opened.
bool cluster_open_barrier(const struct block *block);
instruction_handler cluster_arrive, cluster_test;
// The block that holds a shared address, which has had its own block's rank taken away.
struct block *cluster_owner(const struct warp_call *call, unsigned lane, uint64_t address);
// Takes the rank away, for the instructions whose compiled code does not.
static inline uint64_t cluster_relative(const struct block *block, uint64_t address) {
    return (uint32_t)(address -
                      (block->running->description->maps_ranks ? block->rank << RANK_SHIFT : 0));
}

// bypass.c: given how often each thread stores its outputs.
void bypass_decide(struct block *block, uint64_t turns);

// schedule.c
enum block_status block_run(struct block *block);
// The lanes wait for the general tier, which takes the block once the fast one is done with the
// rest.
void block_hand_over(struct warp *warp, const struct abi_site *site, uint32_t mask);

// serve.c
const struct abi_texture *serve_texture(struct abi_block *abi, uint64_t handle);
void serve_warp(struct abi_block *abi, const struct abi_site *site, uint32_t mask,
                union abi_lanes *operands, uint32_t first_thread, uint32_t site_number);
void serve_gang(struct abi_block *abi, const struct abi_site *site, union abi_lanes *operands);

// lanes.c
void warp_park(struct abi_warp *state, uint32_t basic_block, uint32_t mask);
uint32_t warp_take_next(struct abi_warp *state, uint32_t basic_block, uint32_t mask);
void warp_retire(struct abi_warp *state, uint32_t mask);
void warp_wait(struct warp *warp, uint32_t mask, uint32_t resume_at, const struct abi_site *site);
// Parks waiting lanes where each is to resume.
void warp_wake(struct warp *warp, uint32_t mask);

// barrier.c
void barrier_arrive(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                    union abi_lanes *operands, uint32_t next);
void barrier_release_complete(struct block *block);

// collective.c
uint32_t collective_arrive(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                           union abi_lanes *operands);
void collective_release_complete(struct warp *warp);

// execute.c
void warp_execute(struct abi_warp *state, const struct abi_site *site, uint32_t mask,
                  union abi_lanes *operands);
instruction_handler *handler_of(const struct abi_site *site, void *notes);
// The lane that each lane of a shuffle reads and, unless null, whether that was in range.
void shuffle_sources(const struct warp_call *call, uint8_t *sources, uint32_t *in_range);

// atomic.c

// fault.c
_Noreturn void block_fail(struct block *block, enum launch_outcome outcome,
                          const struct abi_location *where, const struct error *error);
_Noreturn void block_report_interrupt(struct block *block, const struct abi_location *where);
_Noreturn void block_report_deadlock(struct block *block);
_Noreturn void access_fault(const struct warp_call *call, unsigned lane, enum access_kind kind,
                            enum ptx_space space, uint64_t address, uint32_t size);
