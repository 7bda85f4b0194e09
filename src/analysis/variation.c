#include "analysis/variation.h"

enum { SHORTEST_SMOOTH_PERIOD = 8 };

static enum variation variation_of_result(const uint8_t *variation,
                                          const struct ptx_instruction *instruction) {
    enum variation most = VARIES_NOT;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        most = max_u64(most, variation_of(variation, &instruction->sources[i]));
    const struct ptx_form *form = &instruction->form;
    if (form->opcode == PTX_OP_LD && form->space != PTX_LOCAL)
        return most ? VARIES_ERRATICALLY : VARIES_NOT;
    if (ptx_class_of(form) != PTX_CLASS_PURE) return VARIES_ERRATICALLY;
    bool wraps = (form->opcode == PTX_OP_AND || form->opcode == PTX_OP_REM) &&
                 instruction->sources[1].kind == PTX_IMMEDIATE &&
                 (uint64_t)instruction->sources[1].value + 1 < SHORTEST_SMOOTH_PERIOD;
    return most && wraps ? VARIES_ERRATICALLY : most;
}

uint8_t *kernel_find_variation(struct kernel *kernel) {
    uint8_t *variation = ARENA_NEW(&kernel->arena, uint8_t, kernel->registers.count);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks) {
            FOR_EACH_ITEM (instruction, &(*block)->instructions) {
                enum variation result = variation_of_result(variation, instruction);
                for (uint32_t i = 0; i < instruction->result_count; i++) {
                    const struct ptx_operand *reg = &instruction->results[i];
                    if (reg->kind != PTX_REGISTER || variation[reg->index] >= result) continue;
                    variation[reg->index] = result;
                    changed = true;
                }
            }
        }
    }
    return variation;
}
