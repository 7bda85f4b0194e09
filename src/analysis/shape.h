// How a register's value varies across the lanes of a warp.
//
// A warp is cut into rows of lanes that share threadIdx.y and threadIdx.z. Unless a value is
// varying, lane i of a row holds base + i * stride, wrapping at the register's width, so the
// generated code keeps only the bases and computes them with scalar instructions.
#pragma once

#include "ir/kernel.h"

enum shape_kind {
    SHAPE_UNSEEN,
    SHAPE_ONE_BASE, // the same for every row
    SHAPE_ROW_BASES,
    SHAPE_VARYING,
};

// The bits that are known hold of each base, whichever lanes are on.
struct shape {
    enum shape_kind kind;
    int64_t stride;
    uint64_t zeros, ones;
    uint32_t limit; // unless zero, each base is less
};

#define VARYING_SHAPE ((struct shape){.kind = SHAPE_VARYING})

struct warp_layout {
    uint32_t block[3]; // zeros for any block shape
    unsigned row_lanes, rows;
    bool merged;    // runs one long row of several blocks
    unsigned along; // the axis of that row; otherwise 0
};

// A result keeps its stride only if this source does not wrap within a row.
struct wrap_guard {
    bool needed, is_signed;
    unsigned source, bits;
};

struct warp_layout warp_layout_of(const uint32_t block[3], bool merged);

// A merged row holds a multiple of this many blocks, unless that would make it too long.
static inline uint32_t merged_blocks_for_whole_warps(uint32_t block_width) {
    return 32 / (uint32_t)min_u64(block_width & -block_width, 32);
}

static inline bool layout_has_whole_warps(const struct warp_layout *layout) {
    return layout->merged || layout->block[0] * layout->block[1] * layout->block[2] >= 32;
}

static inline bool layout_has_partial_warp(const struct warp_layout *layout) {
    return (layout->merged ? layout->block[layout->along]
                           : layout->block[0] * layout->block[1] * layout->block[2]) %
               32 !=
           0;
}

// Of any operand but a register.
struct shape shape_of_invariant(const struct kernel *kernel, const struct warp_layout *layout,
                                const struct ptx_operand *operand);
struct shape shape_plus_offset(struct shape shape, int64_t offset, unsigned bits);
// The shape that all of an instruction's results have.
struct shape shape_of_results(const struct kernel *kernel, const struct warp_layout *layout,
                              const struct ptx_instruction *instruction,
                              const struct shape *sources, struct wrap_guard *guard);
struct shape shape_join(struct shape a, struct shape b);

// Wrapping integer arithmetic with one result that fills its register.
bool instruction_is_plain_integer(const struct ptx_instruction *instruction);
// Whether any shapes of its sources could make the instruction need a wrap guard.
bool shape_may_need_guard(const struct ptx_instruction *instruction);
// Whether the generated code makes this load or store itself, rather than ask the engine.
bool shape_allows_inline_access(const struct kernel *kernel, const struct warp_layout *layout,
                                const struct ptx_instruction *access, struct shape address);

static inline uint64_t shape_largest(struct shape shape) {
    return min_u64(~shape.zeros, (uint64_t)shape.limit - 1);
}

static inline bool shape_is_uniform(struct shape shape) {
    return shape.kind == SHAPE_ONE_BASE && shape.stride == 0;
}

static inline bool shape_base_is_known(struct shape shape) {
    return shape.kind == SHAPE_ONE_BASE && (shape.zeros | shape.ones) == UINT64_MAX;
}

static inline bool shape_is_constant(struct shape shape) {
    return shape_base_is_known(shape) && shape.stride == 0;
}

static inline bool shapes_are_stored_alike(struct shape a, struct shape b) {
    return a.kind == b.kind && a.stride == b.stride;
}

// One range test covers a row's lanes and nearby offsets from its base, each within this distance.
enum { NEAR_BYTES = 16 * 1024 };

static inline bool offsets_are_near(int64_t a, int64_t b) {
    return (uint64_t)a - (uint64_t)b + NEAR_BYTES <= 2 * NEAR_BYTES;
}

// Whether a test at one offset from a base serves another. Local memory is interleaved by words,
// and a stack's end must be found exactly.
static inline bool test_covers(const struct kernel *kernel, enum ptx_space space, int64_t tested,
                               int64_t offset) {
    if (space == PTX_PARAM || !offsets_are_near(tested, offset)) return false;
    int64_t distance = (int64_t)((uint64_t)offset - (uint64_t)tested);
    return space != PTX_LOCAL ||
           (!kernel->has_stack && distance % 4 == 0 && offsets_are_near(distance * 32, 0));
}
