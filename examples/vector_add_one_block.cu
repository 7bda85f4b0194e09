// Adds two vectors with one thread for each element, all in one block.
//
//     heddle run examples/vector_add_one_block.cu
//     heddle run examples/vector_add_one_block.cu -D N=2048
//
// The second fails: a block holds at most 1024 threads. vector_add.cu shows the way out.
#include "check.h"

#include <vector>

#define N 256

// Every thread runs this function. threadIdx.x tells each which element is its own.
__global__ void add(const float *left, const float *right, float *sum) {
    int i = threadIdx.x;
    sum[i] = left[i] + right[i];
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

    add<<<1, N>>>(device_left, device_right, device_sum); // one block of N threads
    CHECK(cudaGetLastError()); // a launch returns nothing: ask whether it was accepted

    // This copy waits for the kernel to finish.
    CHECK(cudaMemcpy(sum.data(), device_sum, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_left));
    CHECK(cudaFree(device_right));
    CHECK(cudaFree(device_sum));

    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += sum[i] != left[i] + right[i];
    printf("added %d elements in one block: %d wrong\n", N, wrong);
    return wrong != 0;
}
