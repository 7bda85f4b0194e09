// A region's function: the loop over gangs, around one or two copies of its blocks.
#include "jit/fast/gang.h"

void gang_guard(const struct gang *gang, LLVMValueRef holds) {
    const struct emitter *emitter = gang->emitter;
    if (holds == LLVMConstAllOnes(emitter->i1)) return;
    LLVMBasicBlockRef go_on = ir_new_block(emitter);
    ir_branch(emitter, holds, go_on, gang->sure_copy, LIKELY);
    ir_continue_in(emitter, go_on);
}

bool gang_emit_instruction(struct gang *gang, const struct ssa_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    gang->has_effect |= ssa_has_effect(instruction) && !gang->block->is_stub;
    if (class == PTX_CLASS_PURE) return gang_compute(gang, instruction);
    if (class == PTX_CLASS_MEMORY) return gang_emit_access(gang, instruction);
    if (gang_collective(gang, instruction)) return true;
    if (class != PTX_CLASS_HINT) {
        const struct gang_value *results[ABI_MAX_OPERANDS];
        if (!(ssa_is(instruction, PTX_OP_TEX) ? gang_fetch : gang_serve)(gang, instruction,
                                                                         results))
            return false;
        for (uint32_t i = 0; i < instruction->result_count; i++)
            gang_set(gang, instruction->results[i], results[i]);
    } else if (ssa_is(instruction, PTX_OP_LOCATE)) {
        gang_set(gang, instruction->results[0], gang_locate(gang, instruction));
    } else if (ssa_is(instruction, PTX_OP_HAND_OVER)) {
        gang_hand_over(gang, instruction);
    } else {
        frame_emit(gang, instruction);
    }
    return true;
}

static LLVMValueRef thread_count(const struct gang *gang) {
    const struct ssa_geometry *geometry = &gang->kernel->function->geometry;
    return geometry->is_merged ? LAUNCH_VALUE(gang->emitter, gang->emitter->i32, thread_count, 0)
                               : ir_constant(gang->emitter, 32, geometry_threads(geometry));
}

static bool divides_block(const struct gang *gang, unsigned threads) {
    const struct ssa_geometry *geometry = &gang->kernel->function->geometry;
    return (geometry->is_merged ? geometry->block[geometry->along] : geometry_threads(geometry)) %
               threads ==
           0;
}

// A copy that keeps failing only doubles the work, so it rests until the count comes round.
static bool emit_hopeful_copy(struct gang *gang, LLVMValueRef is_full, LLVMBasicBlockRef done) {
    enum { MOST_FAILURES = 16 };
    struct emitter *emitter = gang->emitter;
    LLVMValueRef place = ir_at(emitter, BLOCK_FIELD(emitter, failures),
                               gang->plan->first % ABI_FAILURE_COUNTS),
                 failures = ir_load(emitter, ir_integer(emitter, 8), place, 1);
    LLVMBasicBlockRef held = ir_new_block(emitter);
    gang->sure_copy = ir_new_block(emitter);
    gang->analysis = &gang->kernel->guarded;
    gang_guard(gang, ir_compare(emitter, LLVMIntULT, failures, MOST_FAILURES));
    gang_guard(gang, is_full);
    if (!gang_emit_blocks(gang, held)) return false;
    ir_continue_in(emitter, held);
    ir_store(emitter, ir_constant(emitter, 8, 0), place, 1);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, gang->sure_copy);
    ir_store(emitter,
             ir_binary(emitter, LLVMAdd, ir_load(emitter, ir_integer(emitter, 8), place, 1), 1),
             place, 1);
    return true;
}

static bool emit_copies(struct gang *gang, LLVMBasicBlockRef done) {
    struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    bool is_whole = divides_block(gang, gang->threads);
    LLVMValueRef left = LLVMBuildSub(builder, thread_count(gang), gang->first_thread, "");
    LLVMValueRef is_full = is_whole ? LLVMConstAllOnes(emitter->i1)
                                    : ir_compare(emitter, LLVMIntUGE, left, gang->threads);
    if (gang->plan->has_hopeful_copy && !emit_hopeful_copy(gang, is_full, done)) return false;
    gang->sure_copy = NULL;
    gang->analysis = &gang->kernel->sure;
    gang->mask = NULL;
    if (!is_whole) {
        LLVMValueRef all = mask_word(gang, NULL);
        LLVMValueRef some = LLVMBuildNot(
            builder, LLVMBuildShl(builder, all, ir_resize(emitter, left, gang->threads, false), ""),
            "");
        gang->mask = mask_of_word(gang, LLVMBuildSelect(builder, is_full, all, some, ""));
    }
    return gang_emit_blocks(gang, done);
}

// A gang that finds nothing of its own to do ends the loop.
static bool emit_loop(struct gang *gang) {
    struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    unsigned order = gang->plan->order & -gang->threads;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder), head = ir_new_block(emitter),
                      body = ir_new_block(emitter), done = ir_new_block(emitter),
                      end = ir_new_block(emitter);
    LLVMValueRef count = thread_count(gang), zero = LLVMConstNull(emitter->i32);
    if (order)
        count = ir_binary(emitter, LLVMAnd, ir_binary(emitter, LLVMAdd, count, WARP_SIZE - 1),
                          -WARP_SIZE);
    if (!order && gang->kernel->function->region_count > 1 &&
        block_is_idle(gang->kernel, gang->kernel->function->blocks.items[gang->plan->first]))
        gang->has_work = LLVMBuildAlloca(emitter->prologue, emitter->i1, "");
    LLVMBuildBr(builder, head);
    ir_continue_in(emitter, head);
    LLVMValueRef turn = LLVMBuildPhi(builder, emitter->i32, "thread");
    LLVMAddIncoming(turn, &zero, &before, 1);
    // The mask only tells LLVM which bits are zeros.
    gang->first_thread =
        ir_binary(emitter, LLVMAnd, ir_binary(emitter, LLVMXor, turn, order), -gang->threads);
    if (gang->has_work) LLVMBuildStore(builder, LLVMConstNull(emitter->i1), gang->has_work);
    frame_open_gang(gang);
    gang->head_end = order && !divides_block(gang, WARP_SIZE)
                         ? LLVMBuildCondBr(builder,
                                           LLVMBuildICmp(builder, LLVMIntULT, gang->first_thread,
                                                         thread_count(gang), ""),
                                           body, done)
                         : LLVMBuildBr(builder, body);
    ir_continue_in(emitter, body);
    if (!emit_copies(gang, done)) return false;
    ir_continue_in(emitter, done);
    LLVMValueRef next = LLVMBuildNUWAdd(builder, turn, ir_constant(emitter, 32, gang->threads), "");
    ir_add_incoming(emitter, turn, next);
    LLVMValueRef goes_on = LLVMBuildICmp(builder, LLVMIntULT, next, count, "");
    if (gang->has_work)
        goes_on = LLVMBuildAnd(builder, goes_on,
                               LLVMBuildLoad2(builder, emitter->i1, gang->has_work, ""), "");
    ir_branch(emitter, goes_on, head, end, USUALLY);
    ir_continue_in(emitter, end);
    LLVMBuildRetVoid(builder);
    return true;
}

// Takes the block and its frame. Null if Heddle lacks one of its instructions.
LLVMValueRef emit_region(struct fast_kernel *kernel, const struct region_plan *plan) {
    struct emitter *emitter = kernel->emitter;
    LLVMTypeRef parameters[] = {emitter->pointer, emitter->pointer};
    emitter_open_function(
        emitter, "",
        LLVMFunctionType(LLVMVoidTypeInContext(emitter->scalars.context), parameters, 2, false));
    ir_add_attribute(emitter, emitter->function, 2, "noalias", 0);
    emitter->vectors.width = plan->lanes;
    struct gang gang = {kernel,
                        emitter,
                        plan,
                        plan->threads,
                        plan->lanes,
                        plan->parts,
                        LLVMGetParam(emitter->function, 1),
                        .analysis = &kernel->sure};
    FOR_EACH_POINTER (leaf, &kernel->function->leaf_list) kernel->leaves[leaf->id] = NULL;
    frame_open_region(&gang);
    if (!emit_loop(&gang)) return NULL;
    emitter_close_function(emitter);
    return emitter->function;
}
