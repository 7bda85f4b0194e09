// A rewrite that has a short spelling is made in the source, with no header.
// RUN: rm -rf %t && mkdir %t && cd %t && git init -q . && grep -v '^//' %s > sums.cu
// RUN: heddle tune --estimate --rewrite --budget 1000 sums.cu --patch p.diff 2> log
// RUN: git apply p.diff && not grep tuned.cuh p.diff
// RUN: grep 'const float \*__restrict__ in, float \*__restrict__ out' sums.cu
// RUN: heddle run sums.cu | grep -x 64
#include <cstdio>
#include <vector>

__global__ void add_rows(const float *in, float *out) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
    for (unsigned y = 0; y < 64; y++) out[x] += in[y * 32 + x];
}

int main() {
    std::vector<float> ones(64 * 32, 1);
    float *in, *out;
    cudaMalloc(&in, ones.size() * sizeof *in);
    cudaMalloc(&out, 32 * sizeof *out);
    cudaMemcpy(in, ones.data(), ones.size() * sizeof *in, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, 32 * sizeof *out);
    add_rows<<<1, 32>>>(in, out);
    cudaMemcpy(ones.data(), out, sizeof *out, cudaMemcpyDeviceToHost);
    printf("%g\n", ones[0]);
}
