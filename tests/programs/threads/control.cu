// Lanes that part and rejoin in every way, with local arrays and variables of every space.
// RUN: HEDDLE_FORM=general heddle run %s
// RUN: run-fast %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast %s %}
#include "testing.cuh"

struct Collatz {
    __host__ __device__ static unsigned run(unsigned thread, unsigned) {
        unsigned steps = 0;
        for (uint64_t n = thread + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
        return steps;
    }
};

// The counters are the same in every lane inside the loops, but not after them.
struct Exits {
    __host__ __device__ static unsigned run(unsigned thread, unsigned limit) {
        unsigned sum = 0, i, j = 0;
        for (i = 0; i < limit; i++) {
            if ((thread + i) % 5 == 0) continue;
            for (j = 0; j < limit; j++) {
                unsigned bits = scramble(thread * 1000 + i * 31 + j);
                if (bits % 97 == 0) return sum + j;
                if (bits % 41 == 0) goto done;
                if (bits % 7 == 0) break;
                sum += bits;
            }
            sum ^= j;
        }
    done:
        return sum * 3 + i * 100 + j;
    }
};

// A loop with three entries.
struct Irreducible {
    __host__ __device__ static unsigned run(unsigned thread, unsigned limit) {
        unsigned value = thread, fuel = limit + thread % 11;
        if (thread % 3 == 1) goto second;
        if (thread % 3 == 2) goto third;
    first:
        value = value * 5 + 1;
        if (!fuel--) return value;
        if (value & 8) goto third;
    second:
        value = scramble(value);
        if (!fuel--) return ~value;
        if (value & 1) goto first;
    third:
        value ^= value >> 3;
        if (!fuel--) return value + 9;
        if (value & 2) goto second;
        goto first;
    }
};

struct Interpreter {
    __host__ __device__ static unsigned run(unsigned thread, unsigned limit) {
        unsigned stack[24] = {thread}, top = 0;
        for (unsigned step = 0; step < limit; step++) {
            switch (scramble(thread / 3 + step * 77) % 10) {
            case 0: stack[++top] = step; break;
            case 1: stack[top] *= 3; [[fallthrough]];
            case 2: stack[top] += stack[top / 2]; break;
            case 3: top -= top > 0; continue;
            case 4: stack[top + 1] = ~stack[top], top++; break;
            case 5: stack[0] ^= stack[top] >> 1; break;
            case 6: stack[top] /= step + 1; break;
            case 7: ((uint8_t *)stack)[thread % 4 + 4 * top] += 9; break;
            case 9: stack[top] = scramble(stack[top]); break;
            }
            stack[0]++;
        }
        return stack[0] + stack[top] * 7 + top;
    }
};

struct Sorter {
    __host__ __device__ static unsigned run(unsigned thread, unsigned limit) {
        struct {
            int16_t key;
            double weight;
        } items[40];
        unsigned count = limit + thread % 17, sum = 0;
        for (unsigned i = 0; i < count; i++) {
            int16_t key = scramble(thread * 64 + i);
            unsigned at = i;
            for (; at && items[at - 1].key > key; at--) items[at] = items[at - 1];
            items[at] = {key, i * 0.5};
        }
        for (unsigned i = 0; i < count; i++)
            sum = sum * 31 + items[i].key + (int)(items[i].weight * 2);
        return sum;
    }
};

template <typename Program> __global__ void each_thread(unsigned *out, unsigned limit) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    out[thread] = Program::run(thread, limit);
}

template <typename Program> static void test_program() {
    unsigned *out = managed<unsigned>(300);
    each_thread<Program><<<3, 100>>>(out, 20);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 300, out[i], Program::run(i, 20));
}

__constant__ int weights[4] = {2, 3, 5, 7};
__constant__ int16_t uploaded[64];
__device__ int table[3] = {10, 20, 30}, counter;
__device__ int *table_end = table + 2;
__managed__ int results[64];

struct Settings {
    char flag;
    double scale;
    int offsets[5];
};

// One load whose lanes point into five different spaces.
__global__ void mix_spaces(const __grid_constant__ Settings settings) {
    __shared__ int shared[64];
    int i = threadIdx.x, local[3] = {i, 2 * i, 3 * i};
    shared[63 - i] = 100 + i;
    __syncthreads();
    const int *pointers[] = {&shared[i], &local[i % 3], &weights[i % 4], table_end - i % 3,
                             &settings.offsets[i / 13]};
    results[i] = *pointers[(i + settings.flag) % 5] * settings.scale + uploaded[i];
    if (i == 5) counter += 42;
}

static void test_spaces() {
    int16_t values[64];
    for (int i = 0; i < 64; i++) values[i] = -i;
    SUCCEED(cudaMemcpyToSymbol(uploaded, values, sizeof values));
    for (int launch = 0; launch < 2; launch++)
        mix_spaces<<<1, 64>>>({1, 2.0, {11, 12, 13, 14, 15}});
    FINISH_LAUNCHES();
    for (int i = 0; i < 64; i++) {
        int primes[] = {2, 3, 5, 7};
        int choices[] = {163 - i, (i % 3 + 1) * i, primes[i % 4], 30 - i % 3 * 10, 11 + i / 13};
        EXPECT_EQUAL(results[i], choices[(i + 1) % 5] * 2 - i, i);
    }
    int count;
    SUCCEED(cudaMemcpyFromSymbol(&count, counter, sizeof count));
    EXPECT_EQUAL(count, 84, 0);
}

// Lane 0 enters a loop that gathers at its middle, and so few lanes run that each might go alone.
__host__ __device__ unsigned enter_midway(int thread, const unsigned *table, int turns) {
    unsigned value = table[thread];
    int turn = 0;
    if (thread == 0) goto middle;
top:
    value = table[value & 63];
middle:
    value += 1000;
    if (++turn < turns) goto top;
    return value;
}

__global__ void second_entry(unsigned *out, const unsigned *table, int turns, int count) {
    if ((int)threadIdx.x < count) out[threadIdx.x] = enter_midway(threadIdx.x, table, turns);
}

static void test_second_entry() {
    unsigned *table = managed<unsigned>(64);
    for (int i = 0; i < 64; i++) table[i] = i * 7 + 3;
    for (int turns : {1, 2, 5})
        for (int count : {1, 3, 32}) {
            unsigned *out = managed<unsigned>(32);
            second_entry<<<1, 32>>>(out, table, turns, count);
            FINISH_LAUNCHES();
            EXPECT_EACH(i, count, out[i], enter_midway(i, table, turns));
        }
}

int main() {
    test_second_entry();
    test_program<Collatz>();
    test_program<Exits>();
    test_program<Irreducible>();
    test_program<Interpreter>();
    test_program<Sorter>();
    test_spaces();
    return verdict();
}
