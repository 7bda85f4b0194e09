// Transposes in the shape that the occupancy call would recommend.
#include "check.h"

__global__ void transpose(const int *from, int *to, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side) to[x * side + y] = from[y * side + x];
}

int main() {
    const int side = 1000;
    int *from, *to, wrong = 0;
    CHECK(cudaMallocManaged(&from, side * side * sizeof(int)));
    CHECK(cudaMallocManaged(&to, side * side * sizeof(int)));
    for (int i = 0; i < side * side; i++) from[i] = i;

    dim3 block(32, 32);
    dim3 grid((side + block.x - 1) / block.x, (side + block.y - 1) / block.y);
    for (int i = 0; i < 3; i++) {
        CHECK(cudaDeviceSynchronize());
        transpose<<<grid, block>>>(from, to, side);
    }
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < side * side; i++) wrong += to[i] != i % side * side + i / side;
    printf("%d wrong\n", wrong);
}
