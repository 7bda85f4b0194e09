// What `check` sees of a library's call. The program is linked with Heddle's stand-in, so this needs
// neither NVIDIA's library nor its header.
// RUN: nvcc -g -arch=compute_90 %s -Xlinker %{build}/lib/heddle/stand-ins/libcublas.so.13 -o %t
// RUN: exits 1 heddle check --json %t.json %t | grep -x 'product 8'
// RUN: expect-findings %s %t.json
// RUN: heddle profile %t 2>&1 | grep 'cublasSgemm runs in a CPU library'
#include <cstdio>

extern "C" int cublasCreate_v2(void **);
extern "C" int cublasSgemm_v2(void *, int, int, int, int, int, const float *, const float *, int,
                              const float *, int, const float *, float *, int);

__global__ void fill(float *values) {
    values[threadIdx.x] = 1;
}

int main() {
    void *h;
    float *a, *c, *small, *fresh, one = 1, zero = 0, product;
    cudaStream_t beside;
    cublasCreate_v2(&h);
    cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking);
    cudaMalloc(&a, 256), cudaMalloc(&c, 256), cudaMalloc(&fresh, 256), cudaMalloc(&small, 64);
    fill<<<1, 64>>>(a);
    cublasSgemm_v2(h, 0, 0, 8, 8, 8, &one, a, 8, a, 8, &zero, c, 8);
    cudaMemcpy(&product, c, sizeof product, cudaMemcpyDeviceToHost);
    printf("product %g\n", product);
    auto sgemm = cublasSgemm_v2;
    sgemm(h, 0, 0, 8, 8, 8, &one, a, 8, a, 8, &one, fresh, 8);  // error: uninitialized-read
    sgemm(h, 0, 0, 8, 8, 8, &one, a, 8, a, 8, &zero, small, 8); // error: out-of-bounds
    sgemm(h, 0, 0, 8, 8, 8, &one, a, 4, a, 8, &zero, c, 8);     // error: invalid-api-call
    sgemm(h, 0, 0, 8, 8, 8, &one, a, 8, a, 8, &zero, c, 8);     // error: global-race
    fill<<<1, 64, 0, beside>>>(c);
    for (float *array : {a, c, small, fresh}) cudaFree(array);
}
