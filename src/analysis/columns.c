// Finds accesses whose neighbouring threads lie a whole row of an array apart.
#include "analysis/merge.h"

enum spread { NOT_BY_X, BY_X, FAR_BY_X };

static enum spread spread_of(const enum spread *spreads, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return spreads[operand->index];
    return operand->kind == PTX_SPECIAL && operand->index == PTX_SPECIAL_TID_X ? BY_X : NOT_BY_X;
}

static enum spread spread_of_result(const enum spread *spreads,
                                    const struct ptx_instruction *instruction) {
    enum { LARGEST_NEAR_FACTOR = 32 };
    const struct ptx_operand *sources = instruction->sources;
    enum ptx_opcode opcode = instruction->form.opcode;
    enum spread most = NOT_BY_X;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        enum spread spread = spread_of(spreads, &sources[i]);
        bool scales =
            i < 2 && (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD || opcode == PTX_OP_SHL);
        uint64_t most_near = opcode == PTX_OP_SHL ? (uint64_t)__builtin_ctz(LARGEST_NEAR_FACTOR)
                                                  : LARGEST_NEAR_FACTOR;
        if (spread && scales &&
            (sources[!i].kind != PTX_IMMEDIATE || (uint64_t)sources[!i].value > most_near))
            spread = FAR_BY_X;
        if (spread > most) most = spread;
    }
    return most;
}

bool kernel_walks_columns(struct kernel *kernel) {
    enum spread *spreads = ARENA_NEW(&kernel->arena, enum spread, kernel->registers.count);
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            const struct ptx_form *form = &instruction->form;
            if (ptx_class_of(form) == PTX_CLASS_MEMORY &&
                spread_of(spreads, instruction->sources) == FAR_BY_X)
                return true;
            bool is_index = ptx_class_of(form) == PTX_CLASS_PURE &&
                            !ptx_type_is_float(form->types[0]) && form->types[0] != PTX_PRED;
            if (is_index && instruction->result_count &&
                instruction->results[0].kind == PTX_REGISTER)
                spreads[instruction->results[0].index] = spread_of_result(spreads, instruction);
        }
    return false;
}
