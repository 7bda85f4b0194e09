// Loops whose threads or addresses are irregular, at the edges of what the fast tier expects.
// RUN: nvcc -arch=sm_90 -lineinfo %s -o %t
// RUN: run-fast --threads 2 %t | FileCheck %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast --threads 2 %t | FileCheck %s %}
// RUN: HEDDLE_CPU=x86-64 run-fast %t | FileCheck %s
// RUN: HEDDLE_FORM=general heddle run %t | FileCheck %s
// CHECK: all passed
// RUN: HEDDLE_FORM=fast heddle run %t -- ragged 2>&1 | FileCheck %s --check-prefix=RAGGED
// RUN: HEDDLE_FORM=fast heddle run %t -- product 2>&1 | FileCheck %s --check-prefix=PRODUCT
// RUN: HEDDLE_FORM=fast exits 124 heddle run --timeout 1 %t -- chase 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CHASE
// RUN: HEDDLE_FORM=quick exits 125 heddle run %t 2>&1 | FileCheck %s --check-prefix=FORM
// FORM: 'quick', which is no form
#include "testing.cuh"

#include <initializer_list>
#include <utility>

#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)
#define BOTH __host__ __device__

template <typename T> static T *random_items(size_t count, uint32_t bound) {
    T *items = managed<T>(count);
    for (size_t i = 0; i < count; i++) items[i] = scramble(i + count) % bound;
    return items;
}

template <typename T> static T *on_device(const T *items, size_t count) {
    T *copy;
    SUCCEED(cudaMalloc(&copy, count * sizeof(T)));
    SUCCEED(cudaMemcpy(copy, items, count * sizeof(T), cudaMemcpyDefault));
    return copy;
}

template <typename T> static T *registered(const T *items, size_t count) {
    T *copy = (T *)malloc(count * sizeof(T));
    memcpy(copy, items, count * sizeof(T));
    SUCCEED(cudaHostRegister(copy, count * sizeof(T), 0));
    return copy;
}

// Negative indices, two ways out, a local array, and a store on the way.
BOTH int walk_row(int row, const int *starts, const int *columns, const short *table, int *seen) {
    int tallies[4] = {}, k = starts[row];
    for (; k < starts[row + 1]; k++) {
        int value = table[columns[k] - 500];
        if (value % 97 == 0) return -k;
        tallies[value % 4] += value;
        seen[k] = value + row;
    }
    return tallies[row % 4] + k;
}

// RAGGED: ragged
// RAGGED: status 700
__global__ void ragged(const int *starts, const int *columns, const short *table, int *seen,
                       int *out) {
    out[X] = walk_row(X, starts, columns, table, seen);
}

static void test_ragged(bool faults) {
    const int rows = 300;
    int *starts = random_items<int>(rows + 1, 12);
    for (int row = 1; row <= rows; row++) starts[row] += starts[row - 1] + (row % 29 ? 0 : 60);
    int count = starts[rows], *columns = random_items<int>(count, 1000);
    short *table = random_items<short>(1000, 30000);
    int *answer = managed<int>(count), *out = managed<int>(rows);
    if (faults) {
        for (int k = starts[28]; k < starts[29]; k++) table[columns[k]] = 1;
        columns[starts[29] - 1] = INT32_MAX;
    }
    for (const short *copy : {table, on_device(table, 1000), registered(table, 1000)}) {
        int *seen = managed<int>(count);
        ragged<<<3, 100>>>(starts, columns, copy + 500, seen, out);
        if (faults) return (void)printf("status %d\n", cudaDeviceSynchronize());
        FINISH_LAUNCHES();
        EXPECT_EACH(row, rows, out[row], walk_row(row, starts, columns, table + 500, answer));
        EXPECT_EACH(k, count, seen[k], answer[k]);
    }
}

// CHASE: chase
__global__ void chase(const int *next, int *out) {
    int at = threadIdx.x, steps = 0;
    for (; at; steps++) at = next[at];
    out[threadIdx.x] = steps;
}

static void chase_for_ever() {
    int *next = managed<int>(32);
    next[7] = 7;
    chase<<<1, 32>>>(next, managed<int>(32));
    FINISH_LAUNCHES();
}

template <typename Index>
BOTH int dot(const int *a, const int *b, Index row, Index column, Index side, Index length) {
    int sum = 0;
    for (Index k = 0; k < length; k++) sum += a[row * side + k] * b[k * side + column];
    return sum;
}

// Neighbouring warps' loops may differ in length.
// PRODUCT: product
// PRODUCT: status 700
template <typename Index>
__global__ void product(const int *a, const int *b, int *out, int side, int shorter) {
    if (X < side && Y < side)
        out[Y * side + X] = dot<Index>(a, b, Y, X, side, side - Y / 2 % 3 * shorter);
}

__global__ void flat_product(const int *a, const int *b, int *out, int side) {
    if (X < side * side) out[X] = dot(a, b, X / side, X % side, side, side);
}

__global__ void swapped_product(const int *a, const int *b, int *out, int side) {
    if (X < side && Y < side) out[X * side + Y] = dot(a, b, X, Y, side, side);
}

static void test_products(int side, int shorter) {
    int count = side * side, *out = managed<int>(count), tiles = (side + 15) / 16;
    int *a = random_items<int>(count, 100), *b = random_items<int>(count + 1, 100);
    int *device_a = on_device(a, count), *device_b = on_device(b, count);
    auto expect = [&](int shorter) {
        FINISH_LAUNCHES();
        EXPECT_EACH(i, count, out[i],
                    dot(a, b, i / side, i % side, side, side - i / side / 2 % 3 * shorter));
        memset(out, 0, count * sizeof *out);
    };
    for (const int *left : {device_a, a}) {
        product<int><<<dim3(tiles, tiles), dim3(16, 16)>>>(left, device_b, out, side, shorter);
        expect(shorter);
        product<unsigned><<<dim3(tiles, side), dim3(32, 3)>>>(left, b, out, side, shorter);
        expect(shorter);
        flat_product<<<count / 96 + 1, 96>>>(left, device_b, out, side);
        expect(0);
        swapped_product<<<dim3(tiles, tiles), dim3(16, 16)>>>(left, device_b, out, side);
        expect(0);
    }
}

static void run_off_the_end() {
    int *a = managed<int>(16 << 12);
    product<int><<<1, dim3(16, 16)>>>(a, a, a, 1 << 12, 0);
    printf("status %d\n", cudaDeviceSynchronize());
}

// The index passes through zero after many turns, and is not on one line with those before.
__global__ void wrapping(const unsigned char *bytes, int *out, unsigned first, unsigned step,
                         int count) {
    int sum = 0;
#pragma unroll 1
    for (int k = 0; k < count; k++) sum += bytes[(size_t)(first + k * step) + threadIdx.x];
    out[threadIdx.x] = sum;
}

static void test_wrapping() {
    unsigned char *bytes;
    const unsigned step = 1u << 26, first = 40 * step;
    SUCCEED(cudaMalloc(&bytes, 5ull << 30));
    for (unsigned k = 0; k < 80; k++) SUCCEED(cudaMemset(bytes + (size_t)k * step, k, 64));
    int *out = managed<int>(64), answer = 0;
    for (int k = 0; k < 100; k++) answer += (40 + k) % 64;
    wrapping<<<1, 64>>>(bytes, out, first, step, 100);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 64, out[i], answer);
    SUCCEED(cudaFree(bytes));
}

// Some warps wait at the barrier while others still take turns.
__global__ void uneven(const int *in, int *out) {
    __shared__ int sums[128];
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        for (int k = 0; k < (threadIdx.x / 32 + round) % 4 * 300; k++) sum += in[k + threadIdx.x];
        sums[threadIdx.x] = sum;
        __syncthreads();
        sum = sums[127 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static void test_uneven() {
    int *in = random_items<int>(1100, 100), *out = managed<int>(128), sums[128] = {};
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 128; i++)
            for (int k = 0; k < (i / 32 + round) % 4 * 300; k++) sums[i] += in[k + i];
        for (int i = 0; i < 64; i++) std::swap(sums[i], sums[127 - i]);
    }
    for (const int *copy : {in, registered(in, 1100)}) {
        uneven<<<1, 128>>>(copy, out);
        FINISH_LAUNCHES();
        EXPECT_EACH(i, 128, out[i], sums[i]);
    }
}

// The difference of the squares is made at the end of the turn before.
BOTH float orbit(float c, int turns) {
    float x = 0, y = 0, xx = 3, yy = 1;
#pragma unroll 1
    for (int k = 0; k < turns; k++) {
        float next = xx - yy;
        y = x + x;
        x = next + c;
        xx = fabsf(x);
        yy = fabsf(y) + 1;
    }
    return xx + y;
}

__global__ void orbits(float *out) {
    out[X] = orbit(X, X % 7);
}

static void test_orbits() {
    float *out = managed<float>(64);
    orbits<<<1, 64>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 64, out[i], orbit(i, i % 7));
}

// An odd warp, a partial one, and pairs of whole ones.
__global__ void tile_sums(const float *in, float *out) {
    __shared__ float tile[256];
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
        for (int i = threadIdx.x; i < 256; i += blockDim.x) tile[i] = in[round * 256 + i];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += tile[threadIdx.x + k] * tile[k];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static void test_tile_sums() {
    float *in = random_items<float>(768, 50), *out = managed<float>(240);
    for (int threads : {96, 128, 235}) {
        tile_sums<<<1, threads>>>(in, out);
        FINISH_LAUNCHES();
        for (int i = 0; i < threads; i++) {
            float sum = 0;
            for (int k = 0; k < 48; k++)
                sum += in[k / 16 * 256 + i + k % 16] * in[k / 16 * 256 + k % 16];
            EXPECT_EQUAL(out[i], sum, i);
        }
    }
}

int main(int count, char **arguments) {
    if (count > 1) {
        if (strcmp(arguments[1], "ragged") == 0) test_ragged(true);
        if (strcmp(arguments[1], "product") == 0) run_off_the_end();
        if (strcmp(arguments[1], "chase") == 0) chase_for_ever();
        return 0;
    }
    test_ragged(false);
    test_products(160, 0);
    test_products(171, 9);
    test_wrapping();
    test_uneven();
    test_orbits();
    test_tile_sums();
    return verdict();
}
