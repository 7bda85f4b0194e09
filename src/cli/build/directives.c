#include "cli/build/directives.h"

#include <ctype.h>
#include <string.h>

enum { RAW_DELIMITER_MAX = 16 };

static bool is_identifier_part(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static bool is_line_end(char character) {
    return character == '\n' || character == '\r';
}

bool span_is(struct text_span span, const char *text) {
    return span_length(span) == strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

struct text_span span_of_identifier(const char *text) {
    struct text_span span = {text, text};
    while (is_identifier_part(*span.end)) span.end++;
    return span;
}

size_t macro_name_length(const char *text) {
    return isdigit((unsigned char)*text) ? 0 : span_length(span_of_identifier(text));
}

// Past a backslash that joins two lines, if one is here.
static const char *skip_splice(const char *at) {
    if (*at != '\\') return at;
    const char *after = at + 1 + strspn(at + 1, " \t");
    if (!is_line_end(*after)) return at;
    return after + (after[0] == '\r' && after[1] == '\n' ? 2 : 1);
}

// Past a line comment (quote 0) or the inside of a literal, neither of which outlasts its line.
static const char *skip_within_line(const char *at, const char *end, char quote) {
    while (at < end && !is_line_end(*at)) {
        if (skip_splice(at) != at)
            at = skip_splice(at);
        else if (quote && *at == quote)
            return at + 1;
        else
            at += quote && *at == '\\' && at + 1 < end ? 2 : 1;
    }
    return at;
}

static const char *skip_past(const char *at, const char *end, const char *closing, size_t length) {
    const char *found = memmem(at, (size_t)(end - at), closing, length);
    return found ? found + length : end;
}

static const char *skip_blanks(const char *at, const char *end) {
    for (const char *before = NULL; at != before;) {
        before = at;
        at = skip_splice(at + strspn(at, " \t\f\v"));
        if (at[0] == '/' && at[1] == '*') at = skip_past(at + 2, end, "*/", 2);
        if (at[0] == '/' && at[1] == '/') at = skip_within_line(at, end, 0);
    }
    return at;
}

// `at` is the quote of R"delimiter(...)delimiter".
static const char *skip_raw_string(const char *at, const char *end) {
    size_t length = strcspn(at + 1, "( \n");
    if (length > RAW_DELIMITER_MAX || at[1 + length] != '(') return at;
    char closing[RAW_DELIMITER_MAX + 2] = ")";
    memcpy(closing + 1, at + 1, length);
    closing[1 + length] = '"';
    return skip_past(at + 1, end, closing, length + 2);
}

static const char *skip_token(const char *at, const char *end) {
    if (*at == '"' || *at == '\'') return skip_within_line(at + 1, end, *at);
    if (!is_identifier_part(*at)) return at + 1;
    const char *after = span_of_identifier(at).end;
    while (isdigit((unsigned char)*at) && after[0] == '\'' && is_identifier_part(after[1]))
        after = span_of_identifier(after + 1).end; // 1'000'000
    return after[0] == '"' && after[-1] == 'R' ? skip_raw_string(after, end) : after;
}

static const char *skip_line(const char *at, const char *end) {
    while ((at = skip_blanks(at, end)) < end && !is_line_end(*at)) at = skip_token(at, end);
    return at;
}

size_t span_count_word(struct text_span span, struct text_span word) {
    size_t count = 0, length = span_length(word);
    for (const char *at = span.start; (at = skip_blanks(at, span.end)) < span.end;) {
        const char *after = skip_token(at, span.end);
        count += (size_t)(after - at) == length && memcmp(at, word.start, length) == 0;
        at = after;
    }
    return count;
}

static struct text_span read_operand(const char *at) {
    if (*at != '"' && *at != '<') return span_of_identifier(at);
    const char *closing = at + 1 + strcspn(at + 1, *at == '"' ? "\"\r\n" : ">\r\n");
    return (struct text_span){at, *closing && !is_line_end(*closing) ? closing + 1 : at};
}

bool directive_next(struct text_span *rest, struct directive *directive) {
    const char *at = rest->start, *end = rest->end;
    while (at < end) {
        at = skip_blanks(at + strspn(at, "\r\n"), end);
        if (*at == '#') {
            directive->keyword = span_of_identifier(skip_blanks(at + 1, end));
            directive->operand = read_operand(skip_blanks(directive->keyword.end, end));
            rest->start = skip_line(directive->operand.end, end);
            directive->whole = (struct text_span){at, rest->start};
            return true;
        }
        at = skip_line(at, end);
    }
    return false;
}
