// expect: clean
// Blocks publish partial sums with a fence and an atomic ticket, and only the last block to arrive
// reads them.
#include <cstdio>

constexpr int BLOCKS = 16, THREADS = 64;

__global__ void sumOfSquares(volatile int *partials, unsigned *tickets, int *total) {
    __shared__ int sums[THREADS];
    __shared__ bool last;
    int t = threadIdx.x, i = blockIdx.x * THREADS + t;
    sums[t] = i * i;
    __syncthreads();
    for (int step = THREADS / 2; step > 0; step /= 2) {
        if (t < step) sums[t] += sums[t + step];
        __syncthreads();
    }
    if (t == 0) {
        partials[blockIdx.x] = sums[0];
        __threadfence();
        last = atomicAdd(tickets, 1u) == BLOCKS - 1;
        __threadfence();
    }
    __syncthreads();
    if (last && t < BLOCKS) atomicAdd(total, partials[t]);
}

int main() {
    int *dPartials, *dTotal, total = 0, expected = 0;
    unsigned *dTickets;
    cudaMalloc(&dPartials, BLOCKS * sizeof(int));
    cudaMalloc(&dTotal, sizeof(int));
    cudaMalloc(&dTickets, sizeof(unsigned));
    cudaMemset(dTotal, 0, sizeof(int));
    cudaMemset(dTickets, 0, sizeof(unsigned));

    sumOfSquares<<<BLOCKS, THREADS>>>(dPartials, dTickets, dTotal);

    cudaMemcpy(&total, dTotal, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dPartials);
    cudaFree(dTotal);
    cudaFree(dTickets);

    for (int i = 0; i < BLOCKS * THREADS; i++) expected += i * i;
    bool ok = total == expected;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
