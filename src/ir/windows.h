// Shared, local and parameter addresses are small offsets. They become generic by adding a window
// that no host pointer can equal.
#pragma once

#include "ptx/instruction.h"

#define WINDOW_BYTES (UINT64_C(1) << 32)

// Zero for global and constant memory, whose addresses are generic already.
static inline uint64_t window_of(enum ptx_space space) {
    switch (space) {
    case PTX_SHARED: return UINT64_C(0xffffa00100000000);
    case PTX_LOCAL: return UINT64_C(0xffffa00200000000);
    case PTX_PARAM: return UINT64_C(0xffffa00300000000);
    default: return 0;
    }
}

static inline enum ptx_space space_of_generic(uint64_t address) {
    uint64_t window = address & ~(WINDOW_BYTES - 1);
    if (window == window_of(PTX_SHARED)) return PTX_SHARED;
    if (window == window_of(PTX_LOCAL)) return PTX_LOCAL;
    return window == window_of(PTX_PARAM) ? PTX_PARAM : PTX_GLOBAL;
}

// In a kernel that uses mapa, a shared address holds its block's rank in the cluster, as on a GPU.
// Loads, stores and atomics take their own rank away first, so that their block's memory starts at
// zero as in any other kernel.
enum { RANK_SHIFT = 24, RANK_BYTES = 1 << RANK_SHIFT };
