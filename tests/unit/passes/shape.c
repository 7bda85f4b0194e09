// Whatever the rules say of a result must hold of every lane, for seeded chains of instructions.
#include "unit.h"

#include "analysis/shape.h"
#include "ir/build.h"

enum { LANES = 32, CHAINS = 20000, LINKS = 8 };

struct sample {
    struct shape shape;
    unsigned bits;
    uint64_t lanes[LANES];
};

struct trial {
    uint64_t seed;
    struct warp_layout layout;
    struct sample samples[LINKS + 3];
    unsigned count, strided_results;
};

static uint64_t next(struct trial *trial, uint64_t limit) {
    trial->seed = trial->seed * 6364136223846793005U + 1442695040888963407U;
    return (trial->seed >> 33) % limit;
}

static struct sample everywhere(struct trial *trial, struct ptx_operand operand, uint64_t value) {
    struct sample sample = {shape_of_invariant(NULL, &trial->layout, &operand), operand.bits, {0}};
    for (unsigned lane = 0; lane < LANES; lane++)
        sample.lanes[lane] = low_bits(value, operand.bits);
    return sample;
}

static struct sample constant(struct trial *trial, unsigned bits, uint64_t value) {
    return everywhere(trial, immediate_operand(bits, value), value);
}

static uint64_t edge_value(struct trial *trial) {
    static const uint64_t edges[] = {0, 31, 32, 0xffe0, INT32_MAX, UINT32_MAX, UINT64_MAX - 31};
    return next(trial, 2) ? next(trial, 70)
                          : edges[next(trial, COUNT_OF(edges))] - next(trial, 2) * next(trial, 20);
}

static void start(struct trial *trial) {
    static const uint32_t blocks[][3] = {{256, 1, 1}, {16, 16, 1}, {8, 4, 4},
                                         {20, 8, 1},  {96, 2, 1},  {7, 32, 1}};
    const uint32_t *block = blocks[next(trial, COUNT_OF(blocks))];
    trial->layout = warp_layout_of(block, false);
    uint64_t first = next(trial, block[0] * block[1] * block[2] / LANES) * LANES;
    for (unsigned axis = 0; axis < 2; axis++) {
        struct ptx_operand index = {
            .kind = PTX_SPECIAL, .bits = 32, .index = PTX_SPECIAL_TID_X + axis};
        trial->samples[axis] = everywhere(trial, index, 0);
        for (unsigned lane = 0; lane < LANES; lane++)
            trial->samples[axis].lanes[lane] =
                axis ? (first + lane) / block[0] % block[1] : (first + lane) % block[0];
    }
    trial->samples[2] = everywhere(trial, (struct ptx_operand){.kind = PTX_ARGUMENT, .bits = 32},
                                   edge_value(trial));
    trial->count = 3;
}

static uint64_t extended(uint64_t value, unsigned bits, bool is_signed) {
    return is_signed ? (uint64_t)sign_extend(value, bits) : value;
}

static uint64_t evaluate(const struct ptx_form *form, unsigned bits, bool is_signed, uint64_t a,
                         uint64_t b) {
    switch (form->opcode) {
    case PTX_OP_ADD: return a + b;
    case PTX_OP_SUB: return a - b;
    case PTX_OP_NOT: return ~a;
    case PTX_OP_AND: return a & b;
    case PTX_OP_OR: return a | b;
    case PTX_OP_XOR: return a ^ b;
    case PTX_OP_SHL: return a << b;
    case PTX_OP_SHR: return is_signed ? (uint64_t)(sign_extend(a, bits) >> b) : a >> b;
    case PTX_OP_MUL: return extended(a, bits, is_signed) * extended(b, bits, is_signed);
    default: return extended(a, bits, is_signed);
    }
}

static bool wraps(const struct trial *trial, const struct sample *source, struct wrap_guard guard) {
    uint64_t bias = guard.is_signed ? UINT64_C(1) << (guard.bits - 1) : 0;
    for (unsigned lane = 1; lane < LANES; lane++) {
        bool rises = low_bits(source->lanes[lane] + bias, guard.bits) >
                     low_bits(source->lanes[lane - 1] + bias, guard.bits);
        if (lane % trial->layout.row_lanes && rises != (source->shape.stride > 0)) return true;
    }
    return false;
}

static void assert_shape_holds(const struct trial *trial, const struct sample *sample) {
    unsigned row_lanes = trial->layout.row_lanes;
    for (unsigned lane = 0; sample->shape.kind != SHAPE_VARYING && lane < LANES; lane++) {
        uint64_t base =
            sample->lanes[sample->shape.kind == SHAPE_ONE_BASE ? 0 : lane - lane % row_lanes];
        assert_int_equal(
            sample->lanes[lane],
            low_bits(base + lane % row_lanes * (uint64_t)sample->shape.stride, sample->bits));
        assert_int_equal(base & sample->shape.zeros, 0);
        assert_int_equal(base & sample->shape.ones, sample->shape.ones);
    }
}

static void add_link(struct trial *trial) {
    static const enum ptx_opcode opcodes[] = {PTX_OP_ADD, PTX_OP_SUB, PTX_OP_NOT, PTX_OP_AND,
                                              PTX_OP_OR,  PTX_OP_XOR, PTX_OP_SHL, PTX_OP_SHR,
                                              PTX_OP_MUL, PTX_OP_CVT};
    struct sample inputs[] = {trial->samples[next(trial, trial->count)],
                              trial->samples[next(trial, trial->count)]};
    unsigned bits = inputs[0].bits;
    bool is_signed = next(trial, 2);
    struct ptx_form form = {.opcode = opcodes[next(trial, COUNT_OF(opcodes))],
                            .types = {integer_type(bits, is_signed)}};
    struct sample result = {.bits = bits};
    if (inputs[1].bits != bits || next(trial, 2))
        inputs[1] = constant(trial, bits, edge_value(trial));
    if (form.opcode == PTX_OP_SHL || form.opcode == PTX_OP_SHR)
        inputs[1] = constant(trial, 32, next(trial, next(trial, 2) ? 7 : bits));
    if (form.opcode == PTX_OP_MUL)
        form.modifiers[0] = bits < 64 && next(trial, 2) ? PTX_MOD_WIDE : PTX_MOD_LO;
    if (form.modifiers[0] == PTX_MOD_WIDE) result.bits *= 2;
    if (form.opcode == PTX_OP_CVT) {
        result.bits = 16U << next(trial, 3);
        form.types[1] = form.types[0];
        form.types[0] = integer_type(result.bits, is_signed);
    }
    struct ptx_operand to = {.kind = PTX_REGISTER, .bits = (uint8_t)result.bits};
    struct ptx_operand from[] = {{.bits = (uint8_t)bits}, {.bits = (uint8_t)inputs[1].bits}};
    struct ptx_instruction instruction = {
        .form = form,
        .results = &to,
        .sources = from,
        .result_count = 1,
        .source_count = form.opcode == PTX_OP_NOT || form.opcode == PTX_OP_CVT ? 1 : 2};
    struct wrap_guard guard;
    result.shape = shape_of_results(NULL, &trial->layout, &instruction,
                                    (struct shape[]){inputs[0].shape, inputs[1].shape}, &guard);
    assert_true(!guard.needed || shape_may_need_guard(&instruction));
    if (guard.needed && wraps(trial, &inputs[guard.source], guard)) return;
    for (unsigned lane = 0; lane < LANES; lane++)
        result.lanes[lane] =
            low_bits(evaluate(&form, bits, is_signed, inputs[0].lanes[lane], inputs[1].lanes[lane]),
                     result.bits);
    assert_shape_holds(trial, &result);
    trial->strided_results += result.shape.stride != 0;
    trial->samples[trial->count++] = result;
}

static void shapes_describe_their_lanes(void **state) {
    (void)state;
    struct trial trial = {.seed = 1};
    for (unsigned chain = 0; chain < CHAINS; chain++) {
        start(&trial);
        for (unsigned i = 0; i < trial.count; i++) assert_shape_holds(&trial, &trial.samples[i]);
        for (unsigned link = 0; link < LINKS; link++) add_link(&trial);
    }
    // Calling everything varying would pass the rest.
    assert_true(trial.strided_results > CHAINS);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(shapes_describe_their_lanes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
