// What is known of a value, in every thread of a block that computes it.
#pragma once

#include "ptx/instruction.h"

// Threads are numbered as CUDA numbers them within a block. A group is a run of `span` threads that
// starts at a multiple of the span, which is a power of two.
enum {
    SPAN_UNSEEN = 0,
    SPAN_VARYING = 1,
    SPAN_NARROWEST = 8, // a narrower group is not worth a scalar of its own
    SPAN_WARP = 32,
    SPAN_WIDEST_GANG = 128,
    SPAN_BLOCK = 1024,
};

// What a 64-bit value may point into.
struct pointer_origin {
    enum { FROM_INTEGER, FROM_ARGUMENT, FROM_VARIABLE, FROM_WINDOW, FROM_ANYWHERE } kind;
    uint32_t index; // the argument's offset, the variable, or the window's enum ptx_space
    bool is_mixed;  // `index` names only one of those that it may come from
};

struct value_facts {
    // Thread i of each group holds that group's base + i * stride, wrapping at the value's width.
    uint16_t span;
    bool repeats;    // every group has the same base
    uint8_t aligned; // so many low bits of every base are those of `residue`
    float slope;     // a guess at what a varying value gains from thread to thread; or NaN
    int64_t stride;
    uint64_t residue;

    int64_t low, high; // as signed numbers; a predicate is 0 or 1
    struct pointer_origin origin;
};

static inline bool facts_vary(const struct value_facts *facts) {
    return facts->span == SPAN_VARYING;
}

static inline bool facts_are_uniform(const struct value_facts *facts, unsigned span) {
    return facts->span >= span && !facts->stride;
}

static inline bool facts_are_constant(const struct value_facts *facts) {
    return facts->low == facts->high;
}

static inline unsigned trailing_zeros(uint64_t value) {
    return value ? (unsigned)__builtin_ctzll(value) : 64;
}

// Low bits that are zero in every thread.
static inline unsigned facts_zero_bits(const struct value_facts *facts) {
    return (unsigned)min_u64(facts->aligned,
                             trailing_zeros((uint64_t)facts->stride | facts->residue));
}

static inline struct value_facts facts_unknown(unsigned bits) {
    int64_t high = bits == 1 ? 1 : (int64_t)low_bits(UINT64_MAX, bits - 1);
    return (struct value_facts){.span = SPAN_VARYING,
                                .slope = __builtin_nanf(""),
                                .low = bits == 1 ? 0 : ~high,
                                .high = high,
                                .origin = {.kind = bits == 64 ? FROM_ANYWHERE : FROM_INTEGER}};
}

// Any value that all threads share.
static inline struct value_facts facts_uniform(unsigned bits) {
    struct value_facts facts = facts_unknown(bits);
    facts.span = SPAN_BLOCK;
    facts.repeats = true;
    return facts;
}

// As `low` and `high` hold it.
static inline int64_t facts_wrap(uint64_t value, unsigned bits) {
    return bits == 1 ? (int64_t)(value & 1) : sign_extend(value, bits);
}

static inline struct value_facts facts_constant(uint64_t value, unsigned bits) {
    int64_t held = facts_wrap(value, bits);
    return (struct value_facts){SPAN_BLOCK, true, 64, .residue = (uint64_t)held, held, held};
}
