// Adds two vectors of any length, with one thread for each element and as many blocks as it takes.
//
//     heddle run examples/vector_add.cu
//     heddle compare examples/vector_add.cu --sweep N=256,65536,16777216
#include "check.h"

#include <vector>

#define N 1000000
#define THREADS 256

__global__ void add(const float *left, const float *right, float *sum, int count) {
    // The threads of all earlier blocks, plus the place of this one in its own block.
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // The last block may reach past the end.
    if (i < count) sum[i] = left[i] + right[i];
}

int main() {
    std::vector<float> left(N), right(N), sum(N);
    for (int i = 0; i < N; i++) {
        left[i] = i % 1000;
        right[i] = 0.5f * (i % 7);
    }

    // The GPU has memory of its own: allocate there, and copy the inputs in.
    const size_t bytes = N * sizeof(float);
    float *device_left, *device_right, *device_sum;
    CHECK(cudaMalloc(&device_left, bytes));
    CHECK(cudaMalloc(&device_right, bytes));
    CHECK(cudaMalloc(&device_sum, bytes));
    CHECK(cudaMemcpy(device_left, left.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(device_right, right.data(), bytes, cudaMemcpyHostToDevice));

    const int blocks = (N + THREADS - 1) / THREADS; // rounded up, to cover every element
    add<<<blocks, THREADS>>>(device_left, device_right, device_sum, N);
    CHECK(cudaGetLastError()); // a launch returns nothing: ask whether it was accepted

    // This copy waits for the kernel to finish.
    CHECK(cudaMemcpy(sum.data(), device_sum, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_left));
    CHECK(cudaFree(device_right));
    CHECK(cudaFree(device_sum));

    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += sum[i] != left[i] + right[i];
    printf("added %d elements in %d blocks of %d threads: %d wrong\n", N, blocks, THREADS, wrong);
    return wrong != 0;
}
