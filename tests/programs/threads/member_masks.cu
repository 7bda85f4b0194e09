// Votes, matches and reductions whose member masks differ by lane need no engine in the fast form.
// RUN: same-everywhere %s | FileCheck %s
// CHECK: all passed
// RUN: run-fast %s
// RUN: HEDDLE_FORM=fast heddle run --explain --json %t.json %s
// RUN: jq -e '[.kernels[].engine_instructions] == [0]' %t.json
#include "testing.cuh"

static const int THREADS = 80, BLOCKS = 60, ANSWERS = 11;

// Blocks have from one to six groups in each warp. Group 0 of an odd block has left.
__host__ __device__ int group_of(int block, int thread) {
    return scramble(block * THREADS + thread) % (1 + block / 2 % 6);
}

__host__ __device__ bool takes_part(int block, int thread) {
    return thread < THREADS && (block % 2 == 0 || group_of(block, thread) != 0);
}

__host__ __device__ int value_of(int block, int thread) {
    return (int)(scramble(~(block * THREADS + thread)) % (1 + block / 12)) - 1;
}

__global__ void meet(const unsigned *masks, unsigned (*answers)[ANSWERS]) {
    if (!takes_part(blockIdx.x, threadIdx.x)) return;
    int i = blockIdx.x * THREADS + threadIdx.x, value = value_of(blockIdx.x, threadIdx.x), same;
    unsigned mask = masks[i], *out = answers[i];
    out[0] = __ballot_sync(mask, value < 0);
    out[1] = __all_sync(mask, value < 0);
    out[2] = __any_sync(mask, value < 0);
    out[3] = __uni_sync(mask, value < 0);
    out[4] = __match_any_sync(mask, value);
    out[5] = __match_any_sync(mask, (long long)value << 32);
    out[6] = __match_all_sync(mask, value, &same);
    out[7] = same;
    out[8] = __reduce_add_sync(mask, value);
    out[9] = __reduce_max_sync(mask, value);
    out[10] = __reduce_min_sync(mask, (unsigned)value);
}

template <typename Test> static unsigned peers_of(int i, Test passes) {
    int block = i / THREADS, thread = i % THREADS;
    unsigned peers = 0;
    for (int lane = 0, other = thread / 32 * 32; lane < 32; lane++, other++)
        if (takes_part(block, other) && group_of(block, other) == group_of(block, thread) &&
            passes(value_of(block, other)))
            peers |= 1u << lane;
    return peers;
}

int main() {
    unsigned *masks = managed<unsigned>(BLOCKS * THREADS);
    auto answers = managed<unsigned[ANSWERS]>(BLOCKS * THREADS);
    for (int i = 0; i < BLOCKS * THREADS; i++) masks[i] = peers_of(i, [](int) { return true; });
    meet<<<BLOCKS, THREADS>>>(masks, answers);
    FINISH_LAUNCHES();
    for (int i = 0; i < BLOCKS * THREADS; i++) {
        if (!takes_part(i / THREADS, i % THREADS)) continue;
        int own = value_of(i / THREADS, i % THREADS), most = own;
        unsigned sum = 0, least = own, all = masks[i];
        unsigned ballot = peers_of(i, [](int value) { return value < 0; });
        unsigned like = peers_of(i, [&](int value) {
            sum += value, most = max(most, value), least = min(least, (unsigned)value);
            return value == own;
        });
        unsigned expected[ANSWERS] = {ballot,
                                      ballot == all,
                                      ballot != 0,
                                      ballot == all || !ballot,
                                      like,
                                      like,
                                      like == all ? all : 0,
                                      like == all,
                                      sum,
                                      (unsigned)most,
                                      least};
        EXPECT_EACH(k, ANSWERS, answers[i][k], expected[k]);
    }
    return verdict();
}
