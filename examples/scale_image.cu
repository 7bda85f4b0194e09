// Scales the brightness of a 640x640 image, one thread for each pixel: a 40x40 grid of 16x16
// blocks.
//
//     heddle run examples/scale_image.cu
//     heddle profile examples/scale_image.cu
//     heddle tune examples/scale_image.cu -D SIZE=4096
#include "check.h"

#include <vector>

#define SIZE 640

__global__ void scale(const float *image, float *scaled, int width, int height, float factor) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    // Rows lie one after another in memory, so neighbours in x read neighbouring addresses.
    int pixel = row * width + column;
    scaled[pixel] = image[pixel] * factor;
}

int main() {
    const int width = SIZE, height = SIZE, pixels = width * height;
    const float factor = 0.5f;
    std::vector<float> image(pixels), scaled(pixels);
    for (int i = 0; i < pixels; i++) image[i] = i % 255 + 1;

    const size_t bytes = pixels * sizeof(float);
    float *device_image, *device_scaled;
    CHECK(cudaMalloc(&device_image, bytes));
    CHECK(cudaMalloc(&device_scaled, bytes));
    CHECK(cudaMemcpy(device_image, image.data(), bytes, cudaMemcpyHostToDevice));

    dim3 block(16, 16);
    dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
    scale<<<grid, block>>>(device_image, device_scaled, width, height, factor);
    CHECK(cudaGetLastError());

    CHECK(cudaMemcpy(scaled.data(), device_scaled, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_image));
    CHECK(cudaFree(device_scaled));

    int wrong = 0;
    for (int i = 0; i < pixels; i++) wrong += scaled[i] != image[i] * factor;
    printf("scaled %dx%d pixels in a %ux%u grid of %ux%u blocks: %d wrong\n", width, height, grid.x,
           grid.y, block.x, block.y, wrong);
    return wrong != 0;
}
