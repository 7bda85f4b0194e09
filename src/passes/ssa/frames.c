// Carries values from one region to another.
//
// What is cheap to compute from the thread's indices is computed again. Anything else waits in a
// slot. Scalars come back at the start of the region, and so does whatever may turn out to be one.
// Vectors come back where they are used, or before that loop, so that they take no registers
// meanwhile.
#include "passes/ssa/regions.h"

enum { DEAREST_RECOMPUTATION = 12 };

uint32_t parting_add_slot(struct region_parting *parting, const struct ssa_value *value) {
    struct ssa_slot slot = {value->bits, *facts_of(&parting->sure, value),
                            *facts_of(&parting->likely, value)};
    // The base of a group that never wrote it may be anything.
    struct value_facts unknown = facts_unknown(value->bits);
    if (!slot.sure.repeats && !facts_vary(&slot.sure))
        slot.sure.low = unknown.low, slot.sure.high = unknown.high;
    slot.likely.low = slot.sure.low, slot.likely.high = slot.sure.high;
    LIST_PUSH(&parting->function->arena, &parting->function->slots, slot);
    return (uint32_t)parting->function->slots.count - 1;
}

// A place in the order of all instructions.
static uint64_t place_of(const struct ssa_block *block, size_t index) {
    return (uint64_t)block->index << 32 | index;
}

static void note_use(uint64_t *last_uses, const struct ssa_value *value,
                     const struct ssa_block *block, size_t index) {
    uint64_t place = ssa_free_loop(block) ? (uint64_t)ssa_free_nest(block)->last << 32 | UINT32_MAX
                                          : place_of(block, index);
    last_uses[value->id] = max_u64(last_uses[value->id], place);
}

void parting_share_slots(struct region_parting *parting) {
    struct ssa_function *function = parting->function;
    uint64_t *last_uses = ARENA_NEW(&parting->scratch, uint64_t, function->value_count),
             *places = ARENA_NEW(&parting->scratch, uint64_t, function->value_count);
    FOR_EACH_BLOCK (block, function) {
        for (size_t at = 0; at < block->instructions.count; at++) {
            const struct ssa_instruction *instruction = block->instructions.items[at];
            bool is_phi = ssa_is(instruction, PTX_OP_PHI);
            for (uint32_t i = 0; i < instruction->source_count; i++)
                note_use(last_uses, instruction->sources[i],
                         is_phi ? block->predecessors.items[i] : block, is_phi ? UINT32_MAX : at);
            for (uint32_t i = 0; i < instruction->result_count; i++)
                if (instruction->results[i])
                    places[instruction->results[i]->id] = place_of(block, at);
        }
        if (block->condition) note_use(last_uses, block->condition, block, UINT32_MAX);
    }
    FOR_EACH_BLOCK (header, function)
        FOR_EACH_INSTRUCTION (phi, header) {
            if (!header->loop_has_cut || !ssa_is(phi, PTX_OP_PHI)) break;
            const struct ssa_value *own = phi->results[0], *next = phi->sources[1];
            parting->slots[own->id] = parting_add_slot(parting, own);
            const struct ssa_block *block = next->definition ? next->definition->block : NULL;
            if (!block || !ssa_dominates(header, block) || last_uses[own->id] > places[next->id] ||
                block->region == header->predecessors.items[1]->region ||
                !facts_vary(facts_of(&parting->sure, next)) ||
                parting->slots[next->id] != NO_SLOT ||
                (ssa_is(next->definition, PTX_OP_PHI) && block->parent->region != block->region))
                continue;
            parting->slots[next->id] = parting->slots[own->id];
            bitset_add(parting->shares, next->id);
        }
}

struct carrier {
    struct region_parting *parting;
    uint8_t *costs;                        // by value: of computing it again; zero if it cannot be
    struct ssa_value ***recipes;           // by such a value: its sources, as they were
    struct ssa_value **copies;             // by value: the latest
    struct ssa_instruction_list *openings; // by block: what is to come first in it
};

static bool is_foreign(const struct carrier *carrier, const struct ssa_value *value,
                       const struct ssa_block *block) {
    return value->definition && value->id < carrier->parting->sure.value_count &&
           (value->definition->block->region != block->region ||
            bitset_has(carrier->parting->resident, value->id));
}

static void price_recomputation(const struct carrier *carrier,
                                const struct ssa_instruction *instruction) {
    const struct ssa_value *result = ssa_result(instruction);
    const struct value_analysis *likely = &carrier->parting->likely;
    if ((!ssa_is_integer(instruction) && !ssa_comparison_of(instruction).relation) ||
        ssa_is(instruction, PTX_OP_DIV) || ssa_is(instruction, PTX_OP_REM) ||
        facts_vary(facts_of(likely, result)))
        return;
    unsigned cost = 1;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        const struct ssa_value *source = instruction->sources[i];
        if (!source->definition) continue;
        if (!carrier->costs[source->id] && !facts_of(&carrier->parting->sure, source)->repeats)
            return;
        cost += carrier->costs[source->id];
    }
    bool is_one_scalar = facts_of(&carrier->parting->sure, result)->span == SPAN_BLOCK;
    for (uint32_t i = 0; is_one_scalar && i < instruction->source_count; i++)
        if (instruction->sources[i]->definition && !carrier->costs[instruction->sources[i]->id])
            return;
    if (cost > DEAREST_RECOMPUTATION || bitset_has(carrier->parting->shares, result->id)) return;
    carrier->costs[result->id] = (uint8_t)cost;
    carrier->recipes[result->id] =
        arena_copy(&carrier->parting->scratch, (void *)instruction->sources,
                   instruction->source_count, sizeof *instruction->sources);
}

static bool chooses_entry(const struct ssa_block *block) {
    return block->condition && ssa_is(block->condition->definition, PTX_OP_ENTERED);
}

static struct ssa_value *bring(struct carrier *carrier, struct ssa_value *value,
                               struct ssa_block *block) {
    struct region_parting *parting = carrier->parting;
    struct ssa_function *function = parting->function;
    if (!is_foreign(carrier, value, block)) return value;
    bool comes_first = carrier->costs[value->id] || !facts_vary(facts_of(&parting->likely, value));
    while (comes_first && block->parent && !chooses_entry(block->parent)) block = block->parent;
    if (ssa_free_loop(block)) block = ssa_free_nest(block)->parent;
    struct ssa_value **copy = &carrier->copies[value->id];
    if (*copy && (*copy)->definition->block == block) return *copy;
    struct ssa_instruction *made;
    if (carrier->costs[value->id]) {
        const struct ssa_instruction *original = value->definition;
        made = ssa_instruction_create(function, original->form, 1, original->source_count);
        for (uint32_t i = 0; i < original->source_count; i++)
            made->sources[i] = bring(carrier, carrier->recipes[value->id][i], block);
    } else {
        if (parting->slots[value->id] == NO_SLOT)
            parting->slots[value->id] = parting_add_slot(parting, value);
        made = ssa_instruction_create(function, (struct ptx_form){.opcode = PTX_OP_RESTORE}, 1, 0);
        made->number = parting->slots[value->id];
    }
    made->block = block;
    made->position = value->definition->position;
    LIST_PUSH(&function->arena,
              comes_first ? &carrier->openings[block->index] : &block->instructions, made);
    return *copy = made->results[0] = ssa_define(function, made, value->bits);
}

static void bring_sources(struct carrier *carrier, struct ssa_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->source_count; i++)
        instruction->sources[i] = bring(carrier, instruction->sources[i], instruction->block);
}

static void restore_in_block(struct carrier *carrier, struct ssa_block *block) {
    struct ssa_builder builder = {carrier->parting->function, .block = block};
    struct ssa_instruction_list old = ssa_take_instructions(block);
    for (size_t at = 0; at < old.count; at++) {
        struct ssa_instruction *instruction = old.items[at];
        bool is_phi = ssa_is(instruction, PTX_OP_PHI);
        if (is_phi && bitset_has(carrier->parting->resident, instruction->results[0]->id)) continue;
        // The phis of a loop take their next values all at once.
        for (size_t i = at; ptx_has(&instruction->form, PTX_MOD_UPDATE) && i < old.count; i++)
            bring_sources(carrier, old.items[i]);
        if (!is_phi) bring_sources(carrier, instruction);
        ssa_append(&builder, instruction);
    }
    if (block->condition) block->condition = bring(carrier, block->condition, block);
    for (unsigned s = 0; s < block->successor_count; s++) {
        uint32_t edge = ssa_predecessor_index(block->successors[s], block);
        FOR_EACH_INSTRUCTION (phi, block->successors[s]) {
            if (!ssa_is(phi, PTX_OP_PHI) ||
                bitset_has(carrier->parting->resident, phi->results[0]->id))
                break;
            phi->sources[edge] = bring(carrier, phi->sources[edge], block);
        }
    }
}

static void keep_results(const struct carrier *carrier, const struct ssa_builder *builder,
                         const struct ssa_instruction *instruction) {
    const struct region_parting *parting = carrier->parting;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        struct ssa_value *result = instruction->results[i];
        if (!result || result->id >= parting->sure.value_count ||
            parting->slots[result->id] == NO_SLOT)
            continue;
        struct ptx_form keep = {
            PTX_OP_KEEP,
            .modifiers = {bitset_has(parting->shares, result->id) ? PTX_MOD_UPDATE : 0}};
        ssa_build(builder, keep, 0, &result, 1)->number = parting->slots[result->id];
    }
}

static void keep_in_block(const struct carrier *carrier, struct ssa_block *block) {
    struct ssa_builder builder = {carrier->parting->function, block, block->position};
    struct ssa_instruction_list old = ssa_take_instructions(block);
    size_t phis = 0;
    while (phis < old.count && ssa_is(old.items[phis], PTX_OP_PHI))
        ssa_append(&builder, old.items[phis++]);
    FOR_EACH_POINTER (instruction, &carrier->openings[block->index])
        ssa_append(&builder, instruction);
    for (size_t at = 0; at < old.count; at++) {
        if (at >= phis) ssa_append(&builder, old.items[at]);
        keep_results(carrier, &builder, old.items[at]);
    }
}

void parting_carry_values(struct region_parting *parting) {
    struct ssa_function *function = parting->function;
    struct carrier carrier = {
        parting, ARENA_NEW(&parting->scratch, uint8_t, function->value_count),
        ARENA_NEW(&parting->scratch, struct ssa_value **, function->value_count),
        ARENA_NEW(&parting->scratch, struct ssa_value *, function->value_count),
        ARENA_NEW(&parting->scratch, struct ssa_instruction_list, function->blocks.count)};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) price_recomputation(&carrier, instruction);
    FOR_EACH_BLOCK (block, function) restore_in_block(&carrier, block);
    FOR_EACH_BLOCK (block, function) keep_in_block(&carrier, block);
}
