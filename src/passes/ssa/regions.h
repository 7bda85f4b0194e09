// The two halves of ssa_part_regions. Private to this folder.
#pragma once

#include "passes/ssa/passes.h"

#define NO_SLOT UINT32_MAX

struct region_parting {
    struct ssa_function *function;
    struct value_analysis sure, likely;
    struct arena scratch;
    uint32_t *slots;        // by value
    struct bitset resident; // by value: a phi that is now nothing but its slot
    struct bitset shares;   // by value: it overwrites the slot of the phi that it goes round to
};

// frames.c
uint32_t parting_add_slot(struct region_parting *parting, const struct ssa_value *value);
// Before any edge is cut.
void parting_share_slots(struct region_parting *parting);
// Afterwards: every value that another region uses is kept and restored, or computed again.
void parting_carry_values(struct region_parting *parting);
