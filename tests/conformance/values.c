// The values that each form gets: every pair of edge values, then seeded random ones.
#include "suite.h"

#include <math.h>
#include <string.h>

enum { EDGE_COUNT = 32 };

const struct value_type *value_type_named(const char *name) {
    static const struct value_type types[] = {
        {"pred", 32, TRUTH, 32, 0},  {"small", 32, SMALL, 32, 0},   {"u8", 16, INTEGER, 16, 0},
        {"s8", 16, INTEGER, 16, 0},  {"b16", 16, INTEGER, 16, 0},   {"u16", 16, INTEGER, 16, 0},
        {"s16", 16, INTEGER, 16, 0}, {"b32", 32, INTEGER, 32, 0},   {"u32", 32, INTEGER, 32, 0},
        {"s32", 32, INTEGER, 32, 0}, {"b64", 64, INTEGER, 64, 0},   {"u64", 64, INTEGER, 64, 0},
        {"s64", 64, INTEGER, 64, 0}, {"u16x2", 32, INTEGER, 16, 0}, {"s16x2", 32, INTEGER, 16, 0},
        {"f16", 16, REAL, 16, 10},   {"f16x2", 32, REAL, 16, 10},   {"bf16", 16, REAL, 16, 7},
        {"bf16x2", 32, REAL, 16, 7}, {"f32", 32, REAL, 32, 23},     {"f64", 64, REAL, 64, 52},
    };
    for (size_t i = 0; name && i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, name) == 0) return &types[i];
    fail("`%s` is not a type", name ? name : "");
}

static int bias_of(const struct value_type *type) {
    return (1 << (type->element_bits - type->fraction_bits - 2)) - 1;
}

double value_as_double(const struct value_type *type, uint64_t element) {
    int bias = bias_of(type),
        exponent = (int)(low_bits(element, type->element_bits - 1) >> type->fraction_bits);
    double fraction =
        ldexp((double)low_bits(element, type->fraction_bits), -(int)type->fraction_bits);
    double magnitude = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    if (exponent > 2 * bias) magnitude = fraction != 0 ? NAN : INFINITY;
    return element >> (type->element_bits - 1) & 1 ? -magnitude : magnitude;
}

// SplitMix64.
static uint64_t next_random(uint64_t *state) {
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static unsigned random_below(uint64_t *state, size_t limit) {
    return next_random(state) % limit;
}

static uint64_t real_edge(const struct value_type *type, unsigned index) {
    uint64_t unit = UINT64_C(1) << type->fraction_bits, half = unit / 2;
    uint64_t one = bias_of(type) * unit, infinity = 2 * one + unit;
    const uint64_t magnitudes[EDGE_COUNT / 2] = {
        0,
        1,
        unit - 1,
        unit,
        unit + 1,
        one - unit,
        one - 1,
        one,
        one + 1,
        one + half,
        one + unit,
        one + unit + half / 2,
        infinity - 1,
        infinity,
        infinity + half + 5,
        infinity + 3,
    };
    return magnitudes[index / 2] | (uint64_t)(index % 2) << (type->element_bits - 1);
}

static uint64_t edge_of(const struct value_type *type, unsigned index) {
    static const uint64_t small[EDGE_COUNT] = {
        0,  1,  2,  3,  4,  5,  7,  8,  9,  11, 12,  13,  15,  16,      17,         23,
        24, 25, 30, 31, 32, 33, 47, 63, 64, 65, 255, 256, 260, 0x10001, 0x80000000, 0xffffffff};
    if (type->kind == TRUTH) return index % 2;
    if (type->kind == SMALL) return small[index];
    if (type->kind == REAL) return real_edge(type, index);
    uint64_t top = UINT64_C(1) << (type->element_bits - 1);
    const uint64_t values[EDGE_COUNT / 2] = {
        0,      1,      2,      7,        127,       128,        255,     256,
        0x7fff, 0x8000, 0xffff, 0x800000, INT32_MAX, UINT32_MAX, top - 2, top - 1};
    return index % 2 ? ~values[index / 2] : values[index / 2];
}

// Long runs of zeros or ones at the end make ties and near ties.
static uint64_t random_bits(uint64_t *state, unsigned bits) {
    uint64_t value = next_random(state), run = low_bits(UINT64_MAX, random_below(state, bits + 1));
    switch (random_below(state, 5)) {
    case 0: value |= run; break;
    case 1: value &= ~run; break;
    case 2: value = (value & ~run) | 1; break;
    default: break;
    }
    return low_bits(value, bits);
}

static uint64_t random_real(const struct value_type *type, uint64_t *state) {
    // Where some integer type or narrower format runs out.
    static const int boundaries[] = {-149, -133, -127, -63, -24, -15, -8, 7,
                                     8,    15,   23,   31,  52,  63,  127};
    int bias = bias_of(type), exponent = (int)random_below(state, 7) - 3;
    switch (random_below(state, 8)) {
    case 0: exponent = (int)random_below(state, 2 * bias + 1) - bias; break;
    case 1: exponent += random_below(state, 2) ? bias - 3 : 3 - bias; break;
    case 2:
    case 3: exponent = exponent / 2 + boundaries[random_below(state, COUNT_OF(boundaries))]; break;
    default: break;
    }
    if (exponent < -bias || exponent > bias) exponent %= bias;
    uint64_t sign = random_below(state, 2);
    return sign << (type->element_bits - 1) | (uint64_t)(exponent + bias) << type->fraction_bits |
           random_bits(state, type->fraction_bits);
}

static uint64_t random_of(const struct value_type *type, uint64_t *state) {
    if (type->kind == TRUTH) return random_below(state, 2);
    if (type->kind == SMALL) return random_below(state, 70);
    if (type->kind == REAL) return random_real(type, state);
    uint64_t value = random_bits(state, type->element_bits);
    if (random_below(state, 2)) value >>= random_below(state, type->element_bits);
    return random_below(state, 4) ? value : -value;
}

static uint64_t element_for(const struct group *group, unsigned number, unsigned source,
                            uint64_t *state) {
    const struct value_type *type = group->sources[source];
    if (number >= (group->source_count == 1 ? EDGE_COUNT : EDGE_COUNT * EDGE_COUNT))
        return random_of(type, state);
    if (source < 2) return edge_of(type, source ? number / EDGE_COUNT : number % EDGE_COUNT);
    return edge_of(type, random_below(state, EDGE_COUNT));
}

void cases_make(const struct group *group, struct cases *cases) {
    uint64_t state = 0;
    for (unsigned number = 0; number < CASE_COUNT; number++) {
        for (unsigned source = 0; source < group->source_count; source++) {
            const struct value_type *type = group->sources[source];
            uint64_t value =
                low_bits(element_for(group, number, source, &state), type->element_bits);
            if (type->bits > type->element_bits) {
                unsigned other = number ^ 0x155; // so that the halves differ
                value |= low_bits(element_for(group, other, source, &state), 16) << 16;
            }
            cases->sources[number][source] = value;
        }
    }
}
