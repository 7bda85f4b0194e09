// Which tier a launch's blocks ran in, and what the fast tier left to slower code.
#pragma once

#include "abi/kernel.h"

#include <stdatomic.h>

enum account_cause {
    CAUSE_HAND_OVER,   // a block fell back, as some threads waited for others that were elsewhere
    CAUSE_ACCESS,      // the engine made a warp's access
    CAUSE_INSTRUCTION, // the engine ran a warp's instruction
};

// Start it zeroed. Workers add to it at once.
struct launch_account {
    const struct abi_kernel *fast; // null if no block ran in the fast tier
    const char *why_general;       // null if the launch started in the fast tier
    uint64_t compile_ns;
    uint64_t fast_blocks; // by where they started
    _Atomic uint64_t general_blocks;

    _Atomic uint64_t totals[CAUSE_INSTRUCTION + 1];

    // The first places to be met. Any more count in the totals alone.
    struct account_entry {
        const struct abi_location *_Atomic location; // in `fast`
        const struct abi_site *_Atomic site;         // null for a block that fell back
        _Atomic enum account_cause cause;
        _Atomic uint64_t count;
    } entries[64];
};
