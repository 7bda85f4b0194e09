// The kernel's function: every basic block that something leads to, inside the loop over warps.
#include "jit/loops/loops.h"

#include "ir/effects.h"

bool emit_operation(struct emitter *emitter, const struct ptx_instruction *instruction,
                    const struct value **sources) {
    struct operation operation = {.instruction = instruction, .sources = sources};
    struct shape *shapes = ARENA_NEW(&emitter->arena, struct shape, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        shapes[i] = operation.sources[i]->shape;
    operation.shape =
        shape_of_results(emitter->kernel, &emitter->layout, instruction, shapes, &operation.guard);
    switch (ptx_class_of(&instruction->form)) {
    case PTX_CLASS_PURE: return emit_arithmetic(emitter, &operation);
    case PTX_CLASS_MEMORY: return emit_access(emitter, &operation);
    case PTX_CLASS_WARP: return emit_collective(emitter, &operation);
    default: return emit_engine_call(emitter, &operation);
    }
}

static bool emit_instruction(struct emitter *emitter, const struct ptx_instruction *instruction) {
    if (!(emitter->outline.on
              ? outline_instruction(emitter, instruction)
              : emit_operation(emitter, instruction, operand_values(emitter, instruction))))
        return false;
    if (emitter_is_fast(emitter) || ptx_class_of(&instruction->form) != PTX_CLASS_WARP) return true;
    // All the lanes may be waiting for others.
    LLVMBasicBlockRef go_on =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, emitter->mask, 0), UNLIKELY);
    park_and_take_next(emitter, 0, NULL);
    ir_continue_in(emitter, go_on);
    return true;
}

// The fast tier knows one barrier, which whole warps reach. It must find out before any effect.
static void guard_barrier(struct emitter *emitter, const struct basic_block *block) {
    if (!block_ends_at_plain_barrier(block))
        emit_guard(emitter, LLVMConstNull(emitter->i1));
    else if (!emitter->converged &&
             bitset_next(emitter->divergence.frontiers[emitter->block], 0) != BITSET_END)
        emit_guard(emitter,
                   ir_compare(emitter, LLVMIntEQ, WARP_WORD(emitter, earliest), ABI_NO_BLOCK));
}

static bool name_position(struct emitter *emitter, struct ptx_position position) {
    struct error cause = *emitter->error;
    if (position.file)
        error_set(emitter->error, "%s, at %s:%u", cause.message, position.file, position.line);
    else
        error_set(emitter->error, "%s, at line %u of the PTX", cause.message, position.ptx_line);
    return error_help(emitter->error, "%s",
                      *cause.help ? cause.help
                                  : "docs/instructions.md lists the instructions that Heddle runs");
}

static bool emit_block(struct emitter *emitter, const struct block_copy *node) {
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    ir_continue_in(emitter, node->head);
    rounds_find_warp(emitter);
    registers_start(emitter, &node->incoming);
    emitter->mask = node->mask;
    if (!emitter->converged) solo_enter_if_few(emitter, emitter->block);
    if (block->loop_end != NO_BLOCK) edge_test_for_interrupt(emitter);
    if (emitter->outline.on) outline_start_block(emitter);
    if (emitter_is_fast(emitter) && block->terminator == END_BARRIER) guard_barrier(emitter, block);
    FOR_EACH_ITEM (instruction, &block->instructions) {
        bundle_prepare(emitter, instruction);
        if (!emit_instruction(emitter, instruction))
            return name_position(emitter, instruction->position);
        if (!instruction_has_effect(instruction)) continue;
        emitter->has_effect = true;
        emitter->loaded_words.count = 0;
    }
    bundle_close(emitter);
    return emit_terminator(emitter) || name_position(emitter, block->position);
}

static void start_code(struct emitter *emitter, uint32_t entry) {
    emitter->block = abi_entry_block(entry);
    emitter->converged = abi_entry_is_converged(entry);
    emitter->parked_since = NO_BLOCK;
    emitter->held.count = emitter->tested.count = emitter->loaded_words.count = 0;
    emitter->has_effect = false;
    emitter->fall_back = NULL;
}

// Emitting one block or stub may ask for others, earlier ones too. A block comes before the other
// copies of its instructions, because it reports those that Heddle lacks.
static bool emit_blocks(struct emitter *emitter) {
    for (uint32_t entry; (entry = bitset_next(emitter->unfinished, 0)) != BITSET_END;) {
        struct block_copy *node = &emitter->nodes[entry];
        bitset_remove(emitter->unfinished, entry);
        if (!node->emitted) {
            node->emitted = true;
            start_code(emitter, entry);
            if (!emit_block(emitter, node)) return false;
            start_code(emitter, entry);
            if (!emitter->converged && emitter->solos[emitter->block].entry &&
                !emit_solo(emitter, emitter->block))
                return false;
        }
        if (node->stub && !node->stub_emitted) {
            node->stub_emitted = true;
            start_code(emitter, entry);
            edge_emit_stub(emitter, emitter->block, emitter->converged);
        }
    }
    return true;
}

static void declare_function(struct emitter *emitter) {
    LLVMTypeRef parameters[] = {emitter->pointer, emitter->pointer, emitter->pointer};
    emitter->function = ir_add_function(emitter, ABI_CODE_SYMBOL,
                                        LLVMFunctionType(emitter->i32, parameters, 3, false));
    emitter->block_state = LLVMGetParam(emitter->function, 0);
    ir_add_attribute(emitter, emitter->function, 1, "dereferenceable", sizeof(struct abi_block));
    // Otherwise LLVM spills vectors across cache lines, which can cost a loop five times its time.
    ir_add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "alignstack", 64);
    LLVMAddTargetDependentFunctionAttr(emitter->function, "stackrealign", "");
    // A few comparisons find a warp's entry sooner than an indirect jump.
    if (emitter_is_fast(emitter))
        LLVMAddTargetDependentFunctionAttr(emitter->function, "no-jump-tables", "true");
    if (emitter->outline.on)
        ir_add_attribute(emitter, emitter->function, LLVMAttributeFunctionIndex, "optnone", 0);
}

static void open_entries(struct emitter *emitter) {
    if (!emitter_is_fast(emitter)) {
        // A block may fall back anywhere.
        for (uint32_t b = 0; b < emitter->kernel->blocks.count; b++)
            rounds_add_entry(emitter, b, false, false);
        return;
    }
    if (layout_has_whole_warps(&emitter->layout)) rounds_add_entry(emitter, 0, true, false);
    if (layout_has_partial_warp(&emitter->layout)) rounds_add_entry(emitter, 0, false, false);
}

bool emit_function(struct emitter *emitter) {
    uint32_t entries = abi_entry((uint32_t)emitter->kernel->blocks.count, false);
    emitter->nodes = ARENA_NEW(&emitter->arena, struct block_copy, entries);
    emitter->unfinished = bitset_create(&emitter->arena, entries);
    if (emitter->outline.on) outline_open(emitter);
    slots_lay_out(emitter);
    carrying_plan(emitter);
    turns_plan(emitter);
    solos_plan(emitter);
    sprints_plan(emitter);
    declare_function(emitter);
    ir_continue_in(emitter, ir_new_block(emitter));
    emitter->operands = ir_stack_bytes(emitter, 0);
    emitter->outline.temporaries = ir_stack_bytes(emitter, 0);
    rounds_open(emitter);
    open_entries(emitter);
    if (!emit_blocks(emitter)) return false;
    rounds_close(emitter);
    uint64_t operand_bytes = max_u64(emitter->most_operands, 1) * sizeof(union abi_lanes);
    LLVMSetOperand(emitter->operands, 0, ir_constant(emitter, 32, operand_bytes));
    LLVMSetOperand(emitter->outline.temporaries, 0,
                   ir_constant(emitter, 32, emitter->outline.slot_count * sizeof(union abi_lanes)));
    return true;
}
