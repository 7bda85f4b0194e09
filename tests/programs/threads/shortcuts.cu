// Each shortcut of the fast tier, at the edge where it must notice that it does not apply.
// DEFINE: %{falling} = count_then_leave,count_while_waiting,wait_on_plain_loads
// RUN: run-fast --may-fall-back %{falling} --threads 3 %s | FileCheck %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast --may-fall-back %{falling} --threads 3 %s | FileCheck %s %}
// RUN: HEDDLE_FORM=general heddle run --timeout 100 --threads 1 %s | FileCheck %s
// RUN: heddle run --timeout 100 --threads 1 %s | FileCheck %s
// CHECK: all passed
// RUN: heddle run %s -- fault 2>&1 | FileCheck %s --check-prefix=FAULT
#include "testing.cuh"

#include <initializer_list>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)

// A row of indices that wraps is not a row of addresses.
__global__ void wrap(const int *table, int *out, unsigned first, long long bias) {
    unsigned index = first + threadIdx.x;
    const int *place = table + index;
    out[threadIdx.x] = (place - table + bias) >> 4;
    out[64 + threadIdx.x] = (int)(first + threadIdx.x + INT32_MAX) < 5;
    if (index < 64) out[128 + threadIdx.x] = *place;
}

static void test_wrapping() {
    int *table = managed<int>(64), *out = managed<int>(192);
    for (int i = 0; i < 64; i++) table[i] = 100 + i;
    wrap<<<1, 64>>>(table, out, -7u, 3);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 64, out[i], (int)(((long long)(i - 7u) + 3) >> 4));
    EXPECT_EACH(i, 64, out[64 + i], (int)(i - 7u + INT32_MAX) < 5);
    EXPECT_EACH(i, 64, out[128 + i], i < 7 ? 0 : 93 + i);
}

// The first lanes are off and hold indices below zero, and the addend has a stride of its own.
__global__ void widen_and_add(uint64_t *out, unsigned first) {
    if (threadIdx.x < 5) return;
    asm("mad.wide.u32 %0, %1, 4, %2;"
        : "=l"(out[threadIdx.x])
        : "r"(first + threadIdx.x), "l"(threadIdx.x * UINT64_C(1000)));
}

// Both sides of the branch only exit.
__global__ void leave_either_way(uint64_t *out) {
    out[threadIdx.x]++;
    if (threadIdx.x % 2) asm volatile("exit;");
}

// One branch closes both loops. Lanes that leave the inner one early wait for the others.
__global__ void leave_inner_loop(unsigned *together) {
    asm volatile("{ .reg .pred p; .reg .u32 turn, left, on, all;"
                 "  mov.u32 turn, 0; mov.u32 all, -1;"
                 "outer: activemask.b32 on; and.b32 all, all, on;"
                 "  add.u32 turn, turn, 1; setp.gt.u32 p, turn, 3; @p bra done;"
                 "  and.b32 left, %1, 3;"
                 "inner: sub.u32 left, left, 1; setp.ge.s32 p, left, 0; @p bra inner; bra outer;"
                 "done: mov.u32 %0, all; }"
                 : "=r"(together[threadIdx.x])
                 : "r"(threadIdx.x));
}

static void test_lanes_that_leave() {
    uint64_t *out = managed<uint64_t>(64);
    widen_and_add<<<1, 64>>>(out, -5u);
    leave_either_way<<<1, 64>>>(out);
    unsigned *together = managed<unsigned>(64);
    leave_inner_loop<<<1, 64>>>(together);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 64, together[i], ~0u);
    EXPECT_EACH(i, 64, out[i], i < 5 ? 1 : 1 + (i - 5) * 4 + i * 1000);
}

// Registered memory lies outside the range, and is met in mid-loop, with scalars live and one warp gone.
__global__ void fall_back(const int *inside, const int *outside, int *out) {
    __shared__ int passed[96];
    int thread = threadIdx.y * 16 + threadIdx.x, sum = threadIdx.y, votes = 0;
    if (thread >= 96) return;
    for (int turn = 0; turn < 6; turn++) {
        const int *from = turn == 3 && thread / 32 == 1 ? outside : inside;
        passed[thread] = sum + from[turn * 96 + thread];
        votes += __syncthreads_count(thread % 3 == turn % 3);
        sum = passed[95 - thread] * 3;
        __syncthreads();
    }
    out[blockIdx.x * 96 + thread] = sum + votes;
}

static void test_falling_back() {
    static int outside[6 * 96];
    int *inside = managed<int>(6 * 96), *out = managed<int>(2 * 96), sums[96], passed[96];
    for (int i = 0; i < 6 * 96; i++) inside[i] = i % 17, outside[i] = i % 5 + 1000;
    SUCCEED(cudaHostRegister(outside, sizeof outside, cudaHostRegisterMapped));
    fall_back<<<2, dim3(16, 8)>>>(inside, outside, out);
    FINISH_LAUNCHES();
    for (int i = 0; i < 96; i++) sums[i] = i / 16;
    for (int turn = 0; turn < 6; turn++) {
        for (int i = 0; i < 96; i++)
            passed[i] = sums[i] + (turn == 3 && i / 32 == 1 ? outside : inside)[turn * 96 + i];
        for (int i = 0; i < 96; i++) sums[i] = passed[95 - i] * 3;
    }
    EXPECT_EACH(i, 2 * 96, out[i], sums[i % 96] + 6 * 32);
    SUCCEED(cudaHostUnregister(outside));
}

__global__ void by_global_index(int *out, int width, int height) {
    out[(Z * height + Y) * width + X] += X + 100 * threadIdx.y + 1000 * blockIdx.z + blockDim.x;
}
// FAULT: shortcuts.cu:[[@LINE-2]]{{.*}}thread (0, 1, 0) of block (0, 0, 0)

__global__ void by_own_index(int *out, int width, int height) {
    out[(Z * height + Y) * width + X] += X + 100 * threadIdx.y + 1000 * blockIdx.z + threadIdx.x;
}

static void test_merged_blocks() {
    const dim3 grid(61, 3, 2), block(19, 3, 2);
    const int width = 61 * 19, height = 9, count = width * height * 4;
    static int registered[count];
    SUCCEED(cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped));
    int *merged = managed<int>(count), *unmerged = managed<int>(count);
    by_global_index<<<grid, block>>>(merged, width, height);
    by_global_index<<<grid, block>>>(registered, width, height);
    by_own_index<<<grid, block>>>(unmerged, width, height);
    FINISH_LAUNCHES();
    for (int i = 0; i < count; i++) {
        int x = i % width, common = x + i / width % 3 * 100 + i / (width * height * 2) * 1000;
        EXPECT_EQUAL(merged[i], common + 19, i);
        EXPECT_EQUAL(registered[i], common + 19, i);
        EXPECT_EQUAL(unmerged[i], common + x % 19, i);
    }
}

__global__ void count_late(int *bins, int spread) {
    atomicAdd(&bins[scramble(X) % spread], X % 7 - 2);
}

// Here the sum cannot wait: its own thread reads it.
__global__ void count_then_read(int *counts, int *seen) {
    atomicAdd(&counts[X], 5);
    seen[X] = counts[X];
}

// Nor here: a barrier waits for the threads that add, until they have left.
__global__ void count_then_leave(int *count, int *seen) {
    asm volatile("{ .reg .pred p; .reg .u32 sum; setp.lt.u32 p, %2, 32; @!p bra leave;"
                 "  bar.sync 0; ld.global.u32 sum, [%0]; st.global.u32 [%1], sum; exit;"
                 "leave: red.global.add.u32 [%0], 1; exit; }"
                 :
                 : "l"(count), "l"(seen + threadIdx.x), "r"(threadIdx.x)
                 : "memory");
}

static void test_sums() {
    for (int spread : {1, 100, 5000}) {
        int *bins = managed<int>(spread), *expected = managed<int>(spread);
        count_late<<<200, 100>>>(bins, spread);
        for (unsigned i = 0; i < 20000; i++) expected[scramble(i) % spread] += i % 7 - 2;
        FINISH_LAUNCHES();
        EXPECT_EACH(i, spread, bins[i], expected[i]);
    }
    int *counts = managed<int>(256), *seen = managed<int>(256);
    count_then_read<<<2, 128>>>(counts, seen);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 256, seen[i], 5);
    count_then_leave<<<1, 96>>>(counts, seen);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 32, seen[i], 5 + 64);
}

// Warps take turns through the loop, leave it at different times, and then meet.
__global__ void stride_then_meet(const int *in, int *totals, int count) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    int sum = 0;
    for (int i = X; i < count; i += gridDim.x * blockDim.x) sum += in[i];
    atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

static void test_turns() {
    const int count = 50021;
    int *in = managed<int>(count), *totals = managed<int>(37), expected[37] = {0};
    for (int i = 0; i < count; i++) expected[i / 96 % 37] += in[i] = scramble(i) % 1000;
    stride_then_meet<<<37, 96>>>(in, totals, count);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 37, totals[i], expected[i]);
}

// The first block waits for the last, in a loop that stops at a barrier on every turn.
__global__ void wait_across_barriers(int *flag, int *seen) {
    __shared__ int value;
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) atomicExch(flag, 9);
    do {
        __syncthreads();
        if (threadIdx.x == 0) value = atomicAdd(flag, 0);
        __syncthreads();
    } while (!value);
    seen[X] = value;
}

static void test_polling_across_barriers() {
    int *seen = managed<int>(5 * 64);
    wait_across_barriers<<<5, 64>>>(managed<int>(1), seen);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 5 * 64, seen[i], 9);
}

// A race that a GPU gets through: no load is volatile, but each is repeated.
__global__ void wait_on_plain_loads(int *flag, int *seen) {
    __shared__ int ready;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (threadIdx.x == 63) ready = 4;
    if (threadIdx.x < 32)
        while (!ready) __syncwarp();
    __syncthreads();
    seen[X] = ready;
    if (X == 0)
        while (!*flag) asm volatile("" ::: "memory");
    if (X == 191) atomicAdd(flag, 1);
}

// The store might change the flag, so nvcc repeats the load.
__global__ void count_while_waiting(int *flag, int *turns, int *seen) {
    int own_turns = 0;
    if (X == 0)
        while (!*flag) turns[++own_turns % 2]++;
    if (X == 191) atomicAdd(flag, 5);
    if (X == 0) *seen = *flag;
}

static void test_plain_polling() {
    int *seen = managed<int>(3 * 64);
    wait_on_plain_loads<<<3, 64>>>(managed<int>(1), seen);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 3 * 64, seen[i], 4);
    count_while_waiting<<<3, 64>>>(managed<int>(1), managed<int>(2), seen);
    FINISH_LAUNCHES();
    EXPECT_EQUAL(*seen, 5, 0);
}

template <typename T> __host__ __device__ T juggle(const T *table, int thread) {
    T own[24];
    for (int i = 0; i < 24; i++) own[i] = table[(thread * 5 + i * i) % 200 - 100];
    for (int i = 0; i < thread % 9; i++) own[(thread + i * 7) % 24] += own[(thread * i) % 24];
    return own[thread % 24] + own[thread * 7 % 24];
}

template <typename T> __global__ void gather(const T *table, T *out) {
    out[scramble(7) % 3 + threadIdx.x * 37 % 70] = juggle(table, threadIdx.x);
}

template <typename T> static void test_gathers() {
    T *table = managed<T>(200) + 100, *out = managed<T>(73);
    for (int i = -100; i < 100; i++) table[i] = (T)(scramble(i) % 50);
    gather<<<1, 70>>>(table, out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 70, out[scramble(7) % 3 + i * 37 % 70], juggle(table, i));
}

__host__ __device__ inline uint32_t churn(uint32_t value, int rounds) {
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 70; i++) value = scramble(value) + i;
    }
    return value;
}

// Too long for the fast tier at once, and slow enough in the general one to earn it on the way.
__global__ void long_and_hot(uint32_t *out, int rounds) {
    out[X] = churn(X, rounds);
}

static void test_changing_form() {
    uint32_t *out = managed<uint32_t>(400 * 128);
    long_and_hot<<<400, 128>>>(out, 60);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 400, out[i * 128 + i % 128], churn(i * 128 + i % 128, 60));
}

__global__ void divide(int *out, int first, int divisor) {
    int counter = first + threadIdx.x, any = scramble(counter);
    out += threadIdx.x * 6;
    out[0] = counter / divisor;
    out[1] = (counter + 1) % divisor;
    out[2] = (unsigned)counter % divisor;
    out[3] = any / divisor;
    out[4] = (any ^ 1) % divisor;
    out[5] = (unsigned)any / divisor;
}

static void test_division() {
    int *out = managed<int>(6 * 70);
    for (int first : {0, 985, -40, INT32_MAX - 71})
        for (int divisor : {1, 3, 16, 31, 32, 33, 1000, 1 << 30, INT32_MAX, -4, -40, INT32_MIN}) {
            divide<<<1, 70>>>(out, first, divisor);
            FINISH_LAUNCHES();
            for (int i = 0; i < 70; i++) {
                int counter = first + i, any = scramble(counter);
                unsigned answers[] = {
                    (unsigned)(counter / divisor),   (unsigned)((counter + 1) % divisor),
                    (unsigned)counter % divisor,     (unsigned)(any / divisor),
                    (unsigned)((any ^ 1) % divisor), (unsigned)any / divisor};
                EXPECT_EACH(k, 6, (unsigned)out[6 * i + k], answers[k]);
            }
        }
}

// Words that came with their neighbours must not outlive a store.
__global__ void neighbours(int *words, const int *places, int *out) {
    int *own = words + places[X];
    out[X] = own[1] + 2 * own[-1] + 3 * own[0] + 4 * own[5];
    if (places[0] != places[1] && places[0] + 1 != places[1]) {
        int before = own[0] + own[1] + own[2];
        words[places[X + 70] + 3] = before;
        out[X] += own[3];
    }
}

static void test_neighbours() {
    int *words = managed<int>(1000), *places = managed<int>(140), *out = managed<int>(70);
    for (int apart : {0, 1, 9}) {
        for (int i = 0; i < 1000; i++) words[i] = i;
        for (int i = 0; i < 140; i++) places[i] = 1 + i % 70 * apart + i % 70 / 16;
        neighbours<<<1, 70>>>(words, places, out);
        FINISH_LAUNCHES();
        EXPECT_EACH(i, 70, out[i], 10 * places[i] + 19 + (apart > 1) * (3 * places[i] + 3));
    }
}

// nvcc tests all three signs at once.
__global__ void signs(int *out, int dx, int dy, int dz) {
    int x = X + dx, y = Y + dy;
    if (x >= 0 && y >= 0 && x - y + dz >= 0) out[Y * 32 + X] = 1;
    if (x + 1 < 0 || y + 1 < 0) out[Y * 32 + X] = 2;
}

static void test_signs() {
    int *out = managed<int>(32 * 32);
    signs<<<dim3(2, 2), dim3(16, 16)>>>(out, -5, -3, 2);
    FINISH_LAUNCHES();
    for (int y = -3; y < 29; y++)
        EXPECT_EACH(x, 32, out[(y + 3) * 32 + x],
                    x < 4 || y < -1 ? 2 : x >= 5 && y >= 0 && x - 3 >= y);
}

// Large enough to be stored around most caches, where the rows are aligned.
__global__ void fill(int *out, int count) {
    for (int i = X; i < count; i += gridDim.x * blockDim.x) out[i] = 3 * i;
}

static void test_large_output() {
    const int count = (8 << 20) + 5;
    int *out = managed<int>(count + 1);
    for (int *start : {out, out + 1}) {
        fill<<<64, 256>>>(start, count);
        FINISH_LAUNCHES();
        EXPECT_EACH(i, count, start[i], 3 * i);
    }
}

int main(int count, char **) {
    if (count > 1) {
        // Row 0 is in bounds, and row 1 starts far outside.
        by_global_index<<<dim3(10, 2), dim3(19, 3)>>>(managed<int>(190), 1 << 30, 1);
        return cudaDeviceSynchronize() != cudaErrorIllegalAddress;
    }
    test_wrapping();
    test_lanes_that_leave();
    test_falling_back();
    test_merged_blocks();
    test_sums();
    test_turns();
    test_polling_across_barriers();
    test_plain_polling();
    test_gathers<unsigned char>();
    test_gathers<short>();
    test_gathers<int>();
    test_gathers<long long>();
    test_changing_form();
    test_division();
    test_neighbours();
    test_signs();
    test_large_output();
    return verdict();
}
