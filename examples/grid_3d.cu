// Fills a volume from a three-dimensional grid: each cell gets its squared distance from the
// centre.
//
//     heddle run examples/grid_3d.cu
//
// No side of the volume is a multiple of the block's, so the kernel guards all three.
#include "check.h"

#include <vector>

#define WIDTH 100
#define HEIGHT 50
#define DEPTH 30

// Compiled for both processors, so that the host can check the kernel.
__host__ __device__ int squared_distance(int x, int y, int z) {
    int dx = x - WIDTH / 2, dy = y - HEIGHT / 2, dz = z - DEPTH / 2;
    return dx * dx + dy * dy + dz * dz;
}

__global__ void fill(int *volume) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= WIDTH || y >= HEIGHT || z >= DEPTH) return;
    // Skip z whole planes, then y whole rows, then x cells.
    volume[(z * HEIGHT + y) * WIDTH + x] = squared_distance(x, y, z);
}

int main() {
    std::vector<int> volume(WIDTH * HEIGHT * DEPTH);
    const size_t bytes = volume.size() * sizeof(int);
    int *device_volume;
    CHECK(cudaMalloc(&device_volume, bytes));

    dim3 block(8, 8, 4); // the limit of 1024 threads is on the product
    dim3 grid((WIDTH + block.x - 1) / block.x, (HEIGHT + block.y - 1) / block.y,
              (DEPTH + block.z - 1) / block.z);
    fill<<<grid, block>>>(device_volume);
    CHECK(cudaGetLastError());

    CHECK(cudaMemcpy(volume.data(), device_volume, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_volume));

    int wrong = 0, cell = 0;
    for (int z = 0; z < DEPTH; z++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) wrong += volume[cell++] != squared_distance(x, y, z);
    printf("filled %dx%dx%d cells in a %ux%ux%u grid of %ux%ux%u blocks: %d wrong\n", WIDTH, HEIGHT,
           DEPTH, grid.x, grid.y, grid.z, block.x, block.y, block.z, wrong);
    return wrong != 0;
}
