// Questions about one instruction.
#include "ssa/ssa.h"

bool ssa_is_integer(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    const struct ssa_value *result = ssa_result(instruction);
    if (!result || ptx_class_of(form) != PTX_CLASS_PURE || instruction->marks ||
        (!type_is_whole(form->types[0]) && form->types[0] != PTX_PRED))
        return false;
    bool is_product = form->opcode == PTX_OP_MUL || form->opcode == PTX_OP_MAD;
    if (form->modifiers[is_product] || result->bits != ptx_type_bits(form->types[0])
                                                           << ptx_has(form, PTX_MOD_WIDE))
        return false;
    return form->opcode != PTX_OP_CVT ||
           (type_is_whole(form->types[1]) &&
            instruction->sources[0]->bits == ptx_type_bits(form->types[1]));
}

bool ssa_is_plain_atomic(const struct ssa_instruction *atomic) {
    const struct ptx_form *form = &atomic->form;
    enum ptx_type type = form->types[0];
    bool is_plain =
        type == PTX_F32 || type == PTX_F64 || (type_is_whole(type) && ptx_type_bits(type) >= 32);
    return is_plain && form->vector == 1 && !ptx_has(form, PTX_MOD_NOFTZ);
}

struct ssa_comparison form_comparison(const struct ptx_form *setp) {
    enum ptx_modifier relation = setp->modifiers[0];
    switch (relation) {
    case PTX_MOD_LO: return (struct ssa_comparison){PTX_MOD_LT, false};
    case PTX_MOD_LS: return (struct ssa_comparison){PTX_MOD_LE, false};
    case PTX_MOD_HI: return (struct ssa_comparison){PTX_MOD_GT, false};
    case PTX_MOD_HS: return (struct ssa_comparison){PTX_MOD_GE, false};
    default:
        if (relation < PTX_MOD_EQ || relation > PTX_MOD_GE) return (struct ssa_comparison){0};
        return (struct ssa_comparison){relation, ptx_type_is_signed(setp->types[0])};
    }
}

struct ssa_comparison ssa_comparison_of(const struct ssa_instruction *instruction) {
    if (!ssa_is(instruction, PTX_OP_SETP) || !ssa_result(instruction) ||
        instruction->source_count != 2 || !type_is_whole(instruction->form.types[0]))
        return (struct ssa_comparison){0};
    return form_comparison(&instruction->form);
}

static struct ptx_operand as_operand(const struct ssa_value *value, const struct ssa_mark *mark,
                                     unsigned group) {
    struct ptx_operand operand = {.kind = PTX_SINK};
    if (value && ssa_is_constant(value))
        operand = value->leaf;
    else if (value)
        operand = (struct ptx_operand){PTX_REGISTER, value->bits, .index = value->id};
    operand.group = mark ? mark->group : (uint8_t)group;
    operand.selector = mark ? mark->selector : 0;
    if (mark && !value) operand.bits = mark->bits;
    return operand;
}

struct ptx_instruction ssa_as_ptx(struct arena *arena, const struct ssa_instruction *instruction) {
    uint32_t sources = instruction->source_count, results = instruction->result_count;
    struct ptx_operand *operands = ARENA_NEW(arena, struct ptx_operand, sources + results);
    for (uint32_t i = 0; i < sources + results; i++)
        operands[i] =
            as_operand(i < sources ? instruction->sources[i] : instruction->results[i - sources],
                       instruction->marks ? &instruction->marks[i] : NULL, i < sources ? i + 1 : 0);
    return (struct ptx_instruction){.form = instruction->form,
                                    .results = operands + sources,
                                    .sources = operands,
                                    .result_count = results,
                                    .source_count = sources,
                                    .position = instruction->position};
}
