// The rules by which integer instructions pass on what is known.
#include "rewrite/values.h"

static uint64_t all_ones(unsigned bits) {
    return low_bits(UINT64_MAX, bits);
}

static struct known trimmed(struct known value, unsigned bits) {
    value.low_bits = (uint8_t)min_u64(value.low_bits, bits);
    value.low = low_bits(value.low, value.low_bits);
    value.stride = value.steps ? sign_extend((uint64_t)value.stride, bits) : 0;
    value.most = known_is_constant(value, bits) ? value.low : min_u64(value.most, all_ones(bits));
    return value.most ? value : (struct known){.low_bits = (uint8_t)bits, .steps = true};
}

struct known known_constant(uint64_t value, unsigned bits) {
    return trimmed((struct known){.low = value, .low_bits = 64, .steps = true}, bits);
}

struct known known_unknown(unsigned bits, bool shared) {
    return (struct known){.steps = shared, .most = all_ones(bits)};
}

struct known known_sum(struct known a, struct known b, unsigned bits) {
    struct known sum = {a.low + b.low, (uint8_t)min_u64(a.low_bits, b.low_bits), a.steps && b.steps,
                        (int64_t)((uint64_t)a.stride + (uint64_t)b.stride), 0};
    if (__builtin_add_overflow(a.most, b.most, &sum.most)) sum.most = UINT64_MAX;
    return trimmed(sum, bits);
}

static unsigned zeros_of(struct known value) {
    return value.low ? (unsigned)__builtin_ctzll(value.low) : value.low_bits;
}

static struct known product(struct known a, struct known b, unsigned bits) {
    if (known_is_constant(a, bits) && !known_is_constant(b, bits)) return product(b, a, bits);
    struct known result = {.low = a.low * b.low,
                           .low_bits =
                               (uint8_t)min_u64(a.low_bits + zeros_of(b), b.low_bits + zeros_of(a)),
                           .steps = (a.steps && known_is_constant(b, bits)) ||
                                    (known_is_shared(a) && known_is_shared(b)),
                           .stride = (int64_t)((uint64_t)a.stride * b.low)};
    if (__builtin_mul_overflow(a.most, b.most, &result.most)) result.most = UINT64_MAX;
    return trimmed(result, bits);
}

static struct known negative(struct known value, unsigned bits) {
    return product(value, known_constant(UINT64_MAX, bits), bits);
}

// Whether the copies' values differ only below bit `place`.
static bool stays_within(struct known value, unsigned place, uint64_t factor) {
    if (known_is_shared(value)) return true;
    place = (unsigned)min_u64(min_u64(place, value.low_bits), 31);
    __int128 last = (__int128)low_bits(value.low, place) + (__int128)value.stride * (factor - 1);
    return value.steps && last >= 0 && last < (__int128)1 << place;
}

static bool is_natural(struct known value, unsigned bits) {
    return value.most <= all_ones(bits - 1);
}

static struct known converted(struct known value, enum ptx_type type, unsigned bits,
                              uint64_t factor) {
    unsigned from = ptx_type_bits(type);
    bool is_signed = ptx_type_is_signed(type);
    value = trimmed(value, (unsigned)min_u64(from, bits));
    if (bits <= from) return value;
    value.steps &= is_natural(value, from) || stays_within(value, from - 1, factor);
    if (is_signed && !is_natural(value, from)) value.most = UINT64_MAX;
    if (value.low_bits == from) {
        value.low = is_signed ? (uint64_t)sign_extend(value.low, from) : value.low;
        value.low_bits = 64;
    }
    return trimmed(value, bits);
}

// Of a number that is not negative, by a constant above zero.
static struct known quotient(struct known value, uint64_t divisor, unsigned bits, uint64_t factor) {
    unsigned place = (unsigned)__builtin_ctzll(divisor);
    struct known result = {.steps = stays_within(value, place, factor),
                           .most = value.most / divisor};
    if (value.low_bits >= bits) result.low_bits = 64;
    if (value.low_bits < bits && value.low_bits > place && divisor >> place == 1)
        result.low_bits = (uint8_t)(value.low_bits - place);
    result.low = value.low / divisor;
    return trimmed(result, bits);
}

static struct known remainder_of(struct known value, uint64_t divisor, unsigned bits,
                                 uint64_t factor) {
    unsigned place = (unsigned)__builtin_ctzll(divisor);
    if (value.most < divisor) return value;
    bool is_exact = value.low_bits >= bits || (value.low_bits >= place && divisor >> place == 1);
    return trimmed((struct known){value.low % divisor,
                                  (uint8_t)(is_exact ? 64 : min_u64(value.low_bits, place)),
                                  stays_within(value, place, factor), value.stride, divisor - 1},
                   bits);
}

static struct known logic(enum ptx_opcode opcode, struct known a, struct known b, unsigned bits,
                          uint64_t factor) {
    if (known_is_constant(a, bits) && !known_is_constant(b, bits))
        return logic(opcode, b, a, bits, factor);
    bool by_constant = known_is_constant(b, bits);
    if (by_constant && b.low == all_ones(bits) && opcode != PTX_OP_XOR)
        return opcode == PTX_OP_AND ? a : b;
    if (by_constant && opcode == PTX_OP_AND && !(b.low & (b.low + 1)))
        return remainder_of(a, b.low + 1, bits, factor);
    unsigned clear =
        a.steps ? (unsigned)min_u64(zeros_of(a),
                                    a.stride ? (unsigned)__builtin_ctzll((uint64_t)a.stride) : 63)
                : 0;
    if (opcode != PTX_OP_AND && !(b.most >> clear)) return known_sum(a, b, bits);

    struct known result = known_unknown(bits, known_is_shared(a) && known_is_shared(b));
    result.low_bits = (uint8_t)min_u64(a.low_bits, b.low_bits);
    result.low = opcode == PTX_OP_AND  ? a.low & b.low
                 : opcode == PTX_OP_OR ? a.low | b.low
                                       : a.low ^ b.low;
    if (opcode != PTX_OP_AND) return trimmed(result, bits);
    result.low_bits = (uint8_t)max_u64(result.low_bits, max_u64(zeros_of(a), zeros_of(b)));
    result.steps |= by_constant && stays_within(a, zeros_of(b), factor);
    result.most = min_u64(a.most, b.most);
    return trimmed(result, bits);
}

// a < b, where `b` is the same in all copies.
static struct known is_below(struct known a, struct known b, enum ptx_type type, uint64_t factor) {
    unsigned bits = ptx_type_bits(type);
    bool is_signed = ptx_type_is_signed(type);
    if (known_is_constant(a, bits) && known_is_constant(b, bits))
        return known_constant(
            is_signed ? sign_extend(a.low, bits) < sign_extend(b.low, bits) : a.low < b.low, 1);
    if (is_natural(a, bits) && is_natural(b, bits)) {
        if (known_is_constant(b, bits) && (a.most < b.low || !b.low))
            return known_constant(b.low != 0, 1);
        if (known_is_constant(a, bits) && a.low >= b.most) return known_constant(0, 1);
    }
    struct known next = known_sum(a, known_constant(1, bits), bits); // a < b unless b < a + 1
    return known_unknown(
        1,
        (known_is_shared(b) && stays_within(a, (unsigned)min_u64(zeros_of(b), bits - 1), factor)) ||
            (known_is_shared(a) &&
             stays_within(b, (unsigned)min_u64(zeros_of(next), bits - 1), factor)));
}

static struct known comparison(const struct ptx_form *form, struct known a, struct known b,
                               uint64_t factor) {
    enum ptx_modifier test = form->modifiers[0];
    unsigned bits = ptx_type_bits(form->types[0]);
    bool swaps =
        test == PTX_MOD_GT || test == PTX_MOD_HI || test == PTX_MOD_LE || test == PTX_MOD_LS;
    bool negates = test == PTX_MOD_GE || test == PTX_MOD_HS || test == PTX_MOD_LE ||
                   test == PTX_MOD_LS || test == PTX_MOD_NE;
    struct known result = is_below(swaps ? b : a, swaps ? a : b, form->types[0], factor);
    if (test == PTX_MOD_EQ || test == PTX_MOD_NE) {
        struct known difference = known_sum(a, negative(b, bits), bits);
        result = known_unknown(1, known_is_shared(difference));
        if (result.steps && (difference.low || difference.low_bits >= bits))
            result = known_constant(!difference.low, 1);
    }
    return known_sum(result, known_constant(negates, 1), 1);
}

static bool is_division(const struct ptx_form *form, const struct known *in, unsigned bits) {
    return known_is_constant(in[1], form->opcode == PTX_OP_SHR ? 32 : bits) &&
           (form->opcode == PTX_OP_SHR ? in[1].low < bits : in[1].low && is_natural(in[1], bits)) &&
           (!ptx_type_is_signed(form->types[0]) || is_natural(in[0], bits));
}

static struct known multiplication(const struct ptx_form *form, const struct known *in,
                                   unsigned bits, uint64_t factor) {
    struct known result = product(converted(in[0], form->types[0], bits, factor),
                                  converted(in[1], form->types[0], bits, factor), bits);
    return form->opcode == PTX_OP_MAD ? known_sum(result, in[2], bits) : result;
}

static bool has_rule(const struct ptx_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    bool is_predicate = form->types[0] == PTX_PRED && instruction->result_count == 1;
    return (instruction_is_plain(instruction) || is_predicate) &&
           ptx_class_of(form) == PTX_CLASS_PURE &&
           (form->opcode == PTX_OP_SETP || !ptx_has(form, PTX_MOD_HI));
}

struct known known_result(const struct ptx_instruction *instruction, const struct known *in,
                          uint64_t factor) {
    const struct ptx_form *form = &instruction->form;
    unsigned bits = instruction->results[0].bits;
    bool shared = form->opcode != PTX_OP_ATOM;
    for (uint32_t i = 0; i < instruction->source_count; i++) shared &= known_is_shared(in[i]);
    struct known unknown = known_unknown(bits, shared);
    switch (has_rule(instruction) ? form->opcode : PTX_OPCODE_COUNT) {
    case PTX_OP_MOV: return instruction->source_count == 1 ? trimmed(in[0], bits) : unknown;
    case PTX_OP_ADD: return known_sum(in[0], in[1], bits);
    case PTX_OP_SUB: return known_sum(in[0], negative(in[1], bits), bits);
    case PTX_OP_NEG: return negative(in[0], bits);
    case PTX_OP_NOT:
        return known_sum(negative(in[0], bits), known_constant(UINT64_MAX, bits), bits);
    case PTX_OP_MUL:
    case PTX_OP_MAD: return multiplication(form, in, bits, factor);
    case PTX_OP_SHL:
        if (!known_is_constant(in[1], 32) || in[1].low >= bits) return unknown;
        return product(in[0], known_constant(UINT64_C(1) << in[1].low, bits), bits);
    case PTX_OP_SHR:
        return is_division(form, in, bits) ? quotient(in[0], UINT64_C(1) << in[1].low, bits, factor)
                                           : unknown;
    case PTX_OP_DIV:
        return is_division(form, in, bits) ? quotient(in[0], in[1].low, bits, factor) : unknown;
    case PTX_OP_REM:
        return is_division(form, in, bits) ? remainder_of(in[0], in[1].low, bits, factor) : unknown;
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: return logic(form->opcode, in[0], in[1], bits, factor);
    case PTX_OP_CVT:
        if (!type_is_whole(form->types[1]) || ptx_type_bits(form->types[0]) != bits) return unknown;
        return converted(in[0], form->types[1], bits, factor);
    case PTX_OP_SELP: return known_is_constant(in[2], 1) ? in[!in[2].low] : unknown;
    case PTX_OP_SETP:
        return instruction->source_count == 2 ? comparison(form, in[0], in[1], factor) : unknown;
    case PTX_OP_MIN:
    case PTX_OP_MAX: {
        struct known below = is_below(in[0], in[1], form->types[0], factor);
        if (form->modifiers[0] || instruction->source_count != 2 || !known_is_constant(below, 1))
            return unknown;
        return in[below.low == (form->opcode == PTX_OP_MAX)];
    }
    default: return unknown;
    }
}
