// Prints a flattened kernel, for reading what the passes did.
#include "ir/kernel.h"

static void dump_operand(const struct kernel *kernel, const struct ptx_operand *operand,
                         struct text *text) {
    text_add(text, operand->negated ? " !" : " ");
    switch (operand->kind) {
    case PTX_REGISTER: text_format(text, "r%u", operand->index); break;
    case PTX_SPECIAL: text_add(text, ptx_special_name(operand->index)); break;
    case PTX_ARGUMENT: text_format(text, "argument[%u]", operand->index); break;
    case PTX_VARIABLE:
        text_add(text, kernel->variables.items[operand->index].declaration->name);
        break;
    case PTX_IMMEDIATE: text_format(text, "%lld", (long long)operand->value); return;
    default: text_add(text, "_"); return;
    }
    if (operand->value) text_format(text, "%+lld", (long long)operand->value);
}

static void dump_instruction(const struct kernel *kernel, const struct ptx_instruction *instruction,
                             struct text *text) {
    text_add(text, "   ");
    for (uint32_t i = 0; i < instruction->result_count; i++)
        dump_operand(kernel, &instruction->results[i], text);
    text_format(text, "%s %s", instruction->result_count ? " =" : "",
                ptx_form_name(&instruction->form).text);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        dump_operand(kernel, &instruction->sources[i], text);
    text_add(text, "\n");
}

void kernel_dump(const struct kernel *kernel, struct text *text) {
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        const struct basic_block *block = kernel->blocks.items[b];
        text_format(text, "b%u:", b);
        if (block->loop_end != NO_BLOCK)
            text_format(text, " %sloop to b%u", block->polls ? "polling " : "", block->loop_end);
        text_add(text, "\n");
        FOR_EACH_ITEM (instruction, &block->instructions)
            dump_instruction(kernel, instruction, text);
        if (block->terminator == END_BARRIER) dump_instruction(kernel, &block->barrier, text);
        if (block->terminator == END_BRANCH) {
            text_add(text, "    if");
            dump_operand(kernel, &block->condition, text);
            text_format(text, " b%u else b%u\n", block->successors[0], block->successors[1]);
        } else if (block->terminator == END_EXIT) {
            text_add(text, "    exit\n");
        } else {
            text_format(text, "    goto b%u\n", block->successors[0]);
        }
    }
}
