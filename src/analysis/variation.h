// How much a register differs between neighbouring threads, whatever the block's shape.
#pragma once

#include "ir/kernel.h"

enum variation {
    VARIES_NOT,
    VARIES_SMOOTHLY,    // by arithmetic on the thread's indices, so most warps branch on it as one
    VARIES_ERRATICALLY, // by the data, or by the low bits of an index
};

// By register, in the kernel's arena.
uint8_t *kernel_find_variation(struct kernel *kernel);

static inline enum variation variation_of(const uint8_t *variation,
                                          const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return variation[operand->index];
    bool is_own =
        operand->kind == PTX_SPECIAL &&
        (operand->index <= PTX_SPECIAL_TID_Z || operand->index == PTX_SPECIAL_LANEID ||
         (operand->index >= PTX_SPECIAL_LANEMASK_EQ && operand->index <= PTX_SPECIAL_LANEMASK_GT));
    return is_own ? VARIES_SMOOTHLY : VARIES_NOT;
}
