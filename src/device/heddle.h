// libheddle: the arithmetic of CUDA launches, for any NVIDIA GPU, with no GPU at hand.
//
// Usable from C, C++ and the host code of .cu files. No function allocates memory, keeps state or
// needs more than the C library, so all are safe on any thread.
//
//     struct heddle_device device;
//     struct heddle_kernel kernel = {0};
//     struct heddle_plan best;
//     heddle_device_find("rtx4090", &device);
//     heddle_choose(&device, &kernel, heddle_shape_make(1920, 1080, 1), &best, 1);
//     // launch with best.grid and best.block
#ifndef HEDDLE_H
#define HEDDLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HEDDLE_WARP_SIZE = 32, HEDDLE_SECTOR_BYTES = 32, HEDDLE_LINE_BYTES = 128 };

// ---- Shapes

// An extent or a position. Wide enough to hold shapes that no device accepts.
struct heddle_shape {
    uint64_t x, y, z;
};

static inline struct heddle_shape heddle_shape_make(uint64_t x, uint64_t y, uint64_t z) {
    struct heddle_shape shape = {x, y, z};
    return shape;
}

static inline struct heddle_shape heddle_shape_from(const uint32_t xyz[3]) {
    return heddle_shape_make(xyz[0], xyz[1], xyz[2]);
}

// x * y * z, or UINT64_MAX if that overflows.
uint64_t heddle_shape_count(struct heddle_shape shape);
bool heddle_shape_equal(struct heddle_shape a, struct heddle_shape b);
// The smallest grid of such blocks that has a thread for each element.
struct heddle_shape heddle_grid_for(struct heddle_shape size, struct heddle_shape block);

// ---- Devices

// What all GPUs of one compute capability share. Sizes are in bytes.
struct heddle_limits {
    uint32_t major, minor;
    const char *architecture; // "Hopper"
    uint32_t threads_per_block;
    struct heddle_shape block, grid;
    uint32_t threads_per_sm, blocks_per_sm;
    uint32_t barriers_per_sm; // 0 where barriers never limit occupancy
    uint32_t registers_per_thread, registers_per_block, registers_per_sm;
    uint32_t register_unit; // a warp's registers are rounded up to a multiple of this
    uint32_t schedulers;    // each has an equal part of the SM's registers
    uint32_t shared_per_block, shared_per_block_opt_in, shared_per_sm;
    uint32_t shared_reserved; // what the system adds to each block
    uint32_t shared_unit;     // a block's shared memory is rounded up to a multiple of this
    uint32_t constant_bytes;
    uint32_t fp32_lanes, fp64_lanes; // results for each SM and clock
    const char *source;              // where these figures come from
};

struct heddle_device {
    const char *name; // as --device takes it: "h100", or "sm_90" for a bare capability
    char title[96];   // as the driver reports it: "NVIDIA H100 80GB HBM3"
    // A bare capability borrows the figures below from this product. Null for a product.
    const char *model;
    struct heddle_limits limits;
    uint32_t sm_count;
    uint32_t clock_khz, memory_clock_khz, memory_bus_bits;
    uint64_t bandwidth; // peak bytes a second
    uint64_t memory_bytes, l2_bytes;
    bool integrated;    // shares the host's memory
    const char *source; // where the product's figures come from
};

// Takes a product ("h100", "GeForce RTX 4090") or a capability ("sm_86", "8.6"). Case, spaces,
// dashes and a leading "NVIDIA", "GeForce" or "Tesla" do not matter. False if it is unknown.
bool heddle_device_find(const char *name, struct heddle_device *device);
// The bare capability major.minor. False if it is unknown.
bool heddle_device_of_capability(uint32_t major, uint32_t minor, struct heddle_device *device);
// Lists the products, then the capabilities. False past the last.
bool heddle_device_at(size_t index, struct heddle_device *device);
// Stores the known names that are most like `name`, nearest first, and returns how many.
size_t heddle_device_suggest(const char *name, const char **names, size_t capacity);

// 90 for sm_90.
static inline uint32_t heddle_device_architecture(const struct heddle_device *device) {
    return device->limits.major * 10 + device->limits.minor;
}

// ---- Kernels

// What a kernel asks of the device. All zeros describe a kernel that asks for nothing.
struct heddle_kernel {
    uint32_t registers;                     // for each thread
    uint64_t static_shared, dynamic_shared; // bytes for each block
    uint32_t barriers;                      // named barriers; __syncthreads alone uses one
    uint32_t max_threads;                   // from __launch_bounds__, or 0
    struct heddle_shape required_block;     // from .reqntid, or zeros
    // cudaFuncAttributeMaxDynamicSharedMemorySize, if the program sets it.
    bool has_dynamic_shared_limit;
    uint64_t dynamic_shared_limit;
    // cudaFuncAttributePreferredSharedMemoryCarveout, if the program sets it. From 7.0 on.
    bool has_carveout;
    uint32_t carveout_percent;
};

// ---- Validity

enum heddle_rule {
    HEDDLE_RULE_EMPTY_BLOCK,
    HEDDLE_RULE_EMPTY_GRID,
    HEDDLE_RULE_THREADS_PER_BLOCK,
    HEDDLE_RULE_BLOCK_X,
    HEDDLE_RULE_BLOCK_Y,
    HEDDLE_RULE_BLOCK_Z,
    HEDDLE_RULE_GRID_X,
    HEDDLE_RULE_GRID_Y,
    HEDDLE_RULE_GRID_Z,
    HEDDLE_RULE_LAUNCH_BOUNDS,
    HEDDLE_RULE_REQUIRED_BLOCK,
    HEDDLE_RULE_REGISTERS_PER_THREAD,
    HEDDLE_RULE_REGISTERS_PER_BLOCK, // CUDA answers cudaErrorLaunchOutOfResources
    HEDDLE_RULE_STATIC_SHARED,
    HEDDLE_RULE_SHARED_OPT_IN, // it would fit, had the program raised the kernel's limit
    HEDDLE_RULE_SHARED_PER_BLOCK,
    HEDDLE_RULE_BARRIERS,
    HEDDLE_RULE_COUNT,
};

struct heddle_violation {
    enum heddle_rule rule;
    uint64_t asked, limit;
};

struct heddle_validity {
    size_t count; // 0 for a launch that the device accepts
    struct heddle_violation violations[HEDDLE_RULE_COUNT];
};

// True if the device accepts the launch. `validity`, unless null, gets every broken limit.
bool heddle_validate(const struct heddle_device *device, const struct heddle_kernel *kernel,
                     struct heddle_shape grid, struct heddle_shape block,
                     struct heddle_validity *validity);
// "threads-per-block", "grid-y" and so on.
const char *heddle_rule_name(enum heddle_rule rule);
// Writes "a block holds at most 1024 threads, not 2048" or the like, as snprintf does.
int heddle_violation_text(const struct heddle_violation *violation, char *text, size_t capacity);
// The most threads that a block of this kernel may have; 0 if none can run.
uint32_t heddle_max_block_threads(const struct heddle_device *device,
                                  const struct heddle_kernel *kernel);
// Changes a launch to the nearest that the device accepts, with at least as many threads along
// each axis where the grid's limits allow. False if the kernel fails under every shape.
bool heddle_nearest_valid(const struct heddle_device *device, const struct heddle_kernel *kernel,
                          struct heddle_shape *grid, struct heddle_shape *block);

// ---- Occupancy and waves

enum heddle_resource {
    HEDDLE_THREADS,
    HEDDLE_BLOCKS,
    HEDDLE_REGISTERS,
    HEDDLE_SHARED_MEMORY,
    HEDDLE_BARRIERS,
    HEDDLE_RESOURCE_COUNT,
};

#define HEDDLE_UNLIMITED UINT32_MAX

struct heddle_occupancy {
    uint32_t blocks_per_sm, warps_per_sm; // resident at once; 0 if a block does not fit
    double fraction;                      // of the warps that an SM can hold, from 0 to 1
    // How many blocks each resource alone would allow, or HEDDLE_UNLIMITED.
    uint32_t allowed[HEDDLE_RESOURCE_COUNT];
    uint32_t limiters; // has bit 1 << resource for each that allows no more than blocks_per_sm
    uint64_t registers_per_block, shared_per_block; // as allocated, after rounding
};

struct heddle_occupancy heddle_occupancy_of(const struct heddle_device *device,
                                            const struct heddle_kernel *kernel,
                                            uint64_t block_threads);
// "threads", "blocks", "registers", "shared-memory" or "barriers".
const char *heddle_resource_name(enum heddle_resource resource);
// The largest block that keeps the most threads resident, as cudaOccupancyMaxPotentialBlockSize
// chooses; 0 if none fits. It is seldom the fastest: see heddle_choose.
uint32_t heddle_fullest_block(const struct heddle_device *device,
                              const struct heddle_kernel *kernel);
// The most dynamic shared memory that still lets `blocks` such blocks share an SM. False if they
// do not fit even with none.
bool heddle_spare_shared(const struct heddle_device *device, const struct heddle_kernel *kernel,
                         uint64_t block_threads, uint32_t blocks, uint64_t *bytes);

// A wave is as many blocks as the whole device holds at once.
struct heddle_waves {
    uint64_t blocks_per_wave;
    double count;         // blocks / blocks_per_wave, as Nsight Compute reports it
    uint64_t whole;       // the same, rounded up
    uint64_t last_blocks; // in the last wave
    double last_fill;     // above 0, up to 1
};

// All zeros if either count is 0.
struct heddle_waves heddle_waves_of(const struct heddle_device *device, uint32_t blocks_per_sm,
                                    uint64_t blocks);

// How many clusters of `cluster_blocks` the device holds at once, as cudaOccupancyMaxActiveClusters
// counts them. A cluster stays within one group of SMs, and cards of one model differ a little in
// their groups. Zero before compute capability 9.0.
uint64_t heddle_active_clusters(const struct heddle_device *device, uint32_t blocks_per_sm,
                                uint32_t cluster_blocks);
// The waves of a launch that has such clusters.
struct heddle_waves heddle_cluster_waves_of(const struct heddle_device *device,
                                            uint32_t blocks_per_sm, uint32_t cluster_blocks,
                                            uint64_t blocks);

// ---- Index maps

// One thread of a launch, under the usual index blockIdx * blockDim + threadIdx.
struct heddle_place {
    struct heddle_shape element, block, thread; // the global index, blockIdx and threadIdx
    uint32_t warp, lane;                        // within the block
};

// The block must not be empty.
struct heddle_place heddle_place_of_element(struct heddle_shape block_shape,
                                            struct heddle_shape element);
struct heddle_place heddle_place_of_thread(struct heddle_shape block_shape,
                                           struct heddle_shape block, struct heddle_shape thread);
struct heddle_place heddle_place_of_lane(struct heddle_shape block_shape, struct heddle_shape block,
                                         uint32_t warp, uint32_t lane);
// Between a position and its number, x varying fastest: (z * extent.y + y) * extent.x + x.
uint64_t heddle_flatten(struct heddle_shape extent, struct heddle_shape position);
struct heddle_shape heddle_unflatten(struct heddle_shape extent, uint64_t index);

// ---- Judging and choosing

// How a block's warps lie on a row-major array of which each thread touches its own element.
struct heddle_warp_layout {
    uint32_t warps;      // in a block
    uint32_t idle_lanes; // in its last warp
    uint32_t rows;       // the most rows that one warp touches
    // For each request, on average: 32-byte sectors, the fewest sectors that could hold the same
    // bytes, and 128-byte cache lines.
    double sectors, ideal_sectors, lines;
};

// All zeros for a block that is empty or has more than 1024 threads.
struct heddle_warp_layout heddle_warp_layout_of(struct heddle_shape size, struct heddle_shape block,
                                                uint32_t element_bytes);

// What counts against a shape.
enum heddle_concern {
    HEDDLE_IDLE_THREADS,  // threads past the edge, and idle lanes in partial warps
    HEDDLE_SPLIT_WARPS,   // warps that lie across rows
    HEDDLE_LOW_OCCUPANCY, // too few resident warps to hide latency
    HEDDLE_UNEVEN_WAVES,  // SMs that idle during the last wave, or get no block at all
    HEDDLE_SMALL_BLOCKS,  // so many blocks that starting them takes longer than running them
    HEDDLE_LARGE_BLOCKS,  // blocks that hold much of an SM until their slowest warp is done
    HEDDLE_BARRIER_WAITS, // few other blocks to run while one waits at a barrier
    HEDDLE_NEEDS_LOOP,    // fewer threads than elements
    HEDDLE_CONCERN_COUNT,
};

struct heddle_plan {
    struct heddle_shape size, grid, block;
    bool valid; // if not, occupancy, waves and cost say nothing
    struct heddle_validity validity;
    bool covers;                      // has a thread for each element; if not, the kernel must loop
    bool wide_indices;                // a 32-bit signed index would overflow
    uint64_t threads;                 // launched; counts stop at UINT64_MAX
    uint64_t threads_past_edge;       // with no element
    struct heddle_warp_layout layout; // for 4-byte elements
    struct heddle_occupancy occupancy;
    struct heddle_waves waves;
    // Rules of thumb, for ranking only: each concern is 0 or more, and the cost is the product of
    // one plus each. A cost of 1 has nothing against it.
    double concerns[HEDDLE_CONCERN_COUNT];
    double cost;
};

// Judges one launch over `size` elements.
struct heddle_plan heddle_judge(const struct heddle_device *device,
                                const struct heddle_kernel *kernel, struct heddle_shape size,
                                struct heddle_shape grid, struct heddle_shape block);
// Stores the best valid launches over `size` elements, best first, and returns how many; 0 if the
// kernel cannot run. A grid that would pass the device's limits is cut short, so check `covers`.
size_t heddle_choose(const struct heddle_device *device, const struct heddle_kernel *kernel,
                     struct heddle_shape size, struct heddle_plan *plans, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
