// The parts of the analysis of values. Private to this folder.
#pragma once

#include "analysis/intervals.h"
#include "analysis/values.h"

enum { MOST_RULE_SOURCES = 3 };

// An instruction, and the facts of its first sources.
struct rule_input {
    const struct ssa_instruction *instruction;
    const struct value_facts *sources[MOST_RULE_SOURCES];
    unsigned bits;       // of its first result
    unsigned whole_span; // the least that holds all the block's threads

    // Filled by rules_apply.
    bool is_integer, is_signed;
    enum ptx_opcode opcode; // that of a sum, if it only adds
};

static inline uint8_t fewer(unsigned a, unsigned b) {
    return (uint8_t)min_u64(min_u64(a, b), 64);
}

// Whether it divides a number that is not negative by a constant above zero.
static inline bool divides_naturally(const struct rule_input *input) {
    return facts_are_constant(input->sources[1]) && input->sources[1]->low > 0 &&
           (!input->is_signed || input->sources[0]->low >= 0);
}

// rules.c. `result` comes with what facts_alike gives.
void rules_apply(struct rule_input *input, struct value_facts *result);

// ranges.c, low_bits.c
struct value_range range_of_source(const struct rule_input *input, unsigned source, bool is_signed);
void range_of_result(const struct rule_input *input, struct value_facts *result);
void low_bits_of_result(const struct rule_input *input, struct value_facts *result);

// pointers.c
struct pointer_origin origin_of_leaf(const struct ptx_operand *leaf);
struct pointer_origin origin_joined(struct pointer_origin a, struct pointer_origin b);
// Leaves `result` as it is if there is no rule.
void origin_of_result(const struct rule_input *input, struct pointer_origin *result);

// variation.c
struct value_facts facts_of_leaf(const struct ssa_function *function, const struct ssa_value *leaf);
// What holds of any instruction that gives threads with the same sources the same results, once it
// has read this source too.
struct value_facts facts_alike(struct value_facts facts, const struct value_facts *source);
void variation_of_result(const struct rule_input *input, struct value_facts *result);
void variation_of_located(const struct rule_input *input, struct value_facts *result);

// guesses.c. Returns whether it improved the facts.
bool guess_result(const struct rule_input *input, bool is_for_address, struct value_facts *result);

// control.c
void control_find_followers(const struct ssa_function *function, struct block_control *control);
void control_update(const struct value_analysis *analysis, const struct ssa_block *block);
// As `joined` of its block, or wider.
unsigned control_joined_for(const struct value_analysis *analysis,
                            const struct ssa_instruction *phi);
