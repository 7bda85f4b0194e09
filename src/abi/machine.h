// The traced tier's guess at the machine code that ptxas makes of a kernel, for the cost model.
#pragma once

#include "abi/site.h"

#include <stdlib.h>

// How a step takes part in a warp's schedule, beyond waiting for its sources.
enum abi_step_kind {
    STEP_COMPUTE,
    STEP_SUBROUTINE, // branches inside, as a division does, so nothing overlaps it
    STEP_LOAD,       // of any space, or a texture fetch; its site says what it cost
    STEP_STORE,
    STEP_ATOMIC,
    STEP_COPY, // asynchronous
    STEP_COMMIT,
    STEP_WAIT, // for all but the latest `width` groups of copies
};

// Machine instructions of one warp. All but the first field count some of the first again.
struct abi_machine_work {
    float issues;
    float floats;
    float integers; // of the half-rate pipe: logic, shifts, comparisons, integer products
    float doubles;
    float specials; // reciprocals, exponentials, conversions and bit counts
    float shuffles;
    float stack;  // pushes and pops of a recursive call
    float tensor; // operations, scaled to what halves would cost
};

// A PTX instruction, or the end of a basic block.
struct abi_step {
    struct abi_machine_work work;
    uint32_t operands; // where its sources, then its results, lie among the kernel's step_operands
    uint8_t source_count, result_count;
    uint16_t latency;   // cycles, apart from memory's
    int32_t site;       // or -1
    uint8_t kind;       // enum abi_step_kind
    uint8_t width;      // of a shared access that takes in its neighbours, the bytes of all; or 0
    bool merged;        // a wider access does its work
    bool passes_stores; // a load that ptxas may move up past them
};

// A basic block's steps. ptxas orders instructions freely within a region, and no further.
struct abi_schedule {
    uint32_t first_step, step_count;
    uint32_t live_words;  // the most 32-bit values alive in it
    uint32_t region_runs; // a region ends after every so many runs of it; 0 if none does
};

// Of one warp's matrix product: twice the product of the numbers in a shape such as .m16n8k16.
// Zero for any other instruction.
static inline uint64_t tensor_operations_of(const struct ptx_form *form) {
    if (form->opcode == PTX_OP_WGMMA)
        return UINT64_C(2) * 16 * 8 * form->n_tiles * 8 * form->k_tiles;
    if (form->opcode != PTX_OP_MMA && !(form->opcode == PTX_OP_WMMA && ptx_has(form, PTX_MOD_MMA)))
        return 0;
    for (size_t i = 0; i < COUNT_OF(form->modifiers) && form->modifiers[i]; i++) {
        char *rest = (char *)ptx_modifier_name(form->modifiers[i]);
        uint64_t operations = 2;
        for (const char *axis = "mnk"; *axis && operations; axis++)
            operations = *rest == *axis ? operations * strtoul(rest + 1, &rest, 10) : 0;
        if (operations) return operations;
    }
    return 0;
}
