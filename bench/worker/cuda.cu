// Runs a job through the CUDA runtime: under Heddle, or on a GPU.
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
#include "worker/backend.h"
}

#include "kernels/dialect.h"

#include "kernels/arithmetic.cuh"
#include "kernels/chain.cuh"
#include "kernels/cooperative.cuh"
#include "kernels/irregular.cuh"
#include "kernels/matrices.cuh"
#include "kernels/stencils.cuh"
#include "kernels/streaming.cuh"
#include "kernels/tiny.cuh"

static const void *kernel;
static void *buffers[MOST_BUFFERS];
static void *arguments[MOST_BUFFERS + MOST_SCALARS];

static void require(cudaError_t status, const char *step) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s: %s\n", step, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

static void copy_in(const job *job, int index) {
    buffer host = job->buffers[index];
    require(cudaMemcpy(buffers[index], host.data, host.bytes, cudaMemcpyHostToDevice), "copy in");
}

const char *backend_open(const job *job) {
    static cudaDeviceProp properties;
    require(cudaGetDeviceProperties(&properties, 0), "find the device");
    for (int i = 0; i < job->buffer_count; i++) {
        require(cudaMalloc(&buffers[i], job->buffers[i].bytes), "allocate");
        copy_in(job, i);
    }
    return properties.name;
}

void backend_build(const workload *workload, job *job) {
#define WORKLOAD(function, ...)                                                                    \
    if (strcmp(workload->name, #function) == 0) kernel = (const void *)function;
#include "kernels/workloads.def"
    for (int i = 0; i < job->buffer_count; i++) arguments[i] = &buffers[i];
    for (int i = 0; i < job->scalar_count; i++) arguments[job->buffer_count + i] = &job->scalars[i];
}

void backend_launch(const job *job) {
    dim3 grid(job->grid[0], job->grid[1], job->grid[2]);
    dim3 block(job->block[0], job->block[1], job->block[2]);
    require(cudaLaunchKernel(kernel, grid, block, arguments), "launch");
    require(cudaDeviceSynchronize(), "run");
}

void backend_write_output(const job *job) {
    copy_in(job, job->buffer_count - 1);
}

void backend_read_output(const job *job) {
    buffer host = job_output(job);
    require(
        cudaMemcpy(host.data, buffers[job->buffer_count - 1], host.bytes, cudaMemcpyDeviceToHost),
        "copy out");
}

void backend_close(const job *job) {
    for (int i = 0; i < job->buffer_count; i++) require(cudaFree(buffers[i]), "free");
}
