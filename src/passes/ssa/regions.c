// Each region becomes a loop over the block's threads. An edge to another region becomes an
// `enter`, after a `keep` for each phi there, and the region's root asks which entry each thread
// came for.
//
// An `enter` that goes round a loop has .wait or .cta if other blocks are to run first. An
// `elsewhere` gets the entries at which threads could be waiting as its sources. A load that
// decides where all threads go gets .uni: the first gang makes it for the rest.
#include "passes/ssa/regions.h"
#include "passes/idioms.h"

struct region_entry {
    struct ssa_block *block;
    uint32_t since;  // the first region that may run while threads wait here
    bool has_mask;   // some of the block's threads may come without the others
    bool is_barrier; // those that wait here would only go on to wait at a barrier
};

struct region_cutter {
    struct region_parting parting;
    LIST_OF(struct region_entry) entries;
    struct ssa_block_list blocks; // in their new order
};

static bool crosses(const struct ssa_block *from, const struct ssa_block *to) {
    return from->region != to->region || (to->loop_has_cut && to->index <= from->index);
}

static bool only_reaches_barrier(const struct ssa_block *block) {
    if (block->cut == CUT_BARRIER) return true;
    FOR_EACH_INSTRUCTION (instruction, block)
        if (ssa_has_effect(instruction) && !ssa_is(instruction, PTX_OP_COUNT)) return false;
    return block->successor_count == 1 && block->successors[0]->cut == CUT_BARRIER;
}

static void find_entries(struct region_cutter *cutter) {
    struct region_parting *parting = &cutter->parting;
    const uint16_t *filled = control_accumulate(parting->function, &parting->sure, true);
    FOR_EACH_BLOCK (block, parting->function) {
        struct region_entry entry = {block, UINT32_MAX, false, only_reaches_barrier(block)};
        FOR_EACH_POINTER (before, &block->predecessors) {
            if (!crosses(before, block)) continue;
            entry.has_mask |= filled[before->index] < SPAN_BLOCK ||
                              (before->condition &&
                               facts_of(&parting->sure, before->condition)->span < SPAN_BLOCK);
            while (before->loop && !ssa_dominates(before->loop, block))
                before = before->loop->parent;
            entry.since = (uint32_t)min_u64(entry.since, before->region);
        }
        if (entry.since != UINT32_MAX) LIST_PUSH(&parting->scratch, &cutter->entries, entry);
    }
}

static void list_waiting_entries(struct region_cutter *cutter, struct ssa_instruction *test) {
    struct ssa_function *function = cutter->parting.function;
    const struct ssa_block *here = test->block;
    LIST_OF(struct ssa_value *) numbers = {0};
    FOR_EACH_ITEM (entry, &cutter->entries)
        if (entry->block->index > here->index && entry->since <= here->region &&
            !(entry->is_barrier && ptx_has(&test->form, PTX_MOD_WAIT)))
            LIST_PUSH(&function->arena, &numbers,
                      ssa_constant(function, 32, (uint64_t)(entry - cutter->entries.items)));
    test->sources = numbers.items;
    test->source_count = (uint32_t)numbers.count;
}

static bool steers_block(const struct value_analysis *sure, const struct ssa_instruction *load) {
    for (uint32_t i = 0; ssa_loads_mutable(load) && i < load->result_count; i++)
        if (load->results[i] && bitset_has(sure->steering, load->results[i]->id) &&
            facts_of(sure, load->results[i])->repeats)
            return true;
    return false;
}

static void mark_instructions(struct region_cutter *cutter) {
    FOR_EACH_BLOCK (block, cutter->parting.function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (ssa_is(instruction, PTX_OP_ELSEWHERE)) list_waiting_entries(cutter, instruction);
            if (steers_block(&cutter->parting.sure, instruction))
                form_add_modifier(&instruction->form, PTX_MOD_UNI);
        }
}

static struct ssa_block *add_block(struct region_cutter *cutter, const struct ssa_block *near,
                                   bool is_stub) {
    struct ssa_function *function = cutter->parting.function;
    struct ssa_block *block = ssa_block_create(function, near->position);
    block->is_stub = is_stub;
    LIST_PUSH(&function->arena, &cutter->blocks, block);
    return block;
}

static enum ptx_modifier pause_before_turn(const struct ssa_function *function,
                                           const struct ssa_block *header) {
    for (uint32_t b = header->index; b <= header->last; b++)
        if (function->blocks.items[b]->cut == CUT_WAIT && function->blocks.items[b]->loop == header)
            return PTX_MOD_WAIT;
    return header->cut == CUT_GRID_TURN ? PTX_MOD_CTA : PTX_MOD_NONE;
}

// `slots` has one for each phi. At a loop's header, no other thread's values are waiting.
static void leave_by_edge(struct region_cutter *cutter, const struct region_entry *entry,
                          uint32_t edge, const uint32_t *slots) {
    struct ssa_function *function = cutter->parting.function;
    struct ssa_block *to = entry->block, *from = to->predecessors.items[edge];
    struct ssa_builder builder = {function, from, from->position};
    bool goes_back = to->index <= from->index;
    if (from->condition) {
        builder.block = from->successors[from->successors[1] == to] = add_block(cutter, from, true);
        LIST_PUSH(&function->arena, &builder.block->predecessors, from);
    } else {
        from->successor_count = 0;
    }
    struct ptx_form keep = {PTX_OP_KEEP, .modifiers = {!to->loop_has_cut ? PTX_MOD_MASK
                                                       : goes_back       ? PTX_MOD_UPDATE
                                                                         : PTX_MOD_NONE}};
    for (size_t i = 0; i < to->instructions.count && ssa_is(to->instructions.items[i], PTX_OP_PHI);
         i++) {
        struct ssa_value *value = to->instructions.items[i]->sources[edge];
        if (cutter->parting.slots[value->id] != slots[i])
            ssa_build(&builder, keep, 0, &value, 1)->number = slots[i];
    }
    struct ptx_form enter = {.opcode = PTX_OP_ENTER};
    if (entry->has_mask) form_add_modifier(&enter, PTX_MOD_MASK);
    if (goes_back) form_add_modifier(&enter, pause_before_turn(function, to));
    ssa_build(&builder, enter, 0, NULL, 0)->number = entry - cutter->entries.items;
}

// The edges from other regions become one, from `landing`.
static void cut_edges(struct region_cutter *cutter, const struct region_entry *entry,
                      struct ssa_block *landing) {
    struct region_parting *parting = &cutter->parting;
    struct ssa_block *block = entry->block;
    struct ssa_instruction **phis = block->instructions.items;
    size_t count = 0, kept = 0;
    while (count < block->instructions.count && ssa_is(phis[count], PTX_OP_PHI)) count++;
    uint32_t *slots = ARENA_NEW(&parting->scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t own = parting->slots[phis[i]->results[0]->id];
        slots[i] = own != NO_SLOT ? own : parting_add_slot(parting, phis[i]->results[0]);
    }
    for (uint32_t edge = 0; edge < block->predecessors.count; edge++) {
        if (crosses(block->predecessors.items[edge], block)) {
            leave_by_edge(cutter, entry, edge, slots);
            continue;
        }
        for (size_t i = 0; i < count; i++) phis[i]->sources[kept] = phis[i]->sources[edge];
        block->predecessors.items[kept++] = block->predecessors.items[edge];
    }
    block->predecessors.count = kept;
    ssa_add_edge(parting->function, landing, block);
    for (size_t i = 0; i < count; i++) {
        struct ssa_value *value = phis[i]->results[0];
        phis[i]->source_count = (uint32_t)kept + 1;
        phis[i]->sources[kept] = value;
        if (!kept) {
            parting->slots[value->id] = slots[i];
            bitset_add(parting->resident, value->id);
            continue;
        }
        struct ssa_instruction *restore =
            ssa_build(&(struct ssa_builder){parting->function, landing, block->position},
                      (struct ptx_form){.opcode = PTX_OP_RESTORE}, value->bits, NULL, 0);
        restore->number = slots[i];
        phis[i]->sources[kept] = ssa_result(restore);
    }
}

// A chain of tests. A region runs only if some thread has come, so the last may need none.
static void open_region(struct region_cutter *cutter, const struct region_entry *first,
                        const struct region_entry *end) {
    struct ssa_function *function = cutter->parting.function;
    struct ssa_block *test = add_block(cutter, first->block, false);
    bool has_masks = false;
    for (const struct region_entry *entry = first; entry < end; entry++) {
        struct ptx_form form = {PTX_OP_ENTERED, .modifiers = {entry->has_mask ? PTX_MOD_MASK : 0}};
        struct ssa_instruction *entered =
            ssa_build(&(struct ssa_builder){function, test, test->position}, form, 1, NULL, 0);
        entered->number = entry - cutter->entries.items;
        has_masks |= entry->has_mask;
        struct ssa_block *landing = test;
        if (entry + 1 < end || has_masks) {
            test->condition = ssa_result(entered);
            ssa_add_edge(function, test, landing = add_block(cutter, entry->block, false));
            struct ssa_block *next = add_block(cutter, entry->block, entry + 1 == end);
            ssa_add_edge(function, test, next);
            test = next;
        }
        cut_edges(cutter, entry, landing);
    }
}

void ssa_part_regions(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    unit->before = values_analyse(function, FACTS_SURE, NULL, NULL);
    if (function->region_count == 1) return;
    struct region_cutter cutter = {
        .parting = {function, unit->before,
                    .likely = values_analyse(function, FACTS_LIKELY, &unit->before, NULL)}};
    struct region_parting *parting = &cutter.parting;
    parting->slots = ARENA_NEW(&parting->scratch, uint32_t, function->value_count);
    memset(parting->slots, 0xff, function->value_count * sizeof *parting->slots);
    parting->resident = bitset_create(&parting->scratch, function->value_count);
    parting->shares = bitset_create(&parting->scratch, function->value_count);
    find_entries(&cutter);
    parting_share_slots(parting);
    mark_instructions(&cutter);
    const struct region_entry *entry = cutter.entries.items, *end = entry + cutter.entries.count;
    FOR_EACH_BLOCK (block, function) {
        const struct region_entry *first = entry;
        while (entry < end && entry->block->region == block->region) entry++;
        if (entry > first) open_region(&cutter, first, entry);
        LIST_PUSH(&function->arena, &cutter.blocks, block);
    }
    function->blocks = cutter.blocks;
    FOR_EACH_BLOCK (block, function) block->cut = CUT_NONE;
    ssa_order(function);
    parting_carry_values(parting);
    ssa_sweep(function);
    arena_release(&parting->scratch);
}
