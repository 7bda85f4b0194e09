// How basic blocks end: jumps, branches at which lanes may part, barriers and exits.
#include "jit/emitter.h"

// The whole warp is here, so it only has to stop until the others have had their turn.
static void emit_fast_barrier(struct emitter *emitter, const struct basic_block *block) {
    enum abi_stop why = ABI_STOP_BARRIER;
    if (ptx_has(&block->barrier.form, PTX_MOD_RED)) {
        why |= ABI_STOP_TALLY;
        const struct value *vote =
            operand_value(emitter, &block->barrier.sources[block->barrier.source_count - 1]);
        LLVMValueRef ballot =
            LLVMBuildAnd(emitter->builder, value_mask(emitter, vote), emitter->mask, "");
        LLVMValueRef place = BLOCK_FIELD(emitter, true_votes);
        LLVMValueRef count = ir_intrinsic(emitter, "llvm.ctpop", &emitter->i32, 1, &ballot, 1);
        ir_store(
            emitter,
            LLVMBuildAdd(emitter->builder, ir_load(emitter, emitter->i32, place, 4), count, ""),
            place, 4);
    }
    edge_stop_warp(emitter, block->successors[0], why);
}

static bool emit_general_barrier(struct emitter *emitter, const struct basic_block *block) {
    struct operation barrier = {.instruction = &block->barrier,
                                .sources = operand_values(emitter, &block->barrier)};
    LLVMValueRef site = site_open(emitter, &barrier);
    if (!site) return false;
    registers_flush(emitter, &emitter->held, block->successors[0]);
    CALL_HELPER(emitter, NULL, arrive, site, emitter->mask, emitter->operands,
                ir_constant(emitter, 32, block->successors[0]));
    park_and_take_next(emitter, 0, NULL);
    return true;
}

// Which successor's lanes run first when both have some.
static unsigned earlier_side(const struct emitter *emitter, const struct basic_block *block) {
    if (block_only_exits(emitter_block(emitter, block->successors[0]))) return 1;
    if (block_only_exits(emitter_block(emitter, block->successors[1]))) return 0;
    return block->successors[1] < block->successors[0];
}

static void store_for_diverged_copy(struct emitter *emitter, const struct basic_block *block) {
    struct bitset needed = bitset_create(&emitter->arena, emitter->kernel->slotted.count);
    for (unsigned side = 0; side < 2; side++)
        bitset_merge(needed, emitter_block(emitter, block->successors[side])->live_in);
    FOR_EACH_BIT (slot, needed) {
        uint32_t reg = emitter->kernel->slotted.items[slot];
        const struct held_register *held = register_held(emitter, reg);
        if ((held && held->dirty) || !shapes_are_stored_alike(slot_shape(emitter, reg, true),
                                                              slot_shape(emitter, reg, false)))
            slot_store(emitter, reg, held ? held->value : slot_load(emitter, reg, true), false);
    }
}

// Loops usually go round, and lanes seldom all leave early.
static enum likelihood likelihood_of(const struct emitter *emitter, unsigned side) {
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    uint32_t end =
        block->loop == NO_BLOCK ? NO_BLOCK : emitter_block(emitter, block->loop)->loop_end;
    bool leaves[2];
    for (unsigned i = 0; i < 2; i++)
        leaves[i] = block->successors[i] > end ||
                    block_only_exits(emitter_block(emitter, block->successors[i]));
    return leaves[0] == leaves[1] ? EITHER_WAY : leaves[side] ? SELDOM : USUALLY;
}

// Goes to `ways[side]` where its test, unless null, holds.
static void sort_whole_warps(struct emitter *emitter, const LLVMValueRef *tests,
                             const LLVMBasicBlockRef *ways) {
    unsigned first = likelihood_of(emitter, 1) == USUALLY;
    for (unsigned i = 0; i < 2; i++) {
        unsigned side = first ^ i;
        if (!tests[side]) continue;
        LLVMBasicBlockRef otherwise = ir_new_block(emitter);
        ir_branch(emitter, tests[side], ways[side], otherwise,
                  i ? USUALLY : likelihood_of(emitter, side));
        ir_continue_in(emitter, otherwise);
    }
}

static void emit_converged_split(struct emitter *emitter, const struct basic_block *block,
                                 const struct value *condition) {
    LLVMBasicBlockRef ways[] = {ir_new_block(emitter), ir_new_block(emitter)};
    sort_whole_warps(emitter, (LLVMValueRef[]){condition->all, condition->none}, ways);
    LLVMValueRef masks[2] = {value_mask(emitter, condition)};
    masks[1] = LLVMBuildNot(emitter->builder, masks[0], "");
    sort_whole_warps(emitter,
                     (LLVMValueRef[]){ir_compare(emitter, LLVMIntEQ, masks[0], ALL_LANES),
                                      ir_compare(emitter, LLVMIntEQ, masks[0], 0)},
                     ways);
    unsigned earlier = earlier_side(emitter, block);
    store_for_diverged_copy(emitter, block);
    park_lanes(emitter, block->successors[!earlier], masks[!earlier]);
    SET_WARP_WORD(emitter, mask, masks[earlier]);
    LLVMBuildBr(emitter->builder, edge_entry(emitter, block->successors[earlier], false));
    for (unsigned side = 0; side < 2; side++) {
        ir_continue_in(emitter, ways[side]);
        edge_follow(emitter, block->successors[side]);
    }
}

static void emit_diverged_split(struct emitter *emitter, const struct basic_block *block,
                                const struct value *condition) {
    LLVMValueRef masks[2] = {
        LLVMBuildAnd(emitter->builder, value_mask(emitter, condition), emitter->mask, "")};
    masks[1] = LLVMBuildXor(emitter->builder, masks[0], emitter->mask, "");
    unsigned earlier = earlier_side(emitter, block);
    uint32_t later = block->successors[!earlier];
    enum likelihood some_leave = likelihood_of(emitter, !earlier);
    struct held_list held = emitter->held;
    if (!emitter_is_fast(emitter)) {
        // With no registers to carry, one set of stores serves every way on.
        FOR_EACH_ITEM (item, &held)
            if (item->dirty &&
                (block_needs(emitter->kernel, later, item->reg) ||
                 block_needs(emitter->kernel, block->successors[earlier], item->reg)))
                slot_store(emitter, item->reg, item->value, false);
        emitter->held.count = 0;
    }
    LLVMBasicBlockRef go_on =
        ir_if(emitter, ir_compare(emitter, LLVMIntNE, masks[!earlier], 0), some_leave);
    LLVMBasicBlockRef part =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, masks[earlier], 0), EITHER_WAY);
    edge_follow(emitter, later);
    ir_continue_in(emitter, part);
    registers_flush(emitter, &emitter->held, later);
    park_lanes(emitter, later, masks[!earlier]);
    LLVMBuildBr(emitter->builder, go_on);
    ir_continue_in(emitter, go_on);
    emitter->mask = masks[earlier];
    emitter->parked_since = later;
    edge_follow(emitter, block->successors[earlier]);
}

static void emit_branch(struct emitter *emitter, const struct basic_block *block,
                        const struct value *condition) {
    if (block_only_exits(emitter_block(emitter, block->successors[earlier_side(emitter, block)]))) {
        edge_exit(emitter); // so does the other side
        return;
    }
    if (shape_is_uniform(condition->shape)) {
        LLVMBasicBlockRef otherwise =
            ir_if(emitter, condition->bases[0], likelihood_of(emitter, 0));
        edge_follow(emitter, block->successors[0]);
        ir_continue_in(emitter, otherwise);
        edge_follow(emitter, block->successors[1]);
        return;
    }
    (emitter->converged ? emit_converged_split : emit_diverged_split)(emitter, block, condition);
}

bool emit_terminator(struct emitter *emitter) {
    const struct basic_block *block = emitter_block(emitter, emitter->block);
    const struct value *condition =
        block->terminator == END_BRANCH ? operand_value(emitter, &block->condition) : NULL;
    if (abi_tier_is_traced(emitter->tier)) {
        LLVMValueRef taken =
            condition ? value_mask(emitter, condition) : LLVMConstNull(emitter->i32);
        CALL_HELPER(emitter, NULL, ran, ir_constant(emitter, 32, emitter->block), emitter->mask,
                    LLVMBuildAnd(emitter->builder, taken, emitter->mask, ""));
    }
    switch (block->terminator) {
    case END_JUMP: edge_follow(emitter, block->successors[0]); break;
    case END_BRANCH: emit_branch(emitter, block, condition); break;
    case END_EXIT: edge_exit(emitter); break;
    case END_BARRIER:
        if (!emitter_is_fast(emitter)) return emit_general_barrier(emitter, block);
        emit_fast_barrier(emitter, block);
    }
    return true;
}
