// What is known of each integer at each point: its low bits, a bound, and how it changes from one
// copy of a thread to the next along one axis.
#pragma once

#include "rewrite/parts.h"

enum { NO_AXIS = 3 };

struct known {
    uint64_t low; // the lowest `low_bits` bits, in the first copy
    uint8_t low_bits;
    bool steps; // each copy has `stride` more than the one before, with wrapping
    int64_t stride;
    uint64_t most; // as an unsigned number, in any copy
};

static inline bool known_is_shared(struct known value) {
    return value.steps && !value.stride;
}

static inline bool known_is_constant(struct known value, unsigned bits) {
    return known_is_shared(value) && value.low_bits >= bits;
}

// What an instruction makes of its sources, for `factor` copies. known.c has the rules.
struct known known_result(const struct ptx_instruction *instruction, const struct known *in,
                          uint64_t factor);
struct known known_constant(uint64_t value, unsigned bits);
struct known known_unknown(unsigned bits, bool shared);
struct known known_sum(struct known a, struct known b, unsigned bits);

struct values {
    const struct rewriter *rewriter;
    unsigned axis;
    struct known **entries;  // by block and slot; null for a block that never runs
    struct known *registers; // at the current point
    uint32_t *joins;         // by block: the first that all paths from it reach, or NO_BLOCK
};

// Finds the kernel's liveness too. Strides hold wherever the copies have come the same way.
struct values values_find(struct arena *arena, const struct rewriter *rewriter, unsigned axis);
// Moves to the start of a block, or returns false if it never runs; then past one instruction.
bool values_enter(struct values *values, uint32_t block);
void values_step(struct values *values, const struct ptx_instruction *instruction);
struct known values_of(const struct values *values, const struct ptx_operand *operand);

// The blocks that lie between a block's branch and its join.
struct bitset values_region(struct arena *arena, const struct values *values, uint32_t block);
