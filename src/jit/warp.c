// Instructions at which lanes meet. The fast tier requires that they are all here already.
#include "jit/emitter.h"

static LLVMValueRef members_named(const struct emitter *emitter,
                                  const struct operation *operation) {
    const struct ptx_instruction *instruction = operation->instruction;
    enum member_mask kind = member_mask_of(&instruction->form);
    if (kind != MEMBERS_NAMED)
        return kind == MEMBERS_ACTIVE ? emitter->mask : LLVMConstAllOnes(emitter->i32);
    const struct value *named = operation->sources[instruction->source_count - 1];
    if (shape_is_uniform(named->shape)) return named->bases[0];
    LLVMValueRef parts[MAX_PARTS], on[MAX_PARTS];
    value_parts(emitter, named, parts);
    mask_parts(emitter, emitter->mask, on);
    LLVMTypeRef type = LLVMTypeOf(parts[0]);
    LLVMValueRef all = LLVMConstNull(type);
    for (unsigned p = 0; p < emitter->part_count; p++)
        all = LLVMBuildOr(
            emitter->builder, all,
            LLVMBuildSelect(emitter->builder, on[p], parts[p], LLVMConstNull(type), ""), "");
    return ir_intrinsic(emitter, "llvm.vector.reduce.or", &type, 1, &all, 1);
}

static void require_all_here(struct emitter *emitter, const struct operation *operation) {
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef live = WARP_WORD(emitter, live);
    LLVMValueRef elsewhere = LLVMBuildXor(builder, live, emitter->mask, "");
    LLVMValueRef missing = LLVMBuildAnd(builder, members_named(emitter, operation), elsewhere, "");
    emit_guard(emitter, ir_compare(emitter, LLVMIntEQ, missing, 0));
}

static void emit_vote(struct emitter *emitter, const struct operation *operation) {
    const struct ptx_form *form = &operation->instruction->form;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef voters =
        LLVMBuildAnd(builder, members_named(emitter, operation), emitter->mask, "");
    LLVMValueRef ballot =
        LLVMBuildAnd(builder, value_mask(emitter, operation->sources[0]), voters, "");
    LLVMValueRef all = LLVMBuildICmp(builder, LLVMIntEQ, ballot, voters, "");
    LLVMValueRef none = ir_compare(emitter, LLVMIntEQ, ballot, 0);
    LLVMValueRef result = ptx_has(form, PTX_MOD_BALLOT) ? ballot
                          : ptx_has(form, PTX_MOD_ALL)  ? all
                          : ptx_has(form, PTX_MOD_ANY)  ? LLVMBuildNot(builder, none, "")
                                                        : LLVMBuildOr(builder, all, none, "");
    register_write(emitter, operation->instruction->results, value_uniform(emitter, result));
}

// As shuffle_sources does in the engine, for one part. Constants fold as it goes.
static LLVMValueRef source_lanes(const struct emitter *emitter, const struct ptx_form *form,
                                 unsigned part, LLVMValueRef choice, LLVMValueRef limits,
                                 LLVMValueRef *in_range) {
    LLVMBuilderRef builder = emitter->builder;
    unsigned width = emitter->vectors.width;
    LLVMValueRef own = ir_steps(emitter, 32, width, part * width, 1, width);
    choice = ir_binary(emitter, LLVMAnd, choice, WARP_SIZE - 1);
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

static LLVMValueRef pick_lanes(const struct emitter *emitter, const LLVMValueRef *parts,
                               LLVMValueRef lanes) {
    if (LLVMIsConstant(lanes)) {
        LLVMValueRef all = ir_concatenate(emitter, parts, emitter->part_count);
        return LLVMBuildShuffleVector(emitter->builder, all, LLVMGetPoison(LLVMTypeOf(all)), lanes,
                                      "");
    }
    if (emitter->vectors.cpu.avx512)
        return ir_intrinsic(emitter, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0,
                            (LLVMValueRef[]){parts[0], lanes, parts[1]}, 3);
    LLVMValueRef picked = NULL;
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef from = ir_intrinsic(emitter, "llvm.x86.avx2.permd", NULL, 0,
                                         (LLVMValueRef[]){parts[p], lanes}, 2);
        LLVMValueRef reached = ir_compare(emitter, LLVMIntSGE, lanes, p * emitter->vectors.width);
        picked = picked ? LLVMBuildSelect(emitter->builder, reached, from, picked, "") : from;
    }
    return picked;
}

// Lanes that are off give zero, as in the engine.
static const struct value *offered_lanes(struct emitter *emitter, const struct value *value) {
    struct value *offered = value_create(emitter, VARYING_SHAPE, 32);
    LLVMValueRef on[MAX_PARTS];
    value_parts(emitter, value, offered->parts);
    mask_parts(emitter, emitter->mask, on);
    for (unsigned p = 0; !emitter->converged && p < emitter->part_count; p++)
        offered->parts[p] = LLVMBuildSelect(emitter->builder, on[p], offered->parts[p],
                                            LLVMConstNull(LLVMTypeOf(offered->parts[p])), "");
    return offered;
}

static void write_shuffle_results(struct emitter *emitter, const struct ptx_instruction *shuffle,
                                  const struct value *value, const struct value *in_range) {
    register_write(emitter, &shuffle->results[0], value);
    if (shuffle->result_count > 1) register_write(emitter, &shuffle->results[1], in_range);
}

static void emit_broadcast(struct emitter *emitter, const struct operation *operation) {
    site_store_operand(emitter, 0, offered_lanes(emitter, operation->sources[0]), 32);
    LLVMValueRef lane = ir_binary(emitter, LLVMAnd, operation->sources[1]->bases[0], WARP_SIZE - 1);
    LLVMValueRef from = ir_index(emitter, emitter->operands, ir_binary(emitter, LLVMShl, lane, 2));
    write_shuffle_results(emitter, operation->instruction,
                          value_uniform(emitter, ir_load(emitter, emitter->i32, from, 4)),
                          value_uniform(emitter, LLVMConstAllOnes(emitter->i1)));
}

static void emit_shuffle(struct emitter *emitter, const struct operation *operation) {
    const struct value *offered = offered_lanes(emitter, operation->sources[0]);
    struct value *picked = value_create(emitter, VARYING_SHAPE, 32);
    struct value *in_range = value_create(emitter, VARYING_SHAPE, 1);
    LLVMValueRef choices[MAX_PARTS], limits[MAX_PARTS];
    value_parts(emitter, operation->sources[1], choices);
    value_parts(emitter, operation->sources[2], limits);
    for (unsigned p = 0; p < emitter->part_count; p++) {
        LLVMValueRef lanes = source_lanes(emitter, &operation->instruction->form, p, choices[p],
                                          limits[p], &in_range->parts[p]);
        picked->parts[p] = pick_lanes(emitter, offered->parts, lanes);
    }
    write_shuffle_results(emitter, operation->instruction, picked, in_range);
}

static bool emit_inline(struct emitter *emitter, const struct operation *operation) {
    bool uniform = shape_is_uniform(operation->shape);
    switch (operation->instruction->form.opcode) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER: return true;
    case PTX_OP_VOTE:
        if (uniform) emit_vote(emitter, operation);
        return uniform;
    case PTX_OP_SHFL:
        if (!uniform && !emitter->vectors.cpu.avx2) return false;
        (uniform ? emit_broadcast : emit_shuffle)(emitter, operation);
        return true;
    default: return false;
    }
}

bool emit_collective(struct emitter *emitter, const struct operation *operation) {
    if (emitter_is_fast(emitter)) {
        if (!emitter->converged) require_all_here(emitter, operation);
        if (emit_inline(emitter, operation)) return true;
    }
    LLVMValueRef site = site_open(emitter, operation);
    if (!site) return false;
    LLVMValueRef met =
        CALL_HELPER(emitter, emitter->i32, meet, site, emitter->mask, emitter->operands);
    if (!emitter_is_fast(emitter)) emitter->mask = met;
    site_take_results(emitter, operation);
    return true;
}
