// Instructions as text, for the parser's tests.
#include "ptx/print.h"

#include <inttypes.h>

static const char *register_prefix(unsigned bits) {
    switch (bits) {
    case 1: return "%p";
    case 8: return "%rb";
    case 16: return "%rs";
    case 64: return "%rd";
    default: return "%r";
    }
}

static void print_base(struct text *text, const struct ptx_program *program,
                       const struct ptx_operand *operand) {
    uint32_t index = operand->index;
    switch (operand->kind) {
    case PTX_REGISTER:
        text_format(text, "%s%" PRIu32, register_prefix(operand->bits), index);
        break;
    case PTX_SPECIAL: text_add(text, ptx_special_name(index)); break;
    case PTX_LABEL: text_format(text, "L%" PRIu32, index); break;
    case PTX_ARGUMENT: text_format(text, "argument(%" PRIu32 ")", index); break;
    case PTX_VARIABLE:
        if (program)
            text_add(text, program->variables.items[index]->name);
        else
            text_format(text, "variable(%" PRIu32 ")", index);
        break;
    case PTX_FUNCTION:
        if (program)
            text_add(text, program->functions.items[index]->name);
        else
            text_format(text, "function(%" PRIu32 ")", index);
        break;
    default: text_add(text, "_");
    }
}

static void print_operand(struct text *text, const struct ptx_program *program,
                          const struct ptx_operand *operand) {
    if (operand->kind == PTX_IMMEDIATE) {
        uint64_t bits = operand->value;
        text_format(text, bits < 0x10000 ? "%" PRIu64 : "0x%" PRIx64, bits);
        return;
    }
    if (operand->negated) text_add(text, "!");
    if (operand->selector & PTX_SELECTOR_MINUS) text_add(text, "-");
    print_base(text, program, operand);
    unsigned digits = ptx_selector_count(operand->selector);
    if (digits) text_add(text, ptx_selects_halves(operand->selector) ? ".h" : ".b");
    while (digits--) text_format(text, "%u", ptx_selector_digit(operand->selector, digits));
    if (operand->value) text_format(text, "%+" PRId64, operand->value);
}

static void print_operands(struct text *text, const struct ptx_program *program,
                           const struct ptx_operand *operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        text_add(text, i ? ", " : " ");
        print_operand(text, program, &operands[i]);
    }
}

void ptx_print_instruction(struct text *text, const struct ptx_program *program,
                           const struct ptx_instruction *instruction) {
    if (instruction->guard.kind != PTX_SINK) {
        text_add(text, "@");
        print_operand(text, program, &instruction->guard);
        text_add(text, " ");
    }
    text_add(text, ptx_form_name(&instruction->form).text);
    print_operands(text, program, instruction->results, instruction->result_count);
    if (instruction->result_count && instruction->source_count) text_add(text, " =");
    print_operands(text, program, instruction->sources, instruction->source_count);
}
