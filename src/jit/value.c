// Values, and changes between their representations.
#include "jit/emitter.h"

#include <assert.h>

struct value *value_create(struct emitter *emitter, struct shape shape, unsigned bits) {
    struct value *value = ARENA_NEW(&emitter->arena, struct value, 1);
    value->shape = shape;
    value->bits = bits;
    return value;
}

const struct value *value_uniform(struct emitter *emitter, LLVMValueRef scalar) {
    struct value *value = value_create(emitter, (struct shape){.kind = SHAPE_ONE_BASE},
                                       LLVMGetIntTypeWidth(LLVMTypeOf(scalar)));
    value->bases[0] = scalar;
    return value;
}

const struct value *value_of_mask(struct emitter *emitter, LLVMValueRef mask) {
    struct value *value = value_create(emitter, VARYING_SHAPE, 1);
    value->mask = mask;
    return value;
}

unsigned shape_base_count(const struct emitter *emitter, struct shape shape) {
    if (shape.kind == SHAPE_VARYING) return 0;
    return shape.kind == SHAPE_ROW_BASES ? emitter->layout.rows : 1;
}

LLVMValueRef value_base(const struct value *value, unsigned row) {
    return value->bases[value->shape.kind == SHAPE_ROW_BASES ? row : 0];
}

void mask_parts(const struct emitter *emitter, LLVMValueRef mask, LLVMValueRef *parts) {
    unsigned width = emitter->vectors.width;
    LLVMValueRef everywhere = emitter->vectors.cpu.avx512 ? NULL : ir_splat(emitter, mask, width);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        if (!everywhere) {
            LLVMValueRef bits =
                ir_resize(emitter, ir_binary(emitter, LLVMLShr, mask, p * width), width, false);
            parts[p] =
                LLVMBuildBitCast(emitter->builder, bits, LLVMVectorType(emitter->i1, width), "");
            continue;
        }
        // Each lane's bit moves up to the sign, which is what blends and masked moves read.
        LLVMValueRef shifts = ir_steps(emitter, 32, width, WARP_SIZE - 1 - p * width, -1, width);
        parts[p] = ir_compare(emitter, LLVMIntSLT,
                              LLVMBuildShl(emitter->builder, everywhere, shifts, ""), 0);
    }
}

static LLVMValueRef spread_bases(const struct emitter *emitter, const struct value *value,
                                 unsigned first_lane) {
    unsigned width = emitter->vectors.width, row_lanes = emitter->layout.row_lanes;
    if (value->shape.kind == SHAPE_ONE_BASE || row_lanes >= width)
        return ir_splat(emitter, value_base(value, first_lane / row_lanes), width);
    LLVMValueRef rows[MAX_ROWS];
    for (unsigned i = 0; i < width / row_lanes; i++)
        rows[i] = ir_splat(emitter, value->bases[first_lane / row_lanes + i], row_lanes);
    return ir_concatenate(emitter, rows, width / row_lanes);
}

void value_parts(const struct emitter *emitter, const struct value *value, LLVMValueRef *parts) {
    if (value->parts[0]) {
        memcpy(parts, value->parts, emitter->part_count * sizeof *parts);
        return;
    }
    // Through a mask, because LLVM spreads a predicate one bit at a time.
    if (value->bits == 1) {
        mask_parts(emitter, value_mask(emitter, value), parts);
        return;
    }
    unsigned width = emitter->vectors.width, row_lanes = emitter->layout.row_lanes;
    unsigned period = value->shape.kind == SHAPE_ONE_BASE ? WARP_SIZE : row_lanes;
    int64_t stride = value->shape.stride;
    LLVMValueRef bases = NULL;
    for (unsigned p = 0; p < emitter->part_count; p++) {
        unsigned first = p * width;
        if (first % period == 0) bases = spread_bases(emitter, value, first);
        parts[p] = bases;
        if (!stride) continue;
        LLVMValueRef steps = ir_steps(emitter, value->bits, width,
                                      first % row_lanes * (uint64_t)stride, stride, row_lanes);
        parts[p] = LLVMBuildAdd(emitter->builder, bases, steps, "");
    }
}

LLVMValueRef part_mask(const struct emitter *emitter, LLVMValueRef part) {
    LLVMTypeRef bits = ir_integer(emitter, emitter->vectors.width);
    return ir_resize(emitter, LLVMBuildBitCast(emitter->builder, part, bits, ""), 32, false);
}

LLVMValueRef parts_none(const struct emitter *emitter, LLVMValueRef part) {
    return ir_compare(emitter, LLVMIntEQ, part_mask(emitter, part), 0);
}

LLVMValueRef parts_combine(const struct emitter *emitter, const char *intrinsic,
                           const LLVMValueRef *parts) {
    LLVMValueRef all = parts[0];
    LLVMTypeRef type = LLVMTypeOf(all);
    for (unsigned p = 1; p < emitter->part_count; p++)
        all = intrinsic
                  ? ir_intrinsic(emitter, intrinsic, &type, 1, (LLVMValueRef[]){all, parts[p]}, 2)
                  : LLVMBuildOr(emitter->builder, all, parts[p], "");
    return all;
}

LLVMValueRef value_mask(const struct emitter *emitter, const struct value *predicate) {
    if (predicate->mask) return predicate->mask;
    if (predicate->recipe) return predicate_make_mask(emitter, predicate->recipe);
    LLVMValueRef mask = NULL;
    unsigned width = emitter->vectors.width;
    for (unsigned p = 0; predicate->parts[0] && p < emitter->part_count; p++) {
        LLVMValueRef bits = predicate->part_masks[p] ? predicate->part_masks[p]
                                                     : part_mask(emitter, predicate->parts[p]);
        bits = ir_binary(emitter, LLVMShl, bits, p * width);
        mask = mask ? LLVMBuildOr(emitter->builder, mask, bits, "") : bits;
    }
    if (mask) return mask;
    unsigned count = shape_base_count(emitter, predicate->shape), lanes = WARP_SIZE / count;
    for (unsigned row = 0; row < count; row++) {
        LLVMValueRef bits = ir_resize(emitter, predicate->bases[row], 32, true);
        if (count > 1)
            bits = ir_binary(emitter, LLVMAnd, bits, low_bits(ALL_LANES, lanes) << row * lanes);
        mask = mask ? LLVMBuildOr(emitter->builder, mask, bits, "") : bits;
    }
    return mask;
}

LLVMValueRef value_of_lane(const struct emitter *emitter, const struct value *value,
                           LLVMValueRef lane) {
    LLVMBuilderRef builder = emitter->builder;
    if (value->shape.kind == SHAPE_VARYING && value->bits == 1)
        return ir_resize(emitter, LLVMBuildLShr(builder, value_mask(emitter, value), lane, ""), 1,
                         false);
    if (value->shape.kind == SHAPE_VARYING)
        return LLVMBuildExtractElement(
            builder, ir_concatenate(emitter, value->parts, emitter->part_count), lane, "");
    unsigned row_lanes = emitter->layout.row_lanes;
    LLVMValueRef base = value->bases[0];
    for (unsigned row = 1; row < shape_base_count(emitter, value->shape); row++)
        base = LLVMBuildSelect(builder, ir_compare(emitter, LLVMIntUGE, lane, row * row_lanes),
                               value->bases[row], base, "");
    if (!value->shape.stride) return base;
    LLVMValueRef steps =
        ir_resize(emitter, ir_binary(emitter, LLVMAnd, lane, row_lanes - 1), value->bits, false);
    return LLVMBuildAdd(builder, base,
                        ir_binary(emitter, LLVMMul, steps, (uint64_t)value->shape.stride), "");
}

LLVMValueRef row_mask(const struct emitter *emitter, unsigned row) {
    unsigned lanes = emitter->layout.row_lanes;
    return ir_binary(emitter, LLVMAnd, ir_binary(emitter, LLVMLShr, emitter->mask, row * lanes),
                     low_bits(ALL_LANES, lanes));
}

const struct value *value_widened(struct emitter *emitter, const struct value *value,
                                  struct shape shape) {
    struct value *wider = value_create(emitter, shape, value->bits);
    if (shape.kind != SHAPE_VARYING) {
        assert(value->shape.kind <= shape.kind && value->shape.stride == shape.stride);
        for (unsigned row = 0; row < shape_base_count(emitter, shape); row++)
            wider->bases[row] = value_base(value, row);
    } else if (value->bits == 1) {
        wider->mask = value_mask(emitter, value);
    } else {
        value_parts(emitter, value, wider->parts);
    }
    return wider;
}

static LLVMValueRef first_of_row(const struct emitter *emitter, const struct value *value,
                                 unsigned row) {
    unsigned lane = row * emitter->layout.row_lanes, width = emitter->vectors.width;
    if (value->shape.kind != SHAPE_VARYING) return value_base(value, row);
    if (value->bits == 1)
        return ir_resize(emitter, ir_binary(emitter, LLVMLShr, value_mask(emitter, value), lane), 1,
                         false);
    return LLVMBuildExtractElement(emitter->builder, value->parts[lane / width],
                                   ir_constant(emitter, 32, lane % width), "");
}

static LLVMValueRef same_lanes(const struct emitter *emitter, const struct value *a,
                               const struct value *b) {
    LLVMBuilderRef builder = emitter->builder;
    if (a->bits == 1)
        return LLVMBuildICmp(builder, LLVMIntEQ, value_mask(emitter, a), value_mask(emitter, b),
                             "");
    LLVMValueRef left[MAX_PARTS], right[MAX_PARTS], differs = NULL;
    value_parts(emitter, a, left);
    value_parts(emitter, b, right);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef here = LLVMBuildXor(builder, left[p], right[p], "");
        differs = differs ? LLVMBuildOr(builder, differs, here, "") : here;
    }
    LLVMTypeRef type = LLVMTypeOf(differs);
    return ir_compare(emitter, LLVMIntEQ,
                      ir_intrinsic(emitter, "llvm.vector.reduce.or", &type, 1, &differs, 1), 0);
}

const struct value *value_narrowed(struct emitter *emitter, const struct value *value,
                                   struct shape shape, LLVMValueRef *fits) {
    struct value *narrower = value_create(emitter, shape, value->bits);
    for (unsigned row = 0; row < shape_base_count(emitter, shape); row++)
        narrower->bases[row] = first_of_row(emitter, value, row);
    *fits = same_lanes(emitter, value, narrower);
    return narrower;
}
