// Barriers with a count stay in the fast tier where the warps at one instruction meet that count.
// RUN: run-fast --may-fall-back two_places %s | FileCheck %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast --may-fall-back two_places %s | FileCheck %s %}
// RUN: HEDDLE_FORM=general heddle run %s | FileCheck %s
// CHECK: all passed
// RUN: HEDDLE_FORM=fast heddle run %s -- short 2>&1 | FileCheck %s --check-prefix=SHORT
// SHORT: deadlock
// RUN: HEDDLE_FORM=fast heddle run %s -- unknown 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: names barrier 16
#include "testing.cuh"

enum { THREADS = 192, BLOCKS = 3 };

__device__ void meet(unsigned number, unsigned count) {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(count) : "memory");
}

// Each team reverses its values, once more than the team before it. The rest wait for the block.
__global__ void teams(int *out, unsigned size, unsigned count, unsigned playing, unsigned first) {
    __shared__ int slots[THREADS];
    unsigned i = threadIdx.x, team = i / size;
    int value = (int)i;
    for (unsigned turn = 0; i < playing && turn <= team; turn++) {
        slots[i] = value;
        meet(first + team, count);
        value = slots[team * size + size - 1 - i % size] + 1000;
        meet(first + team, count);
    }
    __syncthreads();
    out[blockIdx.x * THREADS + i] = value;
}

static void test_teams(int size, int playing) {
    int *out = managed<int>(BLOCKS * THREADS);
    teams<<<BLOCKS, THREADS>>>(out, size, size, playing, 1);
    FINISH_LAUNCHES();
    for (int i = 0; i < BLOCKS * THREADS; i++) {
        int thread = i % THREADS, turns = thread < playing ? thread / size + 1 : 0;
        int source = turns % 2 ? thread / size * size + size - 1 - thread % size : thread;
        EXPECT_EQUAL(out[i], source + 1000 * turns, i);
    }
}

__global__ void halves(int *out) {
    __shared__ int slots[128];
    slots[threadIdx.x] = (int)threadIdx.x;
    meet(1 + threadIdx.x / 64, 64);
    out[threadIdx.x] = slots[threadIdx.x ^ 63];
}

__global__ void two_places(int *out) {
    __shared__ int slots[128];
    if (threadIdx.x < 64) {
        slots[threadIdx.x] = 1;
        asm volatile("bar.sync 1, 128; // low" ::: "memory");
        out[threadIdx.x] = slots[threadIdx.x + 64];
    } else {
        slots[threadIdx.x] = 2;
        asm volatile("bar.sync 1, 128; // high" ::: "memory");
        out[threadIdx.x] = slots[threadIdx.x - 64];
    }
}

int main(int count, char **arguments) {
    int *out = managed<int>(BLOCKS * THREADS);
    if (count > 1) {
        bool is_short = strcmp(arguments[1], "short") == 0;
        teams<<<1, THREADS>>>(out, 64, is_short ? 96 : 64, 64, is_short ? 1 : 16);
        return cudaDeviceSynchronize() == cudaSuccess;
    }
    test_teams(THREADS, THREADS);
    test_teams(96, THREADS);
    test_teams(32, 160);
    halves<<<1, 128>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 128, out[i], i ^ 63);
    two_places<<<1, 128>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 128, out[i], i < 64 ? 2 : 1);
    return verdict();
}
