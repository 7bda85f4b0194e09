// Conversion between reals and the bits of each floating-point format.
#include "jit/compute/formats.h"

#include <math.h>

struct format {
    unsigned exponent_bits, fraction_bits;
    // What its top exponent holds: infinity and NaNs, numbers and one NaN, or numbers alone.
    enum { TOP_SPECIAL, TOP_ONE_NAN, TOP_NUMBERS } top;
};

static struct format format_of(enum ptx_type type) {
    switch (type) {
    case PTX_E2M1: return (struct format){2, 1, TOP_NUMBERS};
    case PTX_E2M3: return (struct format){2, 3, TOP_NUMBERS};
    case PTX_E3M2: return (struct format){3, 2, TOP_NUMBERS};
    case PTX_E4M3: return (struct format){4, 3, TOP_ONE_NAN};
    case PTX_E5M2: return (struct format){5, 2, TOP_SPECIAL};
    case PTX_F16: return (struct format){5, 10, TOP_SPECIAL};
    case PTX_BF16: return (struct format){8, 7, TOP_SPECIAL};
    case PTX_TF32: return (struct format){8, 10, TOP_SPECIAL};
    case PTX_F32: return (struct format){8, 23, TOP_SPECIAL};
    default: return (struct format){11, 52, TOP_SPECIAL};
    }
}

static int bias_of(struct format format) {
    return (1 << (format.exponent_bits - 1)) - 1;
}

static unsigned sign_position(struct format format) {
    return format.exponent_bits + format.fraction_bits;
}

// In a format without NaN, the largest number stands in.
static int64_t nan_of(struct format format) {
    return (int64_t)low_bits(UINT64_MAX, sign_position(format));
}

// The first pattern above every number.
static int64_t infinity_of(struct format format) {
    if (format.top != TOP_SPECIAL) return nan_of(format) + (format.top == TOP_NUMBERS);
    return (int64_t)(low_bits(UINT64_MAX, format.exponent_bits) << format.fraction_bits);
}

// Moves the fields into a float's. No step meets a subnormal float, which the CPU may be flushing.
static LLVMValueRef decode_by_shifting(const struct emit *e, LLVMValueRef bits,
                                       struct format format) {
    bits = resize(e, bits, 32, false);
    LLVMValueRef magnitude = masked(e, bits, nan_of(format));
    LLVMValueRef moved = up_by(e, magnitude, 23 - format.fraction_bits);
    LLVMValueRef subnormal =
        real_times(e, real_from_integer(e, magnitude, 32, true),
                   real(e, 32, ldexp(1, 1 - bias_of(format) - (int)format.fraction_bits)));
    LLVMValueRef value =
        choose(e, is(e, magnitude, LLVMIntSLT, 1 << format.fraction_bits), as_integer(e, subnormal),
               offset_by(e, moved, (127 - bias_of(format)) << 23));
    value = choose(e, is(e, magnitude, LLVMIntSLT, infinity_of(format)), value,
                   bit_or(e, moved, integer(e, 32, 0x7f800000)));
    return as_real(e, bit_or(e, value, up_by(e, down_by(e, bits, sign_position(format)), 31)));
}

// ue8m0 is a float's exponent alone, where 0 stands for the next power of two down.
enum { SCALE_NAN = 255, SMALLEST_SCALE_BITS = 1 << 22 };

static LLVMValueRef decode_scale(const struct emit *e, LLVMValueRef bits) {
    bits = resize(e, bits, 32, false);
    LLVMValueRef power = greater(e, up_by(e, bits, 23), integer(e, 32, SMALLEST_SCALE_BITS), false);
    return as_real(e,
                   choose(e, is(e, bits, LLVMIntEQ, SCALE_NAN), integer(e, 32, INT32_MAX), power));
}

static LLVMValueRef encode_scale(const struct emit *e, LLVMValueRef value,
                                 enum ptx_modifier rounding, bool finite) {
    LLVMValueRef bits = masked(e, as_integer(e, value), INT32_MAX);
    if (rounding == PTX_MOD_RP)
        bits = choose(e, is(e, bits, LLVMIntSGT, SMALLEST_SCALE_BITS),
                      offset_by(e, bits, (1 << 23) - 1), bits);
    LLVMValueRef exponent = at_most(e, down_by(e, bits, 23), SCALE_NAN - finite);
    return resize(e, choose(e, is_nan(e, value), integer(e, 32, SCALE_NAN), exponent), 8, false);
}

LLVMValueRef decode(const struct emit *e, LLVMValueRef bits, enum ptx_type type) {
    if (ptx_type_bits(type) >= 32) return as_real(e, bits);
    if (type == PTX_UE8M0) return decode_scale(e, bits);
    if (type == PTX_BF16) return as_real(e, up_by(e, resize(e, bits, 32, false), 16));
    if (type == PTX_F16 && e->lanes->cpu.f16c) return resize_real(e, as_real(e, bits), 32);
    return decode_by_shifting(e, bits, format_of(type));
}

// Where a directed mode rounds away from zero.
static LLVMValueRef rounds_away(const struct emit *e, LLVMValueRef bits,
                                enum ptx_modifier rounding) {
    if (rounding == PTX_MOD_RZ) return integer(e, 1, 0);
    return is(e, bits, rounding == PTX_MOD_RM ? LLVMIntSLT : LLVMIntSGE, 0);
}

static bool is_to_nearest(enum ptx_modifier rounding) {
    return rounding == PTX_MOD_RN || rounding == PTX_MOD_RNA;
}

static LLVMValueRef shift_and_round(const struct emit *e, LLVMValueRef value, LLVMValueRef shift,
                                    LLVMValueRef signed_bits, enum ptx_modifier rounding) {
    LLVMValueRef lost = offset_by(e, shift_left(e, integer_like(e, value, 1), shift), -1),
                 increment;
    if (rounding == PTX_MOD_RN)
        increment = plus(e, down_by(e, lost, 1), masked(e, shift_right(e, value, shift), 1));
    else if (rounding == PTX_MOD_RNA)
        increment = offset_by(e, down_by(e, lost, 1), 1);
    else
        increment =
            choose(e, rounds_away(e, signed_bits, rounding), lost, integer_like(e, lost, 0));
    return shift_right(e, plus(e, value, increment), shift);
}

// All ones, but for the conversions that the GPU does by moving bits.
static LLVMValueRef encode_nan(const struct emit *e, LLVMValueRef bits, struct format from,
                               struct format to, enum ptx_modifier rounding, bool finite) {
    LLVMValueRef moved = down_by(e, bits, from.fraction_bits - to.fraction_bits);
    if (rounding == PTX_MOD_RNA) return offset_by(e, moved, -finite);
    if (bits_of(bits) == 32 || opcode_of(e) != PTX_OP_CVT) return integer_like(e, bits, nan_of(to));
    LLVMValueRef pattern = integer_like(e, bits, infinity_of(to) | 1 << (to.fraction_bits - 1));
    LLVMValueRef sign = up_by(e, down_by(e, bits, sign_position(from)), sign_position(to));
    return bit_or(e, bit_or(e, sign, pattern), masked(e, moved, nan_of(to)));
}

// Rounds in integers. A carry out of the fraction moves into the exponent, as it should.
static LLVMValueRef encode_by_shifting(const struct emit *e, LLVMValueRef value, struct format to,
                                       enum ptx_modifier rounding, bool finite) {
    struct format from = format_of(bits_of(value) == 32 ? PTX_F32 : PTX_F64);
    LLVMValueRef bits = as_integer(e, value), magnitude = masked(e, bits, nan_of(from));
    LLVMValueRef rebased = magnitude,
                 shift = integer_like(e, bits, from.fraction_bits - to.fraction_bits);
    int gap = bias_of(from) - bias_of(to);
    if (gap) {
        // The exponent drops by the gap, as far as it can; the rest is a shift to a subnormal.
        LLVMValueRef exponent = down_by(e, magnitude, from.fraction_bits);
        LLVMValueRef drop =
            at_most(e, INTRINSIC(e, "usub.sat", exponent, integer_like(e, bits, 1)), gap);
        rebased = minus(e, magnitude, up_by(e, drop, from.fraction_bits));
        shift = at_most(e, minus(e, offset_by(e, shift, gap), drop), from.fraction_bits + 2);
    }
    LLVMValueRef limit =
        integer_like(e, bits, infinity_of(to) - (finite || !is_to_nearest(rounding)));
    if (!finite && !is_to_nearest(rounding)) {
        LLVMValueRef unbounded = bit_or(e, rounds_away(e, bits, rounding),
                                        is(e, magnitude, LLVMIntEQ, infinity_of(from)));
        limit = choose(e, unbounded, offset_by(e, limit, 1), limit);
    }
    LLVMValueRef result =
        lesser(e, shift_and_round(e, rebased, shift, bits, rounding), limit, false);
    result = bit_or(e, result, up_by(e, down_by(e, bits, sign_position(from)), sign_position(to)));
    return choose(e, is_nan(e, value), encode_nan(e, bits, from, to, rounding, finite), result);
}

// A bfloat16 has a float's sign and exponent, so only its last place needs rounding.
static LLVMValueRef encode_upper_half(const struct emit *e, LLVMValueRef value) {
    LLVMValueRef bits = as_integer(e, value),
                 rounded = shift_and_round(e, bits, integer(e, 32, 16), bits, PTX_MOD_RN);
    return resize(e, choose(e, is_nan(e, value), integer(e, 32, INT16_MAX), rounded), 16, false);
}

LLVMValueRef encode(const struct emit *e, LLVMValueRef value, enum ptx_type type,
                    enum ptx_modifier rounding, bool finite) {
    unsigned bits = ptx_type_bits(type);
    if (type == PTX_UE8M0) return encode_scale(e, resize_real(e, value, 32), rounding, finite);
    if (type == PTX_F32 || type == PTX_F64) {
        LLVMValueRef nearest = resize_real(e, value, bits);
        if (bits >= bits_of(value) || rounding == PTX_MOD_RN) return as_integer(e, nearest);
        LLVMValueRef error = real_minus(e, value, resize_real(e, nearest, 64));
        return as_integer(e, redirect(e, nearest, error, rounding));
    }
    if (type == PTX_F16 && e->lanes->cpu.f16c && bits_of(value) == 32 && rounding == PTX_MOD_RN &&
        !finite)
        return as_integer(e, resize_real(e, quiet(e, value), 16));
    if (type == PTX_BF16 && bits_of(value) == 32 && rounding == PTX_MOD_RN && !finite)
        return encode_upper_half(e, value);
    LLVMValueRef result =
        resize(e, encode_by_shifting(e, value, format_of(type), rounding, finite), bits, false);
    return type == PTX_TF32 ? up_by(e, result, 13) : result;
}

// The product is exact, unless it is one of bfloats that leaves a float's range. If it is then too
// small, the sum is far from any tie. If too large, a sum that fits is exact, and its error NaN.
LLVMValueRef fused_for_narrowing(const struct emit *e, const LLVMValueRef operands[3]) {
    if (e->lanes->cpu.avx512 && e->lanes->width == 16) {
        LLVMValueRef below = with_named_rounding(e, "vfmadd", operands, 3, PTX_MOD_RM);
        return choose(e, is(e, masked(e, as_integer(e, below), 1), LLVMIntNE, 0), below,
                      with_named_rounding(e, "vfmadd", operands, 3, PTX_MOD_RP));
    }
    LLVMValueRef product = real_times(e, operands[0], operands[1]), addend = operands[2];
    LLVMValueRef sum = e->type == PTX_F16 ? real_plus(e, product, addend)
                                          : fused(e, operands[0], operands[1], addend);
    LLVMValueRef of_product = real_minus(e, sum, addend), bits = as_integer(e, sum);
    LLVMValueRef error = real_plus(e, real_minus(e, product, of_product),
                                   real_minus(e, addend, real_minus(e, sum, of_product)));
    LLVMValueRef inexact = resize(e, real_is(e, error, LLVMRealONE, 0), 32, false);
    LLVMValueRef too_far =
        bit_and(e, down_by(e, bit_xor(e, bits, as_integer(e, error)), 31), inexact);
    return as_real(e, bit_or(e, minus(e, bits, too_far), inexact));
}

LLVMValueRef flush(const struct emit *e, LLVMValueRef bits, enum ptx_type type) {
    if (has_fact(e, bits, FACT_FLUSHED)) return bits;
    struct format format = format_of(type);
    LLVMValueRef tiny = is(e, masked(e, bits, infinity_of(format)), LLVMIntEQ, 0);
    LLVMValueRef flushed = choose(e, tiny, masked(e, bits, ~nan_of(format)), bits);
    if (has_fact(e, bits, FACT_UNIT_RANGE)) note_fact(e, flushed, FACT_UNIT_RANGE);
    return note_fact(e, flushed, FACT_FLUSHED);
}

LLVMValueRef quiet(const struct emit *e, LLVMValueRef value) {
    return as_real(e, choose(e, is_nan(e, value), integer(e, 32, INT32_MAX), as_integer(e, value)));
}

LLVMValueRef saturate(const struct emit *e, LLVMValueRef value) {
    value = choose(e, real_is(e, value, LLVMRealOGT, 0), value, real_like(e, value, 0));
    value = choose(e, real_is(e, value, LLVMRealOLT, 1), value, real_like(e, value, 1));
    return note_fact(e, value, FACT_UNIT_RANGE);
}

LLVMValueRef rectify(const struct emit *e, LLVMValueRef value) {
    return choose(e, real_is(e, value, LLVMRealUGT, 0), value, real_like(e, value, 0));
}

LLVMValueRef real_source(struct emit *e, unsigned index) {
    LLVMValueRef bits = e->sources[index];
    if (e->type != PTX_F64 && take(e, PTX_MOD_FTZ)) bits = flush(e, bits, e->type);
    return decode(e, bits, e->type);
}

static LLVMValueRef clamp_and_encode(struct emit *e, LLVMValueRef value,
                                     enum ptx_modifier rounding) {
    if (e->bits == 16 && take(e, PTX_MOD_RELU)) value = rectify(e, value);
    if (e->type != PTX_F64 && take(e, PTX_MOD_SAT)) value = saturate(e, value);
    return encode(e, value, e->type, rounding, false);
}

LLVMValueRef real_result(struct emit *e, LLVMValueRef value, enum ptx_modifier rounding) {
    LLVMValueRef bits = clamp_and_encode(e, value, rounding);
    return e->type != PTX_F64 && take(e, PTX_MOD_FTZ) ? flush(e, bits, e->type) : bits;
}

LLVMValueRef flushed_result(struct emit *e, LLVMValueRef value, LLVMValueRef doubled,
                            enum ptx_modifier rounding) {
    struct format format = format_of(e->type);
    LLVMValueRef bits = clamp_and_encode(e, value, rounding);
    LLVMValueRef magnitude =
        masked(e, encode(e, doubled, e->type, rounding, false), nan_of(format));
    LLVMValueRef tiny = is(e, magnitude, LLVMIntSLT, 2 << format.fraction_bits);
    return note_fact(e, choose(e, tiny, masked(e, bits, ~nan_of(format)), bits), FACT_FLUSHED);
}
