// The ways from one basic block to another. When a warp's lanes part, those at the earliest block
// run, and the others are parked. The warp's state holds the earliest parked group, and the engine
// any more.
#include "jit/general/general.h"

static const struct basic_block *block_at(const struct general *general, uint32_t block) {
    return general->emitter->kernel->blocks.items[block];
}

static void go_to_phi(const struct emitter *emitter, LLVMValueRef phi, LLVMValueRef value) {
    ir_add_incoming(emitter, phi, value);
    LLVMBuildBr(emitter->builder, LLVMGetInstructionParent(phi));
}

static LLVMValueRef open_with_phi(const struct emitter *emitter) {
    ir_continue_in(emitter, ir_new_block(emitter));
    return LLVMBuildPhi(emitter->builder, emitter->i32, "");
}

// With one group of lanes parked, the leaving ones join it or take its place, and need no call.
static void emit_take_next(struct general *general) {
    const struct emitter *emitter = general->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef target = general->leaving_for = open_with_phi(emitter);
    LLVMValueRef lanes = general->leaving_lanes = LLVMBuildPhi(builder, emitter->i32, "");
    LLVMBasicBlockRef several = ir_if(
        emitter, ir_compare(emitter, LLVMIntEQ, WARP_WORD(general, parked_behind), 0), USUALLY);
    LLVMValueRef earliest = WARP_WORD(general, earliest);
    LLVMValueRef joins = LLVMBuildICmp(builder, LLVMIntEQ, earliest, target, "");
    LLVMValueRef staying = LLVMBuildSelect(builder, joins, LLVMConstNull(emitter->i32), lanes, "");
    SET_WARP_WORD(general, mask,
                  LLVMBuildOr(builder, WARP_WORD(general, earliest_mask),
                              LLVMBuildXor(builder, lanes, staying, ""), ""));
    SET_WARP_WORD(
        general, earliest,
        LLVMBuildSelect(builder, joins, ir_constant(emitter, 32, ABI_NO_BLOCK), target, ""));
    SET_WARP_WORD(general, earliest_mask, staying);
    go_to_phi(emitter, general->entry, earliest);
    ir_continue_in(emitter, several);
    go_to_phi(emitter, general->entry,
              CALL_HELPER(general, emitter->i32, take_next, target, lanes));
}

void edges_open(struct general *general) {
    struct emitter *emitter = general->emitter;
    uint32_t count = (uint32_t)emitter->kernel->blocks.count;
    LLVMBasicBlockRef start = LLVMGetInsertBlock(emitter->builder),
                      finished = ir_new_block(emitter);
    general->entry = open_with_phi(emitter);
    LLVMValueRef mask = WARP_WORD(general, mask),
                 cases = LLVMBuildSwitch(emitter->builder, general->entry, finished, count);
    LLVMBasicBlockRef dispatch = LLVMGetInsertBlock(emitter->builder);
    general->masks = ARENA_NEW(&emitter->arena, LLVMValueRef, count);
    for (uint32_t b = 0; b < count; b++) {
        LLVMAddIncoming(general->masks[b] = open_with_phi(emitter), &mask, &dispatch, 1);
        LLVMAddCase(cases, ir_constant(emitter, 32, b), LLVMGetInsertBlock(emitter->builder));
    }
    ir_continue_in(emitter, finished);
    LLVMBuildRet(emitter->builder, LLVMConstNull(emitter->i32));
    ir_continue_in(emitter, start);
    go_to_phi(emitter, general->entry, WARP_WORD(general, resume));
    emit_take_next(general);
}

void edge_stop_warp(const struct general *general, uint32_t target, enum abi_stop why) {
    const struct emitter *emitter = general->emitter;
    SET_WARP_WORD(general, resume, ir_constant(emitter, 32, target));
    SET_WARP_WORD(general, mask, general->mask);
    LLVMBuildRet(emitter->builder, ir_constant(emitter, 32, why));
}

void edge_take_next(const struct general *general, uint32_t target, LLVMValueRef mask) {
    const struct emitter *emitter = general->emitter;
    ir_add_incoming(emitter, general->leaving_lanes, mask ? mask : LLVMConstNull(emitter->i32));
    go_to_phi(emitter, general->leaving_for,
              ir_constant(emitter, 32, mask ? target : ABI_NO_BLOCK));
}

static void exit_lanes(const struct general *general) {
    CALL_HELPER(general, NULL, retire, general->mask);
    edge_take_next(general, 0, NULL);
}

// The count is the warp's, because a loop may have a barrier in it.
static void count_poll(const struct general *general, uint32_t header) {
    const struct emitter *emitter = general->emitter;
    LLVMValueRef polls =
        ir_binary(emitter, LLVMURem, ir_binary(emitter, LLVMAdd, WARP_WORD(general, polls), 1),
                  ABI_POLL_TURNS);
    SET_WARP_WORD(general, polls, polls);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntEQ, polls, 0), SELDOM);
    edge_stop_warp(general, header, ABI_STOP_POLL);
    ir_continue_in(emitter, go_on);
}

// Goes on at the target, unless lanes are parked there or earlier: those run first.
static void follow(const struct general *general, uint32_t target) {
    const struct emitter *emitter = general->emitter;
    if (block_only_exits(block_at(general, target))) {
        exit_lanes(general);
        return;
    }
    if (target <= general->block && block_at(general, target)->polls) count_poll(general, target);
    LLVMBasicBlockRef first = ir_if(
        emitter, ir_compare(emitter, LLVMIntULE, WARP_WORD(general, earliest), target), EITHER_WAY);
    edge_take_next(general, target, general->mask);
    ir_continue_in(emitter, first);
    go_to_phi(emitter, general->masks[target], general->mask);
}

// Which successor's lanes run first when both have some.
static unsigned earlier_side(const struct general *general, const struct basic_block *block) {
    if (block_only_exits(block_at(general, block->successors[0]))) return 1;
    if (block_only_exits(block_at(general, block->successors[1]))) return 0;
    return block->successors[1] < block->successors[0];
}

static void emit_branch(struct general *general, const struct basic_block *block,
                        LLVMValueRef taken) {
    const struct emitter *emitter = general->emitter;
    LLVMValueRef masks[2] = {taken, LLVMBuildXor(emitter->builder, taken, general->mask, "")};
    unsigned earlier = earlier_side(general, block);
    uint32_t later = block->successors[!earlier];
    bool later_exits = block_only_exits(block_at(general, later));
    bool leaves = later_exits ||
                  (block->loop != NO_BLOCK && later > block_at(general, block->loop)->loop_end);
    LLVMBasicBlockRef go_on = ir_if(emitter, ir_compare(emitter, LLVMIntNE, masks[!earlier], 0),
                                    leaves ? SELDOM : EITHER_WAY);
    LLVMBasicBlockRef part =
        ir_if(emitter, ir_compare(emitter, LLVMIntEQ, masks[earlier], 0), EITHER_WAY);
    follow(general, later);
    ir_continue_in(emitter, part);
    if (later_exits)
        CALL_HELPER(general, NULL, retire, masks[!earlier]);
    else
        CALL_HELPER(general, NULL, park, ir_constant(emitter, 32, later), masks[!earlier]);
    LLVMBuildBr(emitter->builder, go_on);
    ir_continue_in(emitter, go_on);
    general->mask = masks[earlier];
    follow(general, block->successors[earlier]);
}

static bool emit_barrier(struct general *general, const struct basic_block *block) {
    struct emitter *emitter = general->emitter;
    struct warp_operation barrier = operation_read(general, &block->barrier);
    LLVMValueRef site = call_open(general, &barrier);
    if (!site) return false;
    registers_flush(general);
    CALL_HELPER(general, NULL, arrive, site, general->mask, emitter->operands,
                ir_constant(emitter, 32, block->successors[0]));
    edge_take_next(general, 0, NULL);
    return true;
}

bool emit_terminator(struct general *general) {
    const struct emitter *emitter = general->emitter;
    const struct basic_block *block = block_at(general, general->block);
    LLVMValueRef taken = LLVMConstNull(emitter->i32);
    if (block->terminator == END_BRANCH)
        taken = LLVMBuildAnd(emitter->builder,
                             value_mask(general, operand_value(general, &block->condition)),
                             general->mask, "");
    if (abi_tier_is_traced(emitter->tier))
        CALL_HELPER(general, NULL, ran, ir_constant(emitter, 32, general->block), general->mask,
                    taken);
    if (block->terminator == END_BARRIER) return emit_barrier(general, block);
    registers_flush(general);
    if (block->terminator == END_BRANCH)
        emit_branch(general, block, taken);
    else if (block->terminator == END_JUMP)
        follow(general, block->successors[0]);
    else
        exit_lanes(general);
    return true;
}
