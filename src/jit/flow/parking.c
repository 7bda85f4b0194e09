// Lanes that wait at a basic block while others of their warp run.
//
// A warp's state holds its earliest group of them, and the engine any others. The fast tier often
// knows from the frontiers that there is at most one group, and where. It then needs no dispatch.
#include "jit/emitter.h"

// The one block at which lanes may be parked, and NO_BLOCK if at none. False if at several.
static bool find_only_parked(const struct emitter *emitter, uint32_t *only) {
    *only = NO_BLOCK;
    if (!emitter_is_fast(emitter) || emitter->solo_entry) return false;
    if (emitter->converged) return true;
    FOR_EACH_BIT (block, emitter->divergence.frontiers[emitter->block]) {
        if (*only != NO_BLOCK) return false;
        *only = block;
    }
    if (emitter->parked_since == NO_BLOCK || emitter->parked_since == *only ||
        block_only_exits(emitter_block(emitter, emitter->parked_since)))
        return true;
    bool was_none = *only == NO_BLOCK;
    *only = emitter->parked_since;
    return was_none;
}

static void set_earliest(const struct emitter *emitter, LLVMValueRef block, LLVMValueRef mask) {
    SET_WARP_WORD(emitter, earliest, block);
    SET_WARP_WORD(emitter, earliest_mask, mask);
}

// In the fast tier no lane is waiting for these.
void park_retire(struct emitter *emitter, LLVMValueRef mask) {
    if (emitter_is_fast(emitter))
        SET_WARP_WORD(emitter, live,
                      LLVMBuildXor(emitter->builder, WARP_WORD(emitter, live), mask, ""));
    else
        CALL_HELPER(emitter, NULL, retire, mask);
}

void park_lanes(struct emitter *emitter, uint32_t target, LLVMValueRef mask) {
    if (block_only_exits(emitter_block(emitter, target))) {
        park_retire(emitter, mask);
        return;
    }
    rounds_add_entry(emitter, target, false, false);
    uint32_t only;
    if (!find_only_parked(emitter, &only) || (only != NO_BLOCK && only != target)) {
        CALL_HELPER(emitter, NULL, park, ir_constant(emitter, 32, target), mask);
        return;
    }
    if (only == target)
        mask = LLVMBuildOr(emitter->builder, WARP_WORD(emitter, earliest_mask), mask, "");
    set_earliest(emitter, ir_constant(emitter, 32, target), mask);
}

// With one group of lanes parked, the leaving ones join it or take its place, and need no call.
static void emit_take_next(struct emitter *emitter) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
    LLVMValueRef warp = emitter->warp_state;
    emitter->take_next = ir_new_block(emitter);
    ir_continue_in(emitter, emitter->take_next);
    LLVMValueRef target = emitter->leaving_for = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMValueRef lanes = emitter->leaving_lanes = LLVMBuildPhi(builder, emitter->i32, "");
    rounds_find_warp(emitter);
    LLVMBasicBlockRef several = ir_if(
        emitter, ir_compare(emitter, LLVMIntEQ, WARP_WORD(emitter, parked_behind), 0), USUALLY);
    LLVMValueRef earliest = WARP_WORD(emitter, earliest);
    LLVMValueRef joins = LLVMBuildICmp(builder, LLVMIntEQ, earliest, target, "");
    LLVMValueRef staying = LLVMBuildSelect(builder, joins, LLVMConstNull(emitter->i32), lanes, "");
    SET_WARP_WORD(emitter, mask,
                  LLVMBuildOr(builder, WARP_WORD(emitter, earliest_mask),
                              LLVMBuildXor(builder, lanes, staying, ""), ""));
    set_earliest(
        emitter,
        LLVMBuildSelect(builder, joins, ir_constant(emitter, 32, ABI_NO_BLOCK), target, ""),
        staying);
    // The entry of ABI_NO_BLOCK is none that the dispatch knows.
    rounds_dispatch(emitter, ir_binary(emitter, LLVMAdd, ir_binary(emitter, LLVMMul, earliest, 2),
                                       abi_entry(0, false)));
    ir_continue_in(emitter, several);
    rounds_dispatch(emitter, CALL_HELPER(emitter, emitter->i32, take_next, target, lanes));
    ir_continue_in(emitter, here);
    emitter->warp_state = warp;
}

// As park_and_take_next, where lanes can be parked only at one block.
static void take_only_group(struct emitter *emitter, uint32_t only, uint32_t target,
                            LLVMValueRef mask) {
    LLVMValueRef running = WARP_WORD(emitter, earliest_mask);
    if (!mask) {
        LLVMBasicBlockRef some =
            ir_if(emitter, ir_compare(emitter, LLVMIntEQ, running, 0), EITHER_WAY);
        rounds_finish_warp(emitter);
        ir_continue_in(emitter, some);
    } else if (target == only) {
        running = LLVMBuildOr(emitter->builder, running, mask, "");
    }
    bool stays = mask && target != only;
    SET_WARP_WORD(emitter, mask, running);
    set_earliest(emitter, ir_constant(emitter, 32, stays ? target : ABI_NO_BLOCK),
                 stays ? mask : LLVMConstNull(emitter->i32));
    LLVMBuildBr(emitter->builder, edge_entry(emitter, only, false));
}

void park_and_take_next(struct emitter *emitter, uint32_t target, LLVMValueRef mask) {
    if (mask) rounds_add_entry(emitter, target, false, false);
    uint32_t only;
    if (find_only_parked(emitter, &only)) {
        if (only == NO_BLOCK)
            rounds_finish_warp(emitter);
        else
            take_only_group(emitter, only, target, mask);
        return;
    }
    if (!emitter->take_next) emit_take_next(emitter);
    ir_add_incoming(emitter, emitter->leaving_for,
                    ir_constant(emitter, 32, mask ? target : ABI_NO_BLOCK));
    ir_add_incoming(emitter, emitter->leaving_lanes, mask ? mask : LLVMConstNull(emitter->i32));
    LLVMBuildBr(emitter->builder, emitter->take_next);
}
