// The atomics of a lane that runs alone. A loop that uses an atomic's result polls, and gets no
// solo.
#include "jit/loops/loops.h"

#include "ir/effects.h"

static bool find_operation(const struct ptx_form *form, LLVMAtomicRMWBinOp *operation) {
    bool is_signed = ptx_type_is_signed(form->types[0]);
    const struct {
        enum ptx_modifier modifier;
        LLVMAtomicRMWBinOp operation;
    } operations[] = {
        {PTX_MOD_ADD, LLVMAtomicRMWBinOpAdd},
        {PTX_MOD_AND, LLVMAtomicRMWBinOpAnd},
        {PTX_MOD_OR, LLVMAtomicRMWBinOpOr},
        {PTX_MOD_XOR, LLVMAtomicRMWBinOpXor},
        {PTX_MOD_MIN, is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin},
        {PTX_MOD_MAX, is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        *operation = operations[i].operation;
        if (ptx_has(form, operations[i].modifier)) return true;
    }
    return false;
}

bool solo_can_update(const struct ptx_instruction *atomic) {
    const struct ptx_form *form = &atomic->form;
    enum ptx_type type = form->types[0];
    LLVMAtomicRMWBinOp operation;
    bool is_plain =
        type == PTX_F32 || type == PTX_F64
            ? !ptx_has(form, PTX_MOD_NOFTZ)
            : !ptx_type_is_float(type) && (ptx_type_bits(type) == 32 || ptx_type_bits(type) == 64);
    return is_plain && form->space == PTX_GLOBAL && form->vector == 1 &&
           !instruction_result_is_used(atomic) && find_operation(form, &operation);
}

static LLVMValueRef flush(const struct emitter *emitter, LLVMValueRef bits) {
    LLVMValueRef is_subnormal =
        ir_compare(emitter, LLVMIntEQ, ir_binary(emitter, LLVMAnd, bits, 0x7f800000), 0);
    return LLVMBuildSelect(emitter->builder, is_subnormal,
                           ir_binary(emitter, LLVMAnd, bits, 0x80000000), bits, "");
}

// As engine/run/atomic.c adds them: global memory's adder flushes subnormals, and has one NaN.
static LLVMValueRef add_floats(const struct emitter *emitter, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef real = ir_float(emitter, 32);
    LLVMValueRef sum =
        LLVMBuildFAdd(builder, LLVMBuildBitCast(builder, flush(emitter, a), real, ""),
                      LLVMBuildBitCast(builder, flush(emitter, b), real, ""), "");
    return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, sum, sum, ""),
                           ir_constant(emitter, 32, 0x7fffffff),
                           flush(emitter, LLVMBuildBitCast(builder, sum, emitter->i32, "")), "");
}

static void emit_float_sum(const struct emitter *emitter, LLVMValueRef place,
                           LLVMValueRef operand) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef again = ir_new_block(emitter), done = ir_new_block(emitter);
    LLVMBuildBr(builder, again);
    ir_continue_in(emitter, again);
    LLVMValueRef old = ir_load(emitter, emitter->i32, place, 4);
    LLVMSetOrdering(old, LLVMAtomicOrderingMonotonic);
    LLVMValueRef swap = LLVMBuildAtomicCmpXchg(
        builder, place, old, add_floats(emitter, old, operand),
        LLVMAtomicOrderingSequentiallyConsistent, LLVMAtomicOrderingMonotonic, false);
    ir_branch(emitter, LLVMBuildExtractValue(builder, swap, 1, ""), done, again, LIKELY);
    ir_continue_in(emitter, done);
}

void emit_solo_update(const struct emitter *emitter, const struct ptx_form *form,
                      LLVMValueRef place, LLVMValueRef operand) {
    if (form->types[0] == PTX_F32) {
        emit_float_sum(emitter, place, operand);
        return;
    }
    LLVMAtomicRMWBinOp operation = LLVMAtomicRMWBinOpFAdd;
    if (form->types[0] == PTX_F64)
        operand = LLVMBuildBitCast(emitter->builder, operand, ir_float(emitter, 64), "");
    else
        find_operation(form, &operation);
    LLVMBuildAtomicRMW(emitter->builder, operation, place, operand,
                       LLVMAtomicOrderingSequentiallyConsistent, false);
}
