// Instructions that the engine runs, described for it.
#include "jit/emitter.h"

#include "ir/effects.h"

struct abi_site site_at(struct emitter *emitter, enum ptx_opcode opcode,
                        struct ptx_position position) {
    struct abi_site site;
    // Padding is part of the object file, which should be the same every time.
    memset(&site, 0, sizeof site);
    site.form.opcode = (uint8_t)opcode;
    site.location = describe_position(emitter, position);
    site.variable = site.argument = -1;
    return site;
}

bool site_describe(struct emitter *emitter, const struct ptx_instruction *instruction,
                   struct abi_site *site) {
    unsigned count = instruction->source_count + instruction->result_count;
    if (count > ABI_MAX_OPERANDS)
        return error_set(emitter->error, "Heddle lacks the instruction %s with %u operands",
                         ptx_form_name(&instruction->form).text, count);
    emitter_reserve_operands(emitter, count);
    *site = site_at(emitter, instruction->form.opcode, instruction->position);
    site->form = instruction->form;
    site->source_count = (uint8_t)instruction->source_count;
    site->result_count = (uint8_t)instruction->result_count;
    site->internal = ptx_has(&instruction->form, PTX_MOD_INTERNAL);
    site->result_used = instruction_result_is_used(instruction);

    for (uint32_t i = 0; i < instruction->source_count; i++) {
        const struct ptx_operand *source = &instruction->sources[i];
        site->wide_sources |= (uint64_t)(source->bits == 64) << i;
        site->group_starts |= (uint64_t)(i == 0 || source->group != source[-1].group) << i;
    }
    for (uint32_t i = 0; i < instruction->result_count; i++)
        site->wide_results |= (uint64_t)(instruction->results[i].bits == 64) << i;
    return true;
}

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

bool site_describe_access(struct emitter *emitter, const struct ptx_instruction *access,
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
    site->strong = form_is_strong(form);
    site->wide_sources = site->element_bytes == 8 ? ~UINT64_C(1) : 0;
    site->wide_results = site->element_bytes == 8 ? UINT64_MAX : 0;
    return true;
}

LLVMValueRef site_add(struct emitter *emitter, const struct abi_site *site) {
    size_t offset = round_up(sizeof(struct abi_kernel), 8) + emitter->sites.count * sizeof *site;
    LIST_PUSH(&emitter->arena, &emitter->sites, *site);
    return ir_at(emitter, emitter->description, (int64_t)offset);
}
