// Pairs of launches: the first earns one kind of advice, and the second follows it.
// tests/programs/profile/Inputs/gains.jq says which belong together.
#include "products.cuh"

__global__ void darken_columns(const float *a, float *out, int n) {
    out[X * n + Y] = 0.5f * a[X * n + Y];
}
__global__ void darken_rows(const float *a, float *out, int n) {
    out[Y * n + X] = 0.5f * a[Y * n + X];
}

struct Particle {
    float position[3], velocity[3];
};
__global__ void move_structs(const Particle *in, Particle *out) {
    for (int k = 0; k < 3; k++) out[X].position[k] = in[X].position[k] + in[X].velocity[k];
}
__global__ void move_arrays(const float *in, float *out) {
    for (int k = 0; k < 3; k++)
        out[k * THREADS + X] = in[k * THREADS + X] + in[(3 + k) * THREADS + X];
}

template <int PAD> __global__ void turn_tiles(const float *a, float *out, int n) {
    __shared__ float tile[32][32 + PAD];
    unsigned x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (unsigned j = 0; j < 32; j += 8) tile[y + j][x] = a[(top + y + j) * n + left + x];
    __syncthreads();
    for (unsigned j = 0; j < 32; j += 8) out[(left + y + j) * n + top + x] = tile[x][y + j];
}

__global__ void total_by_threads(const float *a, float *out) {
    atomicAdd(out, a[X]);
}
__global__ void total_by_warps(const float *a, float *out) {
    float sum = a[X];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(ALL, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

__constant__ float constant_curve[256];
__device__ float global_curve[256];
template <bool CONSTANT> __global__ void apply_curve(const unsigned *keys, float *out) {
    const float *curve = CONSTANT ? constant_curve : global_curve;
    out[X] = curve[keys[X] & 255] + curve[keys[X] >> 8 & 255];
}

template <int GROUP> __global__ void two_paths(const float *a, float *out, int turns) {
    float x = a[X];
    if (X / GROUP % 2)
        for (int turn = 0; turn < turns; turn++) x = 3.7f * x * (1 - x);
    else
        for (int turn = 0; turn < turns; turn++) x = 0.9f * x * x - 0.7f;
    out[X] = x;
}

template <bool SPREAD> __global__ void make_table(const float *a, float *out) {
    __shared__ float table[256];
    unsigned workers = SPREAD ? 256 : 32;
    if (threadIdx.x < workers)
        for (unsigned i = threadIdx.x; i < 256; i += workers) {
            float x = a[blockIdx.x * 256 + i];
            for (int turn = 0; turn < 50; turn++) x = sqrtf(x + 1);
            table[i] = x;
        }
    __syncthreads();
    out[X] = table[255 - threadIdx.x];
}

template <int UNROLL> __global__ void mix_values(const float *a, float *out, int turns) {
    float values[24];
    for (int k = 0; k < 24; k++) values[k] = a[X] + k;
    for (int turn = 0; turn < turns; turn++) {
#pragma unroll UNROLL
        for (int k = 0; k < 24; k++) values[k] = 0.5f * values[k] + values[23 - k];
    }
    for (int k = 1; k < 24; k++) values[0] += values[k];
    out[X] = values[0];
}

template <class T> __global__ void ripple(const float *a, float *out) {
    float x = a[X];
    for (int turn = 0; turn < 8; turn++) x = sin(x * T(1.1)) + exp(x * T(-0.3));
    out[X] = x;
}

__global__ void offset(const float *a, float *out, int n) {
    for (int i = X; i < n; i += THREADS) out[i] = a[i] + 1;
}
__global__ void orbit(const float *a, float *out, int n) {
    for (int i = X; i < n; i += THREADS) {
        float x = a[i], y = 0;
        for (int turn = 0; turn < 200; turn++) x = 3.7f * x * (1 - x), y = 0.5f * y + x;
        out[i] = y;
    }
}

template <int FLOATS> __global__ void stage(const float *a, float *out) {
    __shared__ float staged[FLOATS];
    staged[threadIdx.x] = a[X];
    __syncthreads();
    out[X] = staged[blockDim.x - 1 - threadIdx.x];
}

// The rare path takes many registers, unless they are capped.
template <int BLOCKS>
__global__ void __launch_bounds__(256, BLOCKS) rarely_heavy(const float *a, float *out, int turns) {
    float x = a[X];
    if (x > 2) {
        float values[100];
        for (int k = 0; k < 100; k++) values[k] = a[k];
        for (int turn = 0; turn < turns; turn++)
            for (int k = 0; k < 100; k++) values[k] += x * values[(k + 9) % 100];
        for (float value : values) x += value;
    }
    out[X] = x;
}

__global__ void invert_bytes(const unsigned char *in, unsigned char *out) {
    out[X] = 255 - in[X];
}
__global__ void invert_words(const uchar4 *in, uchar4 *out) {
    uchar4 four = in[X];
    out[X] = make_uchar4(255 - four.x, 255 - four.y, 255 - four.z, 255 - four.w);
}
__global__ void double_floats(const float *a, float *out) {
    out[X] = 2 * a[X];
}
__global__ void double_vectors(const float4 *a, float4 *out) {
    float4 four = a[X];
    out[X] = make_float4(2 * four.x, 2 * four.y, 2 * four.z, 2 * four.w);
}

__global__ void sum_in_memory(const float *a, float *out, int rows) {
    for (int y = 0; y < rows; y++) out[X] += a[y * THREADS + X];
}
__global__ void sum_in_register(const float *__restrict__ a, float *__restrict__ out, int rows) {
    for (int y = 0; y < rows; y++) out[X] += a[y * THREADS + X];
}

void launch_all() {
    LAUNCH(darken_columns, dim3(64, 256), dim3(32, 8), a, out, 2048);
    LAUNCH(darken_rows, dim3(64, 256), dim3(32, 8), a, out, 2048);
    LAUNCH(move_structs, 2048, 256, as<Particle>(a), as<Particle>(out));
    LAUNCH(move_arrays, 2048, 256, a, out);
    LAUNCH(turn_tiles<0>, dim3(64, 64), dim3(32, 8), a, out, 2048);
    LAUNCH(turn_tiles<1>, dim3(64, 64), dim3(32, 8), a, out, 2048);
    LAUNCH(total_by_threads, 512, 256, a, out);
    LAUNCH(total_by_warps, 512, 256, a, out);
    LAUNCH(apply_curve<true>, 4096, 256, keys, out);
    LAUNCH(apply_curve<false>, 4096, 256, keys, out);
    LAUNCH(two_paths<1>, 1056, 256, a, out, 300);
    LAUNCH(two_paths<32>, 1056, 256, a, out, 300);
    LAUNCH(make_table<false>, 264, 256, a, out);
    LAUNCH(make_table<true>, 264, 256, a, out);
    LAUNCH(mix_values<1>, 528, 256, a, out, 20);
    LAUNCH(mix_values<24>, 528, 256, a, out, 20);
    LAUNCH(ripple<double>, 2048, 256, a, out);
    LAUNCH(ripple<float>, 2048, 256, a, out);
    LAUNCH(offset, 8, 256, a, out, M);
    LAUNCH(offset, 1056, 256, a, out, M);
    LAUNCH(offset, 64 * K, 32, a, out, 2 * M);
    LAUNCH(offset, 8 * K, 256, a, out, 2 * M);
    LAUNCH(orbit, 16 * K, 16, a, out, 256 * K);
    LAUNCH(orbit, K, 256, a, out, 256 * K);
    LAUNCH(orbit, 133, 1024, a, out, 532 * K);
    LAUNCH(orbit, 2128, 256, a, out, 532 * K);
    LAUNCH(stage<12000>, 16 * K, 128, a, out);
    LAUNCH(stage<3000>, 16 * K, 128, a, out);
    LAUNCH(rarely_heavy<1>, 8 * K, 256, a, out, 4);
    LAUNCH(rarely_heavy<4>, 8 * K, 256, a, out, 4);
    LAUNCH(invert_bytes, 32 * K, 256, as<unsigned char>(a), as<unsigned char>(out));
    LAUNCH(invert_words, 8 * K, 256, as<uchar4>(a), as<uchar4>(out));
    LAUNCH(double_floats, 16 * K, 256, a, out);
    LAUNCH(double_vectors, 4 * K, 256, as<float4>(a), as<float4>(out));
    LAUNCH(sum_in_memory, 64, 128, a, out, 256);
    LAUNCH(sum_in_register, 64, 128, a, out, 256);
    LAUNCH(product_by_rows<float>, dim3(24, 24), dim3(32, 32), a, b, out, 768);
    LAUNCH((product_of_tiles<float, 32>), dim3(24, 24), dim3(32, 32), a, b, out, 768);
    LAUNCH(product_of_strips, dim3(12, 12), 512, a, b, out, 768);
    LAUNCH((product_of_vectors<2, 8>), dim3(6, 6), 256, a, b, out, 768);
    LAUNCH((product_of_vectors<2, 2>), dim3(6, 6), 256, a, b, out, 768);
}
