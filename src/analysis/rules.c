// Applies every rule to one instruction, for a walk over SSA form or over a flat kernel.
#include "analysis/rules.h"

static bool fits_under(const struct value_facts *part, const struct value_facts *rest) {
    return part->low >= 0 && !(part->high >> fewer(facts_zero_bits(rest), 63));
}

// Compilers add with `or` where they know the low bits to be zero.
static enum ptx_opcode opcode_of(const struct rule_input *input) {
    enum ptx_opcode opcode = input->instruction->form.opcode;
    const struct value_facts *a = input->sources[0], *b = input->sources[1];
    bool adds = (opcode == PTX_OP_OR || opcode == PTX_OP_XOR) && input->bits > 1 &&
                (fits_under(a, b) || fits_under(b, a));
    return adds ? PTX_OP_ADD : opcode;
}

void rules_apply(struct rule_input *input, struct value_facts *result) {
    const struct ssa_instruction *instruction = input->instruction;
    input->is_integer = ssa_is_integer(instruction);
    input->is_signed = ptx_type_is_signed(instruction->form.types[0]);
    if (!input->is_integer && !ssa_comparison_of(instruction).relation) return;
    input->opcode = opcode_of(input);
    range_of_result(input, result);
    variation_of_result(input, result);
    low_bits_of_result(input, result);
    origin_of_result(input, &result->origin);
}
