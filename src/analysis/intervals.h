// What integer instructions make of ranges of whole numbers, before their results wrap.
#pragma once

#include "ptx/instruction.h"

struct value_range {
    __int128 low, high; // both included
};

struct value_range range_product(struct value_range a, struct value_range b);

// These take the first two sources as the form's type reads them, and a shift's amount as unsigned.
// The form has no modifier that changes its arithmetic, such as .sat.

// Exact for constants. Where there is no rule, wider than any type.
struct value_range range_of_operation(const struct ptx_form *form, struct value_range a,
                                      struct value_range b);
// The source that the result is sure to equal, or -1.
int range_passed_source(enum ptx_opcode opcode, struct value_range a, struct value_range b);

static inline bool range_is_single(struct value_range range) {
    return range.low == range.high;
}
