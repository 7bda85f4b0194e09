// Kernels launch kernels. A tail launch sees all that its parent's descendants did.
// RUN: heddle run %s | FileCheck %s
// RUN: heddle check %s 2>&1 | grep 'no errors in 1 process and 33 launches'
// RUN: exits 1 heddle check %s -- wide 2>&1 | FileCheck %s --check-prefix WIDE
// CHECK: 16 leaves, and a block of 2048 gives 0
// WIDE: a block of 2048 gives 9
// WIDE: error: leaf<<<1, 2048>>> never ran
#include <cstdio>

__global__ void leaf(int *count) {
    atomicAdd(count, 1);
}

__global__ void split(int *count, int depth) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (depth)
        split<<<1, 2, 0, stream>>>(count, depth - 1);
    else
        leaf<<<1, 1, 0, cudaStreamFireAndForget>>>(count);
    cudaStreamDestroy(stream);
}

__global__ void tell(const int *count, int error) {
    printf("%d leaves, and a block of 2048 gives %d\n", *count, error);
}

__global__ void root(int *count, bool is_wide) {
    if (is_wide) leaf<<<1, 2048>>>(count);
    int error = cudaGetLastError();
    tell<<<1, 1, 0, cudaStreamTailLaunch>>>(count, error);
    split<<<1, 2>>>(count, 3);
}

int main(int words, char **) {
    int *count;
    cudaMallocManaged(&count, sizeof *count);
    *count = 0;
    root<<<1, 1>>>(count, words > 1);
    return cudaDeviceSynchronize() || cudaFree(count);
}
