// What CUDA's functions do is charged to the lines that call them, inlined or not.
// RUN: heddle profile %s --json %t.json 2> /dev/null
// RUN: jq -e '[.launches[].lines[] | .file | strings | endswith("library-lines.cu")] \
// RUN:   == [.launches[].lines[] | true]' %t.json
#include <cub/block/block_reduce.cuh>
#include <curand_kernel.h>

__global__ void functions(double *a) {
    __shared__ cub::BlockReduce<double, 64>::TempStorage storage;
    curandState state;
    curand_init(1, threadIdx.x, 0, &state);
    double x = 1e12 * curand_normal(&state);
    x = sin(x) + pow(fabs(x), 0.3) + tgamma(fmod(x, 3.0));
    x += cos(1e15 * x) + pow(2.5, x) + powf(x, x) + sinf(1e9F * x) + 1 / x;
    a[threadIdx.x] = cub::BlockReduce<double, 64>(storage).Sum(x);
}

int main() {
    double *a;
    cudaMalloc(&a, 64 * sizeof *a);
    functions<<<1, 64>>>(a);
    return cudaDeviceSynchronize() != cudaSuccess;
}
