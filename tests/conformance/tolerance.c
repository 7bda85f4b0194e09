// How far a result may lie from the truth, or from the GPU's, according to the PTX ISA.
#include "suite.h"

#include <math.h>
#include <string.h>

struct expectation {
    double truth, absolute, relative;
};

static bool names(const char *form, const char *prefix) {
    return strncmp(form, prefix, strlen(prefix)) == 0;
}

static double angle_error(double angle) {
    if (fabs(angle) <= 2 * M_PI) return exp2(-20.5);
    return fabs(angle) <= 100 * M_PI ? exp2(-14.7) : 2;
}

// PTX states 2^-8 for tanh of a bfloat16, which the GPU itself just exceeds at 0.746.
static struct expectation expect_half(const char *form, bool brain, double a) {
    if (names(form, "ex2")) return (struct expectation){exp2(a), 0, exp2(brain ? -7 : -9.9)};
    return (struct expectation){tanh(a), exp2(brain ? -7.9 : -10.987), 0};
}

// An error of n units in the last place is at most n * 2^-23 of the value.
static struct expectation expect_float(const char *form, double a, double b) {
    if (names(form, "sin")) return (struct expectation){sin(a), angle_error(a), 0};
    if (names(form, "cos")) return (struct expectation){cos(a), angle_error(a), 0};
    if (names(form, "lg2")) return (struct expectation){log2(a), 0x1p-22, 0x1p-22};
    if (names(form, "ex2")) return (struct expectation){exp2(a), 0, 0x1p-22};
    if (names(form, "tanh")) return (struct expectation){tanh(a), 0, 0x1p-11};
    if (names(form, "rcp")) return (struct expectation){1 / a, 0, 0x1p-23};
    if (names(form, "sqrt")) return (struct expectation){sqrt(a), 0, 0x1p-23};
    if (names(form, "rsqrt")) return (struct expectation){1 / sqrt(a), 0, exp2(-22.9)};
    if (names(form, "div.approx") && fabs(b) > 0x1p126) b *= INFINITY;
    return (struct expectation){a / b, 0, 0x1p-22};
}

// With .ftz, these give 20 bits.
static struct expectation expect_double(const char *form, double a) {
    return (struct expectation){1 / (names(form, "rcp") ? a : sqrt(a)), 0,
                                strstr(form, ".ftz") ? 0x1p-19 : 0x1p-51};
}

static bool element_is_close(const struct value_type *type, const char *form, uint64_t first,
                             uint64_t second, uint64_t result) {
    bool flushes = strstr(form, ".ftz");
    if (flushes && type->bits == 64) first &= UINT64_MAX << 32;
    uint64_t unit = UINT64_C(1) << type->fraction_bits;
    double least_normal = value_as_double(type, unit);
    double largest = value_as_double(type, low_bits(UINT64_MAX, type->element_bits - 1) - unit);
    double a = value_as_double(type, first), b = value_as_double(type, second),
           got = value_as_double(type, result);
    if (flushes && fabs(a) < least_normal) a = copysign(0, a);
    if (flushes && fabs(b) < least_normal) b = copysign(0, b);

    struct expectation expected = type->element_bits == 16
                                      ? expect_half(form, type->fraction_bits == 7, a)
                                  : type->element_bits == 32 ? expect_float(form, a, b)
                                                             : expect_double(form, a);
    double truth = expected.truth;
    if (isnan(truth) || isinf(truth)) return isnan(truth) ? isnan(got) : got == truth;
    double error = fmax(fmax(expected.absolute, expected.relative * fabs(truth)),
                        2 * value_as_double(type, 1));
    if (isinf(got)) return fabs(truth) + error > largest && (got < 0) == (truth < 0);
    if (flushes && fabs(got) < least_normal) return got == 0 && fabs(truth) - error < least_normal;
    return fabs(got - truth) <= error;
}

bool is_close_enough(const struct group *group, const char *form, const uint64_t *sources,
                     uint64_t result) {
    const struct value_type *type = group->result;
    for (unsigned shift = 0; shift < type->bits; shift += type->element_bits)
        if (!element_is_close(type, form, sources[0] >> shift, sources[1] >> shift,
                              result >> shift))
            return false;
    return true;
}

// Where several NaNs meet in double precision, PTX does not say whose payload survives.
uint64_t comparable(const struct group *group, const uint64_t *sources, uint64_t result) {
    const struct value_type *type = group->result;
    if (type->kind != REAL || type->bits != 64 || !isnan(value_as_double(type, result)))
        return result;
    unsigned nan_count = 0;
    for (unsigned i = 0; i < group->source_count; i++)
        nan_count += group->sources[i] == type && isnan(value_as_double(type, sources[i]));
    return nan_count > 1 || group->source_count > 2 ? UINT64_MAX : result;
}
