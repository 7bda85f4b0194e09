// Starts new blocks where a warp may have to stop and be taken up again.
#include "ir/build.h"
#include "passes/passes.h"

void kernel_split(struct kernel *kernel, bool at_barriers) {
    // The rest of a block that is cut joins the list, and has its turn later.
    for (uint32_t b = 0; b < kernel->blocks.count; b++) {
        struct basic_block *block = kernel->blocks.items[b];
        const struct instruction_list *list = &block->instructions;
        size_t i = 1;
        while (i < list->count && ptx_class_of(&list->items[i].form) != PTX_CLASS_WARP) i++;
        if (i > list->count) continue;
        if (i == list->count && !(at_barriers && block->terminator == END_BARRIER)) continue;
        struct ptx_position position = list->items[i - 1].position;
        kernel_cut_block(kernel, b, i);
        block->position = position;
    }
}
