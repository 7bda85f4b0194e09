// LLVM's register allocator takes time that grows with the square of a function's blocks.
#include "passes/ssa/passes.h"

enum { MOST_BLOCKS = 256 };

void ssa_split_regions(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    const struct ssa_block *first = function->blocks.items[0];
    FOR_EACH_BLOCK (block, function) {
        if (block->region != first->region) first = block;
        bool leads_to_all = block->last + 1 == function->blocks.count;
        if (block->index - first->index < MOST_BLOCKS || !leads_to_all || block->is_stub ||
            ssa_free_loop(block) || function->blocks.count - block->index < MOST_BLOCKS / 2)
            continue;
        block->cut = CUT_LENGTH;
        first = block;
    }
    ssa_order(function);
}
