// How the results of integer instructions vary from thread to thread.
#include "analysis/rules.h"
#include "ir/windows.h"

#include <math.h>

enum { LARGEST_GRID_SIDE = 65535 };

static uint8_t fewer(unsigned a, unsigned b) {
    return (uint8_t)min_u64(min_u64(a, b), 64);
}

struct value_facts facts_narrowed(struct value_facts facts, unsigned span) {
    if (span < SPAN_NARROWEST) span = SPAN_VARYING;
    if (span >= facts.span) return facts;
    facts.aligned = fewer(facts.aligned, trailing_zeros((uint64_t)facts.stride * span));
    facts.repeats &= !facts.stride && span != SPAN_VARYING;
    facts.span = (uint16_t)span;
    if (span == SPAN_VARYING) facts.stride = 0;
    return facts;
}

struct value_facts facts_joined(struct value_facts a, struct value_facts b, unsigned bits) {
    if (a.span == SPAN_UNSEEN || b.span == SPAN_UNSEEN) return a.span ? a : b;
    unsigned span = a.stride == b.stride ? (unsigned)min_u64(a.span, b.span) : SPAN_VARYING;
    a = facts_narrowed(a, span);
    b = facts_narrowed(b, span);
    a.repeats &= b.repeats;
    a.aligned = fewer(a.aligned, b.aligned);
    a.slope = facts_vary(&a) ? NAN : a.slope;
    a.low = a.low < b.low ? a.low : b.low;
    a.high = a.high > b.high ? a.high : b.high;
    // A null pointer is no integer that a valid access could have come from.
    if (a.origin.kind == FROM_INTEGER || b.origin.kind == FROM_INTEGER)
        a.origin = a.origin.kind == FROM_INTEGER ? b.origin : a.origin;
    else if (a.origin.kind != b.origin.kind ||
             (a.origin.kind == FROM_WINDOW && a.origin.index != b.origin.index))
        a.origin = facts_unknown(bits).origin;
    return a;
}

static struct value_facts grouped(unsigned span, int64_t stride, unsigned aligned, bool repeats,
                                  int64_t high) {
    struct value_facts facts = {SPAN_BLOCK, true, (uint8_t)aligned,           stride, (float)stride,
                                0,          high, .origin = {FROM_INTEGER, 0}};
    facts = facts_narrowed(facts, span);
    if (!facts_vary(&facts)) facts.aligned = (uint8_t)aligned;
    facts.repeats = span == SPAN_BLOCK || (repeats && !facts_vary(&facts));
    if (facts_vary(&facts)) facts.slope = NAN;
    return facts;
}

static struct value_facts thread_index(const struct ssa_geometry *geometry, unsigned axis) {
    const uint32_t *block = geometry->block;
    if (geometry->is_merged && axis == geometry->along)
        return grouped(SPAN_BLOCK, 1, 64, true, SPAN_BLOCK - 1);
    if (geometry->is_merged || block[axis] == 1)
        return grouped(SPAN_BLOCK, 0, 0, true, block[axis] - 1);
    uint32_t before = axis == 0 ? 1 : axis == 1 ? block[0] : block[0] * block[1];
    if (block[axis] == geometry_threads(geometry))
        return grouped(SPAN_BLOCK, 1, 64, true, block[axis] - 1);
    if (before > 1) return grouped(before & -before, 0, 0, false, block[axis] - 1);
    uint32_t span = block[axis] & -block[axis];
    return grouped(span, 1, span == block[axis] ? 64 : trailing_zeros(span), span == block[axis],
                   block[axis] - 1);
}

// Unless the code is careful, a thread's index in the grid fits an int.
static int64_t largest_grid_side(const struct ssa_geometry *geometry, unsigned axis) {
    if (axis) return LARGEST_GRID_SIDE;
    return geometry->is_careful ? INT32_MAX : (INT32_MAX - SPAN_BLOCK) / geometry->block[0];
}

static struct value_facts of_special(const struct ssa_geometry *geometry, unsigned special,
                                     struct value_facts any) {
    unsigned axis = (special - PTX_SPECIAL_TID_X) % 3;
    if (special <= PTX_SPECIAL_TID_Z) return thread_index(geometry, axis);
    if (special >= PTX_SPECIAL_CTAID_X && special <= PTX_SPECIAL_NCTAID_Z)
        return grouped(SPAN_BLOCK, 0, 0, true, largest_grid_side(geometry, axis));
    if (special == PTX_SPECIAL_LANEID) return grouped(SPAN_WARP, 1, 64, true, SPAN_WARP - 1);
    if (special == PTX_SPECIAL_WARPID) return grouped(SPAN_WARP, 0, 0, false, SPAN_WARP - 1);
    if (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT)
        return facts_unknown(32);
    return any;
}

struct value_facts facts_of_leaf(const struct ssa_function *function,
                                 const struct ssa_value *leaf) {
    struct value_facts facts = facts_unknown(leaf->bits);
    facts.span = SPAN_BLOCK;
    facts.repeats = true;
    facts.slope = 0;
    facts.origin.kind = FROM_INTEGER;
    if (leaf->leaf.kind == PTX_SPECIAL)
        return of_special(&function->geometry, leaf->leaf.index, facts);
    if (leaf->leaf.kind != PTX_IMMEDIATE) {
        if (leaf->bits == 64)
            facts.origin = (struct pointer_origin){
                leaf->leaf.kind == PTX_ARGUMENT ? FROM_ARGUMENT : FROM_VARIABLE, leaf->leaf.index};
        return facts;
    }
    facts.low = facts.high = ssa_constant_of(leaf);
    facts.aligned = (uint8_t)trailing_zeros((uint64_t)facts.low);
    // An offset may have been taken from a window's start.
    enum ptx_space space = space_of_generic((uint64_t)facts.low + WINDOW_BYTES / 2);
    if (window_of(space)) facts.origin = (struct pointer_origin){FROM_WINDOW, space};
    return facts;
}

// The widest groups in which the lanes' offsets fill only bits that are zero in the base.
static unsigned span_without_carry(const struct value_facts *facts, unsigned zero_bits) {
    unsigned span = facts->stride > 0 ? facts->span : SPAN_VARYING;
    zero_bits = fewer(zero_bits, fewer(facts->aligned, 62));
    while (span > SPAN_VARYING &&
           (uint64_t)facts->stride > ((UINT64_C(1) << zero_bits) - 1) / (span - 1))
        span /= 2;
    return span == facts->span || !(facts->stride & (facts->stride - 1)) ? span : SPAN_VARYING;
}

bool facts_keep_order(const struct value_facts *facts, unsigned bits, bool is_signed) {
    if (!facts->stride) return true;
    uint64_t half = UINT64_C(1) << (bits - 1), width = (uint64_t)facts->high - (uint64_t)facts->low;
    return (width < half && (is_signed || facts->low >= 0 || facts->high < 0)) ||
           span_without_carry(facts, bits - 1) == facts->span;
}

// The source's lanes in groups of `span`, with a new stride.
static void regroup(const struct rule_input *input, const struct value_facts *source, unsigned span,
                    int64_t stride, struct value_facts *result) {
    if (span >= input->whole_span && source->span == SPAN_BLOCK) span = SPAN_BLOCK;
    for (unsigned i = 0; i < MOST_RULE_SOURCES && input->sources[i]; i++)
        span = (unsigned)min_u64(span, input->sources[i]->span);
    if (span < SPAN_NARROWEST) return;
    result->span = (uint16_t)span;
    result->stride = sign_extend((uint64_t)stride, input->bits);
    result->repeats = true;
    for (unsigned i = 0; i < MOST_RULE_SOURCES && input->sources[i]; i++)
        result->repeats &= facts_narrowed(*input->sources[i], span).repeats;
}

static unsigned aligned_in(const struct value_facts *source, const struct value_facts *result) {
    return facts_narrowed(*source, result->span).aligned;
}

static void scale(const struct rule_input *input, const struct value_facts *source, int64_t factor,
                  struct value_facts *result) {
    regroup(input, source, source->span, (int64_t)((uint64_t)source->stride * (uint64_t)factor),
            result);
    result->aligned = fewer(aligned_in(source, result) + trailing_zeros((uint64_t)factor), 64);
    result->slope = source->slope * (float)factor;
}

static void multiply(const struct rule_input *input, struct value_facts *result) {
    bool swaps = facts_are_constant(input->sources[0]);
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    const struct ptx_form *form = &input->instruction->form;
    if (!ptx_has(form, PTX_MOD_HI))
        result->aligned = fewer(facts_zero_bits(a) + facts_zero_bits(b), input->bits);
    if (!facts_are_constant(b)) return;
    unsigned bits = input->instruction->sources[0]->bits;
    float factor = input->is_signed ? (float)b->low : (float)low_bits((uint64_t)b->low, bits);
    if (ptx_has(form, PTX_MOD_LO))
        scale(input, a, b->low, result);
    else
        result->slope = ldexpf(a->slope * factor, ptx_has(form, PTX_MOD_HI) ? -(int)bits : 0);
}

static void shift_right(const struct rule_input *input, unsigned by, struct value_facts *result) {
    const struct value_facts *a = input->sources[0];
    if (trailing_zeros((uint64_t)a->stride) < by)
        regroup(input, a, span_without_carry(a, by), 0, result);
    else if (facts_keep_order(a, input->bits, input->is_signed))
        regroup(input, a, a->span, a->stride >> by, result);
    unsigned aligned = aligned_in(a, result);
    result->aligned = (uint8_t)(aligned > by ? aligned - by : 0);
    result->slope = ldexpf(a->slope, -(int)by);
}

static void combine_bits(const struct rule_input *input, struct value_facts *result) {
    bool swaps = input->sources[1]->stride != 0;
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    bool is_and = ssa_is(input->instruction, PTX_OP_AND);
    unsigned below = trailing_zeros((uint64_t)a->stride), ones = 0, zeros = b->aligned;
    if (a->stride && facts_are_constant(b)) {
        ones = below + trailing_zeros(~(uint64_t)(b->low >> below));
        zeros = below + trailing_zeros((uint64_t)(b->low >> below));
    }
    bool keeps = is_and && ones > below;
    if (a->stride && !b->stride)
        regroup(input, a, span_without_carry(a, keeps ? ones : zeros),
                keeps || !is_and ? a->stride : 0, result);
    result->aligned =
        (uint8_t)(is_and ? max_u64 : min_u64)(aligned_in(a, result), aligned_in(b, result));
    // As in tid % 16, no bit of a base is left.
    if (is_and && facts_are_constant(b) && !facts_vary(result) && aligned_in(a, result) < 64 &&
        !((uint64_t)b->low >> aligned_in(a, result)))
        result->repeats = true, result->aligned = 64;
}

static void resize(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *a = input->sources[0];
    unsigned from = input->instruction->sources[0]->bits;
    bool keeps_order =
        input->bits < from ||
        facts_keep_order(a, from, ptx_type_is_signed(input->instruction->form.types[1]));
    regroup(input, a, keeps_order ? a->span : span_without_carry(a, from - 1), a->stride, result);
    result->aligned = (uint8_t)aligned_in(a, result);
    result->slope = a->slope;
}

// As in tid < 64, no group lies across the bound.
static void compare(const struct rule_input *input, enum ptx_modifier relation,
                    struct value_facts *result) {
    bool swaps = input->sources[1]->stride != 0;
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    if (!a->stride || b->stride || relation == PTX_MOD_EQ || relation == PTX_MOD_NE) return;
    bool bound_is_below = (relation == PTX_MOD_LE || relation == PTX_MOD_GT) != swaps;
    unsigned zeros = !bound_is_below         ? b->aligned
                     : facts_are_constant(b) ? trailing_zeros((uint64_t)b->low + 1)
                                             : 0;
    regroup(input, a,
            span_without_carry(a, fewer(zeros, input->instruction->sources[0]->bits - 1U)), 0,
            result);
}

static void add(const struct rule_input *input, int sign, struct value_facts *result) {
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    regroup(input, a, a->span,
            (int64_t)((uint64_t)a->stride + (uint64_t)b->stride * (uint64_t)sign), result);
    result->aligned = fewer(aligned_in(a, result), aligned_in(b, result));
    result->slope = a->slope + (float)sign * b->slope;
}

static void choose(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    if (a->stride == b->stride) regroup(input, a, a->span, a->stride, result);
    result->aligned = fewer(aligned_in(a, result), aligned_in(b, result));
}

// The test that goes with it rules out a wrap of the index.
static void locate(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *const *parts = input->sources;
    regroup(input, parts[0], parts[0]->span,
            (int64_t)((uint64_t)parts[0]->stride + (uint64_t)parts[1]->stride +
                      (uint64_t)parts[2]->stride * (uint64_t)input->instruction->number),
            result);
    result->slope =
        parts[0]->slope + parts[1]->slope + parts[2]->slope * (float)input->instruction->number;
}

static void of_integer(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *amount = input->sources[1];
    bool by_constant = amount && facts_are_constant(amount) && (uint64_t)amount->low < input->bits;
    switch (input->instruction->form.opcode) {
    case PTX_OP_ADD: add(input, 1, result); break;
    case PTX_OP_SUB: add(input, -1, result); break;
    case PTX_OP_MUL: multiply(input, result); break;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: combine_bits(input, result); break;
    case PTX_OP_CVT: resize(input, result); break;
    case PTX_OP_SELP: choose(input, result); break;
    case PTX_OP_SHL:
        result->aligned = (uint8_t)facts_zero_bits(input->sources[0]);
        if (by_constant)
            scale(input, input->sources[0], (int64_t)(UINT64_C(1) << amount->low), result);
        break;
    case PTX_OP_SHR:
        if (by_constant) shift_right(input, (unsigned)amount->low, result);
        break;
    default: break;
    }
}

void variation_of_result(const struct rule_input *input, struct value_facts *result) {
    enum ptx_modifier relation = ssa_comparison_of(input->instruction).relation;
    if (relation) compare(input, relation, result);
    if (input->is_integer) of_integer(input, result);
    if (ssa_is(input->instruction, PTX_OP_LOCATE)) locate(input, result);
    if (!facts_vary(result)) result->slope = (float)result->stride;
}
