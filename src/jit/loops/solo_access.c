// The loads and stores of a lane that runs alone.
#include "jit/loops/loops.h"

#include "ir/effects.h"

// Lanes often walk neighbouring lists, and the next warp's follow. No processor sees that order.
enum { BYTES_AHEAD = 2048 };

bool solo_can_access(const struct kernel *kernel, const struct ptx_instruction *access) {
    const struct ptx_form *form = &access->form;
    if (form->opcode == PTX_OP_ATOM || form->opcode == PTX_OP_RED) return solo_can_update(access);

    if ((form->opcode != PTX_OP_LD && form->opcode != PTX_OP_ST) || form_is_strong(form) ||
        ptx_has(form, PTX_MOD_GUARDED))
        return false;
    if (form->space == PTX_LOCAL) return ptx_type_bits(form->types[0]) <= 32;
    return form->space == PTX_GENERIC ? !kernel->has_windows : form->space != PTX_PARAM;
}

// The indices that are safe in an array that an argument points to, worked out once for all lanes.
struct array {
    LLVMValueRef host, after, before;
};

static struct array measure_array(struct emitter *emitter, const struct value *address,
                                  unsigned size) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(builder);
    ir_continue_in(emitter, emitter->solo_entry);
    LLVMValueRef inside, start = operand_value(emitter, address->indexed.argument)->bases[0];
    struct array array = {.host = range_find_host(emitter, PTX_GLOBAL, size, start, &inside)};
    LLVMValueRef before =
        LLVMBuildAdd(builder, LLVMBuildPtrToInt(builder, array.host, emitter->i64, ""),
                     LAUNCH_VALUE(emitter, emitter->i64, minus_global_start, 0), "");
    LLVMValueRef after =
        LLVMBuildSub(builder, LAUNCH_VALUE(emitter, emitter->i64, global.length, 0), before, "");
    LLVMValueRef none = LLVMConstNull(emitter->i64);
    uint64_t scale = (uint64_t)address->indexed.scale;
    array.before =
        LLVMBuildSelect(builder, inside, ir_binary(emitter, LLVMUDiv, before, scale), none, "");
    array.after =
        LLVMBuildSelect(builder, inside, ir_binary(emitter, LLVMUDiv, after, scale), none, "");
    ir_continue_in(emitter, here);
    return array;
}

static LLVMValueRef find_element(struct emitter *emitter, const struct value *address,
                                 unsigned size, LLVMBasicBlockRef careful) {
    LLVMBuilderRef builder = emitter->builder;
    struct array array = measure_array(emitter, address, size);
    LLVMValueRef index = address->indexed.index->bases[0];
    LLVMValueRef wide = ir_resize(emitter, index, 64, address->indexed.is_signed);
    LLVMBasicBlockRef go_on = ir_new_block(emitter), negative = ir_new_block(emitter);
    ir_branch(emitter, LLVMBuildICmp(builder, LLVMIntULT, wide, array.after, ""), go_on, negative,
              LIKELY);
    ir_continue_in(emitter, negative);
    ir_branch(emitter,
              LLVMBuildICmp(builder, LLVMIntULT, LLVMBuildNot(builder, wide, ""), array.before, ""),
              go_on, careful, USUALLY);
    ir_continue_in(emitter, go_on);

    return ir_index(emitter, array.host,
                    ir_binary(emitter, LLVMMul, wide, (uint64_t)address->indexed.scale));
}

static LLVMValueRef find_host(struct emitter *emitter, const struct operation *operation,
                              const struct abi_site *site, LLVMValueRef lane,
                              LLVMBasicBlockRef careful) {
    unsigned size = site->element_bytes * site->element_count;
    LLVMValueRef address = operation->sources[0]->bases[0];
    struct tested_base tested = tested_describe(emitter, operation, site->form.space, size, false);
    if (tested_reuse(emitter, &tested)) return tested.hosts[0];
    if (!careful || emitter->has_effect)
        return CALL_SELDOM(emitter, emitter->pointer, locate, site_add(emitter, site), lane,
                           ir_resize(emitter, address, 64, false));
    const struct value *base = tested.value;
    if (tested.space == PTX_GLOBAL && base && base->indexed.index && base->indexed.argument &&
        base->indexed.scale % size == 0 && tested.operand.value % size == 0 &&
        offsets_are_near(tested.operand.value, 0)) {
        tested.hosts[0] =
            ir_at(emitter, find_element(emitter, base, size, careful), tested.operand.value);
        LIST_PUSH(&emitter->arena, &emitter->tested, tested);
        return tested.hosts[0];
    }
    LLVMValueRef inside;
    LLVMValueRef host = range_find_host(emitter, tested.space, size, address, &inside);
    LLVMBasicBlockRef go_on = ir_new_block(emitter);
    ir_branch(emitter, inside, go_on, careful, LIKELY);
    ir_continue_in(emitter, go_on);
    if (tested.space == PTX_GLOBAL) ir_prefetch(emitter, ir_at(emitter, host, BYTES_AHEAD));
    if (tested.space == PTX_LOCAL) {
        LLVMValueRef byte = ir_binary(emitter, LLVMAnd, ir_resize(emitter, address, 32, false), 3);
        host =
            ir_index(emitter, ir_index(emitter, host, byte), ir_binary(emitter, LLVMShl, lane, 2));
    }
    tested.hosts[0] = host;
    LIST_PUSH(&emitter->arena, &emitter->tested, tested);
    return host;
}

// LLVM would keep a float that is loaded as an integer in a general register.
static LLVMValueRef load(const struct emitter *emitter, enum ptx_type type, unsigned bits,
                         LLVMValueRef place) {
    LLVMTypeRef integer = ir_integer(emitter, bits);
    LLVMTypeRef loaded = type == PTX_F32 || type == PTX_F64 ? ir_float(emitter, bits) : integer;
    return LLVMBuildBitCast(emitter->builder, ir_load(emitter, loaded, place, bits / 8), integer,
                            "");
}

bool emit_solo_access(struct emitter *emitter, const struct operation *operation, LLVMValueRef lane,
                      LLVMBasicBlockRef careful) {
    struct abi_site site;
    if (!access_describe(emitter, operation->instruction, &site)) return false;
    LLVMValueRef host = find_host(emitter, operation, &site, lane, careful);
    unsigned bytes = site.element_bytes;
    if (site.form.opcode != PTX_OP_LD && site.form.opcode != PTX_OP_ST) {
        emit_solo_update(emitter, &site.form, host,
                         ir_resize(emitter, operation->sources[1]->bases[0], bytes * 8, false));
        return true;
    }

    for (unsigned i = 0; i < site.element_count; i++) {
        uint64_t offset = site.form.space == PTX_LOCAL ? abi_local_offset(i * bytes, 0) : i * bytes;
        LLVMValueRef place = ir_at(emitter, host, (int64_t)offset);
        if (site.form.opcode == PTX_OP_ST)
            ir_store(emitter,
                     ir_resize(emitter, operation->sources[1 + i]->bases[0], bytes * 8, false),
                     place, bytes);
        else
            access_write_result(
                emitter, operation->instruction, i,
                value_uniform(emitter, load(emitter, site.form.types[0], bytes * 8, place)));
    }
    return true;
}
