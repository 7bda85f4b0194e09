// The range of a result, from its sources' as the instruction reads them.
#include "analysis/rules.h"

struct value_range range_of_source(const struct rule_input *input, unsigned source,
                                   bool is_signed) {
    const struct value_facts *facts = input->sources[source];
    __int128 modulus = (__int128)1 << input->instruction->sources[source]->bits;
    if (is_signed || facts->low >= 0) return (struct value_range){facts->low, facts->high};
    if (facts->high >= 0) return (struct value_range){0, modulus - 1};
    return (struct value_range){facts->low + modulus, facts->high + modulus};
}

// Where the sign makes no difference to the bits, signed ranges are the tighter.
static bool reads_signed(const struct rule_input *input) {
    const struct ptx_form *form = &input->instruction->form;
    switch (input->opcode) {
    case PTX_OP_SETP: return form_comparison(form).is_signed;
    case PTX_OP_CVT:
        return ptx_type_is_signed(form->types[1]) ||
               input->bits < input->instruction->sources[0]->bits;
    case PTX_OP_MUL: return input->is_signed || ptx_has(form, PTX_MOD_LO);
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SHR:
    case PTX_OP_DIV:
    case PTX_OP_REM: return input->is_signed;
    default: return true;
    }
}

void range_of_result(const struct rule_input *input, struct value_facts *result) {
    struct ptx_form form = input->instruction->form;
    form.opcode = input->opcode;
    bool is_signed = reads_signed(input),
         shifts = form.opcode == PTX_OP_SHL || form.opcode == PTX_OP_SHR;
    struct value_range range = range_of_source(input, 0, is_signed);
    if (input->sources[1])
        range = range_of_operation(&form, range, range_of_source(input, 1, is_signed && !shifts));
    else if (form.opcode != PTX_OP_CVT)
        return;
    int64_t low = facts_wrap((uint64_t)range.low, input->bits);
    if (range.high - range.low > (__int128)result->high - low) return;
    result->low = low;
    result->high = (int64_t)(low + (range.high - range.low));
}
