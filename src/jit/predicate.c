// Predicates that scalar code can work out: comparisons of consecutive numbers with a bound, such
// as `i < n`, and logic on them. Whichever of a predicate's forms nothing uses is dead code.
#include "jit/emitter.h"

enum { MOST_ROWS = 2 }; // beyond which comparing vectors is cheaper
enum { LONGEST_RECIPE = 12 };

// Each ordering is `counter < bound + 0 or 1`, or its opposite.
struct ordering {
    bool is_equality, inclusive, negated, is_signed;
};

static bool read_ordering(const struct ptx_form *form, bool swapped, struct ordering *ordering) {
    bool less = ptx_has(form, PTX_MOD_LT) || ptx_has(form, PTX_MOD_LO);
    bool at_most = ptx_has(form, PTX_MOD_LE) || ptx_has(form, PTX_MOD_LS);
    bool greater = ptx_has(form, PTX_MOD_GT) || ptx_has(form, PTX_MOD_HI);
    bool at_least = ptx_has(form, PTX_MOD_GE) || ptx_has(form, PTX_MOD_HS);
    ordering->is_equality = ptx_has(form, PTX_MOD_EQ) || ptx_has(form, PTX_MOD_NE);
    ordering->inclusive = (at_most || greater) != swapped;
    ordering->negated =
        ordering->is_equality ? ptx_has(form, PTX_MOD_NE) : (greater || at_least) != swapped;
    ordering->is_signed = ptx_type_is_signed(form->types[0]);
    return ordering->is_equality || less || at_most || greater || at_least;
}

static LLVMValueRef clamp(const struct emitter *emitter, const char *intrinsic, LLVMValueRef value,
                          uint64_t limit) {
    LLVMTypeRef type = emitter->i64;
    return ir_intrinsic(emitter, intrinsic, &type, 1,
                        (LLVMValueRef[]){value, ir_constant(emitter, 64, limit)}, 2);
}

static LLVMValueRef row_bits(const struct emitter *emitter, struct ordering ordering,
                             LLVMValueRef counter, LLVMValueRef bound) {
    LLVMBuilderRef builder = emitter->builder;
    unsigned lanes = emitter->layout.row_lanes;
    LLVMValueRef one = ir_constant(emitter, 64, 1);
    if (ordering.is_equality) {
        LLVMValueRef lane =
            ir_resize(emitter, LLVMBuildSub(builder, bound, counter, ""), 64, false);
        LLVMValueRef bit = LLVMBuildShl(builder, one, clamp(emitter, "llvm.umin", lane, lanes), "");
        return ir_binary(emitter, LLVMAnd, bit, low_bits(ALL_LANES, lanes));
    }
    LLVMValueRef count = LLVMBuildSub(builder, ir_resize(emitter, bound, 64, ordering.is_signed),
                                      ir_resize(emitter, counter, 64, ordering.is_signed), "");
    count = ir_binary(emitter, LLVMAdd, count, ordering.inclusive);
    count = clamp(emitter, "llvm.smin", clamp(emitter, "llvm.smax", count, 0), lanes);
    return ir_binary(emitter, LLVMSub, LLVMBuildShl(builder, one, count, ""), 1);
}

// Unsigned counters wrap in the ordinary induction of a program, so only signed ones get a guard.
static bool stays_in_order(struct emitter *emitter, const struct value *counter, bool is_signed) {
    unsigned lanes = emitter->layout.row_lanes;
    uint64_t last_base = (is_signed ? INT32_MAX : UINT32_MAX) - (lanes - 1);
    bool aligned = !(~counter->shape.zeros & (lanes - 1));
    if (aligned || low_bits(shape_largest(counter->shape), 32) <= last_base) return true;
    if (!is_signed || emitter->has_effect) return false;
    for (unsigned row = 0; row < shape_base_count(emitter, counter->shape); row++)
        emit_guard(emitter, ir_compare(emitter, LLVMIntSLE, counter->bases[row], last_base));
    return true;
}

static LLVMValueRef both(const struct emitter *emitter, LLVMValueRef a, LLVMValueRef b) {
    return a && b ? LLVMBuildAnd(emitter->builder, a, b, "") : NULL;
}

static void test_whole_row(const struct emitter *emitter, struct ordering ordering,
                           LLVMValueRef counter, LLVMValueRef bound, struct value *result) {
    static const LLVMIntPredicate tests[2][2] = {{LLVMIntULT, LLVMIntULE},
                                                 {LLVMIntSLT, LLVMIntSLE}};
    LLVMBuilderRef builder = emitter->builder;
    unsigned span = emitter->layout.row_lanes - 1;
    LLVMValueRef all = NULL, none;
    if (ordering.is_equality) {
        none = ir_compare(emitter, LLVMIntUGT, LLVMBuildSub(builder, bound, counter, ""), span);
    } else {
        LLVMIntPredicate test = tests[ordering.is_signed][ordering.inclusive];
        all = LLVMBuildICmp(builder, test, ir_binary(emitter, LLVMAdd, counter, span), bound, "");
        none = LLVMBuildICmp(builder, tests[ordering.is_signed][!ordering.inclusive], bound,
                             counter, "");
    }
    result->all = both(emitter, result->all, ordering.negated ? none : all);
    result->none = both(emitter, result->none, ordering.negated ? all : none);
}

// `counter < bound` and the like, where a row's counters are consecutive and its bounds are equal.
struct comparison {
    const struct value *counter, *bound;
    struct ordering ordering;
    unsigned rows; // that may differ
};

static bool read_comparison(const struct emitter *emitter, const struct operation *operation,
                            struct comparison *comparison) {
    const struct ptx_instruction *instruction = operation->instruction;
    if (instruction->source_count != 2) return false;
    bool swapped = operation->sources[1]->shape.stride == 1;
    const struct value *counter = operation->sources[swapped],
                       *bound = operation->sources[!swapped];
    enum ptx_type type = instruction->form.types[0];
    bool rows_differ =
        counter->shape.kind == SHAPE_ROW_BASES || bound->shape.kind == SHAPE_ROW_BASES;
    *comparison =
        (struct comparison){counter, bound, .rows = rows_differ ? emitter->layout.rows : 1};
    return counter->shape.stride == 1 && !bound->shape.stride &&
           bound->shape.kind != SHAPE_VARYING &&
           (type == PTX_S32 || type == PTX_U32 || type == PTX_B32) && counter->bits == 32 &&
           bound->bits == 32 && comparison->rows <= MOST_ROWS &&
           read_ordering(&instruction->form, swapped, &comparison->ordering);
}

static LLVMValueRef comparison_mask(const struct emitter *emitter, struct comparison comparison) {
    unsigned lanes = emitter->layout.row_lanes;
    LLVMValueRef mask = NULL;
    for (unsigned row = 0; row < comparison.rows; row++) {
        LLVMValueRef bits =
            row_bits(emitter, comparison.ordering, value_base(comparison.counter, row),
                     value_base(comparison.bound, row));
        bits = ir_binary(emitter, LLVMShl, ir_resize(emitter, bits, 32, false), row * lanes);
        mask = mask ? LLVMBuildOr(emitter->builder, mask, bits, "") : bits;
    }
    if (comparison.rows == 1)
        mask = ir_binary(emitter, LLVMMul, mask, ALL_LANES / low_bits(ALL_LANES, lanes));
    return comparison.ordering.negated ? LLVMBuildNot(emitter->builder, mask, "") : mask;
}

static bool summarise_comparison(struct emitter *emitter, const struct operation *operation,
                                 struct value *result) {
    struct comparison comparison;
    if (!read_comparison(emitter, operation, &comparison) ||
        (!comparison.ordering.is_equality &&
         !stays_in_order(emitter, comparison.counter, comparison.ordering.is_signed)))
        return false;
    result->all = result->none = LLVMConstAllOnes(emitter->i1);
    for (unsigned row = 0; row < comparison.rows; row++)
        test_whole_row(emitter, comparison.ordering, value_base(comparison.counter, row),
                       value_base(comparison.bound, row), result);
    return true;
}

LLVMValueRef predicate_make_mask(const struct emitter *emitter, const struct operation *recipe) {
    enum ptx_opcode opcode = recipe->instruction->form.opcode;
    struct comparison comparison;
    if (opcode == PTX_OP_SETP && read_comparison(emitter, recipe, &comparison))
        return comparison_mask(emitter, comparison);
    LLVMValueRef left = value_mask(emitter, recipe->sources[0]);
    if (opcode == PTX_OP_NOT) return LLVMBuildNot(emitter->builder, left, "");
    return LLVMBuildBinOp(emitter->builder,
                          opcode == PTX_OP_AND  ? LLVMAnd
                          : opcode == PTX_OP_OR ? LLVMOr
                                                : LLVMXor,
                          left, value_mask(emitter, recipe->sources[1]), "");
}

static bool is_only_vectors(const struct value *predicate) {
    return predicate->parts[0] && !predicate->mask && !predicate->recipe;
}

// Whether a predicate has the given truth in every lane; null if there is no cheap test.
static LLVMValueRef everywhere(const struct emitter *emitter, const struct value *predicate,
                               bool truth) {
    if (predicate->shape.kind == SHAPE_VARYING) return truth ? predicate->all : predicate->none;
    LLVMValueRef holds = LLVMConstAllOnes(emitter->i1);
    for (unsigned row = 0; row < shape_base_count(emitter, predicate->shape); row++) {
        LLVMValueRef base = predicate->bases[row];
        holds = both(emitter, holds, truth ? base : LLVMBuildNot(emitter->builder, base, ""));
    }
    return holds;
}

static void combine_tests(const struct emitter *emitter, const struct operation *operation,
                          struct value *result) {
    enum ptx_opcode opcode = operation->instruction->form.opcode;
    if (opcode == PTX_OP_NOT) {
        result->all = operation->sources[0]->none;
        result->none = operation->sources[0]->all;
    }
    if (opcode != PTX_OP_AND && opcode != PTX_OP_OR) return;
    bool joint = opcode == PTX_OP_AND; // the truth that takes both sides
    *(joint ? &result->all : &result->none) =
        both(emitter, everywhere(emitter, operation->sources[0], joint),
             everywhere(emitter, operation->sources[1], joint));
}

// Logic on predicates that are masks already is one scalar instruction.
static bool summarise_logic(struct emitter *emitter, const struct operation *operation,
                            struct value *result) {
    const struct ptx_instruction *instruction = operation->instruction;
    enum ptx_opcode opcode = instruction->form.opcode;
    if (opcode != PTX_OP_AND && opcode != PTX_OP_OR && opcode != PTX_OP_XOR && opcode != PTX_OP_NOT)
        return false;
    const struct value *a = operation->sources[0],
                       *b = operation->sources[instruction->source_count - 1];
    combine_tests(emitter, operation, result);
    result->recipe_length = 1 + a->recipe_length + b->recipe_length;
    return !is_only_vectors(a) || !is_only_vectors(b);
}

void predicate_summarise(struct emitter *emitter, const struct operation *operation,
                         struct value *result) {
    const struct ptx_form *form = &operation->instruction->form;
    if (form->opcode == PTX_OP_SETP
            ? !summarise_comparison(emitter, operation, result)
            : form->types[0] != PTX_PRED || !summarise_logic(emitter, operation, result))
        return;
    if (result->recipe_length <= LONGEST_RECIPE) {
        result->recipe = arena_copy(&emitter->arena, operation, 1, sizeof *operation);
        return;
    }
    result->mask = predicate_make_mask(emitter, operation);
    result->recipe_length = 0;
}
