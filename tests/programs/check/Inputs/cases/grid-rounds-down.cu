// expect: unwritten-output
// The block count comes from an integer division that rounds down, so the last 104 results are
// never written.
#include <cstdio>
#include <vector>

__host__ __device__ int digitSum(int value) {
    int sum = 0;
    for (; value > 0; value /= 10) sum += value % 10;
    return sum;
}

__global__ void digitSums(int *sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sums[i] = digitSum(i);
}

int main() {
    const int n = 1000, threads = 128;
    int *dSums;
    cudaMalloc(&dSums, n * sizeof(int));

#ifdef FIXED
    digitSums<<<(n + threads - 1) / threads, threads>>>(dSums, n);
#else
    digitSums<<<n / threads, threads>>>(dSums, n); // FAULT
#endif

    std::vector<int> sums(n);
    cudaMemcpy(sums.data(), dSums, n * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dSums);

    bool ok = true;
    for (int i = 0; i < n; i++) ok &= sums[i] == digitSum(i);
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
