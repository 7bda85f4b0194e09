// Work that is done a lane at a time, on values that wait on the stack.
#include "jit/fast/gang.h"

void store_for_narrow_loads(const struct emitter *emitter, LLVMValueRef vector,
                            LLVMValueRef place) {
    LLVMTypeRef type = LLVMTypeOf(vector);
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind) {
        ir_store(emitter, vector, place, 1);
        return;
    }
    unsigned bytes = LLVMGetIntTypeWidth(LLVMGetElementType(type)) / 8,
             count = LLVMGetVectorSize(type), half = (unsigned)min_u64(32 / bytes, count);
    for (unsigned first = 0; first < count; first += half)
        LLVMSetVolatile(ir_store(emitter, ir_slice(emitter, vector, first, half),
                                 ir_at(emitter, place, first * bytes), 1),
                        true);
}

LLVMValueRef gang_spilled(const struct gang *gang, unsigned index, LLVMValueRef lane,
                          unsigned bits) {
    struct emitter *emitter = gang->emitter;
    unsigned each = (unsigned)divide_up(gang->threads, WARP_SIZE);
    emitter_reserve_operands(emitter, (index + (unsigned)divide_up(bits, 64)) * each);
    return ir_index(
        emitter,
        ir_at(emitter, emitter->operands, (int64_t)(index * each * sizeof(union abi_lanes))),
        ir_binary(emitter, LLVMMul, lane, bits / 8));
}

void gang_spill(const struct gang *gang, unsigned index, const struct gang_value *value) {
    for (unsigned part = 0; !gang_is_uniform(gang, value) && part < gang->parts; part++)
        store_for_narrow_loads(gang->emitter, gang_part(gang, value, part),
                               gang_spilled(gang, index,
                                            ir_constant(gang->emitter, 64, part * gang->lanes),
                                            value->bits));
}

LLVMValueRef gang_spilled_lane(const struct gang *gang, unsigned index,
                               const struct gang_value *value, LLVMValueRef lane) {
    if (gang_is_uniform(gang, value)) return value->bases[0];
    LLVMValueRef load = ir_load(gang->emitter, ir_integer(gang->emitter, value->bits),
                                gang_spilled(gang, index, lane, value->bits), 1);
    // Or LLVM would take it from its vector, which is slower.
    LLVMSetVolatile(load, true);
    return load;
}

static LLVMValueRef word_in_order(const struct gang *gang, unsigned order) {
    if (!order) return mask_word(gang, gang->mask);
    struct gang_value ordered = {.bits = 1};
    unsigned picks[ABI_MAX_GANG];
    for (unsigned lane = 0; lane < gang->lanes; lane++) picks[lane] = (lane ^ order) % gang->lanes;
    for (unsigned part = 0; part < gang->parts; part++)
        ordered.parts[part] =
            ir_shuffle(gang->emitter, mask_part(gang, gang->mask, part ^ order / gang->lanes),
                       picks, gang->lanes);
    return mask_word(gang, &ordered);
}

void gang_for_each_lane(const struct gang *gang, unsigned order, lane_emitter *emit,
                        const void *context) {
    enum { UNROLLED = 4 };
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    if (gang_is_scalar(gang)) {
        emit(gang, LLVMConstNull(emitter->i64), context);
        return;
    }
    order &= gang->threads - 1;
    LLVMValueRef start = gang->mask ? word_in_order(gang, order) : LLVMConstNull(emitter->i64),
                 next;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder), loop = ir_new_block(emitter),
                      done = ir_new_block(emitter);
    LLVMBuildBr(builder, loop);
    ir_continue_in(emitter, loop);
    LLVMValueRef state = LLVMBuildPhi(builder, LLVMTypeOf(start), "");
    LLVMAddIncoming(state, &start, &before, 1);
    if (gang->mask) {
        emit(gang,
             ir_binary(emitter, LLVMXor,
                       ir_resize(emitter, ir_trailing_zeros(emitter, state), 64, false), order),
             context);
        next = LLVMBuildAnd(builder, state, ir_binary(emitter, LLVMSub, state, 1), "");
    } else {
        LLVMValueRef first = ir_binary(emitter, LLVMXor, state, order & -UNROLLED);
        for (unsigned i = 0; i < UNROLLED; i++)
            emit(gang, ir_binary(emitter, LLVMAdd, first, (i ^ order) % UNROLLED), context);
        next = ir_binary(emitter, LLVMAdd, state, UNROLLED);
    }
    ir_add_incoming(emitter, state, next);
    ir_branch(emitter, ir_compare(emitter, LLVMIntEQ, next, gang->mask ? 0 : gang->threads), done,
              loop, SELDOM);
    ir_continue_in(emitter, done);
}
