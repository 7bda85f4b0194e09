// A non-blocking stream races with a pageable upload. That is an error only right behind it.
// RUN: exits 1 heddle check %s 2>&1 | FileCheck %s --check-prefix NEXT
// RUN: heddle check %s -- later 2>&1 | FileCheck %s --check-prefix LATER
// NEXT: error: cudaMemcpy writes {{.*}} [global-race]
// LATER: warning: cudaMemcpy writes {{.*}} [global-race]
enum { COUNT = 1 << 18 };

__global__ void negate(int *values) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= -1;
}

int main(int argc, char **) {
    static int given[COUNT];
    int *first, *second;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(&first, sizeof given);
    cudaMalloc(&second, sizeof given);
    cudaMemcpy(first, given, sizeof given, cudaMemcpyHostToDevice);
    cudaMemcpy(second, given, sizeof given, cudaMemcpyHostToDevice);
    if (argc > 1) negate<<<COUNT / 256, 256, 0, stream>>>(first);
    negate<<<COUNT / 256, 256, 0, stream>>>(second);
    cudaFree(first);
    cudaFree(second);
}
