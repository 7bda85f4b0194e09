// Nanoseconds a thread for votes, matches and reductions, and for arithmetic on 16-bit floats.
#include "timing.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

const int COUNT = 1 << 17, STEPS = 16;

template <typename T, typename Work> __global__ void apply(const T *in, T *out, Work work) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = work(in[i]);
}

template <typename T, typename Work> void each(const char *name, const T *in, Work work) {
    T *out = (T *)filled<int>(COUNT);
    timed(name, COUNT, [&] { apply<<<COUNT / 256, 256>>>(in, out, work); });
}

__device__ unsigned own_eight() {
    return 0xffu << (threadIdx.x & 24);
}

#define WORK(name, T, body)                                                                        \
    struct name {                                                                                  \
        __device__ T operator()(T x) const {                                                       \
            body;                                                                                  \
        }                                                                                          \
    }
#define CHAIN(name, T, step)                                                                       \
    WORK(name, T, T y = x; for (int i = 0; i < STEPS; i++) y = step; return y)

WORK(Ballot, int, return __ballot_sync(~0u, x > 30));
WORK(BallotOfEight, int, return __ballot_sync(own_eight(), x > 30));
WORK(BallotOfLower, int, return __ballot_sync((2u << threadIdx.x % 32) - 1, x > 30));
WORK(MatchAny, int, return __match_any_sync(~0u, x));
WORK(MatchAll, int, int same; return __match_all_sync(~0u, x, &same) + same);
WORK(SumOfEight, int, return __reduce_add_sync(own_eight(), x));
WORK(SumOfActive, int, return x > 9 ? __reduce_add_sync(__activemask(), x) : 0);
CHAIN(FloatFma, float, fmaf(y, x, x));
CHAIN(FloatAdd, float, y + x);
CHAIN(HalfFma, half, __hfma(y, x, x));
CHAIN(HalfAdd, half, __hadd(y, x));
CHAIN(HalfFma2, half2, __hfma2(y, x, x));
CHAIN(HalfAdd2, half2, __hadd2(y, x));
CHAIN(BfloatFma, nv_bfloat16, __hfma(y, x, x));
CHAIN(BfloatAdd, nv_bfloat16, __hadd(y, x));
CHAIN(BfloatFma2, nv_bfloat162, __hfma2(y, x, x));
CHAIN(HalfRound, float, __half2float(__float2half(y + x)));
CHAIN(BfloatRound, float, __bfloat162float(__float2bfloat16(y + x)));

int main(int count, char **arguments) {
    if (count > 1) wanted = arguments[1];
    int *integers = filled<int>(COUNT);
    each("ballot, whole warp", integers, Ballot());
    each("ballot, groups of eight", integers, BallotOfEight());
    each("ballot, lower lanes", integers, BallotOfLower());
    each("match.any", integers, MatchAny());
    each("match.all", integers, MatchAll());
    each("redux, groups of eight", integers, SumOfEight());
    each("redux, active lanes", integers, SumOfActive());
    float *floats = filled<float>(COUNT, 0.013f);
    half *halves = filled<half>(2 * COUNT, 0.013f);
    nv_bfloat16 *bfloats = filled<nv_bfloat16>(2 * COUNT, 0.013f);
    each("16 fma, float", floats, FloatFma());
    each("16 fma, half", halves, HalfFma());
    each("16 fma, half2", (half2 *)halves, HalfFma2());
    each("16 fma, bfloat16", bfloats, BfloatFma());
    each("16 fma, bfloat162", (nv_bfloat162 *)bfloats, BfloatFma2());
    each("16 add, float", floats, FloatAdd());
    each("16 add, half", halves, HalfAdd());
    each("16 add, half2", (half2 *)halves, HalfAdd2());
    each("16 add, bfloat16", bfloats, BfloatAdd());
    each("16 add and round to half", floats, HalfRound());
    each("16 add and round to bfloat16", floats, BfloatRound());
}
