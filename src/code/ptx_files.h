// Finds the source files that PTX names, without parsing the rest of it.
#pragma once

#include "support/arena.h"

struct ptx_file {
    unsigned long number;
    const char *path;
};

// Reads a line that is a `.file` directive. False for any other.
bool ptx_read_file(struct arena *arena, const char *line, struct ptx_file *file);
// Reads the next such line of the text at `*cursor`, and moves past it. False after the last.
bool ptx_next_file(struct arena *arena, const char **cursor, struct ptx_file *file);
// Appends the directive, as a line.
struct text;
void ptx_write_file(struct text *text, struct ptx_file file);
