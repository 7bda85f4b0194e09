// Atomic sums that a worker puts off still round in each thread's order, and are there for whatever
// can see them.
// RUN: nvcc -arch=sm_90 %s -o %t
// RUN: run-fast --threads 3 %t
// RUN: HEDDLE_FORM=general heddle run %t
#include <cassert>

enum { THREADS = 1 << 15, TURNS = 6, FEW = 37, MANY = THREADS * TURNS };

template <class T> __global__ void count(T *bins, const int *keys, int bin_count, int turns) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++)
        atomicAdd(&bins[keys[turn * THREADS + thread] % bin_count], (T)(turn + 1));
}

template <class T> void test_counts(const int *keys, int bin_count) {
    T *bins;
    cudaMallocManaged(&bins, bin_count * sizeof(T));
    cudaMemset(bins, 0, bin_count * sizeof(T));
    count<<<THREADS / 128, 128>>>(bins, keys, bin_count, TURNS);
    assert(cudaDeviceSynchronize() == cudaSuccess);
    for (int i = 0; i < MANY; i++) bins[keys[i] % bin_count] -= i / THREADS + 1;
    for (int i = 0; i < bin_count; i++) assert(bins[i] == 0);
    cudaFree(bins);
}

__global__ void add_in_order(float *sums, const float *amounts, int turns, int spread) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) atomicAdd(&sums[thread * spread], amounts[turn]);
}

// The log fills many times over, while other workers replay theirs.
static void test_order(int threads, int turns, int spread) {
    float *sums, *amounts, expected = 0;
    cudaMallocManaged(&sums, threads * spread * sizeof(float));
    cudaMallocManaged(&amounts, turns * sizeof(float));
    cudaMemset(sums, 0, threads * spread * sizeof(float));
    for (int turn = 0; turn < turns; turn++)
        expected += amounts[turn] = turn % 3 == 0 ? 1e8F : turn % 3 == 1 ? -1e8F : 3 + turn % 11;
    add_in_order<<<threads / 64, 64>>>(sums, amounts, turns, spread);
    assert(cudaDeviceSynchronize() == cudaSuccess);
    for (int i = 0; i < threads; i++) assert(sums[i * spread] == expected);
}

template <class T> __global__ void add_then_look(T *sums, const T *view, T *seen) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[thread + 1], (T)thread);
    seen[thread] = view[thread];
}

template <class T> void test_second_pointer() {
    T *sums, *seen;
    cudaMallocManaged(&sums, (THREADS + 1) * sizeof(T));
    cudaMallocManaged(&seen, THREADS * sizeof(T));
    cudaMemset(sums, 0, (THREADS + 1) * sizeof(T));
    add_then_look<<<THREADS / 256, 256>>>(sums, sums + 1, seen);
    assert(cudaDeviceSynchronize() == cudaSuccess);
    for (int i = 0; i < THREADS; i++) assert(seen[i] == (T)i);
}

__global__ void count_and_look(float *bins, const int *keys, int bin_count, float *seen) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    seen[thread] = atomicAdd(&bins[keys[thread] % bin_count], 1.F);
}

// One stream's sums wait, and are then made plainly if they can be. The other's are made at once.
static void test_two_streams(const int *keys, int bin_count) {
    enum { LAUNCHES = 40 };
    float *bins, *seen;
    cudaStream_t streams[2];
    cudaMallocManaged(&bins, bin_count * sizeof(float));
    cudaMallocManaged(&seen, THREADS * sizeof(float));
    cudaMemset(bins, 0, bin_count * sizeof(float));
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    for (int i = 0; i < LAUNCHES; i++) {
        count<<<THREADS / 128, 128, 0, streams[0]>>>(bins, keys, bin_count, TURNS);
        count_and_look<<<THREADS / 128, 128, 0, streams[1]>>>(bins, keys, bin_count, seen);
    }
    assert(cudaDeviceSynchronize() == cudaSuccess);
    for (int i = 0; i < MANY; i++)
        bins[keys[i] % bin_count] -= LAUNCHES * (i / THREADS + 1 + (i < THREADS));
    for (int i = 0; i < bin_count; i++) assert(bins[i] == 0);
}

int main() {
    int *keys;
    cudaMallocManaged(&keys, MANY * sizeof(int));
    for (int i = 0; i < MANY; i++) keys[i] = (int)(i * 2654435761U >> 8);
    test_two_streams(keys, FEW);
    for (int bin_count : {1, (int)FEW, 5000, (int)MANY}) {
        test_counts<int>(keys, bin_count);
        test_counts<unsigned long long>(keys, bin_count);
        test_counts<float>(keys, bin_count);
        test_counts<double>(keys, bin_count);
    }
    test_order(64, 3000, 1);
    test_order(64, 3000, 4096);
    test_order(THREADS, 3, 1);
    test_second_pointer<int>();
    test_second_pointer<float>();
}
