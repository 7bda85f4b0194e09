// What the APIs call for launches. Each does as CUDA's function of that name.
#pragma once

#include "runtime/launch/launch.h"

// launch.c
cuda_status runtime_launch(struct call *call, struct launch_request request, cudaStream_t handle);
cuda_status runtime_launch_with(struct call *call, struct launch_request request,
                                cudaStream_t stream, const cudaLaunchAttribute *attributes,
                                unsigned count);
cuda_status runtime_occupancy_clusters(struct call *call, int *result,
                                       struct launch_request request,
                                       const cudaLaunchAttribute *attributes, unsigned count);
cuda_status runtime_occupancy_cluster_size(struct call *call, int *result, const void *function);
