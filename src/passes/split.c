// Starts new blocks where a warp may have to stop and be taken up again.
#include "analysis/shape.h"
#include "ir/build.h"
#include "ir/effects.h"
#include "passes/passes.h"

enum { REMEMBERED_BASES = 8 };

// What has happened since the start of the block.
struct history {
    const struct kernel *kernel;

    bool has_effect;
    const struct ptx_instruction
        *accesses[REMEMBERED_BASES]; // whose range has been tested, or null
    unsigned base_count;
};

// A load and a store at one address may be made in different ways, each with its own test.
static bool base_is_known(const struct history *history, const struct ptx_instruction *access) {
    const struct ptx_operand *address = &access->sources[0];
    for (unsigned i = 0; i < history->base_count; i++) {
        const struct ptx_instruction *earlier = history->accesses[i];
        if (earlier && earlier->form.opcode == access->form.opcode &&
            earlier->sources[0].kind == address->kind &&
            earlier->sources[0].index == address->index &&
            test_covers(history->kernel, access->form.space, earlier->sources[0].value,
                        address->value))
            return true;
    }
    return false;
}

static bool may_give_up(const struct history *history, const struct ptx_instruction *instruction) {
    enum ptx_opcode opcode = instruction->form.opcode;
    if (opcode == PTX_OP_LD || opcode == PTX_OP_ST) return !base_is_known(history, instruction);
    if (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED) return instruction->form.space == PTX_SHARED;
    return shape_may_need_guard(instruction);
}

static void remember(struct history *history, const struct ptx_instruction *instruction) {
    history->has_effect |= instruction_has_effect(instruction);
    if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY &&
        history->base_count < REMEMBERED_BASES && !base_is_known(history, instruction))
        history->accesses[history->base_count++] = instruction;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        for (unsigned j = 0; j < history->base_count; j++)
            if (history->accesses[j] &&
                history->accesses[j]->sources[0].index == instruction->results[i].index)
                history->accesses[j] = NULL;
}

void kernel_split(struct kernel *kernel, bool restartable) {
    // The rest of a block that is cut joins the list, and has its turn later.
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        struct history history = {.kernel = kernel};
        size_t i = 0;
        for (; i < block->instructions.count; i++) {
            const struct ptx_instruction *instruction = &block->instructions.items[i];
            if (i > 0 && ptx_class_of(&instruction->form) == PTX_CLASS_WARP) break;
            if (restartable && history.has_effect && may_give_up(&history, instruction)) break;
            remember(&history, instruction);
        }
        if (i == block->instructions.count) continue;
        struct ptx_position position = block->instructions.items[i - 1].position;
        kernel_cut_block(kernel, b, i);
        block->position = position;
    }
}
