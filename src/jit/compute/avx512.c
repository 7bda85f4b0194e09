// What AVX-512 does in fewer steps than the code for every CPU, with the same bits.
#include "jit/compute/formats.h"

#include <math.h>
#include <stdio.h>

enum { REGISTER_BITS = 512, MOST_ARGUMENTS = 6, CURRENT_ROUNDING = 4, NAMED_ROUNDING = 8 };

bool fills_avx512(const struct emit *e) {
    return e->lanes->cpu.avx512 && e->bits >= 32 && e->lanes->width * 32 % REGISTER_BITS == 0;
}

static LLVMValueRef word(const struct emit *e, unsigned value) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->lanes->context), value, false);
}

static LLVMValueRef take_lanes(const struct emit *e, LLVMValueRef low, LLVMValueRef high,
                               unsigned first, unsigned count) {
    LLVMValueRef picks[REGISTER_BITS / 8];
    for (unsigned i = 0; i < count; i++) picks[i] = word(e, first + i);
    return LLVMBuildShuffleVector(e->lanes->builder, low, high, LLVMConstVector(picks, count), "");
}

// For `count` lanes from `first` on, a register at a time. The list ends with null.
static LLVMValueRef call_for_lanes(const struct emit *e, const char *operation,
                                   const LLVMValueRef *arguments, unsigned first, unsigned count) {
    unsigned bits = bits_of(arguments[0]);
    if (count * bits > REGISTER_BITS) {
        LLVMValueRef low = call_for_lanes(e, operation, arguments, first, count / 2),
                     high = call_for_lanes(e, operation, arguments, first + count / 2, count / 2);
        return take_lanes(e, low, high, 0, count);
    }
    LLVMValueRef pieces[MOST_ARGUMENTS + 1] = {0};
    for (unsigned i = 0; (pieces[i] = arguments[i]); i++) {
        if (LLVMGetTypeKind(LLVMTypeOf(pieces[i])) != LLVMVectorTypeKind) continue;
        if (count < e->lanes->width) pieces[i] = take_lanes(e, pieces[i], pieces[i], first, count);
        if (bits_of(pieces[i]) == 1)
            pieces[i] = LLVMBuildBitCast(e->lanes->builder, pieces[i],
                                         LLVMIntTypeInContext(e->lanes->context, count), "");
    }
    char name[64];
    snprintf(name, sizeof name, "llvm.x86.avx512.%s.p%c.512", operation, bits == 32 ? 's' : 'd');
    return call_intrinsic(e, name, pieces);
}

#define AVX512(e, operation, ...)                                                                  \
    call_for_lanes(e, operation, (LLVMValueRef[]){__VA_ARGS__, NULL}, 0, (e)->lanes->width)

LLVMValueRef with_named_rounding(const struct emit *e, const char *operation,
                                 const LLVMValueRef *operands, unsigned count,
                                 enum ptx_modifier rounding) {
    LLVMValueRef arguments[MOST_ARGUMENTS] = {0};
    for (unsigned i = 0; i < count; i++) arguments[i] = operands[i];
    arguments[count] = word(e, NAMED_ROUNDING + (rounding == PTX_MOD_RM   ? 1
                                                 : rounding == PTX_MOD_RP ? 2
                                                                          : 3));
    return call_for_lanes(e, operation, arguments, 0, e->lanes->width);
}

// Adding -0 changes no number. LLVM would drop a plain addition.
static LLVMValueRef without_signal(const struct emit *e, LLVMValueRef value) {
    if (LLVMIsABinaryOperator(value) || has_fact(e, value, FACT_COMPUTED)) return value;
    return AVX512(e, "add", value, real_like(e, value, -0.0), word(e, NAMED_ROUNDING));
}

// The instruction orders zeros and drops quiet NaNs as the GPU does.
LLVMValueRef extremum_by_range(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool least) {
    enum { SIGN_OF_RESULT = 4 };
    LLVMValueRef result = AVX512(e, "mask.range", without_signal(e, a), without_signal(e, b),
                                 word(e, SIGN_OF_RESULT + !least), real_like(e, a, 0),
                                 integer(e, 1, 1), word(e, CURRENT_ROUNDING));
    return note_fact(e, result, FACT_COMPUTED);
}

LLVMValueRef scale_or_zero(const struct emit *e, LLVMValueRef value, LLVMValueRef exponent,
                           LLVMValueRef is_wanted) {
    return AVX512(e, "mask.scalef", value, exponent, real_like(e, value, 0), is_wanted,
                  word(e, CURRENT_ROUNDING));
}

// The true root is guess + residual / (guess + root), and that factor lies between `low` and
// `high`. So the root is rounded rightly wherever both give the same. Each step gains 12 bits.
LLVMValueRef root_without_divider(const struct emit *e, LLVMValueRef value, LLVMValueRef *is_sure) {
    LLVMValueRef reciprocal = AVX512(e, "rsqrt14", value, real_like(e, value, 0), integer(e, 1, 1));
    LLVMValueRef low = real_times(e, reciprocal, real_like(e, value, 0.5 - 0x1p-14)),
                 high = real_times(e, reciprocal, real_like(e, value, 0.5 + 0x1p-14)),
                 guess = real_times(e, value, reciprocal), other = NULL;
    for (unsigned steps = bits_of(value) == 32 ? 2 : 5; steps--;) {
        LLVMValueRef residual = fused(e, real_negative(e, guess), guess, value);
        if (!steps) other = fused(e, residual, high, guess);
        guess = fused(e, residual, low, guess);
    }
    // Below that, the residual could underflow.
    *is_sure = bit_and(e, real_compare(e, guess, LLVMRealOEQ, other),
                       real_is(e, value, LLVMRealOGE, bits_of(value) == 32 ? 0x1p-70 : 0x1p-900));
    return guess;
}
