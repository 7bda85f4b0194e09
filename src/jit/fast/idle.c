// Finds what only a block's first threads do, as in a tree of sums, so that the rest need not run.
#include "jit/fast/gang.h"

static bool is_one_for_block(const struct fast_kernel *kernel, const struct ssa_value *value) {
    return facts_are_uniform(facts_of(&kernel->sure, value), SPAN_BLOCK);
}

// The way that only the block's first threads take, as at tid < half; or null.
static const struct ssa_block *way_of_first_threads(const struct fast_kernel *kernel,
                                                    const struct ssa_block *block) {
    const struct ssa_instruction *test = block->condition ? block->condition->definition : NULL;
    struct ssa_comparison comparison = ssa_comparison_of(test);
    if (!comparison.relation || block->loop) return NULL;
    bool swaps = is_one_for_block(kernel, test->sources[0]);
    const struct value_facts *index = facts_of(&kernel->sure, test->sources[swaps]),
                             *bound = facts_of(&kernel->sure, test->sources[!swaps]);
    if (index->span < SPAN_BLOCK || index->stride <= 0 || !facts_are_uniform(bound, SPAN_BLOCK) ||
        !facts_keep_order(index, test->sources[0]->bits, comparison.is_signed))
        return NULL;
    bool is_equality = comparison.relation <= PTX_MOD_NE;
    if (is_equality && bound->high > index->low) return NULL;
    const struct ssa_block *way =
        block->successors[is_equality ? comparison.relation == PTX_MOD_NE
                                      : (comparison.relation >= PTX_MOD_GT) != swaps];
    return way->predecessors.count == 1 ? way : NULL;
}

static bool instruction_is_idle(const struct fast_kernel *kernel,
                                const struct ssa_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_PHI:
    case PTX_OP_RESTORE:
    case PTX_OP_ENTERED:
    case PTX_OP_ELSEWHERE:
    case PTX_OP_COUNTED: return true;
    case PTX_OP_ENTER: return !ptx_has(&instruction->form, PTX_MOD_MASK);
    case PTX_OP_KEEP: return kernel->function->slots.items[instruction->number].sure.repeats;
    case PTX_OP_LOCATE: return is_one_for_block(kernel, instruction->results[0]);
    case PTX_OP_LD:
        return is_one_for_block(kernel, instruction->sources[0]) &&
               instruction->form.space != PTX_LOCAL && instruction->form.space != PTX_GENERIC;
    default: return ptx_class_of(&instruction->form) == PTX_CLASS_PURE;
    }
}

bool block_is_idle(const struct fast_kernel *kernel, const struct ssa_block *block) {
    if (block->parent && way_of_first_threads(kernel, block->parent) == block) return false;
    FOR_EACH_INSTRUCTION (instruction, block)
        if (!instruction_is_idle(kernel, instruction)) return false;
    return !block->condition || is_one_for_block(kernel, block->condition) ||
           way_of_first_threads(kernel, block);
}

unsigned most_threads_entering(const struct fast_kernel *kernel, const struct ssa_block *block) {
    if (!block->parent || way_of_first_threads(kernel, block->parent) != block)
        return ABI_MAX_THREADS;
    const struct ssa_instruction *test = block->parent->condition->definition;
    enum ptx_modifier relation = ssa_comparison_of(test).relation;
    if (relation <= PTX_MOD_NE) return 1;
    bool swaps = is_one_for_block(kernel, test->sources[0]),
         includes_bound = (relation == PTX_MOD_LE || relation == PTX_MOD_GT) != swaps;
    const struct value_facts *index = facts_of(&kernel->sure, test->sources[swaps]),
                             *bound = facts_of(&kernel->sure, test->sources[!swaps]);
    if (index->low < 0 || bound->low < 0 || bound->high < index->low || bound->high > INT32_MAX)
        return ABI_MAX_THREADS;
    return (unsigned)min_u64(
        divide_up((uint64_t)(bound->high - index->low + includes_bound), (uint64_t)index->stride),
        ABI_MAX_THREADS);
}
