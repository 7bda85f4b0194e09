#include "scale.h"

__global__ void scale_kernel(float *values, int count, float factor) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    // Without this test a GPU may still give the right answer, but `heddle check` objects.
    if (index >= count) return;
    values[index] *= factor;
}

bool scale(float *values, int count, float factor) {
    const int block = 256;
    const size_t bytes = count * sizeof(float);
    float *on_device;
    if (cudaMalloc(&on_device, bytes) != cudaSuccess) return false;
    cudaMemcpy(on_device, values, bytes, cudaMemcpyHostToDevice);
    scale_kernel<<<(count + block - 1) / block, block>>>(on_device, count, factor);
    cudaMemcpy(values, on_device, bytes, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    return cudaGetLastError() == cudaSuccess;
}
