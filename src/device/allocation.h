// How a device sets registers and shared memory aside for a block. Validity and occupancy agree
// because both ask here.
#pragma once

#include "device/heddle.h"
#include "device/saturate.h"
#include "support/base.h"

static inline uint64_t registers_of_warp(const struct heddle_limits *limits,
                                         const struct heddle_kernel *kernel) {
    return round_up((uint64_t)kernel->registers * HEDDLE_WARP_SIZE, limits->register_unit);
}

// What counts against registers_per_block. The hardware reckons as if the block had equally many
// warps on each of four schedulers, even on 6.0, which has two.
static inline uint64_t registers_charged(const struct heddle_limits *limits,
                                         const struct heddle_kernel *kernel, uint64_t threads) {
    uint64_t warps = round_up(divide_up(threads, HEDDLE_WARP_SIZE), 4);
    return saturating_multiply(registers_of_warp(limits, kernel), warps);
}

static inline uint64_t shared_asked(const struct heddle_kernel *kernel) {
    return saturating_add(kernel->static_shared, kernel->dynamic_shared);
}

// The most static and dynamic shared memory that a block of this kernel may have.
static inline uint64_t shared_permitted(const struct heddle_limits *limits,
                                        const struct heddle_kernel *kernel) {
    if (!kernel->has_dynamic_shared_limit) return limits->shared_per_block;
    return min_u64(saturating_add(kernel->static_shared, kernel->dynamic_shared_limit),
                   limits->shared_per_block_opt_in);
}
