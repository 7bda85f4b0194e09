// Predicates of a whole gang.
//
// AVX-512 has registers for them. Elsewhere each lane is kept as wide as a float, since LLVM would
// pack a vector of i1 between basic blocks and unpack it for every blend.
#include "jit/fast/gang.h"

static bool has_mask_registers(const struct gang *gang) {
    return gang->emitter->vectors.cpu.avx512;
}

LLVMValueRef mask_carried(const struct gang *gang, LLVMValueRef truths) {
    return has_mask_registers(gang) ? truths : ir_resize(gang->emitter, truths, 32, true);
}

LLVMValueRef mask_part(const struct gang *gang, const struct gang_value *mask, unsigned part) {
    const struct emitter *emitter = gang->emitter;
    LLVMTypeRef truths = LLVMVectorType(emitter->i1, gang->lanes);
    if (!mask) return mask_carried(gang, LLVMConstAllOnes(truths));
    if (mask->parts[0]) return mask->parts[part];
    if (mask->span < gang->lanes)
        return mask_carried(gang,
                            ir_truths(gang->emitter, mask_word(gang, mask), part * gang->lanes));
    LLVMValueRef base = mask->bases[part * gang->lanes / mask->span];
    if (!has_mask_registers(gang))
        return ir_splat(emitter, ir_resize(emitter, base, 32, true), gang->lanes);
    return ir_truths(emitter, ir_resize(emitter, base, gang->lanes, true), 0);
}

static LLVMValueRef truths_of_carried(const struct gang *gang, LLVMValueRef carried) {
    return has_mask_registers(gang) ? carried : ir_compare(gang->emitter, LLVMIntSLT, carried, 0);
}

LLVMValueRef mask_truths(const struct gang *gang, const struct gang_value *mask, unsigned part) {
    if (mask && mask->word) return ir_truths(gang->emitter, mask->word, part * gang->lanes);
    return truths_of_carried(gang, mask_part(gang, mask, part));
}

static LLVMValueRef bits_of_truths(const struct gang *gang, LLVMValueRef truths) {
    return LLVMBuildBitCast(gang->emitter->builder, truths, ir_integer(gang->emitter, gang->lanes),
                            "");
}

LLVMValueRef mask_word(const struct gang *gang, const struct gang_value *mask) {
    const struct emitter *emitter = gang->emitter;
    if (!mask) return LLVMConstAllOnes(ir_integer(emitter, gang->threads));
    if (mask->word) return mask->word;
    unsigned run = mask->span ? mask->span : gang->lanes;
    LLVMValueRef word = NULL;
    for (unsigned i = 0; i < gang->threads / run; i++) {
        LLVMValueRef bits = mask->span ? ir_resize(emitter, mask->bases[i], run, true)
                                       : bits_of_truths(gang, mask_truths(gang, mask, i));
        bits = ir_binary(emitter, LLVMShl, ir_resize(emitter, bits, gang->threads, false), i * run);
        word = word ? LLVMBuildOr(emitter->builder, word, bits, "") : bits;
    }
    return word;
}

const struct gang_value *mask_of_word(const struct gang *gang, LLVMValueRef word) {
    if (gang_is_scalar(gang)) return gang_uniform(gang, word);
    struct gang_value *mask = gang_value_create(gang, 1, 0, 0);
    mask->word = word;
    return mask;
}

const struct gang_value *mask_combine(const struct gang *gang, LLVMOpcode opcode,
                                      const struct gang_value *a, const struct gang_value *b) {
    LLVMBuilderRef builder = gang->emitter->builder;
    if (!a && opcode == LLVMAnd) return b;
    if ((!a || !a->parts[0]) && !b->parts[0] && (b->word || (a && a->word)))
        return mask_of_word(
            gang, LLVMBuildBinOp(builder, opcode, mask_word(gang, a), mask_word(gang, b), ""));
    struct gang_value *mask = gang_value_create(gang, 1, 0, 0);
    for (unsigned part = 0; part < gang->parts; part++)
        mask->parts[part] =
            LLVMBuildBinOp(builder, opcode, mask_part(gang, a, part), mask_part(gang, b, part), "");
    return mask;
}

static LLVMValueRef any_of_parts(const struct gang *gang, const LLVMValueRef *parts,
                                 unsigned count) {
    LLVMValueRef any = parts[0];
    for (unsigned i = 1; i < count; i++)
        any = LLVMBuildOr(gang->emitter->builder, any, parts[i], "");
    return ir_compare(gang->emitter, LLVMIntNE, bits_of_truths(gang, truths_of_carried(gang, any)),
                      0);
}

LLVMValueRef mask_any_in_group(const struct gang *gang, const struct gang_value *mask,
                               unsigned span, unsigned group) {
    const struct emitter *emitter = gang->emitter;
    if (mask && mask->parts[0] && span >= gang->lanes)
        return any_of_parts(gang, mask->parts + group * span / gang->lanes, span / gang->lanes);
    LLVMValueRef word = ir_binary(emitter, LLVMLShr, mask_word(gang, mask), group * span);
    return ir_compare(emitter, LLVMIntNE, ir_resize(emitter, word, span, false), 0);
}

LLVMValueRef mask_any(const struct gang *gang, const struct gang_value *mask) {
    return mask_any_in_group(gang, mask, gang->threads, 0);
}

LLVMValueRef mask_none_of(const struct gang *gang, const LLVMValueRef *truths) {
    struct gang_value holds = {.bits = 1};
    for (unsigned part = 0; part < gang->parts; part++)
        holds.parts[part] = mask_carried(gang, truths[part]);
    return LLVMBuildNot(gang->emitter->builder,
                        mask_any(gang, mask_combine(gang, LLVMAnd, gang->mask, &holds)), "");
}

LLVMValueRef mask_all_of(const struct gang *gang, const LLVMValueRef *truths) {
    LLVMBuilderRef builder = gang->emitter->builder;
    LLVMValueRef all = truths[0], fails[MOST_GANG_PARTS];
    for (unsigned part = 0; gang->mask && part < gang->parts; part++)
        fails[part] = LLVMBuildNot(builder, truths[part], "");
    if (gang->mask) return mask_none_of(gang, fails);
    for (unsigned part = 1; part < gang->parts; part++)
        all = LLVMBuildAnd(builder, all, truths[part], "");
    return ir_compare(gang->emitter, LLVMIntEQ, bits_of_truths(gang, all), UINT64_MAX);
}

LLVMValueRef mask_blend(const struct gang *gang, const struct gang_value *mask, unsigned part,
                        LLVMValueRef fresh, LLVMValueRef old) {
    if (!mask) return fresh;
    return LLVMBuildSelect(gang->emitter->builder, mask_truths(gang, mask, part), fresh, old, "");
}
