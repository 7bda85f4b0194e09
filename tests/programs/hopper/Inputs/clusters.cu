// Kernels whose blocks share a cluster. With an argument, runs the ones that fault.
#include "recording.h"

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

enum { WORDS = 4096 };

#define SPECIAL(name)                                                                              \
    ({                                                                                             \
        unsigned value;                                                                            \
        asm("mov.u32 %0, %%" name ";" : "=r"(value));                                              \
        value;                                                                                     \
    })

__device__ unsigned offset_of(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

__device__ unsigned offset_in(const void *pointer, unsigned rank) {
    unsigned mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(offset_of(pointer)), "r"(rank));
    return mapped;
}

__device__ unsigned *own_words(unsigned *out, unsigned count) {
    return out + count * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
}

__device__ void prepare(uint64_t *barrier, unsigned arrivals) {
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(offset_of(barrier)), "r"(arrivals));
        asm volatile("fence.mbarrier_init.release.cluster;");
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    cg::this_cluster().sync();
}

__device__ void expect(uint64_t *barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(offset_of(barrier)),
                 "r"(bytes));
}

__device__ void await(uint64_t *barrier) {
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 "
                 "p, [%0], 0; @!p bra AGAIN; }" ::"r"(offset_of(barrier))
                 : "memory");
}

// Uses no other block, so its blocks need not run together.
__global__ void registers(unsigned *out) {
    unsigned values[] = {
        SPECIAL("clusterid.x"),      SPECIAL("clusterid.y"),      SPECIAL("clusterid.z"),
        SPECIAL("nclusterid.x"),     SPECIAL("nclusterid.y"),     SPECIAL("nclusterid.z"),
        SPECIAL("cluster_ctaid.x"),  SPECIAL("cluster_ctaid.y"),  SPECIAL("cluster_ctaid.z"),
        SPECIAL("cluster_nctaid.x"), SPECIAL("cluster_nctaid.y"), SPECIAL("cluster_nctaid.z"),
        SPECIAL("cluster_ctarank"),  SPECIAL("cluster_nctarank"), __clusterDimIsSpecified()};
    for (int i = 0; i < 15 && threadIdx.x == 0; i++) own_words(out, 15)[i] = values[i];
}

__global__ void addresses(unsigned *out) {
    __shared__ unsigned word;
    cg::cluster_group cluster = cg::this_cluster();
    unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
    unsigned *far = cluster.map_shared_rank(&word, next);
    unsigned values[] = {offset_of(&word),
                         offset_in(&word, next),
                         cluster.query_shared_rank(far),
                         cluster.query_shared_rank(&word),
                         __isShared(far),
                         __isShared(&word),
                         __isClusterShared(far),
                         __isGlobal(far),
                         cluster.map_shared_rank(far, cluster.block_rank()) == &word};
    for (int i = 0; i < 9 && threadIdx.x == 0; i++) own_words(out, 9)[i] = values[i];
}

__global__ void __cluster_dims__(4) histogram(unsigned *out) {
    extern __shared__ unsigned bins[];
    cg::cluster_group cluster = cg::this_cluster();
    bins[threadIdx.x] = 0;
    cluster.sync();
    for (unsigned i = 0; i < 10; i++) {
        unsigned bin = (blockIdx.x * 977 + threadIdx.x * 31 + i) * 2654435761U >> 24;
        atomicAdd(cluster.map_shared_rank(bins, bin / 64) + bin % 64, i);
    }
    cluster.sync();
    own_words(out, 64)[threadIdx.x] = bins[threadIdx.x];
}

// Passes values round a ring, with the barrier in two halves, after some threads have left.
__global__ void ring(unsigned *out) {
    __shared__ unsigned slots[2][40];
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x >= 40) return;
    unsigned value = threadIdx.x + 100 * blockIdx.x + 10000 * blockIdx.y;
    unsigned next = (cluster.block_rank() + 1) % cluster.num_blocks();
    cluster.sync();
    for (int turn = 0; turn < 5; turn++) {
        asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(
                         offset_in(&slots[turn % 2][39 - threadIdx.x], next)),
                     "r"(value)
                     : "memory");
        cluster.barrier_arrive();
        value = value * 3 + turn;
        cluster.barrier_wait();
        value += slots[turn % 2][threadIdx.x];
    }
    own_words(out, 40)[threadIdx.x] = value;
}

// A pointer to shared memory means the same place in every block of the cluster.
__global__ void passed_pointer(unsigned *out) {
    __shared__ unsigned secret, *pointer;
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x == 0) secret = 7 * blockIdx.x + 1;
    cluster.sync();
    if (threadIdx.x == 0) *cluster.map_shared_rank(&pointer, cluster.block_rank() ^ 1) = &secret;
    cluster.sync();
    own_words(out, 64)[threadIdx.x] = *pointer;
    cluster.sync();
}

__global__ void remote_arrivals(unsigned *out) {
    __shared__ uint64_t barrier;
    __shared__ unsigned sums[64];
    cg::cluster_group cluster = cg::this_cluster();
    sums[threadIdx.x] = 0;
    prepare(&barrier, cluster.num_threads());
    asm volatile("red.relaxed.cluster.shared::cluster.add.u32 [%0], %1;" ::"r"(
                     offset_in(&sums[threadIdx.x], 0)),
                 "r"(threadIdx.x * blockIdx.x)
                 : "memory");
    asm volatile(
        "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(offset_in(&barrier, 0))
        : "memory");
    if (cluster.block_rank() != 0) return;
    await(&barrier);
    own_words(out, 64)[threadIdx.x] = sums[threadIdx.x];
}

__global__ void asynchronous_stores(unsigned *out) {
    __shared__ uint64_t barrier;
    __shared__ uint4 quads[64];
    __shared__ unsigned most;
    unsigned other = cg::this_cluster().block_rank() ^ 1, seed = threadIdx.x * 5 + blockIdx.x;
    if (threadIdx.x == 0) most = 0;
    prepare(&barrier, 1);
    if (threadIdx.x == 0) expect(&barrier, 64 * 20);
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], "
                 "{%2, %3, %2, %3}, [%1];" ::"r"(offset_in(&quads[threadIdx.x], other)),
                 "r"(offset_in(&barrier, other)), "r"(seed), "r"(seed * seed)
                 : "memory");
    asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.max.u32 "
                 "[%0], %2, [%1];" ::"r"(offset_in(&most, other)),
                 "r"(offset_in(&barrier, other)), "r"(seed)
                 : "memory");
    await(&barrier);
    own_words(out, 64)[threadIdx.x] = quads[63 - threadIdx.x].z + quads[threadIdx.x].w + most;
    cg::this_cluster().sync();
}

// One block sends a row of global memory to three, and each adds a row of its own to a neighbour's.
__global__ void bulk_copies(unsigned *out) {
    __shared__ __align__(16) unsigned sent[64], own[64], copied[64], sums[64];
    __shared__ uint64_t barrier;
    unsigned rank = cg::this_cluster().block_rank(), next = (rank + 1) % 4;
    sent[threadIdx.x] = sums[threadIdx.x] = 1;
    own[threadIdx.x] = threadIdx.x * blockIdx.x;
    prepare(&barrier, 1);
    if (threadIdx.x == 0) {
        expect(&barrier, rank == 2 ? 512 : 768);
        if (rank == 1)
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes."
                         "multicast::cluster [%0], [%1], 256, [%2], %3;" ::"r"(offset_of(sent)),
                         "l"(out + WORDS - 64), "r"(offset_of(&barrier)), "h"((short)0xb)
                         : "memory");
        asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes "
                     "[%0], [%1], 256, [%2];" ::"r"(offset_in(copied, next)),
                     "r"(offset_of(own)), "r"(offset_in(&barrier, next))
                     : "memory");
        asm volatile("cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::"
                     "bytes.add.u32 [%0], [%1], 256, [%2];" ::"r"(offset_in(sums, next)),
                     "r"(offset_of(own)), "r"(offset_in(&barrier, next))
                     : "memory");
    }
    await(&barrier);
    own_words(out, 64)[threadIdx.x] =
        sent[threadIdx.x] + 3 * copied[threadIdx.x] + 7 * sums[threadIdx.x];
    cg::this_cluster().sync();
}

enum Fault { NO_SUCH_RANK, PAST_THE_END, NOT_OWN, EXITED, FAULT_COUNT };

template <Fault fault> __global__ void faulty(unsigned *out) {
    __shared__ unsigned words[4];
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x < 4) words[threadIdx.x] = 1;
    cluster.sync();
    if (cluster.block_rank() != 0) {
        if (fault != EXITED) cluster.sync();
        return;
    }
    for (int i = 0; fault == EXITED && i < 100; i++) __nanosleep(10000);
    if (fault == NOT_OWN)
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(*out) : "r"(offset_in(words, 1)));
    else
        *out = cluster.map_shared_rank(
            words, fault == NO_SUCH_RANK ? 5 : 1)[fault == PAST_THE_END ? 20000 + threadIdx.x : 0];
    cluster.sync();
}

struct Launch {
    const char *name;
    void (*kernel)(unsigned *);
    dim3 grid, cluster; // zeros for no attribute
};

static const dim3 none(0, 0, 0);

static const Launch launches[] = {
    {"registers", registers, {4, 6, 2}, {2, 3, 1}},
    {"registers, deep", registers, {4, 2, 4}, {2, 2, 2}},
    {"registers, alone", registers, {3, 2}, {1}},
    {"registers, no cluster", registers, {3, 2}, none},
    {"addresses", addresses, {4, 4}, {2, 2}},
    {"addresses, no cluster", addresses, {2}, none},
    {"histogram", histogram, {12}, none},
    {"ring", ring, {6, 4}, {3, 2}},
    {"ring, no cluster", ring, {2}, none},
    {"passed pointer", passed_pointer, {4}, {2}},
    {"remote arrivals", remote_arrivals, {16}, {8}},
    {"asynchronous stores", asynchronous_stores, {4}, {2}},
    {"bulk copies", bulk_copies, {8}, {4}},
};

static const Launch faults[] = {
    {"no such rank", faulty<NO_SUCH_RANK>, {2}, {2}},
    {"past the end", faulty<PAST_THE_END>, {2}, {2}},
    {"ld.shared of another block", faulty<NOT_OWN>, {2}, {2}},
    {"exited", faulty<EXITED>, {2}, {2}},
};

static void run(const Launch &launch) {
    unsigned *out;
    cudaMallocManaged(&out, WORDS * sizeof *out);
    for (int i = 0; i < WORDS; i++) out[i] = i;
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {launch.cluster.x, launch.cluster.y, launch.cluster.z};
    cudaLaunchConfig_t config = {launch.grid, 64, 256, nullptr, &attribute, launch.cluster.x != 0};
    cudaError_t error = cudaLaunchKernelEx(&config, launch.kernel, out);
    if (!error) error = cudaDeviceSynchronize();
    if (error)
        printf("%s: %s\n", launch.name, cudaGetErrorName(error));
    else
        printf("%s: %08x\n", launch.name, hash_of(out, WORDS * sizeof *out));
    cudaFree(out);
}

int main(int count, char **) {
    if (count > 1)
        run_cases(FAULT_COUNT, [](int i) { run(faults[i]); });
    else
        for (const Launch &launch : launches) run(launch);
}
