// A value's lanes, as bases and as vectors, and changes between the two.
#include "jit/fast/gang.h"

struct gang_value *gang_value_create(const struct gang *gang, unsigned bits, unsigned span,
                                     int64_t stride) {
    struct gang_value *value = ARENA_NEW(&gang->emitter->arena, struct gang_value, 1);
    value->bits = bits;
    value->span = span;
    value->stride = span > 1 ? stride : 0;
    return value;
}

const struct gang_value *gang_uniform(const struct gang *gang, LLVMValueRef scalar) {
    struct gang_value *value =
        gang_value_create(gang, LLVMGetIntTypeWidth(LLVMTypeOf(scalar)), gang->threads, 0);
    value->bases[0] = scalar;
    return value;
}

const struct gang_value *gang_get(const struct gang *gang, const struct ssa_value *value) {
    if (value->definition) return gang->kernel->values[value->id];
    const struct gang_value **leaf = &gang->kernel->leaves[value->id];
    return *leaf ? *leaf : (*leaf = gang_leaf(gang, value));
}

void gang_set(const struct gang *gang, const struct ssa_value *result,
              const struct gang_value *value) {
    if (!result) return;
    const struct value_facts *facts = gang_facts(gang, result);
    unsigned span = gang_span(gang, facts);
    const struct gang_value *wanted = value;
    if (value->span < span && !value->place) {
        wanted = gang_regrouped(gang, value, span, facts->stride);
        if (bitset_has(gang->analysis->assumed, result->id))
            gang_guard(gang, gang_agree(gang, value, wanted));
    }
    if (facts->repeats && !gang->mask && gang_groups(gang, span) > 1 && wanted->span == span) {
        struct gang_value *shared = gang_value_create(gang, wanted->bits, span, wanted->stride);
        for (unsigned group = 0; group < gang_groups(gang, span); group++)
            shared->bases[group] = wanted->bases[0];
        wanted = shared;
    }
    gang->kernel->values[result->id] = wanted;
}

LLVMValueRef gang_lane(const struct gang *gang, const struct gang_value *value, unsigned lane) {
    const struct emitter *emitter = gang->emitter;
    if (value->span)
        return ir_binary(emitter, LLVMAdd, value->bases[lane / value->span],
                         lane % value->span * (uint64_t)value->stride);
    if (value->bits == 1)
        return ir_resize(emitter, ir_binary(emitter, LLVMLShr, mask_word(gang, value), lane), 1,
                         false);
    return LLVMBuildExtractElement(emitter->builder, value->parts[lane / gang->lanes],
                                   ir_constant(emitter, 32, lane % gang->lanes), "");
}

LLVMValueRef gang_part(const struct gang *gang, const struct gang_value *value, unsigned part) {
    const struct emitter *emitter = gang->emitter;
    if (value->bits == 1) return mask_part(gang, value, part);
    if (!value->span) return value->parts[part];
    unsigned first = part * gang->lanes, run = (unsigned)min_u64(value->span, gang->lanes);
    LLVMValueRef runs[MOST_GANG_GROUPS];
    for (unsigned i = 0; i < gang->lanes / run; i++)
        runs[i] = ir_splat(emitter, value->bases[(first + i * run) / value->span], run);
    LLVMValueRef bases = ir_concatenate(emitter, runs, gang->lanes / run);
    if (!value->stride) return bases;
    return LLVMBuildAdd(emitter->builder, bases,
                        ir_steps(emitter, value->bits, gang->lanes,
                                 first % value->span * (uint64_t)value->stride, value->stride, run),
                        "");
}

const struct gang_value *gang_regrouped(const struct gang *gang, const struct gang_value *value,
                                        unsigned span, int64_t stride) {
    if (span ? value->span == span : value->parts[0] != NULL) return value;
    struct gang_value *regrouped = gang_value_create(gang, value->bits, span, stride);
    for (unsigned group = 0; group < gang_groups(gang, span); group++)
        regrouped->bases[group] = gang_lane(gang, value, group * span);
    for (unsigned part = 0; !span && part < gang->parts; part++)
        regrouped->parts[part] = gang_part(gang, value, part);
    return regrouped;
}

LLVMValueRef gang_agree(const struct gang *gang, const struct gang_value *a,
                        const struct gang_value *b) {
    const struct emitter *emitter = gang->emitter;
    LLVMBuilderRef builder = emitter->builder;
    if (a->span && b->span && a->stride == b->stride) {
        LLVMValueRef all = LLVMConstAllOnes(emitter->i1);
        for (unsigned lane = 0; lane < gang->threads; lane += (unsigned)min_u64(a->span, b->span))
            all = LLVMBuildAnd(builder, all,
                               LLVMBuildICmp(builder, LLVMIntEQ, gang_lane(gang, a, lane),
                                             gang_lane(gang, b, lane), ""),
                               "");
        return all;
    }
    if (a->bits == 1) {
        LLVMValueRef differs = LLVMBuildXor(builder, mask_word(gang, a), mask_word(gang, b), "");
        return ir_compare(emitter, LLVMIntEQ,
                          LLVMBuildAnd(builder, differs, mask_word(gang, gang->mask), ""), 0);
    }
    LLVMValueRef differs[MOST_GANG_PARTS];
    for (unsigned part = 0; part < gang->parts; part++)
        differs[part] = LLVMBuildICmp(builder, LLVMIntNE, gang_part(gang, a, part),
                                      gang_part(gang, b, part), "");
    return mask_none_of(gang, differs);
}

// Widening must not make a group wrap.
const struct gang_value *gang_resized(const struct gang *gang, const struct gang_value *value,
                                      unsigned bits, bool is_signed) {
    if (value->bits == bits) return value;
    struct gang_value *resized =
        gang_value_create(gang, bits, value->span, sign_extend((uint64_t)value->stride, bits));
    for (unsigned group = 0; group < gang_groups(gang, value->span); group++)
        resized->bases[group] =
            group && value->bases[group] == value->bases[0]
                ? resized->bases[0]
                : ir_resize(gang->emitter, value->bases[group], bits, is_signed);
    for (unsigned part = 0; !value->span && part < gang->parts; part++)
        resized->parts[part] = ir_resize(gang->emitter, value->parts[part], bits, is_signed);
    return resized;
}

static LLVMValueRef join(const struct gang *gang, LLVMValueRef a, LLVMValueRef b,
                         LLVMBasicBlockRef *ways) {
    LLVMValueRef phi = LLVMBuildPhi(gang->emitter->builder, LLVMTypeOf(a), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){a, b}, ways, 2);
    return phi;
}

const struct gang_value *gang_join(const struct gang *gang, const struct gang_value *const *values,
                                   LLVMBasicBlockRef *ways) {
    const struct gang_value *a = values[0], *b = values[1];
    struct gang_value *joined = gang_value_create(gang, a->bits, a->span, a->stride);
    for (unsigned group = 0; group < gang_groups(gang, a->span); group++)
        joined->bases[group] =
            group && a->bases[group] == a->bases[0] && b->bases[group] == b->bases[0]
                ? joined->bases[0]
                : join(gang, a->bases[group], b->bases[group], ways);
    for (unsigned part = 0; !a->span && part < gang->parts; part++)
        joined->parts[part] = join(gang, a->parts[part], b->parts[part], ways);
    return joined;
}
