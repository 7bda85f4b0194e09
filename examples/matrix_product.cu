// Multiplies two square matrices through tiles in shared memory.
//
//     heddle run examples/matrix_product.cu
//     heddle tune examples/matrix_product.cu --sweep TILE=8,16,32
//
// A block computes one tile of the product. Its threads fetch a tile of each input together, one
// element each, and every element fetched is then used by TILE threads. Take either barrier out,
// and `heddle check` shows the race.
#include "check.h"

#include <vector>

#define N 250
#define TILE 16

__global__ void multiply(const float *left, const float *right, float *product, int n) {
    __shared__ float left_tile[TILE][TILE], right_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;

    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        // Threads past the edge stay to help, and fill their places with zeros.
        left_tile[y][x] = row < n && start + x < n ? left[row * n + start + x] : 0;
        right_tile[y][x] = start + y < n && column < n ? right[(start + y) * n + column] : 0;
        __syncthreads(); // both tiles are whole before anyone reads them

        for (int k = 0; k < TILE; k++) sum += left_tile[y][k] * right_tile[k][x];
        __syncthreads(); // everyone has read them before they are overwritten
    }
    if (row < n && column < n) product[row * n + column] = sum;
}

int main() {
    // Sums of small whole numbers are exact in any order, so the check below can use !=.
    std::vector<float> left(N * N), right(N * N), product(N * N);
    for (int i = 0; i < N * N; i++) {
        left[i] = i % 7 - 3;
        right[i] = i % 11 - 5;
    }

    const size_t bytes = N * N * sizeof(float);
    float *device_left, *device_right, *device_product;
    CHECK(cudaMalloc(&device_left, bytes));
    CHECK(cudaMalloc(&device_right, bytes));
    CHECK(cudaMalloc(&device_product, bytes));
    CHECK(cudaMemcpy(device_left, left.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(device_right, right.data(), bytes, cudaMemcpyHostToDevice));

    const int tiles = (N + TILE - 1) / TILE;
    multiply<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(device_left, device_right, device_product,
                                                       N);
    CHECK(cudaGetLastError());

    CHECK(cudaMemcpy(product.data(), device_product, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_left));
    CHECK(cudaFree(device_right));
    CHECK(cudaFree(device_product));

    int wrong = 0;
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) {
            float expected = 0;
            for (int k = 0; k < N; k++) expected += left[row * N + k] * right[k * N + column];
            wrong += product[row * N + column] != expected;
        }
    printf("multiplied %dx%d matrices in tiles of %dx%d: %d wrong\n", N, N, TILE, TILE, wrong);
    return wrong != 0;
}
