// What the APIs call for launches. Each does as CUDA's function of that name.
#pragma once

#include "runtime/launch/launch.h"

// launch.c
cuda_status runtime_launch(struct call *call, struct launch_request request, cudaStream_t handle);
cuda_status runtime_launch_with(struct call *call, struct launch_request request,
                                cudaStream_t stream, const cudaLaunchAttribute *attributes,
                                unsigned count);
