// The vocabulary in which instructions are defined: LLVM operations at the current width.
// Private to this folder.
#pragma once

#include "jit/compute.h"

// One instruction being built.
struct emit {
    const struct jit_lanes *lanes;
    const struct ptx_instruction *instruction;
    const LLVMValueRef *sources;
    LLVMValueRef *results;
    enum ptx_type type; // the first one written
    unsigned bits;      // of that type
    unsigned taken;     // a bit for each of the form's modifiers that has been given its meaning
};

// Returns the first result and sets any others, or returns null for a form that it lacks.
typedef LLVMValueRef emitter(struct emit *e);

// Whether the instruction has the modifier. One that is never asked about fails the instruction.
bool take(struct emit *e, enum ptx_modifier modifier);
// Takes the first of the instruction's modifiers that lies in a range, or returns PTX_MOD_NONE.
enum ptx_modifier take_among(struct emit *e, enum ptx_modifier first, enum ptx_modifier last);

LLVMTypeRef integer_lanes(const struct emit *e, unsigned bits);
LLVMTypeRef real_lanes(const struct emit *e, unsigned bits);
unsigned bits_of(LLVMValueRef value);

LLVMValueRef integer(const struct emit *e, unsigned bits, int64_t value);
LLVMValueRef real(const struct emit *e, unsigned bits, double value);
// A constant of the same type as `model`.
LLVMValueRef integer_like(const struct emit *e, LLVMValueRef model, int64_t value);
LLVMValueRef real_like(const struct emit *e, LLVMValueRef model, double value);

LLVMValueRef in_every_lane(const struct emit *e, LLVMValueRef scalar);

// The same bits, seen the other way.
LLVMValueRef as_real(const struct emit *e, LLVMValueRef value);
LLVMValueRef as_integer(const struct emit *e, LLVMValueRef value);
LLVMValueRef resize(const struct emit *e, LLVMValueRef value, unsigned bits, bool is_signed);
LLVMValueRef resize_real(const struct emit *e, LLVMValueRef value, unsigned bits);
LLVMValueRef real_from_integer(const struct emit *e, LLVMValueRef value, unsigned bits,
                               bool is_signed);
// Undefined where the value does not fit.
LLVMValueRef integer_from_real(const struct emit *e, LLVMValueRef value, unsigned bits,
                               bool is_signed);

// Parts of equal width, the lowest first.
LLVMValueRef part_of(const struct emit *e, LLVMValueRef value, unsigned bits, unsigned index);
LLVMValueRef join(const struct emit *e, const LLVMValueRef *parts, unsigned count);

// An intrinsic that is overloaded on the type of its first argument. The list ends with null.
LLVMValueRef call_intrinsic(const struct emit *e, const char *name, LLVMValueRef *arguments);
#define INTRINSIC(e, name, ...) call_intrinsic(e, "llvm." name, (LLVMValueRef[]){__VA_ARGS__, NULL})

// What is known of a value lets a later instruction do less.
enum fact {
    FACT_FLUSHED,
    FACT_UNIT_RANGE,
    FACT_NUMBER,
    FACT_COMPUTED,  // so it is no signalling NaN
    FACT_MENDS_NAN, // a choice whose second way differs only in the bits of a NaN
};
LLVMValueRef note_fact(const struct emit *e, LLVMValueRef value, enum fact fact);
// The same number, though a NaN may have other bits.
LLVMValueRef unmended(const struct emit *e, LLVMValueRef bits);
bool has_fact(const struct emit *e, LLVMValueRef value, enum fact fact);

#define BINARY(name, Operation)                                                                    \
    static inline LLVMValueRef name(const struct emit *e, LLVMValueRef a, LLVMValueRef b) {        \
        return LLVMBuild##Operation(e->lanes->builder, a, b, "");                                  \
    }
BINARY(plus, Add)
BINARY(minus, Sub)
BINARY(times, Mul)
BINARY(bit_and, And)
BINARY(bit_or, Or)
BINARY(bit_xor, Xor)
// A shift by the width or more is undefined, and must not be chosen.
BINARY(shift_left, Shl)
BINARY(shift_right, LShr)
BINARY(shift_right_signed, AShr)
BINARY(real_plus, FAdd)
BINARY(real_minus, FSub)
BINARY(real_times, FMul)
BINARY(real_over, FDiv)
#undef BINARY

static inline LLVMValueRef bit_not(const struct emit *e, LLVMValueRef a) {
    return LLVMBuildNot(e->lanes->builder, a, "");
}

static inline LLVMValueRef negative(const struct emit *e, LLVMValueRef a) {
    return LLVMBuildNeg(e->lanes->builder, a, "");
}

static inline LLVMValueRef real_negative(const struct emit *e, LLVMValueRef a) {
    return LLVMBuildFNeg(e->lanes->builder, a, "");
}

static inline LLVMValueRef choose(const struct emit *e, LLVMValueRef condition, LLVMValueRef yes,
                                  LLVMValueRef no) {
    return LLVMBuildSelect(e->lanes->builder, condition, yes, no, "");
}

static inline LLVMValueRef compare(const struct emit *e, LLVMValueRef a, LLVMIntPredicate how,
                                   LLVMValueRef b) {
    return LLVMBuildICmp(e->lanes->builder, how, a, b, "");
}

static inline LLVMValueRef real_compare(const struct emit *e, LLVMValueRef a, LLVMRealPredicate how,
                                        LLVMValueRef b) {
    return LLVMBuildFCmp(e->lanes->builder, how, a, b, "");
}

// Operations with a constant.
static inline LLVMValueRef is(const struct emit *e, LLVMValueRef a, LLVMIntPredicate how,
                              int64_t b) {
    return compare(e, a, how, integer_like(e, a, b));
}

static inline LLVMValueRef real_is(const struct emit *e, LLVMValueRef a, LLVMRealPredicate how,
                                   double b) {
    return real_compare(e, a, how, real_like(e, a, b));
}

static inline LLVMValueRef masked(const struct emit *e, LLVMValueRef a, int64_t mask) {
    return bit_and(e, a, integer_like(e, a, mask));
}

static inline LLVMValueRef offset_by(const struct emit *e, LLVMValueRef a, int64_t amount) {
    return plus(e, a, integer_like(e, a, amount));
}

static inline LLVMValueRef up_by(const struct emit *e, LLVMValueRef a, unsigned bits) {
    return bits ? shift_left(e, a, integer_like(e, a, bits)) : a;
}

static inline LLVMValueRef down_by(const struct emit *e, LLVMValueRef a, unsigned bits) {
    return bits ? shift_right(e, a, integer_like(e, a, bits)) : a;
}

static inline LLVMValueRef at_most(const struct emit *e, LLVMValueRef a, int64_t limit) {
    return INTRINSIC(e, "umin", a, integer_like(e, a, limit));
}

static inline LLVMValueRef is_nan(const struct emit *e, LLVMValueRef a) {
    return real_compare(e, a, LLVMRealUNO, a);
}

static inline LLVMValueRef real_magnitude(const struct emit *e, LLVMValueRef a) {
    return INTRINSIC(e, "fabs", a);
}

static inline LLVMValueRef fused(const struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                 LLVMValueRef c) {
    return note_fact(e, INTRINSIC(e, "fma", a, b, c), FACT_COMPUTED);
}

LLVMValueRef lesser(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed);
LLVMValueRef greater(const struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed);
// Clamps a signed value to the range of a narrower integer. The width stays.
LLVMValueRef clamp_to(const struct emit *e, LLVMValueRef value, unsigned bits, bool is_signed);

static inline bool type_is_signed(const struct emit *e, unsigned index) {
    return ptx_type_is_signed(e->instruction->form.types[index]);
}

static inline enum ptx_opcode opcode_of(const struct emit *e) {
    return e->instruction->form.opcode;
}

// integer.c
emitter compute_sum, compute_product, compute_product24, compute_absolute_difference,
    compute_division, compute_sign, compute_extremum, compute_dot_product;
// bits.c
emitter compute_logic, compute_lookup_logic, compute_shift, compute_funnel_shift, compute_bit_count,
    compute_bit_find, compute_nth_bit, compute_bit_reverse, compute_field_extract,
    compute_field_insert, compute_field_extend, compute_field_mask, compute_permute;
// choice.c
emitter compute_set, compute_set_predicate, compute_select, compute_select_by_sign, compute_move,
    compute_policy;
// The comparison that the instruction names, or null.
LLVMValueRef compare_integers(struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed);
// real.c
emitter compute_real_arithmetic, compute_real_quotient, compute_real_sign, compute_real_extremum,
    compute_real_test, compute_copy_sign, compute_quiet;
// approximate.c
emitter compute_approximation;
// convert.c
emitter compute_convert;
// video.c
emitter compute_video_scalar, compute_video_multiply, compute_video_parallel;
