// What is true of an index in most gangs, though not at the edge of an array or the end of a row.
#include "analysis/rules.h"

#include <math.h>

enum { SHORTEST_RUN = 64 }; // of threads, between two places where a guess fails

static bool guess(const struct rule_input *input, int64_t stride, struct value_facts *result) {
    unsigned span = SPAN_WIDEST_GANG;
    for (unsigned i = 0; i < MOST_RULE_SOURCES && input->sources[i]; i++)
        if (!facts_vary(input->sources[i])) span = (unsigned)min_u64(span, input->sources[i]->span);
    result->aligned = (uint8_t)facts_zero_bits(result);
    result->span = (uint16_t)span;
    result->stride = stride;
    result->slope = (float)stride;
    result->repeats = false;
    return true;
}

static bool is_long_run(const struct value_facts *length, int64_t stride) {
    return !facts_are_constant(length) ||
           length->low / SHORTEST_RUN >= (stride < 0 ? -stride : stride);
}

// An index is clamped below by a constant. Any other maximum with it is a loop's bound.
static bool guess_extremum(const struct rule_input *input, unsigned moving,
                           struct value_facts *result) {
    bool is_bound =
        ssa_is(input->instruction, PTX_OP_MAX) && !facts_are_constant(input->sources[!moving]);
    return guess(input, is_bound ? 0 : input->sources[moving]->stride, result);
}

static bool guess_masked(const struct rule_input *input, unsigned moving, bool is_for_address,
                         struct value_facts *result) {
    const struct value_facts *mask = input->sources[!moving];
    int64_t stride = input->sources[moving]->stride;
    if (!facts_are_constant(mask)) return is_for_address && guess(input, stride, result);
    uint64_t bits = (uint64_t)mask->low >> trailing_zeros((uint64_t)stride);
    if (bits % SHORTEST_RUN == SHORTEST_RUN - 1) return guess(input, stride, result);
    return bits % SHORTEST_RUN == 0 && guess(input, 0, result);
}

// Integers are seldom equal.
static bool is_seldom_chosen(const struct rule_input *input, unsigned side) {
    return ssa_comparison_of(input->instruction->sources[2]->definition).relation ==
           (side ? PTX_MOD_NE : PTX_MOD_EQ);
}

static bool guess_integer(const struct rule_input *input, bool is_for_address,
                          struct value_facts *result) {
    const struct value_facts *const *sources = input->sources;
    if (ssa_is(input->instruction, PTX_OP_CVT))
        return sources[0]->stride && input->instruction->sources[0]->bits == 32 &&
               guess(input, sources[0]->stride, result);
    if (!sources[1] || !sources[0]->stride == !sources[1]->stride) return false;
    unsigned moving = sources[1]->stride != 0;
    int64_t stride = sources[moving]->stride;
    switch (input->instruction->form.opcode) {
    case PTX_OP_MIN:
    case PTX_OP_MAX: return guess_extremum(input, moving, result);
    case PTX_OP_SELP: return guess(input, is_seldom_chosen(input, moving) ? 0 : stride, result);
    case PTX_OP_DIV:
    case PTX_OP_REM:
        return !moving && (is_for_address || !input->instruction->block->loop) &&
               is_long_run(sources[1], stride) &&
               guess(input, ssa_is(input->instruction, PTX_OP_REM) ? stride : 0, result);
    case PTX_OP_AND: return guess_masked(input, moving, is_for_address, result);
    case PTX_OP_XOR:
        return is_for_address && !facts_are_constant(sources[!moving]) &&
               guess(input, stride, result);
    default: return false;
    }
}

// A counter that runs up to each thread's index, or down from it, parts every gang in the end.
static bool meets_counter(const struct rule_input *input) {
    const struct ssa_instruction *test = input->instruction;
    const struct ssa_block *loop = ssa_free_loop(test->block);
    unsigned moving = input->sources[1]->stride != 0;
    if (!loop || !input->sources[moving]->stride) return false;
    return ssa_is_defined_under(loop, test->sources[moving])
               ? ssa_comparison_of(test).relation <= PTX_MOD_NE
               : ssa_is_defined_under(loop, test->sources[!moving]);
}

bool guess_result(const struct rule_input *input, bool is_for_address, struct value_facts *result) {
    bool are_regular = true;
    for (unsigned i = 0; i < MOST_RULE_SOURCES && input->sources[i]; i++)
        are_regular &= !facts_vary(input->sources[i]);
    if (ssa_comparison_of(input->instruction).relation) {
        if (!are_regular || result->span >= SPAN_WIDEST_GANG || meets_counter(input)) return false;
        bool is_guessed = facts_vary(result) || !input->sources[0]->stride;
        if (is_guessed && guess(input, 0, result)) result->span = SPAN_WIDEST_GANG;
        return is_guessed;
    }
    if (!input->is_integer || !facts_vary(result)) return false;
    if (fabsf(result->slope) * SHORTEST_RUN <= 1) return guess(input, 0, result);
    return are_regular && guess_integer(input, is_for_address, result);
}
