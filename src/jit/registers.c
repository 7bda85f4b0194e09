// Which registers are at hand as LLVM values, and their slots in the warp's state.
//
// A value at hand is right only for the active lanes. It is blended into its slot if lanes that are
// elsewhere may still need theirs.
#include "jit/emitter.h"

enum { SLOT_ALIGNMENT = 64 };

struct shape slot_shape(const struct emitter *emitter, uint32_t reg, bool converged) {
    if (!emitter_is_fast(emitter)) return VARYING_SHAPE;
    const struct divergence *divergence = &emitter->divergence;
    uint32_t slot = emitter->kernel->registers.items[reg].slot;
    struct shape shape = (converged ? divergence->converged : divergence->diverged)[slot];
    return shape.kind == SHAPE_UNSEEN ? VARYING_SHAPE : shape;
}

static unsigned bits_of(const struct emitter *emitter, uint32_t reg) {
    return emitter->kernel->registers.items[reg].bits;
}

static struct slot *slot_of(const struct emitter *emitter, uint32_t reg) {
    return &emitter->slots[emitter->kernel->registers.items[reg].slot];
}

static uint32_t take_bytes(struct emitter *emitter, uint32_t size, uint32_t alignment) {
    uint32_t offset = (uint32_t)round_up(emitter->register_bytes, alignment);
    emitter->register_bytes = offset + size;
    return offset;
}

static void lay_out_bases(struct emitter *emitter, uint32_t reg, bool converged) {
    struct shape shape = slot_shape(emitter, reg, converged);
    uint32_t size = (uint32_t)divide_up(bits_of(emitter, reg), 8);
    struct slot *slot = slot_of(emitter, reg);
    if (!converged && shapes_are_stored_alike(shape, slot_shape(emitter, reg, true)))
        slot->bases[false] = slot->bases[true];
    else
        slot->bases[converged] = take_bytes(emitter, size * shape_base_count(emitter, shape), size);
}

void slots_lay_out(struct emitter *emitter) {
    const struct kernel *kernel = emitter->kernel;
    emitter->slots = ARENA_NEW(&emitter->arena, struct slot, kernel->slotted.count);
    emitter->held_places = ARENA_NEW(&emitter->arena, uint32_t, kernel->registers.count);
    FOR_EACH_ITEM (reg, &kernel->slotted)
        if (bits_of(emitter, *reg) == 1) slot_of(emitter, *reg)->lanes = take_bytes(emitter, 4, 4);
    FOR_EACH_ITEM (reg, &kernel->slotted)
        if (bits_of(emitter, *reg) > 1)
            slot_of(emitter, *reg)->lanes =
                take_bytes(emitter, bits_of(emitter, *reg) / 8 * WARP_SIZE, SLOT_ALIGNMENT);
    if (!emitter_is_fast(emitter)) return;
    FOR_EACH_ITEM (reg, &kernel->slotted) lay_out_bases(emitter, *reg, true);
    FOR_EACH_ITEM (reg, &kernel->slotted) lay_out_bases(emitter, *reg, false);
}

static LLVMValueRef place(const struct emitter *emitter, uint32_t offset) {
    return ir_at(emitter, emitter->warp_state, (int64_t)sizeof(struct abi_warp) + offset);
}

LLVMValueRef register_place(const struct emitter *emitter, uint32_t reg) {
    if (emitter->kernel->registers.items[reg].slot == NO_REGISTER)
        return outline_temporary(emitter, reg);
    return place(emitter, slot_of(emitter, reg)->lanes);
}

struct value *lanes_load(struct emitter *emitter, LLVMValueRef from, unsigned bits) {
    struct value *value = value_create(emitter, VARYING_SHAPE, bits);
    if (bits == 1) value->mask = ir_load(emitter, emitter->i32, from, 4);
    unsigned width = emitter->vectors.width, part_bytes = bits / 8 * width;
    for (unsigned p = 0; bits > 1 && p < emitter->part_count; p++)
        value->parts[p] = ir_load(emitter, LLVMVectorType(ir_integer(emitter, bits), width),
                                  ir_at(emitter, from, p * part_bytes),
                                  (unsigned)min_u64(part_bytes, SLOT_ALIGNMENT));
    return value;
}

const struct value *slot_load(struct emitter *emitter, uint32_t reg, bool converged) {
    unsigned bits = bits_of(emitter, reg), size = (unsigned)divide_up(bits, 8);
    struct shape shape = slot_shape(emitter, reg, converged);
    if (shape.kind == SHAPE_VARYING) return lanes_load(emitter, register_place(emitter, reg), bits);
    struct value *value = value_create(emitter, shape, bits);
    if (shape_base_is_known(shape)) {
        value->bases[0] = ir_constant(emitter, bits, shape.ones);
        return value;
    }
    for (unsigned row = 0; row < shape_base_count(emitter, shape); row++) {
        LLVMValueRef from = place(emitter, slot_of(emitter, reg)->bases[converged] + row * size);
        value->bases[row] = ir_resize(
            emitter, ir_load(emitter, ir_integer(emitter, size * 8), from, size), bits, false);
    }
    return value;
}

static const struct value *blend(struct emitter *emitter, const struct value *fresh,
                                 const struct value *old) {
    LLVMBuilderRef builder = emitter->builder;
    if (fresh->bits == 1) {
        LLVMValueRef changes = LLVMBuildXor(builder, fresh->mask, old->mask, "");
        changes = LLVMBuildAnd(builder, changes, emitter->mask, "");
        return value_of_mask(emitter, LLVMBuildXor(builder, old->mask, changes, ""));
    }
    struct value *blended = value_create(emitter, VARYING_SHAPE, fresh->bits);
    mask_parts(emitter, emitter->mask, blended->parts);
    for (unsigned p = 0; p < emitter->part_count; p++)
        blended->parts[p] =
            LLVMBuildSelect(builder, blended->parts[p], fresh->parts[p], old->parts[p], "");
    return blended;
}

static bool others_may_need(const struct emitter *emitter, uint32_t reg) {
    if (!emitter_is_fast(emitter)) return true;
    if (emitter->parked_since != NO_BLOCK &&
        block_needs(emitter->kernel, emitter->parked_since, reg))
        return true;
    return !emitter->converged && bitset_has(emitter->divergence.parked_needs[emitter->block],
                                             emitter->kernel->registers.items[reg].slot);
}

void lanes_store(struct emitter *emitter, LLVMValueRef to, const struct value *value, bool blends) {
    value = value_widened(emitter, value, VARYING_SHAPE);
    if (blends) value = blend(emitter, value, lanes_load(emitter, to, value->bits));
    if (value->bits == 1) ir_store(emitter, value->mask, to, 4);
    unsigned part_bytes = value->bits / 8 * emitter->vectors.width;
    for (unsigned p = 0; value->bits > 1 && p < emitter->part_count; p++)
        ir_store(emitter, value->parts[p], ir_at(emitter, to, p * part_bytes),
                 (unsigned)min_u64(part_bytes, SLOT_ALIGNMENT));
}

void slot_store(struct emitter *emitter, uint32_t reg, const struct value *value, bool converged) {
    struct shape shape = slot_shape(emitter, reg, converged);
    if (shape.kind == SHAPE_VARYING) {
        lanes_store(emitter, register_place(emitter, reg), value, others_may_need(emitter, reg));
        return;
    }
    unsigned size = (unsigned)divide_up(value->bits, 8);
    value = value_widened(emitter, value, shape);
    for (unsigned row = 0; row < shape_base_count(emitter, shape); row++)
        ir_store(emitter, ir_resize(emitter, value->bases[row], size * 8, false),
                 place(emitter, slot_of(emitter, reg)->bases[converged] + row * size), size);
}

static LLVMValueRef lane_place(const struct emitter *emitter, uint32_t reg, LLVMValueRef lane) {
    return ir_index(emitter, register_place(emitter, reg),
                    ir_binary(emitter, LLVMMul, ir_resize(emitter, lane, 64, false),
                              bits_of(emitter, reg) / 8));
}

LLVMValueRef slot_load_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane) {
    if (bits_of(emitter, reg) == 1)
        return value_of_lane(emitter, lanes_load(emitter, register_place(emitter, reg), 1), lane);
    LLVMValueRef loaded = ir_load(emitter, carried_type(emitter, reg),
                                  lane_place(emitter, reg, lane), bits_of(emitter, reg) / 8);
    return LLVMBuildBitCast(emitter->builder, loaded, ir_integer(emitter, bits_of(emitter, reg)),
                            "");
}

void slot_store_lane(struct emitter *emitter, uint32_t reg, LLVMValueRef lane,
                     LLVMValueRef scalar) {
    LLVMBuilderRef builder = emitter->builder;
    if (bits_of(emitter, reg) > 1) {
        ir_store(emitter, scalar, lane_place(emitter, reg, lane), bits_of(emitter, reg) / 8);
        return;
    }
    const struct value *old = lanes_load(emitter, register_place(emitter, reg), 1);
    LLVMValueRef changes = LLVMBuildXor(builder, scalar, value_of_lane(emitter, old, lane), "");
    changes = LLVMBuildShl(builder, ir_resize(emitter, changes, 32, false), lane, "");
    ir_store(emitter, LLVMBuildXor(builder, old->mask, changes, ""), register_place(emitter, reg),
             4);
}

static struct held_register *find(const struct emitter *emitter, uint32_t reg) {
    uint32_t index = emitter->held_places[reg];
    bool held = index < emitter->held.count && emitter->held.items[index].reg == reg;
    return held ? &emitter->held.items[index] : NULL;
}

const struct held_register *register_held(const struct emitter *emitter, uint32_t reg) {
    return find(emitter, reg);
}

static void hold(struct emitter *emitter, struct held_register held) {
    struct held_register *known = find(emitter, held.reg);
    if (known) {
        *known = held;
        return;
    }
    emitter->held_places[held.reg] = (uint32_t)emitter->held.count;
    LIST_PUSH(&emitter->arena, &emitter->held, held);
}

void registers_start(struct emitter *emitter, const struct held_list *incoming) {
    emitter->held.count = 0;
    FOR_EACH_ITEM (held, incoming) hold(emitter, *held);
}

void registers_save(struct emitter *emitter, struct held_list *saved) {
    saved->count = 0;
    FOR_EACH_ITEM (held, &emitter->held) LIST_PUSH(&emitter->arena, saved, *held);
}

const struct value *register_read(struct emitter *emitter, uint32_t reg) {
    if (!find(emitter, reg))
        hold(emitter,
             (struct held_register){reg, slot_load(emitter, reg, emitter->converged), false});
    return find(emitter, reg)->value;
}

void register_write(struct emitter *emitter, const struct ptx_operand *result,
                    const struct value *value) {
    if (result->kind == PTX_REGISTER)
        hold(emitter, (struct held_register){result->index, value, true});
}

void registers_flush(struct emitter *emitter, const struct held_list *list, uint32_t block) {
    FOR_EACH_ITEM (held, list)
        if (held->dirty && block_needs(emitter->kernel, block, held->reg))
            slot_store(emitter, held->reg, held->value, emitter->converged);
}
