// Directed rounding, built from rounding to nearest and the sign of its error.
#include "jit/compute/formats.h"

#include <stdio.h>
#include <string.h>

LLVMValueRef redirect(const struct emit *e, LLVMValueRef nearest, LLVMValueRef error,
                      enum ptx_modifier rounding) {
    LLVMValueRef bits = as_integer(e, nearest), is_negative = is(e, bits, LLVMIntSLT, 0);
    LLVMValueRef too_low = real_is(e, error, LLVMRealOGT, 0),
                 too_high = real_is(e, error, LLVMRealOLT, 0);
    // Neighbouring numbers of one sign have neighbouring bits.
    LLVMValueRef up = choose(e, is_negative, integer_like(e, bits, -1), integer_like(e, bits, 1));
    if (rounding == PTX_MOD_RP) return as_real(e, choose(e, too_low, plus(e, bits, up), bits));
    if (rounding == PTX_MOD_RM) return as_real(e, choose(e, too_high, minus(e, bits, up), bits));
    LLVMValueRef too_far = choose(e, is_negative, too_low, too_high);
    return as_real(e, plus(e, bits, resize(e, too_far, bits_of(bits), true)));
}

// With the larger term taken first, both subtractions are exact. On overflow the error is an
// infinity of the right sign.
static LLVMValueRef error_of_sum(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                 LLVMValueRef sum) {
    LLVMValueRef ordered = real_compare(e, real_magnitude(e, a), LLVMRealOGE, real_magnitude(e, b));
    return real_minus(e, choose(e, ordered, b, a), real_minus(e, sum, choose(e, ordered, a, b)));
}

// Rounding down, terms that cancel give -0.
static LLVMValueRef sign_cancellation(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                      LLVMValueRef sum, enum ptx_modifier rounding) {
    if (rounding != PTX_MOD_RM) return sum;
    LLVMValueRef signs = masked(e, bit_or(e, as_integer(e, a), as_integer(e, b)),
                                (int64_t)(UINT64_C(1) << (bits_of(a) - 1)));
    return choose(e, real_is(e, sum, LLVMRealOEQ, 0), as_real(e, signs), sum);
}

LLVMValueRef directed_sum(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                          enum ptx_modifier rounding) {
    LLVMValueRef sum = real_plus(e, a, b);
    if (rounding == PTX_MOD_RN) return sum;
    return redirect(e, sign_cancellation(e, a, b, sum, rounding), error_of_sum(e, a, b, sum),
                    rounding);
}

LLVMValueRef sum_for_narrowing(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                               enum ptx_modifier rounding) {
    LLVMValueRef sum = real_plus(e, a, b), error = error_of_sum(e, a, b, sum);
    LLVMValueRef truncated =
        redirect(e, sign_cancellation(e, a, b, sum, rounding), error, PTX_MOD_RZ);
    LLVMValueRef inexact = resize(e, real_is(e, error, LLVMRealONE, 0), bits_of(sum), false);
    return as_real(e, bit_or(e, as_integer(e, truncated), inexact));
}

static LLVMAttributeRef attribute(const struct emit *e, const char *name) {
    return LLVMCreateEnumAttribute(e->lanes->context,
                                   LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
}

static LLVMValueRef metadata_string(const struct emit *e, const char *text) {
    LLVMContextRef context = e->lanes->context;
    return LLVMMetadataAsValue(context, LLVMMDStringInContext2(context, text, strlen(text)));
}

static LLVMValueRef call_strictly(const struct emit *e, const char *name, LLVMValueRef *arguments) {
    LLVMValueRef call = call_intrinsic(e, name, arguments);
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(e, "strictfp"));
    return call;
}

static void set_rounding_mode(const struct emit *e, enum ptx_modifier rounding) {
    // The values of C's FLT_ROUNDS.
    static const unsigned modes[] = {
        [PTX_MOD_RZ] = 0, [PTX_MOD_RN] = 1, [PTX_MOD_RP] = 2, [PTX_MOD_RM] = 3};
    LLVMValueRef mode =
        LLVMConstInt(LLVMInt32TypeInContext(e->lanes->context), modes[rounding], false);
    call_strictly(e, "llvm.set.rounding", (LLVMValueRef[]){mode, NULL});
}

// Volatile memory pins the operation between the two changes of mode.
static LLVMValueRef through_memory(const struct emit *e, LLVMValueRef slot, LLVMValueRef value) {
    LLVMBuilderRef builder = e->lanes->builder;
    LLVMSetVolatile(LLVMBuildStore(builder, value, slot), true);
    LLVMValueRef loaded = LLVMBuildLoad2(builder, LLVMTypeOf(value), slot, "");
    LLVMSetVolatile(loaded, true);
    return loaded;
}

static void define_rounding_function(const struct emit *outer, LLVMValueRef function,
                                     const char *operation, enum ptx_modifier rounding) {
    struct jit_lanes lanes = *outer->lanes;
    struct emit e = {.lanes = &lanes};
    lanes.builder = LLVMCreateBuilderInContext(lanes.context);
    LLVMPositionBuilderAtEnd(lanes.builder,
                             LLVMAppendBasicBlockInContext(lanes.context, function, ""));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    static const char *const attributes[] = {"noinline", "nounwind", "strictfp"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(&e, attributes[i]));

    LLVMValueRef arguments[6] = {0};
    unsigned count = LLVMCountParams(function);
    LLVMGetParams(function, arguments);
    LLVMValueRef slot = LLVMBuildAlloca(lanes.builder, LLVMTypeOf(arguments[0]), "");
    set_rounding_mode(&e, rounding);
    arguments[0] = through_memory(&e, slot, arguments[0]);
    arguments[count] = metadata_string(&e, "round.dynamic");
    arguments[count + 1] = metadata_string(&e, "fpexcept.strict");
    char name[64];
    snprintf(name, sizeof name, "llvm.experimental.constrained.%s", operation);
    LLVMValueRef result = through_memory(&e, slot, call_strictly(&e, name, arguments));
    set_rounding_mode(&e, PTX_MOD_RN);
    LLVMBuildRet(lanes.builder, result);
    LLVMDisposeBuilder(lanes.builder);
}

// A function of its own, so that the kernel's other arithmetic cannot move in between.
LLVMValueRef with_rounding_mode(const struct emit *e, const char *operation,
                                const LLVMValueRef *operands, unsigned count,
                                enum ptx_modifier rounding) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s.x%u", operation, ptx_modifier_name(rounding),
             e->lanes->width);
    LLVMTypeRef real = real_lanes(e, 64);
    LLVMTypeRef type = LLVMFunctionType(real, (LLVMTypeRef[]){real, real, real}, count, false);
    LLVMValueRef function = LLVMGetNamedFunction(e->lanes->module, name);
    if (!function) {
        function = LLVMAddFunction(e->lanes->module, name, type);
        define_rounding_function(e, function, operation, rounding);
    }
    return LLVMBuildCall2(e->lanes->builder, type, function, (LLVMValueRef *)operands, count, "");
}
