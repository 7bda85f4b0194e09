// What a gang asks of the engine: see struct abi_request.
#include "jit/fast/gang.h"

#define REQUEST_FIELD(emitter, field) BLOCK_FIELD(emitter, request.field)

static void call_engine(struct emitter *emitter, const struct abi_site *site) {
    ir_call_seldom(
        emitter, offsetof(struct abi_block, helpers.serve),
        (LLVMValueRef[]){emitter->block_state, site_add(emitter, site), emitter->operands}, 3);
}

static void send(const struct gang *gang, struct abi_site *site) {
    struct emitter *emitter = gang->emitter;
    site->gang.threads = (uint8_t)gang->threads;
    ir_store(emitter, gang->first_thread, REQUEST_FIELD(emitter, first_thread), 4);
    ir_store(emitter,
             ir_resize(emitter, mask_word(gang, gang->mask),
                       (unsigned)max_u64(gang->threads, WARP_SIZE), false),
             REQUEST_FIELD(emitter, masks), 4);
    call_engine(emitter, site);
}

// Such a gang is one warp, and a test for absent lanes has shown that all it waits for are here.
static bool need_not_wait(const struct ptx_form *form) {
    enum ptx_class class = ptx_class_of(form);
    return class == PTX_CLASS_ENGINE ||
           (class == PTX_CLASS_WARP && member_mask_of(form) == MEMBERS_ALL);
}

// Such handlers are called often. They load whole vectors, which must have been stored
// whole to be passed on at once.
static bool has_vector_handler(const struct ptx_form *form) {
    return ptx_is_fetch(form) || form->opcode == PTX_OP_SULD || form->opcode == PTX_OP_SUST ||
           form->opcode == PTX_OP_MMA || form->opcode == PTX_OP_WMMA ||
           form->opcode == PTX_OP_LDMATRIX;
}

static void run_handler(const struct gang *gang, const struct abi_site *site) {
    struct emitter *emitter = gang->emitter;
    size_t helper = offsetof(struct abi_block, helpers.run);
    LLVMValueRef number = ir_constant(emitter, 32, emitter->sites.count);
    LLVMValueRef arguments[] = {emitter->block_state,        site_add(emitter, site),
                                mask_word(gang, gang->mask), emitter->operands,
                                gang->first_thread,          number};
    if (has_vector_handler(&site->form))
        ir_call_helper(emitter, NULL, helper, arguments, COUNT_OF(arguments));
    else
        ir_call_seldom(emitter, helper, arguments, COUNT_OF(arguments));
}

static struct abi_address_term send_term(const struct gang *gang, const struct gang_value *value,
                                         LLVMValueRef array) {
    const struct emitter *emitter = gang->emitter;
    unsigned bytes = value->bits / 8;
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        ir_store(emitter, value->bases[group], ir_at(emitter, array, group * bytes), bytes);
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        ir_store(emitter, value->parts[part], ir_at(emitter, array, part * gang->lanes * bytes),
                 bytes);
    return (struct abi_address_term){value->stride, value->span ? value->span : 1, 0};
}

// `address` is a `locate`'s result, or any other value.
static void send_address(const struct gang *gang, const struct ssa_value *address,
                         struct abi_site *site) {
    const struct emitter *emitter = gang->emitter;
    const struct ssa_instruction *locate = address->definition;
    struct abi_gang_site *described = &site->gang;
    if (ssa_is(locate, PTX_OP_LOCATE)) {
        for (unsigned i = 0; i < 2; i++)
            if (!ssa_is_constant(locate->sources[i]))
                described->terms[i] =
                    send_term(gang, gang_get(gang, locate->sources[i]),
                              ir_at(emitter, REQUEST_FIELD(emitter, terms), i * ABI_MAX_GANG * 8));
            else
                described->constant += (uint64_t)locate->sources[i]->leaf.value;
        described->scale = locate->number;
        described->is_signed = locate->form.types[1] == PTX_S32;
        address = locate->sources[2];
    } else if (address->bits == 64) {
        described->terms[0] =
            send_term(gang, gang_get(gang, address), REQUEST_FIELD(emitter, terms));
    } else {
        described->scale = 1;
    }
    if (described->scale)
        described->index = send_term(gang, gang_resized(gang, gang_get(gang, address), 32, false),
                                     REQUEST_FIELD(emitter, indices));
}

static LLVMValueRef operand_place(const struct gang *gang, const struct abi_site *site,
                                  unsigned operand, unsigned lane, unsigned bytes) {
    const struct emitter *emitter = gang->emitter;
    size_t before = lane / WARP_SIZE * (site->source_count + site->result_count) + operand;
    LLVMValueRef place =
        ir_at(emitter, emitter->operands,
              (int64_t)(before * sizeof(union abi_lanes) + lane % WARP_SIZE * bytes));
    if (gang->threads >= WARP_SIZE) return place;
    return ir_index(emitter, place,
                    ir_binary(emitter, LLVMMul,
                              ir_binary(emitter, LLVMAnd, gang->first_thread, WARP_SIZE - 1),
                              bytes));
}

static void send_operand(const struct gang *gang, const struct abi_site *site, unsigned operand,
                         const struct gang_value *value) {
    const struct emitter *emitter = gang->emitter;
    unsigned bits = value->bits == 64 ? 64 : 32;
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef lanes = gang_is_scalar(gang)
                                 ? value->bases[0]
                                 : (value->bits == 1 ? mask_truths : gang_part)(gang, value, part);
        LLVMValueRef place = operand_place(gang, site, operand, part * gang->lanes, bits / 8);
        lanes = ir_resize(emitter, lanes, bits, false);
        if (has_vector_handler(&site->form))
            ir_store(emitter, lanes, place, 4);
        else
            store_for_narrow_loads(emitter, lanes, place);
    }
}

static const struct gang_value *receive_operand(const struct gang *gang,
                                                const struct abi_site *site, unsigned operand,
                                                unsigned bits) {
    const struct emitter *emitter = gang->emitter;
    unsigned bytes = bits == 64 ? 8 : 4;
    LLVMTypeRef type = ir_integer(emitter, 8 * bytes);
    struct gang_value *value = gang_value_create(gang, bits, site->gang.result_span, 0);
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        value->bases[group] = ir_resize(
            emitter,
            ir_load(emitter, type, operand_place(gang, site, operand, group * value->span, bytes),
                    bytes),
            bits, false);
    for (unsigned part = 0; !value->span && part < gang->parts; part++) {
        LLVMValueRef lanes =
            ir_load(emitter, LLVMVectorType(type, gang->lanes),
                    operand_place(gang, site, operand, part * gang->lanes, bytes), bytes);
        lanes = ir_resize(emitter, lanes, bits, false);
        value->parts[part] = bits == 1 ? mask_carried(gang, lanes) : lanes;
    }
    return value;
}

bool gang_serve(const struct gang *gang, const struct ssa_instruction *instruction,
                const struct gang_value **results) {
    struct emitter *emitter = gang->emitter;
    struct ptx_instruction ptx = ssa_as_ptx(&emitter->arena, instruction);
    bool is_access = ptx_class_of(&ptx.form) == PTX_CLASS_MEMORY;
    struct abi_site site;
    if (!(is_access ? site_describe_access : site_describe)(emitter, &ptx, &site)) return false;
    emitter_reserve_operands(emitter, (site.source_count + site.result_count) *
                                          (unsigned)divide_up(gang->threads, WARP_SIZE));
    if (is_access) {
        site.wide_sources |= 1;
        ptx_remove(&site.form, PTX_MOD_WAIT);
        ptx_remove(&site.form, PTX_MOD_STREAMING);
        ptx_remove(&site.form, PTX_MOD_UNI);
        site.gang.constant = (uint64_t)instruction->number;
        send_address(gang, instruction->sources[0], &site);
    }
    for (uint32_t i = is_access; i < instruction->source_count; i++)
        send_operand(gang, &site, i, gang_get(gang, instruction->sources[i]));
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i])
            site.gang.result_span =
                (uint8_t)gang_span(gang, gang_facts(gang, instruction->results[i]));
    site.gang.is_first_uniform = !is_access && instruction->source_count &&
                                 gang_is_uniform(gang, gang_get(gang, instruction->sources[0]));
    if (need_not_wait(&site.form))
        run_handler(gang, &site);
    else
        send(gang, &site);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        results[i] = instruction->results[i] ? receive_operand(gang, &site, site.source_count + i,
                                                               instruction->results[i]->bits)
                                             : NULL;
    return true;
}

const struct gang_value *gang_ask_for_offsets(const struct gang *gang,
                                              const struct ssa_instruction *locate, unsigned span,
                                              int64_t stride) {
    struct emitter *emitter = gang->emitter;
    const struct ptx_form *form = &locate->form;
    struct abi_site site = site_at(emitter,
                                   ptx_has(form, PTX_MOD_LOAD)    ? PTX_OP_LD
                                   : ptx_has(form, PTX_MOD_STORE) ? PTX_OP_ST
                                                                  : PTX_OP_ATOM,
                                   locate->position);
    site.form.space = form->space;
    site.form.vector = site.element_count = form->vector;
    site.form.types[0] = form->types[0];
    site.element_bytes = (uint8_t)(ptx_type_bits(form->types[0]) / 8);
    site.gang.only_locates = true;
    site.gang.result_span = (uint8_t)span;
    site.gang.result_stride = (int32_t)stride;
    send_address(gang, locate->results[0], &site);
    send(gang, &site);
    LLVMValueRef found = REQUEST_FIELD(emitter, offsets);
    struct gang_value *offsets = gang_value_create(gang, 32, span, stride);
    for (unsigned group = 0; group < gang_groups(gang, span); group++)
        offsets->bases[group] =
            ir_load(emitter, emitter->i32, ir_at(emitter, found, 4 * group * span), 4);
    for (unsigned part = 0; !span && part < gang->parts; part++)
        offsets->parts[part] = ir_load(emitter, LLVMVectorType(emitter->i32, gang->lanes),
                                       ir_at(emitter, found, 4 * part * gang->lanes), 4);
    return offsets;
}

// The gang is one warp, whose other lanes may have been handed over before.
void gang_hand_over(const struct gang *gang, const struct ssa_instruction *instruction) {
    struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef warp =
        ir_resize(emitter, ir_binary(emitter, LLVMUDiv, gang->first_thread, WARP_SIZE), 64, false);
    LLVMValueRef state = ir_index(
        emitter, ir_load_fixed(emitter, emitter->pointer, BLOCK_FIELD(emitter, warps)),
        LLVMBuildMul(builder, warp,
                     ir_load_fixed(emitter, emitter->i64, BLOCK_FIELD(emitter, warp_bytes)), ""));
    for (uint32_t i = 1; i < instruction->source_count; i += 2) {
        LLVMValueRef slot = ir_at(
            emitter, state, (int64_t)sizeof(struct abi_warp) + instruction->sources[i]->leaf.value);
        const struct gang_value *value = gang_get(gang, instruction->sources[i + 1]);
        if (value->bits == 1) {
            LLVMValueRef old = ir_load(emitter, emitter->i32, slot, 4);
            LLVMValueRef changes =
                LLVMBuildAnd(builder, LLVMBuildXor(builder, old, mask_word(gang, value), ""),
                             mask_word(gang, gang->mask), "");
            ir_store(emitter, LLVMBuildXor(builder, old, changes, ""), slot, 4);
        }
        for (unsigned part = 0; value->bits > 1 && part < gang->parts; part++) {
            LLVMValueRef place = ir_at(emitter, slot, part * gang->lanes * value->bits / 8),
                         fresh = gang_part(gang, value, part);
            ir_store(emitter,
                     mask_blend(gang, gang->mask, part, fresh,
                                ir_load(emitter, LLVMTypeOf(fresh), place, 8)),
                     place, 8);
        }
    }
    struct abi_site site = site_at(emitter, PTX_OP_HAND_OVER, instruction->position);
    site.basic_block = (uint32_t)instruction->sources[0]->leaf.value;
    emitter->summary.register_bytes = emitter->kernel->slot_bytes;
    send(gang, &site);
}

void emit_interrupt_test(struct emitter *emitter, struct ptx_position position) {
    LLVMBasicBlockRef go_on =
        ir_if(emitter, ir_compare(emitter, LLVMIntNE, ir_interrupt_flag(emitter), 0), UNLIKELY);
    struct abi_site site = site_at(emitter, PTX_OP_CUT, position);
    call_engine(emitter, &site);
    LLVMBuildUnreachable(emitter->builder);
    ir_continue_in(emitter, go_on);
}
