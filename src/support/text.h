// A growable string on the heap. A zeroed text is empty.
#pragma once

#include "support/base.h"

#include <stdarg.h>

struct text {
    char *bytes; // null until something is appended, then always terminated
    size_t length, capacity;
};

void text_append(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
PRINTF_LIKE(2) void text_format(struct text *text, const char *format, ...);
__attribute__((format(printf, 2, 0))) void text_vformat(struct text *text, const char *format,
                                                        va_list arguments);
// Never null.
const char *text_string(const struct text *text);
void text_release(struct text *text);
