// What is counted, for one source line or for a whole launch.
#pragma once

#include "binary/resources.h"
#include "device/cost.h"
#include "device/extent.h"
#include "profile/pattern.h"

enum traffic {
    GLOBAL_LOAD,
    GLOBAL_STORE,
    GLOBAL_ATOMIC,
    SHARED_LOAD,
    SHARED_STORE,
    SHARED_ATOMIC,
    LOCAL_LOAD,
    LOCAL_STORE,
    CONSTANT_LOAD,
    TEXTURE_FETCH,
    SURFACE_LOAD,
    SURFACE_STORE, // and reduction
    TRAFFIC_COUNT,
};

static inline bool traffic_is_global(enum traffic traffic) {
    return traffic <= GLOBAL_ATOMIC;
}

static inline bool traffic_is_shared(enum traffic traffic) {
    return traffic >= SHARED_LOAD && traffic <= SHARED_ATOMIC;
}

static inline bool traffic_is_local(enum traffic traffic) {
    return traffic == LOCAL_LOAD || traffic == LOCAL_STORE;
}

// How a GPU lays out an array's texels is not published, so only their bytes are counted.
static inline bool traffic_is_of_texels(enum traffic traffic) {
    return traffic >= TEXTURE_FETCH;
}

static inline bool traffic_is_atomic(enum traffic traffic) {
    return traffic == GLOBAL_ATOMIC || traffic == SHARED_ATOMIC;
}

// "global_load" and so on.
const char *traffic_name(enum traffic traffic);

// Sums over requests.
struct traffic_counts {
    uint64_t requests, lanes, bytes;
    uint64_t units, ideal, lines, collisions, passes; // see struct request_cost
    uint64_t l2_sectors, l2_lines; // sent by atomics, or (estimated) fetched by loads
};

// An instruction, branch or barrier counts once for each warp that runs it.
struct work_counts {
    uint64_t instructions, lanes;
    uint64_t half_operations, float_operations, double_operations;
    uint64_t tensor_operations; // of matrix products, in any type
    uint64_t branches, divergent_branches;
    // In instructions since the block's previous barrier: how far warps were ahead of the last to
    // arrive, and how far that one had to go.
    uint64_t barriers, barrier_wait, barrier_span;
};

// Holds nothing but uint64_t, so that it can be summed and sent as an array.
struct counters {
    struct work_counts work;
    struct traffic_counts traffic[TRAFFIC_COUNT];
};

enum {
    WORK_WORDS = sizeof(struct work_counts) / sizeof(uint64_t),
    TRAFFIC_WORDS = sizeof(struct traffic_counts) / sizeof(uint64_t),
    COUNTER_WORDS = sizeof(struct counters) / sizeof(uint64_t),
};

void counters_add(struct counters *sum, const struct counters *more);
void counters_scale(struct counters *counters, double factor);
void traffic_counts_add(struct traffic_counts *sum, const struct traffic_counts *more);
// Loads and stores together, of global or of shared memory.
struct traffic_counts counters_global(const struct counters *counters);
struct traffic_counts counters_shared(const struct counters *counters);
uint64_t counters_operations(const struct counters *counters);

// Each from 0 to 1, and 1 where there is nothing to count.
double traffic_efficiency(const struct traffic_counts *counts);
double counters_lane_use(const struct counters *counters);
// From 0, where all warps reach each barrier together, towards 1.
double counters_barrier_imbalance(const struct counters *counters);

// The request of a line that wasted most. Of equals it is the first in the lowest block, so it does
// not depend on the workers.
struct request_example {
    uint64_t block;
    uint32_t warp, mask, size;
    uint8_t type;  // enum ptx_type
    bool fragment; // of a matrix: the instruction, not the program, says which lane takes what
    struct request_cost cost;
    uint64_t addresses[WARP_SIZE]; // global ones count from the cache line of the lowest
};

// A line's first divergent branch in the lowest block that has one. Its mask is empty if none.
struct branch_example {
    uint64_t block;
    uint32_t warp, mask, taken;
};

// Whether a request of this cost in this block should replace `example`, which may be null.
bool request_is_worse(enum traffic traffic, struct request_cost cost, uint64_t block,
                      const struct request_example *example);
void branch_example_merge(struct branch_example *kept, const struct branch_example *other);

struct line_profile {
    const char *file; // empty without line information; `line` is then the PTX's
    uint32_t line;
    struct counters counters;
    struct request_example *examples[TRAFFIC_COUNT]; // null where there is no such traffic
    struct branch_example branch;
};

// The grid, with blocks pooled into few enough cells to draw.
struct work_map {
    uint32_t columns, rows;
    uint64_t *blocks, *instructions; // by cell, row after row
};

// One launch, or the sum of several of one kernel and shape.
struct launch_profile {
    const char *kernel; // as the PTX spells it
    uint32_t grid[3], block[3];
    struct kernel_resources resources;
    uint64_t count, failed; // launches, and those of them that ended early
    uint64_t blocks, watched_blocks;
    bool sampled; // the counts are scaled up from the watched blocks
    // Bytes of global memory that the launch spans in reading, plus those in writing: an upper
    // bound on what perfect caches would move.
    uint64_t footprint;
    struct cost_work work; // for the cost model
    // The kernel as ptxas makes it with fewer registers; it has none if that was not tried.
    struct kernel_resources leaner;
    double leaner_spills;

    struct counters total;
    LIST_OF(struct line_profile) lines; // by file and line
    struct work_map map;
};

// Adds the line if it is new, with a copy of `file`. Valid until the next call.
struct line_profile *launch_profile_line(struct arena *arena, struct launch_profile *profile,
                                         const char *file, uint32_t line);
// Keeps a copy of `example` if it is worse than the line's own.
void line_profile_offer(struct arena *arena, struct line_profile *line, enum traffic traffic,
                        const struct request_example *example);

struct work_map work_map_create(struct arena *arena, const uint32_t grid[3]);
size_t work_map_cell(const struct work_map *map, const uint32_t grid[3], uint64_t block);
