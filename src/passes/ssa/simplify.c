#include "ir/build.h"
#include "passes/ssa/passes.h"

#include <stdlib.h>

struct ssa_simplifier {
    struct ssa_builder builder;
    struct value_analysis analysis;
    struct arena scratch;
    struct map numbered; // the latest instruction of each kind
    bool changed;
};

static struct value_facts known(const struct ssa_simplifier *simplifier,
                                const struct ssa_value *value) {
    if (value->id < simplifier->analysis.value_count)
        return *facts_of(&simplifier->analysis, value);
    struct value_facts facts = facts_unknown(value->bits);
    if (ssa_is_constant(value)) facts.low = facts.high = ssa_constant_of(value);
    return facts;
}

static struct ssa_value *simplest(const struct ssa_simplifier *simplifier,
                                  struct ssa_value *value) {
    struct value_facts facts = known(simplifier, value = ssa_resolve(value));
    if (!facts_are_constant(&facts)) return value;
    return ssa_constant(simplifier->builder.function, value->bits, (uint64_t)facts.low);
}

static bool fits_below(struct value_facts facts, unsigned bits) {
    return facts.low >= 0 && bits < 63 && facts.high < INT64_C(1) << bits;
}

// A phi of a value from inside a loop is how that value leaves it.
static struct ssa_value *simplify_phi(const struct ssa_instruction *phi) {
    struct ssa_value *only = NULL;
    for (uint32_t i = 0; i < phi->source_count; i++) {
        struct ssa_value *source = ssa_resolve(phi->sources[i]);
        if (source == phi->results[0] || source == only) continue;
        if (only) return NULL;
        only = source;
    }
    return only && (!only->definition || ssa_dominates(only->definition->block, phi->block->parent))
               ? only
               : NULL;
}

static struct ssa_value *build_shift(const struct ssa_builder *builder, struct ssa_value *value,
                                     unsigned by, bool is_signed) {
    struct ssa_value *sources[] = {value, ssa_constant(builder->function, 32, by)};
    struct ptx_form form = {PTX_OP_SHR, .types = {integer_type(value->bits, is_signed)}};
    return ssa_result(ssa_build(builder, form, value->bits, sources, 2));
}

// nvcc divides by a constant with the high half of a product, which vector units make slowly. For a
// small dividend, a smaller factor and a shift give the same.
static struct ssa_value *shorten_high_product(const struct ssa_builder *builder,
                                              const struct ssa_instruction *product,
                                              struct value_facts facts) {
    enum { LARGEST_DIVIDEND = 1 << 15 };
    bool is_signed = ptx_type_is_signed(product->form.types[0]);
    if (product->sources[0]->bits != 32 || facts.high >= LARGEST_DIVIDEND ||
        facts.low < (is_signed ? -LARGEST_DIVIDEND : 0))
        return NULL;
    int64_t factor =
        is_signed ? ssa_constant_of(product->sources[1]) : product->sources[1]->leaf.value;
    unsigned dropped = 1;
    while ((llabs(facts.low) + llabs(facts.high)) * (llabs(factor >> dropped) + 1) > INT32_MAX)
        dropped++;
    for (int64_t shorter = factor >> dropped; shorter <= (factor >> dropped) + 1; shorter++) {
        int64_t x = facts.low;
        while (x <= facts.high && x * shorter >> (32 - dropped) == x * factor >> 32) x++;
        if (x <= facts.high) continue;
        struct ssa_value *low =
            ssa_build_binary(builder, PTX_OP_MUL, product->sources[0],
                             ssa_constant(builder->function, 32, (uint64_t)shorter));
        return build_shift(builder, low, 32 - dropped, true);
    }
    return NULL;
}

static struct ssa_value *simplify_by_constant(const struct ssa_simplifier *simplifier,
                                              const struct ssa_instruction *instruction) {
    const struct ssa_builder *builder = &simplifier->builder;
    struct ssa_value *left = instruction->sources[0];
    struct value_facts facts = known(simplifier, left);
    uint64_t right = (uint64_t)instruction->sources[1]->leaf.value;
    bool divides_by_bits = right && !(right & (right - 1)) &&
                           (!ptx_type_is_signed(instruction->form.types[0]) ||
                            (facts.low >= 0 && ssa_constant_of(instruction->sources[1]) > 0));
    switch (instruction->form.opcode) {
    case PTX_OP_SUB:
        return ssa_build_binary(builder, PTX_OP_ADD, left,
                                ssa_constant(builder->function, left->bits, -right));
    case PTX_OP_ADD:
    case PTX_OP_OR:
    case PTX_OP_XOR:
    case PTX_OP_SHL:
    case PTX_OP_SHR: return right ? NULL : left;
    case PTX_OP_MUL:
        if (ptx_has(&instruction->form, PTX_MOD_HI))
            return shorten_high_product(builder, instruction, facts);
        return right == 1 && ptx_has(&instruction->form, PTX_MOD_LO) ? left : NULL;
    case PTX_OP_AND: {
        uint64_t cleared =
            low_bits(~right, left->bits) & ~low_bits(UINT64_MAX, facts_zero_bits(&facts));
        return !cleared || fits_below(facts, trailing_zeros(cleared)) ? left : NULL;
    }
    case PTX_OP_DIV:
        return divides_by_bits ? build_shift(builder, left, trailing_zeros(right), false) : NULL;
    case PTX_OP_REM:
        return divides_by_bits
                   ? ssa_build_binary(builder, PTX_OP_AND, left,
                                      ssa_constant(builder->function, left->bits, right - 1))
                   : NULL;
    default: return NULL;
    }
}

static struct ssa_value *simplify_by_ranges(const struct ssa_simplifier *simplifier,
                                            const struct ssa_instruction *instruction) {
    struct ssa_value *const *sources = instruction->sources;
    struct value_facts a = known(simplifier, sources[0]), b = known(simplifier, sources[1]);
    bool is_max = ssa_is(instruction, PTX_OP_MAX);
    const struct ssa_instruction *part = sources[1]->definition;
    // What is left of x % 32 once x is known to have no sign.
    if (ssa_is(instruction, PTX_OP_SUB) && ssa_is(part, PTX_OP_AND) &&
        part->sources[0] == sources[0] && ssa_is_constant(part->sources[1]))
        return ssa_build_binary(&simplifier->builder, PTX_OP_AND, sources[0],
                                ssa_constant(simplifier->builder.function, sources[0]->bits,
                                             ~(uint64_t)part->sources[1]->leaf.value));
    if (ssa_is(instruction, PTX_OP_OR) && sources[0]->bits > 1 &&
        (fits_below(a, facts_zero_bits(&b)) || fits_below(b, facts_zero_bits(&a))))
        return ssa_build_binary(&simplifier->builder, PTX_OP_ADD, sources[0], sources[1]);
    if ((!is_max && !ssa_is(instruction, PTX_OP_MIN)) || instruction->source_count != 2 ||
        (!ptx_type_is_signed(instruction->form.types[0]) && (a.low < 0 || b.low < 0)))
        return NULL;
    return a.high <= b.low ? sources[is_max] : b.high <= a.low ? sources[!is_max] : NULL;
}

// The test, made of one side of the `or` that lies behind `value`; or null if none does.
static struct ssa_value *build_for_side(const struct ssa_builder *builder, struct ssa_value *value,
                                        unsigned side, unsigned depth) {
    const struct ssa_instruction *step = value->definition;
    if (ssa_is(step, PTX_OP_OR) && value->bits > 1) return step->sources[side];
    bool distributes =
        ssa_is(step, PTX_OP_CVT) || (ssa_is(step, PTX_OP_AND) && ssa_is_constant(step->sources[1]));
    if (!depth || !distributes || !ssa_is_integer(step)) return NULL;
    struct ssa_value *sources[] = {build_for_side(builder, step->sources[0], side, depth - 1),
                                   step->sources[step->source_count - 1]};
    return sources[0] ? ssa_result(ssa_build(builder, step->form, value->bits, sources,
                                             step->source_count))
                      : NULL;
}

// nvcc writes x < 0 || y < 0 as (x | y) < 0, and asks in the same way whether a division needs 64
// bits. That hides how each of them varies.
static struct ssa_value *split_joint_test(const struct ssa_simplifier *simplifier,
                                          const struct ssa_instruction *test) {
    const struct ssa_builder *builder = &simplifier->builder;
    struct ssa_comparison comparison = ssa_comparison_of(test);
    if (!comparison.relation || !ssa_is_constant(test->sources[1])) return NULL;
    int64_t bound = ssa_constant_of(test->sources[1]);
    bool is_wide = test->sources[0]->bits == 64 && ssa_is(test->sources[0]->definition, PTX_OP_AND),
         any = bound == 0 &&
               (comparison.relation == PTX_MOD_LT ? comparison.is_signed
                                                  : comparison.relation == PTX_MOD_NE && is_wide),
         none = comparison.relation == PTX_MOD_GT
                    ? comparison.is_signed && bound == -1
                    : comparison.relation == PTX_MOD_EQ && is_wide && bound == 0;
    struct ssa_value *tests[2];
    for (unsigned i = 0; i < 2; i++) {
        struct ssa_value *sources[] = {
            any || none ? build_for_side(builder, test->sources[0], i, 2) : NULL, test->sources[1]};
        if (!sources[0]) return NULL;
        tests[i] = ssa_result(ssa_build(builder, test->form, 1, sources, 2));
    }
    return ssa_build_binary(builder, any ? PTX_OP_OR : PTX_OP_AND, tests[0], tests[1]);
}

static bool commutes(const struct ssa_instruction *instruction) {
    enum ptx_opcode opcode = instruction->form.opcode;
    return opcode == PTX_OP_ADD || opcode == PTX_OP_MUL || opcode == PTX_OP_AND ||
           opcode == PTX_OP_OR || opcode == PTX_OP_XOR;
}

// What its one result equals, or null.
static struct ssa_value *simplify_instruction(const struct ssa_simplifier *simplifier,
                                              struct ssa_instruction *instruction) {
    struct ssa_value **sources = instruction->sources;
    if (ssa_is(instruction, PTX_OP_PHI)) return simplify_phi(instruction);
    if (ssa_is(instruction, PTX_OP_SELP) &&
        (ssa_is_constant(sources[2]) || sources[0] == sources[1]))
        return sources[ssa_is_constant(sources[2]) && !sources[2]->leaf.value];
    if (ssa_is(instruction, PTX_OP_SETP)) return split_joint_test(simplifier, instruction);
    if (!ssa_is_integer(instruction) || instruction->source_count != 2) return NULL;
    if (commutes(instruction) && ssa_is_constant(sources[0])) {
        struct ssa_value *constant = sources[0];
        sources[0] = sources[1];
        sources[1] = constant;
    }
    struct ssa_value *simpler =
        ssa_is_constant(sources[1]) ? simplify_by_constant(simplifier, instruction) : NULL;
    return simpler ? simpler : simplify_by_ranges(simplifier, instruction);
}

// Arithmetic cannot tell one NaN from another, even one that was on its way through memory.
static void skip_quieting(const struct ssa_instruction *instruction) {
    if (instruction->form.types[0] != PTX_F32 || instruction->marks ||
        (!ssa_is(instruction, PTX_OP_ADD) && !ssa_is(instruction, PTX_OP_SUB) &&
         !ssa_is(instruction, PTX_OP_MUL) && !ssa_is(instruction, PTX_OP_FMA)))
        return;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if (ssa_is(instruction->sources[i]->definition, PTX_OP_QUIET))
            instruction->sources[i] = instruction->sources[i]->definition->sources[0];
}

// Arithmetic from another region would have to wait in memory, so it is done again.
static struct ssa_value *find_earlier(struct ssa_simplifier *simplifier,
                                      struct ssa_instruction *instruction) {
    if (ptx_class_of(&instruction->form) != PTX_CLASS_PURE || instruction->marks) return NULL;
    struct text key = {0};
    text_append(&key, &instruction->form, sizeof instruction->form);
    text_append(&key, &ssa_result(instruction)->bits, 1);
    for (uint32_t i = 0; i < instruction->source_count; i++)
        text_append(&key, &instruction->sources[i]->id, sizeof(uint32_t));
    struct ssa_instruction **earlier = (struct ssa_instruction **)map_slot(
        &simplifier->scratch, &simplifier->numbered, key.bytes, key.length);
    text_release(&key);
    if (*earlier && ssa_dominates((*earlier)->block, instruction->block) &&
        (*earlier)->block->region == instruction->block->region)
        return ssa_result(*earlier);
    *earlier = instruction;
    return NULL;
}

// A branch that is decided stays unless it loses only a stub, so that every loop keeps its shape.
static void simplify_branch(struct ssa_simplifier *simplifier, struct ssa_block *block) {
    block->condition = simplest(simplifier, block->condition);
    if (!ssa_is_constant(block->condition)) return;
    struct ssa_block *taken = block->successors[!block->condition->leaf.value];
    if (!block->successors[block->condition->leaf.value]->is_stub || taken->is_stub) return;
    block->successors[0] = taken;
    block->successor_count = 1;
    block->condition = NULL;
    simplifier->changed = true;
}

static void simplify_block(struct ssa_simplifier *simplifier, struct ssa_block *block) {
    struct ssa_instruction_list old = ssa_take_instructions(simplifier->builder.block = block);
    FOR_EACH_POINTER (instruction, &old) {
        simplifier->builder.position = instruction->position;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            instruction->sources[i] = simplest(simplifier, instruction->sources[i]);
        skip_quieting(instruction);
        struct ssa_value *result = ssa_result(instruction);
        if (result) result->replacement = simplify_instruction(simplifier, instruction);
        if (result && !result->replacement)
            result->replacement = find_earlier(simplifier, instruction);
        if (result && result->replacement)
            simplifier->changed = true;
        else
            ssa_append(&simplifier->builder, instruction);
    }
    if (block->condition) simplify_branch(simplifier, block);
}

static bool can_absorb(const struct ssa_block *block, const struct ssa_block *next) {
    return block->successor_count == 1 && next->predecessors.count == 1 && !next->cut &&
           !(next->instructions.count && ssa_is(next->instructions.items[0], PTX_OP_PHI));
}

// What is absorbed becomes a stub that nothing leads to.
static void join_blocks(struct ssa_function *function) {
    FOR_EACH_BLOCK (block, function)
        for (struct ssa_block *next; can_absorb(block, next = block->successors[0]);) {
            FOR_EACH_INSTRUCTION (instruction, next)
                ssa_append(&(struct ssa_builder){function, .block = block}, instruction);
            block->condition = next->condition;
            block->position = next->position;
            block->successor_count = next->successor_count;
            for (unsigned i = 0; i < next->successor_count; i++) {
                struct ssa_block *after = block->successors[i] = next->successors[i];
                after->predecessors.items[ssa_predecessor_index(after, next)] = block;
            }
            *next = (struct ssa_block){.is_stub = true};
        }
}

void ssa_simplify(struct ssa_unit *unit) {
    enum { MOST_ROUNDS = 3 };
    struct ssa_function *function = unit->function;
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        struct ssa_simplifier simplifier = {
            {.function = function}, .analysis = values_analyse(function, FACTS_SURE, NULL, NULL)};
        FOR_EACH_BLOCK (block, function) simplify_block(&simplifier, block);
        arena_release(&simplifier.scratch);
        join_blocks(function);
        ssa_order(function);
        ssa_sweep(function);
        if (!simplifier.changed) return;
    }
}
