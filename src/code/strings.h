// Finds where Python files hold a kernel's source, which a script has passed on as a string.
//
// The string may have been indented, joined with others or had values put in, so runs of lines are
// matched, not the whole.
#pragma once

#include "support/words.h"

struct split_text {
    const char *path;
    struct words lines;
};

struct line_origin {
    const struct split_text *script; // null for a line that no script holds
    uint32_t line;
};

struct split_text split_text(struct arena *arena, const char *path, const char *text);
// One for each line of the source; the first is that of line 1.
struct line_origin *strings_find(struct arena *arena, const struct split_text *source,
                                 const struct split_text *scripts, size_t script_count);
