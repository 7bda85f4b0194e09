#include "analysis/sums.h"

#include "ir/effects.h"

static bool is_plain_sum(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return (form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED) &&
           form->space == PTX_GLOBAL && (form->types[0] == PTX_U32 || form->types[0] == PTX_S32) &&
           ptx_has(form, PTX_MOD_ADD) && !instruction_result_is_used(instruction) &&
           !ptx_has(form, PTX_MOD_SYS) && !ptx_has(form, PTX_MOD_RELEASE) &&
           !ptx_has(form, PTX_MOD_ACQ_REL);
}

static bool is_blind_to_sums(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY) return ptx_class_of(form) == PTX_CLASS_PURE;
    return is_plain_sum(instruction) || ptx_has(form, PTX_MOD_NC) || form->space == PTX_LOCAL ||
           form->space == PTX_CONST || form->space == PTX_PARAM;
}

static bool block_is_blind(const struct basic_block *block) {
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (!is_blind_to_sums(instruction)) return false;
    return block->terminator != END_BARRIER;
}

// The first block after which nothing that runs could notice a sum.
static uint32_t first_blind_block(const struct kernel *kernel) {
    uint32_t first = 0, loop_end = 0;
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (block->loop_end != NO_BLOCK && block->loop_end > loop_end) loop_end = block->loop_end;
        if (!block_is_blind(block)) first = (b > loop_end ? b : loop_end) + 1;
    }
    return first;
}

struct map kernel_find_late_sums(struct kernel *kernel) {
    struct map sums = {0};
    FOR_EACH_ITEM (block, &kernel->blocks) {
        if ((*block)->polls) return sums;
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            if (instruction_polls(instruction) && instruction->form.space != PTX_SHARED)
                return sums;
    }
    uint32_t first = first_blind_block(kernel);
    for (uint32_t b = first ? first - 1 : 0; b < kernel->blocks.count; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        if (b < first && (block->loop != NO_BLOCK || block->terminator == END_BARRIER)) continue;
        for (size_t i = block->instructions.count; i-- > 0;) {
            struct ptx_instruction *instruction = &block->instructions.items[i];
            if (!is_blind_to_sums(instruction)) break;
            if (is_plain_sum(instruction))
                *map_slot(&kernel->arena, &sums, &instruction, sizeof instruction) = instruction;
        }
    }
    return sums;
}
