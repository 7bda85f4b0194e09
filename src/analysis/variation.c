// How the results of integer instructions vary from thread to thread.
#include "analysis/rules.h"
#include "ir/windows.h"

#include <math.h>

enum { LARGEST_GRID_SIDE = 65535 };

struct value_facts facts_narrowed(struct value_facts facts, unsigned span) {
    if (span < SPAN_NARROWEST) span = SPAN_VARYING;
    if (span >= facts.span) return facts;
    facts.aligned = fewer(facts.aligned, trailing_zeros((uint64_t)facts.stride * span));
    facts.repeats &= !facts.stride && span != SPAN_VARYING;
    facts.span = (uint16_t)span;
    if (span == SPAN_VARYING) facts.stride = 0;
    return facts;
}

struct value_facts facts_alike(struct value_facts facts, const struct value_facts *source) {
    facts = facts_narrowed(facts, source->stride ? SPAN_VARYING : source->span);
    facts.repeats &= source->repeats;
    return facts;
}

struct value_facts facts_joined(struct value_facts a, struct value_facts b) {
    if (a.span == SPAN_UNSEEN || b.span == SPAN_UNSEEN) return a.span ? a : b;
    unsigned span = a.stride == b.stride ? (unsigned)min_u64(a.span, b.span) : SPAN_VARYING;
    a = facts_narrowed(a, span);
    b = facts_narrowed(b, span);
    a.repeats &= b.repeats;
    a.aligned = fewer(fewer(a.aligned, b.aligned), trailing_zeros(a.residue ^ b.residue));
    a.slope = facts_vary(&a) ? NAN : a.slope;
    a.low = a.low < b.low ? a.low : b.low;
    a.high = a.high > b.high ? a.high : b.high;
    a.origin = origin_joined(a.origin, b.origin);
    return a;
}

static struct value_facts grouped(unsigned span, int64_t stride, unsigned aligned, bool repeats,
                                  int64_t high) {
    struct value_facts facts = {SPAN_BLOCK,    true,   (uint8_t)aligned,
                                (float)stride, stride, .high = high};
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
    struct value_facts facts = facts_uniform(leaf->bits);
    facts.slope = 0;
    facts.origin.kind = FROM_INTEGER;
    if (leaf->leaf.kind == PTX_SPECIAL)
        return of_special(&function->geometry, leaf->leaf.index, facts);
    if (leaf->leaf.kind != PTX_IMMEDIATE) {
        if (leaf->bits == 64) facts.origin = origin_of_leaf(&leaf->leaf);
        return facts;
    }
    facts = facts_constant((uint64_t)leaf->leaf.value, leaf->bits);
    // An offset may have been taken from a window's start.
    enum ptx_space space = space_of_generic((uint64_t)facts.low + WINDOW_BYTES / 2);
    if (window_of(space)) facts.origin = (struct pointer_origin){FROM_WINDOW, .index = space};
    return facts;
}

// The widest groups whose lanes differ only in their lowest `place` bits.
static unsigned span_without_carry(const struct value_facts *facts, unsigned place,
                                   unsigned whole_span) {
    unsigned span = facts->span;
    for (; span > SPAN_VARYING; span /= 2) {
        unsigned known = fewer(fewer(place, 62), facts->aligned);
        if (span < facts->span && span < whole_span)
            known = fewer(known, trailing_zeros((uint64_t)facts->stride * span));
        __int128 last = low_bits(facts->residue, known) + (__int128)facts->stride * (span - 1);
        if (!(last >> known)) break;
    }
    return span;
}

bool facts_keep_order(const struct value_facts *facts, unsigned bits, bool is_signed) {
    if (!facts->stride) return true;
    uint64_t half = UINT64_C(1) << (bits - 1), width = (uint64_t)facts->high - (uint64_t)facts->low;
    return (width < half && (is_signed || facts->low >= 0 || facts->high < 0)) ||
           span_without_carry(facts, bits - 1, SPAN_BLOCK) == facts->span;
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

// For a result that has this stride wherever the source's lanes carry nothing past `place`.
static void regroup_below(const struct rule_input *input, const struct value_facts *source,
                          unsigned place, int64_t stride, struct value_facts *result) {
    regroup(input, source, span_without_carry(source, place, input->whole_span), stride, result);
}

// Low bits that are zero in the sum of a value that has no stride and a constant.
static unsigned zero_bits_plus(const struct value_facts *facts, uint64_t added) {
    return fewer(facts->aligned, trailing_zeros(facts->residue + added));
}

static void scale(const struct rule_input *input, const struct value_facts *source, int64_t factor,
                  struct value_facts *result) {
    regroup(input, source, source->span, (int64_t)((uint64_t)source->stride * (uint64_t)factor),
            result);
    result->slope = source->slope * (float)factor;
}

static void multiply(const struct rule_input *input, struct value_facts *result) {
    bool swaps = facts_are_constant(input->sources[0]);
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    const struct ptx_form *form = &input->instruction->form;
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
        regroup_below(input, a, by, 0, result);
    else if (facts_keep_order(a, input->bits, input->is_signed))
        regroup(input, a, a->span, a->stride >> by, result);
    result->slope = ldexpf(a->slope, -(int)by);
}

static void divide(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *a = input->sources[0];
    if (divides_naturally(input))
        regroup_below(input, a, facts_zero_bits(input->sources[1]),
                      input->opcode == PTX_OP_REM ? a->stride : 0, result);
}

static void combine_bits(const struct rule_input *input, struct value_facts *result) {
    bool swaps = input->sources[1]->stride != 0;
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    bool is_and = ssa_is(input->instruction, PTX_OP_AND);
    unsigned below = trailing_zeros((uint64_t)a->stride), ones = 0, zeros = facts_zero_bits(b);
    if (a->stride && facts_are_constant(b)) {
        ones = below + trailing_zeros(~(uint64_t)(b->low >> below));
        zeros = below + trailing_zeros((uint64_t)(b->low >> below));
    }
    bool keeps = is_and && ones > below;
    if (a->stride && !b->stride)
        regroup_below(input, a, keeps ? ones : zeros, keeps || !is_and ? a->stride : 0, result);
}

static void resize(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *a = input->sources[0];
    unsigned from = input->instruction->sources[0]->bits;
    bool keeps_order =
        input->bits < from ||
        facts_keep_order(a, from, ptx_type_is_signed(input->instruction->form.types[1]));
    if (keeps_order)
        regroup(input, a, a->span, a->stride, result);
    else
        regroup_below(input, a, from - 1, a->stride, result);
    result->slope = a->slope;
}

// As in tid < 64, no group lies across the bound.
static void compare(const struct rule_input *input, enum ptx_modifier relation,
                    struct value_facts *result) {
    bool swaps = input->sources[1]->stride != 0;
    const struct value_facts *a = input->sources[swaps], *b = input->sources[!swaps];
    bool is_equality = relation == PTX_MOD_EQ || relation == PTX_MOD_NE;
    if (is_equality && a->stride == b->stride) regroup(input, a, a->span, 0, result);
    if (!a->stride || b->stride || is_equality) return;
    bool bound_is_below = (relation == PTX_MOD_LE || relation == PTX_MOD_GT) != swaps;
    regroup_below(
        input, a,
        fewer(zero_bits_plus(b, bound_is_below), input->instruction->sources[0]->bits - 1U), 0,
        result);
}

static void add(const struct rule_input *input, int sign, struct value_facts *result) {
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    regroup(input, a, a->span,
            (int64_t)((uint64_t)a->stride + (uint64_t)b->stride * (uint64_t)sign), result);
    result->slope = a->slope + (float)sign * b->slope;
}

static void choose(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    if (a->stride == b->stride) regroup(input, a, a->span, a->stride, result);
}

// The test that goes with it rules out a wrap of the index.
void variation_of_located(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *const *parts = input->sources;
    regroup(input, parts[0], parts[0]->span,
            (int64_t)((uint64_t)parts[0]->stride + (uint64_t)parts[1]->stride +
                      (uint64_t)parts[2]->stride * (uint64_t)input->instruction->number),
            result);
    result->slope =
        parts[0]->slope + parts[1]->slope + parts[2]->slope * (float)input->instruction->number;
    result->origin = parts[0]->origin;
}

void variation_of_result(const struct rule_input *input, struct value_facts *result) {
    const struct value_facts *amount = input->sources[1];
    bool by_constant = amount && facts_are_constant(amount) && (uint64_t)amount->low < input->bits;
    switch (input->opcode) {
    case PTX_OP_SETP: compare(input, ssa_comparison_of(input->instruction).relation, result); break;
    case PTX_OP_ADD: add(input, 1, result); break;
    case PTX_OP_SUB: add(input, -1, result); break;
    case PTX_OP_MUL: multiply(input, result); break;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: combine_bits(input, result); break;
    case PTX_OP_DIV:
    case PTX_OP_REM: divide(input, result); break;
    case PTX_OP_CVT: resize(input, result); break;
    case PTX_OP_SELP: choose(input, result); break;
    case PTX_OP_SHL:
        if (by_constant)
            scale(input, input->sources[0], (int64_t)(UINT64_C(1) << amount->low), result);
        break;
    case PTX_OP_SHR:
        if (by_constant) shift_right(input, (unsigned)amount->low, result);
        break;
    default: break;
    }
}
