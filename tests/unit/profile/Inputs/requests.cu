// Makes single warps issue chosen requests, for Nsight Compute to count. Prints one row a launch:
// the bytes that a lane loads and stores, and each lane's element (or - if it takes no part).
#include <cstdio>
#include <cstdlib>
#include <random>

struct lanes {
    int element[32];
};

enum { REPEATS = 64, BYTES = 16384 };

// The stores happen REPEATS times. The loads happen once, as nvcc keeps the values in registers.
template <class T> __global__ void exchange(lanes pattern, T *global, int zero) {
    __shared__ T shared[BYTES / sizeof(T)];
    int element = pattern.element[threadIdx.x];
    if (element < 0) return;
#pragma unroll 1
    for (int i = 0; i < REPEATS; i++, element += zero) {
        T from_shared = shared[element], from_global = global[element];
        shared[element + zero] = from_global;
        global[element + zero] = from_shared;
    }
}

static void *memory;

template <class T> static void issue(const lanes &pattern) {
    exchange<<<1, 32>>>(pattern, (T *)memory, 0);
    printf("%zu\t", sizeof(T));
    for (int lane = 0; lane < 32; lane++) {
        int element = pattern.element[lane];
        printf(element < 0 ? "-" : "%d", element);
        putchar(lane < 31 ? ' ' : '\n');
    }
}

template <class F> static void each_size(F element_of) {
    lanes pattern;
    for (int lane = 0; lane < 32; lane++) pattern.element[lane] = element_of(lane);
    issue<int>(pattern);
    issue<int2>(pattern);
    issue<int4>(pattern);
}

#define PATTERN(expression) each_size([&](int lane) -> int { return (void)lane, (expression); })

int main() {
    cudaMalloc(&memory, BYTES);
    std::mt19937 random(1);
    for (int stride : {0, 1, 2, 3, 32}) PATTERN(lane * stride);
    for (int group : {2, 4, 8, 16}) PATTERN(lane / group);
    for (int period : {2, 4, 8, 16}) PATTERN(lane % period);
    for (int count : {1, 2, 8, 16, 17}) PATTERN(lane < count ? lane : -1);
    for (int gap : {2, 4, 8, 16}) PATTERN(lane % gap ? -1 : lane / gap);
    for (int gap : {2, 8}) PATTERN(lane % gap ? -1 : lane);
    PATTERN(lane + 1);
    PATTERN(lane < 8 ? lane * 32 : -1);
    PATTERN(lane >= 24 ? lane * 2 : -1);
    PATTERN(lane / 2 * 32);
    PATTERN(lane / 16 * 32);
    PATTERN(lane / 4 * 2 + lane % 2);
    PATTERN(lane < 16 ? lane / 2 : lane / 4 * 2 + lane % 2);
    PATTERN(lane < 16 ? lane / 2 : lane);
    PATTERN(lane < 8 ? lane * 32 : lane);
    for (int i = 0; i < 3; i++) PATTERN(random() % 1024);
    for (int i = 0; i < 3; i++) PATTERN(random() % 2 ? int(random() % 64) : -1);
    for (int i = 0; i < 2; i++) PATTERN(lane % 2 ? -1 : int(random() % 64));
    return cudaDeviceSynchronize() != cudaSuccess;
}
