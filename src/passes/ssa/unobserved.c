// Finds writes that nothing in the kernel could see.
//
// Summing with atomicAdd makes workers fight over a few cache lines. A worker may put its sums off
// if the thread never looks at global memory again, or if the kernel does nothing else with that
// array. Such a sum gets .wait.
//
// An array that the kernel writes and never reads may be too large for the cache anyway. Its stores
// can then go round the cache, which saves reading each line first. Such a store gets .(streaming).
#include "ir/effects.h"
#include "passes/idioms.h"
#include "passes/ssa/passes.h"

static bool is_plain_sum(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    enum ptx_type type = form->types[0];
    return (form->opcode == PTX_OP_RED ||
            (form->opcode == PTX_OP_ATOM && !ssa_result(instruction))) &&
           form->space == PTX_GLOBAL && form->vector == 1 &&
           (type == PTX_U32 || type == PTX_S32 || type == PTX_U64 || type == PTX_F32 ||
            type == PTX_F64) &&
           ptx_has(form, PTX_MOD_ADD) && !ptx_has(form, PTX_MOD_SYS) &&
           !ptx_has(form, PTX_MOD_RELEASE) && !ptx_has(form, PTX_MOD_ACQ_REL);
}

static bool is_blind_to_sums(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY)
        return ptx_class_of(form) == PTX_CLASS_PURE || ptx_class_of(form) == PTX_CLASS_HINT;
    return is_plain_sum(instruction) || ptx_has(form, PTX_MOD_NC) ||
           (form->space != PTX_GLOBAL && form->space != PTX_GENERIC);
}

static bool is_ordered_for_others(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) != PTX_CLASS_MEMORY) return ptx_class_of(form) == PTX_CLASS_ENGINE;
    return form->space != PTX_SHARED && !is_plain_sum(instruction) &&
           (form_is_strong(form) || (form->opcode != PTX_OP_LD && form->opcode != PTX_OP_ST));
}

static bool waits_for_others(const struct ssa_function *function) {
    FOR_EACH_BLOCK (block, function)
        if (block->cut == CUT_WAIT) return true;
    return false;
}

static void mark_last_sums(const struct ssa_function *function) {
    uint32_t first_blind = 0;
    FOR_EACH_BLOCK (block, function) {
        const struct ssa_block *nest = block;
        while (nest->loop && nest->loop->parent->loop) nest = nest->loop->parent;
        FOR_EACH_INSTRUCTION (instruction, block)
            if (!is_blind_to_sums(instruction))
                first_blind = (nest->loop ? nest->loop->last : block->index) + 1;
    }
    for (uint32_t b = first_blind - (first_blind > 0); b < function->blocks.count; b++) {
        const struct ssa_block *block = function->blocks.items[b];
        for (size_t i = block->instructions.count; (b >= first_blind || !block->loop) && i-- > 0;) {
            struct ssa_instruction *instruction = block->instructions.items[i];
            if (!is_blind_to_sums(instruction)) break;
            if (is_plain_sum(instruction)) form_add_modifier(&instruction->form, PTX_MOD_WAIT);
        }
    }
}

// Null if it is no access through an argument.
static const struct pointer_origin *argument_of(const struct value_analysis *analysis,
                                                const struct ssa_instruction *access) {
    if (ptx_class_of(&access->form) != PTX_CLASS_MEMORY) return NULL;
    const struct pointer_origin *origin = &facts_of(analysis, access->sources[0])->origin;
    return origin->kind == FROM_ARGUMENT && origin->index <= UINT16_MAX ? origin : NULL;
}

// All or none, so that a thread's sums to one place keep their order.
static void mark_blind_sums(struct ssa_unit *unit, const struct value_analysis *analysis) {
    uint32_t summed = 0, others = 0;
    FOR_EACH_BLOCK (block, unit->function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (is_ordered_for_others(instruction)) return;
            bool is_sum = is_plain_sum(instruction);
            if (ptx_class_of(&instruction->form) != PTX_CLASS_MEMORY ||
                (!is_sum && is_blind_to_sums(instruction)))
                continue;
            uint32_t bit = ssa_argument_bit(unit, analysis, instruction);
            if (!bit) return;
            *(is_sum ? &summed : &others) |= bit;
        }
    if (summed & others) return;
    bool is_needed = false;
    FOR_EACH_BLOCK (block, unit->function)
        FOR_EACH_INSTRUCTION (sum, block)
            if (is_plain_sum(sum) && !ptx_has(&sum->form, PTX_MOD_WAIT)) {
                form_add_modifier(&sum->form, PTX_MOD_WAIT);
                is_needed = true;
            }
    if (is_needed) ssa_rely_on(&(struct overlap_query){unit, .relied = {summed, others}});
}

// Such stores keep no order, so nothing may tell another thread that they are done.
static void mark_outputs(struct ssa_function *function, const struct value_analysis *analysis) {
    struct bitset read = bitset_create(&function->arena, UINT16_MAX + 1);
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block) {
            if (is_ordered_for_others(instruction)) return;
            const struct pointer_origin *origin = argument_of(analysis, instruction);
            if (origin && !ssa_is(instruction, PTX_OP_ST)) bitset_add(read, origin->index);
        }
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (store, block) {
            const struct pointer_origin *origin = argument_of(analysis, store);
            if (!origin || !ssa_is(store, PTX_OP_ST) || bitset_has(read, origin->index) ||
                ssa_free_loop(block))
                continue;
            form_add_modifier(&store->form, PTX_MOD_STREAMING);
            struct ssa_instruction *locate = store->sources[0]->definition;
            if (ssa_is(locate, PTX_OP_LOCATE) && !ptx_has(&locate->form, PTX_MOD_STREAMING))
                form_add_modifier(&locate->form, PTX_MOD_STREAMING);
        }
}

static bool may_update_directly(const struct ssa_instruction *instruction) {
    const struct ptx_form *form = &instruction->form;
    if (form->opcode != PTX_OP_ATOM && form->opcode != PTX_OP_RED)
        return form->opcode == PTX_OP_HAND_OVER || ptx_class_of(form) == PTX_CLASS_ENGINE;
    const struct ssa_instruction *locate = instruction->sources[0]->definition;
    return form->space != PTX_SHARED &&
           (!ptx_has(form, PTX_MOD_WAIT) || !ssa_is(locate, PTX_OP_LOCATE) ||
            ptx_has(&locate->form, PTX_MOD_FULL));
}

void ssa_mark_unobserved(struct ssa_unit *unit) {
    struct value_analysis analysis = values_analyse(unit->function, FACTS_SURE, NULL, NULL);
    if (!waits_for_others(unit->function)) {
        mark_last_sums(unit->function);
        mark_blind_sums(unit, &analysis);
    }
    mark_outputs(unit->function, &analysis);
    FOR_EACH_BLOCK (block, unit->function)
        FOR_EACH_INSTRUCTION (instruction, block)
            unit->has_direct_atomics |= may_update_directly(instruction);
}
