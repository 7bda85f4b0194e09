// PTX's tokens and constant expressions. Private to the parser.
//
// A mistake in the text unwinds to `escape`, so the parser holds memory only in arenas.
#pragma once

#include "support/arena.h"
#include "support/error.h"

#include <setjmp.h>
#include <string.h>

// Punctuation is its own character.
enum token_kind {
    TOKEN_END = 256,
    TOKEN_WORD,   // add, %r1, $L__BB0_1
    TOKEN_SUFFIX, // .reg, .L2::128B; the text includes the dot
    TOKEN_NUMBER,
    TOKEN_STRING, // the text includes the quotes
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_AT_MOST,
    TOKEN_AT_LEAST,
    TOKEN_EQUAL,
    TOKEN_UNEQUAL,
    TOKEN_BOTH,
    TOKEN_EITHER,
};

struct literal {
    enum { LITERAL_SIGNED, LITERAL_UNSIGNED, LITERAL_F32, LITERAL_F64 } kind;
    uint64_t bits;
};

struct token {
    int kind;
    const char *text;
    size_t length;
    struct literal literal;
};

struct lexer {
    struct token token; // the next one to be taken
    const char *next, *end;
    uint32_t line;
    unsigned depth; // of the expression being read
    struct error *error;
    jmp_buf escape;
};

// Goes on from `position`, which lies on `line`.
void lexer_seek(struct lexer *lexer, const char *position, uint32_t line);
void lexer_advance(struct lexer *lexer);
// The first is for text that breaks PTX's rules, the second for what only Heddle cannot take.
PRINTF_LIKE(2) _Noreturn void lexer_fail(struct lexer *lexer, const char *format, ...);
PRINTF_LIKE(2) _Noreturn void lexer_refuse(struct lexer *lexer, const char *format, ...);
_Noreturn void lexer_unexpected(struct lexer *lexer, const char *wanted);

// With the token at a `{`, passes its `}` without making tokens, and returns true. Stops early and
// returns false at a .global or .const declaration: call it again with the same `depth`, which
// starts at 0.
bool lexer_skip_block(struct lexer *lexer, size_t *depth);

struct token lexer_expect(struct lexer *lexer, int kind);
// A literal integer of at most `limit`.
uint64_t lexer_count(struct lexer *lexer, uint64_t limit, const char *what);
char *lexer_string(struct lexer *lexer, struct arena *arena);
struct literal lexer_expression(struct lexer *lexer);

// The literal as a floating-point number or an integer that is `bits` wide.
uint64_t literal_bits(struct literal literal, bool is_float, unsigned bits);

// For "%.*s", cut short where it would crowd out the message.
#define TOKEN_TEXT(token) (int)min_u64((token).length, 200), (token).text

static inline bool token_is(const struct token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline bool lexer_take(struct lexer *lexer, int kind) {
    if (lexer->token.kind != kind) return false;
    lexer_advance(lexer);
    return true;
}

static inline bool lexer_take_text(struct lexer *lexer, const char *text) {
    if (!token_is(&lexer->token, text)) return false;
    lexer_advance(lexer);
    return true;
}

static inline bool is_digit(int c) {
    return c >= '0' && c <= '9';
}
