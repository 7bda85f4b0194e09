// A gang that runs alone through a grid-stride loop touches a few cache lines and jumps far ahead,
// which no prefetcher follows. If all take one turn each, memory is read in order.
#include "analysis/frequency.h"
#include "ir/windows.h"
#include "passes/ssa/passes.h"

#include <stdlib.h>

// The values that are multiples of the grid's width.
static struct bitset find_grid_multiples(struct ssa_function *function) {
    struct bitset multiples = bitset_create(&function->arena, function->value_count);
    FOR_EACH_POINTER (leaf, &function->leaf_list)
        if (ssa_is_special(leaf, PTX_SPECIAL_NCTAID_X)) bitset_add(multiples, leaf->id);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            bool scales = ssa_is(instruction, PTX_OP_MUL) || ssa_is(instruction, PTX_OP_SHL) ||
                          ssa_is(instruction, PTX_OP_CVT);
            for (uint32_t i = 0; scales && ssa_result(instruction) && i < instruction->source_count;
                 i++)
                if (bitset_has(multiples, instruction->sources[i]->id))
                    bitset_add(multiples, ssa_result(instruction)->id);
        }
    return multiples;
}

// It must be innermost but for cold code, or a turn is long enough to hide the jumps.
static bool streams_global_memory(const struct ssa_function *function,
                                  const struct value_analysis *likely,
                                  const struct block_frequency *frequencies,
                                  const struct ssa_block *header) {
    bool streams = false;
    for (uint32_t b = header->index; b <= header->last; b++) {
        const struct ssa_block *block = function->blocks.items[b];
        if (block->loop != header && frequencies[b].thread > frequencies[header->index].thread)
            return false;
        FOR_EACH_INSTRUCTION (access, block)
            streams |= ptx_class_of(&access->form) == PTX_CLASS_MEMORY &&
                       !window_of(access->form.space) &&
                       facts_of(likely, access->sources[0])->stride;
    }
    return streams;
}

static enum ssa_cut cut_for_step(const struct ssa_function *function, struct bitset grid_multiples,
                                 const struct linear_form *step, int64_t stride) {
    for (unsigned i = 0; i < step->count; i++)
        if (bitset_has(grid_multiples, step->terms[i].value->id)) return CUT_GRID_TURN;
    int64_t threads = geometry_threads(&function->geometry);
    return threads > SPAN_WIDEST_GANG && !step->count && step->constant / threads / stride > 0
               ? CUT_TURN
               : CUT_NONE;
}

void ssa_interchange_loops(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis likely = values_analyse(function, FACTS_LIKELY, NULL, NULL);
    const struct block_frequency *frequencies = frequencies_estimate(function, &likely);
    struct linear_forms forms = linear_forms_find(function, NULL);
    struct bitset grid_multiples = find_grid_multiples(function);
    FOR_EACH_BLOCK (header, function) {
        if (ssa_free_loop(header) != header || loop_is_ragged(&likely, header) ||
            !streams_global_memory(function, &likely, frequencies, header))
            continue;
        FOR_EACH_INSTRUCTION (phi, header) {
            struct linear_form step;
            if (!ssa_is(phi, PTX_OP_PHI)) break;
            int64_t stride = facts_of(&likely, phi->results[0])->stride;
            if (stride && linear_step_of(&forms, phi, &step))
                header->cut =
                    max_u64(header->cut, cut_for_step(function, grid_multiples, &step, stride));
        }
    }
    ssa_order(function);
}
