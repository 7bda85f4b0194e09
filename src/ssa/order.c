// Finds the loops, the tree and the regions, and lays the blocks out by them.
#include "ssa/ssa.h"

#include <stdlib.h>

// Until the tree is known, a header's `last` is that of its loop.
static void find_loops(const struct ssa_block_list *blocks) {
    for (uint32_t b = 0; b < blocks->count; b++) blocks->items[b]->index = b;
    struct ssa_block_list nest = {0};
    FOR_EACH_POINTER (block, blocks) {
        while (nest.count && nest.items[nest.count - 1]->last < block->index) nest.count--;
        FOR_EACH_POINTER (before, &block->predecessors) {
            if (before->index < block->index) continue;
            block->last = before->index;
            LIST_PUSH(NULL, &nest, block);
        }
        block->loop = nest.count ? nest.items[nest.count - 1] : NULL;
    }
    free((void *)nest.items);
}

static struct ssa_block *find_parent(const struct ssa_block *block) {
    struct ssa_block *parent = NULL;
    FOR_EACH_POINTER (predecessor, &block->predecessors) {
        struct ssa_block *before = predecessor;
        if (before->index >= block->index) continue;
        while (before->loop && before->loop->last < block->index) before = before->loop->parent;
        while (parent && parent != before) {
            struct ssa_block **later = parent->index > before->index ? &parent : &before;
            *later = (*later)->parent;
        }
        parent = before;
    }
    return parent;
}

static void place_stubs(struct ssa_function *function, struct ssa_block *block) {
    for (unsigned i = 0, placed = 0; i < block->successor_count; i++) {
        struct ssa_block *stub = block->successors[i];
        if (!stub->is_stub) continue;
        stub->index = stub->last = block->index + ++placed;
        stub->parent = block;
        stub->loop = block->loop;
        function->blocks.items[stub->index] = stub;
    }
}

static uint32_t size_with_stubs(const struct ssa_block *block) {
    uint32_t size = 1;
    for (unsigned i = 0; i < block->successor_count; i++) size += block->successors[i]->is_stub;
    return size;
}

// Children keep their order, which is the general tier's.
static void lay_out(struct ssa_function *function, const struct ssa_block_list *blocks) {
    uint32_t *sizes = allocate_zeroed(blocks->count, sizeof *sizes), total = 0;
    for (size_t b = blocks->count; b-- > 0;) {
        const struct ssa_block *block = blocks->items[b];
        sizes[b] += size_with_stubs(block);
        if (block->parent) sizes[block->parent->index] += sizes[b];
    }
    for (size_t b = 0; b < blocks->count; b++) {
        struct ssa_block *block = blocks->items[b];
        // A parent's `last` moves on as its children are placed.
        block->index = block->parent ? block->parent->last + 1 : total;
        if (block->parent)
            block->parent->last += sizes[b];
        else
            total += sizes[b];
        block->last = block->index + size_with_stubs(block) - 1;
        function->blocks.items[block->index] = block;
        place_stubs(function, block);
    }
    function->blocks.count = total;
    free(sizes);
}

static void number_regions(struct ssa_function *function) {
    FOR_EACH_BLOCK (block, function) {
        block->loop_has_cut = false;
        for (struct ssa_block *loop = block->cut ? block->loop : NULL; loop && !loop->loop_has_cut;
             loop = loop->parent->loop)
            loop->loop_has_cut = true;
    }
    const struct ssa_block *previous = NULL;
    function->region_count = 0;
    FOR_EACH_BLOCK (block, function) {
        bool follows_cut_loop = previous && previous->loop && previous->loop->loop_has_cut &&
                                previous->loop->last == previous->index;
        function->region_count +=
            !block->parent || block->cut || block->loop_has_cut || follows_cut_loop;
        block->region = function->region_count - 1;
        previous = block;
    }
}

void ssa_order(struct ssa_function *function) {
    struct ssa_block_list blocks = {0};
    FOR_EACH_BLOCK (block, function)
        if (!block->is_stub) LIST_PUSH(NULL, &blocks, block);
    find_loops(&blocks);
    FOR_EACH_POINTER (block, &blocks) block->parent = find_parent(block);
    lay_out(function, &blocks);
    number_regions(function);
    free((void *)blocks.items);
}
