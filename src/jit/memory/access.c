// Loads, stores and atomics: decides who makes the access, and hands it to the engine if need be.
#include "jit/memory/memory.h"

#include "ir/effects.h"

static bool atomic_is_valid(const struct ptx_form *form) {
    enum ptx_type type = form->types[0];
    unsigned bits = ptx_type_bits(type);
    if (form->space == PTX_CONST || form->space == PTX_PARAM || bits < 16) return false;
    if (type == PTX_F32 || type == PTX_F64) return ptx_has(form, PTX_MOD_ADD);
    bool ordered = ptx_has(form, PTX_MOD_MIN) || ptx_has(form, PTX_MOD_MAX);
    if (ptx_type_is_float(type)) return ordered || ptx_has(form, PTX_MOD_ADD);
    if (ptx_has(form, PTX_MOD_EXCH) || ptx_has(form, PTX_MOD_CAS)) return true;
    return bits <= 64 && (ordered || ptx_has(form, PTX_MOD_ADD) || ptx_has(form, PTX_MOD_INC) ||
                          ptx_has(form, PTX_MOD_DEC) || ptx_has(form, PTX_MOD_AND) ||
                          ptx_has(form, PTX_MOD_OR) || ptx_has(form, PTX_MOD_XOR));
}

bool access_describe(struct emitter *emitter, const struct ptx_instruction *access,
                     struct abi_site *site) {
    const struct ptx_form *form = &access->form;
    if (!site_describe(emitter, access, site)) return false;
    unsigned bits = ptx_type_bits(form->types[0]), bytes = bits / 8 * form->vector;
    bool atomic = form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED;
    site->element_bytes = (uint8_t)min_u64(bits / 8, 8);
    if (bits < 8 || bytes > ABI_MAX_ACCESS_BYTES || ptx_has(form, PTX_MOD_ASYNC) ||
        (atomic && !atomic_is_valid(form)) ||
        (form->opcode == PTX_OP_ST && form->space == PTX_CONST))
        return error_set(emitter->error, "Heddle lacks the instruction %s",
                         ptx_form_name(form).text);
    site->element_count = (uint8_t)(bytes / site->element_bytes);
    unsigned values = form->opcode == PTX_OP_LD ? site->result_count : site->source_count - 1U;
    if (values < site->element_count)
        return error_set(emitter->error, "%s has too few operands", ptx_form_name(form).text);
    site->may_wait = map_get(&emitter->late_sums, &access, sizeof access) != NULL;
    site->strong = form_is_strong(form);
    site->wide_sources = site->element_bytes == 8 ? ~UINT64_C(1) : 0;
    site->wide_results = site->element_bytes == 8 ? UINT64_MAX : 0;
    return true;
}

// The engine takes only signed indices.
static void make_signed(struct emitter *emitter, struct address_terms *terms) {
    struct value *flipped = value_create(emitter, VARYING_SHAPE, 32);
    value_parts(emitter, terms->index, flipped->parts);
    for (unsigned p = 0; p < emitter->part_count; p++)
        flipped->parts[p] = ir_binary(emitter, LLVMXor, flipped->parts[p], UINT32_C(1) << 31);
    terms->index = flipped;
    terms->start = ir_binary(emitter, LLVMAdd, terms->start, (uint64_t)terms->scale << 31);
}

static struct address_terms address_terms_of(struct emitter *emitter, const struct value *address) {
    if (address->indexed.index)
        return (struct address_terms){address->indexed.start, address->indexed.scale,
                                      address->indexed.index, address->indexed.is_signed};
    int64_t stride = address->shape.stride;
    if (address->bits < 64 || address->shape.kind != SHAPE_ONE_BASE ||
        stride < INT32_MIN / WARP_SIZE || stride > INT32_MAX / WARP_SIZE)
        return (struct address_terms){LLVMConstNull(emitter->i64), 1, address, true};
    int64_t scale = stride ? stride & -stride : 1;
    struct value *steps =
        value_create(emitter, (struct shape){.kind = SHAPE_ONE_BASE, .stride = stride / scale}, 32);
    steps->bases[0] = LLVMConstNull(emitter->i32);
    return (struct address_terms){address->bases[0], scale, steps, true};
}

void access_write_result(struct emitter *emitter, const struct ptx_instruction *access,
                         unsigned index, const struct value *element) {
    const struct ptx_operand *result = &access->results[index];
    if (result->kind != PTX_REGISTER) return;
    bool is_signed = ptx_type_is_signed(access->form.types[0]);
    struct value *value = value_create(emitter, element->shape, result->bits);
    for (unsigned row = 0; row < shape_base_count(emitter, value->shape); row++)
        value->bases[row] = ir_resize(emitter, element->bases[row], value->bits, is_signed);
    for (unsigned p = 0; element->parts[0] && p < emitter->part_count; p++)
        value->parts[p] = ir_resize(emitter, element->parts[p], value->bits, is_signed);

    register_write(emitter, result, value);
}

bool emit_access(struct emitter *emitter, const struct operation *operation) {
    const struct ptx_instruction *access = operation->instruction;
    struct abi_site site;
    if (!access_describe(emitter, access, &site)) return false;
    if (emit_inline_access(emitter, operation, &site)) return true;

    struct address_terms terms = address_terms_of(emitter, operation->sources[0]);
    if (emit_gather(emitter, operation, &site, &terms)) return true;
    if (!terms.is_signed) make_signed(emitter, &terms);
    bool wide = terms.index->bits == 64 && !window_of(site.form.space);
    site.wide_sources |= wide;
    site_store_operand(emitter, 0, terms.index, wide ? 64 : 32);
    unsigned bits = site.element_bytes * 8U;
    for (unsigned i = 1; i < site.source_count; i++)
        site_store_operand(emitter, i, operation->sources[i], bits);
    // The code above tests every address before it loads, so it may ignore a guard. The engine may
    // not.
    LLVMValueRef mask = emitter->mask;
    if (ptx_has(&access->form, PTX_MOD_GUARDED))
        mask = LLVMBuildAnd(emitter->builder, mask, value_mask(emitter, operation->sources[1]), "");
    LLVMBasicBlockRef after =
        mask == emitter->mask ? NULL
                              : ir_if(emitter, ir_compare(emitter, LLVMIntNE, mask, 0), USUALLY);
    CALL_HELPER(emitter, NULL, access, site_add(emitter, &site), mask, emitter->operands,
                terms.start, ir_constant(emitter, 64, (uint64_t)terms.scale));
    if (after) {
        LLVMBuildBr(emitter->builder, after);
        ir_continue_in(emitter, after);
    }
    for (unsigned i = 0; i < site.result_count; i++)
        access_write_result(
            emitter, access, i,
            site_load_operand(emitter, site.source_count + i, operation->shape, bits));
    return true;
}
