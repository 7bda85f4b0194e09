// UTF-8, in text that may not be.
#pragma once

#include "support/arena.h"

// The length of the character at `text`, or zero if the bytes there are not one.
size_t utf8_length(const char *text);
// A copy with U+FFFD for each byte that is not UTF-8.
char *utf8_repair(struct arena *arena, const char *text);
// The length of the byte-order mark at the start of `text`, or zero.
size_t utf8_mark_length(const char *text);
// Spaces that bring the text up to `width` characters.
int utf8_padding(const char *text, int width);
