// fma on halves and bfloats rounds once, also where the product alone would be a tie, or leaves a
// float's range.
// RUN: same-everywhere %s | FileCheck %s
// CHECK: all passed
#include "../threads/testing.cuh"

#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

static const int COUNT = 1 << 19;

template <typename T> __global__ void fuse(const T *operands, T *results) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    results[i] = __hfma(operands[3 * i], operands[3 * i + 1], operands[3 * i + 2]);
}

// The product is exact. A sum that is not gets an odd last bit, and so cannot pass for a tie.
static double sum_rounded_to_odd(double product, double addend) {
    double sum = product + addend, part = sum - addend;
    double error = (product - part) + (addend - (sum - part));
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return !std::isfinite(sum) || !error || bits & 1 ? sum : nextafter(sum, error * INFINITY);
}

// Most factors have only their leading digits, which makes many ties.
template <typename T> static void test(int fraction_bits) {
    uint16_t *operands = managed<uint16_t>(3 * COUNT), *results = managed<uint16_t>(COUNT);
    for (int i = 0; i < 3 * COUNT; i++)
        operands[i] = scramble(i) & ~0u << scramble(~i) % (fraction_bits + 1);
    fuse<<<COUNT / 256, 256>>>((T *)operands, (T *)results);
    FINISH_LAUNCHES();
    for (int i = 0; i < COUNT; i++) {
        const T *at = (T *)operands + 3 * i;
        double sum = sum_rounded_to_odd((double)(float)at[0] * (float)at[1], (float)at[2]);
        T rounded = (T)sum;
        uint16_t expected = 0x7fff;
        if (!std::isnan(sum)) memcpy(&expected, &rounded, sizeof expected);
        EXPECT_EQUAL(results[i], expected, i);
    }
}

int main() {
    test<half>(10);
    test<nv_bfloat16>(7);
    return verdict();
}
