// How the addresses in a loop of one basic block change from turn to turn.
//
// An affine value changes by the same amount at every turn. One that was widened from 32 bits does
// so unless it wraps, and it cannot wrap back. So if either lies on a line at three turns, of which
// two are neighbours, it does at all the turns between.
#pragma once

#include "ir/kernel.h"

struct induction {
    bool is_foreseen; // pure, and needs only counters and what the loop does not change
    bool is_steady;   // loads global memory at such an address, which is affine or widened
    bool feeds_steady_load;
};

struct loop_inductions {
    struct bitset counters; // the slots to which every turn adds the same amount
    struct induction *instructions;
    unsigned steady_loads;
};

struct loop_inductions inductions_find(struct kernel *kernel, uint32_t header);
