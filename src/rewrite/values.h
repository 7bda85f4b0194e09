// Carries the facts of analysis/flat.h through a kernel. The threads that they speak of are the
// copies of one thread along one axis.
#pragma once

#include "analysis/flat.h"
#include "rewrite/parts.h"

enum { NO_AXIS = 3 };

struct values {
    const struct rewriter *rewriter;
    unsigned axis, copies;
    struct value_facts **entries;  // by block, of its live registers; null if it never runs
    struct value_facts *registers; // at the current point
    uint32_t *joins;               // by block: the first that all paths from it reach, or NO_BLOCK
};

// Finds the kernel's liveness too. Strides hold wherever the copies have come the same way.
struct values values_find(struct arena *arena, const struct rewriter *rewriter, unsigned axis);
// Moves to the start of a block, or returns false if it never runs; then past one instruction.
bool values_enter(struct values *values, uint32_t block);
void values_step(struct values *values, const struct ptx_instruction *instruction);
struct value_facts values_of(const struct values *values, const struct ptx_operand *operand);

// The blocks that lie between a block's branch and its join.
struct bitset values_region(struct arena *arena, const struct values *values, uint32_t block);
