// A register's drift is how much it would fall if a thread were numbered from one block earlier.
// Sums and constant multiples carry drifts along; everything else must see none.
#include "analysis/merge.h"

struct drift {
    bool fixed; // it has been written or read, so every write must agree
    int64_t amount;
};

struct scan {
    struct drift *drifts; // by register
    unsigned axis;
    int64_t width;
};

static int64_t drift_of(const struct scan *scan, const struct ptx_operand *operand) {
    if (operand->kind == PTX_SPECIAL)
        return operand->index == PTX_SPECIAL_CTAID_X + scan->axis ? 1
               : operand->index == PTX_SPECIAL_TID_X + scan->axis ? -scan->width
                                                                  : 0;
    if (operand->kind != PTX_REGISTER) return 0;
    scan->drifts[operand->index].fixed = true;
    return scan->drifts[operand->index].amount;
}

static bool read_factor(const struct scan *scan, const struct ptx_operand *operand,
                        int64_t *factor) {
    bool is_width =
        operand->kind == PTX_SPECIAL && operand->index == PTX_SPECIAL_NTID_X + scan->axis;
    *factor = is_width ? scan->width : sign_extend((uint64_t)operand->value, operand->bits);
    return is_width || (operand->kind == PTX_IMMEDIATE && *factor >= 0 && *factor <= INT32_MAX);
}

static bool drift_of_product(const struct scan *scan, const struct ptx_instruction *product,
                             int64_t *drift) {
    bool second = drift_of(scan, &product->sources[1]) != 0;
    const struct ptx_operand *drifting = &product->sources[second];
    int64_t factor;
    *drift = drift_of(scan, drifting);
    if (!*drift) return true;
    // The indices themselves cannot wrap as they are widened. Anything made from them might.
    bool exact = ptx_has(&product->form, PTX_MOD_LO) ||
                 (ptx_has(&product->form, PTX_MOD_WIDE) && drifting->kind == PTX_SPECIAL);
    return exact && read_factor(scan, &product->sources[!second], &factor) &&
           !__builtin_mul_overflow(*drift, factor, drift);
}

static bool drift_of_sum(const struct scan *scan, const struct ptx_instruction *instruction,
                         int64_t *drift) {
    const struct ptx_operand *sources = instruction->sources;
    const struct ptx_form *form = &instruction->form;
    if (instruction->result_count != 1 || instruction->results[0].bits < 32 ||
        ptx_type_bits(form->types[0]) < 32 || ptx_type_is_float(form->types[0]) ||
        ptx_has(form, PTX_MOD_SAT) || form->types[0] == PTX_U16X2 || form->types[0] == PTX_S16X2)
        return false;
    switch (form->opcode) {
    case PTX_OP_CVT:
        *drift = drift_of(scan, sources);
        return sources[0].kind == PTX_SPECIAL &&
               (form->types[1] == PTX_U32 || form->types[1] == PTX_S32);
    case PTX_OP_MOV: *drift = drift_of(scan, sources); return instruction->source_count == 1;
    case PTX_OP_ADD:
        return !__builtin_add_overflow(drift_of(scan, sources), drift_of(scan, sources + 1), drift);
    case PTX_OP_SUB:
        return !__builtin_sub_overflow(drift_of(scan, sources), drift_of(scan, sources + 1), drift);
    case PTX_OP_MUL: return drift_of_product(scan, instruction, drift);
    case PTX_OP_MAD:
        return drift_of_product(scan, instruction, drift) &&
               !__builtin_add_overflow(*drift, drift_of(scan, sources + 2), drift);
    case PTX_OP_SHL:
        return sources[1].kind == PTX_IMMEDIATE && (uint64_t)sources[1].value < 32 &&
               !__builtin_mul_overflow(drift_of(scan, sources), INT64_C(1) << sources[1].value,
                                       drift);
    default: return false;
    }
}

static bool tells_lanes_apart(const struct ptx_operand *operand) {
    return operand->kind == PTX_SPECIAL && operand->index >= PTX_SPECIAL_LANEID &&
           operand->index <= PTX_SPECIAL_LANEMASK_GT;
}

static bool allows_merging(const struct scan *scan, const struct ptx_instruction *instruction) {
    enum ptx_class class = ptx_class_of(&instruction->form);
    bool stands_alone = class == PTX_CLASS_PURE || class == PTX_CLASS_MEMORY ||
                        instruction->form.opcode == PTX_OP_TEX;
    if (!stands_alone || instruction->form.space == PTX_SHARED) return false;
    bool drifts = false;
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        if (tells_lanes_apart(&instruction->sources[i])) return false;
        drifts |= drift_of(scan, &instruction->sources[i]) != 0;
    }
    int64_t amount = 0;
    if (drifts && !drift_of_sum(scan, instruction, &amount)) return false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        struct drift *drift = &scan->drifts[instruction->results[i].index];
        if (drift->fixed && drift->amount != amount) return false;
        *drift = (struct drift){true, amount};
    }
    return true;
}

bool kernel_can_merge_blocks(struct kernel *kernel, unsigned axis, uint32_t width) {
    struct scan scan = {ARENA_NEW(&kernel->arena, struct drift, kernel->registers.count), axis,
                        width};
    FOR_EACH_ITEM (variable, &kernel->variables)
        if (variable->space == PTX_SHARED) return false;
    FOR_EACH_ITEM (block, &kernel->blocks) {
        if ((*block)->terminator == END_BARRIER || (*block)->polls) return false;
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            if (!allows_merging(&scan, instruction)) return false;
    }
    return true;
}
