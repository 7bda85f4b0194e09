// Where threads part and meet again, block by block.
#include "analysis/rules.h"

#include <stdlib.h>

// The furthest that threads may go from a stretch of blocks, with stubs and without.
struct reach_of_edges {
    uint32_t any, onward;
};

static void extend(struct reach_of_edges *reach, struct reach_of_edges by) {
    reach->any = (uint32_t)max_u64(reach->any, by.any);
    reach->onward = (uint32_t)max_u64(reach->onward, by.onward);
}

static struct reach_of_edges own_reach(const struct ssa_block *block) {
    struct reach_of_edges reach = {0};
    if (!block->successor_count)
        return (struct reach_of_edges){UINT32_MAX, block->is_stub ? 0 : UINT32_MAX};
    for (unsigned i = 0; i < block->successor_count; i++) {
        const struct ssa_block *next = block->successors[i];
        extend(&reach,
               (struct reach_of_edges){next->is_stub ? UINT32_MAX : next->index, next->index});
    }
    return reach;
}

// A block follows its parent if no edge from those between them passes it by.
void control_find_followers(const struct ssa_function *function, struct block_control *control) {
    size_t count = function->blocks.count;
    struct reach_of_edges *subtrees = allocate_zeroed(2 * count, sizeof *subtrees),
                          *so_far = subtrees + count;
    for (size_t b = count; b-- > 0;) {
        const struct ssa_block *block = function->blocks.items[b];
        extend(&subtrees[b], so_far[b] = own_reach(block));
        if (block->parent) extend(&subtrees[block->parent->index], subtrees[b]);
    }
    FOR_EACH_BLOCK (block, function) {
        struct block_control *own = &control[block->index];
        *own = (struct block_control){SPAN_BLOCK, SPAN_BLOCK, SPAN_BLOCK, false, false};
        if (!block->parent) continue;
        struct reach_of_edges *before = &so_far[block->parent->index];
        bool is_plain = !ssa_is_header(block) && !block->is_stub;
        own->follows_parent = is_plain && before->any <= block->index;
        own->follows_but_for_stubs = is_plain && before->onward <= block->index;
        extend(before, subtrees[block->index]);
    }
    free(subtrees);
}

static void lower(uint16_t *span, unsigned to) {
    if (to != SPAN_UNSEEN && to < *span) *span = (uint16_t)to;
}

void control_update(const struct value_analysis *analysis, const struct ssa_block *block) {
    struct block_control *own = &analysis->control[block->index];
    uint16_t filled = SPAN_BLOCK, together = SPAN_BLOCK;
    const struct ssa_block *top = ssa_is_header(block) ? block : block->parent;
    FOR_EACH_POINTER (before, &block->predecessors) {
        if (before->index < top->index) continue;
        if (before->condition) {
            unsigned span = facts_of(analysis, before->condition)->span;
            lower(&filled, span);
            if (!before->successors[before->successors[0] == block]->is_stub)
                lower(&together, span);
        }
        for (; before != top && together > SPAN_VARYING; before = before->parent) {
            lower(&filled, analysis->control[before->index].filled);
            lower(&together, analysis->control[before->index].together);
        }
    }
    if (!own->follows_parent) lower(&own->filled, filled);
    if (!own->follows_but_for_stubs) lower(&own->together, together);
    if (!ssa_is_header(block)) lower(&own->joined, together);
}

static bool brings_only(const struct ssa_instruction *phi, const struct ssa_block *above,
                        const struct ssa_value *value) {
    for (uint32_t i = 0; i < phi->source_count; i++)
        if (ssa_dominates(above, phi->block->predecessors.items[i]) && phi->sources[i] != value)
            return false;
    return !ssa_is_defined_under(above, value);
}

// Where threads part only to bring the same value by either way, the phi cannot tell.
unsigned control_joined_for(const struct value_analysis *analysis,
                            const struct ssa_instruction *phi) {
    enum { MOST_WAYS = 8 };
    const struct ssa_block *block = phi->block;
    uint16_t joined = analysis->control[block->index].joined, span = SPAN_BLOCK;
    if (joined == SPAN_BLOCK || phi->source_count < 3 || phi->source_count > MOST_WAYS)
        return joined;
    for (uint32_t i = 0; i < phi->source_count && span > joined; i++) {
        const struct ssa_block *before = block->predecessors.items[i];
        if (before->loop != block->loop) return joined;
        if (before->condition &&
            (before == block->parent || !brings_only(phi, before, phi->sources[i])))
            lower(&span, facts_of(analysis, before->condition)->span);
        for (; before != block->parent; before = before->parent)
            if (before->parent == block->parent ||
                !brings_only(phi, before->parent, phi->sources[i]))
                lower(&span, analysis->control[before->index].together);
    }
    return (unsigned)max_u64(span, joined);
}

uint16_t *control_accumulate(struct ssa_function *function, const struct value_analysis *analysis,
                             bool counting_stubs) {
    uint16_t *spans = ARENA_NEW(&function->arena, uint16_t, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        const struct block_control *own = &analysis->control[block->index];
        spans[block->index] = counting_stubs ? own->filled : own->together;
        if (block->parent) lower(&spans[block->index], spans[block->parent->index]);
    }
    return spans;
}
