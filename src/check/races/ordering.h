// Happens-before within a launch: which earlier accesses each thread of a block comes after.
//
// A block has one time, which steps at each synchronisation. What a thread knows has four layers,
// and most kernels need only the first two: the time of the last barrier; that of its warp's last
// full __syncwarp; a table of lanes, after a partial one; and a clock, after an acquire.
#pragma once

#include "check/races/clock.h"
#include "check/races/stamp.h"
#include "support/list.h"
#include "support/map.h"

enum { BLOCK_MAX_WARPS = 32, BLOCK_BARRIERS = 16 };
enum scope { SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_COUNT };

// What has been released at each word of memory. A zeroed table is empty.
struct signals {
    struct arena arena;
    struct map by_word;
    LIST_OF(struct clock **) clocks;
};

struct lane_knowledge {
    uint32_t times[WARP_SIZE][WARP_SIZE]; // [lane][other]: comes after its accesses before this
    struct clock *acquired[WARP_SIZE];
};

struct warp_ordering {
    uint32_t time;
    struct lane_knowledge *lanes;      // null until lanes differ
    struct clock *fenced[SCOPE_COUNT]; // what the warp's next strong write releases
};

struct ordering {
    const struct stamp_layout *layout;
    uint64_t block;
    uint32_t threads;
    uint32_t time, barrier_time;
    bool accessed;          // since the time last stepped
    bool has_clocks;        // some lane has acquired or some warp has fenced
    struct clock *acquired; // by every thread
    struct clock *arrivals[BLOCK_BARRIERS];
    struct signals signals;         // within the block
    struct signals *device_signals; // the launch's; null where blocks cannot hear from each other
    struct warp_ordering warps[BLOCK_MAX_WARPS];
};

// What one warp knows at one access. Without `details` it is plain data, good for later use.
struct viewpoint {
    uint64_t block_base;    // the block's bits of a stamp
    uint64_t barrier_bound; // the block's places below this precede the warp
    uint32_t warp, warp_time;
    const struct ordering *details;
};

// The lanes' strong access to one address each.
struct signal_access {
    uint32_t warp, mask;
    const uint64_t *addresses;
    uint32_t size;
    bool shared;
    enum scope scope;
    uint64_t owner; // of shared memory in a cluster: its block, from 1; otherwise zero
};

void signals_release(struct signals *signals);

void ordering_begin(struct ordering *ordering, const struct stamp_layout *layout, uint64_t block,
                    uint32_t threads, struct signals *device_signals);
void ordering_end(struct ordering *ordering);

// Lane 0's stamp for an access that the warp makes now.
static inline uint64_t ordering_stamp(struct ordering *ordering, uint32_t warp, uint32_t site) {
    const struct stamp_layout *layout = ordering->layout;
    ordering->accessed = true;
    return (uint64_t)(site + 1) << layout->site_shift | ordering->block << layout->block_shift |
           (uint64_t)ordering->time << STAMP_THREAD_BITS | warp * WARP_SIZE;
}

static inline struct viewpoint ordering_viewpoint(const struct ordering *ordering, uint32_t warp) {
    bool detailed = ordering->acquired || ordering->warps[warp].lanes ||
                    ordering->time == ordering->layout->last_time;
    return (struct viewpoint){
        .block_base = ordering->block << ordering->layout->block_shift,
        .barrier_bound = (uint64_t)ordering->barrier_time << STAMP_THREAD_BITS,
        .warp = warp,
        .warp_time = ordering->warps[warp].time,
        .details = detailed ? ordering : NULL,
    };
}

// Whether the stamp happens before the lane's access.
bool viewpoint_follows(const struct viewpoint *view, const struct stamp_layout *layout,
                       uint32_t lane, uint64_t stamp);

void ordering_barrier(struct ordering *ordering);
void ordering_sync_warp(struct ordering *ordering, uint32_t warp, uint32_t mask);
// Any collective of lanes, even a shuffle, passes on what they have acquired from outside the warp.
void ordering_share(struct ordering *ordering, uint32_t warp, uint32_t mask);
// A barrier for part of the block: every lane arrives, then those that waited leave.
void ordering_arrive(struct ordering *ordering, uint32_t barrier, uint32_t warp, uint32_t mask);
void ordering_leave(struct ordering *ordering, uint32_t barrier, const uint32_t *waiting);

// Adds to a clock all that the lanes come after, and lets lanes come after a clock.
void ordering_publish(struct ordering *ordering, uint32_t warp, uint32_t mask, struct clock **to);
void ordering_learn(struct ordering *ordering, uint32_t warp, uint32_t mask, struct clock *news);

void ordering_fence(struct ordering *ordering, uint32_t warp, uint32_t mask, enum scope scope);
// A strong write passes on what the warp has fenced; with `all`, whatever its lanes come after.
void ordering_release(struct ordering *ordering, const struct signal_access *access, bool all);
void ordering_acquire(struct ordering *ordering, const struct signal_access *access);
