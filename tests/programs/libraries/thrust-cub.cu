// Thrust and CUB, as built for sm_75 and for sm_90, agree with the C++ library.
// RUN: nvcc -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=compute_90 \
// RUN:   -Xptxas -O0 %s -o %t
// RUN: heddle run --device t4 --threads 3 %t
// RUN: heddle run --device h100 --threads 3 %t
// RUN: heddle check %t
#include "../threads/testing.cuh"

#include <algorithm>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <numeric>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <vector>

// Several tiles of every algorithm, the last of them partial.
static const int COUNT = 50021, BINS = 100;

struct IsOdd {
    __host__ __device__ bool operator()(int value) const {
        return value & 1;
    }
};

struct Combine {
    __host__ __device__ int operator()(int left, int right) const {
        return left * 3 - right;
    }
};

struct ByLowDigits {
    __host__ __device__ bool operator()(int left, int right) const {
        return left % 1000 < right % 1000;
    }
};

// CUB's calls first say how much scratch memory they need.
template <typename Call> static void with_scratch(Call call) {
    void *scratch = nullptr;
    size_t bytes = 0;
    SUCCEED(call(scratch, bytes));
    SUCCEED(cudaMalloc(&scratch, bytes));
    SUCCEED(call(scratch, bytes));
    FINISH_LAUNCHES();
    SUCCEED(cudaFree(scratch));
}

static void test_thrust(const int *in, int *out) {
    std::vector<int> expected(COUNT);
    EXPECT_EQUAL(thrust::reduce(thrust::device, in, in + COUNT), std::accumulate(in, in + COUNT, 0),
                 0);

    thrust::inclusive_scan(thrust::device, in, in + COUNT, out);
    std::partial_sum(in, in + COUNT, expected.begin());
    EXPECT_EACH(i, COUNT, out[i], expected[i]);

    thrust::transform(thrust::device, in, in + COUNT - 1, in + 1, out, Combine());
    EXPECT_EACH(i, COUNT - 1, out[i], Combine()(in[i], in[i + 1]));

    std::copy(in, in + COUNT, out);
    expected.assign(in, in + COUNT);
    thrust::stable_sort(thrust::device, out, out + COUNT, ByLowDigits());
    std::stable_sort(expected.begin(), expected.end(), ByLowDigits());
    EXPECT_EACH(i, COUNT, out[i], expected[i]);
}

static void test_cub(const int *in, int *out) {
    std::vector<int> expected(in, in + COUNT);
    with_scratch([&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, COUNT);
    });
    std::sort(expected.begin(), expected.end());
    EXPECT_EACH(i, COUNT, out[i], expected[i]);

    int *counts = managed<int>(BINS);
    with_scratch([&](void *scratch, size_t &bytes) {
        return cub::DeviceSelect::If(scratch, bytes, in, out, counts, COUNT, IsOdd());
    });
    EXPECT_EQUAL(*counts,
                 std::copy_if(in, in + COUNT, expected.begin(), IsOdd()) - expected.begin(), 0);
    EXPECT_EACH(i, *counts, out[i], expected[i]);

    with_scratch([&](void *scratch, size_t &bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, in, counts, BINS + 1, 0,
                                                   100 * BINS, COUNT);
    });
    expected.assign(BINS, 0);
    for (int i = 0; i < COUNT; i++)
        if (in[i] >= 0 && in[i] < 100 * BINS) expected[in[i] / 100]++;
    EXPECT_EACH(i, BINS, counts[i], expected[i]);
}

int main() {
    int *in = managed<int>(COUNT), *out = managed<int>(COUNT);
    for (int i = 0; i < COUNT; i++) in[i] = (int)(scramble(i) % 30000) - 15000;
    test_thrust(in, out);
    test_cub(in, out);
    return verdict();
}
