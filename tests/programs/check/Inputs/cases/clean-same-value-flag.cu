// expect: clean
// Many threads store the same 1 to a shared flag and to a global flag, and neither is read until
// they have finished.
#include <cstdio>
#include <vector>

__global__ void findDescent(const int *values, int n, int *unsorted) {
    __shared__ int seen;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) seen = 0;
    __syncthreads();
    if (i + 1 < n && values[i] > values[i + 1]) seen = 1;
    __syncthreads();
    if (seen) *unsorted = 1;
}

int main() {
    const int n = 500;
    std::vector<int> values(n);
    for (int i = 0; i < n; i++) values[i] = i % 10;
    int *dValues, *dUnsorted, unsorted = 0;
    cudaMalloc(&dValues, n * sizeof(int));
    cudaMalloc(&dUnsorted, sizeof(int));
    cudaMemcpy(dValues, values.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(dUnsorted, 0, sizeof(int));

    findDescent<<<(n + 127) / 128, 128>>>(dValues, n, dUnsorted);

    cudaMemcpy(&unsorted, dUnsorted, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dValues);
    cudaFree(dUnsorted);

    bool ok = unsorted == 1;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
