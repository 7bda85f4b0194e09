// Chooses who makes a load, store or atomic, and joins the ways where that is decided as it runs.
#include "jit/fast/gang.h"

enum access_way { BY_WHICHEVER, BY_ENGINE, BY_OFFSETS, BY_FAR_OFFSETS, BY_ROWS, BY_WINDOWS };

LLVMValueRef access_host(const struct gang *gang, const struct gang_access *access,
                         LLVMValueRef offset, unsigned element) {
    const struct emitter *emitter = gang->emitter;
    return LLVMBuildGEP2(emitter->builder, ir_integer(emitter, 8),
                         ir_at(emitter, access->start, element * access->bytes), &offset, 1, "");
}

const struct gang_value *access_scattered(const struct gang *gang,
                                          const struct gang_access *access) {
    const struct gang_value *offsets = access->offsets;
    if (gang_is_scalar(gang) || !offsets->span) return offsets;
    bool is_wide =
        gang->kernel->function->geometry.is_careful && !window_of(access->instruction->form.space);
    return gang_regrouped(gang, gang_resized(gang, offsets, is_wide ? 64 : 32, true), 0, 0);
}

static const struct gang_value *shifted(const struct gang *gang, const struct gang_value *value,
                                        LLVMOpcode opcode, unsigned by) {
    if (value->stride) value = gang_regrouped(gang, value, 0, 0);
    struct gang_value *result = gang_value_create(gang, value->bits, value->span, 0);
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        result->bases[group] = ir_binary(gang->emitter, opcode, value->bases[group], by);
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        result->parts[part] = ir_binary(gang->emitter, opcode, value->parts[part], by);
    return result;
}

static const struct gang_value *join_words(const struct gang *gang,
                                           const struct gang_value *const *words) {
    const struct gang_value *low = gang_resized(gang, words[0], 64, false),
                            *high =
                                shifted(gang, gang_resized(gang, words[1], 64, false), LLVMShl, 32);
    if (gang_is_scalar(gang))
        return gang_uniform(gang,
                            LLVMBuildOr(gang->emitter->builder, low->bases[0], high->bases[0], ""));
    struct gang_value *whole = gang_value_create(gang, 64, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        whole->parts[part] =
            LLVMBuildOr(gang->emitter->builder, low->parts[part], high->parts[part], "");
    return whole;
}

// A lane's words lie a warp's width apart, so each goes by itself.
static void move_local(const struct gang *gang, struct gang_access access,
                       const struct gang_value **elements) {
    const struct ssa_instruction *instruction = access.instruction;
    unsigned bytes = access.bytes, count = access.count, pieces = bytes == 8 ? 2 : 1;
    LLVMValueRef start = ir_at(gang->emitter, access.start, instruction->number * WARP_SIZE);
    access.bytes /= pieces;
    access.count = 1;
    for (unsigned i = 0; i < count; i++) {
        const struct gang_value *words[2];
        for (unsigned piece = 0; piece < pieces; piece++) {
            access.start =
                ir_at(gang->emitter, start, (int64_t)abi_local_offset(i * bytes + 4 * piece, 0));
            if (ssa_is(instruction, PTX_OP_LD)) {
                gang_load(gang, &access, &words[piece]);
                continue;
            }
            words[0] =
                gang_resized(gang, piece ? shifted(gang, elements[i], LLVMLShr, 32) : elements[i],
                             8 * access.bytes, false);
            gang_store(gang, &access, words);
        }
        if (ssa_is(instruction, PTX_OP_LD))
            elements[i] = pieces == 1 ? words[0] : join_words(gang, words);
    }
}

static void move(const struct gang *gang, const struct ssa_instruction *instruction,
                 struct gang_access access, const struct gang_value **results) {
    unsigned size = ptx_type_bits(instruction->form.types[0]) / 8;
    access.instruction = instruction;
    access.bytes = (unsigned)min_u64(size, 8);
    access.count = size * instruction->form.vector / access.bytes;
    const struct gang_value *stored[MOST_ELEMENTS];
    bool stores = ssa_is(instruction, PTX_OP_ST);
    for (unsigned i = 0; stores && i < access.count; i++)
        stored[i] = gang_get(gang, instruction->sources[1 + i]);
    if (instruction->form.space == PTX_LOCAL) {
        move_local(gang, access, stores ? stored : results);
        return;
    }
    access.start = ir_at(gang->emitter, access.start, instruction->number);
    if (stores)
        gang_store(gang, &access, stored);
    else if (ssa_is(instruction, PTX_OP_LD))
        gang_load(gang, &access, results);
    else
        results[0] = gang_update(gang, &access);
}

static bool emit_way(const struct gang *gang, const struct ssa_instruction *instruction,
                     enum access_way way, const struct gang_value **results);

static bool emit_either(const struct gang *gang, const struct ssa_instruction *instruction,
                        LLVMValueRef condition, const enum access_way *choices,
                        const struct gang_value **results) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *found[2][MOST_ELEMENTS] = {0};
    LLVMBasicBlockRef ways[2],
        otherwise = ir_if(emitter, condition, choices[1] == BY_ENGINE ? LIKELY : USUALLY),
        done = ir_new_block(emitter);
    for (unsigned side = 0; side < 2; side++) {
        if (side) ir_continue_in(emitter, otherwise);
        if (!emit_way(gang, instruction, choices[side], found[side])) return false;
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i])
                found[side][i] =
                    gang_regrouped(gang, found[side][i],
                                   gang_span(gang, gang_facts(gang, instruction->results[i])), 0);
        ways[side] = LLVMGetInsertBlock(emitter->builder);
        LLVMBuildBr(emitter->builder, done);
    }
    ir_continue_in(emitter, done);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i])
            results[i] =
                gang_join(gang, (const struct gang_value *[]){found[0][i], found[1][i]}, ways);
    return true;
}

static const struct gang_value *offsets_near_or_far(const struct gang *gang,
                                                    const struct gang_place *place) {
    LLVMBuilderRef builder = gang->emitter->builder;
    const struct gang_value *bases = gang_resized(gang, place->bases, 32, true);
    struct gang_value *offsets = gang_value_create(gang, 32, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        offsets->parts[part] =
            LLVMBuildAdd(builder, place->offsets->parts[part],
                         ir_splat(gang->emitter,
                                  LLVMBuildSelect(builder, place->is_near, bases->bases[part],
                                                  LLVMConstNull(gang->emitter->i32), ""),
                                  gang->lanes),
                         "");
    return offsets;
}

static int64_t likely_stride(const struct gang *gang, const struct gang_place *place) {
    return facts_of(&gang->kernel->likely, place->locate->results[0])->stride;
}

static LLVMValueRef lies_in_rows(const struct gang *gang, const struct gang_place *place) {
    struct gang_value *steps = gang_value_create(gang, 32, gang->lanes, likely_stride(gang, place));
    for (unsigned part = 0; part < gang->parts; part++)
        steps->bases[part] = LLVMConstNull(gang->emitter->i32);
    return LLVMBuildAnd(gang->emitter->builder, place->is_near,
                        gang_agree(gang, place->distances, steps), "");
}

static bool choose_way(const struct gang *gang, const struct ssa_instruction *instruction,
                       const struct gang_place *place, const struct gang_value **results) {
    const struct ptx_form *form = &instruction->form, *first = &place->locate->form;
    if (place->is_inside)
        return emit_either(gang, instruction, place->is_inside,
                           (enum access_way[]){BY_OFFSETS, BY_ENGINE}, results);
    bool loads = form->opcode == PTX_OP_LD;
    if (((place->fits_window && first->vector == 1) || place->only_distance) && loads &&
        ptx_type_bits(form->types[0]) == ptx_type_bits(first->types[0]))
        return emit_either(gang, instruction, place->is_near,
                           (enum access_way[]){BY_WINDOWS, BY_FAR_OFFSETS}, results);
    if (place->is_near && (loads || form->opcode == PTX_OP_ST) &&
        likely_stride(gang, place) >= !loads)
        return emit_either(gang, instruction, lies_in_rows(gang, place),
                           (enum access_way[]){BY_ROWS, BY_OFFSETS}, results);
    return emit_way(gang, instruction, BY_OFFSETS, results);
}

static bool emit_way(const struct gang *gang, const struct ssa_instruction *instruction,
                     enum access_way way, const struct gang_value **results) {
    const struct gang_place *place = gang_get(gang, instruction->sources[0])->place;
    bool is_atomic = !ssa_is(instruction, PTX_OP_LD) && !ssa_is(instruction, PTX_OP_ST);
    if (way == BY_ENGINE || !place || (is_atomic && update_is_for_engine(gang, instruction)))
        return gang_serve(gang, instruction, results);
    if (way == BY_WHICHEVER) return choose_way(gang, instruction, place, results);
    struct gang_access access = {
        .start = place->start,
        .offsets = way >= BY_ROWS ? place->bases : place->offsets,
        .is_seldom = place->is_near ||
                     (gang->plan->has_hopeful_copy && !gang->sure_copy &&
                      !facts_vary(facts_of(&gang->kernel->guarded, place->locate->results[0])))};
    struct gang_value rows;
    if (way == BY_WINDOWS) access.near = place;
    if (way == BY_OFFSETS && place->is_near) access.offsets = offsets_near_or_far(gang, place);
    if (way == BY_ROWS) {
        rows = *place->bases;
        rows.stride = likely_stride(gang, place);
        access.offsets = &rows;
    }
    move(gang, instruction, access, results);
    return true;
}

// Every gang takes what the first one loaded, in either copy of the region.
static bool load_once(const struct gang *gang, const struct ssa_instruction *load,
                      const struct gang_value **results) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    if (!emit_way(gang, load, BY_WHICHEVER, results)) return false;
    for (uint32_t i = 0; i < load->result_count; i++) {
        if (!load->results[i]) continue;
        LLVMValueRef *kept = &gang->kernel->kept_loads[2 * load->results[i]->id];
        LLVMTypeRef type = ir_integer(emitter, load->results[i]->bits);
        if (!kept[0]) {
            LLVMBuildStore(emitter->prologue, LLVMConstNull(emitter->i1),
                           kept[0] = LLVMBuildAlloca(emitter->prologue, emitter->i1, ""));
            LLVMBuildStore(emitter->prologue, LLVMConstNull(type),
                           kept[1] = LLVMBuildAlloca(emitter->prologue, type, ""));
        }
        LLVMValueRef first = LLVMBuildSelect(
            builder, LLVMBuildLoad2(builder, emitter->i1, kept[0], ""),
            LLVMBuildLoad2(builder, type, kept[1], ""), gang_lane(gang, results[i], 0), "");
        LLVMBuildStore(builder, LLVMConstAllOnes(emitter->i1), kept[0]);
        LLVMBuildStore(builder, first, kept[1]);
        results[i] = gang_uniform(gang, first);
    }
    return true;
}

bool gang_emit_access(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct gang_value *results[ABI_MAX_OPERANDS] = {0};
    bool is_first_copy = gang->sure_copy || !gang->plan->has_hopeful_copy;
    if (is_first_copy && !gang_is_scalar(gang) &&
        facts_vary(facts_of(&gang->kernel->likely, instruction->sources[0])))
        describe_remark(gang->emitter, ABI_SCATTERED_ACCESS, instruction->position);
    if (!(ptx_has(&instruction->form, PTX_MOD_UNI)
              ? load_once(gang, instruction, results)
              : emit_way(gang, instruction, BY_WHICHEVER, results)))
        return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        gang_set(gang, instruction->results[i], results[i]);
    return true;
}
