// The cost model: how long a launch or a copy would take on a GPU.
//
// It is meant to rank shapes of one kernel. Its constants were fitted on Hopper GPUs, and are
// scaled to other devices by their clock, SM count and bandwidth.
#pragma once

#include "device/heddle.h"

// What a launch does, summed over its blocks. All fields are doubles, and all add up.
struct cost_work {
    double instructions;      // issued, one for each warp
    double lane_instructions; // the same, one for each active lane
    double double_operations; // in double precision, one for each warp
    double load_lines;        // 128-byte lines of global memory, counted for each request
    // Lines and 32-byte sectors, counted once for each block: what its L1 cache cannot serve.
    double fetched_lines, fetched_sectors;
    double store_lines, store_sectors; // counted for each request, atomics included
    double written_sectors;            // counted once for each block
    double atomic_operations;          // on global memory; those on one address take turns
    double shared_wavefronts;
    double barriers;          // one for each block
    double path_instructions; // of each block's longest warp
    double path_loads;        // runs of loads that such a warp waits for
};

enum { COST_WORK_FIELDS = sizeof(struct cost_work) / sizeof(double) };

void cost_work_add(struct cost_work *sum, const struct cost_work *work, double weight);
// Stands in where nothing was counted: each thread copies a 4-byte element of a row-major array.
struct cost_work cost_work_of_copying(struct heddle_shape size, struct heddle_shape block);

struct cost_launch {
    const struct heddle_kernel *kernel;
    uint64_t blocks, block_threads;
    struct cost_work work;
    double footprint_bytes; // the most that the launch can need to move to and from device memory
};

// Microseconds between two events around the launch.
double cost_launch_us(const struct heddle_device *device, const struct cost_launch *launch);
// Microseconds for one copy between the host and the device.
double cost_copy_us(const struct heddle_device *device, uint64_t bytes, bool to_device,
                    bool pinned);
