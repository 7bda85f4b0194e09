// expect: out-of-bounds
// The kernel uses an extern shared array but the launch omits the third argument, so the array has
// no bytes.
#include <cstdio>
#include <vector>

__global__ void rotateRows(int *rows, int by) {
    extern __shared__ int staged[];
    int *row = rows + blockIdx.x * blockDim.x;
    staged[threadIdx.x] = row[threadIdx.x]; // FAULT
    __syncthreads();
    row[threadIdx.x] = staged[(threadIdx.x + by) % blockDim.x];
}

int main() {
    const int height = 4, width = 256, by = 5, n = height * width;
    std::vector<int> rows(n);
    for (int i = 0; i < n; i++) rows[i] = i;
    int *dRows;
    cudaMalloc(&dRows, n * sizeof(int));
    cudaMemcpy(dRows, rows.data(), n * sizeof(int), cudaMemcpyHostToDevice);

#ifdef FIXED
    rotateRows<<<height, width, width * sizeof(int)>>>(dRows, by);
#else
    rotateRows<<<height, width>>>(dRows, by);
#endif

    cudaMemcpy(rows.data(), dRows, n * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dRows);

    bool ok = true;
    for (int i = 0; i < n; i++) ok &= rows[i] == i / width * width + (i + by) % width;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
