// A barrier object in shared memory. PTX leaves its eight bytes opaque, so the layout is Heddle's.
#pragma once

#include "engine/instruction.h"

// An arrival's token is the object as it was before.
union mbarrier {
    uint64_t bits;
    struct {
        uint64_t expected : 20;    // arrivals in each phase
        uint64_t pending : 20;     // arrivals that this phase still lacks
        int64_t transactions : 22; // bytes announced, less bytes copied
        uint64_t phase : 1;
    };
};

// Counts the bytes of a finished bulk copy.
void mbarrier_complete_copy(const struct warp_call *call, unsigned lane, uint64_t address,
                            uint32_t bytes);
