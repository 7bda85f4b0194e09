// Gives a flat kernel the structure that the SSA form needs. The general tier runs it as it was.
#pragma once

#include "ir/kernel.h"

static inline void block_redirect(struct basic_block *from, uint32_t old, uint32_t new) {
    for (unsigned i = 0; i < block_successor_count(from); i++)
        if (from->successors[i] == old) from->successors[i] = new;
}

// The kernel must be prepared for running.
void kernel_structure(struct kernel *kernel);

// hand_overs.c: wherever threads may have to wait for others that the fast tier would run later.
void kernel_add_hand_overs(struct kernel *kernel);
// A block that gives its threads to the general tier, at the start of one of that tier's blocks.
uint32_t kernel_add_hand_over(struct kernel *kernel, uint32_t block);

// waits.c: whether a loop may go round until another thread, or time, lets it end.
bool loop_waits(const struct kernel *kernel, uint32_t header);
