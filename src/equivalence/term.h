// Symbolic values, for running a kernel over a whole range of global indices at once.
#pragma once

#include "analysis/intervals.h"
#include "equivalence/parts.h"

// slope * index + base + rest, wrapping at the width at which it is read. `rest` is a sum of
// multiples of values that are not known. Each such value is named by a hash of how it was made, so
// terms that have the same digest are equal.
struct term {
    int64_t slope, base;
    uint64_t rest;     // the same sum of their names; zero if there are none
    int64_t low, high; // bounds of the rest, if it is `bounded`
    bool bounded;
    bool varies; // the rest may depend on the index
};

struct term term_constant(int64_t value);
struct term term_unknown(uint64_t name, bool varies);
struct term term_between(uint64_t name, bool varies, struct value_range bounds);
struct term term_add(struct term a, struct term b);
// For a predicate, which is 0 or 1.
struct term term_negate(struct term predicate);
uint64_t term_digest(struct term term);

static inline bool term_is_constant(struct term term) {
    return term.slope == 0 && term.rest == 0;
}

static inline bool term_varies(struct term term) {
    return term.slope != 0 || term.varies;
}

// The values that it takes over these indices, read as this type.
struct value_range term_range(struct term term, struct value_range indices, enum ptx_type type);

// The result of a pure instruction. False if nothing is known of it but how it was made, for which
// `name` is then a hash.
bool term_compute(const struct ptx_instruction *instruction, const struct term *sources,
                  struct value_range indices, uint64_t name, struct term *result);
