// Hands loads, stores and atomics to the engine.
#include "jit/general/general.h"

// An address as start + scale * index.
struct address_terms {
    LLVMValueRef start;
    int64_t scale;
    const struct warp_value *index; // 32 bits wide and signed, unless it is the whole address
};

static struct address_terms address_terms_of(const struct general *general,
                                             const struct warp_value *address) {
    const struct emitter *emitter = general->emitter;
    if (address->scalar && address->bits == 64)
        return (struct address_terms){address->scalar, 1,
                                      value_uniform(general, LLVMConstNull(emitter->i32))};
    if (!address->indexed.index)
        return (struct address_terms){LLVMConstNull(emitter->i64), 1, address};
    struct address_terms terms = {address->indexed.start, address->indexed.scale,
                                  address->indexed.index};
    if (address->indexed.is_signed) return terms;
    struct warp_value *flipped = value_create(general, 32);
    value_parts(general, terms.index, flipped->parts);
    for (unsigned p = 0; p < general->part_count; p++)
        flipped->parts[p] = ir_binary(emitter, LLVMXor, flipped->parts[p], UINT32_C(1) << 31);
    return (struct address_terms){
        ir_binary(emitter, LLVMAdd, terms.start, (uint64_t)terms.scale << 31), terms.scale,
        flipped};
}

bool emit_access(struct general *general, const struct warp_operation *operation) {
    struct emitter *emitter = general->emitter;
    const struct ptx_instruction *access = operation->instruction;
    struct abi_site site;
    if (!site_describe_access(emitter, access, &site)) return false;
    struct address_terms terms = address_terms_of(general, operation->sources[0]);
    bool wide = terms.index->bits == 64 && !window_of(site.form.space);
    site.wide_sources |= wide;
    call_store_operand(general, 0, terms.index, wide ? 64 : 32);
    unsigned bits = site.element_bytes * 8U;
    for (unsigned i = 1; i < site.source_count; i++)
        call_store_operand(general, i, operation->sources[i], bits);
    CALL_HELPER(general, NULL, access, call_add_site(general, access, &site), general->mask,
                emitter->operands, terms.start, ir_constant(emitter, 64, (uint64_t)terms.scale));
    for (unsigned i = 0; i < site.result_count; i++)
        call_take_result(general, access, i, bits, ptx_type_is_signed(access->form.types[0]));
    return true;
}
