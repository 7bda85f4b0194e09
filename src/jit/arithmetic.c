// Pure instructions: once for each base where the result keeps a stride, otherwise for each part.
#include "jit/emitter.h"

// A pure instruction's operands, at most: a mov may pack or unpack eight.
enum { MOST_OPERANDS = 16 };

static LLVMValueRef stays_in_order(const struct emitter *emitter, struct wrap_guard guard,
                                   LLVMValueRef first, int64_t stride) {
    uint64_t span = (uint64_t)stride * (emitter->layout.row_lanes - 1);
    uint64_t lowest = guard.is_signed ? UINT64_C(1) << (guard.bits - 1) : 0;
    first = ir_resize(emitter, first, guard.bits, false);
    if (stride > 0)
        return ir_compare(emitter, guard.is_signed ? LLVMIntSLE : LLVMIntULE, first,
                          lowest - 1 - span);
    return ir_compare(emitter, guard.is_signed ? LLVMIntSGE : LLVMIntUGE, first, lowest - span);
}

static LLVMValueRef times(const struct emitter *emitter, LLVMValueRef lane, int64_t stride,
                          unsigned bits) {
    return ir_binary(emitter, LLVMMul, ir_resize(emitter, lane, bits, false), (uint64_t)stride);
}

static LLVMValueRef value_in_lane(const struct emitter *emitter, const struct value *value,
                                  unsigned row, LLVMValueRef lane) {
    if (!lane || !value->shape.stride) return value_base(value, row);
    return LLVMBuildAdd(emitter->builder, value_base(value, row),
                        times(emitter, lane, value->shape.stride, value->bits), "");
}

// Lanes that are off often hold an unsigned index just below zero, so such a row is widened from
// its first active lane. Returns that lane, or null for lane 0.
static LLVMValueRef guard_row(struct emitter *emitter, const struct operation *operation,
                              unsigned row) {
    const struct value *source = operation->sources[operation->guard.source];
    LLVMValueRef lane = NULL, idle = NULL;
    bool one_row = shape_base_count(emitter, operation->shape) == emitter->layout.rows;
    if (!emitter->converged && !operation->guard.is_signed) {
        LLVMValueRef active = row_mask(emitter, row);
        for (unsigned other = 1; !one_row && other < emitter->layout.rows; other++)
            active = LLVMBuildOr(emitter->builder, active, row_mask(emitter, other), "");
        idle = ir_compare(emitter, LLVMIntEQ, active, 0);
        lane = ir_trailing_zeros(emitter, active);
    }
    LLVMValueRef holds = stays_in_order(
        emitter, operation->guard, value_in_lane(emitter, source, row, lane), source->shape.stride);
    emit_guard(emitter, idle ? LLVMBuildOr(emitter->builder, holds, idle, "") : holds);
    return lane;
}

static bool compute_bases(struct emitter *emitter, const struct operation *operation,
                          struct value **results) {
    const struct ptx_instruction *instruction = operation->instruction;
    for (unsigned row = 0; row < shape_base_count(emitter, operation->shape); row++) {
        LLVMValueRef sources[MOST_OPERANDS], computed[MOST_OPERANDS] = {0};
        LLVMValueRef lane = operation->guard.needed ? guard_row(emitter, operation, row) : NULL;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            sources[i] = value_in_lane(emitter, operation->sources[i], row, lane);
        if (!jit_compute(&emitter->scalars, instruction, sources, computed, emitter->error))
            return false;
        if (lane)
            computed[0] =
                LLVMBuildSub(emitter->builder, computed[0],
                             times(emitter, lane, operation->shape.stride, results[0]->bits), "");
        for (uint32_t i = 0; i < instruction->result_count; i++)
            results[i]->bases[row] = computed[i];
    }
    return true;
}

bool arithmetic_by_parts(struct emitter *emitter, const struct operation *operation,
                         struct value **results) {
    const struct ptx_instruction *instruction = operation->instruction;
    LLVMValueRef parts[MOST_OPERANDS][MAX_PARTS];
    for (uint32_t i = 0; i < instruction->source_count; i++)
        value_parts(emitter, operation->sources[i], parts[i]);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef sources[MOST_OPERANDS], computed[MOST_OPERANDS] = {0};
        for (uint32_t i = 0; i < instruction->source_count; i++) sources[i] = parts[i][p];
        bundle_enter_part(emitter, p);
        if (!jit_compute(&emitter->vectors, instruction, sources, computed, emitter->error))
            return false;
        for (uint32_t i = 0; i < instruction->result_count; i++) results[i]->parts[p] = computed[i];
        if (instruction->form.opcode == PTX_OP_SETP && computed[0])
            results[0]->part_masks[p] = part_mask(emitter, computed[0]);
    }
    bundle_leave_parts(emitter);
    return true;
}

static bool is_small_scale(const struct value *value, uint64_t limit) {
    return shape_is_constant(value->shape) && value->shape.ones > 0 && value->shape.ones <= limit;
}

static void start_index(const struct emitter *emitter, struct value *result,
                        const struct value *index, enum ptx_type type) {
    if (index->bits != 32 || (type != PTX_S32 && type != PTX_U32)) return;
    result->indexed.index = index;
    result->indexed.is_signed = type == PTX_S32;
    result->indexed.scale = 1;
    result->indexed.start = LLVMConstNull(emitter->i64);
}

static void scale_index(const struct emitter *emitter, struct value *result, uint64_t factor) {
    result->indexed.argument = NULL;
    if (result->indexed.index && (uint64_t)result->indexed.scale * factor <= INT32_MAX) {
        result->indexed.scale *= (int64_t)factor;
        result->indexed.start = ir_binary(emitter, LLVMMul, result->indexed.start, factor);
    } else {
        result->indexed.index = NULL;
    }
}

static void shift_index(const struct emitter *emitter, struct value *result,
                        const struct value *addend) {
    result->indexed.argument = NULL;
    if (result->indexed.index && shape_is_uniform(addend->shape))
        result->indexed.start =
            LLVMBuildAdd(emitter->builder, result->indexed.start, addend->bases[0], "");
    else
        result->indexed.index = NULL;
}

static void follow_index(const struct emitter *emitter, const struct operation *operation,
                         struct value *result) {
    const struct ptx_form *form = &operation->instruction->form;
    const struct value *const *sources = operation->sources;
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
        bool from_zero = result->indexed.index && LLVMIsNull(result->indexed.start);
        const struct ptx_operand *addend = &operation->instruction->sources[!second];
        shift_index(emitter, result, sources[!second]);
        if (from_zero && addend->kind == PTX_ARGUMENT) result->indexed.argument = addend;
        break;
    }
    case PTX_OP_SHL:
        if (!is_small_scale(sources[1], 30)) break;
        result->indexed = sources[0]->indexed;
        scale_index(emitter, result, UINT64_C(1) << sources[1]->shape.ones);
        break;
    case PTX_OP_MUL:
    case PTX_OP_MAD:
        if (!is_small_scale(sources[1], INT32_MAX) || ptx_has(form, PTX_MOD_HI)) break;
        result->indexed = sources[0]->indexed;
        if (ptx_has(form, PTX_MOD_WIDE)) start_index(emitter, result, sources[0], form->types[0]);
        scale_index(emitter, result, sources[1]->shape.ones);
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

bool emit_arithmetic(struct emitter *emitter, const struct operation *operation) {
    const struct ptx_instruction *instruction = operation->instruction;
    if (is_copy(instruction)) {
        register_write(emitter, instruction->results, operation->sources[0]);
        return true;
    }
    if (instruction->source_count > MOST_OPERANDS || instruction->result_count > MOST_OPERANDS)
        return error_set(emitter->error, "%s has too many operands",
                         ptx_form_name(&instruction->form).text);
    struct value *results[MOST_OPERANDS];
    for (uint32_t i = 0; i < instruction->result_count; i++)
        results[i] = value_create(emitter, operation->shape, instruction->results[i].bits);
    bool varying = operation->shape.kind == SHAPE_VARYING;
    if (varying && division_has_shortcuts(emitter, operation)
            ? !emit_division(emitter, operation, results[0])
            : !(varying ? arithmetic_by_parts : compute_bases)(emitter, operation, results))
        return false;
    if (varying && instruction->result_count == 1)
        predicate_summarise(emitter, operation, results[0]);
    if ((varying || emitter->solo_entry) && instruction->result_count == 1)
        follow_index(emitter, operation, results[0]);
    for (uint32_t i = 0; i < instruction->result_count; i++)
        register_write(emitter, &instruction->results[i], results[i]);
    return true;
}
