// Which other grids and blocks make a kernel do exactly what one launch of it does.
//
// The answers are conservative: a shape is allowed only with a proof. They assume that the kernel
// has no data race between its threads.
#pragma once

#include "device/extent.h"
#include "device/heddle.h"
#include "ptx/program.h"

struct kernel;
struct register_analysis;

// Completes "the kernel ...", such as "uses shared memory". Null text means that there is none.
struct shape_reason {
    const char *text;
    const char *file; // null without line information
    uint32_t line;
};

// Global memory that a kernel reaches through one pointer argument or one variable.
struct array_use {
    const struct ptx_variable *variable; // null for an argument
    uint32_t argument_offset;
    double read_bytes, written_bytes; // for each thread; infinite for an access in a loop
    bool holds_targets;               // pointers that the kernel loads, and writes through
};

// What holds for every launch of a kernel.
struct shape_facts {
    struct kernel *kernel;
    struct shape_reason tie;          // to the whole shape
    struct shape_reason axis_ties[3]; // to the grid's and the block's length along one axis
    bool reads_extent[3];             // blockDim * gridDim matters along this axis
    struct shape_reason irreversible; // has an effect that restoring memory does not undo
    bool communicates;                // may wait for, or signal, another block or the host
    enum ptx_type float_atomics;      // PTX_F32 or PTX_F64 if sums depend on the threads' order
    LIST_OF(struct array_use) arrays;
    const struct register_analysis *registers; // whose roots are the `arrays`
    bool reads_elsewhere, writes_elsewhere;    // through a pointer that is not among `arrays`
    bool writes_anywhere;                      // through one that was not loaded from them either
};

// The facts live in the arena, and point into the program. Their kernel is never freed.
bool shape_facts_of(struct arena *arena, struct ptx_program *program, struct ptx_function *function,
                    struct shape_facts *facts, struct error *error);

struct launch_shape {
    uint32_t grid[3], block[3];
};

static inline uint64_t shape_extent(const struct launch_shape *shape, unsigned axis) {
    return (uint64_t)shape->grid[axis] * shape->block[axis];
}

static inline uint64_t shape_threads(const struct launch_shape *shape) {
    return extent_count(shape->block);
}

static inline uint64_t shape_blocks(const struct launch_shape *shape) {
    return extent_count(shape->grid);
}

enum axis_equivalence {
    AXIS_FIXED,   // grid and block must stay
    AXIS_EXACT,   // any block, with the same number of threads in all
    AXIS_GUARDED, // any block: threads from `busy` on do nothing
    AXIS_STRIDED, // any block and grid: threads loop over `busy` indices
};

static inline bool axes_stride(const enum axis_equivalence axes[3]) {
    return axes[0] == AXIS_STRIDED || axes[1] == AXIS_STRIDED || axes[2] == AXIS_STRIDED;
}

// What holds for one launch, given its arguments.
struct shape_equivalence {
    const struct shape_facts *facts;
    struct launch_shape original;
    const uint8_t *arguments;
    enum axis_equivalence axes[3];
    uint64_t busy[3];
    struct shape_reason limit; // why some axis is less free than it might be
};

struct shape_equivalence shape_equivalence_of(const struct shape_facts *facts,
                                              const struct launch_shape *original,
                                              const void *arguments);
// Says nothing of the device's limits.
bool shape_is_equivalent(const struct shape_equivalence *equivalence,
                         const struct launch_shape *shape);
