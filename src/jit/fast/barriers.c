// What threads count on their way to a barrier: votes, or the warps that its count asks for.
#include "jit/fast/gang.h"

static LLVMValueRef counters_of(const struct gang *gang) {
    return ir_at(gang->emitter, gang->frame, gang->kernel->frame.counter);
}

static void count_votes(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    LLVMValueRef place = counters_of(gang);
    LLVMValueRef votes = LLVMBuildAnd(emitter->builder, mask_word(gang, gang->mask),
                                      mask_word(gang, gang_get(gang, instruction->sources[0])), "");
    LLVMTypeRef type = LLVMTypeOf(votes);
    votes = ir_resize(emitter, ir_intrinsic(emitter, "llvm.ctpop", &type, 1, &votes, 1), 32, false);
    ir_store(emitter,
             LLVMBuildAdd(emitter->builder, ir_load(emitter, emitter->i32, place, 4), votes, ""),
             place, 4);
}

// Of a warp, whose lanes must agree. Otherwise it is too large to be a barrier's number or count.
static LLVMValueRef agreed_in_warp(const struct gang *gang, const struct ssa_value *operand,
                                   unsigned warp) {
    const struct gang_value *value = gang_get(gang, operand);
    if (facts_are_uniform(gang_facts(gang, operand), SPAN_WARP))
        return gang_lane(gang, value, warp * WARP_SIZE);
    struct ptx_form any = {.modifiers = {PTX_MOD_OR}}, all = {.modifiers = {PTX_MOD_AND}};
    LLVMValueRef bits = gang_reduce(gang, &any, value);
    return LLVMBuildSelect(
        gang->emitter->builder,
        LLVMBuildICmp(gang->emitter->builder, LLVMIntEQ, bits, gang_reduce(gang, &all, value), ""),
        bits, LLVMConstAllOnes(gang->emitter->i32), "");
}

// A barrier's counter goes back to zero whenever its count is met. A wrong number makes one
// negative, which meets none.
static void count_warp(const struct gang *gang, LLVMValueRef number, LLVMValueRef count) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef place = ir_index(emitter, counters_of(gang),
                                  ir_binary(emitter, LLVMAnd, number, COUNTER_BYTES - 1)),
                 warps = ir_binary(emitter, LLVMAdd,
                                   ir_load(emitter, ir_integer(emitter, 8), place, 1), 1);
    warps = LLVMBuildSelect(builder, ir_compare(emitter, LLVMIntULT, number, COUNTER_BYTES), warps,
                            ir_constant(emitter, 8, (uint64_t)INT8_MIN), "");
    LLVMValueRef threads =
                     ir_binary(emitter, LLVMMul, ir_resize(emitter, warps, 64, true), WARP_SIZE),
                 is_met = LLVMBuildICmp(builder, LLVMIntEQ, threads,
                                        ir_resize(emitter, count, 64, false), "");
    ir_store(emitter, LLVMBuildSelect(builder, is_met, ir_constant(emitter, 8, 0), warps, ""),
             place, 1);
}

void barrier_count(const struct gang *gang, const struct ssa_instruction *count) {
    if (!ptx_has(&count->form, PTX_MOD_ARRIVE)) {
        count_votes(gang, count);
        return;
    }
    for (unsigned warp = 0; warp < gang->threads / WARP_SIZE; warp++) {
        LLVMBasicBlockRef done =
            ir_if(gang->emitter, mask_any_in_group(gang, gang->mask, WARP_SIZE, warp), USUALLY);
        count_warp(gang, agreed_in_warp(gang, count->sources[0], warp),
                   agreed_in_warp(gang, count->sources[1], warp));
        LLVMBuildBr(gang->emitter->builder, done);
        ir_continue_in(gang->emitter, done);
    }
}

LLVMValueRef barrier_take_count(const struct gang *gang, const struct ssa_instruction *counted) {
    const struct emitter *emitter = gang->emitter;
    bool counts_warps = ptx_has(&counted->form, PTX_MOD_ARRIVE);
    LLVMTypeRef type = ir_integer(emitter, counts_warps ? 8 * COUNTER_BYTES : 32);
    LLVMValueRef counters = ir_load(emitter, type, counters_of(gang), 4);
    ir_store(emitter, LLVMConstNull(type), counters_of(gang), 4);
    return counts_warps
               ? LLVMBuildICmp(emitter->builder, LLVMIntNE, counters, LLVMConstNull(type), "")
               : counters;
}
