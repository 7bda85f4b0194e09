// Brightens a 640x480 image, with a mistake in its index. docs/tutorial.md finds and mends it.
//
//     heddle check examples/tutorial/brighten.cu
#include "../check.h"

#define WIDTH 640
#define HEIGHT 480
#define PIXEL (x * WIDTH + y)

__global__ void brighten(float *image) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < WIDTH && y < HEIGHT) image[PIXEL] += 0.25f;
}

int main() {
    const size_t bytes = sizeof(float) * WIDTH * HEIGHT;
    float *image;
    CHECK(cudaMalloc(&image, bytes));
    CHECK(cudaMemset(image, 0, bytes));

    dim3 block(16, 16);
    dim3 grid((WIDTH + block.x - 1) / block.x, (HEIGHT + block.y - 1) / block.y);
    brighten<<<grid, block>>>(image);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(image));
}
