// expect: invalid-launch
// The block size is within the device's limit but above the 128 threads promised by the kernel's
// launch bounds.
#include <cstdio>
#include <vector>

constexpr int MAX_THREADS = 128;

__host__ __device__ int cubic(int x) {
    return ((2 * x - 3) * x + 5) * x - 7;
}

__global__ void __launch_bounds__(MAX_THREADS) tabulate(int *values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = cubic(i);
}

int main() {
    const int n = 700;
    int *dValues;
    cudaMalloc(&dValues, n * sizeof(int));
    cudaMemset(dValues, 0, n * sizeof(int));

#ifdef FIXED
    const int threads = MAX_THREADS;
#else
    const int threads = 512;
#endif
    tabulate<<<(n + threads - 1) / threads, threads>>>(dValues, n); // FAULT

    std::vector<int> values(n);
    cudaMemcpy(values.data(), dValues, n * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dValues);

    bool ok = true;
    for (int i = 0; i < n; i++) ok &= values[i] == cubic(i);
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
