#include "analysis/frequency.h"

#include <math.h>

enum { TURNS = 8, COLDNESS = 256 };

enum guess { NO_GUESS, SELDOM_TRUE, SELDOM_FALSE };

static enum guess opposite(enum guess guess) {
    return guess == NO_GUESS ? NO_GUESS : guess == SELDOM_TRUE ? SELDOM_FALSE : SELDOM_TRUE;
}

static double real_constant_of(const struct ssa_value *value) {
    union {
        int64_t bits;
        float narrow;
        double wide;
    } constant = {value->leaf.value};
    return !ssa_is_constant(value) ? 0 : value->bits == 32 ? constant.narrow : constant.wide;
}

// Reals are seldom equal, huge or NaN: CUDA's math functions test for that before their slow paths.
static enum guess guess_of(const struct ssa_value *condition) {
    const struct ssa_instruction *test = condition->definition;
    if (ssa_is(test, PTX_OP_XOR) && ssa_is_constant(test->sources[1]))
        return opposite(guess_of(test->sources[0]));
    if (!ssa_is(test, PTX_OP_SETP) || test->source_count != 2 || test->results[0] != condition ||
        (test->form.types[0] != PTX_F32 && test->form.types[0] != PTX_F64))
        return NO_GUESS;
    bool is_huge = real_constant_of(test->sources[1]) >= 1e5;
    switch (test->form.modifiers[0]) {
    case PTX_MOD_EQ:
    case PTX_MOD_EQU:
    case PTX_MOD_UNORDERED: return SELDOM_TRUE;
    case PTX_MOD_NE:
    case PTX_MOD_NEU:
    case PTX_MOD_NUM: return SELDOM_FALSE;
    case PTX_MOD_LT:
    case PTX_MOD_LE:
    case PTX_MOD_LTU:
    case PTX_MOD_LEU: return is_huge ? SELDOM_FALSE : NO_GUESS;
    default: return is_huge ? SELDOM_TRUE : NO_GUESS;
    }
}

static bool is_cold(const struct ssa_block *block) {
    FOR_EACH_INSTRUCTION (instruction, block)
        if (ssa_is(instruction, PTX_OP_HAND_OVER) || ssa_is(instruction, PTX_OP_TRAP) ||
            ssa_is(instruction, PTX_OP_ASSERTFAIL))
            return true;
    const struct ssa_block *before = block->predecessors.count == 1 ? block->parent : NULL;
    return before && before->condition && before->loop == block->loop &&
           guess_of(before->condition) ==
               (before->successors[0] == block ? SELDOM_TRUE : SELDOM_FALSE);
}

enum { HAS_COUNTER = 1, HAS_LOADED_BOUND = 2 };

static unsigned ingredients_of(const struct value_analysis *likely, const struct ssa_block *header,
                               const struct ssa_value *value, unsigned depth) {
    const struct ssa_instruction *definition = value->definition;
    if (!definition || !depth) return 0;
    unsigned found = 0, count = definition->source_count;
    switch (definition->form.opcode) {
    case PTX_OP_LD:
    case PTX_OP_RESTORE:
        return value->bits >= 32 && !ptx_type_is_float(definition->form.types[0]) &&
                       facts_vary(facts_of(likely, value))
                   ? HAS_LOADED_BOUND
                   : 0;
    case PTX_OP_PHI:
        if (definition->block != header) break;
        if (ssa_is(definition->sources[1]->definition, PTX_OP_ADD) &&
            ssa_is_constant(definition->sources[1]->definition->sources[1]))
            found = HAS_COUNTER;
        count = 1;
        break;
    case PTX_OP_SETP:
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_AND:
    case PTX_OP_MAX:
    case PTX_OP_MIN:
    case PTX_OP_CVT: break;
    default: return 0;
    }
    for (uint32_t i = 0; i < count; i++)
        found |= ingredients_of(likely, header, definition->sources[i], depth - 1);
    return found;
}

// How much longer than the average a gang's longest thread goes round. Counts that come from
// memory, such as those of a sparse matrix's rows, differ most.
static float raggedness(const struct value_analysis *likely, const struct ssa_block *header) {
    enum { DEEPEST = 9 };
    if (!loop_is_ragged(likely, header)) return 1;
    const struct ssa_block *last = header->predecessors.items[1]->predecessors.items[0];
    return last->condition && ingredients_of(likely, header, last->condition, DEEPEST) ==
                                  (HAS_COUNTER | HAS_LOADED_BOUND)
               ? 4
               : 1.25F;
}

static struct block_frequency beside_parent(const struct value_analysis *likely,
                                            const struct ssa_block *block) {
    const struct block_control *control = &likely->control[block->index];
    if (ssa_is_header(block))
        return (struct block_frequency){TURNS, TURNS * raggedness(likely, block), false};
    if (control->follows_but_for_stubs || (block->loop && block->loop->last == block->index))
        return (struct block_frequency){1, 1, false};
    if (is_cold(block)) return (struct block_frequency){1.0F / COLDNESS, 1.0F / COLDNESS, true};
    if (block->is_stub && block->loop)
        return (struct block_frequency){1.0F / TURNS, 1.0F / TURNS, false};
    return (struct block_frequency){0.5F, control->filled < SPAN_NARROWEST ? 1 : 0.5F, false};
}

struct block_frequency *frequencies_estimate(struct ssa_function *function,
                                             const struct value_analysis *likely) {
    struct block_frequency *all =
        ARENA_NEW(&function->arena, struct block_frequency, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        struct block_frequency *own = &all[block->index];
        *own = (struct block_frequency){1, 1, false};
        if (!block->parent) continue;
        const struct block_frequency *parent = &all[block->parent->index];
        *own = beside_parent(likely, block);
        own->thread = fminf(own->thread * parent->thread, 1e12F);
        own->gang = fminf(own->gang * parent->gang, 1e12F);
    }
    return all;
}
