// Matrix products that must round give the same bits in both forms and with any vectors, and
// ldmatrix and cp.async report bad addresses.
// RUN: same-everywhere %s | FileCheck %s
// CHECK: all passed
// RUN: HEDDLE_FORM=fast heddle run %s -- 1024 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: HEDDLE_FORM=fast heddle run %s -- 1024 copy 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// OUTSIDE: thread (29, 0, 0) {{.*}} shared
// RUN: HEDDLE_FORM=fast heddle run %s -- 8 2>&1 | FileCheck %s --check-prefix=ASKEW
// RUN: HEDDLE_FORM=fast heddle run %s -- 8 copy 2>&1 | FileCheck %s --check-prefix=ASKEW
// ASKEW: thread (29, 0, 0) {{.*}} multiple of
#include "../threads/testing.cuh"

#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda::wmma;

static const int WARPS = 64, WORDS = 1024; // of each warp's matrices

template <int M, int N, int K, typename Type, typename Stored, typename Sum>
__global__ void multiply(const uint32_t *in, uint32_t *out) {
    fragment<matrix_a, M, N, K, Type, row_major> a;
    fragment<matrix_b, M, N, K, Type, row_major> b;
    fragment<accumulator, M, N, K, Sum> sum;
    in += blockIdx.x * WORDS;
    load_matrix_sync(a, (const Stored *)in, K);
    load_matrix_sync(b, (const Stored *)(in + 256), N);
    load_matrix_sync(sum, (const Sum *)(in + 512), N, mem_row_major);
    mma_sync(sum, a, b, sum);
    store_matrix_sync((Sum *)(out + blockIdx.x * WORDS), sum, N, mem_row_major);
}

// Half of the warps get any bits at all. In the others, both halves of a word are near 1.
template <int M, int N, int K, typename Type, typename Stored, typename Sum>
static void test(const char *name) {
    static uint32_t *in = managed<uint32_t>(WARPS * WORDS), *out = managed<uint32_t>(WARPS * WORDS);
    for (int i = 0; i < WARPS * WORDS; i++)
        in[i] = i / WORDS % 2 ? scramble(i) : (scramble(i) & 0x83ff83ff) | 0x3c003c00;
    if (sizeof(Sum) == 8)
        for (int i = 1; i < WARPS * WORDS; i += 2) in[i] &= 0xbfffffff; // NaNs' payloads may differ
    multiply<M, N, K, Type, Stored, Sum><<<WARPS, 32>>>(in, out);
    FINISH_LAUNCHES();
    print_digest(name, out, WARPS * WORDS * sizeof *out);
}

__global__ void stray(int bytes, bool copies, uint4 *out) {
    __shared__ uint4 rows[32];
    unsigned row = __cvta_generic_to_shared(&rows[threadIdx.x]) + (threadIdx.x == 29) * bytes;
    if (copies)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(row), "l"(out));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(out->x), "=r"(out->y), "=r"(out->z), "=r"(out->w)
                     : "r"(row));
}

int main(int count, char **arguments) {
    if (count > 1) {
        stray<<<1, 32>>>(atoi(arguments[1]), count > 2, managed<uint4>(1));
        return cudaDeviceSynchronize() == cudaSuccess;
    }
    test<16, 16, 16, half, half, float>("f16");
    test<32, 8, 16, half, half, float>("f16, tall");
    test<8, 32, 16, half, half, half>("f16, wide, into f16");
    test<16, 16, 16, __nv_bfloat16, __nv_bfloat16, float>("bf16");
    test<16, 16, 8, precision::tf32, float, float>("tf32");
    test<16, 16, 16, signed char, signed char, int>("s8");
    test<8, 8, 4, double, double, double>("f64");
    return verdict();
}
