// Each unit of a GPU sets a floor under a launch's time, and the highest floors decide it.
#include "device/cost.h"

#include "support/base.h"

#include <math.h>
#include <string.h>

void cost_work_add(struct cost_work *sum, const struct cost_work *work, double weight) {
    double sums[COST_WORK_FIELDS], terms[COST_WORK_FIELDS];
    memcpy(sums, sum, sizeof sums);
    memcpy(terms, work, sizeof terms);
    for (size_t i = 0; i < COST_WORK_FIELDS; i++) sums[i] += weight * terms[i];
    memcpy(sum, sums, sizeof sums);
}

struct cost_work cost_work_of_copying(struct heddle_shape size, struct heddle_shape block) {
    const double instructions = 16;
    struct heddle_warp_layout layout = heddle_warp_layout_of(size, block, sizeof(float));
    double blocks = (double)heddle_shape_count(heddle_grid_for(size, block));
    double warps = blocks * layout.warps;
    double lines = warps * layout.lines, sectors = warps * layout.sectors;
    return (struct cost_work){
        .instructions = warps * instructions,
        .load_lines = lines,
        .fetched_lines = lines,
        .fetched_sectors = sectors,
        .store_lines = lines,
        .store_sectors = sectors,
        .written_sectors = sectors,
        .path_instructions = blocks * instructions,
        .path_loads = blocks,
    };
}

// The constants of the next four functions were fitted by least squares to eight simple kernels
// in every power-of-two shape, on an H100 and an H200. Each function gives an SM's clock cycles.

static double issue_cycles(const struct heddle_limits *limits, const struct cost_work *work) {
    return HEDDLE_WARP_SIZE * fmax(0.911 * work->instructions / limits->fp32_lanes,
                                   work->double_operations / limits->fp64_lanes);
}

// Loads that miss L1, and all stores.
static double l2_cycles(const struct cost_work *work) {
    return 0.98 * work->fetched_lines + 0.597 * work->fetched_sectors + 2.51 * work->store_lines +
           0.813 * work->store_sectors + 0.597 * work->written_sectors + work->atomic_operations;
}

static double memory_cycles(const struct heddle_device *device, const struct cost_launch *launch) {
    double bytes =
        HEDDLE_SECTOR_BYTES * (launch->work.fetched_sectors + launch->work.written_sectors);
    if (launch->footprint_bytes > 0) bytes = fmin(bytes, launch->footprint_bytes);
    if (bytes < (double)device->l2_bytes / 2) return 0;
    return bytes / (0.834 * (double)device->bandwidth) * device->clock_khz * 1e3;
}

// A wave lasts as long as a block waits. A block keeps its place until its last warp is done, which
// wastes more of an SM that holds few.
static double latency_cycles(const struct heddle_device *device, const struct cost_launch *launch,
                             double resident) {
    const struct cost_work *work = &launch->work;
    double blocks = (double)launch->blocks;
    // Later loads are asked for early. The first wait for the slowest of the lines that they need.
    double lines_a_run = work->fetched_lines / fmax(work->path_loads, 1);
    double first_loads = (421 + 88.4 * log2(1 + lines_a_run)) * fmin(work->path_loads, blocks);
    double waits = 8.05 * work->path_instructions + 392 * work->path_loads + 30 * work->barriers;
    return fmax(1, blocks / (device->sm_count * resident)) *
           (418 + (waits + first_loads) / blocks) * (1 + 0.336 / resident);
}

double cost_launch_us(const struct heddle_device *device, const struct cost_launch *launch) {
    const double fixed_us = 2.5, dispatch_cycles = 1.194; // a block: 0.6 ns on an H100
    // Floors of like height add up somewhat, because units never overlap perfectly.
    const double sharpness = 6.23;
    if (launch->blocks == 0) return fixed_us;
    const struct cost_work *work = &launch->work;
    double resident =
        fmax(1, heddle_occupancy_of(device, launch->kernel, launch->block_threads).blocks_per_sm);
    double busiest_share = (double)divide_up(launch->blocks, device->sm_count) /
                           (double)launch->blocks * (1 + 0.107 / resident);
    const double floors[] = {
        busiest_share * issue_cycles(&device->limits, work),
        busiest_share * (1.037 * work->load_lines + work->shared_wavefronts), // L1: one a cycle
        busiest_share * l2_cycles(work),
        memory_cycles(device, launch),
        latency_cycles(device, launch, resident),
    };
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(floors); i++) sum += pow(floors[i], sharpness);
    double cycles = fmax(pow(sum, 1 / sharpness), dispatch_cycles * (double)launch->blocks);
    return fixed_us + cycles / device->clock_khz * 1e3;
}

// Measured on an H200, whose link is PCIe 5. Each earlier generation has half the rate.
double cost_copy_us(const struct heddle_device *device, uint64_t bytes, bool to_device,
                    bool pinned) {
    const double fixed_us = 12;
    uint32_t major = device->limits.major;
    double bytes_a_us = 55e3 / (major >= 9 ? 1 : major == 8 ? 2 : 4);
    // The driver stages pageable memory through a buffer of its own.
    if (!pinned) bytes_a_us = fmin(bytes_a_us, to_device ? 8.7e3 : 14.8e3);
    return fixed_us + (double)bytes / bytes_a_us;
}
