// Makes single warps issue chosen requests, for Nsight Compute to count. Prints one row a launch:
// load or store, bytes a lane, and each lane's element (or - if it takes no part).
#include <cstdio>
#include <cstdlib>
#include <random>

struct lanes {
    int element[32];
};

enum { REPEATS = 64, BYTES = 16384 };

template <class T> __global__ void load(lanes pattern, const T *global, T *sink, int zero) {
    __shared__ T shared[BYTES / sizeof(T)];
    int element = pattern.element[threadIdx.x];
    if (zero) shared[threadIdx.x] = global[0];
    __syncthreads();
    if (element < 0) return;
#pragma unroll 1
    for (int i = 0; i < REPEATS; i++, element += zero) {
        T both[] = {shared[element], global[element]};
        unsigned *words = (unsigned *)both, sum = 0;
        for (unsigned k = 0; k < sizeof both / 4; k++) sum += words[k];
        if (sum * zero) sink[0] = both[0];
    }
}

template <class T> __global__ void store(lanes pattern, T *global, T *sink, int zero) {
    __shared__ T shared[BYTES / sizeof(T)];
    int element = pattern.element[threadIdx.x];
    if (element < 0) return;
#pragma unroll 1
    for (int i = 0; i < REPEATS; i++, element += zero) shared[element] = global[element] = T{};
    if (zero) sink[0] = shared[zero];
}

static void *memory;

template <class T> static void issue(const lanes &pattern) {
    load<<<1, 32>>>(pattern, (T *)memory, (T *)memory, 0);
    store<<<1, 32>>>(pattern, (T *)memory, (T *)memory, 0);
    for (const char *kind : {"load", "store"}) {
        printf("%s\t%zu\t", kind, sizeof(T));
        for (int lane = 0; lane < 32; lane++) {
            int element = pattern.element[lane];
            printf(element < 0 ? "-" : "%d", element);
            putchar(lane < 31 ? ' ' : '\n');
        }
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
