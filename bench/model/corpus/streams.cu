// Kernels that move memory and compute little, in good and bad patterns.
#include "corpus.cuh"

__global__ void nothing() {}
__global__ void set_all(float *out, int n) {
    if (X < n) out[X] = 1;
}
template <class T> __global__ void copy(const T *in, T *out, int n) {
    if (X < n) out[X] = in[X];
}
__global__ void add(const float *a, const float *b, float *out, int n) {
    if (X < n) out[X] = a[X] + b[X];
}
__global__ void scale_in_place(float *out, int n) {
    if (X < n) out[X] *= 0.5f;
}
__global__ void axpy_loop(const float *a, float *out, int n) {
    for (int i = X; i < n; i += THREADS) out[i] = 0.5f * out[i] + a[i];
}
__global__ void triad_restrict(const float *__restrict__ a, const float *__restrict__ b,
                               float *__restrict__ out, int n) {
    for (int i = X; i < n; i += THREADS) out[i] = a[i] + 3 * b[i];
}
__global__ void four_in_turn(const float *a, float *out) {
    for (int k = 0; k < 4; k++) out[X + k * THREADS] = 2 * a[X + k * THREADS];
}
__global__ void eight_at_once(const float *a, float *out) {
    float values[8];
    for (int k = 0; k < 8; k++) values[k] = a[X + k * THREADS];
    for (int k = 0; k < 8; k++) out[X + k * THREADS] = 2 * values[k];
}
__global__ void read_only(const float4 *a, float *out, int n) {
    float sum = 0;
    for (int i = X; i < n; i += THREADS) sum += a[i].x + a[i].y + a[i].z + a[i].w;
    if (sum < 0) *out = sum;
}
template <int STRIDE> __global__ void strided_load(const float *a, float *out) {
    out[X] = a[X * STRIDE];
}
template <int STRIDE> __global__ void strided_store(const float *a, float *out) {
    out[X * STRIDE] = a[X];
}
__global__ void shifted(const float *a, float *out) {
    out[X + 3] = a[X + 1];
}
__global__ void reverse(const float *a, float *out, int n) {
    out[n - 1 - X] = a[X];
}
__global__ void own_chunk(const float *a, float *out, int length) {
    for (int i = X * length; i < (X + 1) * length; i++) out[i] = a[i] + 1;
}
__global__ void gather(const float *a, const unsigned *keys, float *out, unsigned mask) {
    out[X] = a[keys[X] & mask];
}
__global__ void scatter(const float *a, const unsigned *keys, float *out, unsigned mask) {
    out[keys[X] & mask] = a[X];
}
__global__ void embed(const float *table, const unsigned *keys, float *out, int width,
                      unsigned rows) {
    const float *row = table + keys[blockIdx.x] % rows * width;
    for (int i = (int)threadIdx.x; i < width; i += (int)blockDim.x)
        out[blockIdx.x * width + i] = row[i];
}
__global__ void flip(const float *a, float *out, int n) {
    if (X < n && Y < n) out[X * n + Y] = a[Y * n + X];
}
__global__ void flip_reading(const float *a, float *out, int n) {
    if (X < n && Y < n) out[Y * n + X] = a[X * n + Y];
}
template <int PAD> __global__ void flip_tiles(const float *a, float *out, int n) {
    __shared__ float tile[32][32 + PAD];
    unsigned x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (unsigned y = threadIdx.y; y < 32; y += blockDim.y)
        tile[y][x] = a[(top + y) * n + left + x];
    __syncthreads();
    for (unsigned y = threadIdx.y; y < 32; y += blockDim.y)
        out[(left + y) * n + top + x] = tile[x][y];
}
__global__ void to_grey(const uchar3 *pixels, unsigned char *out, int n) {
    if (X >= n || Y >= n) return;
    uchar3 pixel = pixels[Y * n + X];
    out[Y * n + X] = (unsigned char)(0.3f * pixel.x + 0.59f * pixel.y + 0.11f * pixel.z);
}
struct Body {
    float position[3], velocity[3], mass, charge, age;
};
__global__ void drift(const Body *bodies, Body *out) {
    Body body = bodies[X];
    for (int k = 0; k < 3; k++) body.position[k] += 0.1f * body.velocity[k];
    out[X] = body;
}
__global__ void add_bias(const float *a, const float *bias, float *out, int width) {
    out[X] = fmaxf(a[X] + bias[X % width], 0);
}
__global__ void channels_last(const float *a, float *out, int channels, int pixels) {
    out[X] = a[X % channels * pixels + X / channels];
}
__global__ void to_halves(const float *a, half *out) {
    out[X] = __float2half(a[X]);
}
__global__ void momentum(const float *gradient, float *state, int n) {
    float first = state[n + X] = 0.9f * state[n + X] + 0.1f * gradient[X];
    float second = state[2 * n + X] = 0.99f * state[2 * n + X] + 0.01f * gradient[X] * gradient[X];
    state[X] -= 0.001f * first / (sqrtf(second) + 1e-8f);
}
__global__ void walk_columns(const float *a, float *out, int n) {
    float sum = 0;
    for (int y = 0; y < n; y++) out[y * n + X] = sum += a[y * n + X];
}
__global__ void walk_rows(const float *a, float *out, int n) {
    float sum = 0;
    for (int x = 0; x < n; x++) out[X * n + x] = sum += a[X * n + x];
}

void launch_all() {
    for (int blocks : {1, K, 64 * K}) LAUNCH(nothing, blocks, 64);
    LAUNCH(nothing, 16 * K, 1024);
    for (int n : {256 * K, 4 * M, 16 * M}) {
        LAUNCH(set_all, n / 256, 256, out, n);
        LAUNCH(copy<unsigned char>, n / 256, 256, as<unsigned char>(a), as<unsigned char>(out), n);
        LAUNCH(copy<float>, n / 512, 512, a, out, n);
        LAUNCH(copy<float4>, n / 1024, 256, as<float4>(a), as<float4>(out), n / 4);
        LAUNCH(scale_in_place, n / 256, 256, out, n);
        LAUNCH(four_in_turn, n / 1024, 256, a, out);
        LAUNCH(eight_at_once, n / 2048, 256, a, out);
        LAUNCH(read_only, n / 8192, 256, as<float4>(a), out, n / 4);
        LAUNCH(shifted, n / 256 - 1, 256, a, out);
        LAUNCH(reverse, n / 1024, 1024, a, out, n);
        LAUNCH(add_bias, n / 256, 256, a, b, out, 768);
        LAUNCH(to_halves, n / 128, 128, a, as<half>(out));
        LAUNCH(momentum, n / 1024, 256, a, out, n / 4);
    }
    for (int n : {10000, M, 2 * M, 3 * M, 4 * M, 6 * M, 16 * M})
        LAUNCH(add, cover(n, 256), 256, a, b, out, n);
    for (int block : {8, 32, 100, 1024}) LAUNCH(add, cover(M, block), block, a, b, out, M);
    for (int blocks : {1, 8, 132, 528, 2048}) {
        int n = blocks < 100 ? 256 * K : 8 * M;
        LAUNCH(axpy_loop, blocks, 256, a, out, n);
        LAUNCH(triad_restrict, blocks, 256, a, b, out, n);
    }
    LAUNCH(axpy_loop, 1, 1, a, out, 4 * K);
    LAUNCH(triad_restrict, 1, 1024, a, b, out, M);
    for (int n : {64 * K, 512 * K}) {
        LAUNCH(strided_load<2>, n / 32, 256, a, out);
        LAUNCH(strided_load<8>, n / 128, 256, a, out);
        LAUNCH(strided_load<32>, n / 256, 256, a, out);
        LAUNCH(strided_store<2>, n / 32, 256, a, out);
        LAUNCH(strided_store<8>, n / 128, 256, a, out);
        LAUNCH(strided_store<32>, n / 256, 256, a, out);
        LAUNCH(drift, n / 128, 256, as<Body>(a), as<Body>(out));
        LAUNCH(channels_last, n / 32, 256, a, out, 64, n / 8);
    }
    for (int length : {4, 16, 64, 512})
        LAUNCH(own_chunk, 2 * M / length / 128, 128, a, out, length);
    for (int bits : {10, 15, 20, 24}) {
        LAUNCH(gather, 8 * K + bits, 256, a, keys, out, (1U << bits) - 1);
        LAUNCH(scatter, 4 * K + bits, 256, a, keys, out, (1U << bits) - 1);
    }
    for (int width : {64, 1024}) LAUNCH(embed, 4 * M / width, 128, a, keys, out, width, 10000);
    for (int n : {1000, 2048}) {
        for (dim3 block : {dim3(32, 8), dim3(8, 32), dim3(256, 1)}) {
            LAUNCH(flip, cover(n, n, block), block, a, out, n);
            LAUNCH(flip_reading, cover(n, n, block), block, a, out, n);
        }
        LAUNCH(to_grey, cover(n, n, dim3(16, 16)), dim3(16, 16), as<uchar3>(a),
               as<unsigned char>(out), n);
    }
    for (int n : {1024, 4096}) {
        LAUNCH(flip_tiles<0>, dim3(n / 32, n / 32), dim3(32, 8), a, out, n);
        LAUNCH(flip_tiles<1>, dim3(n / 32, n / 32), dim3(32, 8), a, out, n);
    }
    LAUNCH(flip_tiles<1>, dim3(64, 64), dim3(32, 32), a, out, 2048);
    for (int n : {512, 2048}) {
        LAUNCH(walk_columns, n / 128, 128, a, out, n);
        LAUNCH(walk_rows, n / 128, 128, a, out, n);
    }
}
