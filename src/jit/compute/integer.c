// Integer arithmetic and carry chains.
#include "jit/compute/emit.h"

static bool carries_in(const struct emit *e) {
    return opcode_of(e) >= PTX_OP_ADDC && opcode_of(e) <= PTX_OP_MADC;
}

// a + b, with the carry that the instruction reads and writes. As on the GPU, a subtraction adds
// the complement, so its carry is the opposite of a borrow.
static LLVMValueRef add_with_carry(struct emit *e, LLVMValueRef a, LLVMValueRef b, bool subtracts) {
    bool carries_out = take(e, PTX_MOD_CC);
    if (!carries_in(e)) {
        LLVMValueRef result = subtracts ? minus(e, a, b) : plus(e, a, b);
        if (carries_out)
            e->results[1] =
                subtracts ? compare(e, a, LLVMIntUGE, b) : compare(e, result, LLVMIntULT, a);
        return result;
    }
    LLVMValueRef carry = resize(e, e->sources[e->instruction->source_count - 1], bits_of(a), false);
    LLVMValueRef partial = plus(e, a, subtracts ? bit_not(e, b) : b),
                 result = plus(e, partial, carry);
    if (carries_out)
        e->results[1] =
            bit_or(e, compare(e, partial, LLVMIntULT, a), compare(e, result, LLVMIntULT, partial));
    return result;
}

static bool take_saturation(struct emit *e) {
    return e->type == PTX_S32 && !carries_in(e) && take(e, PTX_MOD_SAT);
}

LLVMValueRef compute_sum(struct emit *e) {
    LLVMValueRef a = e->sources[0], b = e->sources[1];
    bool subtracts = opcode_of(e) == PTX_OP_SUB || opcode_of(e) == PTX_OP_SUBC;
    if (!take_saturation(e)) return add_with_carry(e, a, b, subtracts);
    return subtracts ? INTRINSIC(e, "ssub.sat", a, b) : INTRINSIC(e, "sadd.sat", a, b);
}

static LLVMValueRef wide_product(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                 bool is_signed) {
    unsigned bits = 2 * bits_of(a);
    return times(e, resize(e, a, bits, is_signed), resize(e, b, bits, is_signed));
}

// Vector units multiply 32 bits by 32.
static LLVMValueRef high_product_by_parts(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                          bool is_signed) {
    LLVMValueRef a_low = masked(e, a, UINT32_MAX), a_high = down_by(e, a, 32);
    LLVMValueRef b_low = masked(e, b, UINT32_MAX), b_high = down_by(e, b, 32);
    LLVMValueRef first = plus(e, times(e, a_high, b_low), down_by(e, times(e, a_low, b_low), 32));
    LLVMValueRef second = plus(e, times(e, a_low, b_high), masked(e, first, UINT32_MAX));
    LLVMValueRef high =
        plus(e, times(e, a_high, b_high), plus(e, down_by(e, first, 32), down_by(e, second, 32)));
    if (!is_signed) return high;
    LLVMValueRef zero = integer(e, 64, 0);
    high = minus(e, high, choose(e, is(e, a, LLVMIntSLT, 0), b, zero));
    return minus(e, high, choose(e, is(e, b, LLVMIntSLT, 0), a, zero));
}

// Vector units multiply the even lanes into pairs of lanes, so the odd ones are shifted down.
static LLVMValueRef high_product_by_pairs(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                          bool is_signed) {
    LLVMBuilderRef builder = e->lanes->builder;
    struct jit_lanes pairs = *e->lanes;
    pairs.width /= 2;
    const struct emit *wide = &(struct emit){.lanes = &pairs};
    LLVMValueRef factors[2] = {a, b}, products[2], picks[16];
    for (unsigned odd = 0; odd < 2; odd++) {
        LLVMValueRef halves[2];
        for (unsigned i = 0; i < 2; i++) {
            LLVMValueRef pair = LLVMBuildBitCast(builder, factors[i], integer_lanes(wide, 64), "");
            halves[i] = (is_signed ? shift_right_signed : shift_right)(
                wide, up_by(wide, pair, odd ? 0 : 32), integer(wide, 64, 32));
        }
        products[odd] =
            LLVMBuildBitCast(builder, times(wide, halves[0], halves[1]), LLVMTypeOf(a), "");
    }
    for (unsigned lane = 0; lane < e->lanes->width; lane++)
        picks[lane] = LLVMConstInt(LLVMInt32TypeInContext(pairs.context),
                                   (lane | 1) + lane % 2 * e->lanes->width, false);
    return LLVMBuildShuffleVector(builder, products[0], products[1],
                                  LLVMConstVector(picks, e->lanes->width), "");
}

static LLVMValueRef high_product(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                 bool is_signed) {
    if (e->bits == 32 && e->lanes->width > 1) return high_product_by_pairs(e, a, b, is_signed);

    if (e->bits == 64 && e->lanes->width > 1) return high_product_by_parts(e, a, b, is_signed);
    return part_of(e, wide_product(e, a, b, is_signed), e->bits, 1);
}

static LLVMValueRef add_addend(struct emit *e, LLVMValueRef product, bool may_saturate) {
    if (opcode_of(e) == PTX_OP_MUL || opcode_of(e) == PTX_OP_MUL24) return product;
    if (may_saturate && take_saturation(e)) return INTRINSIC(e, "sadd.sat", product, e->sources[2]);
    return add_with_carry(e, product, e->sources[2], false);
}

LLVMValueRef compute_product(struct emit *e) {
    LLVMValueRef a = e->sources[0], b = e->sources[1];
    bool is_signed = type_is_signed(e, 0);
    switch (take_among(e, PTX_MOD_LO, PTX_MOD_WIDE)) {
    case PTX_MOD_LO: return add_addend(e, times(e, a, b), false);
    case PTX_MOD_HI: return add_addend(e, high_product(e, a, b, is_signed), true);
    case PTX_MOD_WIDE:
        return carries_in(e) ? NULL : add_addend(e, wide_product(e, a, b, is_signed), false);
    default: return NULL;
    }
}

static LLVMValueRef low_24_bits(const struct emit *e, LLVMValueRef value) {
    if (!type_is_signed(e, 0)) return masked(e, value, 0xffffff);
    return shift_right_signed(e, up_by(e, value, 8), integer(e, 32, 8));
}

LLVMValueRef compute_product24(struct emit *e) {
    LLVMValueRef a = low_24_bits(e, e->sources[0]), b = low_24_bits(e, e->sources[1]);
    if (take(e, PTX_MOD_LO)) return add_addend(e, times(e, a, b), false);
    if (!take(e, PTX_MOD_HI)) return NULL;
    LLVMValueRef product = wide_product(e, a, b, type_is_signed(e, 0));
    return add_addend(e, resize(e, down_by(e, product, 16), 32, false), true);
}

LLVMValueRef compute_absolute_difference(struct emit *e) {
    LLVMValueRef a = e->sources[0], b = e->sources[1];
    bool is_signed = type_is_signed(e, 0);
    return plus(e, e->sources[2],
                minus(e, greater(e, a, b, is_signed), lesser(e, a, b, is_signed)));
}

// The one value in all of a vector's lanes, if it was made so; or null.
static LLVMValueRef scalar_behind(LLVMValueRef vector) {
    if (!LLVMIsAShuffleVectorInst(vector) || !LLVMIsAInsertElementInst(LLVMGetOperand(vector, 0)))
        return NULL;
    LLVMValueRef inserted = LLVMGetOperand(vector, 0);
    for (unsigned i = 0; i < LLVMGetNumMaskElements(vector); i++)
        if (LLVMGetMaskValue(vector, i)) return NULL;
    return LLVMIsNull(LLVMGetOperand(inserted, 2)) ? LLVMGetOperand(inserted, 1) : NULL;
}

static LLVMValueRef traps_as_divisor(const struct emit *e, LLVMValueRef b, bool is_signed) {
    return is_signed ? is(e, offset_by(e, b, 1), LLVMIntULE, 1) : is(e, b, LLVMIntEQ, 0);
}

static LLVMValueRef safe_divisor(const struct emit *e, LLVMValueRef b, bool is_signed) {
    return choose(e, traps_as_divisor(e, b, is_signed), integer_like(e, b, 1), b);
}

// It is raised by more than its error and less than the gap to the next quotient.
static LLVMValueRef raised_reciprocal(const struct emit *e, LLVMValueRef safe, bool is_signed) {
    return real_over(e, real(e, 64, 1 + 0x1p-40), real_from_integer(e, safe, 64, is_signed));
}

// CPUs have no vector division of integers, but doubles hold 32 bits exactly. LLVM can move the
// reciprocal out of a loop, but would not see that one serves all lanes.
static LLVMValueRef quotient_through_doubles(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                             bool is_signed) {
    LLVMValueRef scalar = scalar_behind(e->sources[1]), reciprocal;
    if (scalar) {
        struct jit_lanes one = *e->lanes;
        struct emit alone = {.lanes = &one};
        one.width = 1;
        scalar = safe_divisor(&alone, LLVMBuildFreeze(one.builder, scalar, ""), is_signed);
        reciprocal = in_every_lane(e, raised_reciprocal(&alone, scalar, is_signed));
    } else {
        reciprocal = raised_reciprocal(e, b, is_signed);
    }
    LLVMValueRef quotient = real_times(e, real_from_integer(e, a, 64, is_signed), reciprocal);
    return resize(e, integer_from_real(e, quotient, 32, is_signed), bits_of(a), is_signed);
}

// The divisor must not be one that traps.
static LLVMValueRef divide(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed) {
    bool remainder = opcode_of(e) == PTX_OP_REM;
    if (e->lanes->width > 1 && e->bits <= 32 && !LLVMIsConstant(b)) {
        LLVMValueRef quotient = quotient_through_doubles(e, a, b, is_signed);
        return remainder ? minus(e, a, times(e, quotient, b)) : quotient;
    }
    static const LLVMOpcode opcodes[2][2] = {{LLVMUDiv, LLVMSDiv}, {LLVMURem, LLVMSRem}};
    return LLVMBuildBinOp(e->lanes->builder, opcodes[remainder][is_signed], a, b, "");
}

// PTX leaves division by zero open. The GPU answers with every bit set.
LLVMValueRef compute_division(struct emit *e) {
    LLVMValueRef a = e->sources[0], b = e->sources[1];
    bool is_signed = type_is_signed(e, 0);
    if (!LLVMIsConstant(b) || LLVMIsUndef(b)) b = LLVMBuildFreeze(e->lanes->builder, b, "");
    if (is_signed) a = choose(e, traps_as_divisor(e, b, true), negative(e, a), a);
    LLVMValueRef result = divide(e, a, safe_divisor(e, b, is_signed), is_signed);
    return choose(e, is(e, b, LLVMIntEQ, 0), integer_like(e, a, -1), result);
}

LLVMValueRef compute_sign(struct emit *e) {
    LLVMValueRef a = e->sources[0];
    return opcode_of(e) == PTX_OP_NEG ? negative(e, a) : greater(e, a, negative(e, a), true);
}

LLVMValueRef compute_extremum(struct emit *e) {
    if (e->instruction->source_count != 2) return NULL;
    bool is_signed = type_is_signed(e, 0);
    LLVMValueRef result =
        (opcode_of(e) == PTX_OP_MIN ? lesser : greater)(e, e->sources[0], e->sources[1], is_signed);
    if (is_signed && take(e, PTX_MOD_RELU))
        return greater(e, result, integer_like(e, result, 0), true);
    return result;
}

LLVMValueRef compute_dot_product(struct emit *e) {
    unsigned count = opcode_of(e) == PTX_OP_DP4A ? 4 : 2, first_byte = 0;
    if (count == 2 && take(e, PTX_MOD_HI))
        first_byte = 2;
    else if (count == 2 && !take(e, PTX_MOD_LO))
        return NULL;
    LLVMValueRef sum = e->sources[2];
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef a =
            resize(e, part_of(e, e->sources[0], 32 / count, i), 32, type_is_signed(e, 0));
        LLVMValueRef b =
            resize(e, part_of(e, e->sources[1], 8, first_byte + i), 32, type_is_signed(e, 1));
        sum = plus(e, sum, times(e, a, b));
    }
    return sum;
}
