// A register's value where several ways meet.
#include "jit/emitter.h"

const struct value *phis_create(struct emitter *emitter, uint32_t reg, bool converged) {
    unsigned bits = emitter->kernel->registers.items[reg].bits;
    struct value *value = value_create(emitter, slot_shape(emitter, reg, converged), bits);
    LLVMTypeRef element = ir_integer(emitter, bits);
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = LLVMBuildPhi(emitter->builder, element, "");
    if (value->shape.kind == SHAPE_VARYING && bits == 1)
        value->mask = LLVMBuildPhi(emitter->builder, emitter->i32, "");
    for (unsigned p = 0; value->shape.kind == SHAPE_VARYING && bits > 1 && p < emitter->part_count;
         p++)
        value->parts[p] =
            LLVMBuildPhi(emitter->builder,
                         LLVMVectorType(carried_type(emitter, reg), emitter->vectors.width), "");
    return value;
}

const struct value *phis_read(struct emitter *emitter, const struct value *phis) {
    struct value *value = arena_copy(&emitter->arena, phis, 1, sizeof *value);
    LLVMTypeRef type = LLVMVectorType(ir_integer(emitter, value->bits), emitter->vectors.width);
    for (unsigned p = 0; value->parts[0] && p < emitter->part_count; p++)
        value->parts[p] = LLVMBuildBitCast(emitter->builder, value->parts[p], type, "");
    return value;
}

void phis_feed(struct emitter *emitter, const struct value *phis, const struct value *value) {
    value = value_widened(emitter, value, phis->shape);
    for (unsigned row = 0; row < shape_base_count(emitter, phis->shape); row++)
        ir_add_incoming(emitter, phis->bases[row], value->bases[row]);
    if (phis->mask) ir_add_incoming(emitter, phis->mask, value->mask);
    for (unsigned p = 0; phis->parts[0] && p < emitter->part_count; p++)
        ir_add_incoming(
            emitter, phis->parts[p],
            LLVMBuildBitCast(emitter->builder, value->parts[p], LLVMTypeOf(phis->parts[p]), ""));
}

void parts_join(const struct emitter *emitter, LLVMValueRef (*parts)[MAX_PARTS],
                LLVMBasicBlockRef *ways, unsigned count, LLVMValueRef *joined) {
    for (unsigned p = 0; p < emitter->part_count; p++) {
        joined[p] = LLVMBuildPhi(emitter->builder, LLVMTypeOf(parts[0][p]), "");
        for (unsigned way = 0; way < count; way++)
            LLVMAddIncoming(joined[p], &parts[way][p], &ways[way], 1);
    }
}
