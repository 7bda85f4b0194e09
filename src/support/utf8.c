#include "support/utf8.h"

#include "support/text.h"

#include <string.h>

size_t utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

char *utf8_repair(struct arena *arena, const char *text) {
    struct text repaired = {0};
    while (*text) {
        size_t length = utf8_length(text);
        text_append(&repaired, length ? text : "\xef\xbf\xbd", length ? length : 3);
        text += length ? length : 1;
    }
    char *result = arena_string(arena, text_string(&repaired), repaired.length);
    text_release(&repaired);
    return result;
}

size_t utf8_mark_length(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

int utf8_padding(const char *text, int width) {
    for (; *text; text++) width -= ((unsigned char)*text & 0xc0) != 0x80;
    return width > 0 ? width : 0;
}
