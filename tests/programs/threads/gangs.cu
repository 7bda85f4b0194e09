// What the fast tier does for many lanes at once gives each lane its own answer.
// RUN: nvcc -arch=sm_90 %s -o %t
// RUN: run-fast %t
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast %t %}
// RUN: HEDDLE_FORM=general heddle run %t
#include <algorithm>
#include <cassert>
#include <climits>

enum { THREADS = 512 };

template <class T> __global__ void divide(const int *values, T divisor, T *out) {
    T dividend = (T)values[threadIdx.x] * (sizeof(T) == 8 ? 100003 : 1);
    out[threadIdx.x] = dividend / divisor;
    out[THREADS + threadIdx.x] = (T)(dividend ^ 5) % divisor;
}

template <class T> void test_division(const int *values, void *memory) {
    T *out = (T *)memory;
    for (T divisor : {(T)1, (T)2, (T)7, (T)64, (T)-8, (T)(1 << 30), (T)INT_MIN}) {
        divide<<<1, THREADS>>>(values, divisor, out);
        cudaDeviceSynchronize();
        for (int i = 0; i < THREADS; i++) {
            T dividend = (T)values[i] * (sizeof(T) == 8 ? 100003 : 1);
            assert(out[i] == dividend / divisor && out[THREADS + i] == (T)(dividend ^ 5) % divisor);
        }
    }
}

// The lanes that have exited count for nothing.
__global__ void reduce(const int *values, int *out) {
    if (threadIdx.x % 5 == 1) return;
    int value = values[threadIdx.x];
    out[0] = __reduce_min_sync(~0U, value >> 2 & INT_MAX);
    out[1] = __reduce_max_sync(~0U, value | INT_MIN);
    out[2] = (int)__reduce_min_sync(~0U, (unsigned)value | INT_MIN);
    out[3] = (int)__reduce_and_sync(~0U, value | 9);
    out[4] = __reduce_add_sync(~0U, value % 1000);
}

static void test_reductions(const int *values, int *out) {
    reduce<<<1, 32>>>(values, out);
    cudaDeviceSynchronize();
    int expected[] = {INT_MAX, INT_MIN, -1, -1, 0};
    for (int i = 0; i < 32; i++) {
        if (i % 5 == 1) continue;
        expected[0] = std::min(expected[0], values[i] >> 2 & INT_MAX);
        expected[1] = std::max(expected[1], values[i] | INT_MIN);
        expected[2] = std::min(expected[2], values[i] | INT_MIN);
        expected[3] &= values[i] | 9;
        expected[4] += values[i] % 1000;
    }
    assert(std::equal(expected, expected + 5, out));
}

__global__ void keep_positive(const int *values, int *out) {
    int value = values[blockIdx.x * blockDim.x + threadIdx.x];
    atomicMax(&out[1], value);
    if (value > 0) out[2 + atomicAdd(out, 1 + value % 2)] = value;
}

static void test_one_counter(const int *values, int *out) {
    std::fill_n(out, 4 * THREADS, 0);
    keep_positive<<<THREADS / 64, 64>>>(values, out);
    cudaDeviceSynchronize();
    int taken = 0;
    for (int i = 0; i < THREADS; i++) {
        if (values[i] <= 0) continue;
        taken += 1 + values[i] % 2;
        assert(std::count(out + 2, out + 4 * THREADS, values[i]) == 1);
    }
    assert(out[0] == taken && out[1] == *std::max_element(values, values + THREADS));
}

__global__ void look_up(const int *values, int *out) {
    int value = values[threadIdx.x];
    out[threadIdx.x] = values[value & 64] ^ values[value & 15];
}

template <int LAST> __global__ void first_threads(const int *values, int *out) {
    __shared__ int shared[THREADS];
    shared[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    if (threadIdx.x <= LAST) out[threadIdx.x] = shared[threadIdx.x * 19 % THREADS + 1];
}

template <int LAST> void test_first_threads(const int *values, int *out) {
    std::fill_n(out, THREADS, 0);
    first_threads<LAST><<<1, THREADS>>>(values, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < THREADS; i++) assert(out[i] == (i <= LAST ? values[i * 19 + 1] : 0));
}

__host__ __device__ int walk(const int *values, int thread) {
    unsigned hash = thread;
    for (int i = 0; i < (values[thread % THREADS] & 31); i++)
        hash = hash * 31 + values[hash % THREADS];
    return (int)hash;
}

// With this many blocks, some run the loop in gangs and some one thread at a time.
__global__ void walks(const int *values, int *out) {
    int step = walk(values, blockIdx.x + threadIdx.x);
    __syncthreads();
    atomicAdd(&out[threadIdx.x], step);
}

static void test_both_ways(const int *values, int *out) {
    enum { BLOCKS = 200 };
    std::fill_n(out, THREADS, 0);
    walks<<<BLOCKS, THREADS>>>(values, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < THREADS; i++) {
        unsigned sum = 0;
        for (int block = 0; block < BLOCKS; block++) sum += walk(values, block + i);
        assert((unsigned)out[i] == sum);
    }
}

int main() {
    int *values, *out;
    cudaMallocManaged(&values, THREADS * sizeof(int));
    cudaMallocManaged(&out, 4 * THREADS * sizeof(int));
    for (int i = 0; i < THREADS; i++) values[i] = (int)((i + 1) * 2654435761U);
    test_division<int>(values, out);
    test_division<unsigned>(values, out);
    test_division<long long>(values, out);
    test_division<unsigned long long>(values, out);
    test_reductions(values, out);
    test_one_counter(values, out);
    look_up<<<1, THREADS>>>(values, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < THREADS; i++)
        assert(out[i] == (values[values[i] & 64] ^ values[values[i] & 15]));
    test_both_ways(values, out);
    test_first_threads<0>(values, out);
    test_first_threads<1>(values, out);
    test_first_threads<16>(values, out);
    return cudaGetLastError();
}
