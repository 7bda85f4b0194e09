// Races between lanes, warps and blocks. Most of these kernels give the right answer by luck.
// RUN: exits 1 heddle check --threads 1 --json %t.1.json %s 2> %t.log
// RUN: expect-findings %s %t.1.json
// RUN: FileCheck %s < %t.log
// RUN: exits 1 heddle check --threads 4 --json %t.4.json %s 2> /dev/null
// RUN: diff %t.1.json %t.4.json
#include "Inputs/arrays.cuh"

#include <cuda_pipeline.h>

// CHECK: thread 1 writes element 1 of tile and thread 0 reads it
// CHECK: __syncwarp()
__global__ void betweenLanes(int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x; // error: shared-race
    out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void syncwarpAcrossWarps(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x; // error: shared-race
    __syncwarp();
    out[threadIdx.x] = tile[threadIdx.x % 32];
}

__global__ void halfMasks(int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x; // error: shared-race
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    out[threadIdx.x] = tile[threadIdx.x ^ 16];
}

// CHECK: do not run in lockstep
__global__ void lockstep(int *out) {
    __shared__ volatile int sums[64];
    int t = threadIdx.x;
    sums[t] = t;
    __syncthreads();
    if (t < 32) {
        sums[t] += sums[t + 32]; // error: shared-race
        sums[t] += sums[t + 16];
        sums[t] += sums[t + 8];
        sums[t] += sums[t + 4];
    }
    if (t == 0) *out = sums[0];
}

// The cause is the race, not the unwritten value that the loser sees.
__global__ void readsBeforeWriter(int *out) {
    __shared__ int scale;
    if (threadIdx.x == 63) scale = out[64]; // error: shared-race
    out[threadIdx.x] = scale * 3;
}

__global__ void clearsWhileCounting(int *out) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0; // error: shared-race
    atomicAdd(&count, 1);
    __syncthreads();
    out[threadIdx.x] = count;
}

__global__ void readsWhileCounting(int *count, int *out) {
    atomicAdd(count, 1);
    if (threadIdx.x == 63) *out = *count; // error: global-race
}

// Equal values do not excuse a write against a read.
__global__ void equalValueThenRead(int *out, const int *where) {
    __shared__ int flags[2];
    flags[where[0]] = 1; // error: shared-race
    out[threadIdx.x] = flags[where[1]];
}

// The first thread's zero may land after the others' ones.
__global__ void resetThenSet(int *flag, int *other) {
    if (threadIdx.x == 0) *flag = 0; // error: global-race
    other[threadIdx.x] = other[64];
    *flag = 1;
}

// The launch passes one buffer as both.
__global__ void aliased(const int *__restrict__ in, int *__restrict__ out) {
    out[threadIdx.x] = in[threadIdx.x + 1] + 1; // error: global-race // warning: restrict-alias
}

// CHECK: thread 0 writes element 1 of words and thread 32 reads it
__global__ void secondOfVector(int *words, int2 *out) {
    if (threadIdx.x == 0) words[1] = 5; // error: global-race
    if (threadIdx.x == 32) *out = *(int2 *)words;
}

__global__ void wideOverNarrow(int *words, char *out) {
    if (threadIdx.x == 0) words[0] = 5; // error: global-race
    if (threadIdx.x == 32) *out = ((char *)words)[3];
}

// CHECK: blocks run in any order
__global__ void barrierAcrossBlocks(int *data, int *out) {
    data[GLOBAL_INDEX] = 1; // error: global-race
    __syncthreads();
    out[GLOBAL_INDEX] = data[(GLOBAL_INDEX + 64) % (gridDim.x * blockDim.x)];
}

// By the time of the last block, the first block's shadow has been packed away.
__global__ void farApart(int *data, int *out) {
    data[GLOBAL_INDEX] = 1; // error: global-race
    if (GLOBAL_INDEX == gridDim.x * blockDim.x - 1) *out = data[77];
}

__global__ void flagWithoutFence(int *data, int *flag) {
    if (blockIdx.x == 0) {
        data[0] = 1; // error: global-race
        atomicExch(flag, 1);
    } else {
        while (!atomicAdd(flag, 0)) {
        }
        data[1] = data[0];
    }
}

__global__ void fenceTooNarrow(int *data, int *flag) {
    if (blockIdx.x == 0) {
        data[0] = 1; // error: global-race
        __threadfence_block();
        atomicExch(flag, 1);
    } else {
        while (!atomicAdd(flag, 0)) {
        }
        __threadfence();
        data[1] = data[0];
    }
}

__global__ void writesAfterFence(int *data, int *flag) {
    if (blockIdx.x == 0) {
        __threadfence();
        data[0] = 1; // error: global-race
        atomicExch(flag, 1);
    } else {
        while (!atomicAdd(flag, 0)) {
        }
        __threadfence();
        data[1] = data[0];
    }
}

// CHECK: an atomic of block scope
__global__ void atomicTooNarrow(int *count) {
    atomicAdd_block(count, 1); // error: global-race
}

__global__ void writesAfterArrive(int *out) {
    __shared__ int slots[32];
    if (threadIdx.x < 32) {
        BARRIER("bar.arrive 1, 64;");
        slots[threadIdx.x] = 1; // error: shared-race
    } else {
        BARRIER("bar.sync 1, 64;");
        out[threadIdx.x] = slots[threadIdx.x - 32];
    }
}

// CHECK: is still copying to element {{[0-9]+}} of tile
__global__ void copyNotAwaited(const int *in, int *out) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
    __pipeline_commit();
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x]; // error: shared-race
    __pipeline_wait_prior(0);
}

int main() {
    Zeros<int> out(256);
    betweenLanes<<<1, 32>>>(out);
    syncwarpAcrossWarps<<<1, 64>>>(out);
    halfMasks<<<1, 32>>>(out);
    lockstep<<<1, 64>>>(out);
    readsBeforeWriter<<<1, 64>>>(out);
    clearsWhileCounting<<<1, 64>>>(out);
    readsWhileCounting<<<1, 64>>>(Zeros<int>(1), out);
    equalValueThenRead<<<1, 64>>>(out, Zeros<int>(2));
    resetThenSet<<<1, 64>>>(Zeros<int>(1), out);
    aliased<<<1, 64>>>(out, out);
    secondOfVector<<<1, 64>>>(out, Zeros<int2>(1));
    wideOverNarrow<<<1, 64>>>(out, Zeros<char>(1));
    barrierAcrossBlocks<<<100, 64>>>(Zeros<int>(6400), Zeros<int>(6400));
    farApart<<<4096, 256>>>(Zeros<int>(1 << 20), out);
    flagWithoutFence<<<2, 1>>>(out, Zeros<int>(1));
    fenceTooNarrow<<<2, 1>>>(out, Zeros<int>(1));
    writesAfterFence<<<2, 1>>>(out, Zeros<int>(1));
    atomicTooNarrow<<<2, 32>>>(out);
    writesAfterArrive<<<1, 64>>>(out);
    copyNotAwaited<<<1, 64>>>(Zeros<int>(64), out);
}
