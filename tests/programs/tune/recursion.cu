// Recursion makes loops with several entries. Threads that a guard turns away never reach them.
// RUN: heddle tune --estimate --json %t.json %s
// RUN: jq -e '.launches[0].candidates | all(.grid[0] * .block[0] >= 1000)' %t.json
// RUN: jq -e '.launches[0].candidates | any(.grid[0] * .block[0] == 1024)' %t.json
__device__ __noinline__ int black(int n);

__device__ __noinline__ int white(int n) {
    return n < 2 ? 1 : black(n - 1) * black(n - 2) + 1;
}

__device__ __noinline__ int black(int n) {
    return n < 2 ? 2 : white(n - 1) * white(n - 2) + 3;
}

__global__ void count(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] = i % 3 ? white(i % 5) : black(i % 4);
}

int main() {
    int *out;
    cudaMalloc(&out, 1000 * sizeof *out);
    count<<<11, 100>>>(out, 1000);
    return cudaFree(out);
}
