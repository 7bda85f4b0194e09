#include "ssa/edit.h"

#include "ir/build.h"

#include <stdlib.h>

struct ssa_value *ssa_define(struct ssa_function *function, struct ssa_instruction *definition,
                             unsigned bits) {
    struct ssa_value *value = ARENA_NEW(&function->arena, struct ssa_value, 1);
    *value = (struct ssa_value){function->value_count++, (uint8_t)bits, .definition = definition};
    return value;
}

struct ssa_value *ssa_leaf(struct ssa_function *function, struct ptx_operand leaf) {
    int64_t key[] = {leaf.kind, leaf.bits, leaf.index, leaf.value};
    struct ssa_value **known =
        (struct ssa_value **)map_slot(&function->arena, &function->leaves, key, sizeof key);
    if (*known) return *known;
    *known = ssa_define(function, NULL, leaf.bits);
    (*known)->leaf =
        (struct ptx_operand){leaf.kind, leaf.bits, .index = leaf.index, .value = leaf.value};
    LIST_PUSH(&function->arena, &function->leaf_list, *known);
    return *known;
}

struct ssa_value *ssa_constant(struct ssa_function *function, unsigned bits, uint64_t value) {
    return ssa_leaf(function, immediate_operand(bits, value));
}

struct ssa_instruction *ssa_instruction_create(struct ssa_function *function, struct ptx_form form,
                                               uint32_t result_count, uint32_t source_count) {
    struct ssa_instruction *instruction = ARENA_NEW(&function->arena, struct ssa_instruction, 1);
    if (!form.vector) form.vector = 1;
    instruction->form = form;
    instruction->results = ARENA_NEW(&function->arena, struct ssa_value *, result_count);
    instruction->sources = ARENA_NEW(&function->arena, struct ssa_value *, source_count);
    instruction->result_count = result_count;
    instruction->source_count = source_count;
    return instruction;
}

void ssa_append(const struct ssa_builder *builder, struct ssa_instruction *instruction) {
    instruction->block = builder->block;
    LIST_PUSH(&builder->function->arena, &builder->block->instructions, instruction);
}

struct ssa_instruction *ssa_build(const struct ssa_builder *builder, struct ptx_form form,
                                  unsigned bits, struct ssa_value *const *sources, uint32_t count) {
    struct ssa_instruction *instruction =
        ssa_instruction_create(builder->function, form, bits != 0, count);
    for (uint32_t i = 0; i < count; i++) instruction->sources[i] = sources[i];
    if (bits) instruction->results[0] = ssa_define(builder->function, instruction, bits);
    instruction->position = builder->position;
    ssa_append(builder, instruction);
    return instruction;
}

static bool changes_nothing(enum ptx_opcode opcode, const struct ssa_value *operand) {
    return ssa_is_constant(operand) && (opcode == PTX_OP_ADD || opcode == PTX_OP_MUL) &&
           operand->leaf.value == (opcode == PTX_OP_MUL);
}

struct ssa_value *ssa_build_binary(const struct ssa_builder *builder, enum ptx_opcode opcode,
                                   struct ssa_value *left, struct ssa_value *right) {
    if (changes_nothing(opcode, right)) return left;
    if (changes_nothing(opcode, left)) return right;
    bool bitwise = opcode == PTX_OP_AND || opcode == PTX_OP_OR || opcode == PTX_OP_XOR;
    struct ptx_form form = {
        .opcode = opcode,
        .types = {bitwise ? bits_type(left->bits) : integer_type(left->bits, false)},
        .modifiers = {opcode == PTX_OP_MUL ? PTX_MOD_LO : PTX_MOD_NONE}};
    return ssa_result(ssa_build(builder, form, left->bits, (struct ssa_value *[]){left, right}, 2));
}

struct ssa_value *ssa_build_resized(const struct ssa_builder *builder, struct ssa_value *value,
                                    unsigned bits, bool is_signed) {
    if (value->bits == bits) return value;
    if (ssa_is_constant(value))
        return ssa_constant(builder->function, bits,
                            (uint64_t)(is_signed ? ssa_constant_of(value) : value->leaf.value));
    is_signed &= bits > value->bits;
    struct ptx_form form = {
        .opcode = PTX_OP_CVT,
        .types = {integer_type(bits, is_signed), integer_type(value->bits, is_signed)}};
    return ssa_result(ssa_build(builder, form, bits, &value, 1));
}

struct ssa_instruction_list ssa_take_instructions(struct ssa_block *block) {
    struct ssa_instruction_list old = block->instructions;
    block->instructions = (struct ssa_instruction_list){0};
    return old;
}

struct ssa_block *ssa_block_create(struct ssa_function *function, struct ptx_position position) {
    struct ssa_block *block = ARENA_NEW(&function->arena, struct ssa_block, 1);
    block->position = position;
    return block;
}

void ssa_add_edge(struct ssa_function *function, struct ssa_block *from, struct ssa_block *to) {
    from->successors[from->successor_count++] = to;
    LIST_PUSH(&function->arena, &to->predecessors, from);
}

uint32_t ssa_predecessor_index(const struct ssa_block *block, const struct ssa_block *predecessor) {
    uint32_t index = 0;
    while (block->predecessors.items[index] != predecessor) index++;
    return index;
}

struct ssa_value *ssa_resolve(struct ssa_value *value) {
    while (value->replacement) value = value->replacement;
    return value;
}

static bool only_gives_results(const struct ssa_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_PHI:
    case PTX_OP_ABSENT:
    case PTX_OP_ELSEWHERE:
    case PTX_OP_RESTORE: return true;
    default: return ptx_class_of(&instruction->form) == PTX_CLASS_PURE;
    }
}

struct sweep {
    struct bitset needed; // by value
    struct ssa_instruction_list pending;
};

static void need(struct sweep *sweep, struct ssa_value **use) {
    struct ssa_value *value = *use = ssa_resolve(*use);
    if (bitset_has(sweep->needed, value->id)) return;
    bitset_add(sweep->needed, value->id);
    if (value->definition) LIST_PUSH(NULL, &sweep->pending, value->definition);
}

static bool stays(const struct sweep *sweep, const struct ssa_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i] && bitset_has(sweep->needed, instruction->results[i]->id))
            return true;
    return !only_gives_results(instruction);
}

// A fetch always names four channels, and each that is read costs a load.
static void drop_unread_channels(const struct sweep *sweep, struct ssa_instruction *fetch) {
    for (uint32_t i = 0; i < fetch->result_count; i++)
        if (fetch->results[i] && !bitset_has(sweep->needed, fetch->results[i]->id))
            fetch->results[i] = NULL;
}

void ssa_sweep(struct ssa_function *function) {
    struct arena scratch = {0};
    struct sweep sweep = {.needed = bitset_create(&scratch, function->value_count)};
    FOR_EACH_BLOCK (block, function) {
        if (block->condition) need(&sweep, &block->condition);
        FOR_EACH_INSTRUCTION (instruction, block)
            if (!only_gives_results(instruction)) LIST_PUSH(NULL, &sweep.pending, instruction);
    }
    while (sweep.pending.count) {
        struct ssa_instruction *instruction = sweep.pending.items[--sweep.pending.count];
        for (uint32_t i = 0; i < instruction->source_count; i++)
            need(&sweep, &instruction->sources[i]);
    }
    FOR_EACH_BLOCK (block, function) {
        size_t kept = 0;
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (ssa_is(instruction, PTX_OP_TEX)) drop_unread_channels(&sweep, instruction);
            if (stays(&sweep, instruction)) block->instructions.items[kept++] = instruction;
        }
        block->instructions.count = kept;
    }
    free((void *)sweep.pending.items);
    arena_release(&scratch);
}
