// Reads an instruction's sources.
#include "jit/emitter.h"

#include "ptx/reach.h"

static LLVMValueRef block_word(const struct emitter *emitter, size_t offset) {
    return ir_load_fixed(emitter, emitter->i32,
                         ir_at(emitter, emitter->block_state, (int64_t)offset));
}

static LLVMValueRef first_thread(const struct emitter *emitter) {
    return ir_load_fixed(emitter, emitter->i32, WARP_FIELD(emitter, first_thread));
}

static void read_thread_index(const struct emitter *emitter, struct value *value, unsigned axis) {
    const struct warp_layout *layout = &emitter->layout;
    if (layout->merged) {
        value->bases[0] =
            axis != layout->along
                ? block_word(emitter, offsetof(struct abi_block, row_thread) + 4 * axis)
                : first_thread(emitter);
        return;
    }
    if (axis == 0 && value->shape.kind == SHAPE_ONE_BASE &&
        layout->block[1] * layout->block[2] == 1) {
        value->bases[0] = first_thread(emitter);
        return;
    }
    if (axis == 0 && value->shape.kind == SHAPE_ONE_BASE && layout->block[0] == layout->row_lanes) {
        value->bases[0] = LLVMConstNull(emitter->i32);
        return;
    }
    size_t table =
        offsetof(struct abi_block, thread_index) + axis * sizeof(uint32_t[ABI_MAX_THREADS]);
    LLVMValueRef lanes = ir_index(emitter, ir_at(emitter, emitter->block_state, (int64_t)table),
                                  ir_binary(emitter, LLVMShl, first_thread(emitter), 2));
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = ir_load_fixed(emitter, emitter->i32,
                                          ir_at(emitter, lanes, 4 * row * layout->row_lanes));
    unsigned width = emitter->vectors.width;
    for (unsigned p = 0; value->shape.kind == SHAPE_VARYING && p < emitter->part_count; p++)
        value->parts[p] = ir_load_fixed(emitter, LLVMVectorType(emitter->i32, width),
                                        ir_at(emitter, lanes, 4 * p * width));
}

static uint32_t lane_constant(enum ptx_special special, unsigned lane) {
    uint32_t own = 1U << lane, below = own - 1;
    switch (special) {
    case PTX_SPECIAL_LANEMASK_EQ: return own;
    case PTX_SPECIAL_LANEMASK_LE: return below | own;
    case PTX_SPECIAL_LANEMASK_LT: return below;
    case PTX_SPECIAL_LANEMASK_GE: return ~below;
    case PTX_SPECIAL_LANEMASK_GT: return ~(below | own);
    default: return lane;
    }
}

static void read_lane_constant(const struct emitter *emitter, struct value *value,
                               enum ptx_special special) {
    LLVMValueRef lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes[lane] = ir_constant(emitter, 32, lane_constant(special, lane));
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = lanes[row * emitter->layout.row_lanes];
    unsigned width = emitter->vectors.width;
    for (unsigned p = 0; value->shape.kind == SHAPE_VARYING && p < emitter->part_count; p++)
        value->parts[p] = LLVMConstVector(lanes + p * width, width);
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
    case PTX_SPECIAL_WARPID: return ir_binary(emitter, LLVMUDiv, first_thread(emitter), WARP_SIZE);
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
    default:
        return LLVMConstNull(
            emitter->i32); // no performance counter runs, and no graph's kernel may launch one
    }
}

static void read_special(struct emitter *emitter, struct value *value,
                         const struct ptx_operand *operand) {
    enum ptx_special special = operand->index;
    if (special <= PTX_SPECIAL_TID_Z)
        read_thread_index(emitter, value, special - PTX_SPECIAL_TID_X);
    else if (!shape_is_uniform(value->shape))
        read_lane_constant(emitter, value, special);
    else
        value->bases[0] = uniform_special(emitter, operand);
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = ir_resize(emitter, value->bases[row], value->bits, false);
    for (unsigned p = 0; value->parts[0] && p < emitter->part_count; p++)
        value->parts[p] = ir_resize(emitter, value->parts[p], value->bits, false);
}

static LLVMValueRef variable_address(struct emitter *emitter, const struct ptx_operand *operand) {
    LLVMValueRef table = LAUNCH_VALUE(emitter, emitter->pointer, variable_addresses, 0);
    int64_t offset = 8 * (int64_t)emitter->kernel->variables.items[operand->index].index;
    LLVMValueRef address = ir_load_fixed(emitter, emitter->i64, ir_at(emitter, table, offset));
    return ir_resize(emitter, address, operand->bits, false);
}

static bool has_offset(const struct ptx_operand *operand) {
    return operand->value && operand->kind != PTX_IMMEDIATE && operand->kind != PTX_SPECIAL;
}

const struct value *operand_base(struct emitter *emitter, const struct ptx_operand *written) {
    if (written->kind == PTX_REGISTER) return register_read(emitter, written->index);
    struct ptx_operand operand = *written;
    operand.negated = false;
    if (has_offset(&operand)) operand.value = 0;
    struct shape shape = shape_of_invariant(emitter->kernel, &emitter->layout, &operand);
    struct value *value = value_create(emitter, shape, operand.bits);
    if (shape_is_constant(shape))
        value->bases[0] = ir_constant(emitter, operand.bits, shape.ones);
    else if (operand.kind == PTX_SPECIAL)
        read_special(emitter, value, &operand);
    else if (operand.kind == PTX_VARIABLE)
        value->bases[0] = variable_address(emitter, &operand);
    else if (operand.kind == PTX_ARGUMENT)
        value->bases[0] = ir_load_fixed(
            emitter, ir_integer(emitter, operand.bits),
            ir_at(emitter, LAUNCH_VALUE(emitter, emitter->pointer, arguments, 0), operand.index));
    else
        value->bases[0] = ir_constant(emitter, operand.bits, 0);
    return value;
}

const struct value *operand_value(struct emitter *emitter, const struct ptx_operand *operand) {
    const struct value *base = operand_base(emitter, operand);
    bool negates = operand->negated && operand->bits == 1;
    if (!negates && !has_offset(operand)) return base;
    LLVMOpcode opcode = negates ? LLVMXor : LLVMAdd;
    uint64_t amount = negates ? UINT64_MAX : (uint64_t)operand->value;
    struct value *value = arena_copy(&emitter->arena, base, 1, sizeof *value);
    value->shape = operand->kind == PTX_REGISTER
                       ? shape_of_register_operand(base->shape, operand)
                       : shape_of_invariant(emitter->kernel, &emitter->layout, operand);
    for (unsigned row = 0; row < shape_base_count(emitter, base->shape); row++)
        value->bases[row] = ir_binary(emitter, opcode, base->bases[row], amount);
    for (unsigned p = 0; base->parts[0] && p < emitter->part_count; p++)
        value->parts[p] = ir_binary(emitter, opcode, base->parts[p], amount);
    if (base->mask || base->recipe)
        value->mask = ir_binary(emitter, opcode, value_mask(emitter, base), amount);
    memset(value->part_masks, 0, sizeof value->part_masks);
    value->all = base->none;
    value->none = base->all;
    if (base->indexed.index)
        value->indexed.start = ir_binary(emitter, opcode, base->indexed.start, amount);
    return value;
}

const struct value **operand_values(struct emitter *emitter,
                                    const struct ptx_instruction *instruction) {
    const struct value **values =
        ARENA_NEW(&emitter->arena, const struct value *, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        values[i] = operand_value(emitter, &instruction->sources[i]);
    return values;
}
