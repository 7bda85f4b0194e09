// Integer and predicate instructions on terms.
#include "equivalence/term.h"

// Bounds stay within this, so that their sums and products fit 128 bits.
#define MAX_BOUND ((__int128)1 << 62)

struct operation {
    const struct ptx_form *form;
    const struct term *sources;
    struct value_range indices;
    uint64_t name;
    bool varies;
};

static struct value_range times(struct value_range range, int64_t factor) {
    return range_product(range, (struct value_range){factor, factor});
}

static struct term with_bounds(struct term term, struct value_range bounds) {
    if (term.rest == 0) return (struct term){term.slope, term.base, .bounded = true};
    term.bounded &= bounds.low >= -MAX_BOUND && bounds.high <= MAX_BOUND;
    term.low = term.bounded ? (int64_t)bounds.low : 0;
    term.high = term.bounded ? (int64_t)bounds.high : 0;
    return term;
}

struct term term_constant(int64_t value) {
    return (struct term){.base = value, .bounded = true};
}

struct term term_unknown(uint64_t name, bool varies) {
    return (struct term){.rest = name | 1, .varies = varies};
}

struct term term_between(uint64_t name, bool varies, struct value_range bounds) {
    if (bounds.low == bounds.high) return term_constant((int64_t)bounds.low);
    struct term term = term_unknown(name, varies);
    term.bounded = true;
    return with_bounds(term, bounds);
}

struct term term_add(struct term a, struct term b) {
    struct term sum = {
        .slope = (int64_t)((uint64_t)a.slope + (uint64_t)b.slope),
        .base = (int64_t)((uint64_t)a.base + (uint64_t)b.base),
        .rest = a.rest + b.rest,
        .bounded = a.bounded && b.bounded,
        .varies = a.varies || b.varies,
    };
    return with_bounds(sum,
                       (struct value_range){(__int128)a.low + b.low, (__int128)a.high + b.high});
}

static struct term scale(struct term term, int64_t factor) {
    term.slope = (int64_t)((uint64_t)term.slope * (uint64_t)factor);
    term.base = (int64_t)((uint64_t)term.base * (uint64_t)factor);
    term.rest *= (uint64_t)factor;
    return with_bounds(term, times((struct value_range){term.low, term.high}, factor));
}

struct term term_negate(struct term predicate) {
    return term_add(term_constant(1), scale(predicate, -1));
}

uint64_t term_digest(struct term term) {
    return (uint64_t)term.slope * UINT64_C(0xc6a4a7935bd1e995) + (uint64_t)term.base + term.rest;
}

// Keeps equal values of one width alike.
static struct term wrap(struct term term, unsigned bits) {
    if (bits == 1) return term;
    term.slope = sign_extend((uint64_t)term.slope, bits);
    term.base = sign_extend((uint64_t)term.base, bits);
    return term;
}

// False if the values wrap within the range. Otherwise `shift` is what reading adds to them.
static bool read_exactly(struct term term, struct value_range indices, enum ptx_type type,
                         struct value_range *range, __int128 *shift) {
    unsigned bits = ptx_type_bits(type);
    __int128 period = (__int128)1 << bits, least = ptx_type_is_signed(type) ? -period / 2 : 0;
    *range = (struct value_range){least, least + period - 1};
    if (!term.bounded) return false;
    struct value_range exact = times(indices, term.slope);
    exact.low += (__int128)term.base + term.low;
    exact.high += (__int128)term.base + term.high;
    *shift = -((exact.low - least) >> bits) * period;
    if (exact.high + *shift > range->high) return false;
    *range = (struct value_range){exact.low + *shift, exact.high + *shift};
    return true;
}

struct value_range term_range(struct term term, struct value_range indices, enum ptx_type type) {
    struct value_range range;
    __int128 shift;
    read_exactly(term, indices, type, &range, &shift);
    return range;
}

static struct term widen(struct term term, struct value_range indices, enum ptx_type type) {
    struct value_range range;
    __int128 shift;
    term = wrap(term, ptx_type_bits(type));
    if (read_exactly(term, indices, type, &range, &shift))
        return term_add(term, term_constant((int64_t)shift));
    return term_between(mix(term_digest(term), type), term_varies(term), range);
}

static struct term product(const struct operation *operation) {
    struct term a = operation->sources[0], b = operation->sources[1];
    if (ptx_has(operation->form, PTX_MOD_WIDE)) {
        a = widen(a, operation->indices, operation->form->types[0]);
        b = widen(b, operation->indices, operation->form->types[0]);
    }
    if (term_is_constant(a)) return scale(b, a.base);
    if (term_is_constant(b)) return scale(a, b.base);
    uint64_t name = mix(term_digest(a), 0) + mix(term_digest(b), 0);
    return term_unknown(name, term_varies(a) || term_varies(b));
}

// Whether `or` only adds the constant, as compilers use it where they know the low bits to be zero.
static bool has_room_for(struct term term, struct term constant) {
    uint64_t used = (uint64_t)(term.slope | term.base);
    return term_is_constant(constant) && !term.rest && (uint64_t)constant.base < (used & -used);
}

// For the instructions that are no sums or multiples: a source, moved by a constant at most, or
// else a new unknown.
static struct term by_ranges(const struct operation *operation) {
    const struct ptx_form *form = operation->form;
    const struct term *sources = operation->sources;
    struct value_range a = term_range(sources[0], operation->indices, form->types[0]),
                       b = term_range(sources[1], operation->indices,
                                      form->opcode == PTX_OP_SHR ? PTX_U32 : form->types[0]);
    int passed = range_passed_source(form->opcode, a, b);
    if (passed >= 0) return sources[passed];
    if (form->opcode == PTX_OP_REM && range_is_single(b)) {
        struct value_range quotient =
            range_of_operation(&(struct ptx_form){.opcode = PTX_OP_DIV}, a, b);
        if (range_is_single(quotient))
            return term_add(sources[0], term_constant((int64_t)(-quotient.low * b.low)));
    }
    return term_between(operation->name, operation->varies, range_of_operation(form, a, b));
}

static struct term combine_bits(const struct operation *operation) {
    struct term a = operation->sources[0], b = operation->sources[1];
    enum ptx_opcode opcode = operation->form->opcode;
    if (operation->form->types[0] != PTX_PRED) {
        if (opcode == PTX_OP_OR && (has_room_for(a, b) || has_room_for(b, a)))
            return term_add(a, b);
    } else if (opcode == PTX_OP_XOR) {
        if (term_is_constant(a) && a.base) return term_negate(b);
        if (term_is_constant(b) && b.base) return term_negate(a);
    }
    return by_ranges(operation);
}

static bool compute_integer(const struct operation *operation,
                            const struct ptx_instruction *instruction, struct term *result) {
    const struct ptx_form *form = operation->form;
    const struct term *sources = operation->sources;
    switch (form->opcode) {
    case PTX_OP_ADD: *result = term_add(sources[0], sources[1]); return true;
    case PTX_OP_SUB: *result = term_add(sources[0], scale(sources[1], -1)); return true;
    case PTX_OP_NEG: *result = scale(sources[0], -1); return true;
    case PTX_OP_NOT: *result = term_add(scale(sources[0], -1), term_constant(-1)); return true;
    case PTX_OP_MUL: *result = product(operation); return !ptx_has(form, PTX_MOD_HI);
    case PTX_OP_MAD:
        *result = term_add(product(operation), sources[2]);
        return !ptx_has(form, PTX_MOD_HI);
    case PTX_OP_SHL:
        if (!term_is_constant(sources[1]) || (uint64_t)sources[1].base > 24) return false;
        *result = scale(sources[0], INT64_C(1) << sources[1].base);
        return true;
    case PTX_OP_SHR:
    case PTX_OP_DIV:
    case PTX_OP_REM:
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SETP:
        *result = by_ranges(operation);
        return instruction->source_count == 2 && !ptx_has(form, PTX_MOD_RELU);
    case PTX_OP_CVT:
        if (!type_is_whole(form->types[1]) ||
            ptx_type_bits(form->types[0]) != instruction->results[0].bits)
            return false;
        *result = ptx_type_bits(form->types[0]) > ptx_type_bits(form->types[1])
                      ? widen(sources[0], operation->indices, form->types[1])
                      : sources[0];
        return true;
    default: return false;
    }
}

static bool compute(const struct operation *operation, const struct ptx_instruction *instruction,
                    struct term *result) {
    const struct term *sources = operation->sources;
    switch (operation->form->opcode) {
    case PTX_OP_MOV: *result = sources[0]; return instruction->source_count == 1;
    case PTX_OP_SELP:
        *result = sources[sources[2].base ? 0 : 1];
        return term_is_constant(sources[2]);
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_XOR: *result = combine_bits(operation); return true;
    case PTX_OP_NOT:
        if (operation->form->types[0] != PTX_PRED) break;
        *result = term_negate(sources[0]);
        return true;
    default: break;
    }
    return instruction_is_plain(instruction) && compute_integer(operation, instruction, result);
}

bool term_compute(const struct ptx_instruction *instruction, const struct term *sources,
                  struct value_range indices, uint64_t name, struct term *result) {
    struct operation operation = {&instruction->form, sources, indices, name, false};
    for (uint32_t i = 0; i < instruction->source_count; i++)
        operation.varies |= term_varies(sources[i]);
    if (instruction->result_count != 1 || !compute(&operation, instruction, result)) return false;
    *result = wrap(*result, instruction->results[0].bits);
    return true;
}
