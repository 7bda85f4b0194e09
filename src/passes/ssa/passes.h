// The passes that make the fast tier's SSA form ready for code. pipeline.c gives their order.
#pragma once

#include "analysis/linear.h"
#include "ssa/edit.h"

// By 8-byte word: none of the first set points into the same allocation as another of the second.
struct separate_arguments {
    uint32_t written, others;
};

// What the passes hand on to the code generator.
struct ssa_unit {
    struct ssa_function *function;
    bool may_merge;                     // the launch runs its whole grid in this code
    bool has_direct_atomics;            // see struct abi_kernel
    bool may_alias;                     // see struct abi_variant
    struct value_analysis before;       // as it was when regions were parted
    struct separate_arguments separate; // as far as the passes have relied on that
};

struct ssa_pass {
    const char *name;
    void (*run)(struct ssa_unit *unit);
};

// In order. The last has no name.
extern const struct ssa_pass ssa_passes[];

// Runs neighbouring blocks as one long row, if the kernel cannot tell. Most simple kernels use
// blockIdx.x and threadIdx.x only to form one global index, so thread t of block b + 1 does just
// what a thread t + blockDim.x of block b would. The row runs along y if that walks the arrays.
void ssa_merge_blocks(struct ssa_unit *unit);
// Folds constants and identities, numbers values, and joins blocks that follow one another.
void ssa_simplify(struct ssa_unit *unit);
// Builds again the sums in which all that varies cancels.
void ssa_cancel_terms(struct ssa_unit *unit);
// Makes a loop's pointers and indices from where they started and one counter that threads share.
void ssa_share_inductions(struct ssa_unit *unit);
// Removes the tests for absent threads that can never find any.
void ssa_remove_checks(struct ssa_unit *unit);
// Puts the loop over threads inside those loops that step from block to block or grid to grid.
void ssa_interchange_loops(struct ssa_unit *unit);
// Cuts a region that has very many blocks.
void ssa_split_regions(struct ssa_unit *unit);
// Gives accesses their space, and one `locate` for all that lie near each other.
void ssa_locate_accesses(struct ssa_unit *unit);
// Spares global memory the loads and stores of a place that a thread keeps coming back to.
void ssa_promote_places(struct ssa_unit *unit);
// Makes one access of those to a structure's neighbouring fields.
void ssa_combine_accesses(struct ssa_unit *unit);
// Marks the atomic sums that may wait, and the stores that may go round the cache.
void ssa_mark_unobserved(struct ssa_unit *unit);
// Makes each region a graph of its own, which threads enter and leave by `entered` and `enter`.
void ssa_part_regions(struct ssa_unit *unit);

// overlap.c, for accesses that have been located.
struct overlap_query {
    struct ssa_unit *unit;
    const struct value_analysis *analysis;
    struct separate_arguments relied; // by the answers so far
};

// That of the argument which it goes through, if that may be taken to be separate; or zero.
uint32_t ssa_argument_bit(const struct ssa_unit *unit, const struct value_analysis *analysis,
                          const struct ssa_instruction *access);
// Whether no access may move past it.
bool ssa_is_ordering(const struct ssa_instruction *instruction);
// Whether a plain load or store must keep its order with any other instruction.
bool ssa_may_conflict(struct overlap_query *query, const struct ssa_instruction *access,
                      const struct ssa_instruction *other);
// Once the code has been changed by the answers.
void ssa_rely_on(struct overlap_query *query);

// sums.c
// Adds the terms that are defined earliest first, so that a loop repeats few of the sums.
struct ssa_value *ssa_build_sum(const struct ssa_builder *builder, struct linear_form form,
                                unsigned bits);
