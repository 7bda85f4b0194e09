// Work that ends later than it is issued: copies that an mbarrier completes, and frees in streams
// and graphs.
// RUN: exits 1 heddle check --json %t.json %s 2> %t.log
// RUN: expect-findings %s %t.json
// RUN: FileCheck %s < %t.log
#include "Inputs/arrays.cuh"

#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define RUN(instruction, ...) asm volatile(instruction::__VA_ARGS__ \
                                           : "memory")

struct Stage {
    alignas(16) int tile[64];
    unsigned long long barriers[2];
};

__device__ void prepare(Stage &stage, unsigned arrivals) {
    if (threadIdx.x < 2)
        RUN("mbarrier.init.shared.b64 [%0], %1;", SHARED(&stage.barriers[threadIdx.x]), "r"(arrivals));
    __syncthreads();
}

__device__ void await(unsigned long long *barrier) {
    RUN("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], 0; @!over bra again; }",
        SHARED(barrier));
}

__device__ void copyInBulk(Stage &stage, const int *in) {
    prepare(stage, 1);
    if (threadIdx.x) return;
    RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;", SHARED(stage.barriers));
    RUN("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];",
        SHARED(stage.tile), "l"(in), SHARED(stage.barriers));
}

__device__ void copyAndArrive(Stage &stage, const int *in) {
    prepare(stage, blockDim.x);
    RUN("cp.async.ca.shared.global [%0], [%1], 4;", SHARED(&stage.tile[threadIdx.x]), "l"(in + threadIdx.x));
    RUN("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", SHARED(stage.barriers));
}

enum Wait { BULK,
            SAME_BARRIER,
            LATER_BARRIER,
            WAIT_ALL };

__global__ void waits(const int *in, int *out, Wait wait) {
    __shared__ Stage stage;
    wait == BULK ? copyInBulk(stage, in) : copyAndArrive(stage, in);
    if (wait == LATER_BARRIER)
        RUN("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", SHARED(stage.barriers + 1));
    if (wait == WAIT_ALL) {
        BARRIER("cp.async.wait_all;");
        __syncthreads();
    } else {
        await(stage.barriers + (wait == LATER_BARRIER));
    }
    out[threadIdx.x] = stage.tile[63 - threadIdx.x];
}

// CHECK: readsBulkEarly{{.*}} is still copying to
__global__ void readsBulkEarly(const int *in, int *out) {
    __shared__ Stage stage;
    copyInBulk(stage, in);
    __syncthreads();
    out[threadIdx.x] = stage.tile[threadIdx.x]; // error: shared-race
    await(stage.barriers);
}

__global__ void readsOwnCopyEarly(const int *in, int *out) {
    __shared__ Stage stage;
    copyAndArrive(stage, in);
    out[threadIdx.x] = stage.tile[threadIdx.x]; // error: shared-race
    await(stage.barriers);
}

__global__ void fill(int *data) {
    data[threadIdx.x] = 1;
}

// CHECK: afterFreeNode<<<1, 32>>> writes data after it was freed
__global__ void afterFreeNode(int *data) {
    data[threadIdx.x] = 1; // error: use-after-free
}

// CHECK: beforeLaunch<<<1, 32>>> writes data before its graph has allocated it
__global__ void beforeLaunch(int *data) {
    data[threadIdx.x] = 1; // error: use-after-free
}

// Whether it runs before the free or after, it is the same mistake.
__global__ void besideFree(int *data) {
    data[threadIdx.x] = 1; // error: use-after-free
}

__global__ void keepsBetweenLaunches(int *data, const int *launches) {
    data[threadIdx.x] = *launches ? data[threadIdx.x] + 1 : 0; // error: uninitialized-read
}

template <class Work>
static cudaGraphExec_t capture(cudaStream_t stream, int **data, Work work) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(data, 128, stream);
    work();
    cudaFreeAsync(*data, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    return executable;
}

int main() {
    Zeros<int> in(64), out(64);
    for (Wait wait : {BULK, SAME_BARRIER, LATER_BARRIER, WAIT_ALL}) waits<<<2, 64>>>(in, out, wait);
    readsBulkEarly<<<1, 64>>>(in, out);
    readsOwnCopyEarly<<<1, 64>>>(in, out);

    cudaStream_t stream, other;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&other);
    int *data;
    cudaGraphExec_t graph = capture(stream, &data, [&] { fill<<<1, 32, 0, stream>>>(data); });
    for (int i = 0; i < 3; i++) cudaGraphLaunch(graph, stream);
    afterFreeNode<<<1, 32, 0, stream>>>(data);
    cudaMemcpyAsync(out, data, 128, cudaMemcpyDefault, stream); // error: use-after-free
    capture(stream, &data, [] {});
    beforeLaunch<<<1, 32, 0, stream>>>(data);

    graph = capture(stream, &data, [&] { keepsBetweenLaunches<<<1, 32, 0, stream>>>(data, in); });
    cudaGraphLaunch(graph, stream);
    cudaMemsetAsync(in, 1, 4, stream);
    cudaGraphLaunch(graph, stream);

    for (bool ordered : {true, false}) {
        cudaMallocAsync(&data, 128, stream);
        (ordered ? fill : besideFree)<<<1, 32, 0, stream>>>(data);
        if (ordered) cudaStreamSynchronize(stream);
        cudaFreeAsync(data, other);
    }
    cudaDeviceSynchronize();
}
