// Correct kernels that tempt a checker into a false alarm, optimised and with -G.
// RUN: heddle check --require-launch --json %t.json %s
// RUN: expect-findings %s %t.json
// RUN: heddle check --require-launch --nvcc-flag -G %s
#include "Inputs/arrays.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

__global__ void neighbouringBytes(char *out) {
    __shared__ char tile[64];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[GLOBAL_INDEX] = tile[63 - threadIdx.x];
}

__global__ void exitsBeforeBarrier(int *out, int n) {
    __shared__ int tile[64];
    tile[threadIdx.x] = 1;
    if (threadIdx.x >= n) return;
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

// Which buffer is written changes as the kernel runs.
__global__ void swapsBuffers(float *from, float *to) {
    for (int round = 0; round < 3; round++) {
        to[threadIdx.x] = from[threadIdx.x ^ 33];
        __syncthreads();
        float *swapped = from;
        from = to, to = swapped;
    }
}

__global__ void tiles(int *out) {
    __shared__ int slots[64];
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    slots[threadIdx.x] = threadIdx.x;
    tile.sync();
    out[GLOBAL_INDEX] = cg::reduce(tile, slots[threadIdx.x ^ 7], cg::plus<int>());
    if (threadIdx.x % 3)
        out[GLOBAL_INDEX] += cg::reduce(cg::coalesced_threads(), 1.0f, cg::plus<float>());
}

// One lane acquires, and tells the rest of its warp by a shuffle.
__global__ void wideTiles(int *out) {
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    out[threadIdx.x] = cg::reduce(tile, (int)threadIdx.x, cg::plus<int>());
    out[threadIdx.x] += cg::reduce(tile, (int)threadIdx.x, cg::greater<int>());
}

struct Letters {
    char items[15];
};

__device__ __noinline__ char letterOf(Letters letters, int index) {
    letters.items[index] += 1;
    return letters.items[14 - index];
}

// An argument that is no whole number of words, and an atomic on the thread's own memory.
__global__ void ownMemory(int *out, Letters letters) {
    int own[4] = {};
    atomicAdd(threadIdx.x % 2 ? &own[threadIdx.x % 4] : &out[threadIdx.x], 1);
    out[threadIdx.x] = own[1] + letterOf(letters, threadIdx.x % 15);
}

// The plain load only saves atomics.
__global__ void testsBeforeTaking(int *stack, int *out) {
    if (stack[1] >= 0) out[threadIdx.x] = atomicSub(&stack[1], 1);
}

// Lane 0 and lane 2 never meet, but lane 1 meets each in turn.
__global__ void relay(int *out) {
    __shared__ int message;
    if (threadIdx.x == 0) message = 1;
    if (threadIdx.x <= 1) __syncwarp(3);
    if (threadIdx.x == 1 || threadIdx.x == 2) __syncwarp(6);
    if (threadIdx.x == 2) *out = message;
}

__global__ void waitsForLane(int *out) {
    __shared__ volatile int ready, message;
    if (threadIdx.x == 0) ready = 0;
    __syncwarp();
    if (threadIdx.x == 5) {
        message = 7;
        __threadfence_block();
        ready = 1;
    }
    while (!ready) {
    }
    out[threadIdx.x] = message;
}

// The last block reads without a fence of its own, and resets the counter with a plain store.
__global__ void lastBlock(int *partials, unsigned *tickets, int *total) {
    __shared__ bool last;
    partials[GLOBAL_INDEX] = 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) last = atomicAdd(tickets, 1) == gridDim.x - 1;
    __syncthreads();
    if (!last) return;
    for (int i = threadIdx.x; i < gridDim.x * blockDim.x; i += blockDim.x)
        atomicAdd(total, partials[i]);
    if (threadIdx.x == 0) *tickets = 0;
}

__global__ void chain(int *values, int *turn) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(*turn);
    while (flag.load(cuda::memory_order_acquire) != blockIdx.x) {
    }
    values[blockIdx.x + 1] = values[blockIdx.x] + values[0];
    flag.store(blockIdx.x + 1, cuda::memory_order_release);
}

__global__ void swapLoop(unsigned *total) {
    unsigned old = *total, assumed;
    do {
        assumed = old;
        old = atomicCAS(total, assumed, __float_as_uint(__uint_as_float(assumed) + 1));
    } while (old != assumed);
}

__global__ void wholeGrid(int *data) {
    cg::grid_group grid = cg::this_grid();
    for (int round = 0; round < 2; round++) {
        data[GLOBAL_INDEX] = round;
        grid.sync();
        int other = data[grid.size() - 1 - GLOBAL_INDEX];
        grid.sync();
        data[GLOBAL_INDEX] = other;
    }
}

__global__ void producerAndConsumer(int *out) {
    __shared__ int slots[32];
    if (threadIdx.x < 32) {
        slots[threadIdx.x] = 1;
        BARRIER("bar.arrive 1, 64;");
    } else {
        BARRIER("bar.sync 1, 64;");
        out[threadIdx.x] = slots[63 - threadIdx.x];
    }
}

#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void copies(const int *in, int *out) {
    __shared__ alignas(16) int first[64], second[64], third[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    cg::memcpy_async(block, first, in, sizeof first);
    cg::wait(block);
    cuda::memcpy_async(block, second, in, cuda::aligned_size_t<16>(sizeof second), barrier);
    cuda::memcpy_async(&third[threadIdx.x], &in[threadIdx.x], sizeof(int), barrier);
    barrier.arrive_and_wait();
    int t = 63 - threadIdx.x;
    out[threadIdx.x] = first[t] + second[t] + third[t];
}

// The upper lanes add garbage, which nothing ever looks at.
__global__ void discardedGarbage(int *out) {
    __shared__ int sums[64];
    int t = threadIdx.x;
    sums[t] = t;
    for (int step = 16; step; step /= 2) {
        __syncwarp();
        int sum = sums[t] + sums[t + step];
        __syncwarp();
        sums[t] = sum;
    }
    if (t == 0) *out = sums[0];
}

__global__ void ignoredShuffle(int *out, int count) {
    unsigned mask = __ballot_sync(~0u, threadIdx.x < count);
    if (threadIdx.x >= count) return;
    int sum = 1;
    for (int step = 16; step; step /= 2) {
        int other = __shfl_down_sync(mask, sum, step);
        if (threadIdx.x + step < count) sum += other;
    }
    out[threadIdx.x] = sum;
}

struct Fields {
    unsigned low : 3, high : 9;
};
__global__ void setsField(Fields *fields) {
    fields[threadIdx.x].high = threadIdx.x;
}
__global__ void readsField(const Fields *fields, int *out) {
    if (fields[threadIdx.x].high > 3) out[threadIdx.x] = fields[threadIdx.x].high * 2;
}

struct alignas(16) Point {
    float x, y, z;
};
__global__ void setsPoint(Point *points) {
    Point &point = points[threadIdx.x];
    point.x = point.y = point.z = 1;
}
__global__ void movesPoint(Point *points) {
    __shared__ Point staged[32];
    staged[threadIdx.x] = points[threadIdx.x];
    __syncthreads();
    Point point = staged[31 - threadIdx.x];
    point.x += point.y;
    points[threadIdx.x] = point;
}

// Each block may be given the bytes that another has just freed.
__global__ void scratchFromHeap(int *out) {
    volatile int *scratch = (int *)malloc(1 << 20);
    scratch[0] = blockIdx.x;
    out[blockIdx.x] = scratch[0];
    free((void *)scratch);
}

int main() {
    Zeros<int> out(256);
    neighbouringBytes<<<3, 64>>>(Zeros<char>(192));
    exitsBeforeBarrier<<<1, 64>>>(out, 40);
    swapsBuffers<<<1, 64>>>(Zeros<float>(64), Unwritten<float>(64));
    tiles<<<4, 64>>>(out);
    wideTiles<<<1, 128>>>(out);
    ownMemory<<<1, 32>>>(out, {});
    testsBeforeTaking<<<1, 64>>>(Zeros<int>(2), out);
    relay<<<1, 32>>>(out);
    waitsForLane<<<1, 32>>>(out);
    lastBlock<<<20, 64>>>(Unwritten<int>(1280), Zeros<unsigned>(1), out);
    chain<<<50, 1>>>(out, Zeros<int>(1));
    swapLoop<<<2, 40>>>(Zeros<unsigned>(1));
    void *arguments[] = {&out.data};
    cudaLaunchCooperativeKernel((void *)wholeGrid, 4, 64, arguments);
    producerAndConsumer<<<1, 64>>>(out);
    copies<<<1, 64>>>(Zeros<int>(64), out);
    discardedGarbage<<<1, 32>>>(out);
    ignoredShuffle<<<1, 32>>>(out, 20);
    Unwritten<Fields> fields(32);
    setsField<<<1, 32>>>(fields);
    readsField<<<1, 32>>>(fields, out);
    Unwritten<Point> points(32);
    setsPoint<<<1, 32>>>(points);
    points.fetch();
    movesPoint<<<1, 32>>>(points);
    points.fetch();
    scratchFromHeap<<<20, 1>>>(out);
    return cudaDeviceSynchronize();
}
