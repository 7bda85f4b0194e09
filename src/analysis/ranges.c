// Intervals, and what pointers point into. Every rule is exact for constants.
#include "analysis/rules.h"

__extension__ typedef __int128 wide;

struct interval_bounds {
    wide low, high;
};

static const struct interval_bounds anything = {-((wide)1 << 100), (wide)1 << 100};

static wide least(wide a, wide b) {
    return a < b ? a : b;
}

static wide greatest(wide a, wide b) {
    return a > b ? a : b;
}

static struct interval_bounds view(const struct rule_input *input, unsigned source,
                                   bool is_signed) {
    const struct value_facts *facts = input->sources[source];
    wide modulus = (wide)1 << input->instruction->sources[source]->bits;
    if (is_signed || facts->low >= 0) return (struct interval_bounds){facts->low, facts->high};
    if (facts->high >= 0) return (struct interval_bounds){0, modulus - 1};
    return (struct interval_bounds){facts->low + modulus, facts->high + modulus};
}

static bool is_single(struct interval_bounds a) {
    return a.low == a.high;
}

static struct interval_bounds exactly(wide value) {
    return (struct interval_bounds){value, value};
}

static struct interval_bounds product(struct interval_bounds a, struct interval_bounds b) {
    wide corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    struct interval_bounds result = exactly(corners[0]);
    for (size_t i = 1; i < COUNT_OF(corners); i++)
        result = (struct interval_bounds){least(result.low, corners[i]),
                                          greatest(result.high, corners[i])};
    return result;
}

static struct interval_bounds multiplied(const struct rule_input *input) {
    const struct ptx_form *form = &input->instruction->form;
    bool is_signed = input->is_signed || ptx_has(form, PTX_MOD_LO);
    if (!ptx_has(form, PTX_MOD_HI))
        return product(view(input, 0, is_signed), view(input, 1, is_signed));
    if (input->bits == 64) return anything;
    struct interval_bounds whole = product(view(input, 0, is_signed), view(input, 1, is_signed));
    return (struct interval_bounds){whole.low >> input->bits, whole.high >> input->bits};
}

static struct interval_bounds shifted(const struct rule_input *input, bool left) {
    struct interval_bounds a = view(input, 0, left || input->is_signed), by = view(input, 1, false);
    int fewest = (int)least(by.low, input->bits), most = (int)least(by.high, input->bits);
    if (left)
        return most < 63 ? product(a, (struct interval_bounds){(wide)1 << fewest, (wide)1 << most})
                         : anything;
    return (struct interval_bounds){least(a.low >> fewest, a.low >> most),
                                    greatest(a.high >> fewest, a.high >> most)};
}

static struct interval_bounds bitwise(const struct rule_input *input, enum ptx_opcode opcode) {
    struct interval_bounds a = view(input, 0, true), b = view(input, 1, true);
    if (is_single(a) && is_single(b))
        return exactly(opcode == PTX_OP_AND  ? a.low & b.low
                       : opcode == PTX_OP_OR ? a.low | b.low
                                             : a.low ^ b.low);
    if (opcode == PTX_OP_AND && (a.low >= 0 || b.low >= 0))
        return (struct interval_bounds){
            0, least(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    if (a.low < 0 || b.low < 0) return anything;
    wide ones = 0;
    while (ones < greatest(a.high, b.high)) ones = 2 * ones + 1;
    return (struct interval_bounds){opcode == PTX_OP_OR ? greatest(a.low, b.low) : 0, ones};
}

static struct interval_bounds divided(const struct rule_input *input, bool wants_remainder) {
    struct interval_bounds a = view(input, 0, input->is_signed),
                           b = view(input, 1, input->is_signed);
    if (b.low <= 0) return anything;
    if (!wants_remainder)
        return (struct interval_bounds){a.low / (a.low < 0 ? b.low : b.high),
                                        a.high / (a.high < 0 ? b.high : b.low)};
    if (is_single(a) && is_single(b)) return exactly(a.low % b.low);
    return (struct interval_bounds){greatest(least(a.low, 0), 1 - b.high),
                                    least(greatest(a.high, 0), b.high - 1)};
}

static struct interval_bounds compared(const struct rule_input *input,
                                       struct ssa_comparison comparison) {
    struct interval_bounds a = view(input, 0, comparison.is_signed),
                           b = view(input, 1, comparison.is_signed);
    bool may_be_less = a.low<b.high, may_be_more = a.high> b.low,
         may_be_equal = a.low <= b.high && b.low <= a.high;
    enum ptx_modifier relation = comparison.relation;
    bool if_equal = relation == PTX_MOD_EQ || relation == PTX_MOD_LE || relation == PTX_MOD_GE,
         if_less = relation == PTX_MOD_NE || relation == PTX_MOD_LT || relation == PTX_MOD_LE,
         if_more = relation == PTX_MOD_NE || relation == PTX_MOD_GT || relation == PTX_MOD_GE;
    return (struct interval_bounds){
        (if_less || !may_be_less) && (if_more || !may_be_more) && (if_equal || !may_be_equal),
        (if_less && may_be_less) || (if_more && may_be_more) || (if_equal && may_be_equal)};
}

static struct interval_bounds of_two(const struct rule_input *input, enum ptx_opcode opcode) {
    bool is_signed = input->is_signed || (opcode != PTX_OP_MIN && opcode != PTX_OP_MAX);
    struct interval_bounds a = view(input, 0, is_signed), b = view(input, 1, is_signed);
    switch (opcode) {
    case PTX_OP_ADD: return (struct interval_bounds){a.low + b.low, a.high + b.high};
    case PTX_OP_SUB: return (struct interval_bounds){a.low - b.high, a.high - b.low};
    case PTX_OP_MIN: return (struct interval_bounds){least(a.low, b.low), least(a.high, b.high)};
    case PTX_OP_MAX:
        return (struct interval_bounds){greatest(a.low, b.low), greatest(a.high, b.high)};
    default: return (struct interval_bounds){least(a.low, b.low), greatest(a.high, b.high)};
    }
}

static struct interval_bounds interval_of(const struct rule_input *input) {
    struct ssa_comparison comparison = ssa_comparison_of(input->instruction);
    if (comparison.relation) return compared(input, comparison);
    if (!input->is_integer) return anything;
    enum ptx_opcode opcode = input->instruction->form.opcode;
    switch (opcode) {
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_SELP: return of_two(input, opcode);
    case PTX_OP_MUL: return multiplied(input);
    case PTX_OP_SHL:
    case PTX_OP_SHR: return shifted(input, opcode == PTX_OP_SHL);
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: return bitwise(input, opcode);
    case PTX_OP_DIV:
    case PTX_OP_REM: return divided(input, opcode == PTX_OP_REM);
    case PTX_OP_CVT:
        return view(input, 0,
                    ptx_type_is_signed(input->instruction->form.types[1]) ||
                        input->bits < input->instruction->sources[0]->bits);
    default: return anything;
    }
}

// An argument that is added to a pointer into a window is an offset.
static struct pointer_origin origin_of_sum(struct pointer_origin a, struct pointer_origin b) {
    if (a.kind == FROM_INTEGER || b.kind == FROM_INTEGER) return a.kind == FROM_INTEGER ? b : a;
    if (a.kind == FROM_WINDOW && b.kind == FROM_WINDOW)
        return (struct pointer_origin){FROM_ANYWHERE, 0};
    return a.kind >= b.kind ? a : b;
}

static struct pointer_origin origin_of_result(const struct rule_input *input) {
    const struct pointer_origin anywhere = {FROM_ANYWHERE, 0}, integer = {FROM_INTEGER, 0};
    if (input->bits < 64) return integer;
    if (!input->is_integer) return anywhere;
    struct pointer_origin first = input->sources[0]->origin;
    switch (input->instruction->form.opcode) {
    case PTX_OP_ADD: return origin_of_sum(first, input->sources[1]->origin);
    case PTX_OP_SUB: return input->sources[1]->origin.kind == FROM_INTEGER ? first : anywhere;
    case PTX_OP_SELP: return facts_joined(*input->sources[0], *input->sources[1], 64).origin;
    case PTX_OP_CVT:
    case PTX_OP_MUL:
    case PTX_OP_SHL: return integer;
    default: return anywhere;
    }
}

void range_of_result(const struct rule_input *input, struct value_facts *result) {
    struct interval_bounds bounds = interval_of(input);
    struct value_facts unknown = facts_unknown(input->bits);
    wide low = input->bits == 1 ? bounds.low & 1 : sign_extend((uint64_t)bounds.low, input->bits);
    bool fits = bounds.high - bounds.low <= unknown.high - low;
    result->low = fits ? (int64_t)low : unknown.low;
    result->high = fits ? (int64_t)(low + (bounds.high - bounds.low)) : unknown.high;
    result->origin = origin_of_result(input);
    bool is_small = result->low >= INT32_MIN && result->high <= UINT32_MAX;
    if (is_small) result->origin = (struct pointer_origin){FROM_INTEGER, 0};
}
