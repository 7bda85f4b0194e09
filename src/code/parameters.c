#include "code/parameters.h"

#include "support/demangle.h"
#include "support/disguise.h"
#include "support/file.h"
#include "support/map.h"
#include "support/words.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

enum { LARGEST_SOURCE = 16 << 20 };

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\n");
        else
            return at;
    }
}

// Reads from just after the opening parenthesis. False unless a body follows the list.
static bool read_list(struct arena *arena, const char *at, struct words *names) {
    const char *name = "";
    bool is_pointer = false, has_ended = false;
    for (int depth = 0; *(at = skip_blanks(at)); at++) {
        size_t length = 0;
        while (is_in_name(at[length])) length++;
        if (length && !depth && !has_ended) name = arena_string(arena, at, length);
        if (length) {
            at += length - 1;
        } else if (!depth && (*at == ',' || *at == ')')) {
            words_add(arena, names, is_pointer && !strstr(name, "restrict") ? name : "");
            if (*at == ')') return *skip_blanks(at + 1) == '{';
            name = "", is_pointer = has_ended = false;
        } else {
            is_pointer |= !depth && (*at == '*' || *at == '[');
            has_ended |= !depth && (*at == '=' || *at == '[');
            depth += !!strchr("(<[", *at) - !!strchr(")>]", *at);
        }
    }
    return false;
}

// Empty unless the source is at hand, and defines the kernel with `count` parameters.
static struct words names_in_source(struct arena *arena, const struct abi_kernel *kernel,
                                    const char *mangled, uint32_t count) {
    struct abi_location start = kernel->start;
    struct words found = {0};
    struct text source = {0};
    struct error error;
    char *path = arena_format(arena, "%s", abi_string(kernel, start.file));
    source_reveal_paths(path);
    if (!start.line || !file_read(path, LARGEST_SOURCE, &source, &error)) return found;
    char *name = demangle_kernel(arena, mangled);
    name[strcspn(name, "<")] = '\0';
    if (strrchr(name, ':')) name = strrchr(name, ':') + 1;
    // Of several definitions, the last that begins before the kernel's first instruction.
    const char *text = text_string(&source), *counted = text;
    uint32_t line = 1;
    for (const char *at = text; *name && (at = strstr(at, name)); at++) {
        for (; counted < at; counted++) line += *counted == '\n';
        if (line > start.line && found.count) break;
        const char *after = skip_blanks(at + strlen(name));
        struct words names = {0};
        if (at > text && !is_in_name(at[-1]) && *after == '(' &&
            read_list(arena, after + 1, &names) && names.count == count)
            found = names;
    }
    text_release(&source);
    return found;
}

// A vector type is one of these with its length after it.
static const struct {
    const char *name;
    enum ptx_type type;
} element_types[] = {
    {"float", PTX_F32},          {"double", PTX_F64},        {"__half", PTX_F16},
    {"__nv_bfloat16", PTX_BF16}, {"int", PTX_S32},           {"unsigned int", PTX_U32},
    {"uint", PTX_U32},           {"long", PTX_S64},          {"long long", PTX_S64},
    {"longlong", PTX_S64},       {"unsigned long", PTX_U64}, {"unsigned long long", PTX_U64},
    {"ulonglong", PTX_U64},      {"short", PTX_S16},         {"unsigned short", PTX_U16},
    {"ushort", PTX_U16},         {"char", PTX_S8},           {"signed char", PTX_S8},
    {"unsigned char", PTX_U8},   {"uchar", PTX_U8},          {"bool", PTX_U8},
};

static void read_type(const char *spelling, struct source_parameter *array) {
    for (size_t i = 0; i < COUNT_OF(element_types); i++) {
        size_t length = strlen(element_types[i].name);
        if (strncmp(spelling, element_types[i].name, length) != 0) continue;
        const char *rest = spelling + length;
        uint32_t count = *rest >= '1' && *rest <= '4' ? (uint32_t)(*rest++ - '0') : 1;
        if (strncmp(rest, " const", 6) == 0) rest += 6;
        if (strncmp(rest, " volatile", 9) == 0) rest += 9;
        if (*rest != '*' || rest[1] == '*') continue;
        array->type = element_types[i].type;
        array->element_size = count * ptx_type_bits(array->type) / 8;
    }
}

// The text from each parameter's type on.
static struct words parameter_types(struct arena *arena, const char *kernel) {
    struct words backwards = {0};
    const char *signature = demangle_signature(arena, kernel);
    int depth = 0;
    for (const char *at = signature ? strrchr(signature, ')') : NULL; at && at > signature; at--) {
        depth += !!strchr(")>", *at) - !!strchr("(<", *at);
        if (!depth || (depth == 1 && *at == ',')) words_add(arena, &backwards, at + 1 + !!depth);
        if (!depth) break;
    }
    struct words types = {0};
    while (backwards.count) words_add(arena, &types, backwards.items[--backwards.count]);
    return types;
}

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    struct map by_kernel; // the language, and then the lines
} described = {.lock = PTHREAD_MUTEX_INITIALIZER};

void parameters_describe(const char *mangled, const char *language, const char *lines) {
    pthread_mutex_lock(&described.lock);
    *map_slot(&described.arena, &described.by_kernel, mangled, strlen(mangled)) =
        arena_format(&described.arena, "%s\n%s", language, lines);
    pthread_mutex_unlock(&described.lock);
}

static struct source_parameter read_description(char *line) {
    static const struct {
        const char *name;
        enum ptx_type type;
    } types[] = {{"float16", PTX_F16},   {"float32", PTX_F32}, {"float64", PTX_F64},
                 {"bfloat16", PTX_BF16}, {"int8", PTX_S8},     {"int16", PTX_S16},
                 {"int32", PTX_S32},     {"int64", PTX_S64},   {"uint8", PTX_U8},
                 {"uint16", PTX_U16},    {"uint32", PTX_U32},  {"uint64", PTX_U64}};
    const char *type = strsep(&line, " ");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i].name) == 0)
            return (struct source_parameter){line, types[i].type, ptx_type_bits(types[i].type) / 8};
    return (struct source_parameter){.name = line};
}

struct source_signature parameters_find(struct arena *arena, const struct abi_kernel *kernel,
                                        const char *mangled, uint32_t count) {
    struct source_signature signature = {.parameters =
                                             ARENA_NEW(arena, struct source_parameter, count + 1)};
    pthread_mutex_lock(&described.lock);
    const char *description = map_get(&described.by_kernel, mangled, strlen(mangled));
    pthread_mutex_unlock(&described.lock);
    if (description) {
        char *rest = arena_format(arena, "%s", description);
        signature.language =
            strcmp(strsep(&rest, "\n"), "numba") == 0 ? LANGUAGE_NUMBA : LANGUAGE_TRITON;
        for (uint32_t i = 0; i < count && rest && *rest; i++)
            signature.parameters[i] = read_description(strsep(&rest, "\n"));
        return signature;
    }
    struct words names = names_in_source(arena, kernel, mangled, count),
                 types = parameter_types(arena, mangled);
    for (uint32_t i = 0; i < count; i++) {
        if (names.count && *names.items[i]) signature.parameters[i].name = names.items[i];
        if (types.count == count) read_type(types.items[i], &signature.parameters[i]);
    }
    return signature;
}
