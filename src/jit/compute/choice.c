// Comparisons, selections and moves.
#include "jit/compute/formats.h"

LLVMValueRef compare_integers(struct emit *e, LLVMValueRef a, LLVMValueRef b, bool is_signed) {
    enum ptx_modifier relation = take_among(e, PTX_MOD_EQ, PTX_MOD_HS);
    if (!relation) relation = take_among(e, PTX_MOD_LO, PTX_MOD_HI);
    switch (relation) {
    case PTX_MOD_EQ: return compare(e, a, LLVMIntEQ, b);
    case PTX_MOD_NE: return compare(e, a, LLVMIntNE, b);
    case PTX_MOD_LT: return compare(e, a, is_signed ? LLVMIntSLT : LLVMIntULT, b);
    case PTX_MOD_LE: return compare(e, a, is_signed ? LLVMIntSLE : LLVMIntULE, b);
    case PTX_MOD_GT: return compare(e, a, is_signed ? LLVMIntSGT : LLVMIntUGT, b);
    case PTX_MOD_GE: return compare(e, a, is_signed ? LLVMIntSGE : LLVMIntUGE, b);
    case PTX_MOD_LO: return compare(e, a, LLVMIntULT, b);
    case PTX_MOD_LS: return compare(e, a, LLVMIntULE, b);
    case PTX_MOD_HI: return compare(e, a, LLVMIntUGT, b);
    case PTX_MOD_HS: return compare(e, a, LLVMIntUGE, b);
    default: return NULL;
    }
}

static LLVMValueRef compare_reals(struct emit *e, LLVMValueRef a, LLVMValueRef b,
                                  enum ptx_type type) {
    static const LLVMRealPredicate predicates[] = {
        [PTX_MOD_EQ] = LLVMRealOEQ,  [PTX_MOD_NE] = LLVMRealONE,        [PTX_MOD_LT] = LLVMRealOLT,
        [PTX_MOD_LE] = LLVMRealOLE,  [PTX_MOD_GT] = LLVMRealOGT,        [PTX_MOD_GE] = LLVMRealOGE,
        [PTX_MOD_EQU] = LLVMRealUEQ, [PTX_MOD_NEU] = LLVMRealUNE,       [PTX_MOD_LTU] = LLVMRealULT,
        [PTX_MOD_LEU] = LLVMRealULE, [PTX_MOD_GTU] = LLVMRealUGT,       [PTX_MOD_GEU] = LLVMRealUGE,
        [PTX_MOD_NUM] = LLVMRealORD, [PTX_MOD_UNORDERED] = LLVMRealUNO,
    };
    LLVMRealPredicate predicate = predicates[take_among(e, PTX_MOD_EQ, PTX_MOD_UNORDERED)];
    if (predicate == LLVMRealPredicateFalse) return NULL;
    if (take(e, PTX_MOD_FTZ) && type != PTX_F64) {
        a = flush(e, a, type);
        b = flush(e, b, type);
    }
    return real_compare(e, decode(e, unmended(e, a), type), predicate,
                        decode(e, unmended(e, b), type));
}

// Compares the first two sources, or one half of each if they are packed.
static LLVMValueRef compare_sources(struct emit *e, enum ptx_type type, unsigned half) {
    enum ptx_type element = ptx_type_element(type);
    unsigned bits = ptx_type_bits(element);
    if (bits < 16 || element == PTX_TF32) return NULL;
    LLVMValueRef a = part_of(e, e->sources[0], bits, half),
                 b = part_of(e, e->sources[1], bits, half);
    if (ptx_type_is_float(type)) return compare_reals(e, a, b, element);
    return compare_integers(e, a, b, ptx_type_is_signed(type));
}

static LLVMValueRef combine(struct emit *e, LLVMValueRef truth) {
    switch (take_among(e, PTX_MOD_AND, PTX_MOD_XOR)) {
    case PTX_MOD_AND: return bit_and(e, truth, e->sources[2]);
    case PTX_MOD_OR: return bit_or(e, truth, e->sources[2]);
    case PTX_MOD_XOR: return bit_xor(e, truth, e->sources[2]);
    default: return truth;
    }
}

LLVMValueRef compute_set_predicate(struct emit *e) {
    LLVMValueRef truth = compare_sources(e, e->type, 0);
    if (!truth) return NULL;
    if (e->instruction->result_count == 2) {
        bool packed = ptx_type_element(e->type) != e->type;
        e->results[1] = combine(e, packed ? compare_sources(e, e->type, 1) : bit_not(e, truth));
    }
    return combine(e, truth);
}

static int64_t number_for_true(enum ptx_type type) {
    switch (ptx_type_element(type)) {
    case PTX_F32: return 0x3f800000;
    case PTX_F16: return 0x3c00;
    case PTX_BF16: return 0x3f80;
    default: return -1;
    }
}

LLVMValueRef compute_set(struct emit *e) {
    enum ptx_type source_type = e->instruction->form.types[1];
    unsigned count = ptx_type_element(source_type) == source_type ? 1 : 2, bits = e->bits / count;
    if (count == 1 && ptx_type_element(e->type) != e->type) return NULL;
    LLVMValueRef parts[2];
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef truth = compare_sources(e, source_type, i);
        if (!truth) return NULL;
        parts[i] = choose(e, combine(e, truth), integer(e, bits, number_for_true(e->type)),
                          integer(e, bits, 0));
    }
    return join(e, parts, count);
}

LLVMValueRef compute_select(struct emit *e) {
    return choose(e, e->sources[2], e->sources[0], e->sources[1]);
}

LLVMValueRef compute_select_by_sign(struct emit *e) {
    LLVMValueRef sign = e->sources[2], first;
    if (e->instruction->form.types[1] == PTX_S32)
        first = is(e, sign, LLVMIntSGE, 0);
    else if (e->instruction->form.types[1] == PTX_F32)
        first = real_is(e, as_real(e, take(e, PTX_MOD_FTZ) ? flush(e, sign, PTX_F32) : sign),
                        LLVMRealOGE, 0);
    else
        return NULL;
    return choose(e, first, e->sources[0], e->sources[1]);
}

// Copies, packs several sources into one result, or unpacks one source into several.
LLVMValueRef compute_move(struct emit *e) {
    unsigned sources = e->instruction->source_count, results = e->instruction->result_count;
    for (unsigned i = 0; i < results; i++) {
        if (sources >= results) {
            e->results[i] = join(e, e->sources + i * (sources / results), sources / results);
        } else {
            unsigned parts = results / sources;
            e->results[i] = part_of(e, e->sources[i / parts], e->bits / results, i % parts);
        }
    }
    return e->results[0];
}

// Nothing reads a cache policy, whatever it asks for.
LLVMValueRef compute_policy(struct emit *e) {
    e->taken = ~0u;
    return integer(e, 64, 0);
}
