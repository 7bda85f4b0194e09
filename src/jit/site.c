// Instructions that the engine runs: their descriptions, and their operands in memory.
#include "jit/emitter.h"

#include "ir/effects.h"

void site_locate(struct emitter *emitter, const struct ptx_instruction *instruction,
                 struct abi_site *site) {
    site->location = describe_position(emitter, instruction->position);
    site->basic_block = emitter->block;
    struct origin origin = {0};
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_MEMORY || ptx_moves_fragment(form))
        origin = origin_of(emitter->origins, &instruction->sources[0]);
    site->variable = origin.kind == ORIGIN_VARIABLE ? (int32_t)origin.index : -1;
    site->argument = origin.kind == ORIGIN_ARGUMENT ? (int32_t)origin.index : -1;
}

bool site_describe(struct emitter *emitter, const struct ptx_instruction *instruction,
                   struct abi_site *site) {
    unsigned count = instruction->source_count + instruction->result_count;
    if (count > ABI_MAX_OPERANDS)
        return error_set(emitter->error, "Heddle lacks the instruction %s with %u operands",
                         ptx_form_name(&instruction->form).text, count);
    if (count > emitter->most_operands) emitter->most_operands = count;
    // Padding is part of the object file, which should be the same every time.
    memset(site, 0, sizeof *site);
    site->form = instruction->form;
    site_locate(emitter, instruction, site);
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

LLVMValueRef site_add(struct emitter *emitter, const struct abi_site *site) {
    size_t offset = round_up(sizeof(struct abi_kernel), 8) + emitter->sites.count * sizeof *site;
    LIST_PUSH(&emitter->arena, &emitter->sites, *site);
    if (emitter->outline.site) return emitter->outline.site;
    return ir_at(emitter, emitter->description, (int64_t)offset);
}

static LLVMValueRef operand_place(const struct emitter *emitter, unsigned index, unsigned offset) {
    return ir_at(emitter, emitter->operands, (int64_t)(index * sizeof(union abi_lanes) + offset));
}

// Intel's processors cannot pass the upper half of a 64-byte store on to a narrow load.
static void store_in_halves(const struct emitter *emitter, LLVMValueRef part, LLVMValueRef place,
                            unsigned lane_bytes) {
    unsigned lanes = 32 / lane_bytes;
    for (unsigned first = 0; first < emitter->vectors.width; first += lanes)
        LLVMSetVolatile(ir_store(emitter, ir_slice(emitter, part, first, lanes),
                                 ir_at(emitter, place, first * lane_bytes), 32),
                        true);
}

void site_store_operand(struct emitter *emitter, unsigned index, const struct value *value,
                        unsigned bits) {
    unsigned slot_bits = bits == 64 ? 64 : 32, part_bytes = slot_bits / 8 * emitter->vectors.width;
    LLVMValueRef parts[MAX_PARTS];
    value_parts(emitter, value, parts);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef part =
            ir_resize(emitter, ir_resize(emitter, parts[p], bits, false), slot_bits, false);
        LLVMValueRef place = operand_place(emitter, index, p * part_bytes);
        if (emitter->vectors.cpu.avx512 && emitter_is_fast(emitter))
            store_in_halves(emitter, part, place, slot_bits / 8);
        else
            ir_store(emitter, part, place, 32);
    }
}

// The first lane that is on in the row; in the whole warp if the shape has one base.
static LLVMValueRef lane_that_is_on(const struct emitter *emitter, struct shape shape,
                                    unsigned row) {
    unsigned first = row * emitter->layout.row_lanes;
    if (emitter->converged) return ir_constant(emitter, 32, first);
    LLVMValueRef active = shape.kind == SHAPE_ONE_BASE ? emitter->mask : row_mask(emitter, row);
    LLVMValueRef lane = ir_trailing_zeros(emitter, active);
    return ir_binary(emitter, LLVMAdd, ir_binary(emitter, LLVMAnd, lane, WARP_SIZE - 1), first);
}

const struct value *site_load_operand(struct emitter *emitter, unsigned index, struct shape shape,
                                      unsigned bits) {
    unsigned size = bits == 64 ? 8 : 4, width = emitter->vectors.width;
    LLVMTypeRef element = ir_integer(emitter, size * 8);
    struct value *value = value_create(emitter, shape, bits);
    for (unsigned row = 0; row < shape_base_count(emitter, shape); row++) {
        LLVMValueRef offset =
            ir_binary(emitter, LLVMMul, lane_that_is_on(emitter, shape, row), size);
        LLVMValueRef from = ir_index(emitter, operand_place(emitter, index, 0), offset);
        value->bases[row] = ir_resize(emitter, ir_load(emitter, element, from, size), bits, false);
    }
    for (unsigned p = 0; shape.kind == SHAPE_VARYING && p < emitter->part_count; p++) {
        LLVMValueRef from = operand_place(emitter, index, p * width * size);
        value->parts[p] = ir_resize(
            emitter, ir_load(emitter, LLVMVectorType(element, width), from, 32), bits, false);
    }
    return value;
}

LLVMValueRef site_open(struct emitter *emitter, const struct operation *operation) {
    struct abi_site site;
    if (!site_describe(emitter, operation->instruction, &site)) return NULL;
    for (unsigned i = 0; i < site.source_count; i++)
        site_store_operand(emitter, i, operation->sources[i], operation->sources[i]->bits);
    return site_add(emitter, &site);
}

void site_take_results(struct emitter *emitter, const struct operation *operation) {
    const struct ptx_instruction *instruction = operation->instruction;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const struct ptx_operand *result = &instruction->results[i];
        if (result->kind != PTX_REGISTER) continue;
        register_write(emitter, result,
                       site_load_operand(emitter, instruction->source_count + i, operation->shape,
                                         result->bits));
    }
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

static bool emit_watch(struct emitter *emitter, const struct operation *operation) {
    LLVMValueRef parts[MAX_PARTS];
    // A value keeps the parts that are made for it, so they cannot be made in the branch.
    for (uint32_t i = operation->instruction->source_count; i--;)
        value_parts(emitter, operation->sources[i], parts);
    for (unsigned p = 0; p < emitter->part_count; p++)
        parts[p] = is_watched(emitter, parts[p], operation->instruction->form.types[0]);
    LLVMValueRef lanes = LLVMBuildBitCast(
        emitter->builder, ir_concatenate(emitter, parts, emitter->part_count), emitter->i32, "");
    lanes = LLVMBuildAnd(emitter->builder, lanes, emitter->mask, "");
    LLVMBasicBlockRef after = ir_if(emitter, ir_compare(emitter, LLVMIntNE, lanes, 0), UNLIKELY);
    LLVMValueRef site = site_open(emitter, operation);
    if (!site) return false;
    CALL_HELPER(emitter, NULL, execute, site, lanes, emitter->operands);
    LLVMBuildBr(emitter->builder, after);
    ir_continue_in(emitter, after);
    return true;
}

bool emit_engine_call(struct emitter *emitter, const struct operation *operation) {
    if (operation->instruction->form.opcode == PTX_OP_WATCH) return emit_watch(emitter, operation);
    if (operation->instruction->form.opcode == PTX_OP_ACTIVEMASK) {
        register_write(emitter, operation->instruction->results,
                       value_uniform(emitter, emitter->mask));
        return true;
    }
    LLVMValueRef site = site_open(emitter, operation);
    if (!site) return false;
    CALL_HELPER(emitter, NULL, execute, site, emitter->mask, emitter->operands);
    site_take_results(emitter, operation);
    return true;
}
