// Conversions between the bits of 16-bit and 32-bit floats, for hosts that have no such type.
#pragma once

#include "support/base.h"

// For the inner loops of functions that are compiled for several instruction sets.
#define INLINED static inline __attribute__((always_inline))

enum { GPU_NAN = 0x7fffffff };

union float_bits {
    uint32_t bits;
    float value;
};

static inline float float_of_bits(uint32_t bits) {
    return (union float_bits){.bits = bits}.value;
}

static inline uint32_t bits_of_float(float value) {
    return (union float_bits){.value = value}.bits;
}

static inline float float_of_half(uint16_t half) {
    uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13;
    uint32_t bits = magnitude >= 0x0f800000 ? magnitude | 0x7f800000
                                            : bits_of_float(float_of_bits(magnitude) * 0x1p112F);
    return float_of_bits(bits | (uint32_t)(half & 0x8000) << 16);
}

// Rounds to nearest even. Any NaN becomes the one that a GPU computes.
static inline uint16_t half_of_float(float value) {
    uint32_t bits = bits_of_float(value), magnitude = bits & 0x7fffffff, sign = bits >> 16 & 0x8000;
    if (magnitude > 0x7f800000) return 0x7fff;
    if (magnitude >= 0x47800000) return sign | 0x7c00;
    // The floats just above 0.5 are as far apart as the subnormal halves.
    if (magnitude < 0x38800000)
        return sign | (bits_of_float(float_of_bits(magnitude) + 0.5F) & 0x7ff);
    return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}
