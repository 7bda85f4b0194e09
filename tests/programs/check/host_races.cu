// The host against queued work. The right uses share pages with that work, and make system calls.
// RUN: nvcc -arch=compute_90 -cudart shared -lineinfo -g -w %s -o %t
// RUN: exits 1 heddle check --threads 3 --json %t.json %t | FileCheck %s
// RUN: expect-findings %s %t.json
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void fill(int *out, int value) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

__global__ void publish(int *data, volatile int *flag) {
    *data = 7;
    __threadfence_system();
    *flag = 1;
}

template <typename T>
T *pinned(size_t count) {
    T *memory;
    cudaMallocHost(&memory, count * sizeof(T));
    return memory;
}

static void neighbours() {
    int *both = pinned<int>(200), zero = open("/dev/zero", O_RDWR), sum = 0;
    fill<<<1, 100>>>(both, 1);
    ssize_t moved = read(zero, both + 100, 400) + write(zero, both + 100, 400);
    for (int i = 100; i < 200; i++) sum += both[i] += 2;
    // CHECK: 800 bytes moved, sum 200
    printf("%zd bytes moved, sum %d\n", moved, sum);
    both[99] = 0; // error: host-race
    cudaFreeHost(both);
}

static void systemCall() {
    int *result = pinned<int>(64);
    fill<<<1, 64>>>(result, 1);
    write(open("/dev/null", O_WRONLY), result, 256); // error: host-race
    cudaFreeHost(result);
}

static void staging(int *device) {
    int *stage = pinned<int>(64);
    cudaEvent_t copied;
    cudaEventCreate(&copied);
    stage[0] = 1;
    cudaMemcpyAsync(device, stage, 256, cudaMemcpyDefault);
    cudaEventRecord(copied);
    volatile int seen = stage[0];
    cudaEventSynchronize(copied);
    stage[0] = seen + 1;
    cudaMemcpyAsync(device, stage, 256, cudaMemcpyDefault);
    stage[1] = 3; // error: host-race
    cudaFreeHost(stage);
}

static void signals() {
    int *memory = pinned<int>(2);
    memory[1] = 0;
    publish<<<1, 1>>>(memory, memory + 1);
    while (!((volatile int *)memory)[1]) {
    }
    int flagged = memory[0];
    static std::atomic<bool> called;
    fill<<<1, 1>>>(memory, 8);
    cudaLaunchHostFunc(
        0, [](void *) { called = true; }, nullptr);
    while (!called) {
    }
    // CHECK: told 7 and 8
    printf("told %d and %d\n", flagged, memory[0]);
    cudaFreeHost(memory);
}

static void threads() {
    int *shares;
    cudaMallocManaged(&shares, 4 * 3000 * sizeof(int));
    std::vector<std::thread> workers;
    std::atomic<int> sum{0};
    for (int t = 0; t < 4; t++)
        workers.emplace_back([&, t] {
            for (int turn = 0; turn < 20; turn++) {
                fill<<<30, 100, 0, cudaStreamPerThread>>>(shares + t * 3000, 1);
                cudaStreamSynchronize(cudaStreamPerThread);
                sum += shares[t * 3000] + shares[t * 3000 + 2999];
            }
        });
    for (auto &worker : workers) worker.join();
    // CHECK: threads summed 160
    printf("threads summed %d\n", sum.load());
    cudaFree(shares);
}

static void registered(int *device) {
    void *memory = malloc(1 << 16);
    cudaHostRegister(memory, 1 << 16, 0);
    cudaMemcpyAsync(device, memory, 256, cudaMemcpyDefault);
    free(memory); // error: host-race
    cudaHostUnregister(memory);
}

__noinline__ static void addCopy(int *device, cudaStream_t stream) {
    int weights[64] = {1};
    cudaMemcpyAsync(device, weights, 256, cudaMemcpyDefault, stream); // error: use-after-free
}

static void deadFrame(int *device) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    addCopy(device, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
}

int main() {
    int *device;
    cudaMalloc(&device, 256);
    signal(SIGSEGV, [](int) {
        puts("the program's own fault");
        exit(0);
    });
    neighbours();
    systemCall();
    staging(device);
    signals();
    threads();
    deadFrame(device);
    registered(device);
    cudaFree(device);
    // CHECK: the program's own fault
    *(volatile int *)8 = 0;
}
