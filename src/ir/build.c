#include "ir/build.h"

#include <stdlib.h>

uint32_t kernel_add_block(struct kernel *kernel) {
    struct basic_block *block = ARENA_NEW(&kernel->arena, struct basic_block, 1);
    block->terminator = END_EXIT;
    LIST_PUSH(&kernel->arena, &kernel->blocks, block);
    return (uint32_t)kernel->blocks.count - 1;
}

struct ptx_operand kernel_add_register(struct kernel *kernel, unsigned bits) {
    LIST_PUSH(&kernel->arena, &kernel->registers,
              (struct kernel_register){(uint8_t)bits, .slot = NO_REGISTER});
    return register_operand(kernel, (uint32_t)kernel->registers.count - 1);
}

uint32_t kernel_cut_block(struct kernel *kernel, uint32_t block, size_t first) {
    uint32_t rest = kernel_add_block(kernel);
    struct basic_block *head = kernel->blocks.items[block], *tail = kernel->blocks.items[rest];
    size_t moved = head->instructions.count - first;
    *tail = *head;
    // The two lists share one array, and neither has room to grow into the other.
    tail->instructions =
        (struct instruction_list){moved ? head->instructions.items + first : NULL, moved, moved};
    head->instructions.count = head->instructions.capacity = first;
    block_jump(head, rest);
    return rest;
}

void kernel_free(struct kernel *kernel) {
    if (!kernel) return;
    arena_release(&kernel->arena);
    free(kernel);
}

void block_jump(struct basic_block *block, uint32_t target) {
    block->terminator = END_JUMP;
    block->successors[0] = target;
    block->user_branch = false;
}

void block_branch(struct basic_block *block, struct ptx_operand condition, uint32_t taken,
                  uint32_t otherwise) {
    block->terminator = END_BRANCH;
    block->condition = condition;
    block->successors[0] = taken;
    block->successors[1] = otherwise;
    block->user_branch = false;
}

struct ptx_operand immediate_operand(unsigned bits, uint64_t value) {
    return (struct ptx_operand){
        .kind = PTX_IMMEDIATE, .bits = (uint8_t)bits, .value = (int64_t)low_bits(value, bits)};
}

struct ptx_operand register_operand(const struct kernel *kernel, uint32_t reg) {
    return (struct ptx_operand){
        .kind = PTX_REGISTER, .bits = kernel->registers.items[reg].bits, .index = reg};
}

enum ptx_type bits_type(unsigned bits) {
    switch (bits) {
    case 1: return PTX_PRED;
    case 8: return PTX_B8;
    case 16: return PTX_B16;
    case 32: return PTX_B32;
    default: return PTX_B64;
    }
}

enum ptx_type integer_type(unsigned bits, bool is_signed) {
    switch (bits) {
    case 8: return is_signed ? PTX_S8 : PTX_U8;
    case 16: return is_signed ? PTX_S16 : PTX_U16;
    case 32: return is_signed ? PTX_S32 : PTX_U32;
    default: return is_signed ? PTX_S64 : PTX_U64;
    }
}

struct ptx_instruction *build_instruction(struct builder *builder, struct ptx_form form,
                                          const struct ptx_operand *results, uint32_t result_count,
                                          const struct ptx_operand *sources,
                                          uint32_t source_count) {
    struct arena *arena = &builder->kernel->arena;
    if (!form.vector) form.vector = 1;
    struct ptx_instruction instruction = {
        .form = form,
        .results = arena_copy(arena, results, result_count, sizeof *results),
        .sources = arena_copy(arena, sources, source_count, sizeof *sources),
        .result_count = result_count,
        .source_count = source_count,
        .position = builder->position,
    };
    for (uint32_t i = 0; i < result_count; i++) instruction.results[i].group = 0;
    for (uint32_t i = 0; i < source_count; i++) instruction.sources[i].group = (uint8_t)(i + 1);
    LIST_PUSH(arena, builder->list, instruction);
    return &builder->list->items[builder->list->count - 1];
}

struct ptx_instruction *build_move(struct builder *builder, struct ptx_operand to,
                                   struct ptx_operand from, bool is_signed) {
    struct ptx_form form = {.opcode = PTX_OP_MOV, .types = {bits_type(to.bits)}};
    if (to.bits != from.bits)
        form = (struct ptx_form){
            .opcode = PTX_OP_CVT,
            .types = {integer_type(to.bits, is_signed), integer_type(from.bits, is_signed)}};
    return build_instruction(builder, form, &to, 1, &from, 1);
}

struct ptx_instruction *build_binary(struct builder *builder, enum ptx_opcode opcode,
                                     struct ptx_operand to, struct ptx_operand left,
                                     struct ptx_operand right) {
    bool bitwise =
        opcode == PTX_OP_AND || opcode == PTX_OP_OR || opcode == PTX_OP_XOR || opcode == PTX_OP_SHL;
    struct ptx_form form = {
        .opcode = opcode,
        .types = {bitwise ? bits_type(to.bits) : integer_type(to.bits, false)},
        .modifiers = {opcode == PTX_OP_MUL ? PTX_MOD_LO : PTX_MOD_NONE},
    };
    return build_instruction(builder, form, &to, 1, (struct ptx_operand[]){left, right}, 2);
}

struct ptx_operand build_value(struct builder *builder, enum ptx_opcode opcode,
                               struct ptx_operand left, struct ptx_operand right) {
    struct ptx_operand result = kernel_add_register(builder->kernel, left.bits);
    build_binary(builder, opcode, result, left, right);
    return result;
}

struct ptx_operand build_resized(struct builder *builder, struct ptx_operand value, unsigned bits) {
    struct ptx_operand result = kernel_add_register(builder->kernel, bits);
    build_move(builder, result, value, false);
    return result;
}

struct ptx_operand build_compare(struct builder *builder, enum ptx_modifier comparison,
                                 struct ptx_operand left, struct ptx_operand right) {
    struct ptx_operand result = kernel_add_register(builder->kernel, 1);
    struct ptx_form form = {.opcode = PTX_OP_SETP,
                            .types = {integer_type(left.bits, false)},
                            .modifiers = {comparison}};
    build_instruction(builder, form, &result, 1, (struct ptx_operand[]){left, right}, 2);
    return result;
}

static struct ptx_form internal_access(enum ptx_opcode opcode, unsigned bits) {
    return (struct ptx_form){.opcode = opcode,
                             .space = PTX_LOCAL,
                             .types = {bits_type(bits)},
                             .modifiers = {PTX_MOD_INTERNAL}};
}

void build_internal_load(struct builder *builder, struct ptx_operand to,
                         struct ptx_operand address) {
    if (to.bits != 1) {
        build_instruction(builder, internal_access(PTX_OP_LD, to.bits), &to, 1, &address, 1);
        return;
    }
    struct ptx_operand word = kernel_add_register(builder->kernel, 32);
    build_internal_load(builder, word, address);
    build_move(builder, to, build_compare(builder, PTX_MOD_NE, word, immediate_operand(32, 0)),
               false);
}

void build_internal_store(struct builder *builder, struct ptx_operand address,
                          struct ptx_operand value) {
    if (value.bits == 1) {
        struct ptx_operand choice[] = {immediate_operand(32, 1), immediate_operand(32, 0), value};
        value = kernel_add_register(builder->kernel, 32);
        build_instruction(builder, (struct ptx_form){.opcode = PTX_OP_SELP, .types = {PTX_B32}},
                          &value, 1, choice, 3);
    }
    build_instruction(builder, internal_access(PTX_OP_ST, value.bits), NULL, 0,
                      (struct ptx_operand[]){address, value}, 2);
}
