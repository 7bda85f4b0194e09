// The one analysis of values: how each varies over a block's threads, what range it lies in and
// what it points into; and, since each depends on the other, where threads part and meet.
#pragma once

#include "ssa/ssa.h"

// Each span is that of the groups whose threads all do the same.
struct block_control {
    uint16_t filled;   // of the threads that ran its parent, all come here or none
    uint16_t together; // the same, leaving aside those that went into stubs
    uint16_t joined;   // those that come, come by one edge and in one turn
    bool follows_parent, follows_but_for_stubs; // whatever the branches do
};

enum certainty {
    FACTS_SURE,
    // Also what holds for most gangs: that an index is not clamped, that a row does not end, that a
    // bound is far away.
    FACTS_LIKELY,
    // As FACTS_LIKELY, but only where a gang that finds otherwise can start its region again.
    FACTS_GUARDED,
};

struct value_analysis {
    struct value_facts *facts;     // by value
    struct block_control *control; // by block
    struct bitset assumed;         // by value: its facts are a guess, which needs a test
    struct bitset steering;        // by value: a branch depends on it
    uint32_t value_count;
};

// Nothing comes out worse than in `prior`, an earlier analysis or null. FACTS_GUARDED needs a
// FACTS_LIKELY one.
struct value_analysis values_analyse(struct ssa_function *function, enum certainty certainty,
                                     const struct value_analysis *prior,
                                     const struct value_analysis *likely);

static inline const struct value_facts *facts_of(const struct value_analysis *analysis,
                                                 const struct ssa_value *value) {
    return &analysis->facts[value->id];
}

// Within which all of a block's threads are here, or none; `counting_stubs` or leaving them aside.
uint16_t *control_accumulate(struct ssa_function *function, const struct value_analysis *analysis,
                             bool counting_stubs);

// Whether running it a second time could be noticed.
bool ssa_has_effect(const struct ssa_instruction *instruction);
// A load of memory that the kernel could be changing.
bool ssa_loads_mutable(const struct ssa_instruction *instruction);
// Whether its lanes are surely `stride` apart as whole numbers, with no wrap between them.
bool facts_keep_order(const struct value_facts *facts, unsigned bits, bool is_signed);
// The same lanes, in narrower groups.
struct value_facts facts_narrowed(struct value_facts facts, unsigned span);
struct value_facts facts_joined(struct value_facts a, struct value_facts b);
// Gives up on whatever is still moving, so that a walk goes round a loop few times. `changes`
// counts how often it has moved before.
void facts_widen(struct value_facts *facts, const struct value_facts *old, unsigned changes,
                 unsigned bits);
// Of facts and their join with others.
bool facts_are_same(const struct value_facts *a, const struct value_facts *b);
