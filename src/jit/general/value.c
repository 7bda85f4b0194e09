// Values, and changes between their representations.
#include "jit/general/general.h"

struct warp_value *value_create(const struct general *general, unsigned bits) {
    struct warp_value *value = ARENA_NEW(&general->emitter->arena, struct warp_value, 1);
    value->bits = bits;
    return value;
}

const struct warp_value *value_uniform(const struct general *general, LLVMValueRef scalar) {
    struct warp_value *value = value_create(general, LLVMGetIntTypeWidth(LLVMTypeOf(scalar)));
    value->scalar = scalar;
    return value;
}

void mask_parts(const struct general *general, LLVMValueRef mask, LLVMValueRef *parts) {
    for (unsigned p = 0; p < general->part_count; p++)
        parts[p] = ir_truths(general->emitter, mask, p * general->emitter->vectors.width);
}

void value_parts(const struct general *general, const struct warp_value *value,
                 LLVMValueRef *parts) {
    if (value->parts[0]) {
        memcpy(parts, value->parts, general->part_count * sizeof *parts);
    } else if (value->bits ==
               1) { // through a mask, because LLVM spreads a predicate one bit at a time
        mask_parts(general, value_mask(general, value), parts);
    } else {
        LLVMValueRef lanes =
            ir_splat(general->emitter, value->scalar, general->emitter->vectors.width);
        for (unsigned p = 0; p < general->part_count; p++) parts[p] = lanes;
    }
}

LLVMValueRef value_mask(const struct general *general, const struct warp_value *predicate) {
    const struct emitter *emitter = general->emitter;
    if (predicate->mask) return predicate->mask;
    if (predicate->scalar) return ir_resize(emitter, predicate->scalar, 32, true);
    LLVMValueRef mask = NULL;
    unsigned width = emitter->vectors.width;
    for (unsigned p = 0; p < general->part_count; p++) {
        LLVMValueRef bits =
            LLVMBuildBitCast(emitter->builder, predicate->parts[p], ir_integer(emitter, width), "");
        bits = ir_binary(emitter, LLVMShl, ir_resize(emitter, bits, 32, false), p * width);
        mask = mask ? LLVMBuildOr(emitter->builder, mask, bits, "") : bits;
    }
    return mask;
}
