// A launch without a cluster dimension makes each block a cluster. A generic thread_group holds
// cluster instructions whatever kind of group it is given.
// RUN: heddle check %s | FileCheck %s
#include <cooperative_groups.h>
#include <cstdio>

namespace cg = cooperative_groups;

__device__ __noinline__ int neighbour(const cg::thread_group &group, int *slots) {
    slots[group.thread_rank()] = group.thread_rank() + 100;
    group.sync();
    return slots[group.size() - 1 - group.thread_rank()];
}

__global__ void groups() {
    __shared__ int slots[2][64];
    cg::cluster_group cluster = cg::this_cluster();
    int in_block = neighbour(cg::this_thread_block(), slots[0]);
    int in_cluster = neighbour(cluster, slots[1]);
    unsigned y;
    asm("{ .reg .v4 .u32 id; mov.v4.u32 id, %%ctaid; mov.u32 %0, id.y; }" : "=r"(y));
    if (threadIdx.x != 1 || blockIdx.y != 2) return;
    // CHECK: 162 162, block 0 of 1, cluster 2 of 3, y 2
    printf("%d %d, block %u of %u, cluster %u of %u, y %u\n", in_block, in_cluster,
           cluster.block_rank(), cluster.num_blocks(), __clusterIdx().y,
           __clusterGridDimInClusters().y, y);
}

int main() {
    groups<<<dim3(1, 3), 64>>>();
    return cudaDeviceSynchronize();
}
