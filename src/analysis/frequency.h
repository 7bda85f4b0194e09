// A guess at how often each block runs, for each time that its region does.
#pragma once

#include "analysis/values.h"

struct block_frequency {
    float thread; // for one thread
    float gang;   // for threads in step, which take both ways of a branch and the longest loop
    bool is_cold;
};

// By block.
struct block_frequency *frequencies_estimate(struct ssa_function *function,
                                             const struct value_analysis *likely);

// Whether the threads of a warp are likely to leave this loop at very different times.
static inline bool loop_is_ragged(const struct value_analysis *likely,
                                  const struct ssa_block *header) {
    return likely->control[header->index].filled < SPAN_NARROWEST;
}
