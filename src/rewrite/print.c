// A flat kernel as PTX that ptxas accepts.
//
// Registers have no type but their width. Whatever is not a register goes through one, since PTX
// allows it in few places; ptxas takes those moves out again.
#include "rewrite/parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct printer {
    const struct rewritten *rewritten;
    const uint64_t *addresses;
    struct text code;
    uint32_t counts[5]; // of registers, by class
    uint32_t *numbers;  // by register, plus one
};

struct name {
    char text[48];
};

static const struct {
    const char *type, *prefix;
} classes[] = {{"pred", "_p"}, {"b8", "_c"}, {"b16", "_h"}, {"b32", "_r"}, {"b64", "_d"}};

static unsigned class_of(unsigned bits) {
    return bits == 1 ? 0 : (unsigned)__builtin_ctz(bits) - 2;
}

static struct name name_of(unsigned bits, uint32_t number) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%u", classes[class_of(bits)].prefix, number);
    return name;
}

static struct name temporary(struct printer *printer, unsigned bits) {
    return name_of(bits, printer->counts[class_of(bits)]++);
}

static struct name register_name(struct printer *printer, const struct ptx_operand *operand) {
    uint32_t *number = &printer->numbers[operand->index];
    if (!*number) *number = ++printer->counts[class_of(operand->bits)];
    return name_of(operand->bits, *number - 1);
}

static void move_variable(struct printer *printer, const struct ptx_operand *operand,
                          const char *to) {
    const struct kernel_variable *variable =
        &printer->rewritten->kernel->variables.items[operand->index];
    text_format(&printer->code, "mov.u%u %s, ", operand->bits, to);
    if (variable->space == PTX_GLOBAL && printer->addresses)
        text_format(&printer->code, "%" PRIu64 ";\n", printer->addresses[operand->index]);
    else
        text_format(&printer->code, "%s;\n",
                    variable->space == PTX_SHARED  ? "heddle_shared"
                    : variable->space == PTX_LOCAL ? "heddle_local"
                                                   : variable->declaration->name);
}

// A register that holds the operand, but for its offset.
static struct name base_of(struct printer *printer, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return register_name(printer, operand);
    unsigned bits = operand->bits == 8 ? 16 : operand->bits;
    struct name name = temporary(printer, bits);
    const char *type = classes[class_of(bits)].type;
    if (operand->kind == PTX_VARIABLE)
        move_variable(printer, operand, name.text);
    else if (operand->kind == PTX_IMMEDIATE)
        text_format(&printer->code, "mov.%s %s, %#" PRIx64 ";\n", type, name.text,
                    low_bits((uint64_t)operand->value, operand->bits));
    else if (operand->kind == PTX_SPECIAL)
        text_format(&printer->code, "mov.%s %s, %s;\n", type, name.text,
                    ptx_special_name(operand->index));
    else
        text_format(&printer->code, "mov.%s %s, heddle_a%td;\n", type, name.text,
                    rewritten_argument(printer->rewritten, operand) -
                        printer->rewritten->arguments.items);
    return name;
}

static struct name value_of(struct printer *printer, const struct ptx_operand *operand) {
    struct name base = base_of(printer, operand);
    bool has_offset = operand->value && operand->kind != PTX_IMMEDIATE;
    if (!has_offset && !operand->negated) return base;
    struct name name = temporary(printer, operand->bits);
    if (operand->negated)
        text_format(&printer->code, "not.pred %s, %s;\n", name.text, base.text);
    else
        text_format(&printer->code, "add.s%u %s, %s, %" PRId64 ";\n", operand->bits, name.text,
                    base.text, operand->value);
    return name;
}

static void add_source(struct printer *printer, struct text *line,
                       const struct ptx_instruction *instruction, uint32_t index) {
    const struct ptx_operand *source = &instruction->sources[index];
    if (index == 0 && instruction_has_address(instruction)) {
        bool fits = source->kind != PTX_IMMEDIATE && source->value == (int32_t)source->value;
        text_format(line, "[%s+%" PRId64 "]", (fits ? base_of : value_of)(printer, source).text,
                    fits ? source->value : 0);
    } else if (source->kind == PTX_IMMEDIATE && source->bits > 1 &&
               instruction->form.opcode == PTX_OP_LOP3) {
        text_format(line, "%#" PRIx64, (uint64_t)source->value); // its table must be written out
    } else {
        text_add(line, value_of(printer, source).text);
    }
}

// Without a rounding, ptxas would be free to fuse what it did not in the original.
static struct ptx_form pinned(struct ptx_form form) {
    ptx_remove(&form, PTX_MOD_INTERNAL);
    bool fuses = form.opcode == PTX_OP_ADD || form.opcode == PTX_OP_SUB ||
                 form.opcode == PTX_OP_MUL || form.opcode == PTX_OP_FMA;
    if (!fuses || !ptx_type_is_float(form.types[0]) || ptx_has(&form, PTX_MOD_RN) ||
        ptx_has(&form, PTX_MOD_RZ) || ptx_has(&form, PTX_MOD_RM) || ptx_has(&form, PTX_MOD_RP))
        return form;
    memmove(form.modifiers + 1, form.modifiers, sizeof form.modifiers - 1);
    form.modifiers[0] = PTX_MOD_RN;
    return form;
}

static void add_results(struct printer *printer, struct text *line,
                        const struct ptx_instruction *instruction, uint32_t count) {
    enum ptx_opcode opcode = instruction->form.opcode;
    bool pairs = opcode == PTX_OP_SETP || opcode == PTX_OP_SHFL || opcode == PTX_OP_LOP3 ||
                 opcode == PTX_OP_MATCH || opcode == PTX_OP_ELECT;
    bool braces =
        !pairs && (count > 1 || (count && (opcode == PTX_OP_LDMATRIX || opcode == PTX_OP_WMMA)));
    for (uint32_t i = 0; i < count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        text_format(line, "%s%s",
                    i        ? pairs ? "|" : ", "
                    : braces ? "{"
                             : "",
                    (result->kind == PTX_REGISTER ? register_name(printer, result)
                                                  : temporary(printer, result->bits))
                        .text);
    }
    text_add(line, braces ? "}" : "");
}

static void print_instruction(struct printer *printer, const struct ptx_instruction *instruction) {
    const struct ptx_form form = pinned(instruction->form);
    // The carry is PTX's own flag.
    uint32_t results = instruction->result_count - ptx_has(&form, PTX_MOD_CC);
    uint32_t sources =
        instruction->source_count -
        (form.opcode == PTX_OP_ADDC || form.opcode == PTX_OP_SUBC || form.opcode == PTX_OP_MADC);

    struct text line = {0};
    add_results(printer, &line, instruction, results);
    for (uint32_t i = 0, end = 0; i < sources; i = end) {
        while (++end < sources && instruction->sources[end].group == instruction->sources[i].group)
            continue;
        bool braces =
            end - i > 1 || form.opcode == PTX_OP_MMA || (form.opcode == PTX_OP_STMATRIX && i);
        for (uint32_t k = i; k < end; k++) {
            text_format(&line, "%s%s", line.length ? ", " : "", braces && k == i ? "{" : "");
            add_source(printer, &line, instruction, k);
        }
        text_add(&line, braces ? "}" : "");
    }
    text_format(&printer->code, "%s %s;\n", ptx_form_name(&form).text, text_string(&line));
    text_release(&line);
}

static void print_block(struct printer *printer, uint32_t b) {
    const struct kernel *kernel = printer->rewritten->kernel;
    const struct basic_block *block = kernel->blocks.items[b];
    text_format(&printer->code, "heddle_%u:\n", b);
    FOR_EACH_ITEM (instruction, &block->instructions) print_instruction(printer, instruction);
    uint32_t next =
        block->terminator == END_EXIT ? (uint32_t)kernel->blocks.count : block->successors[0];
    if (block->terminator == END_BARRIER)
        text_format(&printer->code, "%s 0;\n", ptx_form_name(&block->barrier.form).text);
    if (block->terminator == END_BRANCH) {
        struct name condition = value_of(printer, &block->condition);
        bool falls = next == b + 1;
        text_format(&printer->code, "@%s%s bra heddle_%u;\n", falls ? "!" : "", condition.text,
                    block->successors[falls]);
        next = block->successors[!falls];
    }
    if (next != b + 1) text_format(&printer->code, "bra heddle_%u;\n", next);
}

void print_body(const struct rewritten *rewritten, const uint64_t *addresses, struct text *text) {
    const struct kernel *kernel = rewritten->kernel;
    struct printer printer = {rewritten, addresses,
                              .numbers =
                                  allocate_zeroed(kernel->registers.count + 1, sizeof(uint32_t))};
    for (uint32_t b = 0; b < kernel->blocks.count; b++) print_block(&printer, b);
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (printer.counts[i])
            text_format(text, ".reg .%s %s<%u>;\n", classes[i].type, classes[i].prefix,
                        printer.counts[i]);
    if (rewritten->shared_bytes)
        text_format(text, ".shared .align 128 .b8 heddle_shared[%u];\n", rewritten->shared_bytes);
    if (rewritten->local_bytes)
        text_format(text, ".local .align 16 .b8 heddle_local[%u];\n", rewritten->local_bytes);
    text_format(text, "%sheddle_%zu:\n", text_string(&printer.code), kernel->blocks.count);
    text_release(&printer.code);
    free(printer.numbers);
}
