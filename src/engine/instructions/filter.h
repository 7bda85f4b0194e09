// The arithmetic of the hardware's linear filter, as measured on a GPU.
#pragma once

#include "engine/instructions/half.h"

#include <string.h>

// Positions, levels and weights have 8 fractional bits.
enum { ONE = 256 };

// How many fractional bits of a normalised coordinate count.
INLINED unsigned filter_coordinate_bits(uint32_t size) {
    return size > 8192 ? 22 : 21;
}

// The share of a weight that a fraction takes.
INLINED int32_t filter_share(int32_t weight, int32_t fraction) {
    return (weight * fraction + ONE / 2) >> 8;
}

// Splits a weight among four texels in row order: along x, then along y.
INLINED void filter_weights(int32_t weight, int32_t x, int32_t y, int32_t weights[4]) {
    int32_t right = filter_share(weight, x);
    weights[0] = filter_share(weight - right, ONE - y);
    weights[3] = filter_share(right, y);
    weights[1] = right - weights[3];
    weights[2] = weight - right - weights[0];
}

// Floats are lined up with the largest and cut off four bits below its last; subnormals count as 0.
// A word without a weight must be zero.
INLINED double filter_sum(const uint32_t *words, const int32_t *weights, unsigned count,
                          int precision) {
    int top = 0;
    for (unsigned i = 0; i < count; i++) {
        int exponent = words[i] >> 23 & 0xff;
        top = exponent > top ? exponent : top;
    }
    double sum = 0;
    for (unsigned i = 0; i < count; i++) {
        int exponent = words[i] >> 23 & 0xff, dropped = top - precision + 20 - exponent;
        uint32_t counts = -(uint32_t)((exponent != 0) & (dropped < 24));
        uint32_t kept = counts << (dropped & ~(dropped >> 31) & 31);
        sum += (double)float_of_bits(words[i] & kept) * weights[i];
    }
    return sum;
}

// Ties go away from zero.
INLINED float filter_round(double sum, int precision) {
    union {
        double value;
        uint64_t bits;
    } exact = {sum / ONE};
    uint64_t step = UINT64_C(1) << (53 - precision);
    exact.bits = (exact.bits + step / 2) & ~(step - 1);
    uint32_t bits = bits_of_float((float)exact.value);
    uint32_t is_nan = -(uint32_t)((int32_t)(bits & GPU_NAN) > 0x7f800000);
    return float_of_bits((bits & ~is_nan) | (is_nan & GPU_NAN));
}

// A weighted sum of normalised integers is rounded to 16 bits before it becomes a float.
INLINED int32_t filter_narrow(int32_t sum, unsigned bits, bool is_signed) {
    int32_t largest = is_signed ? INT16_MAX : UINT16_MAX;
    if (bits == 16)
        sum = (sum + ONE / 2) >> 8;
    else if (is_signed)
        sum += (sum + (sum >> 12) * 16 + 64) >> 7;
    else
        sum += (sum + ONE / 2) >> 8;
    sum = sum < -largest ? -largest : sum;
    return sum > largest ? largest : sum;
}
