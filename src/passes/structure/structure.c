#include "passes/structure/structure.h"

#include "ir/build.h"

// Each round mends one level of a nest. Only many calls of functions that were not inlined get
// deep.
enum { MOST_ROUNDS = 64 };

static uint32_t add_jump(struct kernel *kernel, uint32_t target, struct ptx_position position) {
    uint32_t block = kernel_add_block(kernel);
    kernel->blocks.items[block]->position = position;
    block_jump(kernel->blocks.items[block], target);
    return block;
}

static bool is_entered_from_outside(const struct kernel *kernel, uint32_t b, uint32_t header) {
    FOR_EACH_ITEM (before, &kernel->blocks.items[b]->predecessors)
        if (*before < header || *before > kernel->blocks.items[header]->loop_end) return true;
    return false;
}

// A new header asks where each thread was going. Returns false if the loop has one entry already.
static bool join_entries(struct kernel *kernel, uint32_t header) {
    uint32_t end = kernel->blocks.items[header]->loop_end;
    LIST_OF(uint32_t) entries = {0};
    for (uint32_t b = header; b <= end; b++)
        if (b == header || is_entered_from_outside(kernel, b, header))
            LIST_PUSH(&kernel->arena, &entries, b);
    if (entries.count == 1) return false;
    struct ptx_position position = kernel->blocks.items[header]->position;
    struct ptx_operand wanted = kernel_add_register(kernel, 32);
    uint32_t dispatch = header;
    for (size_t i = 1; i < entries.count; i++) {
        uint32_t otherwise = dispatch;
        dispatch = add_jump(kernel, 0, position);
        struct basic_block *test = kernel->blocks.items[dispatch];
        struct builder builder = {kernel, &test->instructions, position};
        block_branch(test, build_compare(&builder, PTX_MOD_EQ, wanted, immediate_operand(32, i)),
                     entries.items[i], otherwise);
    }
    for (size_t i = 0; i < entries.count; i++)
        FOR_EACH_ITEM (before, &kernel->blocks.items[entries.items[i]]->predecessors) {
            if (i && *before >= header && *before <= end) continue;
            uint32_t chooser = add_jump(kernel, dispatch, position);
            struct builder builder = {kernel, &kernel->blocks.items[chooser]->instructions,
                                      position};
            build_move(&builder, wanted, immediate_operand(32, i), false);
            block_redirect(kernel->blocks.items[*before], entries.items[i], chooser);
        }
    return true;
}

static bool make_reducible(struct kernel *kernel) {
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        kernel_order(kernel);
        size_t count = kernel->blocks.count;
        for (uint32_t b = 0; b < count; b++)
            if (kernel->blocks.items[b]->loop_end != NO_BLOCK && join_entries(kernel, b))
                b = kernel->blocks.items[b]->loop_end;
        if (kernel->blocks.count == count) return true;
    }
    return false;
}

static void frame_loop(struct kernel *kernel, uint32_t header) {
    const struct basic_block *block = kernel->blocks.items[header];
    struct ptx_position position = kernel->blocks.items[block->loop_end]->position;
    uint32_t way_in = add_jump(kernel, header, position),
             latch = add_jump(kernel, header, position);
    FOR_EACH_ITEM (before, &block->predecessors)
        block_redirect(kernel->blocks.items[*before], header, *before < header ? way_in : latch);
}

// Threads that only exit then do so at once, and nothing has to wait for them.
static void copy_exits(struct kernel *kernel, struct basic_block *block) {
    if (block->terminator == END_BRANCH && block->successors[0] == block->successors[1])
        block_jump(block, block->successors[0]);
    for (unsigned i = 0; i < block_successor_count(block); i++) {
        if (!block_only_exits(kernel->blocks.items[block->successors[i]])) continue;
        block->successors[i] = kernel_add_block(kernel);
        kernel->blocks.items[block->successors[i]]->position = block->position;
    }
}

void kernel_structure(struct kernel *kernel) {
    uint32_t hand_over = kernel_add_hand_over(kernel, 0);
    const struct basic_block *whole = kernel->blocks.items[hand_over];
    kernel_add_hand_overs(kernel);
    if (!make_reducible(kernel)) *kernel->blocks.items[0] = *whole;
    kernel_order(kernel);
    size_t count = kernel->blocks.count;
    for (uint32_t b = 0; b < count; b++)
        if (kernel->blocks.items[b]->loop_end != NO_BLOCK) frame_loop(kernel, b);
    for (uint32_t b = 0; b < count; b++) copy_exits(kernel, kernel->blocks.items[b]);
    kernel_order(kernel);
    kernel_find_liveness(kernel);
}
