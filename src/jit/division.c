// Quicker ways to divide a warp's lanes by one number that is not known until the kernel runs, as
// in `i / width` and `i % width`. Each is tried at run time, before the general one.
#include "jit/emitter.h"

struct division {
    struct emitter *emitter;
    const struct value *dividend;
    LLVMValueRef divisor;
    bool is_signed, wants_remainder;
};

bool division_has_shortcuts(const struct emitter *emitter, const struct operation *operation) {
    const struct ptx_form *form = &operation->instruction->form;
    return emitter_is_fast(emitter) && emitter_affords_shortcuts(emitter) &&
           (form->opcode == PTX_OP_DIV || form->opcode == PTX_OP_REM) &&
           (form->types[0] == PTX_S32 || form->types[0] == PTX_U32) &&
           operation->instruction->results[0].kind == PTX_REGISTER &&
           shape_is_uniform(operation->sources[1]->shape) &&
           !shape_is_constant(operation->sources[1]->shape);
}

static LLVMValueRef spread(const struct division *division, LLVMValueRef scalar) {
    return ir_splat(division->emitter, scalar, division->emitter->vectors.width);
}

static LLVMBasicBlockRef by_power_of_two(const struct division *division, LLVMValueRef *parts) {
    const struct emitter *emitter = division->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef below = ir_binary(emitter, LLVMSub, division->divisor, 1);
    LLVMValueRef applies = LLVMBuildAnd(
        builder, ir_compare(emitter, LLVMIntSGT, division->divisor, 0),
        ir_compare(emitter, LLVMIntEQ, LLVMBuildAnd(builder, division->divisor, below, ""), 0), "");
    LLVMBasicBlockRef otherwise = ir_if(emitter, applies, EITHER_WAY);
    LLVMValueRef shift = spread(division, ir_trailing_zeros(emitter, division->divisor));
    below = spread(division, below);
    value_parts(emitter, division->dividend, parts);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        // A negative quotient rounds up.
        LLVMValueRef bias =
            division->is_signed
                ? LLVMBuildAnd(builder, ir_binary(emitter, LLVMAShr, parts[p], 31), below, "")
                : LLVMConstNull(LLVMTypeOf(below));
        LLVMValueRef biased = LLVMBuildAdd(builder, parts[p], bias, "");
        parts[p] = division->wants_remainder
                       ? LLVMBuildSub(builder, LLVMBuildAnd(builder, biased, below, ""), bias, "")
                       : LLVMBuildBinOp(builder, division->is_signed ? LLVMAShr : LLVMLShr, biased,
                                        shift, "");
    }
    return otherwise;
}

// Consecutive numbers pass at most one multiple of a divisor that is as large as their count.
static LLVMBasicBlockRef from_first_lane(const struct division *division, LLVMValueRef *parts) {
    struct emitter *emitter = division->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef first = division->dividend->bases[0], divisor = division->divisor;
    uint64_t largest = INT32_MAX - WARP_SIZE;
    LLVMValueRef applies =
        LLVMBuildAnd(builder, ir_compare(emitter, LLVMIntULE, first, largest),
                     ir_compare(emitter, LLVMIntSGE, divisor, emitter->layout.row_lanes), "");
    LLVMBasicBlockRef otherwise = ir_if(emitter, applies, USUALLY);
    struct value *counted =
        value_create(emitter, (struct shape){.kind = SHAPE_ONE_BASE, .stride = 1}, 32);
    counted->bases[0] = LLVMBuildURem(builder, first, divisor, "");
    LLVMValueRef quotient = spread(division, LLVMBuildUDiv(builder, first, divisor, ""));
    divisor = spread(division, divisor);
    value_parts(emitter, counted, parts);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef within =
            ir_resize(emitter, LLVMBuildICmp(builder, LLVMIntSLT, parts[p], divisor, ""), 32, true);
        LLVMValueRef passed = LLVMBuildNot(builder, within, "");
        parts[p] =
            division->wants_remainder
                ? LLVMBuildSub(builder, parts[p], LLVMBuildAnd(builder, passed, divisor, ""), "")
                : LLVMBuildSub(builder, quotient, passed, "");
    }
    return otherwise;
}

bool emit_division(struct emitter *emitter, const struct operation *operation,
                   struct value *result) {
    enum { MOST_WAYS = 3 };
    const struct ptx_form *form = &operation->instruction->form;
    struct division division = {emitter, operation->sources[0], operation->sources[1]->bases[0],
                                form->types[0] == PTX_S32, form->opcode == PTX_OP_REM};
    bool counts =
        division.dividend->shape.kind == SHAPE_ONE_BASE && division.dividend->shape.stride == 1;
    bundle_close(emitter);
    LLVMBasicBlockRef ways[MOST_WAYS], done = ir_new_block(emitter);
    LLVMValueRef parts[MOST_WAYS][MAX_PARTS];
    unsigned count = 0;
    for (; count < 1U + counts; count++) {
        LLVMBasicBlockRef otherwise =
            (count ? from_first_lane : by_power_of_two)(&division, parts[count]);
        ways[count] = LLVMGetInsertBlock(emitter->builder);
        LLVMBuildBr(emitter->builder, done);
        ir_continue_in(emitter, otherwise);
    }
    if (!arithmetic_by_parts(emitter, operation, &result)) return false;
    memcpy(parts[count], result->parts, sizeof result->parts);
    ways[count++] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    parts_join(emitter, parts, ways, count, result->parts);
    return true;
}
