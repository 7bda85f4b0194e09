// Cuts PTX text into tokens. The text need not be terminated.
#include "ptx/lexer.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 3, 0))) static void
describe(struct lexer *lexer, enum error_kind kind, const char *format, va_list arguments) {
    char cause[sizeof lexer->error->message - 64];
    vsnprintf(cause, sizeof cause, format, arguments);
    for (char *c = cause; *c; c++)
        if (*c < ' ' || *c > '~') *c = '?';
    error_set(lexer->error, "%s (PTX line %" PRIu32 ")", cause, lexer->line);
    lexer->error->kind = kind;
    lexer->error->position.line = lexer->line;
}

void lexer_fail(struct lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(lexer, ERROR_MALFORMED, format, arguments);
    va_end(arguments);
    longjmp(lexer->escape, 1);
}

void lexer_refuse(struct lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(lexer, ERROR_UNSUPPORTED, format, arguments);
    va_end(arguments);
    longjmp(lexer->escape, 1);
}

void lexer_unexpected(struct lexer *lexer, const char *wanted) {
    if (lexer->token.kind == TOKEN_END) lexer_fail(lexer, "expected %s, but the PTX ends", wanted);
    lexer_fail(lexer, "expected %s, found `%.*s`", wanted, TOKEN_TEXT(lexer->token));
}

static char peek(const struct lexer *lexer, size_t ahead) {
    return (size_t)(lexer->end - lexer->next) > ahead ? lexer->next[ahead] : '\0';
}

static bool continues_word(char c) {
    return (unsigned)((c | 32) - 'a') < 26 || is_digit(c) || c == '_' || c == '$';
}

static void pass_word(struct lexer *lexer) {
    const char *next = lexer->next;
    while (next < lexer->end && continues_word(*next)) next++;
    lexer->next = next;
}

// A preprocessor's line marker counts as a comment.
static bool pass_comment(struct lexer *lexer) {
    if (peek(lexer, 0) == '#' || peek(lexer, 1) == '/') {
        const char *newline = memchr(lexer->next, '\n', lexer->end - lexer->next);
        lexer->next = newline ? newline : lexer->end;
        return true;
    }
    if (peek(lexer, 1) != '*') return false;
    for (lexer->next += 2; peek(lexer, 0) != '*' || peek(lexer, 1) != '/'; lexer->next++) {
        if (lexer->next == lexer->end) lexer_fail(lexer, "a comment never ends");
        lexer->line += *lexer->next == '\n';
    }
    lexer->next += 2;
    return true;
}

static void pass_blanks(struct lexer *lexer) {
    while (lexer->next < lexer->end) {
        char c = *lexer->next;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            lexer->line += c == '\n';
            lexer->next++;
        } else if ((c != '/' && c != '#') || !pass_comment(lexer)) {
            return;
        }
    }
}

static void pass_string(struct lexer *lexer) {
    for (lexer->next++; peek(lexer, 0) != '"'; lexer->next++) {
        if (peek(lexer, 0) == '\\') lexer->next++;
        if (peek(lexer, 0) == '\0' || peek(lexer, 0) == '\n')
            lexer_fail(lexer, "a string never ends");
    }
    lexer->next++;
}

static unsigned digit_value(char c) {
    if (is_digit(c)) return c - '0';
    return (unsigned)((c | 32) - 'a') < 6 ? (c | 32) - 'a' + 10 : 16;
}

static uint64_t read_digits(struct lexer *lexer, unsigned base) {
    uint64_t value = 0;
    if (digit_value(peek(lexer, 0)) >= base) lexer_fail(lexer, "a number has no digits");
    for (unsigned digit; (digit = digit_value(peek(lexer, 0))) < base; lexer->next++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            lexer_fail(lexer, "a number does not fit in 64 bits");
    return value;
}

static bool at_decimal_fraction(const struct lexer *lexer) {
    size_t length = 0;
    while (is_digit(peek(lexer, length))) length++;
    return peek(lexer, length) == '.' || (peek(lexer, length) | 32) == 'e';
}

static struct literal read_decimal_fraction(struct lexer *lexer) {
    char text[128] = {0}, *end;
    memcpy(text, lexer->next, min_u64(lexer->end - lexer->next, sizeof text - 1));
    // The program around us may have chosen a locale with a decimal comma.
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    lexer->next += end - text;
    struct literal literal = {.kind = LITERAL_F64};
    memcpy(&literal.bits, &value, sizeof value);
    return literal;
}

static struct literal read_number(struct lexer *lexer) {
    char prefix = *lexer->next == '0' ? (char)(peek(lexer, 1) | 32) : '\0';
    if (prefix == 'f' || prefix == 'd') {
        const char *digits = lexer->next += 2;
        uint64_t bits = read_digits(lexer, 16);
        if (lexer->next - digits != (prefix == 'f' ? 8 : 16))
            lexer_fail(lexer, "0f takes 8 hexadecimal digits, and 0d takes 16");
        return (struct literal){prefix == 'f' ? LITERAL_F32 : LITERAL_F64, bits};
    }
    unsigned base = *lexer->next == '0' ? 8 : 10;
    if (prefix == 'x' || prefix == 'b') {
        base = prefix == 'x' ? 16 : 2;
        lexer->next += 2;
    } else if (at_decimal_fraction(lexer)) {
        return read_decimal_fraction(lexer);
    }
    uint64_t value = read_digits(lexer, base);
    bool marked = peek(lexer, 0) == 'U';
    lexer->next += marked;
    return (struct literal){marked || value > INT64_MAX ? LITERAL_UNSIGNED : LITERAL_SIGNED, value};
}

static int read_punctuation(struct lexer *lexer) {
    // In the order of enum token_kind.
    static const char pairs[][3] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    unsigned char first = *lexer->next++;
    if (first == ',' || first == ';') return first;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (first != (unsigned char)pairs[i][0] || peek(lexer, 0) != pairs[i][1]) continue;
        lexer->next++;
        return TOKEN_SHIFT_LEFT + (int)i;
    }
    return first;
}

// .5 is a number, but the .1d of tex.1d is not.
static bool at_bare_fraction(const struct lexer *lexer) {
    size_t length = 1;
    while (is_digit(peek(lexer, length))) length++;
    char after = peek(lexer, length);
    return *lexer->next == '.' && length > 1 && (!continues_word(after) || (after | 32) == 'e');
}

static int read_token(struct lexer *lexer) {
    if (lexer->next == lexer->end) return TOKEN_END;
    char first = *lexer->next;
    if (is_digit(first) || at_bare_fraction(lexer)) {
        lexer->token.literal = read_number(lexer);
        if (continues_word(peek(lexer, 0))) lexer_fail(lexer, "a number is malformed");
        return TOKEN_NUMBER;
    }
    if (first == '"') {
        pass_string(lexer);
        return TOKEN_STRING;
    }
    bool prefixed = (first == '%' || first == '.') && continues_word(peek(lexer, 1));
    if (!prefixed && !continues_word(first)) return read_punctuation(lexer);
    lexer->next++;
    pass_word(lexer);
    if (first != '.') return TOKEN_WORD;
    while (peek(lexer, 0) == ':' && peek(lexer, 1) == ':') {
        lexer->next += 2;
        pass_word(lexer);
    }
    return TOKEN_SUFFIX;
}

void lexer_advance(struct lexer *lexer) {
    pass_blanks(lexer);
    lexer->token.text = lexer->next;
    lexer->token.kind = read_token(lexer);
    lexer->token.length = lexer->next - lexer->token.text;
}

void lexer_seek(struct lexer *lexer, const char *position, uint32_t line) {
    lexer->next = position;
    lexer->line = line;
    lexer_advance(lexer);
}

static bool at_static_declaration(const struct lexer *lexer, const char *start) {
    size_t left = lexer->end - lexer->next;
    if (left < 8 ||
        (memcmp(lexer->next, ".global", 7) != 0 && memcmp(lexer->next, ".const", 6) != 0))
        return false;
    const char *before = lexer->next;
    while (before > start && (before[-1] == ' ' || before[-1] == '\t')) before--;
    return before == start || strchr("\n;{}:/", before[-1]);
}

bool lexer_skip_block(struct lexer *lexer, size_t *depth) {
    const char *start = lexer->next = lexer->token.text;
    while (lexer->next < lexer->end) {
        switch (*lexer->next) {
        case '\n': lexer->line++; break;
        case '{': ++*depth; break;
        case '}':
            if (--*depth) break;
            lexer_seek(lexer, lexer->next + 1, lexer->line);
            return true;
        case '"': pass_string(lexer); continue;
        case '/':
            if (pass_comment(lexer)) continue;
            break;
        case '.':
            if (!at_static_declaration(lexer, start)) break;
            lexer_advance(lexer);
            return false;
        default: break;
        }
        lexer->next++;
    }
    lexer_fail(lexer, "a `{` is never closed");
}

struct token lexer_expect(struct lexer *lexer, int kind) {
    struct token token = lexer->token;
    if (lexer_take(lexer, kind)) return token;
    static const char *const names[] = {"the end", "a name", "a directive", "a number", "a string"};
    char quoted[] = {'`', (char)kind, '`', '\0'};
    lexer_unexpected(lexer, kind >= TOKEN_END ? names[kind - TOKEN_END] : quoted);
}

uint64_t lexer_count(struct lexer *lexer, uint64_t limit, const char *what) {
    struct literal literal = lexer->token.literal;
    if (lexer->token.kind != TOKEN_NUMBER || literal.kind >= LITERAL_F32)
        lexer_unexpected(lexer, what);
    if (literal.bits > limit)
        lexer_fail(lexer, "%s of %" PRIu64 " is above the limit of %" PRIu64, what, literal.bits,
                   limit);
    lexer_advance(lexer);
    return literal.bits;
}

// Reads what follows a backslash, and leaves `*cursor` at its last character.
static char unescape(const char **cursor) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    const char *text = *cursor, *letter = strchr(letters, *text);
    if (letter) return meanings[letter - letters];
    unsigned value = 0, length = 0;
    while (length < 3 && digit_value(text[length]) < 8) value = value * 8 + (text[length++] - '0');
    if (!length) return *text;
    *cursor += length - 1;
    return (char)value;
}

char *lexer_string(struct lexer *lexer, struct arena *arena) {
    struct token token = lexer_expect(lexer, TOKEN_STRING);
    char *string = ARENA_NEW(arena, char, token.length), *out = string;
    for (const char *c = token.text + 1; c < token.text + token.length - 1; c++) {
        bool escaped = *c == '\\';
        c += escaped;
        *out++ = escaped ? unescape(&c) : *c;
    }
    return string;
}
