// Finds accesses whose neighbouring threads lie a whole row of an array apart.
#include "analysis/merge.h"

enum spread { NOT_BY_AXIS, NEAR, FAR };

struct walk {
    enum spread *spreads; // by register
    unsigned axis;
};

static enum spread spread_of(const struct walk *walk, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return walk->spreads[operand->index];
    return operand->kind == PTX_SPECIAL && operand->index == PTX_SPECIAL_TID_X + walk->axis
               ? NEAR
               : NOT_BY_AXIS;
}

static enum spread spread_of_result(const struct walk *walk,
                                    const struct ptx_instruction *instruction) {
    enum { LARGEST_NEAR_FACTOR = 32 };
    const struct ptx_operand *sources = instruction->sources;
    enum ptx_opcode opcode = instruction->form.opcode;
    enum spread most = NOT_BY_AXIS;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        enum spread spread = spread_of(walk, &sources[i]);
        bool scales =
            i < 2 && (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD || opcode == PTX_OP_SHL);
        uint64_t most_near = opcode == PTX_OP_SHL ? (uint64_t)__builtin_ctz(LARGEST_NEAR_FACTOR)
                                                  : LARGEST_NEAR_FACTOR;
        if (spread && scales &&
            (sources[!i].kind != PTX_IMMEDIATE || (uint64_t)sources[!i].value > most_near))
            spread = FAR;
        if (spread > most) most = spread;
    }
    return most;
}

struct axis_accesses kernel_walk_axis(struct kernel *kernel, unsigned axis) {
    struct walk walk = {ARENA_NEW(&kernel->arena, enum spread, kernel->registers.count), axis};
    struct axis_accesses accesses = {0};
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            const struct ptx_form *form = &instruction->form;
            if (ptx_class_of(form) == PTX_CLASS_MEMORY && form->space != PTX_LOCAL) {
                enum spread spread = spread_of(&walk, instruction->sources);
                if (spread == FAR) accesses.far += (*block)->loop == NO_BLOCK ? 1 : LOOP_WEIGHT;
                accesses.writes_collide |=
                    form->opcode == PTX_OP_ST ? spread == NOT_BY_AXIS : form->opcode != PTX_OP_LD;
            }
            bool is_index = ptx_class_of(form) == PTX_CLASS_PURE &&
                            !ptx_type_is_float(form->types[0]) && form->types[0] != PTX_PRED;
            if (is_index && instruction->result_count &&
                instruction->results[0].kind == PTX_REGISTER)
                walk.spreads[instruction->results[0].index] = spread_of_result(&walk, instruction);
        }
    return accesses;
}
