// expect: barrier-divergence
// A barrier sits inside the range check, so the last warp skips it and waits at the next barrier
// instead.
#include <cstdio>
#include <vector>

constexpr int THREADS = 128;

// Keep n a multiple of 32: with whole warps on each side of the branch, a real GPU does not hang.
__global__ void mirrorAndPair(int *out, int n) {
    __shared__ int squares[THREADS], mirrored[THREADS];
    int t = threadIdx.x;
#ifdef FIXED
    if (t < n) squares[t] = t * t;
    __syncthreads();
    if (t < n) mirrored[t] = squares[n - 1 - t];
#else
    if (t < n) {
        squares[t] = t * t;
        __syncthreads(); // FAULT
        mirrored[t] = squares[n - 1 - t];
    }
#endif
    __syncthreads();
    out[t] = t < n ? mirrored[t ^ 1] : -1;
}

int main() {
    const int n = 96;
    int *dOut;
    cudaMalloc(&dOut, THREADS * sizeof(int));

    mirrorAndPair<<<1, THREADS>>>(dOut, n);

    std::vector<int> out(THREADS);
    cudaMemcpy(out.data(), dOut, THREADS * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dOut);

    bool ok = true;
    for (int t = 0; t < THREADS; t++) {
        int source = n - 1 - (t ^ 1);
        ok &= out[t] == (t < n ? source * source : -1);
    }
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
