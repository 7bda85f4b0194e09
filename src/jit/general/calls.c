// Instructions that the engine runs, with their operands in memory.
#include "jit/general/general.h"

void call_locate(const struct general *general, const struct ptx_instruction *instruction,
                 struct abi_site *site) {
    site->location = describe_position(general->emitter, instruction->position);
    site->basic_block = general->block;
    struct pointer_origin origin = {0};
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_MEMORY || ptx_moves_fragment(form))
        origin = registers_read(general->analysis, &instruction->sources[0]).value.origin;
    if (origin.is_mixed) origin.kind = FROM_ANYWHERE;
    site->variable = origin.kind == FROM_VARIABLE ? (int32_t)origin.index : -1;
    site->argument = origin.kind == FROM_ARGUMENT ? (int32_t)origin.index : -1;
}

LLVMValueRef call_add_site(const struct general *general, const struct ptx_instruction *instruction,
                           struct abi_site *site) {
    call_locate(general, instruction, site);
    LLVMValueRef added = site_add(general->emitter, site);
    return general->outline.site ? general->outline.site : added;
}

static LLVMValueRef operand_place(const struct emitter *emitter, unsigned index, unsigned offset) {
    return ir_at(emitter, emitter->operands, (int64_t)(index * sizeof(union abi_lanes) + offset));
}

void call_store_operand(const struct general *general, unsigned index,
                        const struct warp_value *value, unsigned bits) {
    const struct emitter *emitter = general->emitter;
    unsigned slot_bits = bits == 64 ? 64 : 32, part_bytes = slot_bits / 8 * emitter->vectors.width;
    LLVMValueRef parts[MAX_PARTS];
    value_parts(general, value, parts);
    for (unsigned p = 0; p < general->part_count; p++)
        ir_store(emitter,
                 ir_resize(emitter, ir_resize(emitter, parts[p], bits, false), slot_bits, false),
                 operand_place(emitter, index, p * part_bytes), 32);
}

void call_take_result(struct general *general, const struct ptx_instruction *instruction,
                      unsigned index, unsigned bits, bool is_signed) {
    const struct emitter *emitter = general->emitter;
    const struct ptx_operand *result = &instruction->results[index];
    if (result->kind != PTX_REGISTER) return;
    unsigned size = bits == 64 ? 8 : 4, width = emitter->vectors.width;
    struct warp_value *value = value_create(general, result->bits);
    for (unsigned p = 0; p < general->part_count; p++) {
        LLVMValueRef lanes = ir_load(
            emitter, LLVMVectorType(ir_integer(emitter, size * 8), width),
            operand_place(emitter, instruction->source_count + index, p * width * size), 32);
        value->parts[p] =
            ir_resize(emitter, ir_resize(emitter, lanes, bits, false), result->bits, is_signed);
    }
    register_write(general, result, value);
}

LLVMValueRef call_open(const struct general *general, const struct warp_operation *operation) {
    struct abi_site site;
    if (!site_describe(general->emitter, operation->instruction, &site)) return NULL;
    for (unsigned i = 0; i < site.source_count; i++)
        call_store_operand(general, i, operation->sources[i], operation->sources[i]->bits);
    return call_add_site(general, operation->instruction, &site);
}

static LLVMValueRef exponent_is_full(const struct emitter *emitter, LLVMValueRef part,
                                     uint64_t exponent) {
    return ir_compare(emitter, LLVMIntEQ, ir_binary(emitter, LLVMAnd, part, exponent), exponent);
}

static LLVMValueRef is_watched(const struct emitter *emitter, LLVMValueRef part,
                               enum ptx_type type) {
    if (type == PTX_PRED) return part;
    if (type == PTX_F64) return exponent_is_full(emitter, part, UINT64_C(0x7ff) << 52);
    if (type == PTX_F32) return exponent_is_full(emitter, part, UINT64_C(0xff) << 23);
    uint64_t exponent = type == PTX_F16 || type == PTX_F16X2 ? 0x7c00 : 0x7f80;
    LLVMValueRef low = exponent_is_full(emitter, part, exponent);
    if (ptx_type_bits(type) == 16) return low;
    return LLVMBuildOr(emitter->builder, low, exponent_is_full(emitter, part, exponent << 16), "");
}

static bool emit_watch(const struct general *general, const struct warp_operation *operation) {
    const struct emitter *emitter = general->emitter;
    LLVMValueRef parts[MAX_PARTS];
    value_parts(general, operation->sources[0], parts);
    for (unsigned p = 0; p < general->part_count; p++)
        parts[p] = is_watched(emitter, parts[p], operation->instruction->form.types[0]);
    LLVMValueRef lanes = LLVMBuildBitCast(
        emitter->builder, ir_concatenate(emitter, parts, general->part_count), emitter->i32, "");
    lanes = LLVMBuildAnd(emitter->builder, lanes, general->mask, "");
    LLVMBasicBlockRef after = ir_if(emitter, ir_compare(emitter, LLVMIntNE, lanes, 0), UNLIKELY);
    LLVMValueRef site = call_open(general, operation);
    if (!site) return false;
    CALL_HELPER(general, NULL, execute, site, lanes, emitter->operands);
    LLVMBuildBr(emitter->builder, after);
    ir_continue_in(emitter, after);
    return true;
}

bool emit_engine_call(struct general *general, const struct warp_operation *operation) {
    const struct emitter *emitter = general->emitter;
    const struct ptx_instruction *instruction = operation->instruction;
    if (instruction->form.opcode == PTX_OP_WATCH) return emit_watch(general, operation);
    if (instruction->form.opcode == PTX_OP_ACTIVEMASK) {
        register_write(general, instruction->results, value_uniform(general, general->mask));
        return true;
    }
    LLVMValueRef site = call_open(general, operation);
    if (!site) return false;
    if (ptx_class_of(&instruction->form) == PTX_CLASS_WARP)
        general->mask =
            CALL_HELPER(general, emitter->i32, meet, site, general->mask, emitter->operands);
    else
        CALL_HELPER(general, NULL, execute, site, general->mask, emitter->operands);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        call_take_result(general, instruction, i, instruction->results[i].bits, false);
    return true;
}
