// What the programs of the corpus share: inputs that no kernel changes, an output, and LAUNCH.
// A program launches each kernel in each shape as many times as its first argument says.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_fp16.h>

#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define Z ((int)(blockIdx.z * blockDim.z + threadIdx.z))
#define THREADS ((int)(gridDim.x * blockDim.x))
#define ALL 0xffffffffU

constexpr int K = 1 << 10, M = 1 << 20;
constexpr size_t ARRAY_BYTES = 64 * M;

__host__ __device__ inline unsigned mix(unsigned value) {
    value = (value ^ value >> 16) * 0x7feb352dU;
    value = (value ^ value >> 15) * 0x846ca68bU;
    return value ^ value >> 16;
}

template <class T> __global__ void fill(T *array, unsigned seed, float scale) {
    array[X] = T((float)(mix(X + seed) >> 8) * scale);
}

// Numbers below `limit`.
template <class T> const T *random_array(unsigned seed, float limit = 1) {
    T *array;
    cudaMalloc(&array, ARRAY_BYTES);
    fill<<<ARRAY_BYTES / sizeof(T) / 256, 256>>>(array, seed << 26, limit / (1 << 24));
    return array;
}

static int repeats = 1;
static const float *a, *b;   // from 0 to 1
static const unsigned *keys; // of 24 bits
static float *out;

template <class T> T *as(void *array) {
    return static_cast<T *>(array);
}

template <class T> const T *as(const void *array) {
    return static_cast<const T *>(array);
}

inline int cover(int size, unsigned block) {
    return (size + (int)block - 1) / (int)block;
}

inline dim3 cover(int width, int height, dim3 block) {
    return dim3(cover(width, block.x), cover(height, block.y));
}

#define LAUNCH(kernel, grid, block, ...)                                                           \
    for (int repeat = 0; repeat < repeats; repeat++) kernel<<<grid, block>>>(__VA_ARGS__)

void launch_all();

int main(int argc, char **argv) {
    if (argc > 1) repeats = atoi(argv[1]);
    a = random_array<float>(1);
    b = random_array<float>(2);
    keys = random_array<unsigned>(3, 1 << 24);
    cudaMalloc(&out, ARRAY_BYTES);
    cudaMemset(out, 0, ARRAY_BYTES);
    launch_all();
    cudaDeviceSynchronize();
    cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return error != cudaSuccess;
}
