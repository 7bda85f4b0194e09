// Which registers are at hand as LLVM values, and their slots in the warp's state.
//
// A value at hand is right only for the active lanes, so it is blended into its slot.
#include "jit/general/general.h"

LLVMValueRef register_place(const struct general *general, uint32_t reg) {
    const struct kernel_register *described = &general->emitter->kernel->registers.items[reg];
    if (described->slot == NO_REGISTER) return outline_temporary(general, reg);
    return ir_at(general->emitter, general->warp_state,
                 (int64_t)sizeof(struct abi_warp) + described->offset);
}

struct warp_value *lanes_load(const struct general *general, LLVMValueRef from, unsigned bits) {
    const struct emitter *emitter = general->emitter;
    struct warp_value *value = value_create(general, bits);
    if (bits == 1) value->mask = ir_load(emitter, emitter->i32, from, 4);
    unsigned width = emitter->vectors.width, part_bytes = bits / 8 * width;
    for (unsigned p = 0; bits > 1 && p < general->part_count; p++)
        value->parts[p] = ir_load(emitter, LLVMVectorType(ir_integer(emitter, bits), width),
                                  ir_at(emitter, from, p * part_bytes),
                                  (unsigned)min_u64(part_bytes, HOST_LINE_BYTES));
    return value;
}

void lanes_store(const struct general *general, LLVMValueRef to, const struct warp_value *value,
                 bool blends) {
    const struct emitter *emitter = general->emitter;
    LLVMBuilderRef builder = emitter->builder;
    const struct warp_value *old = blends ? lanes_load(general, to, value->bits) : NULL;
    if (value->bits == 1) {
        LLVMValueRef mask = value_mask(general, value);
        if (old)
            mask = LLVMBuildXor(builder, old->mask,
                                LLVMBuildAnd(builder, LLVMBuildXor(builder, mask, old->mask, ""),
                                             general->mask, ""),
                                "");
        ir_store(emitter, mask, to, 4);
        return;
    }
    LLVMValueRef parts[MAX_PARTS], on[MAX_PARTS];
    value_parts(general, value, parts);
    if (old) mask_parts(general, general->mask, on);
    unsigned part_bytes = value->bits / 8 * emitter->vectors.width;
    for (unsigned p = 0; p < general->part_count; p++)
        ir_store(
            emitter, old ? LLVMBuildSelect(builder, on[p], parts[p], old->parts[p], "") : parts[p],
            ir_at(emitter, to, p * part_bytes), (unsigned)min_u64(part_bytes, HOST_LINE_BYTES));
}

static struct held_register *find(const struct general *general, uint32_t reg) {
    uint32_t index = general->held_places[reg];
    bool held = index < general->held.count && general->held.items[index].reg == reg;
    return held ? &general->held.items[index] : NULL;
}

static void hold(struct general *general, struct held_register held) {
    struct held_register *known = find(general, held.reg);
    if (known) {
        *known = held;
        return;
    }
    general->held_places[held.reg] = (uint32_t)general->held.count;
    LIST_PUSH(&general->emitter->arena, &general->held, held);
}

const struct warp_value *register_read(struct general *general, uint32_t reg) {
    unsigned bits = general->emitter->kernel->registers.items[reg].bits;
    if (!find(general, reg))
        hold(general, (struct held_register){
                          reg, lanes_load(general, register_place(general, reg), bits), false});
    return find(general, reg)->value;
}

void register_write(struct general *general, const struct ptx_operand *result,
                    const struct warp_value *value) {
    if (result->kind == PTX_REGISTER)
        hold(general, (struct held_register){result->index, value, true});
}

void registers_flush(struct general *general) {
    const struct kernel *kernel = general->emitter->kernel;
    const struct basic_block *block = kernel->blocks.items[general->block];
    FOR_EACH_ITEM (held, &general->held) {
        bool is_needed = false;
        for (unsigned i = 0; i < block_successor_count(block); i++)
            is_needed |= block_needs(kernel, block->successors[i], held->reg);
        if (held->dirty && is_needed)
            lanes_store(general, register_place(general, held->reg), held->value, true);
    }
    general->held.count = 0;
}
