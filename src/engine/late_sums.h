// Atomic sums that a worker makes some time after its threads asked: see struct abi_late_sums.
#pragma once

#include "abi/state.h"
#include "engine/instructions/half.h"

#include <float.h>
#include <math.h>
#include <string.h>

static inline float flush_subnormal(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

// Global memory's adder flushes subnormals; shared memory's does not. A subnormal is too small
// to change a sum of ordinary size.
static inline float add_floats(float a, float b, bool flushes) {
    float sum = a + b;
    if (__builtin_expect(fabsf(sum) >= 0x1p-96F, true)) return sum;
    if (isnan(sum)) return float_of_bits(0x7fffffff);
    return flushes ? flush_subnormal(flush_subnormal(a) + flush_subnormal(b)) : sum;
}

static inline uint64_t add_doubles(uint64_t a, uint64_t b) {
    double left, right;
    memcpy(&left, &a, sizeof left);
    memcpy(&right, &b, sizeof right);
    left += right;
    memcpy(&a, &left, sizeof a);
    return a;
}

void late_sums_replay(struct abi_block *block); // empties the log
void late_sums_flush(struct abi_block *block);  // and the table too

// Between these, a thread may make atomic updates of global memory by the processor's own.
void direct_atomics_begin(void);
void direct_atomics_end(void);
