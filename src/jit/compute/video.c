// Video instructions: arithmetic on the bytes and halves of words.
//
// GPUs now emulate the scalar ones, and at the edges they depart from PTX's description: in how
// they saturate, merge a half and extend vmad's sources. These follow the GPU.
#include "jit/compute/emit.h"

// vset has no result type, so its sources' types come first.
static bool source_is_signed(const struct emit *e, unsigned index) {
    enum ptx_opcode opcode = opcode_of(e);
    bool compares = opcode == PTX_OP_VSET || opcode == PTX_OP_VSET2 || opcode == PTX_OP_VSET4;
    return type_is_signed(e, index + !compares);
}

// On signed values that are wide enough for any result.
static LLVMValueRef operate(struct emit *e, LLVMValueRef a, LLVMValueRef b) {
    switch (opcode_of(e)) {
    case PTX_OP_VADD:
    case PTX_OP_VADD2:
    case PTX_OP_VADD4: return plus(e, a, b);
    case PTX_OP_VSUB:
    case PTX_OP_VSUB2:
    case PTX_OP_VSUB4: return minus(e, a, b);
    case PTX_OP_VABSDIFF:
    case PTX_OP_VABSDIFF2:
    case PTX_OP_VABSDIFF4: return minus(e, greater(e, a, b, true), lesser(e, a, b, true));
    case PTX_OP_VMIN:
    case PTX_OP_VMIN2:
    case PTX_OP_VMIN4: return lesser(e, a, b, true);
    case PTX_OP_VMAX:
    case PTX_OP_VMAX2:
    case PTX_OP_VMAX4: return greater(e, a, b, true);
    case PTX_OP_VAVRG2:
    case PTX_OP_VAVRG4: {
        LLVMValueRef sum = plus(e, a, b);
        sum = plus(e, sum, resize(e, is(e, sum, LLVMIntSGE, 0), bits_of(sum), false));
        return shift_right_signed(e, sum, integer_like(e, sum, 1));
    }
    case PTX_OP_VSHL:
    case PTX_OP_VSHR: {
        enum ptx_modifier mode = take_among(e, PTX_MOD_CLAMP, PTX_MOD_WRAP);
        if (!mode) return NULL;
        b = mode == PTX_MOD_CLAMP ? at_most(e, b, 32) : masked(e, b, 31);
        if (opcode_of(e) == PTX_OP_VSHR) return shift_right_signed(e, a, b);
        // The intermediate result has 34 bits.
        return shift_right_signed(e, up_by(e, shift_left(e, a, b), 30), integer_like(e, a, 30));
    }
    default: {
        LLVMValueRef truth = compare_integers(e, a, b, true);
        return truth ? resize(e, truth, bits_of(a), false) : NULL;
    }
    }
}

struct field {
    unsigned bits, index;
};

static struct field field_of(const struct ptx_operand *operand) {
    if (!ptx_selector_count(operand->selector)) return (struct field){32, 0};
    return (struct field){ptx_selects_halves(operand->selector) ? 16 : 8,
                          ptx_selector_digit(operand->selector, 0)};
}

static bool selects_one_field(const struct ptx_operand *operand) {
    struct field field = field_of(operand);
    return ptx_selector_count(operand->selector) <= 1 && field.bits * field.index < 32;
}

static bool has_scalar_selectors(const struct ptx_instruction *instruction) {
    return selects_one_field(&instruction->results[0]) &&
           selects_one_field(&instruction->sources[0]) &&
           selects_one_field(&instruction->sources[1]);
}

static LLVMValueRef scalar_source(const struct emit *e, unsigned index) {
    struct field field = field_of(&e->instruction->sources[index]);
    return resize(e, part_of(e, e->sources[index], field.bits, field.index), 64,
                  source_is_signed(e, index));
}

static LLVMValueRef merge(const struct emit *e, LLVMValueRef word, LLVMValueRef value,
                          struct field field) {
    unsigned shift = field.bits * field.index;
    int64_t mask = (int64_t)(low_bits(UINT64_MAX, field.bits) << shift);
    return bit_or(e, masked(e, word, ~mask),
                  masked(e, up_by(e, resize(e, value, 32, false), shift), mask));
}

static LLVMValueRef saturate_scalar(const struct emit *e, LLVMValueRef value, unsigned bits,
                                    bool is_signed) {
    if (bits < 32) return at_most(e, value, (int64_t)low_bits(UINT64_MAX, bits - is_signed));
    if (is_signed || opcode_of(e) == PTX_OP_VSHL) return clamp_to(e, value, 32, is_signed);
    return greater(e, value, integer_like(e, value, 0), true);
}

LLVMValueRef compute_video_scalar(struct emit *e) {
    if (!has_scalar_selectors(e->instruction)) return NULL;
    LLVMValueRef result = operate(e, scalar_source(e, 0), scalar_source(e, 1));
    if (!result) return NULL;
    struct field target = field_of(&e->instruction->results[0]);
    bool is_signed = type_is_signed(e, 0);
    if (take(e, PTX_MOD_SAT)) result = saturate_scalar(e, result, target.bits, is_signed);
    if (e->instruction->source_count == 2)
        return target.bits == 32 ? resize(e, result, 32, false) : NULL;
    LLVMValueRef other = resize(e, e->sources[2], 64, is_signed);
    if (take(e, PTX_MOD_ADD))
        result = plus(e, result, other);
    else if (take(e, PTX_MOD_MIN))
        result = lesser(e, result, other, is_signed);
    else if (take(e, PTX_MOD_MAX))
        result = greater(e, result, other, is_signed);
    // .h1 takes the result's own upper half.
    if (target.bits == 16) result = down_by(e, result, 16 * target.index);
    return merge(e, e->sources[2], result, target);
}

LLVMValueRef compute_video_multiply(struct emit *e) {
    if (!has_scalar_selectors(e->instruction)) return NULL;
    const struct ptx_operand *operands = e->instruction->sources;
    bool negates_product = (operands[0].selector ^ operands[1].selector) & PTX_SELECTOR_MINUS;
    bool negates_addend = operands[2].selector & PTX_SELECTOR_MINUS;
    bool is_signed =
        source_is_signed(e, 0) || source_is_signed(e, 1) || negates_product || negates_addend;
    // Whole words count as signed, whatever their type.
    LLVMValueRef a = resize(e, resize(e, scalar_source(e, 0), 32, false), 64, true);
    LLVMValueRef b = resize(e, resize(e, scalar_source(e, 1), 32, false), 64, true);
    LLVMValueRef product = times(e, a, b), addend = resize(e, e->sources[2], 64, true);
    LLVMValueRef result = plus(e, negates_product ? negative(e, product) : product,
                               negates_addend ? negative(e, addend) : addend);
    if (take(e, PTX_MOD_PO)) result = offset_by(e, result, 1);
    enum ptx_modifier scale = take_among(e, PTX_MOD_SHR7, PTX_MOD_SHR15);
    if (scale)
        result = (is_signed ? shift_right_signed : shift_right)(
            e, result, integer(e, 64, scale == PTX_MOD_SHR7 ? 7 : 15));
    if (take(e, PTX_MOD_SAT)) result = clamp_to(e, result, 32, is_signed);
    return resize(e, result, 32, false);
}

// The fields of both sources are numbered as one row, from which each source selects.
static LLVMValueRef parallel_source(const struct emit *e, unsigned index, struct field field) {
    unsigned count = 32 / field.bits, selector = e->instruction->sources[index].selector;
    unsigned chosen =
        selector ? ptx_selector_digit(selector, field.index) : index * count + field.index;
    LLVMValueRef part = part_of(e, e->sources[chosen / count % 2], field.bits, chosen % count);
    return resize(e, part, 32, source_is_signed(e, index));
}

static bool is_written(const struct emit *e, unsigned field) {
    unsigned selector = e->instruction->results[0].selector;
    for (unsigned i = 0; i < ptx_selector_count(selector); i++)
        if (ptx_selector_digit(selector, i) == field) return true;
    return !selector;
}

LLVMValueRef compute_video_parallel(struct emit *e) {
    struct field field = {.bits = opcode_of(e) <= PTX_OP_VSET2 ? 16 : 8};
    bool accumulates = take(e, PTX_MOD_ADD), saturates = take(e, PTX_MOD_SAT);
    LLVMValueRef result = e->sources[2];
    for (; field.index < 32 / field.bits; field.index++) {
        if (!is_written(e, field.index)) continue;
        LLVMValueRef value = operate(e, parallel_source(e, 0, field), parallel_source(e, 1, field));
        if (!value) return NULL;
        if (saturates) value = clamp_to(e, value, field.bits, type_is_signed(e, 0));
        result = accumulates ? plus(e, result, value) : merge(e, result, value, field);
    }
    return result;
}
