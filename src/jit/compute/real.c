// Floating-point arithmetic. A float NaN is left as the CPU makes it: see passes/quiet.c.
#include "jit/compute/formats.h"

#include <float.h>
#include <math.h>

static enum ptx_modifier take_rounding(struct emit *e) {
    enum ptx_modifier rounding = take_among(e, PTX_MOD_RN, e->bits == 16 ? PTX_MOD_RN : PTX_MOD_RP);
    return rounding ? rounding : PTX_MOD_RN;
}

static LLVMValueRef widen(const struct emit *e, LLVMValueRef value) {
    return resize_real(e, value, 64);
}

static bool flushes(const struct emit *e) {
    return e->bits < 64 && ptx_has(&e->instruction->form, PTX_MOD_FTZ);
}

// An exact flush needs the wider result.
static bool can_name_rounding(const struct emit *e) {
    return fills_avx512(e) && !flushes(e);
}

// These return a real that may be wider than the instruction's type, and is then still to be
// rounded. A format with twice the digits and two more rounds twice as if once.
static LLVMValueRef product(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                            enum ptx_modifier rounding) {
    if (rounding == PTX_MOD_RN) return real_times(e, a, b);
    if (can_name_rounding(e))
        return with_named_rounding(e, "mul", (LLVMValueRef[]){a, b}, 2, rounding);
    if (e->bits == 64) return with_rounding_mode(e, "fmul", (LLVMValueRef[]){a, b}, 2, rounding);
    return real_times(e, widen(e, a), widen(e, b));
}

// NaN if the value is not a constant.
static double constant_float(const struct emit *e, LLVMValueRef value) {
    if (!LLVMIsConstant(value)) return NAN;
    LLVMValueRef first = e->lanes->width == 1 ? value : LLVMGetAggregateElement(value, 0);
    LLVMBool inexact;
    if (!first || !LLVMIsAConstantFP(first)) return NAN;
    double number = LLVMConstRealGetDouble(first, &inexact);
    return value == real_like(e, value, number) ? number : NAN;
}

// As in expf: a * b is small beside c, so c - result is exact and a second fma finds the error.
// A b of 1 or more that is whole keeps the error from underflowing.
static bool stays_near_addend(const struct emit *e, const LLVMValueRef operands[3]) {
    double b = fabs(constant_float(e, operands[1])), c = fabs(constant_float(e, operands[2]));
    return has_fact(e, operands[0], FACT_UNIT_RANGE) && b >= 1 && b == floor(b) && b < c / 4 &&
           c < FLT_MAX / 2;
}

// The result has the sign of c.
static LLVMValueRef sum_near_addend(const struct emit *e, const LLVMValueRef operands[3],
                                    enum ptx_modifier rounding) {
    if (fills_avx512(e)) return with_named_rounding(e, "vfmadd", operands, 3, rounding);
    LLVMValueRef a = operands[0], b = operands[1], c = operands[2], nearest = fused(e, a, b, c);
    bool is_towards_zero = rounding == (constant_float(e, c) > 0 ? PTX_MOD_RM : PTX_MOD_RP);
    LLVMValueRef error = fused(e, a, b, real_minus(e, c, nearest));
    if (!is_towards_zero) return redirect(e, nearest, error, rounding);
    LLVMValueRef too_far = real_is(e, error, rounding == PTX_MOD_RM ? LLVMRealOLT : LLVMRealOGT, 0);
    return as_real(e, plus(e, as_integer(e, nearest), resize(e, too_far, 32, true)));
}

static LLVMValueRef multiply_add(const struct emit *e, const LLVMValueRef operands[3],
                                 enum ptx_modifier rounding) {
    LLVMValueRef a = operands[0], b = operands[1], c = operands[2];
    if (e->bits == 16) return fused_for_narrowing(e, operands);
    if (rounding == PTX_MOD_RN) return fused(e, a, b, c);
    if (e->type == PTX_F32 && stays_near_addend(e, operands))
        return note_fact(e, sum_near_addend(e, operands, rounding), FACT_NUMBER);
    if (can_name_rounding(e)) return with_named_rounding(e, "vfmadd", operands, 3, rounding);
    if (e->type == PTX_F64) return with_rounding_mode(e, "fma", operands, 3, rounding);
    return sum_for_narrowing(e, real_times(e, widen(e, a), widen(e, b)), widen(e, c), rounding);
}

static LLVMValueRef twice(const struct emit *e, LLVMValueRef value) {
    return real_plus(e, value, value);
}

LLVMValueRef compute_real_arithmetic(struct emit *e) {
    enum ptx_modifier rounding = take_rounding(e);
    LLVMValueRef a = real_source(e, 0), b = real_source(e, 1);
    if (opcode_of(e) == PTX_OP_SUB && rounding == PTX_MOD_RN)
        return real_result(e, real_minus(e, a, b), rounding);
    if (opcode_of(e) <= PTX_OP_SUB && rounding != PTX_MOD_RN && fills_avx512(e))
        return real_result(e,
                           with_named_rounding(e, opcode_of(e) == PTX_OP_SUB ? "sub" : "add",
                                               (LLVMValueRef[]){a, b}, 2, rounding),
                           rounding);
    if (opcode_of(e) == PTX_OP_SUB) b = real_negative(e, b);
    if (opcode_of(e) <= PTX_OP_SUB)
        return real_result(e, directed_sum(e, a, b, rounding), rounding);

    LLVMValueRef c = opcode_of(e) == PTX_OP_MUL ? NULL : real_source(e, 2);
    LLVMValueRef result =
        c ? multiply_add(e, (LLVMValueRef[]){a, b, c}, rounding) : product(e, a, b, rounding);
    if (!flushes(e)) return real_result(e, result, rounding);
    if (bits_of(result) > e->bits) return flushed_result(e, result, twice(e, result), rounding);
    LLVMValueRef doubled =
        c ? fused(e, a, twice(e, b), twice(e, c)) : real_times(e, a, twice(e, b));
    return flushed_result(e, result, doubled, rounding);
}

// The true quotient is guess + residual / b, and 1 / b lies between two factors. So it is rounded
// rightly wherever both give the same. What depends on b alone can leave a loop.
static LLVMValueRef quotient_without_divider(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                             LLVMValueRef *is_sure) {
    bool is_wide = bits_of(a) == 64;
    double margin = is_wide ? 0x1p-48 : 0x1p-20, small = is_wide ? 0x1p-450 : 0x1p-45;
    LLVMValueRef reciprocal = real_over(e, real_like(e, b, 1), b),
                 guess = real_times(e, a, reciprocal),
                 residual = fused(e, real_negative(e, guess), b, a), ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] =
            fused(e, residual, real_times(e, reciprocal, real_like(e, b, 1 + (2 * i - 1) * margin)),
                  guess);
    // Within these bounds nothing underflows.
    LLVMValueRef least = choose(e, real_is(e, real_magnitude(e, b), LLVMRealOLT, 1 / small),
                                real_like(e, b, small), real_like(e, b, NAN));
    *is_sure = bit_and(e, real_compare(e, ends[0], LLVMRealOEQ, ends[1]),
                       real_compare(e, real_magnitude(e, a), LLVMRealOGE, least));
    return ends[0];
}

static LLVMValueRef quotient(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                             enum ptx_modifier rounding) {
    if (rounding == PTX_MOD_RN && e->lanes->is_sure && !flushes(e) && opcode_of(e) == PTX_OP_DIV)
        return quotient_without_divider(e, a, b, e->lanes->is_sure);
    if (rounding == PTX_MOD_RN) return real_over(e, a, b);
    if (can_name_rounding(e))
        return with_named_rounding(e, "div", (LLVMValueRef[]){a, b}, 2, rounding);
    if (e->bits == 64) return with_rounding_mode(e, "fdiv", (LLVMValueRef[]){a, b}, 2, rounding);
    return real_over(e, widen(e, a), widen(e, b));
}

static LLVMValueRef square_root(const struct emit *e, LLVMValueRef a, enum ptx_modifier rounding) {
    if (rounding == PTX_MOD_RN && e->lanes->is_sure && fills_avx512(e))
        return root_without_divider(e, a, e->lanes->is_sure);
    if (rounding == PTX_MOD_RN) return INTRINSIC(e, "sqrt", a);
    if (fills_avx512(e)) return with_named_rounding(e, "sqrt", &a, 1, rounding);
    if (e->bits == 64) return with_rounding_mode(e, "sqrt", &a, 1, rounding);
    return INTRINSIC(e, "sqrt", widen(e, a));
}

// rcp.approx.ftz.f64 and its rsqrt look at the upper word alone, and give only an upper word.
static LLVMValueRef upper_word_reciprocal(const struct emit *e) {
    int64_t upper = (int64_t)(UINT64_MAX << 32);
    LLVMValueRef a = as_real(e, flush(e, masked(e, e->sources[0], upper), PTX_F64));
    if (opcode_of(e) == PTX_OP_RSQRT) a = INTRINSIC(e, "sqrt", a);
    LLVMValueRef result = real_over(e, real(e, 64, 1), a);
    LLVMValueRef bits =
        choose(e, is_nan(e, result), integer(e, 64, INT64_MAX), as_integer(e, result));
    return flush(e, masked(e, bits, upper), PTX_F64);
}

// div, rcp, sqrt and rsqrt. The CPU's exact ones serve as the approximate ones too.
LLVMValueRef compute_real_quotient(struct emit *e) {
    enum ptx_opcode opcode = opcode_of(e);
    enum ptx_modifier accuracy = take_among(e, PTX_MOD_APPROX, PTX_MOD_FULL);
    if (accuracy && e->bits == 64 && opcode != PTX_OP_DIV && opcode != PTX_OP_SQRT &&
        take(e, PTX_MOD_FTZ))
        return upper_word_reciprocal(e);
    if (!accuracy && opcode == PTX_OP_RSQRT) return NULL;
    enum ptx_modifier rounding = accuracy ? PTX_MOD_RN : take_rounding(e);
    LLVMValueRef a = real_source(e, 0), one = real(e, e->bits, 1);
    if (opcode == PTX_OP_SQRT || opcode == PTX_OP_RSQRT) {
        LLVMValueRef root = square_root(e, a, rounding);
        if (opcode == PTX_OP_RSQRT) root = real_over(e, one, root);
        // No root is subnormal.
        return note_fact(e, encode(e, root, e->type, rounding, false), FACT_FLUSHED);
    }
    LLVMValueRef dividend = opcode == PTX_OP_RCP ? one : a,
                 divisor = opcode == PTX_OP_RCP ? a : real_source(e, 1);
    // div.approx multiplies by a reciprocal, which is zero where it would be subnormal.
    if (opcode == PTX_OP_DIV && accuracy == PTX_MOD_APPROX)
        divisor = choose(e, real_is(e, real_magnitude(e, divisor), LLVMRealOGT, 0x1p126),
                         real_times(e, divisor, real_like(e, divisor, INFINITY)), divisor);
    LLVMValueRef result = quotient(e, dividend, divisor, rounding);
    if (accuracy || !flushes(e)) return real_result(e, result, rounding);
    return flushed_result(e, result, quotient(e, twice(e, dividend), divisor, rounding), rounding);
}

// The GPU does these by adding zero, so a double's NaN keeps its sign and turns quiet.
LLVMValueRef compute_real_sign(struct emit *e) {
    LLVMValueRef a = real_source(e, 0);
    LLVMValueRef result = opcode_of(e) == PTX_OP_NEG ? real_negative(e, a) : real_magnitude(e, a);
    LLVMValueRef bits = encode(e, result, e->type, PTX_MOD_RN, false);
    if (e->bits == 64)
        return note_fact(e,
                         choose(e, is_nan(e, a),
                                bit_or(e, e->sources[0], integer(e, 64, INT64_C(1) << 51)), bits),
                         FACT_MENDS_NAN);
    return flushes(e) ? note_fact(e, bits, FACT_FLUSHED) : bits;
}

// -0 is less than +0. A NaN loses, unless the instruction says .NaN.
static LLVMValueRef extremum(struct emit *e, LLVMValueRef a, LLVMValueRef b) {
    bool least = opcode_of(e) == PTX_OP_MIN;
    if (LLVMIsConstant(a)) {
        LLVMValueRef constant = a;
        a = b;
        b = constant;
    }
    if (e->type == PTX_F32 && fills_avx512(e) && !LLVMIsConstant(b) &&
        !ptx_has(&e->instruction->form, PTX_MOD_NAN))
        return extremum_by_range(e, a, b, least);
    LLVMValueRef result = choose(e, real_compare(e, a, least ? LLVMRealOLT : LLVMRealOGT, b), a, b);
    double known = constant_float(e, b);
    bool ties_go_to_b = known != 0 ? !isnan(known) : !signbit(known) != least;
    if (!ties_go_to_b) {
        LLVMValueRef tie = (least ? bit_or : bit_and)(e, as_integer(e, a), as_integer(e, b));
        result = choose(e, real_compare(e, a, LLVMRealOEQ, b), as_real(e, tie), result);
    }
    if (e->bits != 64 && take(e, PTX_MOD_NAN)) return choose(e, is_nan(e, a), a, result);
    return isnan(known) ? choose(e, is_nan(e, b), a, result) : result;
}

LLVMValueRef compute_real_extremum(struct emit *e) {
    bool magnitudes = take(e, PTX_MOD_ABS);
    LLVMValueRef result = NULL, signs = NULL;
    for (unsigned i = 0; i < e->instruction->source_count; i++) {
        LLVMValueRef value = real_source(e, i);
        if (magnitudes) {
            signs = i ? bit_xor(e, signs, as_integer(e, value)) : as_integer(e, value);
            value = real_magnitude(e, value);
        }
        result = i ? extremum(e, result, value) : value;
    }
    if (signs && take(e, PTX_MOD_XORSIGN))
        result = INTRINSIC(e, "copysign", result, as_real(e, signs));
    return encode(e, result, e->type, PTX_MOD_RN, false);
}

LLVMValueRef compute_real_test(struct emit *e) {
    LLVMValueRef magnitude = real_magnitude(e, as_real(e, e->sources[0]));
    LLVMValueRef finite = real_is(e, magnitude, LLVMRealOLT, INFINITY);
    LLVMValueRef subnormal =
        bit_and(e, real_is(e, magnitude, LLVMRealOGT, 0),
                real_is(e, magnitude, LLVMRealOLT, e->bits == 32 ? FLT_MIN : DBL_MIN));
    switch (take_among(e, PTX_MOD_FINITE, PTX_MOD_SUBNORMAL)) {
    case PTX_MOD_FINITE: return finite;
    case PTX_MOD_INFINITE: return real_is(e, magnitude, LLVMRealOEQ, INFINITY);
    case PTX_MOD_NUMBER: return bit_not(e, is_nan(e, magnitude));
    case PTX_MOD_NOTANUMBER: return is_nan(e, magnitude);
    case PTX_MOD_NORMAL: return bit_and(e, finite, bit_not(e, subnormal)); // zeros included
    case PTX_MOD_SUBNORMAL: return subnormal;
    default: return NULL;
    }
}

LLVMValueRef compute_copy_sign(struct emit *e) {
    return as_integer(
        e, INTRINSIC(e, "copysign", as_real(e, e->sources[1]), as_real(e, e->sources[0])));
}

LLVMValueRef compute_quiet(struct emit *e) {
    if (has_fact(e, e->sources[0], FACT_NUMBER)) return e->sources[0];
    return as_integer(e, quiet(e, as_real(e, e->sources[0])));
}
