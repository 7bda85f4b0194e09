// Pure instructions: once if every source is a scalar, otherwise for each part.
#include "jit/general/general.h"

// Zero unless it is a constant from 1 to `limit`.
static uint64_t small_scale(const struct warp_value *value, uint64_t limit) {
    uint64_t scale = value->scalar && LLVMIsAConstantInt(value->scalar)
                         ? LLVMConstIntGetZExtValue(value->scalar)
                         : 0;
    return scale <= limit ? scale : 0;
}

static void start_index(const struct emitter *emitter, struct warp_value *result,
                        const struct warp_value *index, enum ptx_type type) {
    if (index->bits != 32 || (type != PTX_S32 && type != PTX_U32)) return;
    result->indexed.index = index;
    result->indexed.is_signed = type == PTX_S32;
    result->indexed.scale = 1;
    result->indexed.start = LLVMConstNull(emitter->i64);
}

static void scale_index(const struct emitter *emitter, struct warp_value *result, uint64_t factor) {
    if (result->indexed.index && (uint64_t)result->indexed.scale * factor <= INT32_MAX) {
        result->indexed.scale *= (int64_t)factor;
        result->indexed.start = ir_binary(emitter, LLVMMul, result->indexed.start, factor);
    } else {
        result->indexed.index = NULL;
    }
}

static void shift_index(const struct emitter *emitter, struct warp_value *result,
                        const struct warp_value *addend) {
    if (result->indexed.index && addend->scalar)
        result->indexed.start =
            LLVMBuildAdd(emitter->builder, result->indexed.start, addend->scalar, "");
    else
        result->indexed.index = NULL;
}

static void follow_index(const struct emitter *emitter, const struct warp_operation *operation,
                         struct warp_value *result) {
    const struct ptx_form *form = &operation->instruction->form;
    const struct warp_value *const *sources = operation->sources;
    if (result->bits != 64 || ptx_type_is_float(form->types[0]) || ptx_has(form, PTX_MOD_SAT))
        return;
    switch (form->opcode) {
    case PTX_OP_CVT:
        if (ptx_type_bits(form->types[0]) == 64)
            start_index(emitter, result, sources[0], form->types[1]);
        break;
    case PTX_OP_ADD: {
        bool second = sources[1]->indexed.index != NULL;
        result->indexed = sources[second]->indexed;
        shift_index(emitter, result, sources[!second]);
        break;
    }
    case PTX_OP_SHL:
        if (!small_scale(sources[1], 30)) break;
        result->indexed = sources[0]->indexed;
        scale_index(emitter, result, UINT64_C(1) << small_scale(sources[1], 30));
        break;
    case PTX_OP_MUL:
    case PTX_OP_MAD:
        if (!small_scale(sources[1], INT32_MAX) || ptx_has(form, PTX_MOD_HI)) break;
        result->indexed = sources[0]->indexed;
        if (ptx_has(form, PTX_MOD_WIDE)) start_index(emitter, result, sources[0], form->types[0]);
        scale_index(emitter, result, small_scale(sources[1], INT32_MAX));
        if (form->opcode == PTX_OP_MAD) shift_index(emitter, result, sources[2]);
        break;
    default: break;
    }
}

static bool is_copy(const struct ptx_instruction *instruction) {
    return instruction->form.opcode == PTX_OP_MOV && instruction->result_count == 1 &&
           instruction->source_count == 1 &&
           instruction->results[0].bits == instruction->sources[0].bits;
}

static bool compute(const struct general *general, const struct warp_operation *operation,
                    struct warp_value **results) {
    const struct emitter *emitter = general->emitter;
    const struct ptx_instruction *instruction = operation->instruction;
    LLVMValueRef parts[JIT_MOST_OPERANDS][MAX_PARTS];
    bool varies = false;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        varies |= !(parts[i][0] = operation->sources[i]->scalar);
    for (uint32_t i = 0; varies && i < instruction->source_count; i++)
        value_parts(general, operation->sources[i], parts[i]);
    for (unsigned p = 0; p < (varies ? general->part_count : 1); p++) {
        LLVMValueRef sources[JIT_MOST_OPERANDS], computed[JIT_MOST_OPERANDS] = {0};
        for (uint32_t i = 0; i < instruction->source_count; i++) sources[i] = parts[i][p];
        if (!jit_compute(varies ? &emitter->vectors : &emitter->scalars, instruction, sources,
                         computed, emitter->error))
            return false;
        for (uint32_t i = 0; i < instruction->result_count; i++)
            *(varies ? &results[i]->parts[p] : &results[i]->scalar) = computed[i];
    }
    if (varies && instruction->result_count == 1) follow_index(emitter, operation, results[0]);
    return true;
}

bool emit_arithmetic(struct general *general, const struct warp_operation *operation) {
    const struct ptx_instruction *instruction = operation->instruction;
    if (is_copy(instruction)) {
        register_write(general, instruction->results, operation->sources[0]);
        return true;
    }
    struct warp_value *results[JIT_MOST_OPERANDS];
    for (uint32_t i = 0; i < instruction->result_count; i++)
        results[i] = value_create(general, instruction->results[i].bits);
    if (!compute(general, operation, results)) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        register_write(general, &instruction->results[i], results[i]);
    return true;
}
