// Barriers and masks. A deadlock or an abort ends all use of CUDA, so each has its own run.
// RUN: nvcc -arch=compute_90 -cudart shared -lineinfo -g %s -o %t
// RUN: exits 1 heddle check --json %t.json %t
// RUN: expect-findings %s %t.json
// RUN: try() { exits 1 heddle check --json %t.json %t $1 2>&1 && expect-findings %s %t.json $1; }
// RUN: (try masks && try barrier && try named && try spin && try assert) > %t.log
// RUN: FileCheck %s < %t.log
#include "Inputs/arrays.cuh"

#include <cassert>
#include <cooperative_groups.h>

__global__ void bothArms(int *out) {
    if (threadIdx.x < 32) {
        out[threadIdx.x] = 1;
        __syncthreads(); // warning: barrier-divergence
        out[threadIdx.x] += 2;
    } else {
        atomicAdd(&out[threadIdx.x], 1);
        BARRIER("bar.sync 0; // another");
    }
}

__global__ void unevenLoop(int *out, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        out[i] = i;
        __syncthreads(); // error: barrier-divergence
    }
    out[threadIdx.x] += 1;
    __syncthreads();
}

__global__ void groupInBranch(int *out) {
    auto block = cooperative_groups::this_thread_block();
    if (threadIdx.x < 32) block.sync(); // error: barrier-divergence
    out[threadIdx.x] = 1;
    block.sync();
}

__device__ void step(int *out) {
    atomicAdd(out, 1);
    __syncthreads(); // error: barrier-divergence
}
__global__ void helperInBranch(int *out) {
    if (threadIdx.x < 32) step(out);
    step(out + 1);
}

__global__ void branchesAround(int *out) {
    if (threadIdx.x < 32) __syncthreads(); // warning: barrier-divergence
    out[threadIdx.x] = 1;
}

__global__ void fullMaskInBranch(int *out) {
    unsigned votes = 0;
    if (threadIdx.x < 10) votes = __ballot_sync(~0u, out[threadIdx.x] == 0); // error: warp-sync
    out[threadIdx.x] = votes;
}

__global__ void partialWarp(int *out) {
    out[threadIdx.x] = __shfl_xor_sync(~0u, (int)threadIdx.x, 16); // error: warp-sync
}

__global__ void outsideOwnMask(int *out) {
    out[threadIdx.x] = __any_sync(0xffff, out[threadIdx.x]); // error: warp-sync
}

// CHECK: warp 0 deadlocks: __syncwarp with the mask 0xffffffff waits for lanes 16 to 31
// CHECK: lane 16 waits here, at a vote
__global__ void differentCalls(int *out) {
    if (threadIdx.x < 16)
        __syncwarp(); // masks-error: warp-sync
    else
        out[threadIdx.x] = __any_sync(~0u, out[0]);
}

// CHECK: a shuffle with the mask 0xffffffff waits for lanes 8 to 31
// CHECK: lane 8 waits here, at a barrier
__global__ void shuffleBeforeBarrier(int *out) {
    int value = threadIdx.x;
    if (threadIdx.x < 8) value = __shfl_sync(~0u, value, 0); // barrier-error: warp-sync
    __syncthreads();
    out[threadIdx.x] = value;
}

// CHECK: a block deadlocks: 32 of its 64 threads wait here
__global__ void namedBarriers() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;"); // named-error: barrier-divergence
    else
        asm volatile("bar.sync 2, 64;");
}

// CHECK: deadlocks: thread 1 polls lock, which no running thread changes
__global__ void keepsLock(int *lock) {
    while (atomicCAS(lock, 0, 1)) continue; // spin-error: barrier-divergence
    if (threadIdx.x) atomicExch(lock, 0);
}

__global__ void asserts(int limit) {
    assert(threadIdx.x < limit); // assert-error: kernel-abort
}

int main(int count, char **arguments) {
    Zeros<int> out(128);
    if (count == 1) {
        bothArms<<<1, 64>>>(out);
        unevenLoop<<<1, 64>>>(out, 96);
        groupInBranch<<<1, 64>>>(out);
        helperInBranch<<<1, 64>>>(out);
        branchesAround<<<1, 64>>>(out);
        fullMaskInBranch<<<1, 32>>>(out);
        partialWarp<<<1, 20>>>(out);
        outsideOwnMask<<<1, 32>>>(out);
        return 0;
    }
    if (!strcmp(arguments[1], "masks")) differentCalls<<<1, 32>>>(out);
    if (!strcmp(arguments[1], "barrier")) shuffleBeforeBarrier<<<1, 32>>>(out);
    if (!strcmp(arguments[1], "named")) namedBarriers<<<300, 64>>>();
    if (!strcmp(arguments[1], "spin")) keepsLock<<<1, 2>>>(out);
    if (!strcmp(arguments[1], "assert")) asserts<<<300, 64>>>(40);
}
