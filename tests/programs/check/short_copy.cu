// A cp.async that fills part of its target with zeros reads just the other bytes.
// RUN: heddle check %s -- 13 2>&1 | FileCheck %s --check-prefix=FITS
// RUN: exits 1 heddle check %s -- 14 2>&1 | FileCheck %s --check-prefix=OVER
// FITS-DAG: sum = 91
// FITS-DAG: no errors
#include <cstdio>
#include <cstdlib>

__global__ void add_bytes(const char *bytes, int count) {
    __shared__ __align__(16) char tile[16];
    unsigned target = __cvta_generic_to_shared(tile);
    // OVER: short_copy.cu:{{[0-9]+}}: error: {{.*}}[out-of-bounds]
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(bytes), "r"(count));
    asm volatile("cp.async.wait_all;" ::
                     : "memory");
    int sum = 0;
    for (char byte : tile) sum += byte;
    printf("sum = %d\n", sum);
}

int main(int, char **arguments) {
    char numbers[13], *bytes;
    for (int i = 0; i < 13; i++) numbers[i] = i + 1;
    cudaMalloc(&bytes, sizeof numbers);
    cudaMemcpy(bytes, numbers, sizeof numbers, cudaMemcpyDefault);
    add_bytes<<<1, 1>>>(bytes, atoi(arguments[1]));
    return cudaFree(bytes);
}
