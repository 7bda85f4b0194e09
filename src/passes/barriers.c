// The fast tier knows barrier 0. A kernel whose barriers all have one other number, and wait for
// the whole block, means the same by that.
#include "passes/passes.h"

void kernel_renumber_barriers(struct kernel *kernel) {
    int64_t number = -1;
    FOR_EACH_ITEM (item, &kernel->blocks) {
        const struct ptx_instruction *barrier = &(*item)->barrier;
        if ((*item)->terminator != END_BARRIER) continue;
        if (barrier->sources->kind != PTX_IMMEDIATE ||
            (number >= 0 && barrier->sources->value != number))
            return;
        number = barrier->sources->value;
    }
    FOR_EACH_ITEM (item, &kernel->blocks)
        if ((*item)->terminator == END_BARRIER && number < 16) (*item)->barrier.sources->value = 0;
}
