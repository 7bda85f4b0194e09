// Blackwell's conversions of 4-bit and 6-bit floats and of scales agree with the toolkit's own code
// for the host. The inputs hold every sign, exponent and tie.
// RUN: nvcc -arch=compute_120a %s -o %t
// RUN: HEDDLE_FORM=general heddle run --device sm_120 %t
// RUN: HEDDLE_FORM=fast heddle run --device sm_120 %t
#include "../threads/testing.cuh"

#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

static const int CASES = 1 << 16, RESULTS = 11;

__host__ __device__ void convert(uint32_t index, uint32_t *out) {
    uint32_t words[2] = {index >> 1 << 17 | index % 2, scramble(index)};
    float2 pair;
    memcpy(&pair, words, sizeof pair);
    *out++ = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
    *out++ = __nv_cvt_float2_to_fp6x2(pair, __NV_E2M3, cudaRoundNearest);
    *out++ = __nv_cvt_float2_to_fp6x2(pair, __NV_E3M2, cudaRoundNearest);
    for (auto saturation : {__NV_NOSAT, __NV_SATFINITE})
        for (auto rounding : {cudaRoundZero, cudaRoundPosInf})
            *out++ = __nv_cvt_float2_to_e8m0x2(pair, saturation, rounding);
    for (__half2_raw halves : {__nv_cvt_fp4x2_to_halfraw2(index, __NV_E2M1),
                               __nv_cvt_fp6x2_to_halfraw2(index & 0x3f3f, __NV_E2M3),
                               __nv_cvt_fp6x2_to_halfraw2(index & 0x3f3f, __NV_E3M2)})
        *out++ = halves.x | halves.y << 16;
    __nv_bfloat162_raw scales = __nv_cvt_e8m0x2_to_bf162raw(index);
    *out = scales.x | scales.y << 16;
}

__global__ void convert_all(uint32_t *out) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    convert(index, out + index * RESULTS);
}

int main() {
    uint32_t *out = managed<uint32_t>(CASES * RESULTS), expected[RESULTS];
    convert_all<<<CASES / 256, 256>>>(out);
    FINISH_LAUNCHES();
    for (int i = 0; i < CASES; i++) {
        convert(i, expected);
        for (int j = 0; j < RESULTS; j++)
            EXPECT_EQUAL(out[i * RESULTS + j], expected[j], i * 100 + j);
    }
    return verdict();
}
