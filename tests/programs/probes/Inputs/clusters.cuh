// The limits of clusters, and how many fit.
#pragma once

#include "probe.cuh"

__global__ void any_cluster() {}
__global__ void large_cluster() {}
__global__ void preferred_cluster() {}
__global__ void __cluster_dims__(2) fixed_cluster() {}
__global__ void __launch_bounds__(1024, 1, 2) bounded_cluster() {}

struct Clustered : cudaLaunchConfig_t {
    cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
    Clustered(unsigned blocks, unsigned grid, unsigned threads = 32, size_t shared = 0)
        : cudaLaunchConfig_t{grid, threads, shared, nullptr, &size, blocks != 0} {
        size.val.clusterDim = {blocks, 1, 1};
    }
};

static void launch_clustered(void (*kernel)(), const Clustered &configuration) {
    status(cudaLaunchKernelEx(&configuration, kernel));
}

static void note_active(void (*kernel)(), const Clustered &configuration) {
    int clusters = -1;
    if (cudaError_t error = cudaOccupancyMaxActiveClusters(&clusters, kernel, &configuration))
        status(error);
    else
        note("%d", clusters);
}

PROBE(cluster, sizes) {
    for (unsigned size : {3, 8, 9, 16}) launch_clustered(any_cluster, {size, 144});
    launch_clustered(any_cluster, {2, 3});
    cudaFuncSetAttribute(large_cluster, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    for (unsigned size : {9, 16, 17}) launch_clustered(large_cluster, {size, 9 * 16 * 17});
}

PROBE(cluster, fixed) {
    for (unsigned size : {0, 1, 2, 4}) launch_clustered(fixed_cluster, {size, 8});
    status(cudaFuncSetAttribute(fixed_cluster, cudaFuncAttributeRequiredClusterWidth, 4));
    cudaFuncAttributes all;
    cudaFuncGetAttributes(&all, fixed_cluster);
    note("%d %d %d", all.clusterDimMustBeSet, all.requiredClusterWidth, all.requiredClusterDepth);
}

PROBE(cluster, bounded) {
    for (unsigned size : {0, 2, 4}) launch_clustered(bounded_cluster, {size, 8});
}

PROBE(cluster, preferred) {
    status(cudaFuncSetAttribute(preferred_cluster, cudaFuncAttributeRequiredClusterWidth, 2));
    launch_clustered(preferred_cluster, {0, 4});
    cudaFuncSetAttribute(preferred_cluster, cudaFuncAttributeRequiredClusterHeight, 1);
    cudaFuncSetAttribute(preferred_cluster, cudaFuncAttributeRequiredClusterDepth, 1);
    for (unsigned size : {0, 2, 4}) launch_clustered(preferred_cluster, {size, 4});
    launch_clustered(preferred_cluster, {0, 3});
}

PROBE(cluster, active_alone) {
    cudaFuncSetAttribute(large_cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
    for (unsigned size = 1; size <= 17; size++)
        note_active(large_cluster, {size, size, 32, 200000});
}

PROBE(cluster, active_together) {
    for (unsigned threads : {1024, 512, 256, 128, 32})
        for (unsigned size : {1, 2, 3, 4, 8, 16}) note_active(large_cluster, {size, size, threads});
}

PROBE(cluster, active_errors) {
    note_active(any_cluster, {0, 4});
    note_active(any_cluster, {2, 3});
    note_active(any_cluster, {16, 16});
    note_active(any_cluster, {2, 2, 2048});
    note_active(fixed_cluster, {0, 4, 1024});
}

PROBE(cluster, largest) {
    for (auto kernel : {any_cluster, large_cluster, fixed_cluster, bounded_cluster}) {
        int size = -1;
        Clustered configuration(0, 6, 256);
        status(cudaOccupancyMaxPotentialClusterSize(&size, kernel, &configuration));
        note("%d", size);
    }
}
