// Device printf and assert write what an H200 writes, corner cases included.
// RUN: heddle run %s 2> %t.errors | diff - %S/printf.gpu
// RUN: FileCheck %s < %t.errors
#include "../threads/testing.cuh"

#include <cassert>

#pragma nv_diag_suppress 181, 224, 225, 226, 269, 1290
__device__ char global_text[] = "global";
__constant__ char constant_text[] = "constant";

__global__ void conversions(const char *null) {
    __shared__ char shared_text[4];
    char local_text[] = "local";
    local_text[threadIdx.x] = 'L';
    memcpy(shared_text, "abc", 4);
    printf("%d %i %u %x %X %o %c %%\n", -5, 6, -1, 255, 255, 8, 'q');
    printf("%ld %lld %llu %llx\n", -1L << 40, -2LL, ~0ULL, ~0ULL);
    printf("%d %f %d %lld %c %e\n", 1, 2.5f, 3, 4LL, '5', 6.0);
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%#x] [%.3d] [%#o]\n", 1, 2, 3, 4, 5, 6, 7, 8);
    printf("%f %.2f %10.3e %g %G %a %lf %E\n", 1.0 / 3, 2.675, 1e-9, 1e10, 1e-10, 1.5, 2.0, 3.0);
    printf("%f %f %f %.0f\n", INFINITY, -INFINITY, NAN, 1e30);
    printf("%s %s %s %s [%8s] [%-8s] [%.2s]\n", global_text, constant_text, shared_text, local_text,
           "right", "left", "cut");
    printf("%s %p %p\n", null, null, (void *)0x1234);
}

__global__ void oddity(int which, const char *null, int *returned) {
    if (which == 0) *returned = printf("no arguments\n");
    if (which == 1) *returned = printf("%d %s %f\n", 1, "two", 3.0);
    if (which == 2) *returned = printf(null);
    if (which == 3) *returned = printf("[%*d] [%-*d] %d\n", 5, 1, 4, 2, 3);
    if (which == 4) *returned = printf("%y %d\n", 1, 2);
    if (which == 5) *returned = printf("100%");
    if (which == 6) *returned = printf("%F %d\n", 1.5, 7);
    if (which == 7) *returned = printf("a%cb %5% %d\n", 'x', 7);
    if (which == 8) *returned = printf("%% %d%%\n", 7);
    if (which == 9) *returned = printf("");
}

__global__ void lanes_in_order() {
    printf("a%d ", threadIdx.x);
    if (threadIdx.x % 8 == 0) printf("b%d\n", threadIdx.x);
}

__global__ void asserts(int limit) {
    if (threadIdx.x == 0) printf("before the assertion\n");
    // CHECK: printf.cu:[[@LINE+2]]: void asserts(int): block: [0,0,0], thread: [3,0,0] Assertion
    // `threadIdx.x < limit` failed. CHECK-NEXT: thread: [4,0,0] Assertion
    assert(threadIdx.x < limit);
}

int main() {
    conversions<<<1, 1>>>(nullptr);
    lanes_in_order<<<1, 32>>>();
    FINISH_LAUNCHES();
    int *returned = managed<int>(1);
    for (int which = 0; which < 10; which++) {
        oddity<<<1, 1>>>(which, nullptr, returned);
        FINISH_LAUNCHES();
        printf("(%d returned %d)\n", which, *returned);
    }
    printf("%s\n", cudaGetErrorName(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 22)));
    cudaGetLastError();
    asserts<<<1, 5>>>(3);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
