// Instructions at which a warp's lanes meet. A gang that has any is one warp, and all that they
// wait for are here.
#include "jit/fast/gang.h"

LLVMValueRef gang_reduce(const struct gang *gang, const struct ptx_form *form,
                         const struct gang_value *value) {
    const struct emitter *emitter = gang->emitter;
    bool is_signed = ptx_type_is_signed(form->types[0]), is_min = ptx_has(form, PTX_MOD_MIN),
         is_max = ptx_has(form, PTX_MOD_MAX);
    const char *name = is_min   ? is_signed ? "llvm.vector.reduce.smin" : "llvm.vector.reduce.umin"
                       : is_max ? is_signed ? "llvm.vector.reduce.smax" : "llvm.vector.reduce.umax"
                       : ptx_has(form, PTX_MOD_AND) ? "llvm.vector.reduce.and"
                       : ptx_has(form, PTX_MOD_OR)  ? "llvm.vector.reduce.or"
                       : ptx_has(form, PTX_MOD_XOR) ? "llvm.vector.reduce.xor"
                                                    : "llvm.vector.reduce.add";
    uint64_t neutral = (is_min || ptx_has(form, PTX_MOD_AND) ? UINT64_MAX : 0) ^
                       (uint64_t)(is_signed && (is_min || is_max)) << (value->bits - 1);
    LLVMValueRef parts[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++)
        parts[part] =
            mask_blend(gang, gang->mask, part, gang_part(gang, value, part),
                       ir_splat(emitter, ir_constant(emitter, value->bits, neutral), gang->lanes));
    LLVMValueRef all = ir_concatenate(emitter, parts, gang->parts);
    return ir_intrinsic(emitter, name, (LLVMTypeRef[]){LLVMTypeOf(all)}, 1, &all, 1);
}

static LLVMValueRef any_of_lanes(const struct gang *gang, const struct gang_value *value) {
    return gang_is_uniform(gang, value)
               ? value->bases[0]
               : gang_reduce(gang, &(struct ptx_form){.modifiers = {PTX_MOD_OR}}, value);
}

static LLVMValueRef some_are_absent(const struct gang *gang, const struct gang_value *members) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef accounted =
        LLVMBuildOr(builder, gang_load_bits(gang, BLOCK_FIELD(emitter, exited)),
                    mask_word(gang, gang->mask), "");
    return ir_compare(emitter, LLVMIntNE,
                      LLVMBuildAnd(builder, any_of_lanes(gang, members),
                                   LLVMBuildNot(builder, accounted, ""), ""),
                      0);
}

static LLVMValueRef vote(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    const struct ptx_form *form = &instruction->form;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef voters = mask_word(gang, gang->mask);
    if (instruction->source_count > 1)
        voters = LLVMBuildAnd(builder, voters,
                              gang_lane(gang, gang_get(gang, instruction->sources[1]), 0), "");
    LLVMValueRef ballot =
        LLVMBuildAnd(builder, mask_word(gang, gang_get(gang, instruction->sources[0])), voters, "");
    LLVMValueRef all = LLVMBuildICmp(builder, LLVMIntEQ, ballot, voters, "");
    LLVMValueRef none = ir_compare(emitter, LLVMIntEQ, ballot, 0);
    return ptx_has(form, PTX_MOD_BALLOT) ? ballot
           : ptx_has(form, PTX_MOD_ALL)  ? all
           : ptx_has(form, PTX_MOD_ANY)  ? LLVMBuildNot(builder, none, "")
                                         : LLVMBuildOr(builder, all, none, "");
}

// As shuffle_sources does in the engine, for one part. Constants fold as it goes.
static LLVMValueRef source_lanes(const struct gang *gang, const struct ssa_instruction *shuffle,
                                 unsigned part, LLVMValueRef *in_range) {
    const struct emitter *emitter = gang->emitter;
    const struct ptx_form *form = &shuffle->form;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef own = ir_steps(emitter, 32, gang->lanes, part * gang->lanes, 1, gang->lanes);
    LLVMValueRef choice =
        ir_binary(emitter, LLVMAnd, gang_part(gang, gang_get(gang, shuffle->sources[1]), part),
                  WARP_SIZE - 1);
    LLVMValueRef limits = gang_part(gang, gang_get(gang, shuffle->sources[2]), part);
    LLVMValueRef segment = ir_binary(emitter, LLVMAnd, ir_binary(emitter, LLVMLShr, limits, 8), 31);
    LLVMValueRef within = ir_binary(emitter, LLVMXor, segment, 31);
    LLVMValueRef start = LLVMBuildAnd(builder, own, segment, "");
    LLVMValueRef bound = LLVMBuildOr(builder, start, LLVMBuildAnd(builder, limits, within, ""), "");
    bool up = ptx_has(form, PTX_MOD_UP);
    LLVMValueRef source =
        up                            ? LLVMBuildSub(builder, own, choice, "")
        : ptx_has(form, PTX_MOD_DOWN) ? LLVMBuildAdd(builder, own, choice, "")
        : ptx_has(form, PTX_MOD_BFLY)
            ? LLVMBuildXor(builder, own, choice, "")
            : LLVMBuildOr(builder, start, LLVMBuildAnd(builder, choice, within, ""), "");
    *in_range = LLVMBuildICmp(builder, up ? LLVMIntSGE : LLVMIntSLE, source, bound, "");
    return LLVMBuildSelect(builder, *in_range, source, own, "");
}

// Lanes that are off give zero, as in the engine.
static void shuffle(const struct gang *gang, const struct ssa_instruction *instruction) {
    struct gang_value *picked = gang_value_create(gang, 32, 0, 0),
                      *in_range = gang_value_create(gang, 1, 0, 0);
    LLVMValueRef offered[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef own = gang_part(gang, gang_get(gang, instruction->sources[0]), part);
        offered[part] = mask_blend(gang, gang->mask, part, own, LLVMConstNull(LLVMTypeOf(own)));
    }
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef fits;
        picked->parts[part] = ir_pick(gang->emitter, offered, gang->parts,
                                      source_lanes(gang, instruction, part, &fits));
        in_range->parts[part] = mask_carried(gang, fits);
    }
    gang_set(gang, instruction->results[0], picked);
    if (instruction->result_count > 1) gang_set(gang, instruction->results[1], in_range);
}

bool gang_collective(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct ssa_value *result = ssa_result(instruction);
    switch (instruction->form.opcode) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return true;
    case PTX_OP_ABSENT:
        gang_set(
            gang, result,
            gang_uniform(gang, some_are_absent(gang, gang_get(gang, instruction->sources[0]))));
        return true;
    case PTX_OP_ACTIVEMASK:
        gang_set(gang, result, gang_uniform(gang, mask_word(gang, gang->mask)));
        return true;
    case PTX_OP_VOTE:
        if (result && facts_vary(gang_facts(gang, result))) return false;
        gang_set(gang, result, gang_uniform(gang, vote(gang, instruction)));
        return true;
    case PTX_OP_REDUX:
        if (ptx_type_is_float(instruction->form.types[0]) ||
            !ssa_is_constant(instruction->sources[1]) ||
            (uint32_t)instruction->sources[1]->leaf.value != UINT32_MAX)
            return false;
        gang_set(gang, result,
                 gang_uniform(gang, gang_reduce(gang, &instruction->form,
                                                gang_get(gang, instruction->sources[0]))));
        return true;
    case PTX_OP_SHFL:
        if (gang->emitter->vectors.cpu.avx2) shuffle(gang, instruction);
        return gang->emitter->vectors.cpu.avx2;
    default: return false;
    }
}
