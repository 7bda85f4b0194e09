// Runs a kernel symbolically, with one launch's arguments, for a range of threads along one axis.
//
// Both sides of a branch that cannot be decided are walked, and their values merged. What the
// threads do to memory is summed up in a hash, the trace: walks with equal traces do the same.
#pragma once

#include "equivalence/term.h"

struct walk_access {
    struct term address;
    uint32_t size;
    uint8_t opcode; // enum ptx_opcode
};

struct walk {
    // Set by the caller between runs.
    uint64_t extent;            // blockDim * gridDim along the axis
    struct value_range indices; // the global index is one of these, plus `offset`
    uint64_t offset;
    bool repeats_loops;  // the outermost, turn by turn; any other is walked once, for any turn
    bool lists_accesses; // to global memory
    uint64_t steps_left; // instructions
    uint64_t trace;      // goes on from run to run
    bool acts;           // some thread may store, fault or have any other effect
    LIST_OF(struct walk_access) accesses;

    const struct shape_equivalence *equivalence;
    unsigned axis;
    struct arena arena;
    struct term *values; // by register
    struct walk_block *blocks;
    uint32_t waiting_count; // blocks that paths have reached and that have not yet run
};

// The other axes must already be as free in `equivalence` as they will be.
void walk_begin(struct walk *walk, const struct shape_equivalence *equivalence, unsigned axis);
// False if it had to give up. Without `repeats_loops`, stops as soon as `acts` is set.
bool walk_run(struct walk *walk);
void walk_end(struct walk *walk);
