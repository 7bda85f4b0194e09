// A kernel with so many branches that it is cut into regions. Threads exit all along it, and keep
// a value and a pointer throughout.
// RUN: run-fast %s
#include <cassert>

enum { STEPS = 300, THREADS = 200 };

__host__ __device__ void wander(unsigned *own, unsigned value) {
    *own = 1;
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        value = value * 1664525 + step;
        if (value >> 23 == 3) return;
        if (value >> 20 & (step % 7 + 1)) own[THREADS * (step % 3)] += value;
    }
    *own ^= value;
}

__global__ void wanders(unsigned *out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    wander(out + thread, thread * 2654435761U);
}

int main() {
    static unsigned expected[3 * THREADS];
    unsigned *out;
    cudaMallocManaged(&out, sizeof expected);
    cudaMemset(out, 0, sizeof expected);
    wanders<<<2, THREADS / 2>>>(out);
    assert(cudaDeviceSynchronize() == cudaSuccess);
    for (int thread = 0; thread < THREADS; thread++)
        wander(expected + thread, thread * 2654435761U);
    for (int i = 0; i < 3 * THREADS; i++) assert(out[i] == expected[i]);
}
