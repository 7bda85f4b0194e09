#include "analysis/frequency.h"
#include "passes/ssa/passes.h"

enum { SHORTEST_MERGED_COLUMN = 4, LONGEST_NEAR_STRIDE = 256 };

// Whether it stays the same when a thread is numbered from one block earlier.
static bool ignores_numbering(const struct ssa_function *function, const struct linear_forms *forms,
                              struct ssa_value *value, unsigned axis) {
    struct linear_form form = linear_form_of(forms, value);
    uint64_t drift = 0;
    for (const struct linear_term *term = form.terms; term < form.terms + form.count; term++) {
        if (ssa_is_special(term->value, PTX_SPECIAL_CTAID_X + axis))
            drift += (uint64_t)term->coefficient;
        if (ssa_is_special(term->value, PTX_SPECIAL_TID_X + axis))
            drift -= (uint64_t)term->coefficient * function->geometry.block[axis];
    }
    return !low_bits(drift, value->bits);
}

static bool tells_lanes_apart(const struct ssa_value *value) {
    return !value->definition && value->leaf.kind == PTX_SPECIAL &&
           value->leaf.index >= PTX_SPECIAL_LANEID && value->leaf.index <= PTX_SPECIAL_LANEMASK_GT;
}

static bool stands_alone(const struct ssa_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    return instruction->form.space != PTX_SHARED &&
           (class == PTX_CLASS_PURE || class == PTX_CLASS_MEMORY ||
            ssa_is(instruction, PTX_OP_PHI) || ssa_is(instruction, PTX_OP_TEX));
}

// The indices themselves cannot wrap as they are widened. Anything made from them might.
static bool carries_numbering(const struct linear_forms *forms,
                              const struct ssa_instruction *instruction) {
    const struct ssa_value *result = ssa_result(instruction);
    return result && forms->of[result->id] &&
           (!ssa_is(instruction, PTX_OP_CVT) || !instruction->sources[0]->definition);
}

// A block one thread wide is numbered by blockIdx alone, and is renumbered if it merges.
static bool can_merge(const struct ssa_function *function, const struct linear_forms *forms,
                      unsigned axis) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (!stands_alone(instruction)) return false;
            bool is_free =
                function->geometry.block[axis] == 1 || carries_numbering(forms, instruction);
            for (uint32_t i = 0; i < instruction->source_count; i++)
                if (tells_lanes_apart(instruction->sources[i]) ||
                    !(is_free || ignores_numbering(function, forms, instruction->sources[i], axis)))
                    return false;
        }
    return !function->has_shared;
}

// What threads that are neighbours along an axis touch.
struct axis_accesses {
    float far;           // how often they take long steps through an array, as in a transpose
    bool writes_collide; // they store to one address, or there are atomics
};

static struct axis_accesses walk_axis(struct ssa_function *function, unsigned axis) {
    struct ssa_geometry own = function->geometry;
    function->geometry.is_merged = true;
    function->geometry.along = axis;
    struct value_analysis likely = values_analyse(function, FACTS_LIKELY, NULL, NULL);
    const struct block_frequency *frequencies = frequencies_estimate(function, &likely);
    function->geometry = own;
    struct axis_accesses accesses = {0};
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (access, block) {
            if (ptx_class_of(&access->form) != PTX_CLASS_MEMORY || access->form.space == PTX_LOCAL)
                continue;
            const struct value_facts *address = facts_of(&likely, access->sources[0]);
            if (facts_vary(address) || address->stride > LONGEST_NEAR_STRIDE)
                accesses.far += frequencies[block->index].thread;
            accesses.writes_collide |= ssa_is(access, PTX_OP_ST)
                                           ? facts_are_uniform(address, SPAN_NARROWEST)
                                           : !ssa_is(access, PTX_OP_LD);
        }
    return accesses;
}

static void renumber_single_threads(struct ssa_function *function) {
    struct ptx_operand special = {PTX_SPECIAL, 32, .index = PTX_SPECIAL_TID_X};
    struct ssa_value *thread = ssa_leaf(function, special), *zero = ssa_constant(function, 32, 0);
    special.index = PTX_SPECIAL_CTAID_X;
    struct ssa_value *first = ssa_leaf(function, special);
    struct ssa_builder builder = {function, .block = function->blocks.items[0]};
    struct ssa_instruction_list old = ssa_take_instructions(builder.block);
    struct ssa_value *own = ssa_build_binary(&builder, PTX_OP_ADD, first, thread);
    FOR_EACH_POINTER (instruction, &old) ssa_append(&builder, instruction);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            for (uint32_t i = 0; instruction != own->definition && i < instruction->source_count;
                 i++) {
                struct ssa_value **source = &instruction->sources[i];
                *source = *source == thread ? zero : *source == first ? own : *source;
            }
}

// A block of several rows keeps its shape through a transpose, through a loop in which its rows
// read the same data, and through one that neighbours tend to leave together.
static bool keeps_rows(struct ssa_function *function, struct axis_accesses along_x) {
    const uint32_t *size = function->geometry.block;
    if (size[1] * size[2] == 1 || size[0] % SPAN_NARROWEST) return false;
    struct value_analysis likely = values_analyse(function, FACTS_LIKELY, NULL, NULL);
    const struct block_frequency *frequencies = frequencies_estimate(function, &likely);
    FOR_EACH_BLOCK (block, function) {
        if (!block->loop || frequencies[block->index].thread < 1) continue;
        if (loop_is_ragged(&likely, block->loop)) return true;
        FOR_EACH_INSTRUCTION (load, block)
            if (ssa_is(load, PTX_OP_LD) && facts_of(&likely, load->sources[0])->repeats &&
                facts_of(&likely, load->sources[0])->stride)
                return true;
    }
    return along_x.far > 0;
}

void ssa_merge_blocks(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct ssa_geometry *geometry = &function->geometry;
    if (!unit->may_merge) return;
    struct linear_forms forms = linear_forms_find(function, NULL);
    bool has_rows = geometry->block[1] * geometry->block[2] > 1;
    struct axis_accesses x = has_rows ? walk_axis(function, 0) : (struct axis_accesses){0};
    if (x.far > 0 && !x.writes_collide && geometry->block[1] >= SHORTEST_MERGED_COLUMN &&
        can_merge(function, &forms, 1)) {
        struct axis_accesses y = walk_axis(function, 1);
        geometry->is_merged = x.far > 2 * y.far && !y.writes_collide;
        geometry->along = geometry->is_merged;
    }
    if (geometry->is_merged || keeps_rows(function, x) || !can_merge(function, &forms, 0)) return;
    geometry->is_merged = true;
    if (geometry->block[0] == 1) renumber_single_threads(function);
}
