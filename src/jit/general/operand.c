// Reads an instruction's sources.
#include "jit/general/general.h"

bool operand_varies(const struct ptx_operand *operand) {
    return operand->kind == PTX_REGISTER ||
           (operand->kind == PTX_SPECIAL &&
            (operand->index <= PTX_SPECIAL_TID_Z || special_tells_lanes_apart(operand->index)));
}

static LLVMValueRef first_thread(const struct general *general) {
    return ir_load_fixed(general->emitter, general->emitter->i32,
                         WARP_FIELD(general, first_thread));
}

static LLVMValueRef special_part(const struct general *general, enum ptx_special special,
                                 unsigned first_lane) {
    const struct emitter *emitter = general->emitter;
    unsigned width = emitter->vectors.width;
    if (special > PTX_SPECIAL_TID_Z)
        return special_of_lanes(emitter, special,
                                ir_steps(emitter, 32, width, first_lane, 1, width));
    LLVMValueRef table = ir_at(emitter, BLOCK_FIELD(emitter, thread_index),
                               4 * ((special - PTX_SPECIAL_TID_X) * ABI_MAX_THREADS + first_lane));
    return ir_load_fixed(
        emitter, LLVMVectorType(emitter->i32, width),
        ir_index(emitter, table, ir_binary(emitter, LLVMShl, first_thread(general), 2)));
}

static LLVMValueRef read_scalar(const struct general *general, struct ptx_operand operand) {
    struct emitter *emitter = general->emitter;
    if (operand.kind == PTX_IMMEDIATE || operand.kind == PTX_SINK)
        return ir_constant(emitter, operand.bits, (uint64_t)operand.value);
    if (operand.kind == PTX_SPECIAL && operand.index == PTX_SPECIAL_WARPID)
        return ir_resize(emitter, ir_binary(emitter, LLVMUDiv, first_thread(general), WARP_SIZE),
                         operand.bits, false);
    if (operand.kind != PTX_VARIABLE) return invariant_read(emitter, &operand);
    const struct kernel_variable *variable = &emitter->kernel->variables.items[operand.index];
    operand.index = variable->index;
    return window_of(variable->space) ? ir_constant(emitter, operand.bits, variable->address)
                                      : invariant_read(emitter, &operand);
}

// Without its offset.
static const struct warp_value *read_base(struct general *general,
                                          const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return register_read(general, operand->index);
    if (!operand_varies(operand)) return value_uniform(general, read_scalar(general, *operand));
    struct warp_value *value = value_create(general, operand->bits);
    for (unsigned p = 0; p < general->part_count; p++)
        value->parts[p] =
            ir_resize(general->emitter,
                      special_part(general, operand->index, p * general->emitter->vectors.width),
                      operand->bits, false);
    return value;
}

const struct warp_value *operand_value(struct general *general, const struct ptx_operand *operand) {
    struct emitter *emitter = general->emitter;
    const struct warp_value *base = read_base(general, operand);
    bool negates = operand->negated && operand->bits == 1;
    if (!negates &&
        (!operand->value || operand->kind == PTX_IMMEDIATE || operand->kind == PTX_SPECIAL))
        return base;
    LLVMOpcode opcode = negates ? LLVMXor : LLVMAdd;
    uint64_t amount = negates ? UINT64_MAX : (uint64_t)operand->value;
    struct warp_value *value = arena_copy(&emitter->arena, base, 1, sizeof *value);
    if (base->scalar) value->scalar = ir_binary(emitter, opcode, base->scalar, amount);
    for (unsigned p = 0; base->parts[0] && p < general->part_count; p++)
        value->parts[p] = ir_binary(emitter, opcode, base->parts[p], amount);
    if (base->mask) value->mask = ir_binary(emitter, opcode, base->mask, amount);
    if (base->indexed.index)
        value->indexed.start = ir_binary(emitter, opcode, base->indexed.start, amount);
    return value;
}

struct warp_operation operation_read(struct general *general,
                                     const struct ptx_instruction *instruction) {
    const struct warp_value **values =
        ARENA_NEW(&general->emitter->arena, const struct warp_value *, instruction->source_count);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        values[i] = operand_value(general, &instruction->sources[i]);
    return (struct warp_operation){instruction, values};
}
