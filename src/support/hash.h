// Hashing of single words. Strings and buffers go to xxHash.
#pragma once

#include <stdint.h>

// Multiplies by 2^64 over the golden ratio. The high bits of the result are the well-mixed ones.
static inline uint64_t hash_spread(uint64_t value) {
    return value * UINT64_C(0x9e3779b97f4a7c15);
}
