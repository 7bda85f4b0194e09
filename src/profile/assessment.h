// What a launch's counts mean on one device: occupancy, waves, the roofline, and where the cost
// lies.
#pragma once

#include "profile/records.h"

// In the precision that keeps the device busy longest.
struct roofline {
    const char *precision; // "half", "single", "double" or "tensor"
    double operations;     // of all the launches
    double peak;           // operations a second
    double ridge;          // the intensity at which memory stops being the limit
    // Operations for each byte: of the footprint, which is what perfect caches would move, and of
    // the sectors requested, which is what no caches would. Zero without operations or bytes.
    double intensity, uncached_intensity;
    double attainable; // operations a second, at `intensity`
    double achieved;   // the same, by the estimated time
    bool memory_bound;
};

struct assessment {
    const struct heddle_device *device;
    const struct launch_profile *profile;
    uint64_t block_threads, grid_blocks;
    struct heddle_occupancy occupancy;
    struct heddle_waves waves;
    struct roofline roofline;
    struct cost_launch launch; // the mean of its repeats
    struct cost_estimate estimate;
    double seconds; // the same, for one launch
    // Costs are cycles of one SM, summed as though nothing overlapped. They serve to rank.
    double cost;
    double memory_price; // device memory's cost, spread over the sectors requested
};

struct assessment assess_launch(const struct heddle_device *device,
                                const struct launch_profile *profile);

// The cost of a line, or of any other part of the launch.
double assessment_cost(const struct assessment *assessment, const struct counters *counters);

// A program's copies beside its work. Times are estimates.
struct balance {
    double copy_seconds[COPY_DIRECTION_COUNT];
    double transfer_seconds; // both ways between host and device
    double kernel_seconds;
    uint64_t operations, bytes_used;
    bool copies_dominate; // never, unless every launch was profiled
};

struct balance assess_program(const struct heddle_device *device,
                              const struct program_profile *program);
