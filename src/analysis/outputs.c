#include "analysis/outputs.h"

#include "ir/effects.h"

static bool may_publish(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY) return ptx_class_of(form) == PTX_CLASS_ENGINE;
    return form->space != PTX_SHARED &&
           (form_is_strong(form) || (form->opcode != PTX_OP_LD && form->opcode != PTX_OP_ST));
}

struct bitset kernel_find_outputs(struct kernel *kernel, const struct origin *origins) {
    struct bitset written = bitset_create(&kernel->arena, kernel->function->argument_bytes);
    struct bitset read = bitset_create(&kernel->arena, kernel->function->argument_bytes);
    bool publishes = false;
    FOR_EACH_ITEM (block, &kernel->blocks) {
        publishes |= (*block)->polls || (*block)->terminator == END_BARRIER;
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            publishes |= may_publish(instruction);
            if (ptx_class_of(&instruction->form) != PTX_CLASS_MEMORY) continue;
            struct origin origin = origin_of(origins, &instruction->sources[0]);
            if (origin.kind == ORIGIN_ARGUMENT)
                bitset_add(instruction->form.opcode == PTX_OP_ST ? written : read, origin.index);
        }
    }
    FOR_EACH_BIT (argument, read) bitset_remove(written, argument);
    if (publishes) bitset_clear(written);
    return written;
}
