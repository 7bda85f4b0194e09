// sin, cos, lg2, ex2 and tanh as polynomials, each closer to the truth than PTX requires.
//
// The coefficients are minimax fits, highest power first. Every step is an exactly rounded
// operation, so every CPU gives the same bits.
#include "jit/compute/formats.h"

#include <float.h>
#include <math.h>

static LLVMValueRef constant(const struct emit *e, double value) {
    return real(e, 32, value);
}

static LLVMValueRef polynomial(const struct emit *e, LLVMValueRef x, const float *coefficients,
                               size_t count) {
    LLVMValueRef sum = constant(e, coefficients[0]);
    for (size_t i = 1; i < count; i++) sum = fused(e, sum, x, constant(e, coefficients[i]));
    return sum;
}

// Zero where the result is below the normal range.
static LLVMValueRef normal_power_of_two(const struct emit *e, LLVMValueRef x) {
    static const float on_0_to_1[] = {0.000216128785f,
                                      0.00124678563f,
                                      0.00967545062f,
                                      0.0554852821f,
                                      0.240229309f,
                                      0.693147063f,
                                      1};
    bool can_scale = fills_avx512(e);
    if (!can_scale) {
        x = choose(e, real_is(e, x, LLVMRealOLT, -127), constant(e, -127), x);
        x = choose(e, real_is(e, x, LLVMRealOGT, 128), constant(e, 128), x);
    }
    LLVMValueRef whole = INTRINSIC(e, "floor", x),
                 power = polynomial(e, real_minus(e, x, whole), on_0_to_1, COUNT_OF(on_0_to_1));
    if (can_scale) return scale_or_zero(e, power, x, real_is(e, x, LLVMRealUGE, -126));
    // Adding 2^23 leaves the biased exponent in the low bits.
    LLVMValueRef scale =
        up_by(e, as_integer(e, real_plus(e, whole, constant(e, 0x1p23 + 127))), 23);
    return real_times(e, power, as_real(e, scale));
}

static LLVMValueRef power_of_two(const struct emit *e, LLVMValueRef x) {
    LLVMValueRef tiny = real_is(e, x, LLVMRealOLT, -126);
    LLVMValueRef power =
        normal_power_of_two(e, choose(e, tiny, real_plus(e, x, constant(e, 32)), x));
    return real_times(e, power, choose(e, tiny, constant(e, 0x1p-32), constant(e, 1)));
}

static LLVMValueRef logarithm(const struct emit *e, LLVMValueRef x, bool may_be_subnormal) {
    // log2(1 + t) / t, for 1 + t within a factor of the root of 2 from 1.
    static const float near_1[] = {0.129263267f,  -0.208932832f, 0.215212196f,
                                   -0.238675818f, 0.287939101f,  -0.360716254f,
                                   0.480910271f,  -0.721347213f, 1.44269502f};
    enum { ROOT_OF_HALF = 0x3f3504f3 };
    LLVMValueRef tiny = may_be_subnormal ? real_is(e, x, LLVMRealOLT, FLT_MIN) : integer(e, 1, 0);
    LLVMValueRef bits =
        as_integer(e, real_times(e, x, choose(e, tiny, constant(e, 0x1p24), constant(e, 1))));
    LLVMValueRef exponent =
        shift_right_signed(e, offset_by(e, bits, -ROOT_OF_HALF), integer(e, 32, 23));
    LLVMValueRef t =
        real_minus(e, as_real(e, minus(e, bits, up_by(e, exponent, 23))), constant(e, 1));
    exponent = minus(e, exponent, choose(e, tiny, integer(e, 32, 24), integer(e, 32, 0)));
    LLVMValueRef result = fused(e, t, polynomial(e, t, near_1, COUNT_OF(near_1)),
                                real_from_integer(e, exponent, 32, true));
    result = choose(e, real_is(e, x, LLVMRealOLT, INFINITY), result, x);
    result = choose(e, real_is(e, x, LLVMRealOEQ, 0), constant(e, -INFINITY), result);
    return choose(e, real_is(e, x, LLVMRealOLT, 0), constant(e, NAN), result);
}

// An angle as a fraction of a turn, from -1/2 to 1/2.
static LLVMValueRef turns_of(const struct emit *e, LLVMValueRef x) {
    LLVMValueRef per_radian = constant(e, 0.159154937), correction = constant(e, 6.42063833e-09);
    LLVMValueRef whole = INTRINSIC(e, "rint", real_times(e, x, per_radian));
    LLVMValueRef turns = fused(e, x, correction, fused(e, x, per_radian, real_negative(e, whole)));
    return real_minus(e, turns, INTRINSIC(e, "rint", turns));
}

static LLVMValueRef sine_within_quarter_turn(const struct emit *e, LLVMValueRef turns) {
    static const float by_square[] = {39.7109184f, -76.5749893f, 81.6022339f, -41.3416786f,
                                      6.28318548f};
    LLVMValueRef sine = real_times(
        e, turns, polynomial(e, real_times(e, turns, turns), by_square, COUNT_OF(by_square)));
    sine = choose(e, real_is(e, sine, LLVMRealOGT, 1), constant(e, 1), sine);
    return choose(e, real_is(e, sine, LLVMRealOLT, -1), constant(e, -1), sine);
}

static LLVMValueRef sine(const struct emit *e, LLVMValueRef x) {
    LLVMValueRef turns = turns_of(e, x);
    LLVMValueRef mirrored = real_minus(e, INTRINSIC(e, "copysign", constant(e, 0.5), turns), turns);
    turns = choose(e, real_is(e, real_magnitude(e, turns), LLVMRealOGT, 0.25), mirrored, turns);
    return choose(e, real_is(e, x, LLVMRealOEQ, 0), x, sine_within_quarter_turn(e, turns));
}

static LLVMValueRef cosine(const struct emit *e, LLVMValueRef x) {
    return sine_within_quarter_turn(
        e, real_minus(e, constant(e, 0.25), real_magnitude(e, turns_of(e, x))));
}

static LLVMValueRef hyperbolic_tangent(const struct emit *e, LLVMValueRef x) {
    static const float by_square[] = {2.0f / 15, -1.0f / 3, 1};
    LLVMValueRef magnitude = real_magnitude(e, x), one = constant(e, 1);
    LLVMValueRef small = real_times(
        e, magnitude, polynomial(e, real_times(e, x, x), by_square, COUNT_OF(by_square)));
    LLVMValueRef growth =
        normal_power_of_two(e, real_times(e, magnitude, constant(e, 2 * M_LOG2E)));
    LLVMValueRef large =
        real_minus(e, one, real_over(e, constant(e, 2), real_plus(e, growth, one)));
    return INTRINSIC(e, "copysign",
                     choose(e, real_is(e, magnitude, LLVMRealOLT, 0.125), small, large), x);
}

LLVMValueRef compute_approximation(struct emit *e) {
    if (!take(e, PTX_MOD_APPROX)) return NULL;
    if (opcode_of(e) == PTX_OP_EX2 && e->type == PTX_F32 && take(e, PTX_MOD_FTZ))
        return note_fact(e, as_integer(e, normal_power_of_two(e, as_real(e, e->sources[0]))),
                         FACT_FLUSHED);
    LLVMValueRef x = real_source(e, 0), result;
    switch (opcode_of(e)) {
    case PTX_OP_SIN: result = sine(e, x); break;
    case PTX_OP_COS: result = cosine(e, x); break;
    case PTX_OP_LG2: result = logarithm(e, x, !take(e, PTX_MOD_FTZ)); break;
    case PTX_OP_EX2: result = power_of_two(e, x); break;
    default: result = hyperbolic_tangent(e, x);
    }
    return real_result(e, result, PTX_MOD_RN);
}
