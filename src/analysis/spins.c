// Finds loops that wait on a plain load. They race, but they end on a GPU, and so must end here.
#include "analysis/effects.h"
#include "analysis/kernel.h"

static bool changes_next_turn(const struct kernel *kernel, uint32_t header,
                              const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == PTX_REGISTER &&
            block_needs(kernel, header, instruction->results[i].index))
            return true;
    return ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY &&
           instruction_has_effect(instruction);
}

// Whether each turn is like the last until another thread writes to memory.
static bool spins(const struct kernel *kernel, uint32_t header) {
    bool loads = false;
    for (uint32_t b = header; b <= kernel->blocks.items[header]->loop_end; b++)
        FOR_EACH_ITEM (instruction, &kernel->blocks.items[b]->instructions) {
            if (changes_next_turn(kernel, header, instruction)) return false;
            loads |= instruction->form.opcode == PTX_OP_LD;
        }
    return loads;
}

void kernel_find_spins(struct kernel *kernel) {
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        if (block->loop_end != NO_BLOCK && !block->polls) block->polls = spins(kernel, b);
    }
}
