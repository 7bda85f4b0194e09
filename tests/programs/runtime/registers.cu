// Without machine code for the device, only ptxas's count of registers refuses a launch.
// RUN: nvcc -gencode arch=compute_75,code=compute_75 %s -o %t
// RUN: rm -rf %t.cache && export HEDDLE_CACHE_DIR=%t.cache
// RUN: env HEDDLE_PTXAS=/nowhere heddle run %t | FileCheck %s --check-prefix RUNS
// RUN: heddle run %t | FileCheck %s --check-prefix REFUSED
// The count is remembered.
// RUN: env HEDDLE_PTXAS=/nowhere heddle run %t | FileCheck %s --check-prefix REFUSED
// RUNS: 1024 threads: cudaSuccess
// REFUSED: 1024 threads: cudaErrorLaunchOutOfResources
// REFUSED: as many as it reports: cudaSuccess
#include "answers.cuh"

__global__ void reverse(volatile float *items) {
    float held[100];
    for (int i = 0; i < 100; i++) held[i] = items[i];
    for (int i = 0; i < 100; i++) items[i] = held[99 - i];
}

int main() {
    float *items = on_device<float>(100);
    cudaFuncAttributes attributes;
    SUCCEED(cudaFuncGetAttributes(&attributes, reverse));
    reverse<<<1, 1024>>>(items);
    show_answer("1024 threads", cudaPeekAtLastError());
    reverse<<<1, attributes.maxThreadsPerBlock>>>(items);
    show_answer("as many as it reports", cudaPeekAtLastError());
}
