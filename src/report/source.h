// The user's source files, however they were saved.
#pragma once

#include "support/error.h"
#include "support/list.h"

// lines.items[0] is line 1. Each is valid UTF-8, without line ending or byte-order mark.
struct source_file {
    LIST_OF(const char *) lines;
};

// False, with no lines, unless it is a regular file that can be read.
bool source_read(struct arena *arena, const char *path, struct source_file *file);
// For a file that the user has named, which may be a pipe.
bool source_read_any(struct arena *arena, const char *path, struct source_file *file,
                     struct error *error);
// False for UTF-16, which neither nvcc nor Heddle reads.
bool source_check_encoding(const char *path, const char *text, struct error *error);
// Null if there is no such line.
const char *source_line(struct arena *arena, const char *path, uint32_t line);

// The path as a person would type it: relative if it is under the current folder.
const char *source_display_path(const char *path);
// Whether the file belongs to the CUDA toolkit, the system, a sanitizer or nvcc's generated code.
bool source_is_foreign(const char *path);
