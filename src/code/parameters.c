#include "code/parameters.h"

#include "support/demangle.h"
#include "support/disguise.h"
#include "support/file.h"

#include <ctype.h>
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

struct words parameter_names(struct arena *arena, const struct abi_kernel *kernel,
                             const char *mangled, uint32_t count) {
    struct abi_location start = ABI_TABLE(kernel, struct abi_basic_block, basic_blocks)->start;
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
