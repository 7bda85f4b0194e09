// The cost model: how long a launch or a copy would take on a GPU, and what limits it.
//
// Its constants were fitted on an H100 by bench/model/refit. Other devices get them scaled by their
// clock, their units and their bandwidth.
#pragma once

#include "device/heddle.h"

enum { COST_DISTANCES = 16 };

// What a launch does, summed over its blocks. All fields are doubles, and all add up. Instructions
// are a guess at the machine's, and count once for each warp.
struct cost_work {
    double issues;
    double floats, integers, doubles, specials, shuffles; // among them
    double tensor;                                        // operations, priced as halves
    double lane_instructions;                             // PTX's, for each active lane
    double spills;                                        // loads and stores that ptxas adds

    // Through the L1 cache, of global, local and texture memory. Lines are counted for each
    // request.
    double load_requests, load_lines, load_sectors;
    double fetched_lines, fetched_sectors; // what its block had not read before
    double rereads[COST_DISTANCES];        // lines that it had, by log2 of the instructions since
    double local_stores;                   // lines
    double store_requests, store_lines, store_sectors;
    double texture_requests;
    double atomic_sectors, atomic_lines; // of global memory
    double atomic_queue, float_queue;    // turns at one address, with integers and with floats
    double crowded_atomics, crowded_passes,
        crowded_stores; // for each KiB, which one slice of L2 serves
    double shared_requests, shared_wavefronts;
    double shared_atomic_passes, shared_retries; // native, and by compare-and-swap
    double constant_addresses, constant_misses;  // beyond one a request
    double barriers;
    double read_bytes, written_bytes, distinct_bytes; // of global memory, as DRAM and L2 hold it

    double path_instructions; // of each block's longest warp
    double longest_path;      // the same, of the longest block alone
    // Each block's longest chain of dependent instructions, and the cached loads that lie on it.
    double chain_cycles, chain_misses, chain_hits;
};

enum { COST_WORK_FIELDS = sizeof(struct cost_work) / sizeof(double) };

void cost_work_add(struct cost_work *sum, const struct cost_work *work, double weight);
// For another way of doing the same, whose sample would only show them less well.
void cost_work_keep_bytes(struct cost_work *work, const struct cost_work *original);
// Stands in where nothing was counted: each thread copies a 4-byte element of a row-major array.
struct cost_work cost_work_of_copying(struct heddle_shape size, struct heddle_shape block);

struct cost_launch {
    struct heddle_kernel kernel;
    uint32_t local_bytes; // of a thread
    uint64_t blocks, block_threads;
    struct cost_work work;
};

enum cost_limit {
    LIMIT_ISSUE,
    LIMIT_INTEGER,
    LIMIT_DOUBLE,
    LIMIT_SPECIAL,
    LIMIT_TENSOR,
    LIMIT_L1,
    LIMIT_CONSTANT,
    LIMIT_L2,
    LIMIT_MEMORY,
    LIMIT_ATOMICS,
    LIMIT_LATENCY,
    LIMIT_DISPATCH,
    LIMIT_LAUNCH,
    LIMIT_COUNT,
};

struct cost_estimate {
    double us;                     // as Nsight Compute's gpu__time_duration
    double floors_us[LIMIT_COUNT]; // how long each alone would take
    enum cost_limit binding;
    double memory_bytes; // moved to and from device memory
};

struct cost_constants {
#define CONSTANT(name, value) double name;
#include "device/cost_constants.def"
#undef CONSTANT
};

extern const struct cost_constants cost_fitted;

struct cost_estimate cost_estimate_with(const struct cost_constants *k,
                                        const struct heddle_device *device,
                                        const struct cost_launch *launch);

static inline struct cost_estimate cost_estimate_of(const struct heddle_device *device,
                                                    const struct cost_launch *launch) {
    return cost_estimate_with(&cost_fitted, device, launch);
}

// Dense operations on halves that an SM's tensor cores do in a cycle; 0 if it has none.
double cost_tensor_rate(const struct heddle_limits *limits);
// Microseconds for one copy between the host and the device.
double cost_copy_us(const struct heddle_device *device, uint64_t bytes, bool to_device,
                    bool pinned);
