// Lets the CPU flush subnormal floats in kernels that want them flushed everywhere.
//
// --use_fast_math puts .ftz on every instruction, and flushing by hand makes such a kernel three or
// four times slower. The CPU's own flushing gives the GPU's results at no cost, but it affects all
// arithmetic, so it serves only where nothing else in the kernel could meet a subnormal number.
#include "passes/floating.h"

static bool has_type(const struct ptx_form *form, enum ptx_type type) {
    for (size_t i = 0; i < COUNT_OF(form->types); i++)
        if (ptx_type_element(form->types[i]) == type) return true;
    return false;
}

// Its error terms may be subnormal.
static bool rounds_in_a_direction(const struct ptx_form *form) {
    return ptx_has(form, PTX_MOD_RZ) || ptx_has(form, PTX_MOD_RM) || ptx_has(form, PTX_MOD_RP);
}

static bool conversion_needs_subnormals(const struct ptx_form *form) {
    if (!ptx_type_is_float(form->types[1])) return false;
    if (form->types[1] == PTX_F64 || has_type(form, PTX_BF16)) return true;
    if (form->types[1] != PTX_F32) return false;
    bool to_half = ptx_type_element(form->types[0]) == PTX_F16;
    return rounds_in_a_direction(form) || !(ptx_has(form, PTX_MOD_FTZ) || to_half);
}

// Halves are worked on as floats, among which they are all normal.
static bool needs_subnormals(const struct ptx_form *form) {
    switch (form->opcode) {
    case PTX_OP_LD:
    case PTX_OP_LDU:
    case PTX_OP_ST:
    case PTX_OP_MOV:
    case PTX_OP_SELP:
    case PTX_OP_ABS:
    case PTX_OP_NEG:
    case PTX_OP_COPYSIGN:
    case PTX_OP_QUIET: return false;
    case PTX_OP_PRINTF:
    case PTX_OP_WMMA:
    case PTX_OP_MMA: return true;
    case PTX_OP_CVT: return conversion_needs_subnormals(form);
    case PTX_OP_ATOM:
    case PTX_OP_RED:
        if (form->types[0] == PTX_F32 && form->space == PTX_GLOBAL) return false; // it flushes
        return ptx_type_is_float(form->types[0]);
    default: break;
    }
    if (has_type(form, PTX_F64) || has_type(form, PTX_BF16)) return true;
    return has_type(form, PTX_F32) && (!ptx_has(form, PTX_MOD_FTZ) || rounds_in_a_direction(form));
}

// LLVM drops a product with 1 or a sum with 0, and its flushing with it.
static bool may_be_folded(const struct ptx_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        const struct ptx_operand *source = &instruction->sources[i];
        if (source->kind != PTX_IMMEDIATE) continue;
        bool is_addend =
            instruction->form.opcode == PTX_OP_ADD || instruction->form.opcode == PTX_OP_SUB;
        if (i < 2 && (source->value & INT32_MAX) == (is_addend ? 0 : 0x3f800000)) return true;
    }
    return false;
}

static bool is_flushed_by_cpu(const struct ptx_instruction *instruction) {
    if (instruction->form.types[0] != PTX_F32 || !ptx_has(&instruction->form, PTX_MOD_FTZ))
        return false;
    switch (instruction->form.opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_FMA:
    case PTX_OP_DIV: return !may_be_folded(instruction);
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
    case PTX_OP_SETP: return true;
    default: return false;
    }
}

bool kernel_flush_by_cpu(struct kernel *kernel) {
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions)
            if (needs_subnormals(&instruction->form)) return false;
    bool relies = false;
    FOR_EACH_ITEM (block, &kernel->blocks)
        FOR_EACH_ITEM (instruction, &(*block)->instructions) {
            if (!is_flushed_by_cpu(instruction)) continue;
            ptx_remove(&instruction->form, PTX_MOD_FTZ);
            relies = true;
        }
    return relies;
}
