// The loop over a block's warps. A round takes each up at its entry and runs it until it stops.
//
// Most warps of a round start at the same place. So the fast tier goes on to the next warp by code
// that belongs to that place and tests for it first, and each stretch between barriers becomes a
// tight loop. Any other entry goes through the dispatch, which is a switch.
#include "jit/emitter.h"

static bool is_a_start(const struct emitter *emitter, uint32_t block) {
    return block == 0 || emitter->turn_costs[block] ||
           block_follows_barrier(emitter->kernel, block);
}

// Of the starts that reach a block, the last is in the loop that leads to it, if any is.
static void find_likely_starts(struct emitter *emitter) {
    uint32_t count = (uint32_t)emitter->kernel->blocks.count;
    uint32_t *starts = emitter->rounds.likely_starts = ARENA_NEW(&emitter->arena, uint32_t, count);
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t b = 0; b < count; b++) {
            emitter->rounds.has_barriers |= emitter_block(emitter, b)->terminator == END_BARRIER;
            FOR_EACH_ITEM (before, &emitter_block(emitter, b)->predecessors)
                starts[b] = (uint32_t)max_u64(starts[b], starts[*before]);
            if (is_a_start(emitter, b)) starts[b] = b;
        }
}

// It is kept as a number: for a pointer, LLVM would search all its phis at every access.
void rounds_find_warp(struct emitter *emitter) {
    if (!emitter->rounds.warp) return;
    LLVMValueRef address = ir_load(emitter, emitter->i64, emitter->rounds.warp, 8);
    emitter->warp_state = LLVMBuildIntToPtr(emitter->builder, address, emitter->pointer, "");
}

void rounds_move_to(struct emitter *emitter, LLVMValueRef warp) {
    emitter->warp_state = warp;
    ir_store(emitter, LLVMBuildPtrToInt(emitter->builder, warp, emitter->i64, ""),
             emitter->rounds.warp, 8);
}

static void take_warp(struct emitter *emitter, LLVMValueRef warp) {
    rounds_move_to(emitter, warp);
    ir_store(emitter, ir_constant(emitter, 32, TIME_SLICE), emitter->rounds.time_slice, 4);
}

void rounds_dispatch(const struct emitter *emitter, LLVMValueRef entry) {
    ir_add_incoming(emitter, emitter->rounds.entry, entry);
    LLVMBuildBr(emitter->builder, emitter->rounds.dispatch);
}

LLVMValueRef rounds_entry(const struct emitter *emitter, uint32_t block, bool converged,
                          bool after_barrier) {
    return ir_constant(emitter, 32,
                       abi_entry(block, converged) | (after_barrier ? ABI_AT_BARRIER : 0));
}

void rounds_add_entry(struct emitter *emitter, uint32_t block, bool converged, bool after_barrier) {
    LLVMBasicBlockRef stub = edge_entry(emitter, block, converged);
    bool *known = &emitter->nodes[abi_entry(block, converged)].dispatched[after_barrier];
    if (!*known)
        LLVMAddCase(emitter->rounds.cases, rounds_entry(emitter, block, converged, after_barrier),
                    stub);
    *known = true;
}

static void emit_next_warp(struct emitter *emitter, uint32_t start) {
    rounds_find_warp(emitter);
    take_warp(emitter, ir_index(emitter, emitter->warp_state,
                                LAUNCH_VALUE(emitter, emitter->i64, warp_bytes, 0)));
    LLVMBasicBlockRef more = ir_new_block(emitter);
    ir_branch(emitter,
              LLVMBuildICmp(emitter->builder, LLVMIntEQ, emitter->warp_state,
                            LLVMGetParam(emitter->function, 2), ""),
              emitter->rounds.end, more, SELDOM);
    ir_continue_in(emitter, more);
    LLVMValueRef entry = WARP_WORD(emitter, resume);
    if (layout_has_whole_warps(&emitter->layout)) {
        LLVMValueRef likely =
            rounds_entry(emitter, start, true, block_follows_barrier(emitter->kernel, start));
        LLVMBasicBlockRef otherwise = ir_new_block(emitter);
        ir_branch(emitter, LLVMBuildICmp(emitter->builder, LLVMIntEQ, entry, likely, ""),
                  edge_entry(emitter, start, true), otherwise, LIKELY);
        ir_continue_in(emitter, otherwise);
    }
    rounds_dispatch(emitter, entry);
}

// The general tier is given one warp at a time.
static void go_to_next_warp(struct emitter *emitter, uint32_t from) {
    struct rounds *rounds = &emitter->rounds;
    if (!emitter_is_fast(emitter)) {
        LLVMBuildBr(emitter->builder, rounds->end);
        return;
    }
    uint32_t start = rounds->likely_starts[from];
    bool is_new = !rounds->next_warps[start];
    if (is_new) rounds->next_warps[start] = ir_new_block(emitter);
    LLVMBuildBr(emitter->builder, rounds->next_warps[start]);
    if (!is_new) return;
    LLVMValueRef warp = emitter->warp_state;
    ir_continue_in(emitter, rounds->next_warps[start]);
    emit_next_warp(emitter, start);
    emitter->warp_state = warp;
}

static LLVMValueRef stops_and(const struct emitter *emitter, enum abi_stop why) {
    return ir_binary(emitter, LLVMOr, ir_load(emitter, emitter->i32, emitter->rounds.stops, 4),
                     why);
}

static void note_entry(const struct emitter *emitter, uint32_t target, bool after_barrier) {
    SET_WARP_WORD(emitter, resume,
                  rounds_entry(emitter, target, emitter->converged, after_barrier));
    if (!emitter->converged) SET_WARP_WORD(emitter, mask, emitter->mask);
}

void rounds_stop_warp(struct emitter *emitter, uint32_t target, enum abi_stop why) {
    rounds_add_entry(emitter, target, emitter->converged, why & ABI_STOP_BARRIER);
    note_entry(emitter, target, why & ABI_STOP_BARRIER);
    ir_store(emitter, stops_and(emitter, why), emitter->rounds.stops, 4);
    go_to_next_warp(emitter, emitter->block);
}

LLVMValueRef rounds_find_partner(struct emitter *emitter, bool after_barrier) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef next =
        ir_index(emitter, emitter->warp_state, LAUNCH_VALUE(emitter, emitter->i64, warp_bytes, 0));
    emit_guard(emitter,
               LLVMBuildICmp(builder, LLVMIntNE, next, LLVMGetParam(emitter->function, 2), ""));
    LLVMValueRef entry =
        ir_load(emitter, emitter->i32, ir_at(emitter, next, offsetof(struct abi_warp, resume)), 4);
    emit_guard(emitter,
               LLVMBuildICmp(builder, LLVMIntEQ, entry,
                             rounds_entry(emitter, emitter->block, true, after_barrier), ""));
    return next;
}

void rounds_finish_warp(struct emitter *emitter) {
    SET_WARP_WORD(emitter, resume, ir_constant(emitter, 32, ABI_NO_ENTRY));
    go_to_next_warp(emitter, emitter->block);
}

void rounds_break(struct emitter *emitter, enum abi_stop why) {
    note_entry(emitter, emitter->block, false);
    ir_store(emitter, emitter->warp_state, BLOCK_FIELD(emitter, stopped), 8);
    LLVMBuildRet(emitter->builder, ir_constant(emitter, 32, why));
}

// Starts another round if all the warps stopped for this reason alone, and `objection` is zero.
static void go_round_again(struct emitter *emitter, LLVMValueRef stops, enum abi_stop why,
                           LLVMValueRef objection) {
    LLVMBasicBlockRef otherwise = ir_new_block(emitter);
    LLVMValueRef again = LLVMBuildAnd(emitter->builder, ir_compare(emitter, LLVMIntEQ, stops, why),
                                      ir_compare(emitter, LLVMIntEQ, objection, 0), "");
    ir_branch(emitter, again, emitter->rounds.start, otherwise, USUALLY);
    ir_continue_in(emitter, otherwise);
}

static void emit_end_of_round(struct emitter *emitter) {
    LLVMValueRef stops = ir_load(emitter, emitter->i32, emitter->rounds.stops, 4);
    bool passes = emitter_is_fast(emitter) && emitter->rounds.has_barriers;
    bool turns = emitter->takes_turns && !emitter->strides_by_grid;
    LLVMValueRef interrupted = passes || turns ? ir_interrupt_flag(emitter) : NULL;
    if (passes) {
        LLVMValueRef needs_engine =
            ir_load(emitter, ir_integer(emitter, 8), BLOCK_FIELD(emitter, barrier_needs_engine), 1);
        go_round_again(emitter, stops, ABI_STOP_BARRIER,
                       LLVMBuildOr(emitter->builder, interrupted, needs_engine, ""));
    }
    if (turns) go_round_again(emitter, stops, ABI_STOP_TURN, interrupted);
    LLVMBuildRet(emitter->builder, stops);
}

// Begins in the function's first LLVM block.
void rounds_open(struct emitter *emitter) {
    LLVMBuilderRef builder = emitter->builder;
    struct rounds *rounds = &emitter->rounds;
    find_likely_starts(emitter);
    rounds->next_warps =
        ARENA_NEW(&emitter->arena, LLVMBasicBlockRef, emitter->kernel->blocks.count);
    rounds->start = ir_new_block(emitter);
    rounds->dispatch = ir_new_block(emitter);
    rounds->end = ir_new_block(emitter);
    rounds->stops = LLVMBuildAlloca(builder, emitter->i32, "stops");
    if (emitter_is_fast(emitter)) {
        rounds->warp = LLVMBuildAlloca(builder, emitter->i64, "warp");
        rounds->time_slice = LLVMBuildAlloca(builder, emitter->i32, "time_slice");
    }
    LLVMPositionBuilderBefore(emitter->prologue, LLVMBuildBr(builder, rounds->start));

    ir_continue_in(emitter, rounds->dispatch);
    rounds->entry = LLVMBuildPhi(builder, emitter->i32, "entry");
    LLVMBasicBlockRef nowhere = ir_new_block(emitter);
    rounds->cases = LLVMBuildSwitch(builder, rounds->entry, nowhere, 0);

    ir_continue_in(emitter, rounds->start);
    ir_store(emitter, LLVMConstNull(emitter->i32), rounds->stops, 4);
    emitter->warp_state = LLVMGetParam(emitter->function, 1);
    if (rounds->warp) take_warp(emitter, emitter->warp_state);
    rounds_dispatch(emitter, WARP_WORD(emitter, resume));

    ir_continue_in(emitter, nowhere);
    rounds_find_warp(emitter);
    rounds_finish_warp(emitter);
    ir_continue_in(emitter, rounds->end);
    emit_end_of_round(emitter);
}

void rounds_close(struct emitter *emitter) {
    enum { CONVERGED_WEIGHT = 20 };
    LLVMValueRef cases = emitter->rounds.cases;
    unsigned count = LLVMGetNumSuccessors(cases);
    uint32_t *weights = ARENA_NEW(&emitter->arena, uint32_t, count);
    weights[0] = 1;
    for (unsigned i = 1; i < count; i++) {
        uint64_t entry = LLVMConstIntGetZExtValue(LLVMGetOperand(cases, 2 * i));
        weights[i] = abi_entry_is_converged((uint32_t)entry) ? CONVERGED_WEIGHT : 1;
    }
    ir_set_weights(emitter, cases, weights, count);
}
