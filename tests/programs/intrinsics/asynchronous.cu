// cp.async, its bulk forms and mbarrier, both as PTX and through libcu++.
// RUN: HEDDLE_FORM=general heddle run %s
// RUN: HEDDLE_FORM=fast heddle run %s
// RUN: heddle check %s
#include "../threads/testing.cuh"

#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_awbarrier.h>
#include <cuda_pipeline.h>

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace ptx = cuda::ptx;

static const int THREADS = 64, ROUNDS = 5, COUNT = 4 * THREADS * ROUNDS;

// Thread i takes i % 5 of its four words, and the rest become zeros.
__global__ void copy_partly(const int *in, int *out) {
    __shared__ int4 slots[THREADS];
    __shared__ int words[THREADS];
    int i = threadIdx.x;
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16, %2;"
        "{ .reg .pred p; setp.gt.s32 p, %2, 8; cp.async.ca.shared.global [%3], [%1], 4, p; }"
        :
        : "r"((unsigned)__cvta_generic_to_shared(&slots[i])), "l"(in + 4 * i), "r"(i % 5 * 4),
          "r"((unsigned)__cvta_generic_to_shared(&words[i]))
        : "memory");
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    ((int4 *)out)[THREADS - 1 - i] = slots[THREADS - 1 - i];
    out[4 * THREADS + i] = words[i];
}

// The last thread feeds the others, who are already waiting.
__global__ void copy_in_bulk(const int *in, int *out, int *sums) {
    __shared__ alignas(16) int stage[4 * THREADS];
    __shared__ uint64_t full;
    int i = threadIdx.x;
    if (i == 0) ptx::mbarrier_init(&full, 1);
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++, in += 4 * THREADS, out += 4 * THREADS) {
        if (i == THREADS - 1) {
            ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stage, in, sizeof stage,
                               &full);
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                           &full, sizeof stage);
        }
        while (!ptx::mbarrier_try_wait_parity(&full, round % 2)) {
        }
        for (int j = i; j < 4 * THREADS; j += THREADS) stage[j] *= 3;
        ptx::fence_proxy_async();
        __syncthreads();
        if (i == 0) {
            ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, stage, sizeof stage);
            ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, sums,
                                      stage, 32);
            ptx::cp_async_bulk_commit_group();
            ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
        }
        __syncthreads();
    }
}

// Half of the threads leave the barrier after the first round.
__global__ void arrive_and_drop(const int *in, int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int slots[THREADS];
    int i = threadIdx.x;
    if (i == 0) init(&barrier, THREADS);
    __syncthreads();
    cuda::memcpy_async(&slots[i], &in[i], sizeof(int), barrier);
    if (i % 2) return barrier.arrive_and_drop();
    for (int round = 0; round < ROUNDS; round++) {
        barrier.wait(barrier.arrive());
        int next = slots[(i + 2) % THREADS] + slots[i + 1];
        barrier.arrive_and_wait();
        slots[i] = next;
    }
    out[i] = slots[i];
}

__global__ void sum_in_bulk(float *sums) {
    __shared__ alignas(16) float terms[8];
    for (int i = 0; i < 8; i++) terms[i] = i + 0.5f * blockIdx.x;
    ptx::fence_proxy_async();
    ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, sums, terms, 32);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

// The first thread destroys the barrier while the others still have to arrive.
__global__ void arrive_late(int *out) {
    __shared__ uint64_t barrier;
    if (threadIdx.x == 0) ptx::mbarrier_init(&barrier, THREADS);
    __syncthreads();
    ptx::mbarrier_arrive(&barrier);
    if (threadIdx.x == 0) __mbarrier_inval(&barrier);
    while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {
    }
    out[threadIdx.x] = -1;
}

int main() {
    int *in = managed<int>(COUNT), *out = managed<int>(COUNT), *sums = managed<int>(8);
    for (int i = 0; i < COUNT; i++) in[i] = i + 1;
    copy_partly<<<1, THREADS>>>(in, out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 4 * THREADS, out[i], i % 4 < i / 4 % 5 ? in[i] : 0);
    EXPECT_EACH(i, THREADS, out[4 * THREADS + i], i % 5 > 2 ? 0 : in[4 * i]);

    copy_in_bulk<<<1, THREADS>>>(in, out, sums);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, COUNT, out[i], 3 * in[i]);
    EXPECT_EACH(i, 8, sums[i], 3 * ROUNDS * in[i + 8 * THREADS]);

    arrive_and_drop<<<1, THREADS>>>(in, out);
    FINISH_LAUNCHES();
    for (int i = 0; i < THREADS; i += 2) {
        int sum = in[(i + 2 * ROUNDS) % THREADS];
        for (int round = 0; round < ROUNDS; round++) sum += in[(i + 2 * round + 1) % THREADS];
        EXPECT_EQUAL(out[i], sum, i);
    }

    float *real_sums = managed<float>(8);
    sum_in_bulk<<<4, 1>>>(real_sums);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 8, real_sums[i], 4 * i + 3);

    arrive_late<<<1, THREADS>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, out[i], -1);
    return verdict();
}
