// Threads can be absent only where they have parted, or once some have been handed over.
#include "passes/ssa/passes.h"

static const struct ssa_instruction *check_of(const struct ssa_block *block) {
    const struct ssa_instruction *check = block->condition ? block->condition->definition : NULL;
    if (ssa_is(check, PTX_OP_ELSEWHERE) && ptx_has(&check->form, PTX_MOD_WAIT)) return NULL;
    return ssa_is(check, PTX_OP_ABSENT) || ssa_is(check, PTX_OP_ELSEWHERE) ? check : NULL;
}

static bool hands_over(const struct ssa_block *block) {
    FOR_EACH_INSTRUCTION (instruction, block)
        if (ssa_is(instruction, PTX_OP_HAND_OVER)) return true;
    return false;
}

// The first block that may run after a thread has been handed over.
static uint32_t find_first_loss(const struct ssa_function *function, const uint16_t *together) {
    FOR_EACH_BLOCK (block, function) {
        const struct ssa_instruction *check = check_of(block);
        bool may_lose =
            check ? together[block->index] < (ssa_is(check, PTX_OP_ABSENT) ? SPAN_WARP : SPAN_BLOCK)
                  : hands_over(block) && !(block->is_stub && check_of(block->parent));
        if (!may_lose) continue;
        while (block->loop) block = block->loop->parent;
        return block->index;
    }
    return UINT32_MAX;
}

static bool needs_exits_noted(const struct ssa_function *function) {
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (ssa_is(instruction, PTX_OP_ABSENT) || ssa_is(instruction, PTX_OP_CLUSTER_ARRIVE))
                return true;
    return false;
}

void ssa_remove_checks(struct ssa_unit *unit) {
    struct ssa_function *function = unit->function;
    struct value_analysis analysis = values_analyse(function, FACTS_SURE, NULL, NULL);
    uint32_t first_loss = find_first_loss(function, control_accumulate(function, &analysis, false));
    struct ssa_value *everyone = ssa_constant(function, 32, UINT32_MAX);
    // By block: members that an earlier check has found present.
    struct ssa_value **present =
        ARENA_NEW(&function->arena, struct ssa_value *, function->blocks.count);
    FOR_EACH_BLOCK (block, function) {
        struct ssa_value **found = &present[block->index];
        if (block->parent && (analysis.control[block->index].follows_parent ||
                              (block->predecessors.count == 1 && check_of(block->parent))))
            *found = present[block->parent->index];
        const struct ssa_instruction *check = check_of(block);
        if (!check) continue;
        struct ssa_value *members = check->source_count ? check->sources[0] : everyone;
        if (block->index < first_loss ||
            (check->source_count && (*found == members || *found == everyone)))
            block->condition = ssa_constant(function, 1, 0);
        else
            *found = members;
    }
    ssa_sweep(function);
    bool notes_exits = needs_exits_noted(function);
    FOR_EACH_BLOCK (block, function)
        if (notes_exits && !block->successor_count && !hands_over(block))
            ssa_build(&(struct ssa_builder){function, block, block->position},
                      (struct ptx_form){.opcode = PTX_OP_RETIRE}, 0, NULL, 0);
}
