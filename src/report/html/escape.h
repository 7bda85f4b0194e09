// printf for markup: the format is trusted, and all that it inserts stays text.
#pragma once

#include "support/text.h"

// Bytes that are not UTF-8 become U+FFFD, and control characters their visible symbols.
void html_escape(struct text *html, const char *text, size_t length);
__attribute__((format(printf, 2, 0))) void html_vformat(struct text *html, const char *markup,
                                                        va_list arguments);
PRINTF_LIKE(2) void html_format(struct text *html, const char *markup, ...);
