// The fast tier takes arguments to be separate arrays, and must notice when they are not.
// RUN: run-fast --threads 3 %s | FileCheck %s
// RUN: HEDDLE_FORM=general heddle run %s | FileCheck %s
// CHECK: all passed
// RUN: heddle run --explain %s 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: aliases.cu:{{[0-9]+}}: two pointer arguments may lie in one allocation
#include "testing.cuh"

#include <vector>

enum { THREADS = 96, COLUMNS = 22, WORDS = 2 * THREADS * COLUMNS + 128 };

struct Sum {
    __host__ __device__ static void run(const unsigned *in, unsigned *out, int i, int count) {
        for (int j = 0; j < count; j++) out[i * COLUMNS + 3] += 3 * in[i * COLUMNS + j];
    }
};

struct Copy {
    __host__ __device__ static void run(const unsigned *in, unsigned *out, int i, int count) {
        for (int j = 0; j < count - 1; j++) out[i * count + j] = 5 * in[i * count + j] + j;
    }
};

// Threads leave at different turns, and some never store.
struct Search {
    __host__ __device__ static void run(const unsigned *in, unsigned *out, int i, int count) {
        if (i % 3) out[i * COLUMNS] = 1;
        for (int j = 0; j < count; j++) {
            if (in[i * COLUMNS + j] % 9 == 0) return;
            if (in[i * COLUMNS + j] % 2) out[i * COLUMNS] *= 7;
            if (out[i * COLUMNS] % 11 == 0) break;
        }
        out[i * COLUMNS + 1]++;
    }
};

template <typename Work> __global__ void work(const unsigned *in, unsigned *out, int count) {
    Work::run(in, out, threadIdx.x, count);
}

// The output lies `distance` words past the input, in the same array.
template <typename Work> static void test(int distance, bool is_separate) {
    unsigned *in = managed<unsigned>(WORDS), *out = is_separate ? managed<unsigned>(WORDS) : in;
    for (int i = 0; i < WORDS; i++) in[i] = out[i] = scramble(i);
    std::vector<unsigned> source(in, in + WORDS), expected(source);
    for (int i = 0; i < THREADS; i++)
        Work::run((is_separate ? source : expected).data(), &expected[distance], i, COLUMNS);
    work<Work><<<1, THREADS>>>(in, out + distance, COLUMNS);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, WORDS, out[i], expected[i]);
}

template <typename Work> static void test_each_way() {
    test<Work>(0, true);
    test<Work>(0, false);
    test<Work>(1, false);
    test<Work>(THREADS * COLUMNS, false);
}

__global__ void count_from(const unsigned *in, unsigned *out, int first, int end) {
    for (int j = first; j < end; j++) out[0] += in[j];
}

// `in` is set back so far that it points into another array.
static void test_pointer_set_back() {
    enum { LONG = 1 << 18 };
    unsigned *a = managed<unsigned>(LONG), *b = managed<unsigned>(LONG), *array = a < b ? b : a;
    int first = (int)(array - (a < b ? a : b)) - 1;
    for (int i = 0; i < 8; i++) array[i] = 1;
    count_from<<<1, 1>>>(array - first, array + 4, first, first + 8);
    FINISH_LAUNCHES();
    EXPECT_EQUAL(array[4], 13, 4);
}

// Arithmetic hides where `in` came from, and leaves `offset` looking like its pointer.
__global__ void count_aligned(const char *bytes, size_t offset, unsigned *out, int count) {
    const unsigned *in = (const unsigned *)(((uintptr_t)bytes + 95) / 96 * 96 + offset);
    for (int j = 0; j < count; j++) out[0] += in[j];
}

static void test_offset_of_zero() {
    unsigned *array = managed<unsigned>(64),
             *aligned = (unsigned *)(((uintptr_t)array + 95) / 96 * 96);
    for (int i = 0; i < 64; i++) array[i] = 1;
    count_aligned<<<1, 1>>>((const char *)array, 0, aligned + 4, 8);
    FINISH_LAUNCHES();
    EXPECT_EQUAL(aligned[4], 13, 4);
}

// The threads race, but those that find nothing must not store again.
__global__ void find(int *found, const int *values, int rows, int wanted) {
    *found = -1;
#pragma unroll 1
    for (int i = threadIdx.x, row = 0; row < rows; row++, i += 32)
        if (values[i] == wanted) *found = i;
}

static void test_finding() {
    int *found = managed<int>(1), *values = managed<int>(1024);
    values[77] = 5;
    find<<<1, 32>>>(found, values, 32, 5);
    FINISH_LAUNCHES();
    EXPECT_EQUAL(*found, 77, 0);
}

int main() {
    test_each_way<Sum>();
    test_each_way<Copy>();
    test_each_way<Search>();
    test_pointer_set_back();
    test_offset_of_zero();
    test_finding();
    return verdict();
}
