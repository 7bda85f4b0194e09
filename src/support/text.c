#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *extend(struct text *text, size_t length) {
    if (text->length + length >= text->capacity) {
        text->capacity = max_u64(64, 2 * (text->length + length));
        text->bytes = reallocate(text->bytes, text->capacity, 1);
    }
    char *end = text->bytes + text->length;
    text->length += length;
    end[length] = '\0';
    return end;
}

void text_append(struct text *text, const void *bytes, size_t length) {
    char *end = extend(text, length);
    if (length) memcpy(end, bytes, length);
}

void text_add(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_vformat(struct text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    if (length >= 0) vsnprintf(extend(text, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
}

void text_format(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const struct text *text) {
    return text->bytes ? text->bytes : "";
}

void text_release(struct text *text) {
    free(text->bytes);
    *text = (struct text){0};
}
