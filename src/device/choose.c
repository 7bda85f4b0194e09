// Judges a launch by rules of thumb, and ranks the usual block shapes by them.
//
// Nothing is known here of what the kernel does, so the rules suppose the commonest case: each
// thread reads and writes its own element of a row-major array. The weights follow an H100's
// times for such a kernel under every power-of-two shape.
#include "device/heddle.h"
#include "device/saturate.h"
#include "support/base.h"

enum {
    ELEMENT_BYTES = 4,
    USUAL_THREADS = 256,
    BUSY_SM_THREADS = 128, // a warp on each scheduler: fewer finish no sooner
};

static const double dispatch_clocks = 1.2;   // to start one block, on the whole device
static const double reached_bandwidth = 0.7; // of the peak, with one element a thread

static double above_one(double ratio) {
    return ratio > 1 ? ratio - 1 : 0;
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double idle_threads(const struct heddle_plan *plan) {
    double lanes = (double)heddle_shape_count(plan->grid) * plan->layout.warps * HEDDLE_WARP_SIZE;
    double working = (double)(plan->threads - plan->threads_past_edge);
    return 0.5 * above_one(lanes / larger(working, 1));
}

static double split_warps(const struct heddle_warp_layout *layout) {
    if (layout->sectors == 0) return 0;
    return 0.5 * above_one(layout->sectors / layout->ideal_sectors) +
           0.06 * above_one(layout->lines);
}

// A grid that fits in one wave has all its warps resident, whatever the occupancy.
static double low_occupancy(const struct heddle_plan *plan) {
    return plan->waves.whole > 1 ? 0.3 * above_one(1 / plan->occupancy.fraction) : 0;
}

static double uneven_waves(const struct heddle_device *device, const struct heddle_plan *plan) {
    uint64_t blocks = heddle_shape_count(plan->grid);
    double threads = (double)heddle_shape_count(plan->block);
    double busiest = (double)divide_up(blocks, device->sm_count) * threads;
    double even = (double)blocks / device->sm_count * threads;
    double imbalance = above_one(busiest / larger(even, BUSY_SM_THREADS));
    double tail = plan->waves.whole > 1 ? (double)plan->waves.whole / plan->waves.count : 1;
    return 0.15 * imbalance + 0.05 * above_one(tail);
}

// Registers and barriers are the only signs here of a kernel that does more than copy.
static double small_blocks(const struct heddle_device *device, const struct heddle_kernel *kernel,
                           const struct heddle_plan *plan) {
    double threads = (double)heddle_shape_count(plan->block);
    double overhead = 0.01 * above_one(USUAL_THREADS / threads);
    if (plan->waves.whole <= 1 || !plan->covers) return overhead;
    double work = larger(kernel->registers / 16.0, 1) * (kernel->barriers ? 2 : 1);
    double running =
        threads * work * 2 * ELEMENT_BYTES / ((double)device->bandwidth * reached_bandwidth);
    double starting = dispatch_clocks / (device->clock_khz * 1e3);
    return overhead + above_one(starting / running);
}

static void weigh(const struct heddle_device *device, const struct heddle_kernel *kernel,
                  struct heddle_plan *plan) {
    double *concerns = plan->concerns;
    concerns[HEDDLE_IDLE_THREADS] = idle_threads(plan);
    concerns[HEDDLE_SPLIT_WARPS] = split_warps(&plan->layout);
    concerns[HEDDLE_LOW_OCCUPANCY] = low_occupancy(plan);
    concerns[HEDDLE_UNEVEN_WAVES] = uneven_waves(device, plan);
    concerns[HEDDLE_SMALL_BLOCKS] = small_blocks(device, kernel, plan);
    concerns[HEDDLE_LARGE_BLOCKS] =
        0.065 * above_one((double)heddle_shape_count(plan->block) / USUAL_THREADS);
    concerns[HEDDLE_BARRIER_WAITS] = kernel->barriers ? 0.25 / plan->occupancy.blocks_per_sm : 0;
    concerns[HEDDLE_NEEDS_LOOP] = plan->covers ? 0 : 0.15;
    plan->cost = 1;
    for (int concern = 0; concern < HEDDLE_CONCERN_COUNT; concern++)
        plan->cost *= 1 + concerns[concern];
}

// The largest index along an axis: a loop steps once past the end before it stops.
static uint64_t reach(uint64_t size, uint64_t span, bool loops) {
    return loops ? saturating_add(size, span) : span;
}

struct heddle_plan heddle_judge(const struct heddle_device *device,
                                const struct heddle_kernel *kernel, struct heddle_shape size,
                                struct heddle_shape grid, struct heddle_shape block) {
    struct heddle_plan plan = {.size = size, .grid = grid, .block = block};
    struct heddle_shape span = {saturating_multiply(grid.x, block.x),
                                saturating_multiply(grid.y, block.y),
                                saturating_multiply(grid.z, block.z)};
    struct heddle_shape covered = {min_u64(span.x, size.x), min_u64(span.y, size.y),
                                   min_u64(span.z, size.z)};
    plan.valid = heddle_validate(device, kernel, grid, block, &plan.validity);
    plan.covers = heddle_shape_equal(covered, size);
    plan.threads = heddle_shape_count(span);
    plan.threads_past_edge = plan.threads - heddle_shape_count(covered);
    plan.wide_indices = heddle_shape_count(size) > INT32_MAX ||
                        reach(size.x, span.x, !plan.covers) > INT32_MAX ||
                        reach(size.y, span.y, !plan.covers) > INT32_MAX ||
                        reach(size.z, span.z, !plan.covers) > INT32_MAX;
    plan.layout = heddle_warp_layout_of(size, block, ELEMENT_BYTES);
    if (!plan.valid) return plan;
    plan.occupancy = heddle_occupancy_of(device, kernel, heddle_shape_count(block));
    plan.waves = heddle_waves_of(device, plan.occupancy.blocks_per_sm, heddle_shape_count(grid));
    weigh(device, kernel, &plan);
    return plan;
}

struct ranking {
    const struct heddle_device *device;
    const struct heddle_kernel *kernel;
    struct heddle_shape size;
    struct heddle_plan *plans;
    size_t count, capacity;
};

// Of shapes that cost about the same, the one offered first stays ahead.
static void offer(struct ranking *ranking, struct heddle_shape block) {
    struct heddle_shape grid = heddle_grid_for(ranking->size, block);
    struct heddle_shape most = ranking->device->limits.grid;
    grid = heddle_shape_make(min_u64(grid.x, most.x), min_u64(grid.y, most.y),
                             min_u64(grid.z, most.z));
    if (!heddle_validate(ranking->device, ranking->kernel, grid, block, NULL)) return;
    struct heddle_plan plan =
        heddle_judge(ranking->device, ranking->kernel, ranking->size, grid, block);
    size_t at = ranking->count < ranking->capacity ? ranking->count++ : ranking->capacity;
    for (; at > 0 && ranking->plans[at - 1].cost > plan.cost * 1.002; at--)
        if (at < ranking->capacity) ranking->plans[at] = ranking->plans[at - 1];
    if (at < ranking->capacity) ranking->plans[at] = plan;
}

// Offers the shapes of so many threads, flat before deep and square before wide. The height and
// depth are powers of two, no larger than the array needs. No warp straddles the end of a row,
// unless that is the array's own, and no row is shorter than a sector.
static void offer_shapes(struct ranking *ranking, uint64_t threads) {
    struct heddle_shape size = ranking->size;
    for (uint64_t z = 1; threads % z == 0 && z / 2 < size.z; z *= 2) {
        for (uint64_t y = (threads / z) & -(threads / z); y > 0; y /= 2) {
            uint64_t x = threads / z / y;
            bool tidy = x % HEDDLE_WARP_SIZE == 0 || HEDDLE_WARP_SIZE % x == 0 || x == size.x ||
                        threads < HEDDLE_WARP_SIZE;
            bool wastes_sectors =
                x * ELEMENT_BYTES < HEDDLE_SECTOR_BYTES && x < size.x && y * z > 1;
            if (tidy && !wastes_sectors && y / 2 < size.y)
                offer(ranking, heddle_shape_make(x, y, z));
        }
    }
}

size_t heddle_choose(const struct heddle_device *device, const struct heddle_kernel *kernel,
                     struct heddle_shape size, struct heddle_plan *plans, size_t capacity) {
    static const uint32_t powers_of_two[] = {256, 128, 512, 64, 1024, 32};
    static const uint32_t others[] = {192, 384, 96, 768};
    struct ranking ranking = {device, kernel, size, plans, 0, capacity};
    if (heddle_shape_count(size) == 0) return 0;
    if (heddle_shape_count(kernel->required_block)) {
        offer(&ranking, kernel->required_block);
        return ranking.count;
    }
    for (size_t i = 0; i < COUNT_OF(powers_of_two); i++) offer_shapes(&ranking, powers_of_two[i]);
    // Kernels with barriers often halve their block again and again, which needs a power of two.
    for (size_t i = 0; i < COUNT_OF(others) && !kernel->barriers; i++)
        offer_shapes(&ranking, others[i]);
    if (kernel->max_threads && kernel->max_threads < HEDDLE_WARP_SIZE)
        offer_shapes(&ranking, kernel->max_threads);
    return ranking.count;
}
