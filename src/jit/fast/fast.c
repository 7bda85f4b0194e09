// The kernel's function, which calls each region that some thread has come to.
#include "jit/fast/gang.h"

#include <string.h>

enum { LONGEST_INLINED_REGION = 60 };

struct region_call {
    struct region_plan plan;
    LLVMValueRef function, rival; // the second may be null
    LLVMBasicBlockRef start;
};

static bool computes_in_reals(const struct ssa_instruction *instruction,
                              const struct ssa_value *value) {
    enum ptx_type type = instruction->form.types[0];
    return value && (type == PTX_F32 || type == PTX_F64) && ptx_type_bits(type) == value->bits &&
           !ssa_is(instruction, PTX_OP_LOCATE);
}

// LLVM copies a float round a loop needlessly if its phi is an integer.
static struct bitset find_reals(struct ssa_function *function) {
    struct bitset reals = bitset_create(&function->arena, function->value_count);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (computes_in_reals(instruction, ssa_result(instruction)))
                bitset_add(reals, ssa_result(instruction)->id);
            bool reads_reals = ptx_class_of(&instruction->form) == PTX_CLASS_PURE &&
                               !ssa_is(instruction, PTX_OP_CVT);
            for (uint32_t i = 0; reads_reals && i < instruction->source_count; i++)
                if (computes_in_reals(instruction, instruction->sources[i]) &&
                    instruction->sources[i]->definition)
                    bitset_add(reals, instruction->sources[i]->id);
        }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (phi, block)
            for (uint32_t i = 0; ssa_is(phi, PTX_OP_PHI) && i < phi->source_count; i++)
                if (bitset_has(reals, phi->sources[i]->id)) bitset_add(reals, phi->results[0]->id);
    return reals;
}

static LLVMValueRef load_flag(const struct emitter *emitter, LLVMValueRef frame,
                              const struct ssa_instruction *instruction) {
    return ir_load(emitter, ir_integer(emitter, 8), ir_at(emitter, frame, instruction->number), 1);
}

// Goes round again if threads have come back to an earlier entry. The engine may get a turn first.
static void emit_way_back(const struct fast_kernel *kernel, const struct ssa_instruction *enter,
                          LLVMValueRef frame, LLVMBasicBlockRef start, LLVMValueRef resumptions) {
    struct emitter *emitter = kernel->emitter;
    LLVMBasicBlockRef onward = ir_if(
        emitter, ir_compare(emitter, LLVMIntNE, load_flag(emitter, frame, enter), 0), USUALLY);
    emit_interrupt_test(emitter, enter->position);
    bool waits = ptx_has(&enter->form, PTX_MOD_WAIT),
         takes_turns = ptx_has(&enter->form, PTX_MOD_CTA);
    emitter->summary.strides_by_grid |= takes_turns;
    if (waits || takes_turns) {
        LLVMValueRef number = ir_constant(emitter, 32, (uint64_t)enter->number + 1);
        LLVMAddCase(resumptions, number, start);
        ir_store(emitter, number, BLOCK_FIELD(emitter, resume), 4);
        LLVMBuildRet(emitter->builder,
                     ir_constant(emitter, 32, waits ? ABI_STOP_POLL : ABI_STOP_TURN));
    } else {
        LLVMBuildBr(emitter->builder, start);
    }
    ir_continue_in(emitter, onward);
}

static void emit_call(const struct fast_kernel *kernel, const struct region_call *call,
                      LLVMValueRef frame, LLVMBasicBlockRef *entries, LLVMValueRef resumptions) {
    const struct emitter *emitter = kernel->emitter;
    struct ssa_block *const *blocks = kernel->function->blocks.items;
    LLVMValueRef wanted = ir_constant(emitter, 8, call->plan.first == 0);
    LLVMBuildBr(emitter->builder, call->start);
    ir_continue_in(emitter, call->start);
    for (uint32_t b = call->plan.first; b < call->plan.end; b++)
        FOR_EACH_INSTRUCTION (entered, blocks[b]) {
            if (!ssa_is(entered, PTX_OP_ENTERED)) continue;
            entries[entered->number] = call->start;
            wanted = LLVMBuildOr(emitter->builder, wanted, load_flag(emitter, frame, entered), "");
        }
    LLVMBasicBlockRef after = ir_if(emitter, ir_compare(emitter, LLVMIntNE, wanted, 0), USUALLY);
    LLVMValueRef function = call->function;
    if (call->rival)
        function = LLVMBuildSelect(emitter->builder,
                                   ir_compare(emitter, LLVMIntNE,
                                              ir_load(emitter, ir_integer(emitter, 8),
                                                      BLOCK_FIELD(emitter, takes_rivals), 1),
                                              0),
                                   call->rival, function, "");
    LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(call->function), function,
                   (LLVMValueRef[]){emitter->block_state, frame}, 2, "");
    LLVMBuildBr(emitter->builder, after);
    ir_continue_in(emitter, after);
    for (uint32_t b = call->plan.first; b < call->plan.end; b++)
        FOR_EACH_INSTRUCTION (enter, blocks[b])
            if (ssa_is(enter, PTX_OP_ENTER) && entries[enter->number])
                emit_way_back(kernel, enter, frame, entries[enter->number], resumptions);
}

static void emit_calls(const struct fast_kernel *kernel, struct region_call *calls) {
    struct emitter *emitter = kernel->emitter;
    emitter_open_code(emitter);
    LLVMValueRef frame = LAUNCH_VALUE(emitter, emitter->pointer, frame, 0);
    LLVMBasicBlockRef start = ir_new_block(emitter),
                      *entries =
                          ARENA_NEW(&emitter->arena, LLVMBasicBlockRef, kernel->frame.entry_count);
    LLVMValueRef resumptions =
        LLVMBuildSwitch(emitter->builder,
                        ir_load(emitter, emitter->i32, BLOCK_FIELD(emitter, resume), 4), start, 0);
    ir_continue_in(emitter, start);
    for (uint32_t r = 0; r < kernel->function->region_count; r++) {
        calls[r].start = ir_new_block(emitter);
        emit_call(kernel, &calls[r], frame, entries, resumptions);
    }
    LLVMBuildRet(emitter->builder, LLVMConstNull(emitter->i32));
    emitter_close_function(emitter);
}

static bool emit_bodies(struct fast_kernel *kernel, uint32_t first, struct region_call *call) {
    struct region_plan rival;
    call->plan = region_plan_of(kernel, first, &rival);
    if (!(call->function = emit_region(kernel, &call->plan))) return false;
    bool is_inlined = !rival.threads && (kernel->function->region_count == 1 ||
                                         call->plan.size <= LONGEST_INLINED_REGION);
    ir_add_attribute(kernel->emitter, call->function, LLVMAttributeFunctionIndex,
                     is_inlined ? "alwaysinline" : "noinline", 0);
    if (!rival.threads) return true;
    kernel->emitter->summary.has_rivals = true;
    memset(kernel->kept_loads, 0, 2 * sizeof(LLVMValueRef) * kernel->function->value_count);
    return (call->rival = emit_region(kernel, &rival)) != NULL;
}

bool emit_fast_tier(struct emitter *emitter, const struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct arena *arena = &emitter->arena;
    struct fast_kernel kernel = {
        emitter,
        function,
        values_analyse(function, FACTS_SURE, &unit->before, NULL),
        .reals = find_reals(function),
        .values = ARENA_NEW(arena, const struct gang_value *, function->value_count),
        .leaves = ARENA_NEW(arena, const struct gang_value *, function->value_count),
        .kept_loads = ARENA_NEW(arena, LLVMValueRef, 2 * function->value_count)};
    kernel.likely = values_analyse(function, FACTS_LIKELY, &kernel.sure, NULL);
    kernel.guarded = values_analyse(function, FACTS_GUARDED, &kernel.sure, &kernel.likely);
    kernel.frequencies = frequencies_estimate(function, &kernel.likely);
    frame_lay_out(&kernel);
    emitter->summary.is_careful = function->geometry.is_careful;
    emitter->summary.written_arguments = unit->separate.written;
    emitter->summary.other_arguments = unit->separate.others;
    emitter->summary.has_direct_atomics = unit->has_direct_atomics;
    emitter->summary.merges_blocks = function->geometry.is_merged;
    emitter->summary.merged_axis = (uint8_t)function->geometry.along;
    if (unit->may_alias)
        describe_remark(emitter, ABI_OVERLAPPING_ARGUMENTS, function->blocks.items[0]->position);
    struct region_call *calls = ARENA_NEW(arena, struct region_call, function->region_count);
    for (uint32_t r = 0; r < function->region_count; r++)
        if (!emit_bodies(&kernel, r ? calls[r - 1].plan.end : 0, &calls[r])) return false;
    emit_calls(&kernel, calls);
    return true;
}
