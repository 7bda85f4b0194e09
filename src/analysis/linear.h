// An integer as a constant plus multiples of other values, wrapping at its width.
#pragma once

#include "analysis/values.h"

enum { MOST_LINEAR_TERMS = 6 };

struct linear_term {
    struct ssa_value *value;
    enum { TAKEN_AS_IS, ZERO_EXTENDED, SIGN_EXTENDED } extension; // from 32 bits to 64
    int64_t coefficient;
};

struct linear_form {
    int64_t constant;
    unsigned count;
    struct linear_term terms[MOST_LINEAR_TERMS]; // in the order of their values
};

struct linear_forms {
    const struct linear_form **of; // by value; null for one that is its own only term
    uint32_t count;
};

// With facts, a constant comes out of an extension where nothing can wrap.
struct linear_forms linear_forms_find(struct ssa_function *function,
                                      const struct value_analysis *facts);
struct linear_form linear_form_of(const struct linear_forms *forms, struct ssa_value *value);
// Appends what tells its terms from any others.
void linear_form_key(const struct linear_form *form, struct text *key);
// What a loop adds to its header's phi at each turn, if that stays the same.
bool linear_step_of(const struct linear_forms *forms, const struct ssa_instruction *phi,
                    struct linear_form *step);
