// What outlives a region: a flag for each entry that threads are waiting at, a mask if they may be
// only some, counters for barriers, and the slots. A block leaves all but the slots as zeros.
#include "jit/fast/gang.h"

enum { MASK_BYTES = ABI_MAX_THREADS / 8 };

static uint32_t slot_bytes(const struct ssa_function *function, const struct ssa_slot *slot) {
    uint32_t threads = (uint32_t)round_up(geometry_threads(&function->geometry), ABI_MAX_GANG);
    if (facts_vary(&slot->sure)) // an odd number of lines keeps the slots out of each other's sets
        return (uint32_t)round_up(threads * slot->bits / 8, HOST_LINE_BYTES) | HOST_LINE_BYTES;
    return 8 * (slot->sure.repeats ? 1 : (uint32_t)divide_up(threads, slot->sure.span));
}

void frame_lay_out(struct fast_kernel *kernel) {
    const struct ssa_function *function = kernel->function;
    struct frame_layout *frame = &kernel->frame;
    FOR_EACH_BLOCK (block, function)
        FOR_EACH_INSTRUCTION (instruction, block)
            if (ssa_is(instruction, PTX_OP_ENTERED))
                frame->entry_count =
                    (uint32_t)max_u64(frame->entry_count, (uint64_t)instruction->number + 1);
    frame->counter = (uint32_t)round_up(frame->entry_count, 4);
    frame->masks = (uint32_t)round_up(frame->counter + COUNTER_BYTES, HOST_LINE_BYTES);
    uint32_t end = kernel->emitter->summary.zeroed_frame_bytes =
        frame->masks + frame->entry_count * MASK_BYTES;
    frame->slots = ARENA_NEW(&kernel->emitter->arena, uint32_t, function->slots.count);
    for (int scalars = 0; scalars < 2; scalars++)
        FOR_EACH_ITEM (slot, &function->slots) {
            if (facts_vary(&slot->sure) == scalars) continue;
            frame->slots[slot - function->slots.items] = end;
            end += slot_bytes(function, slot);
        }
    kernel->emitter->summary.frame_bytes = end;
}

static LLVMValueRef in_frame(const struct gang *gang, uint64_t offset) {
    return ir_at(gang->emitter, gang->frame, (int64_t)offset);
}

static LLVMValueRef load_flag(const struct gang *gang, LLVMValueRef place) {
    return ir_compare(gang->emitter, LLVMIntNE,
                      ir_load(gang->emitter, ir_integer(gang->emitter, 8), place, 1), 0);
}

static LLVMValueRef place_of_bits(const struct gang *gang, LLVMValueRef array) {
    return ir_index(gang->emitter, array,
                    ir_binary(gang->emitter, LLVMLShr, gang->first_thread, 3));
}

static LLVMValueRef place_in_byte(const struct gang *gang) {
    return ir_resize(gang->emitter, ir_binary(gang->emitter, LLVMAnd, gang->first_thread, 7), 8,
                     false);
}

LLVMValueRef gang_load_bits(const struct gang *gang, LLVMValueRef array) {
    const struct emitter *emitter = gang->emitter;
    LLVMValueRef word = ir_load(emitter, ir_integer(emitter, (unsigned)max_u64(gang->threads, 8)),
                                place_of_bits(gang, array), 1);
    if (!gang_is_scalar(gang)) return word;
    return ir_resize(emitter, LLVMBuildLShr(emitter->builder, word, place_in_byte(gang), ""), 1,
                     false);
}

// Where `changed` has a bit.
static void store_bits(const struct gang *gang, LLVMValueRef array, LLVMValueRef word,
                       LLVMValueRef changed) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    if (gang_is_scalar(gang)) {
        word = LLVMBuildShl(builder, ir_resize(emitter, word, 8, false), place_in_byte(gang), "");
        changed =
            LLVMBuildShl(builder, ir_resize(emitter, changed, 8, false), place_in_byte(gang), "");
    }
    LLVMValueRef place = place_of_bits(gang, array),
                 old = ir_load(emitter, LLVMTypeOf(word), place, 1);
    ir_store(emitter,
             LLVMBuildOr(builder,
                         LLVMBuildAnd(builder, old, LLVMBuildNot(builder, changed, ""), ""),
                         LLVMBuildAnd(builder, word, changed, ""), ""),
             place, 1);
}

static LLVMValueRef mask_of_entry(const struct gang *gang,
                                  const struct ssa_instruction *instruction) {
    return in_frame(gang, gang->kernel->frame.masks + (uint64_t)instruction->number * MASK_BYTES);
}

static LLVMValueRef read_before_gangs(const struct gang *gang,
                                      const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    if (ssa_is(instruction, PTX_OP_ENTERED))
        return load_flag(gang, in_frame(gang, (uint64_t)instruction->number));
    if (ssa_is(instruction, PTX_OP_COUNTED)) return barrier_take_count(gang, instruction);
    if (!ssa_is(instruction, PTX_OP_ELSEWHERE)) return NULL;
    LLVMValueRef any = load_flag(gang, BLOCK_FIELD(emitter, has_handed_over));
    for (uint32_t i = 0; i < instruction->source_count; i++)
        any = LLVMBuildOr(
            emitter->builder, any,
            load_flag(gang, in_frame(gang, (uint64_t)instruction->sources[i]->leaf.value)), "");
    return any;
}

void frame_open_region(const struct gang *gang) {
    const struct emitter *emitter = gang->emitter;
    struct ssa_block *const *blocks = gang->kernel->function->blocks.items;
    for (uint32_t b = gang->plan->first; b < gang->plan->end; b++)
        FOR_EACH_INSTRUCTION (instruction, blocks[b]) {
            LLVMValueRef read = read_before_gangs(gang, instruction);
            if (read) gang->kernel->values[ssa_result(instruction)->id] = gang_uniform(gang, read);
        }
    for (uint32_t b = gang->plan->first; b < gang->plan->end; b++)
        FOR_EACH_INSTRUCTION (instruction, blocks[b]) {
            if (ssa_is(instruction, PTX_OP_ENTERED))
                ir_store(emitter, ir_constant(emitter, 8, 0),
                         in_frame(gang, (uint64_t)instruction->number), 1);
        }
}

// Each copy finds an entry's mask among the leaves.
void frame_open_gang(const struct gang *gang) {
    for (uint32_t b = gang->plan->first; b < gang->plan->end; b++)
        FOR_EACH_INSTRUCTION (entered, gang->kernel->function->blocks.items[b]) {
            if (!ssa_is(entered, PTX_OP_ENTERED) || !ptx_has(&entered->form, PTX_MOD_MASK))
                continue;
            LLVMValueRef word = gang_load_bits(gang, mask_of_entry(gang, entered));
            gang->kernel->leaves[ssa_result(entered)->id] = mask_of_word(gang, word);
            store_bits(gang, mask_of_entry(gang, entered), LLVMConstNull(LLVMTypeOf(word)),
                       mask_word(gang, NULL));
        }
}

static const struct ssa_slot *slot_of(const struct gang *gang,
                                      const struct ssa_instruction *instruction) {
    return &gang->kernel->function->slots.items[instruction->number];
}

static LLVMValueRef slot_start(const struct gang *gang, const struct ssa_instruction *instruction) {
    return in_frame(gang, gang->kernel->frame.slots[instruction->number]);
}

static LLVMValueRef place_of_lane(const struct gang *gang,
                                  const struct ssa_instruction *instruction, unsigned lane) {
    const struct emitter *emitter = gang->emitter;
    const struct ssa_slot *slot = slot_of(gang, instruction);
    unsigned bytes = facts_vary(&slot->sure) ? slot->bits / 8 : 8,
             shift = trailing_zeros(slot->sure.span);
    if (slot->sure.repeats) return slot_start(gang, instruction);
    LLVMValueRef index =
        ir_resize(emitter, ir_binary(emitter, LLVMLShr, gang->first_thread, shift), 64, false);
    return ir_at(
        emitter,
        ir_index(emitter, slot_start(gang, instruction), ir_binary(emitter, LLVMMul, index, bytes)),
        (lane >> shift) * bytes);
}

// What the gang's first lane adds to the base of a group that is wider than the gang.
static LLVMValueRef distance_from_base(const struct gang *gang, const struct ssa_slot *slot) {
    const struct emitter *emitter = gang->emitter;
    if (!slot->sure.stride || slot->sure.span <= gang->threads)
        return ir_constant(emitter, slot->bits, 0);
    LLVMValueRef lane = ir_binary(emitter, LLVMAnd, gang->first_thread, slot->sure.span - 1U);
    return ir_binary(emitter, LLVMMul, ir_resize(emitter, lane, slot->bits, false),
                     (uint64_t)slot->sure.stride);
}

static void keep(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    const struct ssa_slot *slot = slot_of(gang, instruction);
    const struct gang_value *value = gang_get(gang, instruction->sources[0]),
                            *mask = ptx_has(&instruction->form, PTX_MOD_MASK) ? gang->mask : NULL;
    unsigned span = gang_span(gang, &slot->sure),
             groups = slot->sure.repeats ? 1 : gang_groups(gang, span);
    if (facts_vary(&slot->sure) && slot->bits == 1) {
        store_bits(gang, slot_start(gang, instruction), mask_word(gang, value),
                   mask_word(gang, mask));
        return;
    }
    for (unsigned part = 0; !span && part < gang->parts; part++) {
        LLVMValueRef place = place_of_lane(gang, instruction, part * gang->lanes),
                     fresh = gang_part(gang, value, part);
        unsigned alignment = (unsigned)min_u64(gang->lanes * slot->bits / 8, HOST_LINE_BYTES);
        if (mask)
            fresh = mask_blend(gang, mask, part, fresh,
                               ir_load(emitter, LLVMTypeOf(fresh), place, alignment));
        ir_store(emitter, fresh, place, alignment);
    }
    for (unsigned group = 0; group < groups; group++) {
        LLVMValueRef place = place_of_lane(gang, instruction, group * span);
        LLVMValueRef base = LLVMBuildSub(builder, gang_lane(gang, value, group * span),
                                         distance_from_base(gang, slot), "");
        if (mask && groups > 1)
            base = LLVMBuildSelect(builder, mask_any_in_group(gang, mask, span, group), base,
                                   ir_load(emitter, LLVMTypeOf(base), place, 1), "");
        ir_store(emitter, base, place, 1);
    }
}

// A base that all gangs share is read before any of them can overwrite it.
static const struct gang_value *restore(const struct gang *gang,
                                        const struct ssa_instruction *instruction) {
    struct emitter *emitter = gang->emitter;
    const struct ssa_slot *slot = slot_of(gang, instruction);
    if (facts_vary(&slot->sure) && slot->bits == 1)
        return mask_of_word(gang, gang_load_bits(gang, slot_start(gang, instruction)));
    LLVMTypeRef type = ir_integer(emitter, slot->bits);
    struct gang_value *value =
        gang_value_create(gang, slot->bits, gang_span(gang, &slot->sure), slot->sure.stride);
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        value->parts[part] =
            ir_load(emitter, LLVMVectorType(type, gang->lanes),
                    place_of_lane(gang, instruction, part * gang->lanes),
                    (unsigned)min_u64(gang->lanes * slot->bits / 8, HOST_LINE_BYTES));
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++) {
        if (group && slot->sure.repeats) {
            value->bases[group] = value->bases[0];
            continue;
        }
        LLVMBuilderRef body = emitter->builder;
        if (slot->sure.repeats) emitter->builder = emitter->prologue;
        LLVMValueRef base =
            ir_load(emitter, type, place_of_lane(gang, instruction, group * value->span), 1);
        emitter->builder = body;
        value->bases[group] = LLVMBuildAdd(body, base, distance_from_base(gang, slot), "");
    }
    return value;
}

void frame_emit(const struct gang *gang, const struct ssa_instruction *instruction) {
    struct emitter *emitter = gang->emitter;
    bool has_mask = ptx_has(&instruction->form, PTX_MOD_MASK);
    switch (instruction->form.opcode) {
    case PTX_OP_KEEP: keep(gang, instruction); break;
    case PTX_OP_RESTORE: gang_set(gang, instruction->results[0], restore(gang, instruction)); break;
    case PTX_OP_COUNT: barrier_count(gang, instruction); break;
    case PTX_OP_RETIRE:
        emitter->summary.notes_exits = true;
        store_bits(gang, BLOCK_FIELD(emitter, exited), mask_word(gang, NULL),
                   mask_word(gang, gang->mask));
        break;
    case PTX_OP_ENTER:
        ir_store(emitter, ir_constant(emitter, 8, 1), in_frame(gang, (uint64_t)instruction->number),
                 1);
        if (has_mask)
            store_bits(gang, mask_of_entry(gang, instruction), mask_word(gang, NULL),
                       mask_word(gang, gang->mask));
        break;
    case PTX_OP_ENTERED:
        if (has_mask)
            gang_set(gang, instruction->results[0],
                     gang->kernel->leaves[instruction->results[0]->id]);
        break;
    default: break;
    }
}
