// Launches that are refused, calls that fail, leaks, and work in streams that nothing orders.
// RUN: exits 1 heddle check --json %t.json %s 2> %t.log
// RUN: expect-findings %s %t.json
// RUN: FileCheck %s < %t.log
#include "Inputs/arrays.cuh"

__global__ void fill(int *out, int value) {
    out[GLOBAL_INDEX] = value;
}

__global__ void count(int *total) {
    atomicAdd(total, 1);
}

__global__ void copy(const int *in, int *out) {
    out[GLOBAL_INDEX] = in[GLOBAL_INDEX];
}

void launches() {
    Zeros<int> out(64);
    // CHECK: help: the grid and the block look swapped: the number of blocks comes first, <<<4000, 256>>>
    fill<<<256, 4000>>>(out, 1); // error: invalid-launch
    // CHECK: fill<<<0, 256>>> never ran
    // CHECK-SAME: (1000 times)
    for (int i = 0; i < 1000; i++) fill<<<64 / 256, 256>>>(out, 1); // error: invalid-launch
    // CHECK: 65535
    fill<<<dim3(1, 70000), 1>>>(out, 1); // error: invalid-launch
    // CHECK: cudaFuncSetAttribute
    fill<<<1, 64, 64 << 10>>>(out, 1); // error: invalid-launch
    cudaGetLastError();
    out.fetch();
    // CHECK-NOT: did not check
}

void calls() {
    int host[32] = {}, *twice, *interior;
    Zeros<int> small(16);
    // CHECK: cudaMemcpy failed: the target needs 128 bytes
    // CHECK: note: 64 bytes allocated here by cudaMalloc
    cudaMemcpy(small, host, sizeof host, cudaMemcpyHostToDevice); // error: invalid-api-call
    cudaMemset(small + 1, 0, 64);                                 // error: invalid-api-call
    cudaMalloc(&twice, 64);
    cudaFree(twice);
    // CHECK: has already been freed
    // CHECK: note: freed here
    cudaFree(twice);                                     // error: invalid-api-call
    cudaMemcpy(host, twice, 64, cudaMemcpyDeviceToHost); // error: use-after-free
    cudaFree(host);                                      // error: invalid-api-call
    cudaMalloc(&interior, 64);
    cudaFree(interior + 1); // error: invalid-api-call
    void *lost;
    cudaMalloc(&lost, size_t(1) << 50);                 // warning: invalid-api-call
    for (int i = 0; i < 5; i++) cudaMalloc(&lost, 100); // warning: leak
    cudaMallocHost(&lost, 100);                         // warning: leak
}

void streams() {
    cudaStream_t one, two;
    cudaEvent_t done;
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking);
    cudaEventCreate(&done);
    Zeros<int> a(64), b(64), c(64), d(64), e(64), f(64), total(1), out(64);
    int *pinned;
    cudaMallocHost(&pinned, 256);
    cudaDeviceSynchronize();

    // CHECK: fill<<<1, 64>>> writes elements 0 to 63 of an allocation and copy<<<1, 64>>> reads there, in streams that nothing orders
    fill<<<1, 64, 0, one>>>(a, 1); // error: global-race
    copy<<<1, 64, 0, two>>>(a, out);
    fill<<<1, 64, 0, one>>>(b, 1); // error: global-race
    cudaMemcpyAsync(pinned, b, 256, cudaMemcpyDeviceToHost, two);
    fill<<<1, 64, 0, one>>>(c, 1); // error: global-race
    fill<<<1, 64, 0, two>>>(c, 2);
    cudaDeviceSynchronize();

    // Ordered by an event or by the host; or apart, equal or atomic.
    fill<<<1, 64, 0, one>>>(a, 1);
    cudaEventRecord(done, one);
    cudaStreamWaitEvent(two, done);
    copy<<<1, 64, 0, two>>>(a, out);
    cudaStreamSynchronize(two);
    fill<<<1, 64, 0, one>>>(a, 2);
    fill<<<1, 32, 0, one>>>(d, 1);
    fill<<<1, 32, 0, two>>>(d + 32, 2);
    fill<<<1, 64, 0, one>>>(e, 1);
    fill<<<1, 64, 0, two>>>(e, 1);
    count<<<1, 64, 0, one>>>(total);
    count<<<1, 64, 0, two>>>(total);
    cudaDeviceSynchronize();

    // Two branches of a graph, then their join.
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
    cudaEventRecord(done, one);
    cudaStreamWaitEvent(two, done);
    fill<<<1, 64, 0, one>>>(f, 1); // error: global-race
    copy<<<1, 64, 0, two>>>(f, out);
    cudaEventRecord(done, two);
    cudaStreamWaitEvent(one, done);
    copy<<<1, 64, 0, one>>>(out, f);
    cudaStreamEndCapture(one, &graph);
    cudaGraphInstantiate(&instance, graph);
    for (int i = 0; i < 2; i++) cudaGraphLaunch(instance, one);
    cudaDeviceSynchronize();
    cudaFreeHost(pinned);
}

int main() {
    launches();
    calls();
    streams();
}
