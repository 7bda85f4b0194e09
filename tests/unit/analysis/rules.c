// Holds the rules to what a block's threads really compute, on random integer instructions.
#include "analysis/flat.h"
#include "ir/build.h"
#include "unit.h"

enum { MOST_THREADS = 128, PROGRAMS = 6000, VALUES = 40 };

struct sample {
    unsigned bits;
    struct value_facts facts;
    uint64_t lanes[MOST_THREADS];
};

struct trial {
    uint64_t seed;
    unsigned threads, count;
    struct sample samples[VALUES];
};

static uint64_t draw(struct trial *trial) {
    trial->seed = trial->seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return trial->seed >> 32;
}

// Mostly the numbers that indices are made from, and those at which they wrap.
static uint64_t draw_number(struct trial *trial, unsigned bits) {
    uint64_t small = draw(trial) % 5, power = UINT64_C(1) << draw(trial) % 8;
    uint64_t numbers[] = {small,
                          small,
                          power,
                          power,
                          power - 1,
                          -power,
                          small * power,
                          (UINT64_C(1) << (bits - 1)) - power,
                          draw(trial) << 32 | draw(trial)};
    return low_bits(numbers[draw(trial) % COUNT_OF(numbers)], bits);
}

static struct sample constant(uint64_t value, unsigned bits) {
    struct sample sample = {bits, .facts = facts_constant(value, bits)};
    for (unsigned i = 0; i < MOST_THREADS; i++) sample.lanes[i] = low_bits(value, bits);
    return sample;
}

static struct sample thread_index(unsigned threads) {
    struct sample sample = constant(0, 32);
    sample.facts.stride = 1;
    sample.facts.high = threads - 1;
    for (unsigned i = 0; i < threads; i++) sample.lanes[i] = i;
    return sample;
}

// Of which only some low bits are known, and perhaps a range.
static struct sample argument(struct trial *trial, unsigned bits) {
    struct sample sample = constant(draw_number(trial, bits), bits);
    struct value_facts any = facts_uniform(bits);
    sample.facts.aligned = (uint8_t)(draw(trial) % 9);
    sample.facts.low = sample.facts.low >= 0 && draw(trial) % 2 ? 0 : any.low;
    sample.facts.high = sample.facts.high < 5000 && draw(trial) % 2 ? 5000 : any.high;
    return sample;
}

static bool holds(enum ptx_modifier relation, __int128 a, __int128 b) {
    switch (relation) {
    case PTX_MOD_EQ: return a == b;
    case PTX_MOD_NE: return a != b;
    case PTX_MOD_LT: return a < b;
    case PTX_MOD_LE: return a <= b;
    case PTX_MOD_GT: return a > b;
    default: return a >= b;
    }
}

static uint64_t compute(const struct ptx_form *form, __int128 a, __int128 b, uint64_t c) {
    unsigned bits = ptx_type_bits(form->types[0]);
    unsigned amount = (unsigned)min_u64((uint32_t)b, bits);
    unsigned __int128 product = (unsigned __int128)a * (unsigned __int128)b;
    switch (form->opcode) {
    case PTX_OP_ADD: return (uint64_t)(a + b);
    case PTX_OP_SUB: return (uint64_t)(a - b);
    case PTX_OP_MUL: return (uint64_t)(ptx_has(form, PTX_MOD_HI) ? product >> bits : product);
    case PTX_OP_MAD: return (uint64_t)product + c;
    case PTX_OP_DIV: return b ? (uint64_t)(a / b) : UINT64_MAX;
    case PTX_OP_REM: return b ? (uint64_t)(a % b) : UINT64_MAX;
    case PTX_OP_SHL: return (uint64_t)((unsigned __int128)a << amount);
    case PTX_OP_SHR: return (uint64_t)(a >> amount);
    case PTX_OP_AND: return (uint64_t)(a & b);
    case PTX_OP_OR: return (uint64_t)(a | b);
    case PTX_OP_XOR: return (uint64_t)(a ^ b);
    case PTX_OP_MIN: return (uint64_t)(a < b ? a : b);
    case PTX_OP_MAX: return (uint64_t)(a > b ? a : b);
    case PTX_OP_NEG: return (uint64_t)-a;
    case PTX_OP_NOT: return (uint64_t)~a;
    case PTX_OP_SELP: return (uint64_t)(c ? a : b);
    case PTX_OP_SETP: return holds(form->modifiers[0], a, b);
    default: return (uint64_t)a;
    }
}

static struct sample run(struct ptx_form form, unsigned bits, const struct sample *sources,
                         uint32_t count, unsigned threads) {
    struct ptx_operand result = {PTX_REGISTER, .bits = (uint8_t)bits}, operands[3] = {0};
    struct value_facts facts[3];
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = (struct ptx_operand){PTX_REGISTER, .bits = (uint8_t)sources[i].bits};
        facts[i] = sources[i].facts;
    }
    struct ptx_instruction instruction = {form, .results = &result, operands, 1,
                                          .source_count = count};
    struct sample sample = {bits, .facts = flat_result(&instruction, 0, facts, threads)};
    bool is_signed = ptx_type_is_signed(form.types[form.opcode == PTX_OP_CVT]);
    for (unsigned lane = 0; lane < threads; lane++) {
        __int128 read[3] = {0};
        for (uint32_t i = 0; i < count; i++) {
            read[i] = sources[i].lanes[lane];
            if (is_signed) read[i] = sign_extend(sources[i].lanes[lane], sources[i].bits);
        }
        sample.lanes[lane] = low_bits(compute(&form, read[0], read[1], (uint64_t)read[2]), bits);
    }
    return sample;
}

static bool is_true_of_lanes(const struct sample *sample, unsigned threads) {
    const struct value_facts *facts = &sample->facts;
    for (unsigned lane = 0; lane < threads; lane++) {
        uint64_t value = sample->lanes[lane], base = sample->lanes[lane - lane % facts->span];
        int64_t number = facts_wrap(value, sample->bits);
        if (number < facts->low || number > facts->high ||
            value !=
                low_bits(base + (uint64_t)facts->stride * (lane % facts->span), sample->bits) ||
            low_bits(base ^ facts->residue, (unsigned)min_u64(facts->aligned, sample->bits)) ||
            (facts->repeats && base != sample->lanes[0]))
            return false;
    }
    return true;
}

static struct sample draw_source(struct trial *trial, unsigned bits, bool prefers_leaf) {
    for (unsigned tries = prefers_leaf ? 0 : 8; tries--;) {
        const struct sample *earlier = &trial->samples[draw(trial) % trial->count];
        if (earlier->bits == bits) return *earlier;
    }
    return bits == 1 || draw(trial) % 3 ? constant(draw_number(trial, bits), bits)
                                        : argument(trial, bits);
}

static void add_instruction(struct trial *trial) {
    static const uint8_t opcodes[] = {
        PTX_OP_AND, PTX_OP_OR,  PTX_OP_XOR, PTX_OP_NOT, PTX_OP_ADD,  PTX_OP_ADD,  PTX_OP_SUB,
        PTX_OP_MUL, PTX_OP_MAD, PTX_OP_DIV, PTX_OP_REM, PTX_OP_SHL,  PTX_OP_SHR,  PTX_OP_MIN,
        PTX_OP_MAX, PTX_OP_NEG, PTX_OP_CVT, PTX_OP_CVT, PTX_OP_SELP, PTX_OP_SETP, PTX_OP_SETP};
    enum { ON_PREDICATES = 4 };
    struct sample sources[3] = {0};
    for (unsigned tries = draw(trial) % 8 + 1; tries-- && !sources[0].facts.stride;)
        sources[0] = trial->samples[draw(trial) % trial->count];
    unsigned from = sources[0].bits, bits = from, count = 2;
    enum ptx_opcode opcode = opcodes[draw(trial) % (from == 1 ? ON_PREDICATES : COUNT_OF(opcodes))];
    struct ptx_form form = {opcode,
                            .types = {from == 1 ? PTX_PRED : integer_type(from, draw(trial) % 2)}};
    bool shifts = opcode == PTX_OP_SHL || opcode == PTX_OP_SHR;
    sources[1] = draw_source(trial, shifts ? 32 : from, draw(trial) % 3);
    if (!shifts && draw(trial) % 4 == 0) {
        struct sample first = sources[0];
        sources[0] = sources[1], sources[1] = first;
    }
    if (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD) {
        unsigned way = draw(trial) % 4;
        form.modifiers[0] = way == 0 && from < 64              ? PTX_MOD_WIDE
                            : way == 1 && opcode == PTX_OP_MUL ? PTX_MOD_HI
                                                               : PTX_MOD_LO;
        bits <<= form.modifiers[0] == PTX_MOD_WIDE;
    } else if (opcode == PTX_OP_SETP) {
        form.modifiers[0] = (uint8_t)(PTX_MOD_EQ + draw(trial) % 6);
        bits = 1;
    } else if (opcode == PTX_OP_CVT) {
        form.types[1] = form.types[0];
        form.types[0] = integer_type(bits = 8U << draw(trial) % 4, draw(trial) % 2);
    }
    if (opcode == PTX_OP_CVT || opcode == PTX_OP_NEG || opcode == PTX_OP_NOT) count = 1;
    if (opcode == PTX_OP_MAD || opcode == PTX_OP_SELP)
        sources[count++] = draw_source(trial, opcode == PTX_OP_MAD ? bits : 1, false);
    trial->samples[trial->count] = run(form, bits, sources, count, trial->threads);
    if (!is_true_of_lanes(&trial->samples[trial->count++], trial->threads))
        fail_msg("the facts of %s are false in %u threads", ptx_form_name(&form).text,
                 trial->threads);
}

static void facts_are_true(void **state) {
    (void)state;
    static struct trial trial;
    unsigned strided = 0;
    for (unsigned program = 0; program < PROGRAMS; program++) {
        trial.threads = 1U << program % 8;
        trial.samples[0] = thread_index(trial.threads);
        for (trial.count = 1; trial.count < VALUES;) {
            add_instruction(&trial);
            strided += trial.samples[trial.count - 1].facts.stride != 0;
        }
    }
    assert_true(strided > PROGRAMS * VALUES / 10);
}

enum { FOUR_COPIES = 4 };

static struct sample with(enum ptx_opcode opcode, enum ptx_modifier modifier, struct sample a,
                          struct sample b) {
    return run((struct ptx_form){opcode, .types = {PTX_U32}, .modifiers = {modifier}},
               opcode == PTX_OP_SETP ? 1 : 32, (struct sample[]){a, b}, 2, FOUR_COPIES);
}

static void low_bits_keep_strides(void **state) {
    (void)state;
    struct sample thread = constant(0, 32);
    thread.facts = facts_uniform(32);
    struct sample index =
        with(PTX_OP_OR, 0, with(PTX_OP_SHL, 0, thread, constant(2, 32)), thread_index(FOUR_COPIES));
    assert_int_equal(index.facts.stride, 1);

    struct sample mirrored = with(PTX_OP_SUB, 0, constant(1023, 32), index);
    struct sample row = with(PTX_OP_DIV, 0, mirrored, constant(100, 32));
    assert_true(facts_are_uniform(&row.facts, SPAN_BLOCK));
    assert_int_equal(with(PTX_OP_REM, 0, mirrored, constant(100, 32)).facts.stride, -1);
    struct sample next = with(PTX_OP_ADD, 0, index, constant(1, 32));
    row = with(PTX_OP_DIV, 0, next, constant(100, 32));
    assert_true(facts_vary(&row.facts));

    struct sample odd = with(PTX_OP_ADD, 0, index, next);
    assert_int_equal(with(PTX_OP_SETP, PTX_MOD_EQ, odd, constant(64, 32)).facts.high, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(facts_are_true),
                                       cmocka_unit_test(low_bits_keep_strides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
