// A wild pointer ends the launch with CUDA's error, names its thread and line, and spares the host.
// RUN: for form in general fast; do \
// RUN:   for fault in null host far above below shared local misaligned function stack trap free; do \
// RUN:     HEDDLE_FORM=$form heddle run %s -- $fault 2>&1; \
// RUN:   done | FileCheck %s; \
// RUN: done
#include "testing.cuh"

__global__ void store(int *good, int *wild) {
    int *target = blockIdx.x == 2 && threadIdx.x == 37 ? wild : good;
    target[threadIdx.x] = 1;
}
// CHECK: faults.cu:[[@LINE-2]]
// CHECK: 37
// CHECK: null: cudaErrorIllegalAddress, host intact
// CHECK: host: cudaErrorIllegalAddress, host intact

// Neighbouring lanes, as a vector store would write them.
__global__ void store_row(int *good, long long offset) {
    good[offset + threadIdx.x] = 1;
}
// CHECK: faults.cu:[[@LINE-2]]
// CHECK: far: cudaErrorIllegalAddress, host intact
// CHECK: above: cudaErrorIllegalAddress, host intact
// CHECK: below: cudaErrorIllegalAddress, host intact

__global__ void store_shared(int *good, int offset) {
    __shared__ int slots[64];
    slots[offset + threadIdx.x] = 1;
    __syncthreads();
    good[threadIdx.x] = slots[63 - threadIdx.x];
}
// CHECK: faults.cu:[[@LINE-4]]
// CHECK: shared: cudaErrorIllegalAddress, host intact

__global__ void store_local(int *good, int offset) {
    volatile int slots[64];
    slots[offset + threadIdx.x] = 1;
    good[threadIdx.x] = slots[good[0]];
}
// CHECK: faults.cu:[[@LINE-3]]
// CHECK: local: cudaErrorIllegalAddress, host intact
// CHECK: misaligned: cudaErrorMisalignedAddress, host intact

__global__ void call(int *good, int (*function)(int)) {
    good[threadIdx.x] = function(threadIdx.x);
}
// CHECK: faults.cu:[[@LINE-2]]
// CHECK: function: cudaErrorIllegalAddress, host intact

__device__ __noinline__ int descend(int *good, int depth) {
    return good[0] == depth ? 0 : descend(good, depth + 1) * depth + good[depth % 8];
}

__global__ void overflow(int *good) {
    good[threadIdx.x] = descend(good, 1);
}
// CHECK: cudaLimitStackSize
// CHECK: stack: cudaErrorIllegalAddress, host intact

__global__ void trap() {
    if (threadIdx.x == 50) __trap();
}
// CHECK: faults.cu:[[@LINE-2]]
// CHECK: trap: cudaErrorLaunchFailure, host intact

__global__ void free_twice(void **blocks) {
    blocks[0] = blocks[1] = malloc(8);
    for (int i = 0; i < 2; i++) free(((void *volatile *)blocks)[i]);
}
// CHECK: already free
// CHECK: free: cudaErrorLaunchFailure, host intact

int main(int, char **arguments) {
    static int host[64];
    int *good = managed<int>(64);
    auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
    if (is("null")) store<<<4, 64>>>(good, nullptr);
    if (is("host")) store<<<4, 64>>>(good, host);
    if (is("far")) store_row<<<1, 64>>>(good, host - good);
    // Where the host keeps the pages of device memory, and the same distance the other way.
    int *device;
    SUCCEED(cudaMalloc(&device, 256));
    if (is("above")) store_row<<<1, 64>>>(device, 1LL << 38);
    if (is("below")) store_row<<<1, 64>>>(good, -(1LL << 38));
    if (is("shared")) store_shared<<<1, 64>>>(good, 1 << 20);
    if (is("local")) store_local<<<1, 64>>>(good, 1 << 20);
    if (is("misaligned")) store_row<<<1, 32>>>((int *)((char *)good + 2), 0);
    if (is("function")) call<<<1, 64>>>(good, (int (*)(int))host);
    if (is("stack")) overflow<<<1, 64>>>(good);
    if (is("trap")) trap<<<1, 64>>>();
    if (is("free")) free_twice<<<1, 1>>>((void **)good);
    cudaError_t status = cudaDeviceSynchronize();
    bool intact = true;
    for (int word : host) intact &= !word;
    printf("%s: %s, host %s\n", arguments[1], cudaGetErrorName(status),
           intact ? "intact" : "harmed");
}
