// Sums a vector in three steps: within each block through shared memory, within its last warp
// through shuffles, and across blocks with one atomic addition each.
//
//     heddle run examples/reduction.cu
//     heddle tune examples/reduction.cu --sweep THREADS=64,256,1024
#include "check.h"

#include <vector>

#define N 1000000
#define THREADS 256 // a power of two, at least 32

__global__ void sum(const int *values, int count, int *total) {
    __shared__ int partial[THREADS];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < count ? values[i] : 0;
    __syncthreads();

    // Fold the upper half onto the lower until one warp's worth is left.
    for (int half = THREADS / 2; half >= 32; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x >= 32) return;

    // The 32 lanes of a warp can read one another's registers.
    int value = partial[threadIdx.x];
    for (int half = 16; half > 0; half /= 2) value += __shfl_down_sync(0xffffffff, value, half);

    // Blocks run in any order and at the same time, so a plain += would lose sums.
    if (threadIdx.x == 0) atomicAdd(total, value);
}

int main() {
    std::vector<int> values(N);
    int expected = 0;
    for (int i = 0; i < N; i++) {
        values[i] = i % 10;
        expected += values[i];
    }

    int *device_values, *device_total;
    CHECK(cudaMalloc(&device_values, N * sizeof(int)));
    CHECK(cudaMalloc(&device_total, sizeof(int)));
    CHECK(cudaMemcpy(device_values, values.data(), N * sizeof(int), cudaMemcpyHostToDevice));
    CHECK(cudaMemset(device_total, 0, sizeof(int)));

    sum<<<(N + THREADS - 1) / THREADS, THREADS>>>(device_values, N, device_total);
    CHECK(cudaGetLastError());

    int total;
    CHECK(cudaMemcpy(&total, device_total, sizeof(int), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_values));
    CHECK(cudaFree(device_total));

    printf("summed %d elements: %d, expected %d\n", N, total, expected);
    return total != expected;
}
