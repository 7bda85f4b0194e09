// Making instructions and blocks, for passes that rewrite a kernel.
#pragma once

#include "ir/kernel.h"

// Appends to one list of instructions, all at one source position.
struct builder {
    struct kernel *kernel;
    struct instruction_list *list;
    struct ptx_position position;
};

uint32_t kernel_add_block(struct kernel *kernel);
struct ptx_operand kernel_add_register(struct kernel *kernel, unsigned bits);
// Moves the block's instructions from `first` on, and its terminator, to a new block that it jumps
// to.
uint32_t kernel_cut_block(struct kernel *kernel, uint32_t block, size_t first);
void block_jump(struct basic_block *block, uint32_t target);
void block_branch(struct basic_block *block, struct ptx_operand condition, uint32_t taken,
                  uint32_t otherwise);

struct ptx_operand immediate_operand(unsigned bits, uint64_t value);
struct ptx_operand register_operand(const struct kernel *kernel, uint32_t reg);
enum ptx_type bits_type(unsigned bits); // .pred, or .b8 to .b64
enum ptx_type integer_type(unsigned bits, bool is_signed);

// Each returns the new instruction, which stays where it is until the list grows again.
struct ptx_instruction *build_instruction(struct builder *builder, struct ptx_form form,
                                          const struct ptx_operand *results, uint32_t result_count,
                                          const struct ptx_operand *sources, uint32_t source_count);
// A move, which widens or narrows if the widths differ.
struct ptx_instruction *build_move(struct builder *builder, struct ptx_operand to,
                                   struct ptx_operand from, bool is_signed);
// On unsigned integers, bits or predicates, as wide as `to`.
struct ptx_instruction *build_binary(struct builder *builder, enum ptx_opcode opcode,
                                     struct ptx_operand to, struct ptx_operand left,
                                     struct ptx_operand right);

// These return a new register.
struct ptx_operand build_value(struct builder *builder, enum ptx_opcode opcode,
                               struct ptx_operand left, struct ptx_operand right);
struct ptx_operand build_resized(struct builder *builder, struct ptx_operand value, unsigned bits);
// An unsigned comparison.
struct ptx_operand build_compare(struct builder *builder, enum ptx_modifier comparison,
                                 struct ptx_operand left, struct ptx_operand right);

// Accesses to local memory that the program did not write, and that observers do not see.
void build_internal_load(struct builder *builder, struct ptx_operand to,
                         struct ptx_operand address);
void build_internal_store(struct builder *builder, struct ptx_operand address,
                          struct ptx_operand value);
