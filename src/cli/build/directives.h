// Finds the preprocessor's directives in source text, passing over comments and literals.
#pragma once

#include "support/base.h"

struct text_span {
    const char *start, *end;
};

struct directive {
    struct text_span whole;   // from the # to the end of its last line, without the line ending
    struct text_span keyword; // "define"
    struct text_span
        operand; // a macro's name, or a header's with its quotes or brackets; may be empty
};

// Finds the next directive in `rest`, which must begin at the start or the end of a line and be
// followed by a zero byte, and moves `rest` past it.
bool directive_next(struct text_span *rest, struct directive *directive);

bool span_is(struct text_span span, const char *text);
// The identifier that begins at `text`; may be empty.
struct text_span span_of_identifier(const char *text);
// The length of the macro's name that begins at `text`, or zero.
size_t macro_name_length(const char *text);
// How often `word` stands in the span as a whole identifier, outside comments and literals.
size_t span_count_word(struct text_span span, struct text_span word);

static inline size_t span_length(struct text_span span) {
    return (size_t)(span.end - span.start);
}
