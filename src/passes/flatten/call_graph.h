// Who calls whom, and which functions are copied into their callers.
#pragma once

#include "ptx/reach.h"

struct call_node {
    LIST_OF(uint32_t) callees; // once for each call
    uint32_t cycle;            // functions that can reach one another share this number
    bool recursive;
    bool shared; // has one body that its callers branch to
};

// Indexed like the program's functions.
struct call_node *call_graph_build(struct arena *arena, const struct ptx_program *program,
                                   const struct ptx_reach *reach);

// Whether the call passes and expects what the function takes and gives.
bool call_fits(const struct ptx_program *program, const struct ptx_instruction *call,
               const struct ptx_function *function);
