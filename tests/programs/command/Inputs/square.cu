// A kernel with a device variable, behind a C function, to be linked in every way.
#include <stdio.h>

__device__ int offset = 100;

__global__ void square(int *values) {
    values[threadIdx.x] = threadIdx.x * threadIdx.x + offset;
}

// A name of the user's own that looks like one of CUDA's.
extern "C" __attribute__((noinline)) int cudaCheck(cudaError_t error) {
    return error != cudaSuccess;
}

extern "C" int print_square(void) {
    int *values, last = 0;
    cudaMalloc(&values, 8 * sizeof(int));
    square<<<1, 8>>>(values);
    cudaMemcpy(&last, values + 7, sizeof last, cudaMemcpyDeviceToHost);
    cudaFree(values);
    printf("square %d\n", last);
    return cudaCheck(cudaGetLastError());
}
