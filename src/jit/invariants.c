// Operands that no instruction computes.
#include "jit/emitter.h"

#include "ptx/reach.h"

static LLVMValueRef block_word(const struct emitter *emitter, size_t offset) {
    return ir_load_fixed(emitter, emitter->i32,
                         ir_at(emitter, emitter->block_state, (int64_t)offset));
}

static LLVMValueRef uniform_special(struct emitter *emitter, const struct ptx_operand *operand) {
    enum ptx_special special = operand->index;
    size_t axis = 4 * ((special - PTX_SPECIAL_TID_X) % 3);
    if (special <= PTX_SPECIAL_NTID_Z)
        return block_word(emitter, offsetof(struct abi_block, size) + axis);
    if (special <= PTX_SPECIAL_CTAID_Z)
        return block_word(emitter, offsetof(struct abi_block, index) + axis);
    if (special <= PTX_SPECIAL_NCTAID_Z)
        return block_word(emitter, offsetof(struct abi_block, grid) + axis);
    switch (special) {
    case PTX_SPECIAL_CLUSTER_NCTAID_X:
    case PTX_SPECIAL_CLUSTER_NCTAID_Y:
    case PTX_SPECIAL_CLUSTER_NCTAID_Z:
        return block_word(emitter, offsetof(struct abi_block, cluster) + axis);
    case PTX_SPECIAL_CLUSTER_NCTARANK:
        return block_word(emitter, offsetof(struct abi_block, cluster_blocks));
    case PTX_SPECIAL_IS_EXPLICIT_CLUSTER:
        return block_word(emitter, offsetof(struct abi_block, has_cluster));
    case PTX_SPECIAL_NWARPID: return ir_constant(emitter, 32, 2 * ABI_MAX_WARPS);
    case PTX_SPECIAL_SMID: return block_word(emitter, offsetof(struct abi_block, multiprocessor));
    case PTX_SPECIAL_NSMID: return block_word(emitter, offsetof(struct abi_block, multiprocessors));
    case PTX_SPECIAL_DYNAMIC_SMEM_SIZE:
        return block_word(emitter, offsetof(struct abi_block, dynamic_shared_bytes));
    case PTX_SPECIAL_TOTAL_SMEM_SIZE: // in whole units of 128 bytes
        return ir_binary(emitter, LLVMAnd,
                         ir_binary(emitter, LLVMSub,
                                   LAUNCH_VALUE(emitter, emitter->i64, shared_bytes, 0),
                                   PTX_RESERVED_SHARED_BYTES - 127),
                         ~UINT64_C(127));
    case PTX_SPECIAL_AGGR_SMEM_SIZE: return LAUNCH_VALUE(emitter, emitter->i64, shared_bytes, 0);
    case PTX_SPECIAL_GRIDID: return LAUNCH_VALUE(emitter, emitter->i64, launch_number, 0);
    case PTX_SPECIAL_ENVREG:
        return ir_load_fixed(emitter, emitter->i32,
                             ir_at(emitter, LAUNCH_VALUE(emitter, emitter->pointer, environment, 0),
                                   operand->value % 32 * 4));
    default: // no performance counter runs, and no graph's kernel may launch one
        return LLVMConstNull(emitter->i32);
    }
}

LLVMValueRef invariant_read(struct emitter *emitter, const struct ptx_operand *operand) {
    if (operand->kind == PTX_SPECIAL)
        return ir_resize(emitter, uniform_special(emitter, operand), operand->bits, false);
    if (operand->kind == PTX_ARGUMENT)
        return ir_load_fixed(
            emitter, ir_integer(emitter, operand->bits),
            ir_at(emitter, LAUNCH_VALUE(emitter, emitter->pointer, arguments, 0), operand->index));
    LLVMValueRef table = LAUNCH_VALUE(emitter, emitter->pointer, variable_addresses, 0);
    return ir_resize(
        emitter,
        ir_load_fixed(emitter, emitter->i64, ir_at(emitter, table, 8 * (int64_t)operand->index)),
        operand->bits, false);
}

LLVMValueRef special_of_lanes(const struct emitter *emitter, enum ptx_special special,
                              LLVMValueRef lanes) {
    LLVMBuilderRef builder = emitter->builder;
    if (special == PTX_SPECIAL_LANEID) return lanes;
    bool has_own = special == PTX_SPECIAL_LANEMASK_LE || special == PTX_SPECIAL_LANEMASK_GT;
    LLVMValueRef bit = LLVMBuildShl(
        builder, ir_binary(emitter, LLVMAdd, LLVMConstNull(LLVMTypeOf(lanes)), 1 + has_own), lanes,
        "");
    if (special == PTX_SPECIAL_LANEMASK_EQ) return bit;
    return special >= PTX_SPECIAL_LANEMASK_GE ? LLVMBuildNeg(builder, bit, "")
                                              : ir_binary(emitter, LLVMSub, bit, 1);
}
