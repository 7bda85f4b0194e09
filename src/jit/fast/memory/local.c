// Local memory, whose words are interleaved across each warp.
#include "jit/fast/gang.h"

// As abi_local_offset, from the gang's first lane.
static LLVMValueRef interleaved(const struct emitter *emitter, LLVMValueRef offset) {
    return LLVMBuildOr(
        emitter->builder,
        ir_binary(emitter, LLVMMul, ir_binary(emitter, LLVMAnd, offset, ~UINT64_C(3)), WARP_SIZE),
        ir_binary(emitter, LLVMAnd, offset, 3), "");
}

const struct gang_value *gang_in_local_memory(const struct gang *gang,
                                              const struct gang_value *offsets,
                                              LLVMValueRef *start) {
    struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef bytes = LAUNCH_VALUE(emitter, emitter->i64, local_bytes, 0),
                 thread = ir_resize(emitter, gang->first_thread, 64, false);
    *start = ir_index(
        emitter, LAUNCH_VALUE(emitter, emitter->pointer, local, 0),
        LLVMBuildAdd(
            builder,
            LLVMBuildMul(builder, ir_binary(emitter, LLVMAnd, thread, -WARP_SIZE), bytes, ""),
            ir_binary(emitter, LLVMMul, ir_binary(emitter, LLVMAnd, thread, WARP_SIZE - 1), 4),
            ""));
    unsigned span = (unsigned)min_u64(offsets->span, WARP_SIZE), run = span ? span : gang->lanes;
    struct gang_value *moved = gang_value_create(gang, offsets->bits, span, 4);
    for (unsigned i = 0, lane = 0; lane < gang->threads; i++, lane += run) {
        LLVMValueRef own =
            ir_binary(emitter, LLVMAdd, ir_binary(emitter, LLVMMul, bytes, lane & -WARP_SIZE),
                      lane % WARP_SIZE * 4);
        own = ir_resize(emitter, own, offsets->bits, false);
        if (span)
            moved->bases[i] = LLVMBuildAdd(
                builder, interleaved(emitter, gang_lane(gang, offsets, lane)), own, "");
        else
            moved->parts[i] = LLVMBuildAdd(builder, interleaved(emitter, offsets->parts[i]),
                                           LLVMBuildAdd(builder, ir_splat(emitter, own, run),
                                                        ir_steps(emitter, 32, run, 0, 4, run), ""),
                                           "");
    }
    return moved;
}
