// Kernels that each call for another rewrite.
#include <cstdio>
#include <vector>

#define X (blockIdx.x * blockDim.x + threadIdx.x)

__constant__ unsigned char white;
__device__ unsigned launches;

__global__ void invert(const unsigned char *in, unsigned char *out, unsigned n) {
    if (X < n) out[X] = white - in[X];
    if (X == 0) launches++;
}

__global__ void shifted(const unsigned char *in, unsigned char *out) {
    out[X] = in[X] + 1;
}

__global__ void accumulate(const float *in, float *out, unsigned rows, unsigned width) {
    for (unsigned y = 0; y < rows; y++) out[X] += in[y * width + X];
}

__global__ void block_sums(const float *in, float *out) {
    __shared__ float sums[64];
    sums[threadIdx.x] = in[X];
    for (unsigned half = 32; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void named_barrier(float *out) {
    asm volatile("bar.sync 1, 32;");
    out[X] = 0;
}

int main() {
    const unsigned n = 4 << 20;
    const unsigned char most = 255;
    unsigned char *a, *b;
    float *x, *y;
    cudaMalloc(&a, n + 64);
    cudaMalloc(&b, n);
    cudaMalloc(&x, n);
    cudaMalloc(&y, n);
    cudaMemset(a, 5, n + 64);
    cudaMemset(x, 0, n);
    cudaMemset(y, 0, n);
    cudaMemcpyToSymbol(white, &most, 1);
    invert<<<n / 256, 256>>>(a, b, n - 3);
    for (unsigned char *out : {a, b}) shifted<<<n / 256, 256>>>(out == a ? b : out, out);
    shifted<<<n / 256, 256>>>(a + 1, b);
    accumulate<<<32, 128>>>(x, y, 256, 4096);
    block_sums<<<n / 256, 64>>>(x, y);
    named_barrier<<<1, 32>>>(y);
    unsigned char first;
    unsigned count;
    cudaMemcpy(&first, b, 1, cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&count, launches, sizeof count);
    puts(first == 252 && count == 1 ? "right" : "wrong");
}
