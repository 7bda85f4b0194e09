// Barriers of every kind, and shuffles, votes, matches and reductions, also in divergent code.
// DEFINE: %{falling} = divergent_lanes,named_barriers
// RUN: HEDDLE_FORM=general heddle run %s
// RUN: run-fast --may-fall-back %{falling} %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast --may-fall-back %{falling} %s %}
// RUN: heddle run --nvcc-flag -G %s
#include "testing.cuh"

#include <array>
#include <cooperative_groups.h>

namespace groups = cooperative_groups;

static const unsigned FULL = ~0u, EVEN = 0x55555555;
static const int THREADS = 96;

// Each kernel's threads write several answers, which EXPECT_ROW compares with a formula.
struct Answers {
    long long values[16][THREADS];
    __device__ long long &operator[](int row) {
        return values[row][threadIdx.x];
    }
};

#define EXPECT_ROW(row, formula)                                                                   \
    for (int i = 0, lane = 0; i < THREADS; i++, lane = i % 32)                                     \
    EXPECT_EQUAL(answers->values[row][i], (formula) + 0 * lane, i)

static Answers *launch(void (*kernel)(Answers &)) {
    Answers *answers = managed<Answers>(1);
    SUCCEED(cudaLaunchKernel((void *)kernel, 1, THREADS, std::array<void *, 1>{&answers}.data()));
    FINISH_LAUNCHES();
    return answers;
}

__global__ void block_barriers(Answers &out) {
    __shared__ int slots[THREADS];
    int i = threadIdx.x, value = i;
    out[0] = __syncthreads_count(i % 3 == 0);
    out[1] = __syncthreads_and(i != 70) + 2 * __syncthreads_and(i < 99);
    out[2] = __syncthreads_or(i == 70) + 2 * __syncthreads_or(i > 99);
    while (__syncthreads_or(value < 200)) {
        slots[i] = value + 1;
        __syncthreads();
        value = slots[(i + 1) % THREADS];
    }
    out[3] = value;
    // Threads that have left no longer count.
    if (i >= 50) return;
    slots[i] = -i;
    __syncthreads();
    out[4] = slots[49 - i];
}

__global__ void named_barriers(Answers &out) {
    __shared__ int slots[THREADS];
    int i = threadIdx.x, lane = i % 32, sum = 0;
    for (int round = 1; round <= 4 && i < 64; round++) {
        if (i >= 32) {
            slots[lane] = round * lane;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += slots[31 - lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    out[0] = sum;
    __syncthreads();
    // The lanes of a warp may reach one barrier at different instructions.
    if (i % 2) {
        slots[i] = 3 * i;
        asm volatile("barrier.sync 3; // odd" ::: "memory");
        out[1] = slots[THREADS - 1 - i];
    } else {
        slots[i] = 5 * i;
        asm volatile("barrier.sync 3; // even" ::: "memory");
        out[1] = slots[THREADS - 1 - i];
    }
}

static void test_barriers() {
    Answers *answers = launch(block_barriers);
    EXPECT_ROW(0, 32);
    EXPECT_ROW(1, 2);
    EXPECT_ROW(2, 1);
    EXPECT_ROW(3, 200 + (i + 200) % THREADS);
    EXPECT_ROW(4, i < 50 ? i - 49 : 0);
    answers = launch(named_barriers);
    EXPECT_ROW(0, i < 32 ? 10 * (31 - i) : 0);
    EXPECT_ROW(1, (i % 2 ? 5 : 3) * (THREADS - 1 - i));
}

__global__ void converged_lanes(Answers &out) {
    int i = threadIdx.x, same;
    out[0] = __shfl_sync(FULL, i, 37);
    out[1] = __shfl_sync(FULL, i, i * 3, 8);
    out[2] = __shfl_up_sync(FULL, i, 3, 16);
    out[3] = __shfl_down_sync(FULL, (long long)i << 33, 5);
    out[4] = __shfl_xor_sync(FULL, i * 2.0, 6, 4);
    out[5] = __ballot_sync(FULL, i % 32 < i / 32 + 2);
    out[6] =
        __any_sync(FULL, i == 40) + 2 * __all_sync(FULL, i != 70) + 4 * __uni_sync(FULL, i < 40);
    out[7] = __match_any_sync(FULL, (long long)(i % 4) << 40);
    out[8] = __match_all_sync(FULL, i < 40, &same);
    out[9] = same;
    out[10] = __reduce_add_sync(FULL, i);
    out[11] = __reduce_min_sync(FULL, 40 - i);
    out[12] = __reduce_max_sync(FULL, 40u - i);
    out[13] = __reduce_xor_sync(FULL, 1u << i % 32) - __reduce_or_sync(FULL, i) -
              __reduce_and_sync(FULL, i);
    asm("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p; }" : "=r"(same));
    out[14] = __reduce_add_sync(FULL, same);
}

__global__ void divergent_lanes(Answers &out) {
    __shared__ int slots[THREADS];
    int i = threadIdx.x, lane = i % 32;
    if (lane % 2)
        out[0] = __shfl_xor_sync(~EVEN, i, 2) + __popc(__ballot_sync(~EVEN, lane < 8));
    else
        out[0] = __reduce_add_sync(EVEN, lane);
    // Both arms name the whole warp, and so exchange with each other.
    if (lane < 16) {
        slots[i] = 7 * i;
        out[1] = __shfl_xor_sync(FULL, 1000 + i, 16);
        __syncwarp();
        out[2] = slots[i + 16];
    } else {
        out[3] = __shfl_xor_sync(FULL, 2000 + i, 16);
        slots[i] = 9 * i;
        __syncwarp();
    }
    // One instruction, four separate meetings.
    out[4] = __reduce_max_sync(0xffu << lane / 8 * 8, lane);
    out[5] = __ballot_sync(0xffu << lane / 8 * 8, lane % 2);
    int sum = 0;
    for (unsigned mask = FULL, round = 0; mask = __ballot_sync(mask, round <= lane), round <= lane;
         round++)
        sum += __shfl_sync(mask, (int)round, 31);
    out[6] = sum;
    __syncwarp();
    if (lane % 3 == 0) {
        groups::coalesced_group active = groups::coalesced_threads();
        out[7] = active.size() * 100 + active.thread_rank();
    }
    __syncwarp();
    if (lane >= 20) return;
    out[8] = __ballot_sync(FULL, true);
}

static void test_lanes() {
    Answers *answers = launch(converged_lanes);
    EXPECT_ROW(0, i - lane + 5);
    EXPECT_ROW(1, i / 8 * 8 + i * 3 % 8);
    EXPECT_ROW(2, i % 16 < 3 ? i : i - 3);
    EXPECT_ROW(3, (long long)(lane < 27 ? i + 5 : i) << 33);
    EXPECT_ROW(4, 2 * (i & 4 ? i ^ 6 : i));
    EXPECT_ROW(5, (4 << i / 32) - 1);
    EXPECT_ROW(6, i < 32 ? 6 : i < 64 ? 3 : 4);
    EXPECT_ROW(7, 0x11111111u << i % 4);
    EXPECT_ROW(8, i / 32 == 1 ? 0 : FULL);
    EXPECT_ROW(9, i / 32 != 1);
    EXPECT_ROW(10, 32 * (i - lane) + 496);
    EXPECT_ROW(11, 9 - (i - lane));
    EXPECT_ROW(12, i < 32 ? 40u : i < 64 ? FULL : 40u - 64);
    EXPECT_ROW(13, FULL - 31 - 2 * (i - lane));
    EXPECT_ROW(14, 1);
    answers = launch(divergent_lanes);
    EXPECT_ROW(0, lane % 2 ? (i ^ 2) + 4 : 240);
    EXPECT_ROW(1, lane < 16 ? 2016 + i : 0);
    EXPECT_ROW(2, lane < 16 ? 9 * (i + 16) : 0);
    EXPECT_ROW(3, lane < 16 ? 0 : 984 + i);
    EXPECT_ROW(4, lane | 7);
    EXPECT_ROW(5, 0xaau << lane / 8 * 8);
    EXPECT_ROW(6, lane * (lane + 1) / 2);
    EXPECT_ROW(7, lane % 3 ? 0 : 1100 + lane / 3);
    EXPECT_ROW(8, lane < 20 ? 0xfffff : 0);
}

int main() {
    test_barriers();
    test_lanes();
    return verdict();
}
