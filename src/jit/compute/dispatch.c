// Which function defines each opcode, for which types. Any other form is refused by name.
#include "jit/compute/emit.h"

_Static_assert(PTX_TYPE_COUNT <= 64, "a set of types is one word");

#define ONLY(type) (UINT64_C(1) << PTX_##type)
#define WORDS (ONLY(U32) | ONLY(S32))
#define LONG_INTEGERS (WORDS | ONLY(U64) | ONLY(S64))
#define INTEGERS (LONG_INTEGERS | ONLY(U16) | ONLY(S16))
#define INTEGER_PAIRS (ONLY(U16X2) | ONLY(S16X2))
#define SIGNED (ONLY(S16) | ONLY(S32) | ONLY(S64))
#define LONG_BITS (ONLY(B32) | ONLY(B64))
#define BITS (ONLY(B16) | LONG_BITS)
#define REALS (ONLY(F32) | ONLY(F64))
#define HALVES (ONLY(F16) | ONLY(F16X2) | ONLY(BF16) | ONLY(BF16X2))
#define ALL_REALS (REALS | HALVES | ONLY(F32X2))
#define PLAIN (BITS | INTEGERS | REALS)
#define ANY (~ONLY(TYPE_NONE))

struct meaning {
    emitter *emit;
    uint64_t types;       // that may be written first
    unsigned later_types; // how many may follow
    bool whole;           // it deals with packed types itself
};

// An opcode has one meaning, or one for integers and one for floating-point numbers.
static const struct meaning meanings[PTX_OPCODE_COUNT][2] = {
#define MEANS(function, set, ...)                                                                  \
    { .emit = (function), .types = (set), __VA_ARGS__ }
    [PTX_OP_ADD] = {MEANS(compute_sum, INTEGERS | INTEGER_PAIRS),
                    MEANS(compute_real_arithmetic, ALL_REALS)},
    [PTX_OP_SUB] = {MEANS(compute_sum, INTEGERS), MEANS(compute_real_arithmetic, ALL_REALS)},
    [PTX_OP_MUL] = {MEANS(compute_product, INTEGERS), MEANS(compute_real_arithmetic, ALL_REALS)},
    [PTX_OP_MAD] = {MEANS(compute_product, INTEGERS), MEANS(compute_real_arithmetic, REALS)},
    [PTX_OP_FMA] = {MEANS(compute_real_arithmetic, ALL_REALS)},
    [PTX_OP_MUL24] = {MEANS(compute_product24, WORDS)},
    [PTX_OP_MAD24] = {MEANS(compute_product24, WORDS)},
    [PTX_OP_ADDC] = {MEANS(compute_sum, LONG_INTEGERS)},
    [PTX_OP_SUBC] = {MEANS(compute_sum, LONG_INTEGERS)},
    [PTX_OP_MADC] = {MEANS(compute_product, LONG_INTEGERS)},
    [PTX_OP_SAD] = {MEANS(compute_absolute_difference, INTEGERS)},
    [PTX_OP_DIV] = {MEANS(compute_division, INTEGERS), MEANS(compute_real_quotient, REALS)},
    [PTX_OP_REM] = {MEANS(compute_division, INTEGERS)},
    [PTX_OP_ABS] = {MEANS(compute_sign, SIGNED), MEANS(compute_real_sign, REALS | HALVES)},
    [PTX_OP_NEG] = {MEANS(compute_sign, SIGNED), MEANS(compute_real_sign, REALS | HALVES)},
    [PTX_OP_MIN] = {MEANS(compute_extremum, INTEGERS | INTEGER_PAIRS),
                    MEANS(compute_real_extremum, REALS | HALVES)},
    [PTX_OP_MAX] = {MEANS(compute_extremum, INTEGERS | INTEGER_PAIRS),
                    MEANS(compute_real_extremum, REALS | HALVES)},
    [PTX_OP_DP4A] = {MEANS(compute_dot_product, WORDS, .later_types = 1)},
    [PTX_OP_DP2A] = {MEANS(compute_dot_product, WORDS, .later_types = 1)},
    [PTX_OP_RCP] = {MEANS(compute_real_quotient, REALS)},
    [PTX_OP_SQRT] = {MEANS(compute_real_quotient, REALS)},
    [PTX_OP_RSQRT] = {MEANS(compute_real_quotient, REALS)},
    [PTX_OP_SIN] = {MEANS(compute_approximation, ONLY(F32))},
    [PTX_OP_COS] = {MEANS(compute_approximation, ONLY(F32))},
    [PTX_OP_LG2] = {MEANS(compute_approximation, ONLY(F32))},
    [PTX_OP_EX2] = {MEANS(compute_approximation, ONLY(F32) | HALVES)},
    [PTX_OP_TANH] = {MEANS(compute_approximation, ONLY(F32) | HALVES)},
    [PTX_OP_TESTP] = {MEANS(compute_real_test, REALS)},
    [PTX_OP_COPYSIGN] = {MEANS(compute_copy_sign, REALS)},
    [PTX_OP_QUIET] = {MEANS(compute_quiet, ONLY(F32) | ONLY(F32X2))},

    [PTX_OP_AND] = {MEANS(compute_logic, BITS | ONLY(PRED))},
    [PTX_OP_OR] = {MEANS(compute_logic, BITS | ONLY(PRED))},
    [PTX_OP_XOR] = {MEANS(compute_logic, BITS | ONLY(PRED))},
    [PTX_OP_NOT] = {MEANS(compute_logic, BITS | ONLY(PRED))},
    [PTX_OP_CNOT] = {MEANS(compute_logic, BITS)},
    [PTX_OP_LOP3] = {MEANS(compute_lookup_logic, ONLY(B32))},
    [PTX_OP_SHL] = {MEANS(compute_shift, BITS)},
    [PTX_OP_SHR] = {MEANS(compute_shift, BITS | INTEGERS)},
    [PTX_OP_SHF] = {MEANS(compute_funnel_shift, ONLY(B32))},
    [PTX_OP_POPC] = {MEANS(compute_bit_count, LONG_BITS)},
    [PTX_OP_CLZ] = {MEANS(compute_bit_count, LONG_BITS)},
    [PTX_OP_BFIND] = {MEANS(compute_bit_find, LONG_INTEGERS)},
    [PTX_OP_FNS] = {MEANS(compute_nth_bit, ONLY(B32))},
    [PTX_OP_BREV] = {MEANS(compute_bit_reverse, LONG_BITS)},
    [PTX_OP_BFE] = {MEANS(compute_field_extract, LONG_INTEGERS)},
    [PTX_OP_BFI] = {MEANS(compute_field_insert, LONG_BITS)},
    [PTX_OP_SZEXT] = {MEANS(compute_field_extend, WORDS)},
    [PTX_OP_BMSK] = {MEANS(compute_field_mask, ONLY(B32))},
    [PTX_OP_PRMT] = {MEANS(compute_permute, ONLY(B32))},

    [PTX_OP_SET] = {MEANS(compute_set, INTEGERS | ONLY(F32) | HALVES, .later_types = 1,
                          .whole = true)},
    [PTX_OP_SETP] = {MEANS(compute_set_predicate, PLAIN | HALVES, .whole = true)},
    [PTX_OP_SELP] = {MEANS(compute_select, ANY, .whole = true)},
    [PTX_OP_SLCT] = {MEANS(compute_select_by_sign, PLAIN, .later_types = 1)},
    [PTX_OP_MOV] = {MEANS(compute_move, ANY, .whole = true)},
    [PTX_OP_CVT] = {MEANS(compute_convert, ANY, .later_types = 2, .whole = true)},
    [PTX_OP_CREATEPOLICY] = {MEANS(compute_policy, ONLY(B64))},

    [PTX_OP_VADD... PTX_OP_VSHR] = {MEANS(compute_video_scalar, WORDS, .later_types = 2)},
    [PTX_OP_VSET] = {MEANS(compute_video_scalar, WORDS, .later_types = 1)},
    [PTX_OP_VMAD] = {MEANS(compute_video_multiply, WORDS, .later_types = 2)},
    [PTX_OP_VADD2... PTX_OP_VSET4] = {MEANS(compute_video_parallel, WORDS, .later_types = 2)},
#undef MEANS
};

static const struct meaning *meaning_of(const struct ptx_form *form) {
    const struct meaning *meaning = meanings[form->opcode];
    if (!(meaning->types >> form->types[0] & 1)) meaning++;
    if (!(meaning->types >> form->types[0] & 1) || form->types[1 + meaning->later_types])
        return NULL;
    bool plain = form->space == PTX_GENERIC && form->vector <= 1;
    return plain || meaning->emit == compute_move || meaning->emit == compute_policy ? meaning
                                                                                     : NULL;
}

// Runs the definition for one element on each half of a packed type.
static LLVMValueRef compute_both_halves(struct emit *e, emitter *emit) {
    const LLVMValueRef *packed = e->sources;
    LLVMValueRef sources[3], halves[2];
    if (e->instruction->source_count > COUNT_OF(sources) || take(e, PTX_MOD_CC)) return NULL;
    e->type = ptx_type_element(e->type);
    e->bits /= 2;
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned i = 0; i < e->instruction->source_count; i++)
            sources[i] = part_of(e, packed[i], e->bits, half);
        e->sources = sources;
        halves[half] = emit(e);
        e->sources = packed;
        if (!halves[half]) return NULL;
    }
    return join(e, halves, 2);
}

static bool took_every_modifier(struct emit *e) {
    const struct ptx_form *form = &e->instruction->form;
    take(e, PTX_MOD_INTERNAL);
    for (unsigned i = 0; i < COUNT_OF(form->modifiers); i++)
        if (form->modifiers[i] != PTX_MOD_NONE && !(e->taken >> i & 1)) return false;
    return true;
}

bool jit_compute(const struct jit_lanes *lanes, const struct ptx_instruction *instruction,
                 const LLVMValueRef *sources, LLVMValueRef *results, struct error *error) {
    const struct ptx_form *form = &instruction->form;
    struct emit e = {.lanes = lanes,
                     .instruction = instruction,
                     .sources = sources,
                     .results = results,
                     .type = form->types[0],
                     .bits = ptx_type_bits(form->types[0])};
    const struct meaning *meaning = meaning_of(form);
    LLVMValueRef first = NULL;
    if (meaning && !meaning->whole && ptx_type_element(e.type) != e.type)
        first = compute_both_halves(&e, meaning->emit);
    else if (meaning)
        first = meaning->emit(&e);
    if (!first || !took_every_modifier(&e))
        return error_set(error, "Heddle does not support the instruction `%s`",
                         ptx_form_name(form).text);
    results[0] = first;
    return true;
}
