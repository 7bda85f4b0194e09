// Kernels that may take another shape, and kernels built to break under one. Each runs once, on
// fresh data. The program prints a hash of all that they leave, which tuning must not change.
#include <cstdio>
#include <vector>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define STRIDE (blockDim.x * gridDim.x)
#define KERNEL(name) __global__ void name(int *out, const int *in, int n)

KERNEL(guarded) {
    int i = X;
    if (i < n) out[i] += in[i];
}

KERNEL(guarded_wide) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += in[i];
}

KERNEL(guarded_scaled) {
    int i = X * 4;
    if (i + 3 < n) *(int4 *)(out + i) = *(const int4 *)(in + i);
}

KERNEL(guarded_inside) {
    int x = X, y = Y;
    if (x > 0 && y > 0 && x < 99 && y < 49) out[y * 100 + x] = in[y * 100 + x - 1];
}

KERNEL(first_thread_only) {
    int i = X;
    if (i == 0) out[n] = 7;
    if (i < n) out[i] = i;
}

KERNEL(unguarded) {
    (out + blockIdx.x * blockDim.x)[threadIdx.x] = in[X];
}

KERNEL(guard_too_wide) {
    int i = X;
    if (i < 2 * n) out[i] = 1;
}

KERNEL(guard_in_memory) {
    int i = X;
    if (i < in[0] + n) out[i] = 1;
}

KERNEL(writes_past_guard) {
    int i = X;
    if (i < n)
        out[i] = 1;
    else
        atomicAdd(out + n, 1);
}

KERNEL(width_from_grid) {
    out[Y * STRIDE + X] = X;
}

KERNEL(batched_by_y) {
    int i = X;
    if (i < 1000) out[blockIdx.y * 1000 + i] += 1;
}

KERNEL(stride_rolled) {
    for (int i = X; i < n; i += STRIDE) out[i] += in[i];
}

KERNEL(stride_unrolled) {
    int stride = STRIDE;
    for (int i = X; i < n; i += stride)
        if (in[i] & 1) out[i] += in[i + 1];
}

KERNEL(stride_wide_gather) {
    for (size_t i = X; i < n; i += (size_t)blockDim.x * gridDim.x) out[i] = in[in[i]];
}

KERNEL(stride_inner_loop) {
    for (int i = X; i < n; i += STRIDE) {
        int steps = 0;
        for (int value = in[i] + 1; value > 1 && steps < 20; steps++)
            value = value & 1 ? 3 * value + 1 : value / 2;
        out[i] = steps;
    }
}

KERNEL(stride_atomic) {
    for (int i = X; i < n; i += STRIDE) atomicAdd(out + (in[i] & 15), 1);
}

KERNEL(stride_partial_sums) {
    int sum = 0;
    for (int i = X; i < n; i += STRIDE) sum += in[i];
    out[X] = sum;
}

KERNEL(stride_running_sum) {
    int sum = 0;
    for (int i = X; i < n; i += STRIDE) out[i] = sum += in[i];
}

KERNEL(stride_keeps_index) {
    for (int i = X; i < n; i += STRIDE) out[i] = X;
}

KERNEL(stride_counts_turns) {
    int turn = 0;
    for (int i = X; i < n; i += STRIDE) out[i] = turn++;
}

KERNEL(stride_stops_early) {
    for (int i = X; i < n; i += STRIDE) {
        if (in[i] == 5) return;
        out[i] = 1;
    }
}

KERNEL(stride_through_memory) {
    for (int i = X; i < n; i += STRIDE) out[i + 512] = out[i] + 1;
}

KERNEL(stride_own_slot) {
    for (int i = X; i < n; i += STRIDE) out[i % 512] += in[i];
}

KERNEL(stride_doubled) {
    for (int i = X; i < n; i += 2 * STRIDE) out[i] = 1;
}

KERNEL(tied_thread_index) {
    if (X < n) out[X] = threadIdx.x;
}

KERNEL(tied_fixed_block) {
    int i = blockIdx.x * 128 + threadIdx.x;
    if (i < n) out[i] = 1;
}

KERNEL(tied_swapped) {
    int i = threadIdx.x * gridDim.x + blockIdx.x;
    if (i < n) out[i] = X;
}

KERNEL(tied_high_bit) {
    if (X < n) out[X] = threadIdx.x << 31;
}

KERNEL(tied_narrow_index) {
    unsigned char start = blockIdx.x * blockDim.x;
    atomicAdd(out + start + threadIdx.x, 1);
}

__noinline__ __device__ int block_length() {
    return blockDim.x;
}

KERNEL(tied_in_callee) {
    if (X < n) out[X] = block_length();
}

KERNEL(tied_shared) {
    __shared__ int staged[128];
    staged[X % 128] = X;
    __syncthreads();
    out[X] = staged[127 - X % 128];
}

KERNEL(tied_barrier) {
    out[X] = __syncthreads_count(in[X] & 1);
}

KERNEL(tied_shuffle) {
    out[X] = __shfl_xor_sync(~0u, in[X], 1);
}

KERNEL(tied_lane) {
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    out[X] = lane;
}

KERNEL(tied_ticket) {
    if (X < n) out[1 + atomicAdd(out, 1)] = 1;
}

KERNEL(tied_fence) {
    out[X] = 1;
    __threadfence();
}

KERNEL(prints) {
    if (X == 0) printf("printed once\n");
}

__global__ void __launch_bounds__(128) bounded(int *out, const int *in, int n) {
    if (X < n) out[X] = in[X];
}

__device__ int counter;

KERNEL(counts_in_variable) {
    if (X < n) atomicAdd(&counter, 1);
}

__global__ void writes_through_table(int **table, int n) {
    if (X < n) table[0][X] += 3;
}

int main() {
    const int n = 5000, room = 16384;
    const size_t bytes = room * sizeof(int);
    std::vector<int> values(room);
    int *out, *in, **table, counted;
    cudaMalloc(&out, bytes);
    cudaMalloc(&in, bytes);
    cudaMalloc(&table, sizeof out);
    for (int i = 0; i < room; i++) values[i] = i * 7 % 101;
    cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(table, &out, sizeof out, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, bytes);

    unsigned hash = 0;
    auto take_in = [&] {
        cudaMemcpy(values.data(), out, bytes, cudaMemcpyDeviceToHost);
        for (int value : values) hash = hash * 31 + value;
        cudaMemset(out, 0, bytes);
    };
    auto run = [&](auto kernel, dim3 grid, dim3 block) {
        kernel<<<grid, block>>>(out, in, n);
        take_in();
    };
    for (auto kernel :
         {guarded,        guarded_wide,    guarded_scaled,    first_thread_only, unguarded,
          guard_too_wide, guard_in_memory, writes_past_guard, tied_thread_index, tied_fixed_block,
          tied_swapped,   tied_high_bit,   tied_narrow_index, tied_in_callee,    tied_shared,
          tied_barrier,   tied_shuffle,    tied_lane,         tied_ticket,       tied_fence,
          prints,         bounded,         counts_in_variable})
        run(kernel, 40, 128);
    for (auto kernel :
         {stride_rolled, stride_unrolled, stride_wide_gather, stride_inner_loop, stride_atomic,
          stride_partial_sums, stride_running_sum, stride_keeps_index, stride_counts_turns,
          stride_stops_early, stride_through_memory, stride_own_slot, stride_doubled})
        run(kernel, 4, 128);
    run(guarded_inside, {7, 4}, {16, 16});
    run(width_from_grid, {6, 4}, {16, 16});
    run(batched_by_y, {8, 5}, 128);
    writes_through_table<<<40, 128>>>(table, n);
    take_in();
    cudaMemcpyFromSymbol(&counted, counter, sizeof counted);
    printf("hash %08x, counted %d, %s\n", hash, counted, cudaGetErrorName(cudaGetLastError()));
}
