// The low bits of a result. A group's base is what its first thread computes, so the rules are
// those of one thread, on the sources' bases in groups as narrow as the result's.
#include "analysis/rules.h"

// All 64 are known of a whole number, which is then extended as the instruction reads it.
struct known_bits {
    uint64_t value;
    unsigned count;
};

static struct known_bits of_source(const struct rule_input *input, unsigned source, unsigned span,
                                   bool is_signed) {
    struct value_facts facts = facts_narrowed(*input->sources[source], span);
    unsigned bits = input->instruction->sources[source]->bits;
    if (facts.aligned < bits)
        return (struct known_bits){low_bits(facts.residue, facts.aligned), facts.aligned};
    return (struct known_bits){
        is_signed ? (uint64_t)sign_extend(facts.residue, bits) : low_bits(facts.residue, bits), 64};
}

static unsigned zeros_of(struct known_bits a) {
    return fewer(a.count, trailing_zeros(a.value));
}

static struct known_bits product(struct known_bits a, struct known_bits b) {
    return (struct known_bits){a.value * b.value,
                               fewer(a.count + zeros_of(b), b.count + zeros_of(a))};
}

static struct known_bits shifted_right(struct known_bits a, unsigned by, bool is_signed) {
    if (a.count < 64) return (struct known_bits){a.value >> by, a.count > by ? a.count - by : 0};
    return (struct known_bits){is_signed ? (uint64_t)((int64_t)a.value >> by) : a.value >> by, 64};
}

// A bit is known if it is in both sources, or if one of them decides it.
static struct known_bits bitwise(uint64_t value, struct known_bits a, struct known_bits b,
                                 uint64_t deciding) {
    uint64_t in_a = low_bits(UINT64_MAX, a.count), in_b = low_bits(UINT64_MAX, b.count);
    return (struct known_bits){value,
                               trailing_zeros(~((in_a & in_b) | (in_a & ~(a.value ^ deciding)) |
                                                (in_b & ~(b.value ^ deciding))))};
}

static struct known_bits of_operation(const struct rule_input *input, unsigned span) {
    const struct ptx_form *form = &input->instruction->form;
    const struct known_bits nothing = {0};
    if (input->opcode == PTX_OP_CVT)
        return of_source(input, 0, span, ptx_type_is_signed(form->types[1]));
    if (!input->sources[1]) return nothing;
    struct known_bits a = of_source(input, 0, span, input->is_signed),
                      b = of_source(input, 1, span, input->is_signed);
    unsigned common = fewer(a.count, b.count),
             same = fewer(common, trailing_zeros(a.value ^ b.value));
    bool by_constant = b.count == 64 && b.value < input->bits;
    switch (input->opcode) {
    case PTX_OP_ADD: return (struct known_bits){a.value + b.value, common};
    case PTX_OP_SUB: return (struct known_bits){a.value - b.value, common};
    case PTX_OP_MUL: return ptx_has(form, PTX_MOD_HI) ? nothing : product(a, b);
    case PTX_OP_SHL:
        return product(a, by_constant ? (struct known_bits){UINT64_C(1) << b.value, 64} : nothing);
    case PTX_OP_SHR:
        return by_constant ? shifted_right(a, (unsigned)b.value, input->is_signed) : nothing;
    case PTX_OP_DIV:
        return divides_naturally(input) && !(b.value & (b.value - 1))
                   ? shifted_right(a, zeros_of(b), false)
                   : nothing;
    case PTX_OP_REM:
        if (!divides_naturally(input)) return nothing;
        return b.value & (b.value - 1)
                   ? (struct known_bits){a.value, fewer(a.count, zeros_of(b))}
                   : bitwise(a.value & (b.value - 1), a, (struct known_bits){b.value - 1, 64}, 0);
    case PTX_OP_AND: return bitwise(a.value & b.value, a, b, 0);
    case PTX_OP_OR: return bitwise(a.value | b.value, a, b, UINT64_MAX);
    case PTX_OP_XOR: return (struct known_bits){a.value ^ b.value, common};
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SELP: return (struct known_bits){a.value, same};
    case PTX_OP_SETP: {
        enum ptx_modifier relation = form_comparison(form).relation;
        if (relation > PTX_MOD_NE || (same == common && common < 64)) return nothing;
        return (struct known_bits){(same == 64) == (relation == PTX_MOD_EQ), 64};
    }
    default: return nothing;
    }
}

void low_bits_of_result(const struct rule_input *input, struct value_facts *result) {
    struct known_bits known = of_operation(input, result->span);
    if (!result->stride && facts_are_constant(result))
        known = (struct known_bits){(uint64_t)result->low, 64};
    result->aligned = (uint8_t)known.count;
    result->residue = known.value;
    if (known.count < input->bits) return;
    result->aligned = 64;
    result->residue = (uint64_t)facts_wrap(known.value, input->bits);
    // As in tid % 16, every group has the same base.
    result->repeats = !facts_vary(result);
    if (!result->stride) result->low = result->high = (int64_t)result->residue;
}
