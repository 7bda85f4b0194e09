// What one kernel can reach: the functions that it may call and the shared memory that they use.
#pragma once

#include "ptx/program.h"

// As on sm_80 and later, a block's first kilobyte of shared addresses belongs to the system.
enum { PTX_RESERVED_SHARED_BYTES = 1024 };

struct ptx_shared_slot {
    uint32_t variable;
    uint32_t address; // a dynamic array follows the static ones, at its own alignment
};

struct ptx_reach {
    LIST_OF(uint32_t) functions; // defined functions, bodies parsed; the kernel comes first
    // Those of them that fit an indirect call, and whose address the program takes.
    LIST_OF(uint32_t) indirect_targets;
    LIST_OF(struct ptx_shared_slot) shared;
    uint32_t static_shared_bytes; // as ptxas counts them
    uint32_t dynamic_shared_address;
    bool maps_ranks; // makes addresses in other blocks of its cluster
};

// The result lives in the program's arena.
const struct ptx_reach *ptx_reach_of(struct ptx_program *program, struct ptx_function *kernel,
                                     struct error *error);
