// Threads that run a ragged loop one by one make their own atomics, and reach their own arrays.
// RUN: nvcc -arch=sm_90 %s -o %t
// RUN: run-fast --threads 3 %t
// RUN: HEDDLE_FORM=general heddle run %t
// RUN: heddle run --explain --json %t.json %t
// RUN: jq -e '.kernels[] | select(.kernel == "own_rows") | .engine_accesses == 0' %t.json
// RUN: jq -e '.kernels[] | select(.kernel == "scatter") | any(.causes[]; .kind == "ragged-loop")' %t.json
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstring>

enum { THREADS = 1024, BINS = 61 };

struct Bins {
    float sums[BINS], tiny[BINS], invalid[BINS];
    double wide[BINS];
    int least[BINS];
    unsigned most[BINS], parity[BINS];
    unsigned long long counts[BINS];
};

// One lane of each warp goes on long after the others.
__host__ __device__ int length_of(int thread) {
    return thread % 32 == 7 ? 90 : thread % 5;
}

__global__ void scatter(Bins *bins, const int *values, const int *lengths) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < lengths[thread]; i++) {
        int value = values[thread + i], bin = (unsigned)value % BINS;
        atomicAdd(&bins->sums[bin], value % 8);
        atomicAdd(&bins->tiny[bin], FLT_MIN / 2);
        atomicAdd(&bins->invalid[bin], i % 2 ? INFINITY : -INFINITY);
        atomicAdd(&bins->wide[bin], value);
        atomicMin(&bins->least[bin], value);
        atomicMax(&bins->most[bin], value);
        atomicXor(&bins->parity[bin], value);
        atomicAdd(&bins->counts[bin], 1ULL << 31);
    }
}

__host__ __device__ int own_row(const int *values, int thread) {
    int row[100], length = length_of(thread) + 2;
    for (int i = 0; i < length; i++) row[i] = values[thread + i];
    for (int pass = 0; pass < 3; pass++)
        for (int i = 1; i < length; i++) row[i] = (row[i - 1] ^ row[i]) / 2 + pass;
    return row[length - 1] + row[length / 2];
}

__global__ void own_rows(int *out, const int *values) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    out[thread] = own_row(values, thread);
}

int main() {
    static Bins expected;
    Bins *bins;
    int *values, *out, wrong = 0;
    cudaMallocManaged(&bins, sizeof *bins);
    cudaMallocManaged(&values, 2 * THREADS * sizeof(int));
    cudaMallocManaged(&out, THREADS * sizeof(int));
    *bins = expected;
    for (int i = 0; i < 2 * THREADS; i++) values[i] = i * 7919 % 20011 - 10000;
    for (int thread = 0; thread < THREADS; thread++) out[thread] = length_of(thread);
    scatter<<<THREADS / 128, 128>>>(bins, values, out);
    own_rows<<<THREADS / 128, 128>>>(out, values);
    if (cudaDeviceSynchronize()) return 1;
    for (int thread = 0; thread < THREADS; thread++) {
        wrong += out[thread] != own_row(values, thread);
        for (int i = 0; i < length_of(thread); i++) {
            int value = values[thread + i], bin = (unsigned)value % BINS;
            expected.sums[bin] += value % 8;
            memcpy(&expected.invalid[bin], "\xff\xff\xff\x7f", sizeof(float));
            expected.wide[bin] += value;
            expected.least[bin] = std::min(expected.least[bin], value);
            expected.most[bin] = std::max<unsigned>(expected.most[bin], value);
            expected.parity[bin] ^= value;
            expected.counts[bin] += 1ULL << 31;
        }
    }
    return wrong || memcmp(bins, &expected, sizeof expected);
}
