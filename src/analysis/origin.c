#include "analysis/origin.h"

static const struct origin none = {ORIGIN_NONE, 0}, mixed = {ORIGIN_MIXED, 0};

struct origin origin_of(const struct origin *origins, const struct ptx_operand *operand) {
    if (operand->kind == PTX_REGISTER) return origins[operand->index];
    if (operand->kind == PTX_VARIABLE) return (struct origin){ORIGIN_VARIABLE, operand->index};
    if (operand->kind == PTX_ARGUMENT && operand->bits == 64)
        return (struct origin){ORIGIN_ARGUMENT, operand->index};
    return none;
}

static struct origin either(struct origin a, struct origin b) {
    if (a.kind == ORIGIN_UNSEEN) return b;
    return b.kind == ORIGIN_UNSEEN || (a.kind == b.kind && a.index == b.index) ? a : mixed;
}

static struct origin added(struct origin a, struct origin b) {
    if (a.kind == ORIGIN_UNSEEN || b.kind == ORIGIN_UNSEEN) return (struct origin){0};
    if (a.kind == b.kind) return a.kind == ORIGIN_NONE ? none : mixed;
    return a.kind > b.kind ? a : b;
}

static struct origin origin_of_result(const struct origin *origins,
                                      const struct ptx_instruction *instruction) {
    const struct ptx_operand *sources = instruction->sources;
    if (instruction->result_count != 1 || ptx_class_of(&instruction->form) != PTX_CLASS_PURE ||
        !instruction->source_count)
        return none;
    struct origin first = origin_of(origins, &sources[0]);
    switch (instruction->form.opcode) {
    case PTX_OP_MOV: return instruction->source_count == 1 ? first : none;
    case PTX_OP_CVT: return first.kind == ORIGIN_ARGUMENT ? none : first;
    case PTX_OP_ADD: return added(first, origin_of(origins, &sources[1]));
    case PTX_OP_MAD: return origin_of(origins, &sources[2]);
    case PTX_OP_SELP: return either(first, origin_of(origins, &sources[1]));
    case PTX_OP_SUB: {
        struct origin second = origin_of(origins, &sources[1]);
        return second.kind <= ORIGIN_NONE ? added(first, second) : mixed;
    }
    default: return none;
    }
}

static bool follow(struct origin *origins, const struct ptx_instruction *instruction) {
    bool changed = false;
    struct origin result = origin_of_result(origins, instruction);
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        if (instruction->results[i].kind != PTX_REGISTER) continue;
        struct origin *known = &origins[instruction->results[i].index];
        struct origin joined = either(*known, result);
        changed |= joined.kind != known->kind;
        *known = joined;
    }
    return changed;
}

struct origin *origins_find(struct kernel *kernel) {
    struct origin *origins = ARENA_NEW(&kernel->arena, struct origin, kernel->registers.count);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_ITEM (block, &kernel->blocks)
            FOR_EACH_ITEM (instruction, &(*block)->instructions)
                changed |= follow(origins, instruction);
    }
    return origins;
}
