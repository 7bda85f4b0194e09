// A remedy is given only where the evidence supports it, and right programs get no error.
// RUN: exits 1 heddle check --json %t.json --coverage %t.info %s 2>&1 | FileCheck %s
// RUN: expect-findings %s %t.json
#include <initializer_list>

// CHECK: help: threads update one element: use an atomic
__global__ void histogram(int *bins) {
    bins[threadIdx.x * 7 % 13]++; // error: global-race
}

// CHECK: help: that is one past the last
__global__ void offByOne(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = i; // error: out-of-bounds
}

// CHECK: uses element {{[0-9]+}} of in, which was never written
// CHECK: help: cudaMemset counts bytes
__global__ void throughTile(const int *in, int *out) {
    __shared__ int tile[256];
    tile[threadIdx.x] = in[threadIdx.x]; // error: uninitialized-read
    __syncthreads();
    out[threadIdx.x] = 3 * tile[255 - threadIdx.x];
}

// CHECK: in reusesSlot<<<1, 128>>>
__global__ void reusesSlot(int *out) {
    __shared__ int slot;
    if (threadIdx.x == 0) slot = 7;
    __syncthreads();
    out[threadIdx.x] = slot;
    if (threadIdx.x == 0) slot = out[0] + 1; // error: shared-race
    __syncthreads();
    out[threadIdx.x] += slot;
}

__global__ void barrierInBranch(int *out) {
    __shared__ int sums[128];
    sums[threadIdx.x] = 1;
    __syncthreads();
    for (int d = 64; d >= 32; d /= 2) {
        if (threadIdx.x >= d) continue;
        sums[threadIdx.x] += sums[threadIdx.x + d];
        __syncthreads(); // warning: barrier-divergence
    }
    if (threadIdx.x == 0) *out = sums[0];
}

__global__ void readFeedsShuffle(int *out) {
    __shared__ int row[32];
    row[threadIdx.x] = threadIdx.x;
    __syncwarp();
    row[threadIdx.x] = __shfl_xor_sync(~0u, row[(threadIdx.x + 1) % 32], 1);
    __syncwarp();
    out[threadIdx.x] = row[31 - threadIdx.x];
    // RUN: grep -x 'DA:%(line-1),32' %t.info && grep -x 'DA:%(line+3),0' %t.info
    if (gridDim.x > 1)
        // Never runs.
        atomicAdd(out, 1);
}

__global__ void pairSums(const int *in, int *out) {
    out[threadIdx.x] = in[2 * threadIdx.x] + in[2 * threadIdx.x + 1];
}

int *allocate(size_t cleared) {
    int *memory;
    cudaMalloc(&memory, 256 * sizeof(int)); // warning: leak
    cudaMemset(memory, 0, cleared);
    return memory;
}

int main() {
    int *roomy = allocate(0), copy[256];
    histogram<<<1, 64>>>(allocate(1024));
    offByOne<<<4, 256>>>(allocate(0), 256);
    throughTile<<<1, 256>>>(allocate(256), allocate(0));
    for (int threads : {32, 128}) reusesSlot<<<1, threads>>>(allocate(0));
    barrierInBranch<<<1, 128>>>(allocate(0));
    readFeedsShuffle<<<1, 32>>>(allocate(0));
    pairSums<<<1, 128>>>(allocate(1024), roomy); // warning: unwritten-output
    cudaMemcpy(copy, roomy, sizeof copy, cudaMemcpyDeviceToHost);
}
