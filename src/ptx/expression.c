// Constant expressions: C's operators over 64-bit integers and doubles.
#include "ptx/bounds.h"
#include "ptx/lexer.h"

static bool is_integer(struct literal literal) {
    return literal.kind < LITERAL_F32;
}

static double to_double(struct literal literal) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } value = {literal.bits};
    switch (literal.kind) {
    case LITERAL_SIGNED: return (double)(int64_t)literal.bits;
    case LITERAL_UNSIGNED: return (double)literal.bits;
    case LITERAL_F32: return value.narrow;
    default: return value.wide;
    }
}

static struct literal from_double(double value) {
    struct literal literal = {.kind = LITERAL_F64};
    memcpy(&literal.bits, &value, sizeof value);
    return literal;
}

static struct literal from_truth(bool truth) {
    return (struct literal){LITERAL_SIGNED, truth};
}

uint64_t literal_bits(struct literal literal, bool is_float, unsigned bits) {
    if (bits == 1) return literal.bits != 0;
    if (bits < 32 || (is_integer(literal) && !is_float)) return low_bits(literal.bits, bits);
    // ptxas does not widen a 0f literal that stands for a double.
    if (literal.kind == LITERAL_F32 || (literal.kind == LITERAL_F64 && bits == 64))
        return literal.bits;
    if (bits == 64) return from_double(to_double(literal)).bits;
    float narrow = (float)to_double(literal);
    uint32_t word;
    memcpy(&word, &narrow, sizeof word);
    return word;
}

static uint64_t integer_of(struct lexer *lexer, struct literal literal) {
    if (!is_integer(literal)) lexer_fail(lexer, "this operator takes integers");
    return literal.bits;
}

static void descend(struct lexer *lexer) {
    if (++lexer->depth > PTX_MAX_NESTING)
        lexer_refuse(lexer, "an expression nests more than %d deep", PTX_MAX_NESTING);
}

static struct literal negate(struct literal value) {
    if (is_integer(value))
        value.bits = -value.bits;
    else
        value.bits ^= UINT64_C(1) << (value.kind == LITERAL_F32 ? 31 : 63);
    return value;
}

static struct literal read_unary(struct lexer *lexer);

static struct literal read_cast_or_group(struct lexer *lexer) {
    bool to_signed = lexer_take_text(lexer, ".s64");
    if (to_signed || lexer_take_text(lexer, ".u64")) {
        lexer_expect(lexer, ')');
        return (struct literal){to_signed ? LITERAL_SIGNED : LITERAL_UNSIGNED,
                                integer_of(lexer, read_unary(lexer))};
    }
    struct literal value = lexer_expression(lexer);
    lexer_expect(lexer, ')');
    return value;
}

static struct literal read_unary(struct lexer *lexer) {
    struct literal value = lexer->token.literal;
    if (lexer_take(lexer, TOKEN_NUMBER)) return value;
    if (lexer_take_text(lexer, "WARP_SZ")) return (struct literal){LITERAL_SIGNED, 32};
    descend(lexer);
    if (lexer_take(lexer, '-'))
        value = negate(read_unary(lexer));
    else if (lexer_take(lexer, '+'))
        value = read_unary(lexer);
    else if (lexer_take(lexer, '!'))
        value = from_truth(!integer_of(lexer, read_unary(lexer)));
    else if (lexer_take(lexer, '~'))
        value = (struct literal){LITERAL_UNSIGNED, ~integer_of(lexer, read_unary(lexer))};
    else if (lexer_take(lexer, '('))
        value = read_cast_or_group(lexer);
    else
        lexer_unexpected(lexer, "a value");
    lexer->depth--;
    return value;
}

// Zero for a token that is no binary operator.
static int precedence_of(int kind) {
    switch (kind) {
    case '*':
    case '/':
    case '%': return 10;
    case '+':
    case '-': return 9;
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return 8;
    case '<':
    case '>':
    case TOKEN_AT_MOST:
    case TOKEN_AT_LEAST: return 7;
    case TOKEN_EQUAL:
    case TOKEN_UNEQUAL: return 6;
    case '&': return 5;
    case '^': return 4;
    case '|': return 3;
    case TOKEN_BOTH: return 2;
    case TOKEN_EITHER: return 1;
    default: return 0;
    }
}

static struct literal compare(struct lexer *lexer, int operation, bool less, bool equal) {
    switch (operation) {
    case '<': return from_truth(less);
    case '>': return from_truth(!less && !equal);
    case TOKEN_AT_MOST: return from_truth(less || equal);
    case TOKEN_AT_LEAST: return from_truth(!less);
    case TOKEN_EQUAL: return from_truth(equal);
    case TOKEN_UNEQUAL: return from_truth(!equal);
    default: lexer_fail(lexer, "this operator takes integers");
    }
}

static struct literal apply_to_doubles(struct lexer *lexer, int operation, double a, double b) {
    switch (operation) {
    case '*': return from_double(a * b);
    case '/': return from_double(a / b);
    case '+': return from_double(a + b);
    case '-': return from_double(a - b);
    default: return compare(lexer, operation, a < b, a == b);
    }
}

static struct literal apply(struct lexer *lexer, int operation, struct literal left,
                            struct literal right) {
    if (!is_integer(left) || !is_integer(right))
        return apply_to_doubles(lexer, operation, to_double(left), to_double(right));
    uint64_t a = left.bits, b = right.bits;
    bool is_signed = left.kind == LITERAL_SIGNED && right.kind == LITERAL_SIGNED;
    struct literal result = {is_signed ? LITERAL_SIGNED : LITERAL_UNSIGNED, 0};
    if ((operation == '/' || operation == '%') && !b) lexer_fail(lexer, "a constant divides by 0");
    switch (operation) {
    case '*': result.bits = a * b; break;
    case '/':
        result.bits = !is_signed        ? a / b
                      : b == UINT64_MAX ? -a
                                        : (uint64_t)((int64_t)a / (int64_t)b);
        break;
    case '%': return (struct literal){LITERAL_UNSIGNED, a % b};
    case '+': result.bits = a + b; break;
    case '-': result.bits = a - b; break;
    case '&': result.bits = a & b; break;
    case '^': result.bits = a ^ b; break;
    case '|': result.bits = a | b; break;
    case TOKEN_SHIFT_LEFT: return (struct literal){left.kind, a << (b & 63)};
    case TOKEN_SHIFT_RIGHT:
        left.bits =
            left.kind == LITERAL_SIGNED ? (uint64_t)((int64_t)a >> (b & 63)) : a >> (b & 63);
        return left;
    case TOKEN_BOTH: return from_truth(a && b);
    case TOKEN_EITHER: return from_truth(a || b);
    default: return compare(lexer, operation, is_signed ? (int64_t)a < (int64_t)b : a < b, a == b);
    }
    return result;
}

static struct literal read_binary(struct lexer *lexer, int weakest) {
    struct literal left = read_unary(lexer);
    for (int precedence; (precedence = precedence_of(lexer->token.kind)) >= weakest;) {
        int operation = lexer->token.kind;
        lexer_advance(lexer);
        left = apply(lexer, operation, left, read_binary(lexer, precedence + 1));
    }
    return left;
}

struct literal lexer_expression(struct lexer *lexer) {
    struct literal condition = read_binary(lexer, 1);
    if (!lexer_take(lexer, '?')) return condition;
    descend(lexer);
    struct literal if_true = lexer_expression(lexer);
    lexer_expect(lexer, ':');
    struct literal if_false = lexer_expression(lexer);
    lexer->depth--;
    return integer_of(lexer, condition) ? if_true : if_false;
}
