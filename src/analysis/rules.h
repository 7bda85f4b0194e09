// The parts of the analysis of values. Private to this folder.
#pragma once

#include "analysis/values.h"

enum { MOST_RULE_SOURCES = 3 };

// An instruction, and the facts of its first sources.
struct rule_input {
    const struct ssa_instruction *instruction;
    const struct value_facts *sources[MOST_RULE_SOURCES];
    unsigned bits; // of its first result
    bool is_integer, is_signed;
    unsigned whole_span; // the least that holds all the block's threads
};

// ranges.c: sets `low`, `high` and `origin`.
void range_of_result(const struct rule_input *input, struct value_facts *result);

// variation.c
struct value_facts facts_of_leaf(const struct ssa_function *function, const struct ssa_value *leaf);
// The same lanes, in narrower groups.
struct value_facts facts_narrowed(struct value_facts facts, unsigned span);
struct value_facts facts_joined(struct value_facts a, struct value_facts b, unsigned bits);
// `result` comes with what holds of any instruction that treats each thread alike.
void variation_of_result(const struct rule_input *input, struct value_facts *result);

// guesses.c. Returns whether it improved the facts.
bool guess_result(const struct rule_input *input, bool is_for_address, struct value_facts *result);

// control.c
void control_find_followers(const struct ssa_function *function, struct block_control *control);
void control_update(const struct value_analysis *analysis, const struct ssa_block *block);
