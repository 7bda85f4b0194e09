// expect: out-of-bounds
// The grid is rounded up to whole blocks but the kernel has no guard, so 24 spare threads write
// past the end.
#include <cstdio>
#include <vector>

__global__ void triangularNumbers(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
    if (i >= n) return;
#endif
    out[i] = i * (i + 1) / 2; // FAULT
}

int main() {
    const int n = 1000, threads = 256;
    int *dOut;
    cudaMalloc(&dOut, n * sizeof(int));

    triangularNumbers<<<(n + threads - 1) / threads, threads>>>(dOut, n);

    std::vector<int> out(n);
    cudaMemcpy(out.data(), dOut, n * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dOut);

    bool ok = true;
    for (int i = 0, sum = 0; i < n; i++) {
        sum += i;
        ok &= out[i] == sum;
    }
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
