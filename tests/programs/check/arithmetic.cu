// Where NaNs and infinities are made, and values that only look as if they were.
// RUN: exits 1 heddle check --json %t.json %s 2>&1 | FileCheck %s
// RUN: expect-findings %s %t.json
#include <cmath>
#include <cuda_fp16.h>

// CHECK: uses a local variable that was never set
__global__ void unset(const float *in, float *out, int n) {
    float sum;
#pragma unroll 1
    for (int i = 0; i < n; i++) sum += in[i];
    *out = sum; // error: uninitialized-read
}

// CHECK: thread 0 makes a NaN from 0 / 0
__global__ void mean(const float *in, float *out) {
    __shared__ float means[32];
    means[threadIdx.x] = in[threadIdx.x] / in[threadIdx.x]; // warning: nan-origin
    __syncthreads();
    out[threadIdx.x] = 2 * means[31 - threadIdx.x] + 1;
}

// CHECK: makes an infinity from the logarithm of 0
__global__ void loss(const float *in, float *out) {
    float surprise = logf(in[threadIdx.x]); // warning: nan-origin
    atomicAdd(out, surprise);
}

// CHECK: makes an infinity from converting 70000
__global__ void narrow(const float *in, __half *out) {
    out[threadIdx.x] = __float2half(in[threadIdx.x] * 10000); // warning: nan-origin
}

// CHECK: makes a NaN from sqrt of -1
__global__ void decide(const float *in, float *out) {
    double root = sqrt(in[threadIdx.x] - 1.0); // warning: nan-origin
    if (root > 2) out[threadIdx.x] = 1;
}

__global__ void harmless(const float *in, float *out) {
    float x = in[threadIdx.x], masked = x == 0 ? -INFINITY : x, ratio = x / x;
    out[threadIdx.x] = masked + 1;
    out[32 + threadIdx.x] = expf(masked - 40) + 1 / (1 + expf(x * 100));
    out[64 + threadIdx.x] = isnan(ratio) ? 0 : ratio;
    out[96 + threadIdx.x] = powf(x, 2.5f) + tanhf(x * 1e30f) + erff(x) + fminf(1 / x, 9);
}

int main() {
    float *in, *out;
    cudaMallocManaged(&in, 32 * sizeof(float));
    cudaMallocManaged(&out, 128 * sizeof(float));
    for (int i = 0; i < 32; i++) in[i] = i;
    unset<<<1, 1>>>(in, out, 32);
    mean<<<1, 32>>>(in, out);
    loss<<<1, 32>>>(in, out);
    narrow<<<1, 32>>>(in, (__half *)out);
    decide<<<1, 32>>>(in, out);
    harmless<<<1, 32>>>(in, out);
    cudaFree(in);
    cudaFree(out);
}
