// Loads move up to the first of their run, and stores down to the last. Nothing is gained where
// neighbouring threads are side by side already, or all at one place.
#include "ir/effects.h"
#include "passes/ssa/passes.h"

enum { FURTHEST = 400, MOST_FIELDS = 16, WINDOW = 2 * MOST_FIELDS };

struct field_run {
    struct ssa_instruction *fields[WINDOW]; // by distance from the first, which is in the middle
    size_t places[WINDOW];                  // in the block
};

static unsigned element_bytes(const struct ssa_instruction *access) {
    return ptx_type_bits(access->form.types[0]) / 8;
}

static bool is_field(const struct ssa_instruction *access) {
    return (ssa_is(access, PTX_OP_LD) || ssa_is(access, PTX_OP_ST)) &&
           ssa_is(access->sources[0]->definition, PTX_OP_LOCATE) && access->form.vector == 1 &&
           element_bytes(access) <= 8 && access->form.space != PTX_LOCAL &&
           !form_is_strong(&access->form);
}

// A load moves up past all that lie between, and a store makes the earlier ones move down.
static bool can_join(struct overlap_query *query, const struct ssa_instruction_list *list,
                     const struct field_run *run, size_t place) {
    const struct ssa_instruction *field = list->items[place];
    for (size_t i = run->places[MOST_FIELDS]; ssa_is(field, PTX_OP_LD) && i < place; i++)
        if (list->items[i] && ssa_may_conflict(query, field, list->items[i])) return false;
    return true;
}

static bool stops_stores(struct overlap_query *query, const struct field_run *run,
                         const struct ssa_instruction *other) {
    for (unsigned i = 0; i < WINDOW; i++)
        if (run->fields[i] && ssa_may_conflict(query, run->fields[i], other)) return true;
    return false;
}

static void find_run(struct overlap_query *query, const struct ssa_instruction_list *list,
                     size_t first, struct field_run *run) {
    const struct ssa_instruction *access = list->items[first];
    int64_t bytes = element_bytes(access);
    struct overlap_query so_far = *query;
    run->places[MOST_FIELDS] = first;
    for (size_t i = first; i < list->count && i < first + FURTHEST; i++) {
        struct ssa_instruction *other = list->items[i];
        if (!other || ptx_class_of(&other->form) == PTX_CLASS_PURE) continue;
        int64_t distance = other->number - access->number, place = distance / bytes + MOST_FIELDS;
        bool joins = ssa_is(other, access->form.opcode) && is_field(other) &&
                     other->sources[0] == access->sources[0] && element_bytes(other) == bytes &&
                     distance % bytes == 0 && place >= 0 && place < WINDOW && !run->fields[place];
        if (joins ? !can_join(&so_far, list, run, i)
                  : ssa_is(access, PTX_OP_ST) && stops_stores(&so_far, run, other))
            return;
        if (!joins) continue;
        run->fields[place] = other;
        run->places[place] = i;
        *query = so_far;
    }
}

static void combine_run(struct ssa_function *function, struct ssa_instruction_list *list,
                        const struct field_run *run, unsigned low, unsigned count) {
    struct ssa_instruction *first = run->fields[low];
    bool loads = ssa_is(first, PTX_OP_LD);
    struct ssa_instruction *combined =
        ssa_instruction_create(function, first->form, loads ? count : 0, loads ? 1 : 1 + count);
    combined->form.vector = (uint8_t)count;
    combined->block = first->block;
    combined->number = first->number;
    combined->position = first->position;
    combined->sources[0] = first->sources[0];
    size_t place = run->places[MOST_FIELDS];
    for (unsigned i = 0; i < count; i++) {
        const struct ssa_instruction *field = run->fields[low + i];
        if (loads && (combined->results[i] = field->results[0]))
            combined->results[i]->definition = combined;
        if (!loads) combined->sources[1 + i] = field->sources[1];
        if (!loads) place = max_u64(place, run->places[low + i]);
        list->items[run->places[low + i]] = NULL;
    }
    list->items[place] = combined;
}

// Where a stride makes different threads' stores overlap, their order must stay.
static void combine_from(struct overlap_query query, const struct value_analysis *likely,
                         struct ssa_instruction_list *list, size_t first) {
    const struct ssa_instruction *access = list->items[first];
    bool loads = ssa_is(access, PTX_OP_LD);
    bool is_scattered = facts_vary(facts_of(likely, access->sources[0]));
    const struct value_facts *address =
        facts_of(loads ? likely : query.analysis, access->sources[0]);
    int64_t room = is_scattered && (loads || access->form.space == PTX_GLOBAL)
                       ? MOST_FIELDS
                       : address->stride / element_bytes(access);
    if (room < 2) return;
    struct field_run run = {0};
    find_run(&query, list, first, &run);
    unsigned low = MOST_FIELDS, high = MOST_FIELDS,
             most = (unsigned)min_u64((uint64_t)room, MOST_FIELDS);
    for (unsigned i = 0; !loads && i < WINDOW; i++)
        if (run.fields[i] && (i < low ? high - i : i - low) >= (uint64_t)room)
            return;
        else if (run.fields[i])
            low = (unsigned)min_u64(low, i), high = (unsigned)max_u64(high, i);
    for (low = high = MOST_FIELDS;
         high - low + 1 < most && (run.fields[high + 1] || run.fields[low - 1]);)
        run.fields[high + 1] ? high++ : low--;
    if (high == low) return;
    ssa_rely_on(&query);
    combine_run(query.unit->function, list, &run, low, high - low + 1);
}

void ssa_combine_accesses(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis sure = values_analyse(function, FACTS_SURE, NULL, NULL),
                          likely = values_analyse(function, FACTS_LIKELY, NULL, NULL);
    FOR_EACH_BLOCK (block, function) {
        struct ssa_instruction_list old = ssa_take_instructions(block);
        for (size_t i = 0; i < old.count; i++) {
            if (old.items[i] && is_field(old.items[i]))
                combine_from((struct overlap_query){unit, .analysis = &sure}, &likely, &old, i);
            if (old.items[i])
                ssa_append(&(struct ssa_builder){function, .block = block}, old.items[i]);
        }
    }
}
