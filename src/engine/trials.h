// Chooses by the clock between the two ways in which a kernel may run some regions: in gangs,
// or one thread at a time. Which is quicker depends on the data. Now and then a worker runs one
// block in each way.
#pragma once

#include "cache/cache.h"

// One worker's part.
struct rival_trial {
    uint32_t rest;     // blocks until the next
    bool takes_rival;  // this block does
    uint64_t start_ns; // of this block, if it is timed
    double first_cost; // if the trial's first block has run
};

static inline void trial_abandon(struct rival_trial *trial, const struct compiled_kernel *kernel) {
    *trial = (struct rival_trial){.rest = kernel->trials ? trial->rest : 1};
}

// Returns whether the block that starts now takes the rival code.
bool trial_start(struct rival_trial *trial, const struct compiled_kernel *kernel);
void trial_end(struct rival_trial *trial, const struct compiled_kernel *kernel, uint32_t threads);
