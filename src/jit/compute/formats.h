// Floating-point formats and rounding. Private to this folder.
//
// A "real" is an LLVM float or double; narrower formats are widened to float for arithmetic.
// Rounding modes are PTX_MOD_RN, RZ, RM, RP and RNA. The CPU is assumed to round to nearest.
#pragma once

#include "jit/compute/emit.h"

// The real that the bits of a value of this type stand for.
LLVMValueRef decode(const struct emit *e, LLVMValueRef bits, enum ptx_type type);
// Rounds a real to the type and gives its bits. With `finite`, overflow and infinity give the
// largest number.
LLVMValueRef encode(const struct emit *e, LLVMValueRef value, enum ptx_type type,
                    enum ptx_modifier rounding, bool finite);

// a * b + c of 16-bit floats, as a float whose last bit is set if it is inexact. Rounding that to
// nearest in their format is as rounding once.
LLVMValueRef fused_for_narrowing(const struct emit *e, const LLVMValueRef operands[3]);

// The bits with a subnormal number replaced by zero of the same sign.
LLVMValueRef flush(const struct emit *e, LLVMValueRef bits, enum ptx_type type);
// A float with any NaN replaced by the one that the GPU computes.
LLVMValueRef quiet(const struct emit *e, LLVMValueRef value);
// Clamps a real to [0, 1], or to [0, infinity]. The first takes NaN to 0, and the second keeps it.
LLVMValueRef saturate(const struct emit *e, LLVMValueRef value);
LLVMValueRef rectify(const struct emit *e, LLVMValueRef value);

// A source of the instruction's type, with .ftz applied; and a result, with .relu, .sat and .ftz.
LLVMValueRef real_source(struct emit *e, unsigned index);
LLVMValueRef real_result(struct emit *e, LLVMValueRef value, enum ptx_modifier rounding);
// The same where .ftz must be exact. The GPU flushes what would be below the normal range if it
// were rounded to full precision, which shows in `doubled`: the result computed at twice its size.
LLVMValueRef flushed_result(struct emit *e, LLVMValueRef value, LLVMValueRef doubled,
                            enum ptx_modifier rounding);

// rounding.c
// Turns a result that was rounded to nearest into one rounded in a direction. Only the sign of
// `error`, the exact result less `nearest`, matters; NaN counts as no error.
LLVMValueRef redirect(const struct emit *e, LLVMValueRef nearest, LLVMValueRef error,
                      enum ptx_modifier rounding);
LLVMValueRef directed_sum(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                          enum ptx_modifier rounding);
// a + b, with its last bit set if it is inexact, so that rounding it again to a narrower format in
// the given mode is as rounding once. The sum must not overflow.
LLVMValueRef sum_for_narrowing(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                               enum ptx_modifier rounding);
// "fmul", "fdiv", "fma" or "sqrt" with the CPU's rounding mode changed around it: slow, but right
// for doubles, which have no wider format to hold their errors.
LLVMValueRef with_rounding_mode(const struct emit *e, const char *operation,
                                const LLVMValueRef *operands, unsigned count,
                                enum ptx_modifier rounding);

// avx512.c. The others need the first to hold.
bool fills_avx512(const struct emit *e);
// "add", "sub", "mul", "div", "vfmadd" or "sqrt", rounded in a direction.
LLVMValueRef with_named_rounding(const struct emit *e, const char *operation,
                                 const LLVMValueRef *operands, unsigned count,
                                 enum ptx_modifier rounding);
LLVMValueRef extremum_by_range(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool least);
// value * 2^floor(exponent). An infinite exponent prevails over a NaN.
LLVMValueRef scale_or_zero(const struct emit *e, LLVMValueRef value, LLVMValueRef exponent,
                           LLVMValueRef is_wanted);
// Nearly always sure for a positive number of ordinary size, and never for another.
LLVMValueRef root_without_divider(const struct emit *e, LLVMValueRef value, LLVMValueRef *is_sure);
