// Tests that one address is in range, and remembers those that a basic block has tested. The slack
// around each range lets nearby offsets from the same base, such as a structure's other fields, go
// untested.
#include "jit/memory/memory.h"

// One comparison tests range and alignment: a rotation moves misaligned bits to the top. The limit
// counts in elements.
static LLVMValueRef is_below(const struct emitter *emitter, LLVMValueRef offset, unsigned shift,
                             LLVMValueRef limit) {
    LLVMTypeRef type = LLVMTypeOf(offset);
    LLVMValueRef rotated =
        ir_intrinsic(emitter, "llvm.fshr", &type, 1,
                     (LLVMValueRef[]){offset, offset, LLVMConstInt(type, shift, false)}, 3);
    return LLVMBuildICmp(emitter->builder, LLVMIntULT, rotated, limit, "");
}

LLVMValueRef range_translate(struct emitter *emitter, LLVMValueRef address) {
    LLVMValueRef half = LAUNCH_VALUE(emitter, emitter->i64, global.half, 0);
    if (LLVMTypeOf(address) != emitter->i64) half = ir_splat(emitter, half, emitter->vectors.width);
    LLVMValueRef change =
        LLVMBuildAnd(emitter->builder, ir_binary(emitter, LLVMShl, address, 1), half, "");
    return LLVMBuildXor(emitter->builder, address, change, "");
}

LLVMValueRef range_holds_global(struct emitter *emitter, LLVMValueRef host, unsigned size) {
    unsigned shift = (unsigned)__builtin_ctz(size);
    LLVMValueRef offset = LLVMBuildAdd(
        emitter->builder, host, LAUNCH_VALUE(emitter, emitter->i64, minus_global_start, 0), "");
    return is_below(emitter, offset, shift,
                    LAUNCH_VALUE(emitter, emitter->i64, global.length, shift));
}

LLVMValueRef range_find_host(struct emitter *emitter, enum ptx_space space, unsigned size,
                             LLVMValueRef address, LLVMValueRef *inside) {
    if (!window_of(space)) {
        LLVMValueRef host = range_translate(emitter, ir_resize(emitter, address, 64, false));
        *inside = range_holds_global(emitter, host, size);
        return LLVMBuildIntToPtr(emitter->builder, host, emitter->pointer, "");
    }
    unsigned shift = (unsigned)__builtin_ctz(size);
    LLVMValueRef offset = ir_resize(emitter, address, 32, false);
    LLVMValueRef limit =
        space == PTX_SHARED ? LAUNCH_VALUE(emitter, emitter->i32, shared_bytes, shift)
        : space == PTX_LOCAL
            ? LAUNCH_VALUE(emitter, emitter->i32, local_bytes, shift)
            : ir_constant(emitter, 32, emitter->kernel->function->argument_bytes >> shift);
    *inside = is_below(emitter, offset, shift, limit);
    if (space == PTX_SHARED)
        return ir_index(emitter, LAUNCH_VALUE(emitter, emitter->pointer, shared, 0), offset);
    if (space == PTX_PARAM)
        return ir_index(emitter, LAUNCH_VALUE(emitter, emitter->pointer, arguments, 0), offset);
    LLVMValueRef word = ir_binary(emitter, LLVMAnd, offset, ~UINT64_C(3));
    return ir_index(emitter, ir_load_fixed(emitter, emitter->pointer, WARP_FIELD(emitter, local)),
                    ir_binary(emitter, LLVMMul, word, WARP_SIZE));
}

struct tested_base tested_describe(struct emitter *emitter, const struct operation *operation,
                                   enum ptx_space space, unsigned size, bool by_lane) {
    const struct ptx_operand *operand = &operation->instruction->sources[0];
    return (struct tested_base){
        .operand = *operand,
        .value = operand->kind == PTX_REGISTER ? operand_base(emitter, operand) : NULL,
        .space = window_of(space) ? space : PTX_GLOBAL,
        .alignment = size,
        .by_lane = by_lane,
    };
}

static bool has_same_base(const struct tested_base *a, const struct tested_base *b) {
    return a->value == b->value && a->space == b->space && a->by_lane == b->by_lane &&
           a->operand.kind == b->operand.kind && (a->value || a->operand.index == b->operand.index);
}

bool tested_reuse(const struct emitter *emitter, struct tested_base *wanted) {

    FOR_EACH_ITEM (tested, &emitter->tested) {
        int64_t distance =
            (int64_t)((uint64_t)wanted->operand.value - (uint64_t)tested->operand.value);
        if (!has_same_base(tested, wanted) ||
            !test_covers(emitter->kernel, wanted->space, tested->operand.value,
                         wanted->operand.value) ||
            tested->alignment < wanted->alignment || distance % wanted->alignment)
            continue;
        *wanted = *tested;
        if (wanted->space == PTX_LOCAL) distance *= WARP_SIZE;

        for (unsigned row = 0; row < MAX_ROWS && tested->hosts[row]; row++)
            wanted->hosts[row] = ir_at(emitter, tested->hosts[row], distance);
        return true;
    }
    return false;
}
