// Of 500 kernels, only the one that is launched is compiled, once, and never inside the program.
// RUN: rm -rf %t.cache && nvcc -arch=compute_90 -Xptxas -O0 -cudart shared %s -o %t
// RUN: env HEDDLE_CACHE_DIR=%t.cache heddle run %t | FileCheck %s --implicit-check-not=LLVM
// RUN: find %t.cache/kernels -type f -size +0 -printf '%%i %%p\n' > %t.first
// RUN: count 1 < %t.first
// RUN: env HEDDLE_CACHE_DIR=%t.cache heddle run %t | FileCheck %s --implicit-check-not=LLVM
// RUN: find %t.cache/kernels -type f -size +0 -printf '%%i %%p\n' | diff - %t.first
// CHECK: kernel 321 of 500
// CHECK: libheddle-runtime
#include <cstdio>

#define ONE(n)                                                                                     \
    __global__ void kernel_##n(int *out) {                                                         \
        *out = 1##n - 1000;                                                                        \
    }
#define FIVE(n, a, b, c, d, e) ONE(n##a) ONE(n##b) ONE(n##c) ONE(n##d) ONE(n##e)
#define TEN(n) FIVE(n, 0, 1, 2, 3, 4) FIVE(n, 5, 6, 7, 8, 9)
#define FIFTY(n, a, b, c, d, e) TEN(n##a) TEN(n##b) TEN(n##c) TEN(n##d) TEN(n##e)
#define HUNDRED(n) FIFTY(n, 0, 1, 2, 3, 4) FIFTY(n, 5, 6, 7, 8, 9)
HUNDRED(0) HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4);

int main() {
    int *out;
    cudaMallocManaged(&out, sizeof *out);
    kernel_321<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    printf("kernel %d of 500\n", *out);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;) putchar(c);
}
