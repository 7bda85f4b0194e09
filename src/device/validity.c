// Whether a device accepts a launch, which limits it breaks, and the nearest launch that passes.
#include "device/allocation.h"

#include <inttypes.h>
#include <stdio.h>

enum { BARRIERS_PER_BLOCK = 16 };

// Each reads "BEFORE limit AFTER, not asked".
static const struct {
    const char *name, *before, *after;
} rules[HEDDLE_RULE_COUNT] = {
    [HEDDLE_RULE_EMPTY_BLOCK] = {"empty-block", "a block needs at least",
                                 " thread along each axis"},
    [HEDDLE_RULE_EMPTY_GRID] = {"empty-grid", "a grid needs at least", " block along each axis"},
    [HEDDLE_RULE_THREADS_PER_BLOCK] = {"threads-per-block", "a block holds at most", " threads"},
    [HEDDLE_RULE_BLOCK_X] = {"block-x", "blockDim.x is at most", ""},
    [HEDDLE_RULE_BLOCK_Y] = {"block-y", "blockDim.y is at most", ""},
    [HEDDLE_RULE_BLOCK_Z] = {"block-z", "blockDim.z is at most", ""},
    [HEDDLE_RULE_GRID_X] = {"grid-x", "gridDim.x is at most", ""},
    [HEDDLE_RULE_GRID_Y] = {"grid-y", "gridDim.y is at most", ""},
    [HEDDLE_RULE_GRID_Z] = {"grid-z", "gridDim.z is at most", ""},
    [HEDDLE_RULE_LAUNCH_BOUNDS] = {"launch-bounds", "the kernel's __launch_bounds__ allow at most",
                                   " threads a block"},
    [HEDDLE_RULE_REQUIRED_BLOCK] = {"required-block", "the kernel requires a block of exactly",
                                    " threads along one axis"},
    [HEDDLE_RULE_REGISTERS_PER_THREAD] = {"registers-per-thread", "a thread has at most",
                                          " registers"},
    [HEDDLE_RULE_REGISTERS_PER_BLOCK] = {"registers-per-block", "a block has at most",
                                         " registers"},
    [HEDDLE_RULE_STATIC_SHARED] = {"static-shared", "a block has at most",
                                   " bytes of static shared memory"},
    [HEDDLE_RULE_SHARED_OPT_IN] =
        {"shared-opt-in", "until cudaFuncSetAttribute raises the limit, a block has at most",
         " bytes of shared memory"},
    [HEDDLE_RULE_SHARED_PER_BLOCK] = {"shared-per-block", "a block has at most",
                                      " bytes of shared memory"},
    [HEDDLE_RULE_BARRIERS] = {"barriers", "a block has at most", " barriers"},
};

const char *heddle_rule_name(enum heddle_rule rule) {
    return (size_t)rule < COUNT_OF(rules) ? rules[rule].name : "unknown";
}

int heddle_violation_text(const struct heddle_violation *violation, char *text, size_t capacity) {
    if ((size_t)violation->rule >= COUNT_OF(rules)) return -1;
    return snprintf(text, capacity, "%s %" PRIu64 "%s, not %" PRIu64, rules[violation->rule].before,
                    violation->limit, rules[violation->rule].after, violation->asked);
}

static void violate(struct heddle_validity *validity, enum heddle_rule rule, uint64_t asked,
                    uint64_t limit) {
    validity->violations[validity->count++] = (struct heddle_violation){rule, asked, limit};
}

static bool at_most(struct heddle_validity *validity, enum heddle_rule rule, uint64_t asked,
                    uint64_t limit) {
    if (asked > limit) violate(validity, rule, asked, limit);
    return asked <= limit;
}

static void check_shapes(struct heddle_validity *validity, const struct heddle_limits *limits,
                         struct heddle_shape grid, struct heddle_shape block) {
    if (heddle_shape_count(block) == 0) violate(validity, HEDDLE_RULE_EMPTY_BLOCK, 0, 1);
    if (heddle_shape_count(grid) == 0) violate(validity, HEDDLE_RULE_EMPTY_GRID, 0, 1);
    at_most(validity, HEDDLE_RULE_THREADS_PER_BLOCK, heddle_shape_count(block),
            limits->threads_per_block);
    at_most(validity, HEDDLE_RULE_BLOCK_X, block.x, limits->block.x);
    at_most(validity, HEDDLE_RULE_BLOCK_Y, block.y, limits->block.y);
    at_most(validity, HEDDLE_RULE_BLOCK_Z, block.z, limits->block.z);
    at_most(validity, HEDDLE_RULE_GRID_X, grid.x, limits->grid.x);
    at_most(validity, HEDDLE_RULE_GRID_Y, grid.y, limits->grid.y);
    at_most(validity, HEDDLE_RULE_GRID_Z, grid.z, limits->grid.z);
}

static void check_bounds(struct heddle_validity *validity, const struct heddle_kernel *kernel,
                         struct heddle_shape block) {
    struct heddle_shape required = kernel->required_block;
    if (kernel->max_threads)
        at_most(validity, HEDDLE_RULE_LAUNCH_BOUNDS, heddle_shape_count(block),
                kernel->max_threads);
    if (heddle_shape_count(required) == 0) return;
    if (block.x != required.x)
        violate(validity, HEDDLE_RULE_REQUIRED_BLOCK, block.x, required.x);
    else if (block.y != required.y)
        violate(validity, HEDDLE_RULE_REQUIRED_BLOCK, block.y, required.y);
    else if (block.z != required.z)
        violate(validity, HEDDLE_RULE_REQUIRED_BLOCK, block.z, required.z);
}

static void check_resources(struct heddle_validity *validity, const struct heddle_limits *limits,
                            const struct heddle_kernel *kernel, uint64_t threads) {
    at_most(validity, HEDDLE_RULE_REGISTERS_PER_THREAD, kernel->registers,
            limits->registers_per_thread);
    at_most(validity, HEDDLE_RULE_REGISTERS_PER_BLOCK, registers_charged(limits, kernel, threads),
            limits->registers_per_block);
    if (at_most(validity, HEDDLE_RULE_STATIC_SHARED, kernel->static_shared,
                limits->shared_per_block) &&
        at_most(validity, HEDDLE_RULE_SHARED_PER_BLOCK, shared_asked(kernel),
                limits->shared_per_block_opt_in))
        at_most(validity, HEDDLE_RULE_SHARED_OPT_IN, shared_asked(kernel),
                shared_permitted(limits, kernel));
    at_most(validity, HEDDLE_RULE_BARRIERS, kernel->barriers, BARRIERS_PER_BLOCK);
}

bool heddle_validate(const struct heddle_device *device, const struct heddle_kernel *kernel,
                     struct heddle_shape grid, struct heddle_shape block,
                     struct heddle_validity *validity) {
    struct heddle_validity unwanted;
    if (!validity) validity = &unwanted;
    validity->count = 0;
    check_shapes(validity, &device->limits, grid, block);
    check_bounds(validity, kernel, block);
    check_resources(validity, &device->limits, kernel, heddle_shape_count(block));
    return validity->count == 0;
}

uint32_t heddle_max_block_threads(const struct heddle_device *device,
                                  const struct heddle_kernel *kernel) {
    const struct heddle_limits *limits = &device->limits;
    if (kernel->registers > limits->registers_per_thread) return 0;
    uint64_t threads = limits->threads_per_block;
    while (registers_charged(limits, kernel, threads) > limits->registers_per_block)
        threads -= HEDDLE_WARP_SIZE;
    if (kernel->max_threads) threads = min_u64(threads, kernel->max_threads);
    if (heddle_shape_count(kernel->required_block))
        threads = min_u64(threads, heddle_shape_count(kernel->required_block));
    return (uint32_t)threads;
}

static struct heddle_shape clamp_shape(struct heddle_shape shape, struct heddle_shape most) {
    return heddle_shape_make(min_u64(max_u64(shape.x, 1), most.x),
                             min_u64(max_u64(shape.y, 1), most.y),
                             min_u64(max_u64(shape.z, 1), most.z));
}

// Gives up depth first, then height, so that warps stay whole along x.
static struct heddle_shape shrink_block(struct heddle_shape block, uint64_t threads) {
    block.x = min_u64(block.x, threads);
    block.y = min_u64(block.y, threads / block.x);
    block.z = min_u64(block.z, threads / (block.x * block.y));
    return block;
}

// Doubles one side of the block until the grid fits its limit, if the other sides can make room.
static void grow_side(struct heddle_shape *block, uint64_t *side, uint64_t needed,
                      uint64_t side_limit, uint64_t threads) {
    struct heddle_shape before = *block;
    while (*side < needed) *side *= 2;
    uint64_t *others[] = {&block->z, &block->y, &block->x};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        while (others[i] != side && *others[i] > 1 && heddle_shape_count(*block) > threads)
            *others[i] /= 2;
    if (*side > side_limit || heddle_shape_count(*block) > threads) *block = before;
}

bool heddle_nearest_valid(const struct heddle_device *device, const struct heddle_kernel *kernel,
                          struct heddle_shape *grid, struct heddle_shape *block) {
    const struct heddle_limits *limits = &device->limits;
    uint64_t threads = heddle_max_block_threads(device, kernel);
    if (threads == 0) return false;
    struct heddle_shape span = {saturating_multiply(max_u64(grid->x, 1), max_u64(block->x, 1)),
                                saturating_multiply(max_u64(grid->y, 1), max_u64(block->y, 1)),
                                saturating_multiply(max_u64(grid->z, 1), max_u64(block->z, 1))};
    struct heddle_shape near = kernel->required_block;
    if (heddle_shape_count(near) == 0) {
        struct heddle_shape least = heddle_grid_for(span, limits->grid);
        near = shrink_block(clamp_shape(*block, limits->block), threads);
        grow_side(&near, &near.x, least.x, limits->block.x, threads);
        grow_side(&near, &near.y, least.y, limits->block.y, threads);
        grow_side(&near, &near.z, least.z, limits->block.z, threads);
    }
    struct heddle_shape near_grid = clamp_shape(heddle_grid_for(span, near), limits->grid);
    if (!heddle_validate(device, kernel, near_grid, near, NULL)) return false;
    *grid = near_grid;
    *block = near;
    return true;
}
