// Finds the facts of every value in one walk, which goes round each loop until its phis hold still.
#include "analysis/rules.h"
#include "ir/effects.h"

#include <math.h>
#include <stdlib.h>

// What has come before in a region, or may have in an earlier turn of a loop.
struct region_history {
    uint8_t written; // a bit for each enum ptx_space
    bool has_polled, has_effect;
};

struct analyser {
    struct ssa_function *function;
    struct value_analysis found;
    enum certainty certainty;
    const struct value_analysis *prior, *likely;
    struct arena scratch;
    struct region_history *histories; // by an instruction's first result
    struct bitset addressing, ending; // by value: an address depends on it; a loop ends by it
    uint8_t *changes;                 // by a header's phi
    bool has_cuts;
};

bool ssa_has_effect(const struct ssa_instruction *instruction) {
    switch (instruction->form.opcode) {
    case PTX_OP_HAND_OVER:
    case PTX_OP_RETIRE:
    case PTX_OP_COUNT:
    case PTX_OP_ENTER: return true;
    case PTX_OP_KEEP: return ptx_has(&instruction->form, PTX_MOD_UPDATE);
    default:
        return ptx_class_of(&instruction->form) != PTX_CLASS_HINT &&
               instruction_has_effect(&(struct ptx_instruction){.form = instruction->form});
    }
}

bool ssa_loads_mutable(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    return form->opcode == PTX_OP_LD && form->space != PTX_CONST && form->space != PTX_PARAM &&
           !ptx_has(form, PTX_MOD_NC);
}

static void remember(struct region_history *history, const struct ssa_instruction *instruction,
                     bool counts_effects) {
    const struct ptx_form *form = &instruction->form;
    bool has_effect = ssa_has_effect(instruction);
    history->has_effect |= has_effect && counts_effects;
    history->has_polled |= form->opcode == PTX_OP_ATOM
                               ? instruction->result_count && instruction->results[0]
                               : instruction_polls(&(struct ptx_instruction){.form = *form}) &&
                                     form->space != PTX_SHARED;
    if (!has_effect || ptx_class_of(form) == PTX_CLASS_HINT) return;
    bool is_named = ptx_class_of(form) == PTX_CLASS_MEMORY && form->space != PTX_GENERIC;
    history->written |= is_named ? 1U << form->space | 1U << PTX_GENERIC : UINT8_MAX;
}

// Nothing runs after a stub that a whole gang takes.
static bool effects_count(const struct analyser *analyser, const struct ssa_block *block) {
    return !block->is_stub || !analyser->likely ||
           facts_of(analyser->likely, block->parent->condition)->span < SPAN_WIDEST_GANG;
}

static void find_histories(struct analyser *analyser) {
    struct ssa_block *const *blocks = analyser->function->blocks.items;
    struct region_history history = {0};
    FOR_EACH_BLOCK (block, analyser->function) {
        analyser->has_cuts |= block->cut != CUT_NONE;
        if (block->index && block->region != blocks[block->index - 1]->region)
            history = (struct region_history){0};
        bool starts_nest = ssa_free_loop(block) && ssa_free_nest(block) == block;
        for (uint32_t b = block->index; starts_nest && b <= block->last; b++)
            FOR_EACH_INSTRUCTION (instruction, blocks[b])
                remember(&history, instruction, effects_count(analyser, blocks[b]));
        FOR_EACH_INSTRUCTION (instruction, block) {
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i])
                    analyser->histories[instruction->results[i]->id] = history;
            remember(&history, instruction, effects_count(analyser, block));
        }
    }
}

static void mark_with_sources(struct bitset marked, struct ssa_value *value, bool only_predicates) {
    LIST_OF(struct ssa_value *) pending = {0};
    LIST_PUSH(NULL, &pending, value);
    while (pending.count) {
        value = pending.items[--pending.count];
        if (bitset_has(marked, value->id) || (only_predicates && value->bits > 1)) continue;
        bitset_add(marked, value->id);
        const struct ssa_instruction *definition = value->definition;
        bool is_computed = definition && (ptx_class_of(&definition->form) == PTX_CLASS_PURE ||
                                          ptx_class_of(&definition->form) == PTX_CLASS_HINT);
        for (uint32_t i = 0; is_computed && i < definition->source_count; i++)
            LIST_PUSH(NULL, &pending, definition->sources[i]);
    }
    free((void *)pending.items);
}

static void find_uses(struct analyser *analyser) {
    FOR_EACH_BLOCK (block, analyser->function) {
        FOR_EACH_INSTRUCTION (instruction, block)
            if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY)
                mark_with_sources(analyser->addressing, instruction->sources[0], false);
        if (!block->condition) continue;
        mark_with_sources(analyser->found.steering, block->condition, false);
        for (unsigned i = 0; ssa_free_loop(block) && i < block->successor_count; i++)
            if (block->successors[i]->is_stub || !ssa_dominates(block->loop, block->successors[i]))
                mark_with_sources(analyser->ending, block->condition, true);
    }
}

static struct value_facts alike(const struct analyser *analyser,
                                const struct ssa_instruction *instruction, uint32_t first,
                                unsigned bits) {
    struct value_facts facts = facts_uniform(bits);
    for (uint32_t i = first; i < instruction->source_count; i++)
        facts = facts_alike(facts, facts_of(&analyser->found, instruction->sources[i]));
    return facts;
}

static struct value_facts within(struct value_facts facts, unsigned span) {
    facts = facts_narrowed(facts, span);
    facts.repeats = false;
    return facts;
}

// Gangs load at different times. What they keep for later regions must be the same for all of them
// unless the program races, and so must their way through the regions even then.
static struct value_facts of_load(const struct analyser *analyser,
                                  const struct ssa_instruction *load,
                                  const struct ssa_value *result) {
    const struct ptx_form *form = &load->form;
    struct value_facts facts = alike(analyser, load, 0, result->bits);
    struct pointer_origin origin = facts_of(&analyser->found, load->sources[0])->origin;
    bool may_be_local =
        form->space == PTX_GENERIC && analyser->function->has_windows &&
        (origin.kind == FROM_WINDOW ? origin.index == PTX_LOCAL
                                    : origin.kind == FROM_ANYWHERE || origin.kind == FROM_INTEGER);
    if (form->space == PTX_LOCAL || may_be_local) return facts_unknown(result->bits);
    if (!analyser->has_cuts || !ssa_loads_mutable(load)) return facts;
    struct region_history history = analyser->histories[result->id];
    if (history.has_polled && analyser->certainty == FACTS_SURE) return facts_unknown(result->bits);
    bool can_load_once = !(history.written >> form->space & 1) && !ssa_free_loop(load->block);
    return can_load_once || !bitset_has(analyser->found.steering, result->id)
               ? facts
               : within(facts, SPAN_WIDEST_GANG);
}

static struct value_facts of_shuffle(const struct analyser *analyser,
                                     const struct ssa_instruction *shuffle, unsigned bits) {
    const struct value_facts *limits = facts_of(&analyser->found, shuffle->sources[2]);
    bool is_broadcast = ptx_has(&shuffle->form, PTX_MOD_IDX) && facts_are_constant(limits) &&
                        limits->low == SPAN_WARP - 1;
    struct value_facts facts = alike(analyser, shuffle, 1, bits);
    return within(facts, is_broadcast && facts.span >= SPAN_WARP ? SPAN_WARP : SPAN_VARYING);
}

static bool may_guess(const struct analyser *analyser, const struct ssa_value *value) {
    return analyser->certainty == FACTS_LIKELY ||
           (analyser->certainty == FACTS_GUARDED && !analyser->histories[value->id].has_effect &&
            !bitset_has(analyser->ending, value->id));
}

static struct value_facts of_arithmetic(struct analyser *analyser,
                                        const struct ssa_instruction *instruction,
                                        const struct ssa_value *result) {
    struct rule_input input = {instruction, .bits = result->bits,
                               .whole_span = geometry_threads(&analyser->function->geometry)};
    struct value_facts facts = alike(analyser, instruction, 0, result->bits);
    if (instruction->source_count > MOST_RULE_SOURCES) return facts;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        input.sources[i] = facts_of(&analyser->found, instruction->sources[i]);
    rules_apply(&input, &facts);
    bool is_small = facts.low >= INT32_MIN && facts.high <= UINT32_MAX;
    if (is_small) facts.origin = (struct pointer_origin){.kind = FROM_INTEGER};
    if (ssa_is(instruction, PTX_OP_LOCATE)) variation_of_located(&input, &facts);
    if (!facts_vary(&facts)) facts.slope = (float)facts.stride;
    bool is_for_address = bitset_has(analyser->addressing, result->id);
    if (may_guess(analyser, result) &&
        (is_for_address || bitset_has(analyser->found.steering, result->id)) &&
        guess_result(&input, is_for_address, &facts))
        bitset_add(analyser->found.assumed, result->id);
    return facts;
}

static struct value_facts of_frame(struct analyser *analyser,
                                   const struct ssa_instruction *instruction,
                                   const struct ssa_value *result) {
    struct value_facts sure = alike(analyser, instruction, 0, result->bits), likely = sure;
    if (ssa_is(instruction, PTX_OP_RESTORE)) {
        sure = analyser->function->slots.items[instruction->number].sure;
        likely = analyser->function->slots.items[instruction->number].likely;
    } else if (ptx_has(&instruction->form, PTX_MOD_MASK)) {
        sure = facts_unknown(1);
        likely = within(likely, SPAN_WIDEST_GANG);
    }
    if (likely.span <= sure.span || !may_guess(analyser, result)) return sure;
    bitset_add(analyser->found.assumed, result->id);
    return within(likely, SPAN_WIDEST_GANG);
}

static struct value_facts of_result(struct analyser *analyser,
                                    const struct ssa_instruction *instruction,
                                    const struct ssa_value *result) {
    switch (instruction->form.opcode) {
    case PTX_OP_LD: return of_load(analyser, instruction, result);
    case PTX_OP_SHFL: return of_shuffle(analyser, instruction, result->bits);
    case PTX_OP_VOTE:
    case PTX_OP_REDUX: {
        struct value_facts facts = alike(analyser, instruction, 1, result->bits);
        return within(facts, facts.span >= SPAN_WARP ? SPAN_WARP : SPAN_VARYING);
    }
    case PTX_OP_ABSENT:
    case PTX_OP_ACTIVEMASK:
        return within(alike(analyser, instruction, UINT32_MAX, result->bits), SPAN_WARP);
    case PTX_OP_ELSEWHERE:
    case PTX_OP_COUNTED: return alike(analyser, instruction, 0, result->bits);
    case PTX_OP_RESTORE:
    case PTX_OP_ENTERED: return of_frame(analyser, instruction, result);
    case PTX_OP_LOCATE: return of_arithmetic(analyser, instruction, result);
    default:
        return ptx_class_of(&instruction->form) == PTX_CLASS_PURE
                   ? of_arithmetic(analyser, instruction, result)
                   : facts_unknown(result->bits);
    }
}

static void set_facts(struct analyser *analyser, const struct ssa_value *value,
                      struct value_facts facts) {
    const struct value_analysis *prior = analyser->prior;
    if (prior && value->id < prior->value_count && facts_of(prior, value)->span > facts.span) {
        facts = *facts_of(prior, value);
        bitset_remove(analyser->found.assumed, value->id);
    }
    if (!facts_vary(&facts)) facts.slope = (float)facts.stride;
    analyser->found.facts[value->id] = facts;
}

bool facts_are_same(const struct value_facts *a, const struct value_facts *b) {
    return a->span == b->span && a->repeats == b->repeats && a->aligned == b->aligned &&
           a->low == b->low && a->high == b->high && a->origin.kind == b->origin.kind &&
           a->origin.is_mixed == b->origin.is_mixed;
}

void facts_widen(struct value_facts *facts, const struct value_facts *old, unsigned changes,
                 unsigned bits) {
    struct value_facts unknown = facts_unknown(bits);
    if (facts->low < old->low) facts->low = changes || facts->low < 0 ? unknown.low : 0;
    if (facts->high > old->high) facts->high = unknown.high;
    if (facts->aligned < old->aligned && changes > 1) facts->aligned = 0;
}

// Returns whether its facts changed.
static bool visit_phi(struct analyser *analyser, const struct ssa_instruction *phi) {
    const struct ssa_value *result = phi->results[0];
    const struct ssa_block *block = phi->block;
    struct value_facts old = *facts_of(&analyser->found, result), facts = {0};
    if (ssa_is_header(block)) facts = old;
    for (uint32_t i = 0; i < phi->source_count; i++)
        facts = facts_joined(facts, *facts_of(&analyser->found, phi->sources[i]));
    unsigned joined = control_joined_for(&analyser->found, phi);
    if (joined < SPAN_BLOCK) facts = within(facts, joined);
    // One gang would overwrite a group's base before another had read it.
    if (block->loop_has_cut && !facts.repeats && analyser->certainty == FACTS_SURE)
        facts = within(facts, SPAN_VARYING);
    if (facts_vary(&facts)) facts.slope = NAN;
    if (ssa_is_header(block) && old.span && !facts_are_same(&facts, &old)) {
        uint8_t *changes = &analyser->changes[result->id];
        facts_widen(&facts, &old, *changes, result->bits);
        *changes += *changes < UINT8_MAX;
    }
    set_facts(analyser, result, facts);
    return !facts_are_same(facts_of(&analyser->found, result), &old);
}

static bool visit_phis(struct analyser *analyser, const struct ssa_block *block) {
    bool changed = false;
    control_update(&analyser->found, block);
    FOR_EACH_INSTRUCTION (phi, block) {
        if (!ssa_is(phi, PTX_OP_PHI)) break;
        changed |= visit_phi(analyser, phi);
    }
    return changed;
}

static void visit_block(struct analyser *analyser, const struct ssa_block *block) {
    visit_phis(analyser, block);
    FOR_EACH_INSTRUCTION (instruction, block)
        for (uint32_t i = 0; !ssa_is(instruction, PTX_OP_PHI) && i < instruction->result_count;
             i++) {
            const struct ssa_value *result = instruction->results[i];
            if (!result) continue;
            bitset_remove(analyser->found.assumed, result->id);
            set_facts(analyser, result, of_result(analyser, instruction, result));
        }
}

struct value_analysis values_analyse(struct ssa_function *function, enum certainty certainty,
                                     const struct value_analysis *prior,
                                     const struct value_analysis *likely) {
    struct arena *arena = &function->arena;
    uint32_t count = function->value_count;
    struct analyser analyser = {function,
                                {ARENA_NEW(arena, struct value_facts, count),
                                 ARENA_NEW(arena, struct block_control, function->blocks.count),
                                 bitset_create(arena, count), bitset_create(arena, count), count},
                                certainty,
                                prior,
                                .likely = likely};
    analyser.histories = ARENA_NEW(&analyser.scratch, struct region_history, count);
    analyser.changes = ARENA_NEW(&analyser.scratch, uint8_t, count);
    analyser.addressing = bitset_create(&analyser.scratch, count);
    analyser.ending = bitset_create(&analyser.scratch, count);
    find_histories(&analyser);
    find_uses(&analyser);
    control_find_followers(function, analyser.found.control);
    FOR_EACH_POINTER (leaf, &function->leaf_list)
        analyser.found.facts[leaf->id] = facts_of_leaf(function, leaf);
    for (uint32_t b = 0; b < function->blocks.count; b++) {
        const struct ssa_block *block = function->blocks.items[b], *header = block->loop;
        visit_block(&analyser, block);
        if (header && header->last == b && visit_phis(&analyser, header)) b = header->index - 1;
    }
    arena_release(&analyser.scratch);
    return analyser.found;
}
