// What the generated code holds for a register, and changes between its representations.
#pragma once

#include "analysis/shape.h"

#include <llvm-c/Core.h>

enum { MAX_PARTS = 4, MAX_ROWS = 8 };

struct emitter;

// What one register holds across a warp. Values never change once made.
struct value {
    struct shape shape;
    unsigned bits;
    LLVMValueRef bases[MAX_ROWS];  // unless varying: one, or one a row
    LLVMValueRef parts[MAX_PARTS]; // if varying: the lanes, a vector register at a time
    LLVMValueRef mask;             // a varying predicate has this, or parts, or both
    // Or else scalar code makes the mask where it is needed, which is often off the usual way.
    const struct operation *recipe;
    unsigned recipe_length;
    // Unless null, cheap tests that are true only if the predicate holds in every lane, or in none.
    LLVMValueRef all, none;
    LLVMValueRef part_masks[MAX_PARTS]; // or nulls; made early, so that no vector is kept for them

    // A varying address is often `start + scale * index` with a 32-bit index, which is all that a
    // gather needs. The 64-bit parts are then dead code.
    struct {
        const struct value *index; // or null
        bool is_signed;
        int64_t scale;
        LLVMValueRef start;
        const struct ptx_operand *argument; // if the start is just that
    } indexed;
};

// value.c
struct value *value_create(struct emitter *emitter, struct shape shape, unsigned bits);
const struct value *value_uniform(struct emitter *emitter, LLVMValueRef scalar);
const struct value *value_of_mask(struct emitter *emitter, LLVMValueRef mask);
unsigned shape_base_count(const struct emitter *emitter, struct shape shape);
LLVMValueRef value_base(const struct value *value, unsigned row);
// The lanes of any value, as `part_count` vectors.
void value_parts(const struct emitter *emitter, const struct value *value, LLVMValueRef *parts);
LLVMValueRef value_mask(const struct emitter *emitter, const struct value *predicate);
// Folds the parts into one by an intrinsic of two operands; by a bitwise or if that is null.
LLVMValueRef parts_combine(const struct emitter *emitter, const char *intrinsic,
                           const LLVMValueRef *parts);
LLVMValueRef parts_none(const struct emitter *emitter, LLVMValueRef part);
// One part of a predicate, in the low bits.
LLVMValueRef part_mask(const struct emitter *emitter, LLVMValueRef part);
void mask_parts(const struct emitter *emitter, LLVMValueRef mask, LLVMValueRef *parts);
LLVMValueRef value_of_lane(const struct emitter *emitter, const struct value *value,
                           LLVMValueRef lane);
// The active lanes of one row, in the low bits.
LLVMValueRef row_mask(const struct emitter *emitter, unsigned row);
// The same lanes in a shape that says less.
const struct value *value_widened(struct emitter *emitter, const struct value *value,
                                  struct shape shape);
// The value in a shape that says more; `fits` tells whether its lanes are the same.
const struct value *value_narrowed(struct emitter *emitter, const struct value *value,
                                   struct shape shape, LLVMValueRef *fits);

// phis.c
const struct value *phis_create(struct emitter *emitter, uint32_t reg, bool converged);
// After all of the LLVM block's phis.
const struct value *phis_read(struct emitter *emitter, const struct value *phis);
// The parts that each of several ways has made, at the start of the LLVM block where they meet.
void parts_join(const struct emitter *emitter, LLVMValueRef (*parts)[MAX_PARTS],
                LLVMBasicBlockRef *ways, unsigned count, LLVMValueRef *joined);
void phis_feed(struct emitter *emitter, const struct value *phis, const struct value *value);
