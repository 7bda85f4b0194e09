// Expands forms.txt, and writes a kernel for each of its lines.
#include "suite.h"
#include "support/file.h"

#include <string.h>

static const char *substitute(struct arena *arena, const char *line, char name, const char *value) {
    for (const char *use; (use = strstr(line, (char[]){'$', name, '\0'}));)
        line = arena_format(arena, "%.*s%s%s", (int)(use - line), line, value, use + 2);
    return line;
}

static void expand_choices(struct arena *arena, struct group *group, const char *code) {
    const char *open = strchr(code, '['), *close = strchr(code, ']');
    if (!open) {
        LIST_PUSH(arena, &group->forms, code);
        return;
    }
    if (close < open) fail("brackets do not match in `%s`", group->line);
    char *choice = ARENA_NEW(arena, char, close - open);
    int length = 0;
    for (const char *c = open + 1; c <= close; c++) {
        if (*c != ',' && c != close) {
            c += *c == '\\';
            choice[length++] = *c;
            continue;
        }
        expand_choices(
            arena, group,
            arena_format(arena, "%.*s%.*s%s", (int)(open - code), code, length, choice, close + 1));
        length = 0;
    }
}

static void add_group(struct suite *suite, const char *line) {
    const char *separator = strpbrk(line, ":~");
    if (!separator) fail("`%s` has no code", line);
    struct group group = {.line = line, .approximate = *separator == '~'};
    char *types = arena_string(&suite->arena, line, separator - line), *rest;
    group.result = value_type_named(strtok_r(types, " ", &rest));
    for (const char *name; (name = strtok_r(NULL, " ", &rest));) {
        if (group.source_count == MAX_SOURCES) fail("`%s` has too many sources", line);
        group.sources[group.source_count++] = value_type_named(name);
    }
    expand_choices(&suite->arena, &group, separator + 2);
    LIST_PUSH(&suite->arena, &suite->groups, group);
}

// `loop` is what follows "for ".
static void add_repeated(struct suite *suite, const char *loop, const char *line) {
    char *values = arena_format(&suite->arena, "%s", loop + 1), *rest;
    for (char *value = strtok_r(values, " ", &rest); value; value = strtok_r(NULL, " ", &rest))
        add_group(suite, substitute(&suite->arena, line, loop[0], value));
}

void suite_read(struct suite *suite, const char *path) {
    struct text contents = {0};
    struct error error;
    if (!file_read(path, SIZE_MAX, &contents, &error)) fail("%s", error.message);
    char *rest = arena_string(&suite->arena, contents.bytes, contents.length);
    text_release(&contents);
    const char *loop = NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            loop = NULL;
        else if (strncmp(line, "for ", 4) == 0)
            loop = line + 4;
        else if (loop)
            add_repeated(suite, loop, line);
        else
            add_group(suite, line);
    }
}

static void write_source(FILE *file, const struct value_type *type, unsigned index) {
    char name = "abce"[index];
    if (type->kind == TRUTH)
        fprintf(file, ".reg .pred %c; ld.global.b32 t, [in32+%u]; setp.ne.u32 %c, t, 0;\n", name,
                index * ARRAY_BYTES, name);
    else
        fprintf(file, ".reg .b%u %c; ld.global.b%u %c, [in%u+%u];\n", type->bits, name, type->bits,
                name, type->bits, index * ARRAY_BYTES);
}

static void write_form(FILE *file, const struct value_type *result, const char *code,
                       size_t index) {
    if (result->kind == TRUTH)
        fprintf(file, "{ .reg .pred d; %s; selp.b32 t, 1, 0, d; st.global.b32 [out+%zu], t; }\n",
                code, index * ARRAY_BYTES);
    else
        fprintf(file, "{ .reg .b%u d; %s; st.global.b%u [out+%zu], d; }\n", result->bits, code,
                result->bits, index * ARRAY_BYTES);
}

static void write_kernel(FILE *file, const struct group *group, size_t number, bool uniform) {
    fprintf(file,
            ".visible .entry g%zu(.param .u64 sources, .param .u64 results) {\n"
            ".reg .pred p, q; .reg .b16 h, i; .reg .b32 t, u, index;\n"
            ".reg .b64 x, y, in16, in32, in64, out;\n"
            "mov.u32 index, %%ctaid.x;\n",
            number);
    if (!uniform)
        fputs("mov.u32 t, %ntid.x; mov.u32 u, %tid.x; mad.lo.u32 index, index, t, u;\n", file);
    fputs("ld.param.u64 x, [sources]; ld.param.u64 y, [results];\n", file);
    for (unsigned bits = 16; bits <= 64; bits *= 2)
        fprintf(file, "mad.wide.u32 in%u, index, %u, x;\n", bits, bits / 8);
    fprintf(file, "mad.wide.u32 out, index, %u, y;\n", group->result->bits / 8);
    for (unsigned i = 0; i < group->source_count; i++) write_source(file, group->sources[i], i);
    for (size_t i = 0; i < group->forms.count; i++)
        write_form(file, group->result, group->forms.items[i], i);
    fputs("ret;\n}\n", file);
}

void suite_write_ptx(const struct suite *suite, bool uniform, FILE *file) {
    fputs(".version 9.0\n.target sm_90\n.address_size 64\n", file);
    for (size_t i = 0; i < suite->groups.count; i++)
        write_kernel(file, &suite->groups.items[i], i, uniform);
}
