#include "code/ptx_files.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>

// Compilers write a byte beyond ASCII as an octal escape.
static const char *read_string(struct arena *arena, const char *at) {
    char *string = ARENA_NEW(arena, char, strcspn(at, "\n") + 1), *out = string;
    for (; *at && *at != '"' && *at != '\n'; at++) {
        if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else {
            at += *at == '\\' && (at[1] == '\\' || at[1] == '"');
            *out++ = *at;
        }
    }
    return string;
}

bool ptx_read_file(struct arena *arena, const char *line, struct ptx_file *file) {
    line += strspn(line, " \t");
    if (strncmp(line, ".file", strlen(".file")) != 0) return false;
    char *rest;
    file->number = strtoul(line + strlen(".file"), &rest, 10);
    rest += strspn(rest, " \t");
    if (*rest != '"') return false;
    file->path = read_string(arena, rest + 1);
    return true;
}

bool ptx_next_file(struct arena *arena, const char **cursor, struct ptx_file *file) {
    for (const char *at; (at = strstr(*cursor, ".file"));) {
        *cursor = at + 1;
        if (ptx_read_file(arena, at, file)) return true;
    }
    return false;
}

void ptx_write_file(struct text *text, struct ptx_file file) {
    text_format(text, "\t.file %lu \"", file.number);
    for (const unsigned char *at = (const unsigned char *)file.path; *at; at++) {
        bool is_plain = *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\';
        text_format(text, is_plain ? "%c" : "\\%03o", *at);
    }
    text_add(text, "\"\n");
}
