// Runs a random kernel's phases on the device and, thread by thread, on the host.
#pragma once

#include "../testing.cuh"

#include <vector>

#pragma nv_diag_suppress declared_but_not_referenced, set_but_not_used, unsigned_compare_with_zero

enum Exchange { NOTHING, SHUFFLE, BALLOT, COUNT };
enum { MAX_THREADS = 256, BLOCKS = 5, ROUNDS = 2, WORDS = 16384, OUTPUTS = 6, N = 11 };

__host__ __device__ inline unsigned clamp(int index, int last) {
    return index < 0 ? 0 : index > last ? last : index;
}

struct Thread {
    unsigned x, y, z, width, count, rank, block, id, total, n, turn;
    unsigned a, b, c, k;
    const unsigned *words, *before;
    unsigned *mine, *alias, *local; // the first two are equal, which the compiler cannot know
    unsigned *other; // two words, through an argument that is sometimes that of `mine`

    __host__ __device__ Thread(uint3 at, dim3 size, unsigned block, unsigned n,
                               const unsigned *words, unsigned *out, unsigned *spare,
                               unsigned *local)
        : x(at.x), y(at.y), z(at.z), width(size.x), count(size.x * size.y * size.z),
          rank((z * size.y + y) * width + x), block(block), id(block * count + rank),
          total(BLOCKS * count), n(n), a(id), b(words[id]), c(n), k(x), words(words),
          mine(out + 2 * id), alias(out + 2 * id + n - N), local(local), other(spare + 2 * id) {}
    __host__ __device__ const uint8_t *bytes() const {
        return (const uint8_t *)words;
    }
    __host__ __device__ const uint64_t *longs() const {
        return (const uint64_t *)words;
    }
    __host__ __device__ uint8_t *alias_bytes() const {
        return (uint8_t *)alias;
    }
    __host__ __device__ unsigned partner() const {
        unsigned lanes = count - rank / 32 * 32;
        return b % (lanes < 32 ? lanes : 32);
    }
    __host__ __device__ void finish() {
        mine[4 * total] = a + 3 * b + 5 * c + 7 * k;
        mine[4 * total + 1] = local[0] + 3 * local[1] + 5 * local[2] + 7 * local[3];
    }
};

__device__ inline void meet(Thread &t, Exchange exchange, unsigned *slots) {
    if (exchange == SHUFFLE) t.c += __shfl_sync(~0u, t.a, t.partner());
    if (exchange == BALLOT) t.c += __ballot_sync(~0u, t.a & 1);
    if (exchange == COUNT)
        t.c += __syncthreads_count(t.a & 1);
    else
        __syncthreads();
    slots[t.rank] = t.a ^ t.b;
    __syncthreads();
}

inline void meet(std::vector<Thread> &threads, Exchange exchange, unsigned *slots) {
    for (Thread &t : threads) {
        if (exchange == SHUFFLE) t.c += threads[t.rank / 32 * 32 + t.partner()].a;
        for (Thread &other : threads) {
            if (exchange == BALLOT && other.rank / 32 == t.rank / 32)
                t.c += (other.a & 1) << other.rank % 32;
            if (exchange == COUNT) t.c += other.a & 1;
        }
        slots[t.rank] = t.a ^ t.b;
    }
}

template <typename Kernel>
__global__ void run_phases(const unsigned *words, unsigned *out, unsigned *spare, unsigned n,
                           unsigned rounds) {
    __shared__ unsigned slots[MAX_THREADS];
    unsigned local[4] = {};
    Thread t(threadIdx, blockDim, blockIdx.x, n, words, out, spare, local);
    t.before = slots;
    meet(t, NOTHING, slots);
#pragma unroll 1
    for (t.turn = 0; t.turn < rounds; t.turn++) {
        Kernel::phase0(t);
        meet(t, Kernel::exchange0, slots);
        Kernel::phase1(t);
        meet(t, Kernel::exchange1, slots);
        Kernel::phase2(t);
        meet(t, Kernel::exchange2, slots);
    }
    t.finish();
}

template <typename Kernel>
void run_on_host(unsigned block, const unsigned *words, unsigned *out, unsigned *spare) {
    dim3 size = Kernel::block();
    unsigned slots[MAX_THREADS], locals[MAX_THREADS][4] = {};
    std::vector<Thread> threads;
    for (unsigned i = 0; i < size.x * size.y * size.z; i++) {
        uint3 at = {i % size.x, i / size.x % size.y, i / size.x / size.y};
        threads.emplace_back(at, size, block, N, words, out, spare, locals[i]);
        threads[i].before = slots;
    }
    meet(threads, NOTHING, slots);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (Thread &t : threads) t.turn = round, Kernel::phase0(t);
        meet(threads, Kernel::exchange0, slots);
        for (Thread &t : threads) Kernel::phase1(t);
        meet(threads, Kernel::exchange1, slots);
        for (Thread &t : threads) Kernel::phase2(t);
        meet(threads, Kernel::exchange2, slots);
    }
    for (Thread &t : threads) t.finish();
}

template <typename Kernel> void test_kernel(unsigned seed) {
    std::vector<unsigned> expected(OUTPUTS * BLOCKS * MAX_THREADS), expected_spare(expected);
    unsigned *words = managed<unsigned>(WORDS), *out = managed<unsigned>(expected.size());
    unsigned *spare = managed<unsigned>(expected.size());
    bool aliases = seed % 3 == 0;
    for (unsigned i = 0; i < WORDS; i++) words[i] = scramble(seed * WORDS + i);
    run_phases<Kernel><<<BLOCKS, Kernel::block()>>>(words, out, aliases ? out : spare, N, ROUNDS);
    FINISH_LAUNCHES();
    for (unsigned block = 0; block < BLOCKS; block++)
        run_on_host<Kernel>(block, words, expected.data(),
                            (aliases ? expected : expected_spare).data());
    int before = failures;
    EXPECT_EACH(i, expected.size(), out[i], expected[i]);
    EXPECT_EACH(i, expected.size(), spare[i], expected_spare[i]);
    if (failures != before) printf("seed %u differs\n", seed);
}
