// Pure instructions: once for each group where the result has bases, otherwise for each part.
#include "jit/fast/gang.h"

struct computation {
    const struct gang *gang;
    const struct ssa_instruction *instruction;
    struct ptx_instruction ptx;
    const struct gang_value *sources[JIT_MOST_OPERANDS];
    struct gang_value *results[JIT_MOST_OPERANDS];
};

static bool compute_lane(const struct computation *computation, unsigned lane,
                         LLVMValueRef *results) {
    const struct gang *gang = computation->gang;
    LLVMValueRef sources[JIT_MOST_OPERANDS];
    for (uint32_t i = 0; i < computation->ptx.source_count; i++)
        sources[i] = gang_lane(gang, computation->sources[i], lane);
    return jit_compute(&gang->emitter->scalars, &computation->ptx, sources, results,
                       gang->emitter->error);
}

static bool repeats_first_group(const struct computation *computation, unsigned lane) {
    for (uint32_t i = 0; i < computation->ptx.source_count; i++) {
        const struct gang_value *source = computation->sources[i];
        if (!source->span || (source->stride && lane % source->span) ||
            source->bases[lane / source->span] != source->bases[0])
            return false;
    }
    return lane > 0;
}

static bool compute_bases(const struct computation *computation, unsigned span) {
    for (unsigned group = 0; group < gang_groups(computation->gang, span); group++) {
        LLVMValueRef results[JIT_MOST_OPERANDS] = {0};
        bool repeats = repeats_first_group(computation, group * span);
        if (!repeats && !compute_lane(computation, group * span, results)) return false;
        for (uint32_t i = 0; i < computation->ptx.result_count; i++)
            computation->results[i]->bases[group] =
                repeats ? computation->results[i]->bases[0] : results[i];
    }
    return true;
}

// With `is_sure`, it may take a quicker way. Each part then gets the lanes where that served.
static bool compute_parts(const struct computation *computation, LLVMValueRef *is_sure) {
    const struct gang *gang = computation->gang;
    struct jit_lanes lanes = gang->emitter->vectors;
    for (unsigned part = 0; part < gang->parts; part++) {
        LLVMValueRef sources[JIT_MOST_OPERANDS], results[JIT_MOST_OPERANDS] = {0};
        for (uint32_t i = 0; i < computation->ptx.source_count; i++)
            sources[i] = (computation->sources[i]->bits == 1 ? mask_truths : gang_part)(
                gang, computation->sources[i], part);
        lanes.is_sure = is_sure ? &is_sure[part] : NULL;
        if (!jit_compute(&lanes, &computation->ptx, sources, results, gang->emitter->error))
            return false;
        for (uint32_t i = 0; i < computation->ptx.result_count; i++)
            computation->results[i]->parts[part] =
                computation->results[i]->bits == 1 ? mask_carried(gang, results[i]) : results[i];
    }
    return true;
}

// Ends the way that made `quick`, and makes the usual one at `otherwise`.
static bool compute_otherwise(const struct computation *computation, const struct gang_value *quick,
                              LLVMBasicBlockRef otherwise) {
    const struct emitter *emitter = computation->gang->emitter;
    LLVMBasicBlockRef ways[2] = {LLVMGetInsertBlock(emitter->builder)},
                      done = ir_new_block(emitter);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, otherwise);
    if (!(quick->span ? compute_bases(computation, quick->span) : compute_parts(computation, NULL)))
        return false;
    ways[1] = LLVMGetInsertBlock(emitter->builder);
    LLVMBuildBr(emitter->builder, done);
    ir_continue_in(emitter, done);
    *computation->results[0] = *gang_join(
        computation->gang, (const struct gang_value *[]){quick, computation->results[0]}, ways);
    return true;
}

static bool compute_parts_quickly(const struct computation *computation) {
    const struct gang *gang = computation->gang;
    LLVMValueRef is_sure[MOST_GANG_PARTS] = {0};
    if (!compute_parts(computation,
                       gang->plan->spares_divider && can_spare_divider(computation->instruction)
                           ? is_sure
                           : NULL))
        return false;
    if (!is_sure[0]) return true;
    struct gang_value quick = *computation->results[0];
    return compute_otherwise(computation, &quick,
                             ir_if(gang->emitter, mask_all_of(gang, is_sure), LIKELY));
}

static bool divides_by_one_value(const struct computation *computation) {
    const struct ssa_instruction *instruction = computation->instruction;
    if ((!ssa_is(instruction, PTX_OP_DIV) && !ssa_is(instruction, PTX_OP_REM)) ||
        !ssa_is_integer(instruction) || ssa_is_constant(instruction->sources[1]))
        return false;
    if (gang_is_scalar(computation->gang)) return !instruction->sources[1]->definition;
    return !computation->results[0]->span &&
           gang_is_uniform(computation->gang, computation->sources[1]);
}

// For one dividend, or a vector of them.
static LLVMValueRef divide_by_shift(const struct computation *computation, LLVMValueRef dividend) {
    const struct gang *gang = computation->gang;
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    bool is_signed = ptx_type_is_signed(computation->ptx.form.types[0]);
    LLVMValueRef divisor = computation->sources[1]->bases[0],
                 shift = ir_trailing_zeros(emitter, divisor),
                 below = ir_binary(emitter, LLVMSub, divisor, 1),
                 bias = LLVMConstNull(LLVMTypeOf(dividend));
    if (!gang_is_scalar(gang)) {
        shift = ir_splat(emitter, shift, gang->lanes);
        below = ir_splat(emitter, below, gang->lanes);
    }
    if (is_signed && gang_facts(gang, computation->instruction->sources[0])->low < 0)
        bias = LLVMBuildAnd(
            builder, ir_binary(emitter, LLVMAShr, dividend, computation->results[0]->bits - 1),
            below, "");
    dividend = LLVMBuildAdd(builder, dividend, bias, "");
    return ssa_is(computation->instruction, PTX_OP_DIV)
               ? LLVMBuildBinOp(builder, is_signed ? LLVMAShr : LLVMLShr, dividend, shift, "")
               : LLVMBuildSub(builder, LLVMBuildAnd(builder, dividend, below, ""), bias, "");
}

// Sizes are often powers of two.
static bool divide_by_one_value(const struct computation *computation) {
    const struct emitter *emitter = computation->gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef divisor = computation->sources[1]->bases[0],
                 other_bits =
                     LLVMBuildAnd(builder, divisor, ir_binary(emitter, LLVMSub, divisor, 1), "");
    LLVMBasicBlockRef otherwise =
        ir_if(emitter,
              LLVMBuildAnd(builder, ir_compare(emitter, LLVMIntEQ, other_bits, 0),
                           ir_compare(emitter, LLVMIntSGT, divisor, 0), ""),
              EITHER_WAY);
    const struct gang *gang = computation->gang;
    struct gang_value shifted = *computation->results[0];
    if (gang_is_scalar(gang))
        shifted.bases[0] = divide_by_shift(computation, computation->sources[0]->bases[0]);
    for (unsigned part = 0; !shifted.span && part < gang->parts; part++)
        shifted.parts[part] =
            divide_by_shift(computation, gang_part(gang, computation->sources[0], part));
    return compute_otherwise(computation, &shifted, otherwise);
}

// Such an instruction never gains more from lane to lane than its source does, or else never turns
// back. So the two ends of a group tell whether a guess holds in between.
static bool is_known_by_its_ends(const struct computation *computation, bool *is_signed) {
    const struct ssa_instruction *instruction = computation->instruction;
    struct ssa_comparison comparison = ssa_comparison_of(instruction);
    enum ptx_opcode opcode = instruction->form.opcode;
    *is_signed = comparison.relation
                     ? comparison.is_signed
                     : ptx_type_is_signed(instruction->form.types[opcode == PTX_OP_CVT]);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if (!computation->sources[i]->span) return false;
    return comparison.relation >= PTX_MOD_LT || opcode == PTX_OP_MIN || opcode == PTX_OP_MAX ||
           opcode == PTX_OP_DIV || opcode == PTX_OP_REM || opcode == PTX_OP_CVT ||
           (opcode == PTX_OP_SHR && !computation->sources[1]->stride);
}

static void guard_order(const struct computation *computation, unsigned first, unsigned last,
                        bool is_signed) {
    const struct gang *gang = computation->gang;
    for (uint32_t i = 0; i < computation->ptx.source_count; i++) {
        const struct gang_value *source = computation->sources[i];
        if (facts_keep_order(gang_facts(gang, computation->instruction->sources[i]), source->bits,
                             is_signed))
            continue;
        uint64_t step = source->stride < 0 ? -(uint64_t)source->stride : (uint64_t)source->stride;
        LLVMValueRef in_order =
            LLVMBuildICmp(gang->emitter->builder, is_signed ? LLVMIntSLE : LLVMIntULE,
                          gang_lane(gang, source, source->stride > 0 ? first : last),
                          gang_lane(gang, source, source->stride > 0 ? last : first), "");
        bool could_lap = step >= low_bits(UINT64_MAX, source->bits) / ABI_MAX_GANG;
        gang_guard(gang, could_lap ? LLVMConstNull(gang->emitter->i1) : in_order);
    }
}

static bool guard_ends(const struct computation *computation, bool is_signed) {
    const struct gang *gang = computation->gang;
    const struct gang_value *result = computation->results[0];
    unsigned span = result->span;
    for (uint32_t i = 0; i < computation->ptx.source_count; i++)
        span = (unsigned)min_u64(span, computation->sources[i]->span);
    for (unsigned first = 0; first < gang->threads; first += span) {
        if (repeats_first_group(computation, first)) continue;
        guard_order(computation, first, first + span - 1, is_signed);
        for (unsigned end = first % result->span == 0; end < 2; end++) {
            LLVMValueRef found;
            unsigned lane = first + end * (span - 1);
            if (!compute_lane(computation, lane, &found)) return false;
            gang_guard(gang, LLVMBuildICmp(gang->emitter->builder, LLVMIntEQ, found,
                                           gang_lane(gang, result, lane), ""));
        }
    }
    return true;
}

static bool combine_masks(const struct computation *computation) {
    const struct ssa_instruction *instruction = computation->instruction;
    enum ptx_opcode opcode = instruction->form.opcode;
    if (instruction->form.types[0] != PTX_PRED || opcode < PTX_OP_AND || opcode > PTX_OP_XOR)
        return false;
    static const LLVMOpcode opcodes[] = {LLVMAnd, LLVMOr, LLVMXor};
    gang_set(computation->gang, instruction->results[0],
             mask_combine(computation->gang, opcodes[opcode - PTX_OP_AND], computation->sources[0],
                          computation->sources[1]));
    return true;
}

bool gang_compute(const struct gang *gang, const struct ssa_instruction *instruction) {
    struct computation computation = {gang, instruction,
                                      .ptx = ssa_as_ptx(&gang->emitter->arena, instruction)};
    for (uint32_t i = 0; i < instruction->source_count; i++)
        computation.sources[i] = gang_get(gang, instruction->sources[i]);
    const struct ssa_value *first = NULL;
    for (uint32_t i = 0; !first; i++) first = instruction->results[i];
    bool is_guess = bitset_has(gang->analysis->assumed, first->id), is_signed = false;
    bool has_ends = is_guess && is_known_by_its_ends(&computation, &is_signed);
    unsigned span = is_guess && !has_ends ? 0 : gang_span(gang, gang_facts(gang, first));
    if (!span && combine_masks(&computation)) return true;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        computation.results[i] = gang_value_create(gang, computation.ptx.results[i].bits, span,
                                                   gang_facts(gang, first)->stride);
    if (!(divides_by_one_value(&computation) ? divide_by_one_value(&computation)
          : span                             ? compute_bases(&computation, span)
                                             : compute_parts_quickly(&computation)) ||
        (has_ends && !guard_ends(&computation, is_signed)))
        return false;
    for (uint32_t i = 0; i < instruction->result_count; i++)
        gang_set(gang, instruction->results[i], computation.results[i]);
    return true;
}
