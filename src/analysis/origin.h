// Which variable or kernel argument an address comes from, so that an access that lands far away
// can still be blamed on the right array.
#pragma once

#include "ir/kernel.h"

struct origin {
    enum { ORIGIN_UNSEEN, ORIGIN_NONE, ORIGIN_ARGUMENT, ORIGIN_VARIABLE, ORIGIN_MIXED } kind;
    uint32_t index; // of the kernel's variable, or the argument's offset
};

// By register.
struct origin *origins_find(struct kernel *kernel);
struct origin origin_of(const struct origin *origins, const struct ptx_operand *operand);
