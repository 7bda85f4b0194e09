#include "analysis/divergence.h"

struct analysis {
    struct kernel *kernel;
    const struct warp_layout *layout;
    struct divergence *result;
    struct shape *slots;
    bool diverging;
    struct shape *current; // by register: as of the instruction being read
    uint32_t *written_in;  // by register: the pass over a block that set `current`
    uint32_t pass;
    struct shape *sources;
    struct bitset waiting;
    bool changed;
};

struct shape shape_of_register_operand(struct shape held, const struct ptx_operand *operand) {
    if (operand->negated) held.zeros = held.ones = held.limit = 0;
    return shape_plus_offset(held, operand->value, operand->bits);
}

static struct shape operand_shape(const struct analysis *analysis,
                                  const struct ptx_operand *operand) {
    if (operand->kind != PTX_REGISTER)
        return shape_of_invariant(analysis->kernel, analysis->layout, operand);
    uint32_t reg = operand->index;
    struct shape held = analysis->written_in[reg] == analysis->pass
                            ? analysis->current[reg]
                            : analysis->slots[analysis->kernel->registers.items[reg].slot];
    return held.kind == SHAPE_UNSEEN ? held : shape_of_register_operand(held, operand);
}

// Elements that lie further apart than this are gathered.
static bool is_scattered(const struct ptx_form *form, struct shape address) {
    int64_t reach = ptx_type_bits(form->types[0]) / 2 * (int64_t)form->vector;
    return address.kind == SHAPE_VARYING || address.stride > reach || address.stride < -reach;
}

static void read_instruction(struct analysis *analysis, const struct ptx_instruction *instruction,
                             struct vector_work *work) {
    bool all_seen = true;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        analysis->sources[i] = operand_shape(analysis, &instruction->sources[i]);
        all_seen &= analysis->sources[i].kind != SHAPE_UNSEEN;
    }
    struct wrap_guard guard;
    struct shape shape = {0};
    if (all_seen)
        shape = shape_of_results(analysis->kernel, analysis->layout, instruction, analysis->sources,
                                 &guard);
    work->instructions += shape.kind == SHAPE_VARYING;
    if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY)
        work->scattered_accesses += is_scattered(&instruction->form, analysis->sources[0]);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        analysis->current[instruction->results[i].index] = shape;
        analysis->written_in[instruction->results[i].index] = analysis->pass;
    }
}

static void widen_slot(struct analysis *analysis, uint32_t slot, struct shape shape) {
    struct shape old = analysis->slots[slot], joined = shape_join(old, shape);
    if (shapes_are_stored_alike(old, joined) && old.zeros == joined.zeros &&
        old.ones == joined.ones && shape_largest(old) == shape_largest(joined))
        return;
    // A counter would lose its known bits one a pass: keep only its alignment.
    if (old.kind != SHAPE_UNSEEN && joined.kind != SHAPE_VARYING) {
        joined.zeros &= ~(joined.zeros + 1);
        joined.ones = joined.limit = 0;
    }
    analysis->slots[slot] = joined;
    analysis->changed = true;
}

static void publish_results(struct analysis *analysis, uint32_t b,
                            const struct ptx_instruction *instruction) {
    const struct kernel *kernel = analysis->kernel;
    const struct basic_block *block = kernel->blocks.items[b];
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        uint32_t reg = instruction->results[i].index, slot = kernel->registers.items[reg].slot;
        bool needed = false;
        for (unsigned s = 0; s < block_successor_count(block); s++)
            needed |= block_needs(kernel, block->successors[s], reg);
        if (!needed) continue;
        bool contested = analysis->diverging && bitset_has(analysis->result->parked_needs[b], slot);
        widen_slot(analysis, slot, contested ? VARYING_SHAPE : analysis->current[reg]);
    }
}

static void add_to_frontier(struct analysis *analysis, uint32_t b, struct bitset waiting) {
    struct divergence *result = analysis->result;
    for (size_t word = b / 64; word < waiting.word_count; word++) {
        uint64_t added = waiting.words[word] & ~result->frontiers[b].words[word];
        for (; added; added &= added - 1) {
            uint32_t parked = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(added);
            if (parked <= b) continue;
            bitset_add(result->frontiers[b], parked);
            bitset_merge(result->parked_needs[b], analysis->kernel->blocks.items[parked]->live_in);
            analysis->changed = true;
        }
    }
}

// Whichever waiting block runs next, the later ones are its frontier. Lanes on their way to a block
// that only exits never wait there, and no lane is parked when a barrier is passed.
static void spread_frontier(struct analysis *analysis, uint32_t b) {
    const struct kernel *kernel = analysis->kernel;
    const struct basic_block *block = kernel->blocks.items[b];
    if (block->terminator == END_BARRIER) return;
    bool splits = block->terminator == END_BRANCH &&
                  !shape_is_uniform(operand_shape(analysis, &block->condition));
    analysis->result->work[b].splits = splits;
    struct bitset waiting = analysis->waiting;
    unsigned count = block_successor_count(block);
    for (unsigned taken = 0; taken < count; taken++) {
        bitset_clear(waiting);
        bitset_merge(waiting, analysis->result->frontiers[b]);
        for (unsigned s = 0; s < count; s++)
            if ((s == taken || splits) &&
                !block_only_exits(kernel->blocks.items[block->successors[s]]))
                bitset_add(waiting, block->successors[s]);
        if (splits || bitset_next(analysis->result->frontiers[b], 0) <= block->successors[taken])
            bitset_merge(analysis->result->may_wait, waiting);
        FOR_EACH_BIT (next, waiting) add_to_frontier(analysis, next, waiting);
        if (splits) break;
    }
}

static void solve(struct analysis *analysis) {
    const struct kernel *kernel = analysis->kernel;
    do {
        analysis->changed = false;
        for (uint32_t b = 0; b < kernel->blocks.count; b++) {
            const struct basic_block *block = kernel->blocks.items[b];
            analysis->pass++;
            analysis->result->work[b] = (struct vector_work){0};
            FOR_EACH_ITEM (instruction, &block->instructions)
                read_instruction(analysis, instruction, &analysis->result->work[b]);
            if (analysis->diverging) spread_frontier(analysis, b);
            FOR_EACH_ITEM (instruction, &block->instructions)
                publish_results(analysis, b, instruction);
        }
    } while (analysis->changed);
}

static uint32_t most_sources(const struct kernel *kernel) {
    uint32_t most = 0;
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            if (instruction->source_count > most) most = instruction->source_count;
    return most;
}

struct divergence divergence_analyse(struct kernel *kernel, const struct warp_layout *layout) {
    struct arena *arena = &kernel->arena;
    size_t blocks = kernel->blocks.count, slots = kernel->slotted.count;
    struct divergence result = {.converged = ARENA_NEW(arena, struct shape, slots),
                                .work = ARENA_NEW(arena, struct vector_work, blocks),
                                .may_wait = bitset_create(arena, blocks),
                                .frontiers = ARENA_NEW(arena, struct bitset, blocks),
                                .parked_needs = ARENA_NEW(arena, struct bitset, blocks)};
    for (size_t b = 0; b < blocks; b++) {
        result.frontiers[b] = bitset_create(arena, blocks);
        result.parked_needs[b] = bitset_create(arena, slots);
    }
    struct analysis analysis = {
        .kernel = kernel,
        .layout = layout,
        .result = &result,
        .slots = result.converged,
        .current = ARENA_NEW(arena, struct shape, kernel->registers.count),
        .written_in = ARENA_NEW(arena, uint32_t, kernel->registers.count),
        .sources = ARENA_NEW(arena, struct shape, most_sources(kernel)),
        .waiting = bitset_create(arena, blocks),
    };
    solve(&analysis);
    analysis.slots = result.diverged =
        arena_copy(arena, result.converged, slots, sizeof(struct shape));
    analysis.diverging = true;
    solve(&analysis);
    return result;
}
