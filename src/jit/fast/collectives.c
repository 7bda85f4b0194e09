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

// For one word of voters, or a vector of them.
static LLVMValueRef verdict(const struct gang *gang, const struct ptx_form *form,
                            LLVMValueRef voters, LLVMValueRef votes) {
    LLVMBuilderRef builder = gang->emitter->builder;
    LLVMValueRef ballot = LLVMBuildAnd(builder, votes, voters, "");
    LLVMValueRef all = LLVMBuildICmp(builder, LLVMIntEQ, ballot, voters, "");
    LLVMValueRef none = ir_compare(gang->emitter, LLVMIntEQ, ballot, 0);
    return ptx_has(form, PTX_MOD_BALLOT) ? ballot
           : ptx_has(form, PTX_MOD_ALL)  ? all
           : ptx_has(form, PTX_MOD_ANY)  ? LLVMBuildNot(builder, none, "")
                                         : LLVMBuildOr(builder, all, none, "");
}

static const struct gang_value *vote(const struct gang *gang,
                                     const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    const struct ssa_value *result = instruction->results[0];
    LLVMValueRef on = mask_word(gang, gang->mask),
                 votes = mask_word(gang, gang_get(gang, instruction->sources[0]));
    const struct gang_value *members = instruction->source_count > 1
                                           ? gang_get(gang, instruction->sources[1])
                                           : gang_uniform(gang, on);
    if (!facts_vary(gang_facts(gang, result)))
        return gang_uniform(
            gang, verdict(gang, &instruction->form,
                          LLVMBuildAnd(builder, on, gang_lane(gang, members, 0), ""), votes));
    struct gang_value *verdicts = gang_value_create(gang, result->bits, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef voters = LLVMBuildAnd(builder, ir_splat(emitter, on, gang->lanes),
                                           gang_part(gang, members, part), ""),
                     own = verdict(gang, &instruction->form, voters,
                                   ir_splat(emitter, votes, gang->lanes));
        verdicts->parts[part] = result->bits == 1 ? mask_carried(gang, own) : own;
    }
    return verdicts;
}

// A loop that carries a word for each lane, and takes some of the lanes that are on at each turn.
struct rounds {
    LLVMBasicBlockRef head, done;
    LLVMValueRef left, lane; // those not yet taken, and the first of them
    struct gang_value *words;
};

static struct rounds open_rounds(const struct gang *gang) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef on = mask_word(gang, gang->mask),
                 zeros = LLVMConstNull(LLVMVectorType(emitter->i32, gang->lanes));
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
    struct rounds rounds = {ir_new_block(emitter), ir_new_block(emitter),
                            .words = gang_value_create(gang, 32, 0, 0)};
    LLVMBuildBr(builder, rounds.head);
    ir_continue_in(emitter, rounds.head);
    LLVMAddIncoming(rounds.left = LLVMBuildPhi(builder, emitter->i32, ""), &on, &before, 1);
    for (unsigned part = 0; part < gang->parts; part++)
        LLVMAddIncoming(rounds.words->parts[part] = LLVMBuildPhi(builder, LLVMTypeOf(zeros), ""),
                        &zeros, &before, 1);
    LLVMBasicBlockRef body = ir_new_block(emitter);
    ir_branch(emitter, ir_compare(emitter, LLVMIntNE, rounds.left, 0), body, rounds.done, USUALLY);
    ir_continue_in(emitter, body);
    rounds.lane = ir_resize(emitter, ir_trailing_zeros(emitter, rounds.left), 64, false);
    return rounds;
}

static const struct gang_value *close_rounds(const struct gang *gang, const struct rounds *rounds,
                                             LLVMValueRef left, const LLVMValueRef *words) {
    ir_add_incoming(gang->emitter, rounds->left, left);
    for (unsigned part = 0; part < gang->parts; part++)
        ir_add_incoming(gang->emitter, rounds->words->parts[part], words[part]);
    LLVMBuildBr(gang->emitter->builder, rounds->head);
    ir_continue_in(gang->emitter, rounds->done);
    return rounds->words;
}

// Those of `among` whose value is that of `lane`. It has been spilled as the `index`-th.
static const struct gang_value *lanes_like(const struct gang *gang, const struct gang_value *among,
                                           const struct gang_value *value, unsigned index,
                                           LLVMValueRef lane) {
    if (gang_is_uniform(gang, value)) return among;
    const struct emitter *emitter = gang->emitter;
    LLVMValueRef model =
        ir_splat(emitter, gang_spilled_lane(gang, index, value, lane), gang->lanes);
    struct gang_value *same = gang_value_create(gang, 1, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        same->parts[part] =
            mask_carried(gang, LLVMBuildICmp(emitter->builder, LLVMIntEQ,
                                             gang_part(gang, value, part), model, ""));
    return mask_combine(gang, LLVMAnd, among, same);
}

// Gives each lane those that have its value and name the same members. Lanes are taken singly, so
// that no turn waits for the one before.
static const struct gang_value *match_any(const struct gang *gang, const struct gang_value *value,
                                          const struct gang_value *members) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    gang_spill(gang, 0, value);
    gang_spill(gang, 1, members);
    struct rounds rounds = open_rounds(gang);
    const struct gang_value *same =
        lanes_like(gang, lanes_like(gang, NULL, value, 0, rounds.lane), members, 1, rounds.lane);
    LLVMValueRef left = LLVMBuildAnd(builder, rounds.left,
                                     ir_binary(emitter, LLVMSub, rounds.left, 1), ""),
                 bit = ir_splat(emitter, LLVMBuildXor(builder, rounds.left, left, ""), gang->lanes),
                 words[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++)
        words[part] =
            LLVMBuildOr(builder, rounds.words->parts[part],
                        mask_blend(gang, same, part, bit, LLVMConstNull(LLVMTypeOf(bit))), "");
    return close_rounds(gang, &rounds, left, words);
}

// The one answer of a redux or a match.all for the lanes that are on. A match needs its value
// spilled.
static LLVMValueRef answer_together(const struct gang *gang,
                                    const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *value = gang_get(gang, instruction->sources[0]);
    if (ssa_is(instruction, PTX_OP_REDUX)) return gang_reduce(gang, &instruction->form, value);
    LLVMValueRef on = mask_word(gang, gang->mask),
                 first = ir_trailing_zeros(emitter, ir_binary(emitter, LLVMOr, on, 1U << 31)),
                 same = mask_word(gang, lanes_like(gang, gang->mask, value, 0,
                                                   ir_resize(emitter, first, 64, false)));
    return LLVMBuildSelect(emitter->builder,
                           LLVMBuildICmp(emitter->builder, LLVMIntEQ, same, on, ""), on,
                           LLVMConstNull(emitter->i32), "");
}

// As in the engine, lanes meet with all those that name the same members.
static const struct gang_value *answer_each_group(const struct gang *gang,
                                                  const struct ssa_instruction *instruction) {
    const struct emitter *emitter = gang->emitter;
    const struct gang_value *members = gang_get(gang, instruction->sources[1]);
    const struct ssa_value *result = instruction->results[0];
    if (ssa_is(instruction, PTX_OP_MATCH))
        gang_spill(gang, 0, gang_get(gang, instruction->sources[0]));
    if (gang_is_uniform(gang, members) || (result && !facts_vary(gang_facts(gang, result))))
        return gang_uniform(gang, answer_together(gang, instruction));
    gang_spill(gang, 1, members);
    struct rounds rounds = open_rounds(gang);
    struct gang group = *gang;
    group.mask = lanes_like(gang, gang->mask, members, 1, rounds.lane);
    LLVMValueRef answer = ir_splat(emitter, answer_together(&group, instruction), gang->lanes),
                 words[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++)
        words[part] = mask_blend(gang, group.mask, part, answer, rounds.words->parts[part]);
    return close_rounds(
        gang, &rounds, LLVMBuildXor(emitter->builder, rounds.left, mask_word(gang, group.mask), ""),
        words);
}

static const struct gang_value *are_nonzero(const struct gang *gang,
                                            const struct gang_value *words) {
    if (gang_is_uniform(gang, words))
        return gang_uniform(gang, ir_compare(gang->emitter, LLVMIntNE, words->bases[0], 0));
    struct gang_value *truths = gang_value_create(gang, 1, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        truths->parts[part] =
            mask_carried(gang, ir_compare(gang->emitter, LLVMIntNE, words->parts[part], 0));
    return truths;
}

static void match(const struct gang *gang, const struct ssa_instruction *instruction) {
    const struct gang_value *matching =
        ptx_has(&instruction->form, PTX_MOD_ALL)
            ? answer_each_group(gang, instruction)
            : match_any(gang, gang_get(gang, instruction->sources[0]),
                        gang_get(gang, instruction->sources[1]));
    const struct ssa_value *result = instruction->results[0];
    if (result) gang_set(gang, result, gang_resized(gang, matching, result->bits, false));
    if (instruction->result_count > 1)
        gang_set(gang, instruction->results[1], are_nonzero(gang, matching));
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
        if (result) gang_set(gang, result, vote(gang, instruction));
        return true;
    case PTX_OP_MATCH: match(gang, instruction); return true;
    case PTX_OP_REDUX:
        if (ptx_type_is_float(instruction->form.types[0])) return false;
        gang_set(gang, result, answer_each_group(gang, instruction));
        return true;
    case PTX_OP_SHFL:
        if (gang->emitter->vectors.cpu.avx2) shuffle(gang, instruction);
        return gang->emitter->vectors.cpu.avx2;
    default: return false;
    }
}
