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

static bool may_overlap(const struct ssa_instruction *a, const struct ssa_instruction *b) {
    if (ptx_class_of(&b->form) != PTX_CLASS_MEMORY)
        return ptx_class_of(&b->form) != PTX_CLASS_PURE && !ssa_is(b, PTX_OP_LOCATE);
    if (ssa_is(a, PTX_OP_LD) ? ssa_is(b, PTX_OP_LD) || !ssa_loads_mutable(a)
                             : ssa_is(b, PTX_OP_LD) && !ssa_loads_mutable(b))
        return form_is_strong(&b->form);
    return a->form.space == b->form.space || b->form.space == PTX_GENERIC;
}

static void find_run(const struct ssa_instruction_list *list, size_t first, struct field_run *run) {
    const struct ssa_instruction *access = list->items[first];
    int64_t bytes = element_bytes(access);
    for (size_t i = first; i < list->count && i < first + FURTHEST; i++) {
        struct ssa_instruction *other = list->items[i];
        if (!other) continue;
        int64_t distance = other->number - access->number, place = distance / bytes + MOST_FIELDS;
        bool joins = ssa_is(other, access->form.opcode) && is_field(other) &&
                     other->sources[0] == access->sources[0] && element_bytes(other) == bytes &&
                     distance % bytes == 0 && place >= 0 && place < WINDOW && !run->fields[place];
        if (joins) {
            run->fields[place] = other;
            run->places[place] = i;
        } else if (may_overlap(access, other)) {
            return;
        }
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

// Stores of different threads must not overlap, since their order would change.
static void combine_from(struct ssa_function *function, const struct value_analysis *sure,
                         const struct value_analysis *likely, struct ssa_instruction_list *list,
                         size_t first) {
    const struct ssa_instruction *access = list->items[first];
    bool loads = ssa_is(access, PTX_OP_LD);
    const struct value_facts *address = facts_of(loads ? likely : sure, access->sources[0]);
    int64_t room =
        loads && facts_vary(address) ? MOST_FIELDS : address->stride / element_bytes(access);
    if (room < 2) return;
    struct field_run run = {0};
    find_run(list, first, &run);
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
    if (high > low) combine_run(function, list, &run, low, high - low + 1);
}

void ssa_combine_accesses(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis sure = values_analyse(function, FACTS_SURE, NULL, NULL),
                          likely = values_analyse(function, FACTS_LIKELY, NULL, NULL);
    FOR_EACH_BLOCK (block, function) {
        struct ssa_instruction_list old = ssa_take_instructions(block);
        for (size_t i = 0; i < old.count; i++) {
            if (old.items[i] && is_field(old.items[i]))
                combine_from(function, &sure, &likely, &old, i);
            if (old.items[i])
                ssa_append(&(struct ssa_builder){function, .block = block}, old.items[i]);
        }
    }
}
