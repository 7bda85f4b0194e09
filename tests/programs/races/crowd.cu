// Host threads use the runtime at once, from its first call on, with several workers beneath them.
// The program is correct, so under ThreadSanitizer any race that is reported is Heddle's.
//
// RUN: nvcc -arch=sm_90 -lineinfo -g --default-stream=per-thread %s -o %t
// RUN: heddle run --threads 4 %t | FileCheck %s
// RUN: env HEDDLE_FORM=general heddle run --threads 4 %t | FileCheck %s
// RUN: heddle check --threads 4 %t | FileCheck %s
// RUN: heddle profile --threads 4 %t | FileCheck %s
// RUN: heddle tune --estimate --budget 0.1 --threads 4 %t | FileCheck %s
// CHECK-COUNT-4: summed 32640
// CHECK: 4 threads: 0 wrong
//
// Findings and faults come from many workers at once.
// RUN: exits 1 heddle check --threads 4 %t overrun 2>&1 | FileCheck %s --check-prefix BOUNDS
// BOUNDS-NOT: ThreadSanitizer
// BOUNDS: [out-of-bounds]
// RUN: heddle run --threads 4 %t fault 2>&1 | FileCheck %s --check-prefix FAULT
// FAULT: block (0, 0, 0) stores 4 bytes
//
// A program with AddressSanitizer is not failed for leaks of Heddle's.
// RUN: %if !races %{ nvcc -Xcompiler -fsanitize=address --default-stream=per-thread %s -o %t.leaks %}
// RUN: %if !races %{ for command in run check; do \
// RUN:     heddle $command --threads 4 %t.leaks || exit; done %}
//
// The sanitizer is awake: it sees two threads make Heddle write the same host memory.
// RUN: %if races %{ not heddle run %t race 2>&1 | FileCheck %s --check-prefix RACE %}
// RACE: ThreadSanitizer: data race
// RACE: entry_cudaGetDevice
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

enum { THREADS = 4, ROUNDS = 3, BLOCKS = 48, BLOCK = 256, COUNT = BLOCKS * BLOCK };

#define SUCCEED(call) succeed(call, #call)
static void succeed(cudaError_t status, const char *call) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorName(status));
    exit(EXIT_FAILURE);
}

__constant__ int step = 1;
__device__ int calls;

__global__ void fill(int *values, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        values[i] = i % BLOCK * step;
}

__global__ void sum(const int *values, int *total) {
    __shared__ int partial;
    if (threadIdx.x == 0) partial = 0;
    __syncthreads();
    int value = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_down_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(&partial, value);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, partial);
}

__global__ void announce(const int *total) {
    int *each = new int(*total / BLOCKS);
    printf("summed %d\n", *each);
    delete each;
    atomicAdd(&calls, 1);
}

__global__ void overrun(int *values, size_t offset) {
    values[offset + blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

static std::atomic<int> wrong;

static void count_wrong(void *total) {
    wrong += *(int *)total != BLOCKS * BLOCK * (BLOCK - 1) / 2;
}

static void enqueue(cudaStream_t stream, int *values, int *total, int *answer) {
    SUCCEED(cudaMemsetAsync(total, 0, sizeof *total, stream));
    fill<<<BLOCKS / 2, BLOCK, 0, stream>>>(values, COUNT);
    sum<<<BLOCKS, BLOCK, 0, stream>>>(values, total);
    SUCCEED(cudaMemcpyAsync(answer, total, sizeof *total, cudaMemcpyDeviceToHost, stream));
    SUCCEED(cudaLaunchHostFunc(stream, count_wrong, answer));
}

static void replay(cudaStream_t stream, int *values, int *total, int *answer) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    SUCCEED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    enqueue(stream, values, total, answer);
    SUCCEED(cudaStreamEndCapture(stream, &graph));
    SUCCEED(cudaGraphInstantiate(&executable, graph));
    SUCCEED(cudaGraphLaunch(executable, stream));
    SUCCEED(cudaGraphExecDestroy(executable));
    SUCCEED(cudaGraphDestroy(graph));
}

static void inquire(const int *total) {
    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    cudaPointerAttributes pointer;
    size_t available, all;
    int resident;
    SUCCEED(cudaGetDeviceProperties(&properties, 0));
    SUCCEED(cudaFuncSetAttribute(sum, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    SUCCEED(cudaFuncGetAttributes(&attributes, sum));
    SUCCEED(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, sum, BLOCK, 0));
    SUCCEED(cudaPointerGetAttributes(&pointer, total));
    SUCCEED(cudaMemGetInfo(&available, &all));
}

static void work_a_round(int round) {
    cudaStream_t stream;
    cudaEvent_t done;
    int *values, *total, *answer;
    SUCCEED(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    SUCCEED(cudaEventCreate(&done));
    SUCCEED(cudaMallocAsync(&values, COUNT * sizeof *values, stream));
    SUCCEED(round % 2 ? cudaMallocManaged(&total, 4) : cudaMalloc(&total, 4));
    SUCCEED(cudaMallocHost(&answer, sizeof *answer));
    enqueue(stream, values, total, answer);
    inquire(total);
    replay(stream, values, total, answer);
    SUCCEED(cudaFreeAsync(values, stream));
    SUCCEED(cudaEventRecord(done, stream));
    SUCCEED(cudaStreamWaitEvent(cudaStreamPerThread, done));
    if (round == 0) announce<<<1, 1>>>(total);
    SUCCEED(cudaStreamSynchronize(cudaStreamPerThread));
    SUCCEED(cudaFree(total));
    SUCCEED(cudaFreeHost(answer));
    SUCCEED(cudaEventDestroy(done));
    SUCCEED(cudaStreamDestroy(stream));
}

// All the threads use one stream and one event, and the legacy stream.
static void share_objects() {
    static cudaStream_t stream;
    static cudaEvent_t event;
    static std::once_flag once;
    std::call_once(once, [] {
        SUCCEED(cudaStreamCreate(&stream));
        SUCCEED(cudaEventCreate(&event));
    });
    int *values, *total;
    std::vector<int> answer(1024);
    SUCCEED(cudaHostRegister(answer.data(), answer.size() * sizeof(int), 0));
    SUCCEED(cudaMalloc(&values, COUNT * sizeof *values));
    SUCCEED(cudaMalloc(&total, sizeof *total));
    for (cudaStream_t shared : {stream, cudaStreamLegacy}) {
        enqueue(shared, values, total, answer.data());
        SUCCEED(cudaEventRecord(event, shared));
        SUCCEED(cudaStreamWaitEvent(stream, event));
        SUCCEED(cudaEventSynchronize(event));
        SUCCEED(cudaDeviceSynchronize());
    }
    SUCCEED(cudaHostUnregister(answer.data()));
    SUCCEED(cudaFree(values));
    SUCCEED(cudaFree(total));
}

static void miss(size_t offset) {
    int *values;
    if (cudaMalloc(&values, sizeof *values) != cudaSuccess) return;
    overrun<<<BLOCKS, BLOCK>>>(values, offset);
    cudaStreamSynchronize(cudaStreamPerThread);
    cudaFree(values);
}

int main(int count, char **words) {
    std::string mode = count > 1 ? words[1] : "";
    int device;
    pthread_barrier_t rounds_done;
    pthread_barrier_init(&rounds_done, nullptr, THREADS);
    std::vector<std::thread> threads;
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back([&] {
            if (mode == "race") cudaGetDevice(&device);
            if (mode == "overrun") miss(0);
            if (mode == "fault") miss((size_t)1 << 44);
            if (!mode.empty()) return;
            for (int round = 0; round < ROUNDS; round++) work_a_round(round);
            // Waiting for the device would spoil the captures of threads that are behind.
            pthread_barrier_wait(&rounds_done);
            share_objects();
        });
    for (std::thread &thread : threads) thread.join();
    int announced = 0;
    cudaMemcpyFromSymbol(&announced, calls, sizeof announced);
    printf("%d threads: %d wrong\n", announced, wrong.load());
}
