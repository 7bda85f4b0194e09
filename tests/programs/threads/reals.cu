// Roots and quotients made by multiplying, and exponentials made by scaling, have every CPU's bits.
// RUN: run-fast %s > %t.own && FileCheck %s < %t.own
// RUN: HEDDLE_FORM=general HEDDLE_CPU=x86-64-v2 heddle run %s | diff %t.own -
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v4 run-fast %s | diff %t.own - %}
// CHECK: all passed
// RUN: nvcc -arch=sm_90 -ptx %s -o %t.ptx
// DEFINE: %{llvm} = env HEDDLE_CPU=x86-64-v4 %{build}/lib/heddle/heddle-compile %t.ptx \
// DEFINE:   --tier fast --block 256,1,1 --emit llvm --kernel
// RUN: %{llvm} float_roots | FileCheck %s --check-prefix=MULTIPLIED
// RUN: %{llvm} double_roots | FileCheck %s --check-prefix=MULTIPLIED
// MULTIPLIED: rsqrt14
// RUN: %{llvm} float_quotients | FileCheck %s --check-prefix=QUOTIENT
// RUN: %{llvm} double_quotients | FileCheck %s --check-prefix=QUOTIENT
// QUOTIENT: @llvm.fma
#include "testing.cuh"

#include <cmath>

enum { THREADS = 256, TURNS = 4096, COUNT = THREADS * TURNS };

template <typename Real> __device__ void take_roots(const Real *in, Real *out, int turns) {
#pragma unroll 1
    for (int i = threadIdx.x * turns; i < (threadIdx.x + 1) * turns; i++) out[i] = 1 / sqrt(in[i]);
}

extern "C" __global__ void float_roots(const float *in, float *out, int turns) {
    take_roots(in, out, turns);
}

extern "C" __global__ void double_roots(const double *in, double *out, int turns) {
    take_roots(in, out, turns);
}

template <typename Real> static bool is_same(Real a, Real b) {
    return memcmp(&a, &b, sizeof a) == 0 || (a != a && b != b);
}

// Mostly numbers whose roots lie next to a midpoint, with a few of every other kind among them.
template <typename Real> static void test_roots(void (*kernel)(const Real *, Real *, int)) {
    Real *in = managed<Real>(COUNT), *out = managed<Real>(COUNT);
    for (uint32_t i = 0; i < COUNT; i++) {
        uint64_t bits = (uint64_t)scramble(i) << 32 | scramble(~i);
        Real root = (Real)ldexp(1 + (double)bits * 0x1p-64, (int)(i % 41) - 20);
        in[i] = root * nextafter(root, (Real)INFINITY);
        if (scramble(i) % 256 == 0) memcpy(&in[i], &bits, sizeof(Real));
    }
    in[0] = 0, in[1] = -(Real)0, in[2] = INFINITY, in[3] = nextafter((Real)0, (Real)1);
    kernel<<<1, THREADS>>>(in, out, TURNS);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, COUNT, is_same<Real>(out[i], 1 / sqrt(in[i])), true);
}

template <typename Real> __device__ void divide(const Real *in, Real *out, int turns) {
    Real divisor = in[COUNT + blockIdx.x * blockDim.x + threadIdx.x];
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) {
        int i = turn * (COUNT / turns) + blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = in[i] / divisor;
    }
}

extern "C" __global__ void float_quotients(const float *in, float *out, int turns) {
    divide(in, out, turns);
}

extern "C" __global__ void double_quotients(const double *in, double *out, int turns) {
    divide(in, out, turns);
}

// Quotients next to a midpoint. Each block has numbers of one size, since one lane's doubt makes
// its whole gang divide.
template <typename Real> static void test_quotients(void (*kernel)(const Real *, Real *, int)) {
    enum { OWN_TURNS = 4, BLOCKS = TURNS / OWN_TURNS, EXPONENTS = sizeof(Real) == 4 ? 300 : 2200 };
    Real *in = managed<Real>(COUNT + BLOCKS * THREADS), *out = managed<Real>(COUNT);
    auto draw = [](uint32_t seed, uint32_t size) {
        double fraction = ((uint64_t)scramble(seed) << 32 | scramble(~seed)) * 0x1p-64;
        int exponent = (int)(scramble(size) % EXPONENTS) - EXPONENTS / 2;
        return (Real)ldexp(seed % 2 ? 1 + fraction : -1 - fraction, exponent / (int)(1 + size % 3));
    };
    auto divisor_of = [&](int i) -> Real & { return in[COUNT + i % (BLOCKS * THREADS)]; };
    for (int i = 0; i < BLOCKS * THREADS; i++) in[COUNT + i] = draw(i, i / THREADS);
    for (int i = 0; i < COUNT; i++) {
        Real quotient = draw(COUNT + i, COUNT + i / THREADS);
        long double midpoint = ((long double)quotient + nextafter(quotient, (Real)0)) / 2;
        in[i] = scramble(i) % 4096 ? (Real)(midpoint * divisor_of(i)) : -(Real)0;
    }
    kernel<<<BLOCKS, THREADS>>>(in, out, OWN_TURNS);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, COUNT, is_same<Real>(out[i], in[i] / divisor_of(i)), true);
}

__global__ void exponentials(float *out) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = __uint_as_float(i << 14 | (i % 4 ? scramble(i) >> 18 : 0)), flushed;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(flushed) : "f"(x));
    ((float4 *)out)[i] = make_float4(flushed, exp2f(x), expf(x), tanhf(x));
}

int main() {
    test_roots(float_roots);
    test_roots(double_roots);
    test_quotients(float_quotients);
    test_quotients(double_quotients);
    float *out = managed<float>(COUNT);
    exponentials<<<COUNT / 4 / THREADS, THREADS>>>(out);
    FINISH_LAUNCHES();
    print_digest("exponentials", out, COUNT * sizeof *out);
    return verdict();
}
