// Shared memory across a cluster.
// RUN: exits 1 heddle check --json %t.json %s
// RUN: expect-findings %s %t.json
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

template <bool waitsFirst, bool waitsLast>
__device__ void rotate(int *out) {
    __shared__ int slots[64];
    cg::cluster_group cluster = cg::this_cluster();
    cluster.sync();
    slots[threadIdx.x] = blockIdx.x; // error: shared-race
    waitsFirst ? cluster.sync() : __syncthreads();
    int *next = cluster.map_shared_rank(slots, (cluster.block_rank() + 1) % 2);
    out[blockIdx.x * 64 + threadIdx.x] = next[63 - threadIdx.x]; // error: use-after-free
    if (waitsLast) cluster.sync();
}

__global__ void __cluster_dims__(2) right(int *out) {
    rotate<true, true>(out);
}

__global__ void __cluster_dims__(2) readsEarly(int *out) {
    rotate<false, true>(out);
}

__global__ void __cluster_dims__(2) exitsEarly(int *out) {
    rotate<true, false>(out);
}

int main() {
    int *out;
    cudaMalloc(&out, 4 * 64 * sizeof(int));
    right<<<4, 64>>>(out);
    readsEarly<<<4, 64>>>(out);
    exitsEarly<<<4, 64>>>(out);
    cudaFree(out);
}
