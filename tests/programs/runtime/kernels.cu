// Kernels' attributes, limits, the other ways to launch, and what follows a fault, as on an H200.
// RUN: heddle run --device h200 %s 2> %t.errors | diff - %S/kernels.gpu
// RUN: FileCheck %s < %t.errors
// CHECK: never ran: all blocks of a cooperative launch must be resident at once
// CHECK: hungry<<<1, 1024>>> never ran: {{.*}}registers
#include "answers.cuh"

#include <cooperative_groups.h>

struct mixed {
    char letter;
    double real;
};

__global__ void combine(char a, mixed b, short c, double *sum) {
    *sum = a + b.letter + b.real + c;
}

__global__ void __launch_bounds__(512) staged(int *items) {
    __shared__ int stage[3000];
    stage[threadIdx.x] = items[threadIdx.x];
    __syncthreads();
    items[threadIdx.x] = stage[items[0]];
}

__global__ void hungry(float *items) {
    float held[100];
    for (int i = 0; i < 100; i++) held[i] = ((volatile float *)items)[i];
    for (int i = 0; i < 100; i++) ((volatile float *)items)[i] = held[99 - i];
}

__global__ void rotate(int *items) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int turn = 0; turn < 3; turn++) {
        int next = items[(grid.thread_rank() + 70) % grid.size()];
        grid.sync();
        items[grid.thread_rank()] = next + grid.thread_rank();
        grid.sync();
    }
}

static void attributes() {
    cudaFuncAttributes is;
    ANSWER(cudaFuncGetAttributes(&is, staged));
    printf("shared %zu + %d, threads %d, PTX %d, binary %d, carveout %d\n", is.sharedSizeBytes,
           is.maxDynamicSharedSizeBytes, is.maxThreadsPerBlock, is.ptxVersion, is.binaryVersion,
           is.preferredShmemCarveout);
    ANSWER(cudaFuncGetAttributes(&is, (const void *)attributes));
    ANSWER(cudaFuncSetAttribute(staged, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    ANSWER(cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 230000));
    ANSWER(cudaFuncSetCacheConfig(staged, cudaFuncCachePreferNone));
    int blocks = -1, grid, block;
    size_t offset, size;
    for (int threads : {0, 32, 512, 1024, 2048})
        for (size_t shared : {0, 30000, 60000}) {
            cudaError_t status =
                cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, staged, threads, shared);
            printf("%d threads and %zu bytes: %d\n", threads, shared, status ? -status : blocks);
        }
    cudaGetLastError();
    ANSWER(cudaOccupancyMaxPotentialBlockSize(&grid, &block, combine));
    printf("fullest: %d of %d\n", grid, block);
    ANSWER(cudaOccupancyAvailableDynamicSMemPerBlock(&size, staged, 8, 128));
    VALUE(size);
    ANSWER(cudaFuncGetParamInfo((const void *)combine, 2, &offset, &size));
    printf("parameter 2: %zu bytes at %zu\n", size, offset);
    ANSWER(cudaFuncGetParamInfo((const void *)combine, 4, &offset, &size));
}

static void limits() {
    for (int limit = 0; limit < 7; limit++) {
        size_t value = 0;
        cudaError_t status = cudaDeviceGetLimit(&value, (cudaLimit)limit);
        printf("limit %d: %s %zu\n", limit, cudaGetErrorName(status), value);
    }
    cudaGetLastError();
    size_t value;
    unsigned flags;
    int answer;
    ANSWER(cudaDeviceSetLimit(cudaLimitStackSize, 2001));
    ANSWER(cudaDeviceGetLimit(&value, cudaLimitStackSize));
    VALUE(value);
    ANSWER(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
    ANSWER(cudaDeviceSetLimit(cudaLimitDevRuntimeSyncDepth, 4));
    ANSWER(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    ANSWER(cudaGetDeviceFlags(&flags));
    VALUE(flags);
    ANSWER(cudaDeviceGetAttribute(&answer, (cudaDeviceAttr)9999, 0));
    ANSWER(cudaDeviceGetAttribute(&answer, cudaDevAttrWarpSize, 1));
    ANSWER(cudaDeviceCanAccessPeer(&answer, 0, 0));
    ANSWER(cudaDeviceEnablePeerAccess(0, 0));
    puts(cudaGetErrorString(cudaErrorIllegalAddress));
}

static void launches() {
    double *sum = managed<double>(1);
    cudaLaunchConfig_t configuration = {1, 1};
    ANSWER(cudaLaunchKernelEx(&configuration, combine, 1, mixed{20, 300.0}, 4000, sum));
    FINISH_LAUNCHES();
    VALUE(*sum);

    int *items = managed<int>(20 * 64);
    void *arguments[] = {&items};
    ANSWER(cudaLaunchCooperativeKernel(rotate, 20, 64, arguments));
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    configuration = {20, 64, 0, 0, &cooperative, 1};
    ANSWER(cudaLaunchKernelEx(&configuration, rotate, items));
    FINISH_LAUNCHES();
    print_digest("rotated", items, 20 * 64 * 4);
    ANSWER(cudaLaunchCooperativeKernel(rotate, 100000, 64, arguments));
    ANSWER(cudaLaunchKernel(hungry, 1, 1024, arguments));
    ANSWER(cudaLaunchKernel((const void *)launches, 1, 1, arguments, 0, 0));
    ANSWER(cudaLaunchKernel((const void *)nullptr, 1, 1, arguments, 0, 0));
}

static void after_a_fault() {
    int *memory = on_device<int>(1), device;
    cudaEvent_t event = new_event();
    combine<<<1, 1>>>(0, {}, 0, (double *)8);
    ANSWER(cudaDeviceSynchronize());
    ANSWER(cudaGetLastError());
    ANSWER(cudaPeekAtLastError());
    ANSWER(cudaGetDevice(&device));
    ANSWER(cudaGetDeviceCount(&device));
    ANSWER(cudaSetDevice(0));
    ANSWER(cudaEventRecord(event));
    ANSWER(cudaFree(memory));
    staged<<<1, 1>>>(memory);
    VALUE(cudaGetLastError());
    ANSWER(cudaDeviceReset());
    ANSWER(cudaMalloc(&memory, 4));
}

int main() {
    attributes();
    limits();
    launches();
    after_a_fault();
}
