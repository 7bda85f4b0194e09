// cvt: between integers, between floating-point formats, and from one kind to the other.
#include "jit/compute/formats.h"

#include <math.h>

static LLVMValueRef between_integers(struct emit *e, LLVMValueRef value, bool from_signed) {
    unsigned from = bits_of(value);
    bool to_signed = type_is_signed(e, 0);
    if (take(e, PTX_MOD_SAT)) {
        if (from_signed && !to_signed) value = greater(e, value, integer(e, from, 0), true);
        if (from_signed && to_signed && e->bits < from)
            value = clamp_to(e, value, e->bits, true);
        else if (e->bits - to_signed < from - from_signed)
            value = at_most(e, value, (int64_t)low_bits(UINT64_MAX, e->bits - to_signed));
    }
    return resize(e, value, e->bits, from_signed);
}

static LLVMValueRef take_whole(struct emit *e, LLVMValueRef value) {
    switch (take_among(e, PTX_MOD_RNI, PTX_MOD_RPI)) {
    case PTX_MOD_RNI: return INTRINSIC(e, "rint", value);
    case PTX_MOD_RZI: return INTRINSIC(e, "trunc", value);
    case PTX_MOD_RMI: return INTRINSIC(e, "floor", value);
    case PTX_MOD_RPI: return INTRINSIC(e, "ceil", value);
    default: return value;
    }
}

// .ftz concerns only single precision, and the GPU ignores it on the way to a half.
static LLVMValueRef read_real(struct emit *e, LLVMValueRef bits, enum ptx_type type) {
    if (!take(e, PTX_MOD_FTZ) || e->type == PTX_F16) return decode(e, bits, type);
    LLVMValueRef value = decode(e, type == PTX_F32 ? flush(e, bits, type) : bits, type);
    // It flushes by arithmetic, which leaves no payload for a wider NaN to keep.
    bool widens = bits_of(value) == 32 && ptx_type_is_float(e->type) && e->bits > bits_of(bits);
    return widens ? quiet(e, value) : value;
}

// Always saturates. NaN gives 0, or only the top bit where either side has 64 bits.
static LLVMValueRef real_to_integer(struct emit *e, LLVMValueRef value) {
    take(e, PTX_MOD_SAT);
    if (!take(e, PTX_MOD_RZI)) {
        if (!take_among(e, PTX_MOD_RNI, PTX_MOD_RPI)) return NULL;
        value = take_whole(e, value);
    }
    bool is_signed = type_is_signed(e, 0);
    unsigned bits = max_u64(e->bits, 32), digits = e->bits - is_signed;
    int64_t most = (int64_t)low_bits(UINT64_MAX, digits), least = is_signed ? ~most : 0;
    LLVMValueRef above = choose(e, real_is(e, value, LLVMRealOGT, (double)least), value,
                                real_like(e, value, (double)least));
    LLVMValueRef result = integer_from_real(e, above, bits, is_signed || e->bits < 32);
    result =
        choose(e, real_is(e, value, LLVMRealOGE, ldexp(1, digits)), integer(e, bits, most), result);
    int64_t for_nan =
        bits == 64 || bits_of(value) == 64 ? (int64_t)(UINT64_C(1) << (e->bits - 1)) : 0;
    if (low_bits(for_nan ^ least, e->bits))
        result = choose(e, is_nan(e, value), integer(e, bits, for_nan), result);
    return resize(e, result, e->bits, false);
}

// Returns a real that is still to be rounded to the instruction's type.
static LLVMValueRef integer_to_real(struct emit *e, LLVMValueRef value, bool is_signed,
                                    enum ptx_modifier rounding) {
    unsigned from = bits_of(value);
    if (e->bits >= 32 && rounding == PTX_MOD_RN)
        return real_from_integer(e, value, e->bits, is_signed);
    // What a float cannot hold exactly overflows a half anyway.
    if (from < 64)
        return real_from_integer(
            e, value, (from < 32 && e->bits < 64) || e->type == PTX_F16 ? 32 : 64, is_signed);
    LLVMValueRef low = real_from_integer(e, part_of(e, value, 32, 0), 64, false);
    LLVMValueRef high = real_times(e, real_from_integer(e, part_of(e, value, 32, 1), 64, is_signed),
                                   real(e, 64, 0x1p32));
    return (e->bits == 64 ? directed_sum : sum_for_narrowing)(e, high, low, rounding);
}

static LLVMValueRef to_real(struct emit *e, LLVMValueRef source, enum ptx_type from,
                            enum ptx_type to) {
    enum ptx_modifier rounding =
        take_among(e, PTX_MOD_RN, to == PTX_TF32 ? PTX_MOD_RNA : PTX_MOD_RP);
    if (!rounding) rounding = PTX_MOD_RN;
    LLVMValueRef value = ptx_type_is_float(from)
                             ? take_whole(e, read_real(e, source, from))
                             : integer_to_real(e, source, ptx_type_is_signed(from), rounding);
    if (take(e, PTX_MOD_RELU)) value = rectify(e, value);
    if (take(e, PTX_MOD_SAT)) value = saturate(e, value);
    bool finite = to != PTX_F32 && to != PTX_F64 && take(e, PTX_MOD_SATFINITE);
    bool may_be_subnormal = to == PTX_F32 && (from == PTX_F64 || from == PTX_BF16);
    if (take(e, PTX_MOD_FTZ) && may_be_subnormal)
        return flushed_result(e, value, real_plus(e, value, value), rounding);
    return encode(e, value, to, rounding, finite);
}

// From two floats, of which the first goes to the upper half, or from another packed type.
static LLVMValueRef to_real_pair(struct emit *e, enum ptx_type from) {
    enum ptx_type element = ptx_type_element(from);
    bool packed = element != from;
    if (!ptx_type_is_float(e->type) || !ptx_type_is_float(from) ||
        e->instruction->source_count != (packed ? 1 : 2))
        return NULL;
    LLVMValueRef halves[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef source =
            part_of(e, e->sources[packed ? 0 : 1 - i], ptx_type_bits(element), packed ? i : 0);
        halves[i] = to_real(e, source, element, ptx_type_element(e->type));
    }
    return join(e, halves, 2);
}

// Two clamped integers, with the low bits of a third source above them.
static LLVMValueRef pack_integers(struct emit *e) {
    if (!take(e, PTX_MOD_SAT) || e->bits > 16 || ptx_type_is_float(e->type) ||
        e->instruction->source_count != (e->bits == 16 ? 2 : 3))
        return NULL;
    LLVMValueRef result = e->bits == 16 ? integer(e, 32, 0) : e->sources[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef field = clamp_to(e, e->sources[i], e->bits, type_is_signed(e, 0));
        result = bit_or(e, up_by(e, result, e->bits), masked(e, field, (1 << e->bits) - 1));
    }
    return result;
}

static LLVMValueRef convert(struct emit *e, enum ptx_type from) {
    if (ptx_type_element(e->type) != e->type) return to_real_pair(e, from);
    if (ptx_type_element(from) != from) return NULL;
    LLVMValueRef source = resize(e, e->sources[0], ptx_type_bits(from), false);
    if (ptx_type_is_float(e->type)) return to_real(e, source, from, e->type);
    if (ptx_type_is_float(from)) return real_to_integer(e, read_real(e, source, from));
    return between_integers(e, source, ptx_type_is_signed(from));
}

LLVMValueRef compute_convert(struct emit *e) {
    if (take(e, PTX_MOD_PACK)) return pack_integers(e);
    const struct ptx_instruction *instruction = e->instruction;
    enum ptx_type from = instruction->form.types[1];
    if (instruction->form.types[2] || e->bits < 8 || ptx_type_bits(from) < 8) return NULL;
    LLVMValueRef result = convert(e, from);
    if (!result || instruction->results[0].kind == PTX_SINK) return result;
    return resize(e, result, instruction->results[0].bits, type_is_signed(e, 0));
}
