// expect: shared-race
// No barrier ends the loop body, so a fast thread refills the tile while others are still reading
// it.
#include <cstdio>
#include <vector>

constexpr int TILE = 64;

__global__ void rankKeys(const int *keys, int *ranks, int n) {
    __shared__ int tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    int mine = keys[i], smaller = 0;
    for (int base = 0; base < n; base += TILE) {
        tile[threadIdx.x] = keys[base + threadIdx.x]; // FAULT
        __syncthreads();
        for (int k = 0; k < TILE; k++) smaller += tile[k] < mine;
#ifdef FIXED
        __syncthreads();
#endif
    }
    ranks[i] = smaller;
}

int main() {
    const int n = 4 * TILE;
    std::vector<int> keys(n), ranks(n);
    for (int i = 0; i < n; i++) keys[i] = i * 37 % n; // a permutation, so each key is its own rank
    int *dKeys, *dRanks;
    cudaMalloc(&dKeys, n * sizeof(int));
    cudaMalloc(&dRanks, n * sizeof(int));
    cudaMemcpy(dKeys, keys.data(), n * sizeof(int), cudaMemcpyHostToDevice);

    rankKeys<<<n / TILE, TILE>>>(dKeys, dRanks, n);

    cudaMemcpy(ranks.data(), dRanks, n * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(dKeys);
    cudaFree(dRanks);

    bool ok = ranks == keys;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
