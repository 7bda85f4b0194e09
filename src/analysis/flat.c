// Takes an instruction apart as ssa_from_flat would, into those that have rules.
#include "analysis/flat.h"

#include "analysis/rules.h"
#include "ir/build.h"

struct flat_value {
    struct value_facts facts;
    unsigned bits;
};

static struct value_facts any_integer(unsigned bits) {
    struct value_facts facts = facts_uniform(bits);
    facts.origin.kind = FROM_INTEGER;
    return facts;
}

// A sink has no width.
static unsigned bits_of(const struct ptx_operand *operand) {
    return operand->bits ? operand->bits : 64;
}

struct value_facts flat_leaf(const struct ptx_operand *operand) {
    if (operand->kind == PTX_IMMEDIATE) return facts_constant(0, 64);
    struct value_facts facts = any_integer(bits_of(operand));
    facts.origin = origin_of_leaf(operand);
    return facts;
}

// What the fast tier leaves to its `simplify` pass.
static int passed_source(const struct rule_input *input) {
    const struct value_facts *const *sources = input->sources;
    if (ssa_is(input->instruction, PTX_OP_SELP))
        return facts_are_constant(sources[2]) ? !sources[2]->low : -1;
    return sources[1]
               ? range_passed_source(input->opcode, range_of_source(input, 0, input->is_signed),
                                     range_of_source(input, 1, input->is_signed))
               : -1;
}

static struct flat_value apply(struct ptx_form form, unsigned bits,
                               const struct flat_value *sources, uint32_t count, unsigned threads) {
    struct ssa_value values[MOST_RULE_SOURCES], *reads[MOST_RULE_SOURCES];
    struct ssa_value *written = &(struct ssa_value){.bits = (uint8_t)bits};
    struct ssa_instruction instruction = {form, .sources = reads, &written, count, 1};
    struct rule_input input = {&instruction, .bits = bits, .whole_span = threads};
    struct value_facts facts = any_integer(bits);
    for (uint32_t i = 0; i < count; i++) {
        values[i] = (struct ssa_value){.bits = (uint8_t)sources[i].bits};
        reads[i] = &values[i];
        facts = facts_alike(facts, input.sources[i] = &sources[i].facts);
    }
    rules_apply(&input, &facts);
    int passed = input.is_integer ? passed_source(&input) : -1;
    return (struct flat_value){passed < 0 ? facts : sources[passed].facts, bits};
}

static struct flat_value constant(uint64_t value, unsigned bits) {
    return (struct flat_value){facts_constant(value, bits), bits};
}

static struct flat_value binary(enum ptx_opcode opcode, struct flat_value a, struct flat_value b,
                                unsigned threads) {
    struct ptx_form form = {.opcode = opcode,
                            .types = {bits_type(a.bits)},
                            .modifiers = {opcode == PTX_OP_MUL ? PTX_MOD_LO : PTX_MOD_NONE}};
    return apply(form, a.bits, (struct flat_value[]){a, b}, 2, threads);
}

static struct flat_value resized(struct flat_value value, unsigned bits, enum ptx_type read_as,
                                 unsigned threads) {
    struct ptx_form form = {
        .opcode = PTX_OP_CVT,
        .types = {bits_type(bits), integer_type(value.bits, ptx_type_is_signed(read_as))}};
    return value.bits == bits ? value : apply(form, bits, &value, 1, threads);
}

static struct flat_value of_arithmetic(const struct ptx_form *form, unsigned bits,
                                       const struct flat_value *in, uint32_t count,
                                       unsigned threads) {
    enum ptx_type type = form->types[0];
    bool is_product = (form->opcode == PTX_OP_MUL || form->opcode == PTX_OP_MAD) &&
                      !form->modifiers[1] && !ptx_has(form, PTX_MOD_HI);
    if (is_product) {
        struct flat_value product = binary(PTX_OP_MUL, resized(in[0], bits, type, threads),
                                           resized(in[1], bits, type, threads), threads);
        return count > 2 ? binary(PTX_OP_ADD, product, in[2], threads) : product;
    }
    switch (form->modifiers[0] ? PTX_OPCODE_COUNT : form->opcode) {
    case PTX_OP_MOV:
        if (count == 1 && in[0].bits == bits) return in[0];
        break;
    case PTX_OP_NEG: return binary(PTX_OP_SUB, constant(0, bits), in[0], threads);
    case PTX_OP_NOT: return binary(PTX_OP_SUB, constant(UINT64_MAX, bits), in[0], threads);
    case PTX_OP_CVT: {
        if (!type_is_whole(form->types[1])) break;
        struct flat_value read = resized(in[0], ptx_type_bits(form->types[1]), PTX_U64, threads);
        return resized(resized(read, ptx_type_bits(type), form->types[1], threads), bits, type,
                       threads);
    }
    default: break;
    }
    return apply(*form, bits, in, count, threads);
}

struct value_facts flat_result(const struct ptx_instruction *instruction, uint32_t result,
                               const struct value_facts *sources, unsigned threads) {
    const struct ptx_form *form = &instruction->form;
    unsigned bits = instruction->results[result].bits;
    uint32_t count = instruction->source_count;
    bool has_rules = ptx_class_of(form) == PTX_CLASS_PURE && instruction->result_count == 1 &&
                     count && count <= MOST_RULE_SOURCES &&
                     (type_is_whole(form->types[0]) || form->types[0] == PTX_PRED);
    struct value_facts facts = any_integer(bits);
    if (form->opcode == PTX_OP_ATOM || count > FLAT_MOST_SOURCES)
        return facts_narrowed(facts, SPAN_VARYING);
    struct flat_value in[MOST_RULE_SOURCES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        facts = facts_alike(facts, &sources[i]);
        has_rules &= !instruction->sources[i].selector;
        if (has_rules) in[i] = (struct flat_value){sources[i], instruction->sources[i].bits};
    }
    return has_rules ? of_arithmetic(form, bits, in, count, threads).facts : facts;
}

struct value_facts flat_operand(const struct ptx_operand *operand, struct value_facts named,
                                unsigned threads) {
    uint64_t added = (uint64_t)operand->value + operand->negated;
    if (facts_are_constant(&named)) {
        struct value_facts facts = facts_constant((uint64_t)named.low + added, bits_of(operand));
        facts.origin = named.origin;
        return facts;
    }
    if (!added) return named;
    return binary(PTX_OP_ADD, (struct flat_value){named, bits_of(operand)},
                  constant(added, bits_of(operand)), threads)
        .facts;
}
