// Constants, arguments and special registers. Each is read once, before the loop over threads or at
// the head of a gang.
#include "jit/fast/gang.h"

static LLVMValueRef index_along(const struct gang *gang, LLVMValueRef thread, unsigned axis) {
    const struct emitter *emitter = gang->emitter;
    const uint32_t *block = gang->kernel->function->geometry.block;
    uint64_t before = axis == 0 ? 1 : axis == 1 ? block[0] : block[0] * block[1];
    if (before > 1) thread = ir_binary(emitter, LLVMUDiv, thread, before);
    return ir_binary(emitter, LLVMURem, thread, block[axis]);
}

// Rows that differ by constants can share one register.
static LLVMValueRef index_in_rows(const struct gang *gang, unsigned axis, unsigned lane) {
    const struct emitter *emitter = gang->emitter;
    const uint32_t *block = gang->kernel->function->geometry.block;
    bool holds_whole_rows =
        gang->threads % block[0] == 0 && block[0] * block[1] % gang->threads == 0;
    if (!holds_whole_rows)
        return index_along(gang, ir_binary(emitter, LLVMAdd, gang->first_thread, lane), axis);
    if (axis == 0) return ir_constant(emitter, 32, lane % block[0]);
    return ir_binary(emitter, LLVMAdd, index_along(gang, gang->first_thread, axis),
                     axis == 1 ? lane / block[0] : 0);
}

static void read_thread_index(const struct gang *gang, struct gang_value *value, unsigned axis,
                              bool is_whole) {
    const struct emitter *emitter = gang->emitter;
    const struct ssa_geometry *geometry = &gang->kernel->function->geometry;
    if (geometry->is_merged && axis != geometry->along) {
        value->bases[0] = ir_load_fixed(emitter, emitter->i32,
                                        ir_at(emitter, BLOCK_FIELD(emitter, row_thread), 4 * axis));
        return;
    }
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        value->bases[group] =
            is_whole ? gang->first_thread : index_in_rows(gang, axis, group * value->span);
    LLVMValueRef table = ir_index(
        emitter, ir_at(emitter, BLOCK_FIELD(emitter, thread_index), 4 * axis * ABI_MAX_THREADS),
        ir_binary(emitter, LLVMShl, gang->first_thread, 2));
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        value->parts[part] = ir_load_fixed(emitter, LLVMVectorType(emitter->i32, gang->lanes),
                                           ir_at(emitter, table, 4 * part * gang->lanes));
}

static void read_lane_special(const struct gang *gang, struct gang_value *value,
                              enum ptx_special special) {
    const struct emitter *emitter = gang->emitter;
    LLVMValueRef lane = gang->threads < WARP_SIZE
                            ? ir_binary(emitter, LLVMAnd, gang->first_thread, WARP_SIZE - 1)
                            : LLVMConstNull(emitter->i32);
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        value->bases[group] =
            special == PTX_SPECIAL_WARPID
                ? ir_binary(emitter, LLVMAdd,
                            ir_binary(emitter, LLVMUDiv, gang->first_thread, WARP_SIZE), group)
                : special_of_lanes(emitter, special, lane);
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        value->parts[part] =
            special_of_lanes(emitter, special,
                             LLVMBuildAdd(emitter->builder, ir_splat(emitter, lane, gang->lanes),
                                          ir_steps(emitter, 32, gang->lanes,
                                                   part * gang->lanes % WARP_SIZE, 1, WARP_SIZE),
                                          ""));
}

const struct gang_value *gang_leaf(const struct gang *gang, const struct ssa_value *leaf) {
    struct emitter *emitter = gang->emitter;
    const struct value_facts *facts = facts_of(&gang->kernel->sure, leaf);
    if (facts_are_constant(facts))
        return gang_uniform(gang, ir_constant(emitter, leaf->bits, (uint64_t)facts->low));
    struct gang_value *value =
        gang_value_create(gang, leaf->bits, gang_span(gang, facts), facts->stride);
    enum ptx_special special =
        leaf->leaf.kind == PTX_SPECIAL ? leaf->leaf.index : PTX_SPECIAL_COUNT;
    bool is_index = special <= PTX_SPECIAL_TID_Z,
         is_of_lane = special == PTX_SPECIAL_WARPID || special_tells_lanes_apart(special);
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    LLVMPositionBuilderBefore(
        emitter->builder, is_index || is_of_lane ? gang->head_end
                                                 : LLVMGetBasicBlockTerminator(
                                                       LLVMGetEntryBasicBlock(emitter->function)));
    if (is_index)
        read_thread_index(gang, value, special - PTX_SPECIAL_TID_X, facts->span == SPAN_BLOCK);
    else if (is_of_lane)
        read_lane_special(gang, value, special);
    else
        value->bases[0] = invariant_read(emitter, &leaf->leaf);
    ir_continue_in(emitter, here);
    return value;
}
