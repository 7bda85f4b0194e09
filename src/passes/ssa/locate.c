// An address is root + offset + scale * index. The root is a pointer, whose place in the host's
// memory can usually be found outside every loop. The index has 32 bits, which is all that a gather
// needs. The slack around each range lets nearby accesses go untested.
//
// A `locate` has the form of its first access, with a second type for its index and with .load,
// .store or .red. With .full it serves that access alone, and may find that the engine must make
// it.
#include "ir/effects.h"
#include "ir/windows.h"
#include "passes/ssa/passes.h"

enum { NEAR_BYTES = 16 * 1024, LARGEST_SCALE = 1 << 24 };

struct located {
    struct ssa_instruction *locate;
    int64_t constant;
    unsigned size;
};

struct locator {
    struct ssa_builder builder;
    struct value_analysis analysis;
    struct linear_forms forms;
    struct arena scratch;
    struct map located; // by space and terms
};

static bool is_uniform(const struct locator *locator, const struct ssa_value *value) {
    return facts_are_uniform(facts_of(&locator->analysis, value), SPAN_NARROWEST);
}

static bool may_be_pointer(const struct locator *locator, const struct linear_term *term) {
    return term->coefficient == 1 && term->extension == TAKEN_AS_IS &&
           facts_of(&locator->analysis, term->value)->origin.kind != FROM_INTEGER;
}

static bool is_regular(const struct locator *locator, const struct linear_term *term) {
    const struct value_facts *facts = facts_of(&locator->analysis, term->value);
    return !facts_vary(facts) && (term->extension == TAKEN_AS_IS ||
                                  facts_keep_order(facts, 32, term->extension == SIGN_EXTENDED));
}

static bool can_index(const struct locator *locator, const struct linear_term *term) {
    const struct value_facts *facts = facts_of(&locator->analysis, term->value);
    return term->coefficient >= -LARGEST_SCALE && term->coefficient <= LARGEST_SCALE &&
           (term->extension != TAKEN_AS_IS ||
            (facts->low >= INT32_MIN && facts->high <= INT32_MAX));
}

// The one term that is not regular, or else the one that differs between neighbouring threads.
static const struct linear_term *choose_index(const struct locator *locator,
                                              const struct linear_form *form) {
    const struct linear_term *irregular = NULL, *moving = NULL;
    unsigned irregular_count = 0, moving_count = 0;
    for (const struct linear_term *term = form->terms; term < form->terms + form->count; term++) {
        if (!is_regular(locator, term)) irregular = term, irregular_count++;
        if (!is_uniform(locator, term->value)) moving = term, moving_count++;
    }
    const struct linear_term *index = irregular_count == 1 ? irregular
                                      : moving_count == 1  ? moving
                                                           : NULL;
    return index && can_index(locator, index) ? index : NULL;
}

static void take_apart(const struct locator *locator, const struct linear_form *form,
                       struct ssa_instruction *locate) {
    const struct ssa_builder *builder = &locator->builder;
    const struct linear_term *index = choose_index(locator, form);
    struct linear_form root = {0}, offset = {.constant = form->constant};
    for (const struct linear_term *term = form->terms; term < form->terms + form->count; term++) {
        if (term == index) continue;
        bool is_root = !window_of(locate->form.space) && may_be_pointer(locator, term) &&
                       is_uniform(locator, term->value);
        struct linear_form *part = is_root ? &root : &offset;
        part->terms[part->count++] = *term;
    }
    // A pointer that differs between threads, or that was made from integers, is translated whole.
    bool is_whole = !window_of(locate->form.space) && !root.count;
    locate->sources[is_whole] = ssa_build_sum(builder, root, 64);
    locate->sources[!is_whole] = ssa_build_sum(builder, offset, 64);
    if (!index) return;
    locate->sources[2] = ssa_build_resized(builder, index->value, 32, false);
    locate->number = index->coefficient;
    if (index->extension == ZERO_EXTENDED) locate->form.types[1] = PTX_U32;
}

static struct ssa_instruction *build_locate(const struct locator *locator,
                                            const struct ssa_instruction *access,
                                            const struct linear_form *form, bool is_narrow,
                                            bool is_exact) {
    const struct ssa_builder *builder = &locator->builder;
    struct ssa_function *function = builder->function;
    struct ptx_form own = {PTX_OP_LOCATE,
                           access->form.space,
                           access->form.vector,
                           {access->form.types[0], is_narrow ? PTX_U32 : PTX_S32},
                           .modifiers = {ssa_is(access, PTX_OP_LD)   ? PTX_MOD_LOAD
                                         : ssa_is(access, PTX_OP_ST) ? PTX_MOD_STORE
                                                                     : PTX_MOD_RED,
                                         is_exact ? PTX_MOD_FULL : PTX_MOD_NONE}};
    struct ssa_instruction *locate = ssa_instruction_create(function, own, 1, 3);
    locate->position = access->position;
    locate->results[0] = ssa_define(function, locate, 64);
    locate->sources[0] = locate->sources[1] = ssa_constant(function, 64, 0);
    locate->sources[2] = is_narrow ? ssa_build_resized(builder, access->sources[0], 32, false)
                                   : ssa_constant(function, 32, 0);
    locate->number = is_narrow;
    if (!is_narrow) take_apart(locator, form, locate);
    ssa_append(builder, locate);
    return locate;
}

// Local memory is interleaved by words, and a stack's end must be found exactly.
static bool covers(const struct ssa_function *function, const struct located *located,
                   const struct ssa_instruction *access, int64_t distance) {
    const struct ssa_block *block = located->locate->block;
    enum ptx_space space = access->form.space;
    int64_t near = space == PTX_LOCAL ? NEAR_BYTES / SPAN_WARP : NEAR_BYTES;
    return ssa_dominates(block, access->block) && block->region == access->block->region &&
           distance >= -near && distance <= near && located->size >= access_bytes(&access->form) &&
           distance % access_bytes(&access->form) == 0 &&
           (space != PTX_LOCAL || (!function->has_stack && distance % 4 == 0));
}

// Returns false if it may lie in any space.
static bool settle_space(const struct locator *locator, struct ssa_instruction *access,
                         struct linear_form *form) {
    if (access->form.space != PTX_GENERIC) return true;
    struct pointer_origin origin = facts_of(&locator->analysis, access->sources[0])->origin;
    const struct ssa_function *function = locator->builder.function;
    if (origin.kind == FROM_WINDOW) {
        access->form.space = (uint8_t)origin.index;
        form->constant = (int64_t)((uint64_t)form->constant - window_of(origin.index));
    } else if (!function->has_windows || origin.kind == FROM_ARGUMENT ||
               origin.kind == FROM_VARIABLE) {
        access->form.space = PTX_GLOBAL;
    }
    return access->form.space != PTX_GENERIC;
}

static bool is_left_to_engine(const struct locator *locator, const struct ssa_instruction *access) {
    const struct ptx_form *form = &access->form;
    const struct value_facts *address = facts_of(&locator->analysis, access->sources[0]);
    bool is_generic = form->space == PTX_GENERIC, in_window = address->origin.kind == FROM_WINDOW;
    enum ptx_space space = is_generic && in_window ? address->origin.index : form->space;
    bool is_atomic = !ssa_is(access, PTX_OP_LD) && !ssa_is(access, PTX_OP_ST);
    if (space == PTX_PARAM)
        return !ssa_is(access, PTX_OP_LD) || !facts_are_uniform(address, SPAN_NARROWEST);
    if (locator->builder.function->maps_ranks && (is_generic || space == PTX_SHARED)) return true;
    if (is_atomic) return space == PTX_LOCAL || !ssa_is_plain_atomic(access);
    return !access_bytes(&access->form) || (space != PTX_SHARED && form_is_strong(form));
}

static void locate_access(struct locator *locator, struct ssa_instruction *access) {
    const struct ssa_function *function = locator->builder.function;
    if (is_left_to_engine(locator, access)) return;
    struct linear_form form = linear_form_of(&locator->forms, access->sources[0]);
    bool is_narrow = window_of(access->form.space) || access->sources[0]->bits < 64;
    bool is_exact = !settle_space(locator, access, &form) ||
                    (function->geometry.is_careful && !window_of(access->form.space));
    struct text key = {0};
    text_append(&key, (uint8_t[]){access->form.space, is_narrow}, 2);
    linear_form_key(&form, &key);
    struct located **known =
        (struct located **)map_slot(&locator->scratch, &locator->located, key.bytes, key.length);
    text_release(&key);
    int64_t distance =
        *known ? (int64_t)((uint64_t)form.constant - (uint64_t)(*known)->constant) : 0;
    if (is_exact || access->form.space == PTX_PARAM || !*known ||
        !covers(function, *known, access, distance)) {
        struct located located = {build_locate(locator, access, &form, is_narrow, is_exact),
                                  form.constant, access_bytes(&access->form)};
        *known = arena_copy(&locator->scratch, &located, 1, sizeof located);
        distance = 0;
    }
    access->sources[0] = (*known)->locate->results[0];
    access->number = distance;
}

void ssa_locate_accesses(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct locator locator = {{.function = function},
                              .analysis = values_analyse(function, FACTS_SURE, NULL, NULL)};
    locator.forms = linear_forms_find(function, &locator.analysis);
    FOR_EACH_BLOCK (block, function) {
        struct ssa_instruction_list old = ssa_take_instructions(locator.builder.block = block);
        FOR_EACH_POINTER (instruction, &old) {
            locator.builder.position = instruction->position;
            if (ptx_class_of(&instruction->form) == PTX_CLASS_MEMORY)
                locate_access(&locator, instruction);
            ssa_append(&locator.builder, instruction);
        }
    }
    ssa_sweep(function);
    arena_release(&locator.scratch);
}
