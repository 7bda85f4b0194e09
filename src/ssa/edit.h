// Making and changing instructions and blocks in SSA form.
#pragma once

#include "ssa/ssa.h"

// Appends to one block, all at one source position.
struct ssa_builder {
    struct ssa_function *function;
    struct ssa_block *block;
    struct ptx_position position;
};

struct ssa_value *ssa_leaf(struct ssa_function *function, struct ptx_operand leaf);
struct ssa_value *ssa_constant(struct ssa_function *function, unsigned bits, uint64_t value);
struct ssa_value *ssa_define(struct ssa_function *function, struct ssa_instruction *definition,
                             unsigned bits);

// Belongs to no block yet, and its operands are null.
struct ssa_instruction *ssa_instruction_create(struct ssa_function *function, struct ptx_form form,
                                               uint32_t result_count, uint32_t source_count);
void ssa_append(const struct ssa_builder *builder, struct ssa_instruction *instruction);
// `bits` is that of its one result, or zero.
struct ssa_instruction *ssa_build(const struct ssa_builder *builder, struct ptx_form form,
                                  unsigned bits, struct ssa_value *const *sources, uint32_t count);
// On unsigned integers, bits or predicates. Adding zero and multiplying by one build nothing.
struct ssa_value *ssa_build_binary(const struct ssa_builder *builder, enum ptx_opcode opcode,
                                   struct ssa_value *left, struct ssa_value *right);
struct ssa_value *ssa_build_resized(const struct ssa_builder *builder, struct ssa_value *value,
                                    unsigned bits, bool is_signed);
// Empties the block, so that it can be built again.
struct ssa_instruction_list ssa_take_instructions(struct ssa_block *block);

// Belongs to no function's list yet.
struct ssa_block *ssa_block_create(struct ssa_function *function, struct ptx_position position);
void ssa_add_edge(struct ssa_function *function, struct ssa_block *from, struct ssa_block *to);
uint32_t ssa_predecessor_index(const struct ssa_block *block, const struct ssa_block *predecessor);

struct ssa_value *ssa_resolve(struct ssa_value *value);
// Makes every replacement, and drops what nothing needs.
void ssa_sweep(struct ssa_function *function);
