// Times the kernels of the set given with -I through the CUDA runtime.
#include "dialect.h"
#include <kernels.cuh>

#include "measure.h"
#include <cstdlib>

static const void *const kernels[] = {
#define LAUNCH(name, ...) (const void *)name,
#include <launches.def>
};
static void *buffers[ARRAYS];

static void check(cudaError_t error, const char *what) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(error));
    exit(1);
}

static void upload(int array) {
    check(
        cudaMemcpy(buffers[array], arrays[array].data, arrays[array].size, cudaMemcpyHostToDevice),
        "upload");
}

static void download(int array) {
    check(
        cudaMemcpy(arrays[array].data, buffers[array], arrays[array].size, cudaMemcpyDeviceToHost),
        "download");
}

static void run(size_t launch) {
    Launch l = launches[launch];
    void *arguments[ARRAYS + 1];
    for (int array = 0; array < ARRAYS; array++) arguments[array] = &buffers[array];
    arguments[ARRAYS] = &l.n;
    dim3 grid(l.grid[0], l.grid[1]), block(l.block[0], l.block[1]);
    check(cudaLaunchKernel(kernels[launch], grid, block, arguments, 0, nullptr), l.name);
    check(cudaDeviceSynchronize(), l.name);
}

int main(int argc, char **argv) {
    for (int array = 0; array < ARRAYS; array++)
        check(cudaMalloc(&buffers[array], arrays[array].size), "cudaMalloc");
    measure(argc, argv);
}
