// The kernel's function: every basic block, and a switch that finds the warp's entry.
#include "jit/general/general.h"

// Longer kernels get code that is quicker to compile and slower to run.
enum { LONGEST_INLINE_KERNEL = 300 };

bool emit_operation(struct general *general, const struct warp_operation *operation) {
    switch (ptx_class_of(&operation->instruction->form)) {
    case PTX_CLASS_PURE: return emit_arithmetic(general, operation);
    case PTX_CLASS_MEMORY: return emit_access(general, operation);
    default: return emit_engine_call(general, operation);
    }
}

static bool emit_instruction(struct general *general, const struct ptx_instruction *instruction) {
    const struct emitter *emitter = general->emitter;
    if (general->outline.on) {
        if (!outline_instruction(general, instruction)) return false;
    } else {
        struct warp_operation operation = operation_read(general, instruction);
        if (!emit_operation(general, &operation)) return false;
    }
    if (ptx_class_of(&instruction->form) != PTX_CLASS_WARP) return true;
    // All the lanes may be waiting for others.
    LLVMBasicBlockRef go_on =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, general->mask, 0), UNLIKELY);
    edge_take_next(general, 0, NULL);
    ir_continue_in(emitter, go_on);
    return true;
}

static bool emit_block(struct general *general) {
    struct emitter *emitter = general->emitter;
    const struct basic_block *block = emitter->kernel->blocks.items[general->block];
    general->mask = general->masks[general->block];
    ir_continue_in(emitter, LLVMGetInstructionParent(general->mask));
    if (block->loop_end != NO_BLOCK) {
        LLVMBasicBlockRef go_on =
            ir_if(emitter, ir_compare(emitter, LLVMIntNE, ir_interrupt_flag(emitter), 0), UNLIKELY);
        edge_stop_warp(general, general->block, ABI_STOP_INTERRUPT);
        ir_continue_in(emitter, go_on);
    }
    if (general->outline.on) outline_start_block(general);
    FOR_EACH_ITEM (instruction, &block->instructions)
        if (!emit_instruction(general, instruction))
            return emitter_name_position(emitter, instruction->position);
    return emit_terminator(general) || emitter_name_position(emitter, block->position);
}

bool emit_general_tier(struct emitter *emitter, bool *is_outlined) {
    struct kernel *kernel = emitter->kernel;
    struct general general = {emitter, registers_analyse(&emitter->arena, kernel),
                              .part_count = WARP_SIZE / emitter->vectors.width};
    *is_outlined = general.outline.on = emitter->summary.instruction_count > LONGEST_INLINE_KERNEL;
    emitter->summary.register_bytes = kernel->slot_bytes;
    emitter_open_code(emitter);
    general.warp_state = LLVMGetParam(emitter->function, 1);
    if (general.outline.on) outline_open(&general);
    general.held_places = ARENA_NEW(&emitter->arena, uint32_t, kernel->registers.count);
    edges_open(&general);
    for (; general.block < kernel->blocks.count; general.block++)
        if (!emit_block(&general)) return false;
    emitter_close_function(emitter);
    if (general.outline.on)
        LLVMSetOperand(
            general.outline.temporaries, 0,
            ir_constant(emitter, 32, general.outline.slot_count * sizeof(union abi_lanes)));
    return true;
}
