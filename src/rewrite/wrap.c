// What surrounds a rewritten kernel's instructions: a module of its own, or CUDA source.
#include "rewrite/parts.h"

#include <inttypes.h>

static unsigned register_bits(const struct argument_use *argument) {
    return argument->bits == 8 ? 16 : argument->bits;
}

// The original's .version and .target, which come before all but comments.
static void copy_directive(struct ptx_text from, const char *directive, struct text *text) {
    const char *end = from.bytes + from.length;
    for (const char *line = from.bytes, *next; line < end; line = next + 1) {
        if (!(next = memchr(line, '\n', (size_t)(end - line)))) return;
        line += strspn(line, " \t");
        if (strncmp(line, directive, strlen(directive)) != 0) continue;
        text_append(text, line, (size_t)(next + 1 - line));
        return;
    }
}

static void load_argument(const struct rewrite_subject *subject,
                          const struct argument_use *argument, size_t number, struct text *text) {
    text_format(text, ".reg .b%u heddle_a%zu;\n", register_bits(argument), number);
    for (size_t i = 0; i < subject->function->parameters.count; i++) {
        const struct ptx_variable *parameter =
            subject->program->variables.items[subject->function->parameters.items[i]];
        if (argument->offset - parameter->offset < parameter->size)
            text_format(text, "ld.param.u%u heddle_a%zu, [heddle_parameter_%zu+%u];\n",
                        argument->bits, number, i, argument->offset - parameter->offset);
    }
}

void rewritten_print_module(const struct rewrite_subject *subject,
                            const struct rewritten *rewritten, const uint64_t *addresses,
                            struct text *text) {
    const struct ptx_function *function = subject->function;
    copy_directive(subject->program->texts.items[function->module], ".version", text);
    copy_directive(subject->program->texts.items[function->module], ".target", text);
    text_add(text, ".address_size 64\n");
    FOR_EACH_ITEM (variable, &rewritten->kernel->variables)
        if (variable->space == PTX_CONST || (variable->space == PTX_GLOBAL && !addresses))
            text_format(text, ".visible .%s .align %" PRIu64 " .b8 %s[%" PRIu64 "];\n",
                        ptx_space_name(variable->space), variable->declaration->alignment,
                        variable->declaration->name, variable->declaration->size);
    text_add(text, ".visible .entry " REWRITTEN_KERNEL "(");
    for (size_t i = 0; i < function->parameters.count; i++) {
        const struct ptx_variable *parameter =
            subject->program->variables.items[function->parameters.items[i]];
        text_format(text, "%s.param .align %" PRIu64 " .b8 heddle_parameter_%zu[%" PRIu64 "]",
                    i ? ", " : "", parameter->alignment, i, parameter->size);
    }
    text_format(text, ")\n.maxntid %" PRIu64 "\n", shape_threads(&rewritten->shape));
    if (rewritten->rewrites.resident)
        text_format(text, ".minnctapersm %u\n", rewritten->rewrites.resident);
    text_add(text, "{\n");
    for (size_t i = 0; i < rewritten->arguments.count; i++)
        if (!rewritten->arguments.items[i].is_constant)
            load_argument(subject, &rewritten->arguments.items[i], i, text);
    print_body(rewritten, addresses, text);
    text_add(text, "ret;\n}\n");
}

static const char *type_name(const struct argument_use *argument) {
    return argument->bits == 64   ? "uint64_t"
           : argument->bits == 32 ? "uint32_t"
           : argument->bits == 16 ? "uint16_t"
                                  : "uint8_t";
}

// Each line as a string literal, with the percent signs that are PTX's doubled.
static void add_literals(const char *ptx, struct text *text) {
    for (bool starts = true; *ptx; starts = *ptx++ == '\n') {
        text_add(text, starts ? "        \"" : "");
        text_add(text, *ptx == '\n' ? "\\n\"\n" : *ptx == '%' ? "%%" : (char[]){*ptx, '\0'});
    }
}

static void print_kernel(const struct rewritten *rewritten, struct text *text) {
    struct text parameters = {0}, moves = {0}, operands = {0}, body = {0};
    for (size_t i = 0, passed = 0; i < rewritten->arguments.count; i++) {
        const struct argument_use *argument = &rewritten->arguments.items[i];
        if (argument->is_constant) continue;
        unsigned bits = register_bits(argument);
        text_format(&parameters, "%suint%u_t a%zu", passed ? ", " : "", bits, i);
        text_format(&operands, "%s\"%c\"(a%zu)", passed ? ", " : "",
                    bits == 64   ? 'l'
                    : bits == 32 ? 'r'
                                 : 'h',
                    i);
        text_format(&moves, "        \".reg .b%u heddle_a%zu; mov.b%u heddle_a%zu, %%%zu;\\n\"\n",
                    bits, i, bits, i, passed++);
    }
    print_body(rewritten, NULL, &body);
    text_format(text, "static __global__ void __launch_bounds__(%" PRIu64,
                shape_threads(&rewritten->shape));
    if (rewritten->rewrites.resident) text_format(text, ", %u", rewritten->rewrites.resident);
    text_format(text, ") HEDDLE_NAME_kernel(%s) {\n    asm volatile(\"{\\n\"\n%s",
                text_string(&parameters), text_string(&moves));
    add_literals(text_string(&body), text);
    text_format(text, "        \"}\" :: %s : \"memory\");\n}\n\n", text_string(&operands));
    text_release(&parameters);
    text_release(&moves);
    text_release(&operands);
    text_release(&body);
}

static void print_tests(const struct rewritten *rewritten, const struct argument_use *argument,
                        struct text *text) {
    if (argument->is_constant)
        text_format(text, "    if (call.word<%s>(%u) != %" PRIu64 "U) return false;\n",
                    type_name(argument), argument->offset, argument->value);
    if (argument->is_pointer && rewritten->rewrites.wide)
        text_format(text, "    if (call.word<uint64_t>(%u) %% %d != %" PRIu64 ") return false;\n",
                    argument->offset, 1 << ALIGNMENT_BITS,
                    low_bits(argument->value, ALIGNMENT_BITS));
    if (!argument->is_pointer || !rewritten->rewrites.distinct) return;
    text_format(text, "    const uint64_t array%u = call.allocation(%u);\n    if (!array%u",
                argument->offset, argument->offset, argument->offset);
    for (const struct argument_use *other = rewritten->arguments.items; other < argument; other++)
        if (other->is_pointer && other->allocation != argument->allocation &&
            (other->is_written || argument->is_written))
            text_format(text, " || array%u == array%u", argument->offset, other->offset);
    text_add(text, ") return false;\n");
}

static void add_shape(const struct launch_shape *shape, struct text *text) {
    text_format(text, "dim3(%u, %u, %u), dim3(%u, %u, %u)", shape->grid[0], shape->grid[1],
                shape->grid[2], shape->block[0], shape->block[1], shape->block[2]);
}

void rewritten_print_launcher(const struct rewrite_subject *subject,
                              const struct rewritten *rewritten, struct text *text) {
    print_kernel(rewritten, text);
    text_format(text,
                "static bool HEDDLE_NAME(const heddle_call &call) {\n    if (!call.is(\"%s\", ",
                subject->function->name);
    add_shape(&subject->equivalence->original, text);
    text_format(text, ", %u)) return false;\n", subject->dynamic_shared);
    FOR_EACH_ITEM (argument, &rewritten->arguments) print_tests(rewritten, argument, text);
    text_add(text, "    HEDDLE_NAME_kernel<<<");
    add_shape(&rewritten->shape, text);
    text_add(text, ", 0, call.stream>>>(");
    const char *separator = "";
    FOR_EACH_ITEM (argument, &rewritten->arguments) {
        if (argument->is_constant) continue;
        text_format(text, "%scall.word<%s>(%u)", separator, type_name(argument), argument->offset);
        separator = ", ";
    }
    text_add(text, ");\n    return true;\n}\n");
}
