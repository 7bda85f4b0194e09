// Device functions with `...`, and an array's element as an address in inline PTX.
// RUN: heddle check %s | FileCheck %s
#include <cstdarg>
#include <cstdio>

__device__ int primes[] = {2, 3, 5, 7};

__device__ __noinline__ double weigh(int pairs, ...) {
    va_list rest;
    va_start(rest, pairs);
    double sum = 0.5;
    while (pairs--) {
        int count = va_arg(rest, int);
        sum += count * va_arg(rest, double);
    }
    va_end(rest);
    return sum;
}

__global__ void weights() {
    int prime;
    asm("ld.global.u32 %0, primes[8];" : "=r"(prime)); // nvcc declares an array of bytes
    int lane = threadIdx.x;
    double sum = lane == 0   ? weigh(0)
                 : lane == 1 ? weigh(1, prime, 2.0)
                             : weigh(2, primes[lane], 2.0, lane, 4.0);
    // CHECK: 0: 0.5
    // CHECK: 1: 10.5
    // CHECK: 2: 18.5
    // CHECK: 3: 26.5
    printf("%d: %g\n", lane, sum);
}

int main() {
    weights<<<1, 4>>>();
    return cudaDeviceSynchronize();
}
