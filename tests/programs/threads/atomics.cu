// Atomics lose no update, and threads that wait for each other through memory all make progress.
// DEFINE: %{falling} = contend,relay_in_block
// RUN: HEDDLE_FORM=general heddle run --threads 1 %s
// RUN: HEDDLE_FORM=general heddle run --threads 3 %s
// RUN: run-fast --may-fall-back %{falling} --threads 1 %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast --may-fall-back %{falling} --threads 1 %s %}
// RUN: run-fast --may-fall-back %{falling} --threads 3 %s
#include "testing.cuh"

#include <cooperative_groups.h>

static const int BLOCKS = 12, THREADS = 80, TOTAL = BLOCKS * THREADS;

struct Totals {
    int sum, least, most, bins[7];
    unsigned any, all, parity, up, down, tickets, taken[TOTAL], swapped, swapped_out;
    unsigned long long wide, product;
    unsigned short narrow[2];
    float single;
    double twice;
};

__global__ void update(Totals *totals) {
    __shared__ int bins[7];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 7) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[i % 7], 1);
    if (i % 2) atomicSub(&totals->sum, i);
    atomicMin(&totals->least, 100 - i);
    atomicMax(&totals->most, i - 100);
    atomicOr(&totals->any, 1u << i % 20);
    atomicAnd(&totals->all, ~(1u << i % 20));
    atomicXor(&totals->parity, scramble(i));
    atomicInc(&totals->up, 99);
    atomicDec(&totals->down, 99);
    totals->taken[atomicAdd(&totals->tickets, 1)]++;
    atomicAdd(&totals->swapped_out, atomicExch(&totals->swapped, i));
    atomicAdd(&totals->wide, 1ull << 31);
    atomicAdd(&totals->single, 0.5f);
    atomicAdd(&totals->twice, i * 0.25);
    for (unsigned long long seen = 0, old;
         (old = atomicCAS(&totals->product, seen, seen * 3)) != seen;)
        seen = old;
    for (unsigned short seen = 0, old;
         (old = atomicCAS(&totals->narrow[i % 2], seen, seen + 1)) != seen;)
        seen = old;
    __syncthreads();
    if (threadIdx.x < 7) atomicAdd(&totals->bins[threadIdx.x], bins[threadIdx.x]);
}

static void test_updates() {
    Totals *totals = managed<Totals>(1);
    totals->all = ~0u;
    totals->product = 1;
    update<<<BLOCKS, THREADS>>>(totals);
    FINISH_LAUNCHES();
    unsigned parity = 0;
    unsigned long long product = 1;
    for (int i = 0; i < TOTAL; i++) parity ^= scramble(i), product *= 3;
    EXPECT_EQUAL(totals->sum, -TOTAL * TOTAL / 4, 0);
    EXPECT_EQUAL(totals->least, 101 - TOTAL, 0);
    EXPECT_EQUAL(totals->most, TOTAL - 101, 0);
    EXPECT_EQUAL(totals->any, 0xfffff, 0);
    EXPECT_EQUAL(totals->all, 0xfff00000, 0);
    EXPECT_EQUAL(totals->parity, parity, 0);
    EXPECT_EQUAL(totals->up, TOTAL % 100, 0);
    EXPECT_EQUAL(totals->down, 100 - TOTAL % 100, 0);
    EXPECT_EQUAL(totals->swapped + totals->swapped_out, TOTAL * (TOTAL - 1) / 2, 0);
    EXPECT_EQUAL(totals->wide, (long long)TOTAL << 31, 0);
    EXPECT_EQUAL(totals->product, product, 0);
    EXPECT_EQUAL(totals->single * 2, TOTAL, 0);
    EXPECT_EQUAL(totals->twice * 8, TOTAL * (TOTAL - 1), 0);
    EXPECT_EACH(i, 2, totals->narrow[i], TOTAL / 2);
    EXPECT_EACH(i, 7, totals->bins[i], (TOTAL + 6 - i) / 7);
    EXPECT_EACH(i, TOTAL, totals->taken[i], 1);
}

__device__ void add_under_lock(int *lock, volatile int *count, int amount) {
    while (atomicCAS(lock, 0, 1)) {
    }
    __threadfence();
    *count = *count + amount;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void contend(int *words) {
    __shared__ int lock, count;
    if (threadIdx.x == 0) lock = count = 0;
    __syncthreads();
    add_under_lock(&lock, &count, 1);
    __syncthreads();
    if (threadIdx.x % 8 == 0) add_under_lock(&words[0], &words[1], count);
}

// Each thread waits for the one after it, against the order in which lanes and warps would run.
__global__ void relay_in_block(int *out) {
    __shared__ volatile int turn;
    if (threadIdx.x == 0) turn = blockDim.x - 1;
    __syncthreads();
    while (turn != threadIdx.x) {
    }
    out[threadIdx.x] = out[threadIdx.x + 1] + 2;
    __threadfence_block();
    turn = threadIdx.x - 1;
}

// The same between blocks, which all fit on the device at once.
__global__ void relay_in_grid(volatile int *out) {
    if (threadIdx.x == 3 && blockIdx.x + 1 < gridDim.x)
        while (!out[blockIdx.x + 1]) __nanosleep(20);
    __syncthreads();
    if (threadIdx.x == 40) out[blockIdx.x] = out[blockIdx.x + 1] + 3;
}

__global__ void rotate_grid(int *values, int rounds) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        int next = values[(grid.thread_rank() + THREADS + 1) % TOTAL];
        grid.sync();
        values[grid.thread_rank()] = next;
        grid.sync();
    }
}

static void test_waiting() {
    int *words = managed<int>(2), *threads = managed<int>(THREADS + 1),
        *blocks = managed<int>(BLOCKS + 1);
    int *values = managed<int>(TOTAL), rounds = 3;
    for (int i = 0; i < TOTAL; i++) values[i] = i;
    contend<<<BLOCKS, THREADS>>>(words);
    relay_in_block<<<1, THREADS>>>(threads);
    relay_in_grid<<<BLOCKS, THREADS>>>(blocks);
    void *arguments[] = {&values, &rounds};
    SUCCEED(cudaLaunchCooperativeKernel((void *)rotate_grid, BLOCKS, THREADS, arguments));
    FINISH_LAUNCHES();
    EXPECT_EQUAL(words[1], TOTAL * THREADS / 8, 0);
    EXPECT_EACH(i, THREADS, threads[i], 2 * (THREADS - i));
    EXPECT_EACH(i, BLOCKS, blocks[i], 3 * (BLOCKS - i));
    EXPECT_EACH(i, TOTAL, values[i], (i + rounds * (THREADS + 1)) % TOTAL);
}

// Code that takes any pointer may be given the thread's own memory, and a GPU copes.
__global__ void update_anywhere(unsigned long long *words) {
    unsigned long long own[2] = {UINT32_MAX, UINT32_MAX};
    int i = threadIdx.x;
    unsigned long long old = atomicAdd(i % 3 ? &own[i % 2] : &words[i], i);
    words[i] += old + own[i % 2];
}

static void test_local_updates() {
    unsigned long long *words = managed<unsigned long long>(THREADS);
    update_anywhere<<<1, THREADS>>>(words);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, THREADS, words[i], (i % 3 ? 2LL : 1LL) * UINT32_MAX + i);
}

int main() {
    test_local_updates();
    test_updates();
    test_waiting();
    return verdict();
}
