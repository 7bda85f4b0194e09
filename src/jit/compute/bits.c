// Logic, shifts and bit fields.
#include "jit/compute/emit.h"

LLVMValueRef compute_logic(struct emit *e) {
    const LLVMValueRef *sources = e->sources;
    switch (opcode_of(e)) {
    case PTX_OP_AND: return bit_and(e, sources[0], sources[1]);
    case PTX_OP_OR: return bit_or(e, sources[0], sources[1]);
    case PTX_OP_XOR: return bit_xor(e, sources[0], sources[1]);
    case PTX_OP_NOT: return bit_not(e, sources[0]);
    default: return resize(e, is(e, sources[0], LLVMIntEQ, 0), e->bits, false);
    }
}

// The function whose truth table over `count` inputs is `table`, split on its first input.
static LLVMValueRef from_truth_table(const struct emit *e, const LLVMValueRef *inputs,
                                     unsigned count, unsigned table) {
    if (!count) return integer(e, 32, table ? -1 : 0);
    unsigned rows = 1u << (count - 1), if_clear = low_bits(table, rows), if_set = table >> rows;
    LLVMValueRef base = from_truth_table(e, inputs + 1, count - 1, if_clear);
    if (if_set == if_clear) return base;
    LLVMValueRef change = from_truth_table(e, inputs + 1, count - 1, if_clear ^ if_set);
    return bit_xor(e, base, bit_and(e, inputs[0], change));
}

LLVMValueRef compute_lookup_logic(struct emit *e) {
    const struct ptx_operand *table = &e->instruction->sources[3];
    if (table->kind != PTX_IMMEDIATE) return NULL;
    LLVMValueRef result = from_truth_table(e, e->sources, 3, table->value & 0xff);
    enum ptx_modifier operation = take_among(e, PTX_MOD_AND, PTX_MOD_OR);
    if (operation && e->instruction->result_count == 2)
        e->results[1] = (operation == PTX_MOD_AND ? bit_and : bit_or)(
            e, is(e, result, LLVMIntNE, 0), e->sources[4]);
    return result;
}

// A shift by any 32-bit amount: beyond the width, every bit has left.
static LLVMValueRef shift_any(const struct emit *e, LLVMValueRef value, LLVMValueRef amount,
                              bool left) {
    unsigned bits = bits_of(value);
    LLVMValueRef shifted =
        (left ? shift_left : shift_right)(e, value, resize(e, amount, bits, false));
    LLVMValueRef fits =
        is(e, bits > 32 ? resize(e, amount, bits, false) : amount, LLVMIntULT, bits);
    if (LLVMIsConstant(fits) && fits == integer(e, 1, 1)) return shifted;
    return choose(e, fits, shifted, integer(e, bits, 0));
}

static LLVMValueRef shift_any_signed(const struct emit *e, LLVMValueRef value,
                                     LLVMValueRef amount) {
    unsigned bits = bits_of(value);
    amount = choose(e, is(e, amount, LLVMIntULT, bits), amount, integer(e, 32, bits - 1));
    return shift_right_signed(e, value, resize(e, amount, bits, false));
}

LLVMValueRef compute_shift(struct emit *e) {
    if (type_is_signed(e, 0)) return shift_any_signed(e, e->sources[0], e->sources[1]);
    return shift_any(e, e->sources[0], e->sources[1], opcode_of(e) == PTX_OP_SHL);
}

// An amount from 0 to 32, by the instruction's .clamp or .wrap; null if it has neither.
static LLVMValueRef take_amount(struct emit *e, LLVMValueRef amount) {
    if (take(e, PTX_MOD_CLAMP)) return at_most(e, amount, 32);
    return take(e, PTX_MOD_WRAP) ? masked(e, amount, 31) : NULL;
}

LLVMValueRef compute_funnel_shift(struct emit *e) {
    LLVMValueRef low = e->sources[0], high = e->sources[1], amount = e->sources[2];
    enum ptx_modifier direction = take_among(e, PTX_MOD_L, PTX_MOD_R);
    enum ptx_modifier mode = take_among(e, PTX_MOD_CLAMP, PTX_MOD_WRAP);
    if (!direction || !mode) return NULL;
    bool left = direction == PTX_MOD_L;
    LLVMValueRef wrapped =
        left ? INTRINSIC(e, "fshl", high, low, amount) : INTRINSIC(e, "fshr", high, low, amount);
    if (mode == PTX_MOD_WRAP) return wrapped;
    return choose(e, is(e, amount, LLVMIntULT, 32), wrapped, left ? low : high);
}

static LLVMValueRef leading_zeros(const struct emit *e, LLVMValueRef value) {
    LLVMValueRef zero_is_undefined = LLVMConstNull(LLVMInt1TypeInContext(e->lanes->context));
    return resize(e, INTRINSIC(e, "ctlz", value, zero_is_undefined), 32, false);
}

LLVMValueRef compute_bit_count(struct emit *e) {
    if (opcode_of(e) == PTX_OP_CLZ) return leading_zeros(e, e->sources[0]);
    return resize(e, INTRINSIC(e, "ctpop", e->sources[0]), 32, false);
}

LLVMValueRef compute_bit_find(struct emit *e) {
    LLVMValueRef value = e->sources[0];
    if (type_is_signed(e, 0))
        value = choose(e, is(e, value, LLVMIntSLT, 0), bit_not(e, value), value);
    LLVMValueRef zeros = leading_zeros(e, value);
    if (!take(e, PTX_MOD_SHIFTAMT)) return minus(e, integer(e, 32, e->bits - 1), zeros);
    return choose(e, is(e, value, LLVMIntEQ, 0), integer(e, 32, -1), zeros);
}

// The position of the n-th set bit, counting from 1, by halving.
static LLVMValueRef position_of_set_bit(const struct emit *e, LLVMValueRef bits, LLVMValueRef n) {
    LLVMValueRef position = integer(e, 32, 0);
    for (unsigned span = 16; span; span /= 2) {
        LLVMValueRef lower = masked(e, shift_right(e, bits, position), (1 << span) - 1);
        LLVMValueRef count = INTRINSIC(e, "ctpop", lower),
                     beyond = compare(e, n, LLVMIntUGT, count);
        n = choose(e, beyond, minus(e, n, count), n);
        position = choose(e, beyond, offset_by(e, position, span), position);
    }
    return position;
}

LLVMValueRef compute_nth_bit(struct emit *e) {
    LLVMValueRef bits = e->sources[0], base = e->sources[1], offset = e->sources[2];
    // Searching downwards is searching the mirror image upwards.
    LLVMValueRef downwards = is(e, offset, LLVMIntSLT, 0);
    LLVMValueRef mirror = choose(e, downwards, integer(e, 32, 31), integer(e, 32, 0));
    bits = choose(e, downwards, INTRINSIC(e, "bitreverse", bits), bits);
    LLVMValueRef candidates =
        choose(e, is(e, offset, LLVMIntEQ, 0), integer(e, 32, 1), integer(e, 32, -1));
    bits = bit_and(e, bits, shift_any(e, candidates, bit_xor(e, base, mirror), true));
    LLVMValueRef n =
        greater(e, choose(e, downwards, negative(e, offset), offset), integer(e, 32, 1), false);
    return choose(e, compare(e, n, LLVMIntUGT, INTRINSIC(e, "ctpop", bits)), integer(e, 32, -1),
                  bit_xor(e, position_of_set_bit(e, bits, n), mirror));
}

LLVMValueRef compute_bit_reverse(struct emit *e) {
    return INTRINSIC(e, "bitreverse", e->sources[0]);
}

static LLVMValueRef low_mask(const struct emit *e, LLVMValueRef length) {
    return bit_not(e, shift_any(e, integer(e, e->bits, -1), length, true));
}

// The low `length` bits, extended as the instruction's type says; zero if there are none.
static LLVMValueRef extend_field(const struct emit *e, LLVMValueRef value, LLVMValueRef length) {
    if (!type_is_signed(e, 0)) return bit_and(e, value, low_mask(e, length));
    LLVMValueRef spare = INTRINSIC(e, "usub.sat", integer(e, 32, e->bits), length);
    return shift_any_signed(e, shift_any(e, value, spare, true), spare);
}

// PTX allows 0 to 255. Beyond that, the GPU's 32-bit forms look at the low byte only.
static LLVMValueRef field_operand(const struct emit *e, unsigned index) {
    return e->bits == 32 ? masked(e, e->sources[index], 0xff) : e->sources[index];
}

LLVMValueRef compute_field_extract(struct emit *e) {
    LLVMValueRef value = e->sources[0], start = field_operand(e, 1);
    value = type_is_signed(e, 0) ? shift_any_signed(e, value, start)
                                 : shift_any(e, value, start, false);
    return extend_field(e, value, field_operand(e, 2));
}

LLVMValueRef compute_field_insert(struct emit *e) {
    LLVMValueRef start = field_operand(e, 2);
    LLVMValueRef mask = shift_any(e, low_mask(e, field_operand(e, 3)), start, true);
    return bit_or(e, bit_and(e, shift_any(e, e->sources[0], start, true), mask),
                  bit_and(e, e->sources[1], bit_not(e, mask)));
}

LLVMValueRef compute_field_extend(struct emit *e) {
    LLVMValueRef length = take_amount(e, e->sources[1]);
    return length ? extend_field(e, e->sources[0], length) : NULL;
}

LLVMValueRef compute_field_mask(struct emit *e) {
    LLVMValueRef start = take_amount(e, e->sources[0]), length = take_amount(e, e->sources[1]);
    return start ? shift_any(e, low_mask(e, length), start, true) : NULL;
}

// The special modes each pick one of four plain selectors.
static LLVMValueRef take_byte_selector(struct emit *e) {
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, // .f4e
        {0x5670, 0x6701, 0x7012, 0x0123}, // .b4e
        {0x0000, 0x1111, 0x2222, 0x3333}, // .rc8
        {0x3210, 0x3211, 0x3222, 0x3333}, // .ecl
        {0x0000, 0x1110, 0x2210, 0x3210}, // .ecr
        {0x1010, 0x3232, 0x1010, 0x3232}, // .rc16
    };
    enum ptx_modifier mode = take_among(e, PTX_MOD_F4E, PTX_MOD_RC16);
    if (!mode) return e->sources[2];
    const uint16_t *row = selectors[mode - PTX_MOD_F4E];
    LLVMValueRef index = masked(e, e->sources[2], 3), selector = integer(e, 32, row[0]);
    for (unsigned i = 1; i < 4; i++)
        selector = choose(e, is(e, index, LLVMIntEQ, i), integer(e, 32, row[i]), selector);
    return selector;
}

LLVMValueRef compute_permute(struct emit *e) {
    LLVMValueRef selector = take_byte_selector(e), result = integer(e, 32, 0);
    for (unsigned i = 0; i < 4; i++) {
        LLVMValueRef digit = down_by(e, selector, 4 * i);
        LLVMValueRef word =
            choose(e, is(e, masked(e, digit, 4), LLVMIntEQ, 0), e->sources[0], e->sources[1]);
        LLVMValueRef byte = masked(e, shift_right(e, word, up_by(e, masked(e, digit, 3), 3)), 0xff);
        LLVMValueRef sign = masked(e, negative(e, down_by(e, byte, 7)), 0xff);
        byte = choose(e, is(e, masked(e, digit, 8), LLVMIntEQ, 0), byte, sign);
        result = bit_or(e, result, up_by(e, byte, 8 * i));
    }
    return result;
}
