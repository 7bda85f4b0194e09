// The machine instructions behind each PTX instruction, and their latency, from Volta on.
#include "jit/machine/machine.h"

enum { FLOAT_LATENCY = 4, INTEGER_LATENCY = 5, DOUBLE_LATENCY = 8, SPECIAL_LATENCY = 18 };

static struct abi_step step_of(unsigned latency, struct abi_machine_work work) {
    return (struct abi_step){.work = work, .latency = (uint16_t)latency, .site = -1};
}

#define STEP(latency, ...) step_of(latency, (struct abi_machine_work){__VA_ARGS__})

static struct abi_step of_kind(enum abi_step_kind kind, struct abi_step step) {
    step.kind = kind;
    return step;
}

static struct abi_step integers(unsigned count) {
    return STEP(count ? INTEGER_LATENCY + 2 * (count - 1) : 0, .issues = count, .integers = count);
}

// One operation of the special function unit, with `more` instructions that scale its operand.
static struct abi_step special(unsigned more) {
    return STEP(SPECIAL_LATENCY + FLOAT_LATENCY * more, .issues = 1 + more, .specials = 1);
}

static struct abi_step price_division(const struct ptx_instruction *division, bool steady_divisor) {
    bool wide = ptx_type_bits(division->form.types[0]) == 64;
    unsigned signs = ptx_type_is_signed(division->form.types[0]) ? 5 : 0;
    if (division->sources[1].kind == PTX_IMMEDIATE) return integers(wide ? 12 : 4);
    if (wide)
        return of_kind(STEP_SUBROUTINE, STEP(330, .issues = 75, .integers = 40, .specials = 3));
    if (steady_divisor) return STEP(45 + 3 * signs, .issues = 9 + signs, .integers = 6 + signs);
    return STEP(125 + 3 * signs, .issues = 18 + signs, .integers = 9 + signs, .specials = 3);
}

static struct abi_step price_integer(const struct ptx_instruction *instruction,
                                     bool steady_divisor) {
    const struct ptx_form *form = &instruction->form;
    bool wide = ptx_type_bits(form->types[0]) == 64;
    switch (form->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB: // ptxas shares these between two pipes
        return STEP(INTEGER_LATENCY << wide, .issues = 1 + wide, .integers = wide ? 1 : 0.5F);
    case PTX_OP_MUL:
    case PTX_OP_MAD:
        if (!wide) return STEP(INTEGER_LATENCY, .issues = 1, .integers = 0.5F);
        return integers(ptx_has(form, PTX_MOD_HI) ? 9 : 4);
    case PTX_OP_DIV:
    case PTX_OP_REM: return price_division(instruction, steady_divisor);
    case PTX_OP_POPC:
    case PTX_OP_BREV:
    case PTX_OP_BFIND: return special(wide ? 2 : 0);
    case PTX_OP_CLZ: return special(wide ? 4 : 1);
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_ABS: return integers(wide ? 4 : 1);
    case PTX_OP_BFE:
    case PTX_OP_BFI: return integers(2 << wide);
    default: return integers(1 + wide);
    }
}

static struct abi_step price_double(const struct ptx_form *form) {
    switch (form->opcode) {
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
    case PTX_OP_RSQRT:
        if (ptx_has(form, PTX_MOD_FTZ)) return special(1);
        return of_kind(STEP_SUBROUTINE,
                       STEP(105, .issues = 19, .integers = 5, .doubles = 8, .specials = 1));
    case PTX_OP_MIN:
    case PTX_OP_MAX: return STEP(25, .issues = 5, .integers = 3, .doubles = 1);
    case PTX_OP_SELP: return integers(2);
    case PTX_OP_COPYSIGN: return integers(1);
    default: return STEP(DOUBLE_LATENCY, .issues = 1, .doubles = 1);
    }
}

static struct abi_step price_float(const struct ptx_form *form) {
    unsigned scaling = ptx_has(form, PTX_MOD_FTZ) ? 0 : 3; // of subnormal numbers
    switch (form->opcode) {
    case PTX_OP_ADD:
    case PTX_OP_SUB:
    case PTX_OP_MUL:
    case PTX_OP_MAD:
    case PTX_OP_FMA:
        return STEP(form->types[0] == PTX_F32 ? FLOAT_LATENCY : 6, .issues = 1, .floats = 1);
    case PTX_OP_DIV:
    case PTX_OP_RCP:
    case PTX_OP_SQRT:
        if (ptx_has(form, PTX_MOD_APPROX) || ptx_has(form, PTX_MOD_FULL))
            return special(scaling + (form->opcode == PTX_OP_DIV));
        return of_kind(STEP_SUBROUTINE, STEP(55, .issues = 11, .integers = 2,
                                             .specials = form->opcode == PTX_OP_DIV ? 2 : 1));
    case PTX_OP_RSQRT:
    case PTX_OP_LG2:
    case PTX_OP_EX2: return special(scaling);
    case PTX_OP_SIN:
    case PTX_OP_COS: return special(1);
    case PTX_OP_TANH: return special(0);
    default: return integers(1);
    }
}

static struct abi_step price_conversion(const struct ptx_form *form) {
    enum ptx_type to = form->types[0], from = form->types[1];
    unsigned to_bits = ptx_type_bits(to), from_bits = ptx_type_bits(from);
    if (!ptx_type_is_float(to) && !ptx_type_is_float(from))
        return integers(to_bits > from_bits && (ptx_type_is_signed(from) || from_bits < 32));
    if (to_bits == 64 || from_bits == 64 || !ptx_type_is_float(to)) return special(0);
    bool rounds = ptx_has(form, PTX_MOD_RNI) || ptx_has(form, PTX_MOD_RZI) ||
                  ptx_has(form, PTX_MOD_RMI) || ptx_has(form, PTX_MOD_RPI);
    if (rounds || (!ptx_type_is_float(from) && from_bits < 32)) return special(0);
    return to == from ? STEP(FLOAT_LATENCY, .issues = 1) : integers(1);
}

static struct abi_step price_arithmetic(const struct ptx_instruction *instruction,
                                        bool steady_divisor) {
    const struct ptx_form *form = &instruction->form;
    enum ptx_type type = form->types[0];
    if (form->opcode == PTX_OP_QUIET || ptx_has(form, PTX_MOD_INTERNAL)) return integers(0);
    if (form->opcode == PTX_OP_CVT) return price_conversion(form);
    if (form->opcode == PTX_OP_MOV) {
        bool packs = instruction->source_count != instruction->result_count;
        if (packs) return integers(ptx_type_bits(type) <= 32);
        return STEP(0, .issues = instruction->sources[0].kind != PTX_REGISTER);
    }
    if (!ptx_type_is_float(type)) return price_integer(instruction, steady_divisor);
    if (form->opcode == PTX_OP_NEG || form->opcode == PTX_OP_ABS) return integers(0);
    return type == PTX_F64 ? price_double(form) : price_float(form);
}

static struct abi_step price_product(const struct ptx_instruction *product) {
    enum { ONE_INSTRUCTION = 2 * 16 * 8 * 16 };
    const struct ptx_form *form = &product->form;
    // wmma names only its sums' types where the factors are halves.
    unsigned bits = form->types[2] ? ptx_type_bits(form->types[1]) : 16;
    float cost = bits == 64 ? 16 : (float)bits / 16;
    float tensor =
        cost * (float)tensor_operations_of(form) / (float)(1 + ptx_has(form, PTX_MOD_SP));
    float issues = tensor < ONE_INSTRUCTION ? 1 : tensor / ONE_INSTRUCTION;
    return STEP(33, .issues = issues, .tensor = tensor);
}

static struct abi_step price_copy(const struct ptx_instruction *copy) {
    const struct ptx_form *form = &copy->form;
    struct abi_step step = of_kind(STEP_COPY, STEP(0, .issues = 1));
    if (ptx_has(form, PTX_MOD_COMMIT_GROUP)) step.kind = STEP_COMMIT;
    if (ptx_has(form, PTX_MOD_WAIT_GROUP) || ptx_has(form, PTX_MOD_WAIT_ALL)) step.kind = STEP_WAIT;
    if (step.kind == STEP_WAIT && copy->source_count)
        step.width = (uint8_t)min_u64((uint64_t)copy->sources[0].value, UINT8_MAX);
    return step;
}

static struct abi_step price_access(const struct ptx_instruction *access, enum abi_step_kind kind) {
    const struct ptx_form *form = &access->form;
    if (ptx_has(form, PTX_MOD_INTERNAL)) return STEP(0, .issues = 1, .stack = 1);
    // A constant at a known place is an operand of the instruction that uses it.
    bool is_constant = form->space == PTX_CONST || form->space == PTX_PARAM;
    if (is_constant && access->sources[0].kind != PTX_REGISTER) return STEP(0, .issues = 0.25F);
    bool by_words = ptx_moves_fragment(form) && form->space != PTX_SHARED;
    struct abi_step step = of_kind(kind, STEP(0, .issues = by_words ? 6 : 1));
    step.passes_stores = is_constant || ptx_has(form, PTX_MOD_NC) || ptx_is_fetch(form);
    return step;
}

struct abi_step machine_price(const struct ptx_instruction *instruction, bool steady_divisor) {
    const struct ptx_form *form = &instruction->form;
    if (ptx_class_of(form) == PTX_CLASS_PURE) return price_arithmetic(instruction, steady_divisor);
    if (tensor_operations_of(form)) return price_product(instruction);
    switch (form->opcode) {
    case PTX_OP_LD:
    case PTX_OP_LDMATRIX:
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_SULD: return price_access(instruction, STEP_LOAD);
    case PTX_OP_ST:
    case PTX_OP_STMATRIX:
    case PTX_OP_SUST: return price_access(instruction, STEP_STORE);
    case PTX_OP_WMMA:
        return price_access(instruction, ptx_has(form, PTX_MOD_LOAD) ? STEP_LOAD : STEP_STORE);
    case PTX_OP_ATOM:
    case PTX_OP_RED:
    case PTX_OP_SURED: return price_access(instruction, STEP_ATOMIC);
    case PTX_OP_CP: return price_copy(instruction);
    case PTX_OP_SHFL:
    case PTX_OP_MOVMATRIX: return STEP(24, .issues = 1, .shuffles = 1);
    case PTX_OP_REDUX: return STEP(30, .issues = 2, .shuffles = 2);
    case PTX_OP_MATCH: return STEP(100, .issues = 1, .shuffles = 16);
    case PTX_OP_VOTE: return STEP(12, .issues = 1, .integers = 1);
    case PTX_OP_MEMBAR:
    case PTX_OP_FENCE: {
        bool near = ptx_has(form, PTX_MOD_CTA) || ptx_has(form, PTX_MOD_PROXY);
        return of_kind(STEP_SUBROUTINE, STEP(near ? 30 : 600, .issues = 3));
    }
    case PTX_OP_PRINTF:
    case PTX_OP_MALLOC:
    case PTX_OP_FREE: return of_kind(STEP_SUBROUTINE, STEP(20000, .issues = 1000));
    default: return STEP(INTEGER_LATENCY, .issues = 1);
    }
}
