// A product of square matrices, in the steps by which people learn to tune one.
#pragma once

#include "corpus.cuh"

#include <mma.h>

#define FOUR(value) (*(float4 *)&(value))

__global__ void product_by_columns(const float *a, const float *b, float *c, int n) {
    if (X >= n || Y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[X * n + k] * b[k * n + Y];
    c[X * n + Y] = sum;
}
template <class T> __global__ void product_by_rows(const T *a, const T *b, T *c, int n) {
    if (X >= n || Y >= n) return;
    T sum = 0;
    for (int k = 0; k < n; k++) sum += a[Y * n + k] * b[k * n + X];
    c[Y * n + X] = sum;
}
template <class T, int SIDE> __global__ void product_of_tiles(const T *a, const T *b, T *c, int n) {
    __shared__ T left[SIDE][SIDE], right[SIDE][SIDE];
    int x = (int)threadIdx.x, y = (int)threadIdx.y;
    T sum = 0;
    for (int first = 0; first < n; first += SIDE) {
        left[y][x] = a[Y * n + first + x];
        right[y][x] = b[(first + y) * n + X];
        __syncthreads();
        for (int k = 0; k < SIDE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[Y * n + X] = sum;
}
// 512 threads, each with a column of 8 sums.
__global__ void product_of_strips(const float *a, const float *b, float *c, int n) {
    __shared__ float left[64][8], right[8][64];
    int t = (int)threadIdx.x, x = t % 64, y = t / 64;
    float sums[8] = {};
    for (int first = 0; first < n; first += 8) {
        left[t / 8][t % 8] = a[(blockIdx.y * 64 + t / 8) * n + first + t % 8];
        right[y][x] = b[(first + y) * n + blockIdx.x * 64 + x];
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 8; i++) sums[i] += left[y * 8 + i][k] * right[k][x];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        c[(blockIdx.y * 64 + y * 8 + i) * n + blockIdx.x * 64 + x] = sums[i];
}
// 256 threads, each with a square of sums.
template <int EACH>
__global__ void product_of_squares(const float *a, const float *b, float *c, int n) {
    constexpr int SIDE = 16 * EACH;
    __shared__ float left[SIDE][8], right[8][SIDE];
    int t = (int)threadIdx.x, x = t % 16 * EACH, y = t / 16 * EACH;
    float sums[EACH][EACH] = {};
    for (int first = 0; first < n; first += 8) {
        for (int i = 0; i < EACH / 2; i++) {
            int e = t + i * 256;
            left[e / 8][e % 8] = a[(blockIdx.y * SIDE + e / 8) * n + first + e % 8];
            right[e / SIDE][e % SIDE] = b[(first + e / SIDE) * n + blockIdx.x * SIDE + e % SIDE];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++) sums[i][j] += left[y + i][k] * right[k][x + j];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            c[(blockIdx.y * SIDE + y + i) * n + blockIdx.x * SIDE + x + j] = sums[i][j];
}
// The same with 16-byte accesses. With two buffers, the next tile is loaded during the sums.
template <int BUFFERS, int BLOCKS>
__global__ void __launch_bounds__(256, BLOCKS)
    product_of_vectors(const float *a, const float *b, float *c, int n) {
    __shared__ __align__(16) float left[BUFFERS][8][132], right[BUFFERS][8][128];
    int t = (int)threadIdx.x, x = t % 16 * 4, y = t / 16 * 4;
    float sums[8][8] = {};
    __align__(16) float p[8], q[8], u[4], v[4];
    a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
    b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
    auto get = [&](int first) { FOUR(u) = FOUR(a[first]), FOUR(v) = FOUR(b[first * n]); };
    auto put = [&](int buffer) {
        for (int k = 0; k < 4; k++) left[buffer][t % 2 * 4 + k][t / 2] = u[k];
        FOUR(right[buffer][t / 32][t % 32 * 4]) = FOUR(v);
    };
    for (int first = 0, buffer = 0; first < n; first += 8, buffer ^= BUFFERS - 1) {
        if (BUFFERS == 1 || first == 0) get(first), put(0), __syncthreads();
        bool ahead = BUFFERS == 2 && first + 8 < n;
        if (ahead) get(first + 8);
#pragma unroll
        for (int k = 0; k < 8; k++) {
            FOUR(p[0]) = FOUR(left[buffer][k][y]), FOUR(p[4]) = FOUR(left[buffer][k][64 + y]);
            FOUR(q[0]) = FOUR(right[buffer][k][x]), FOUR(q[4]) = FOUR(right[buffer][k][64 + x]);
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sums[i][j] += p[i] * q[j];
        }
        if (ahead) put(buffer ^ 1);
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j += 4)
            FOUR(c[(blockIdx.y * 128 + i / 4 * 64 + y + i % 4) * n + blockIdx.x * 128 + j * 16 +
                   x]) = make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
}

namespace wmma = nvcuda::wmma;
using Left = wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major>;
using Right = wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major>;
using Sums = wmma::fragment<wmma::accumulator, 16, 16, 16, float>;

// 128 threads: a fragment for each warp.
__global__ void product_of_fragments(const half *a, const half *b, float *c, int n) {
    unsigned warp = threadIdx.x / 32, y = blockIdx.y * 32 + warp / 2 * 16,
             x = blockIdx.x * 32 + warp % 2 * 16;
    Left left;
    Right right;
    Sums sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + y * n + k, n);
        load_matrix_sync(right, b + k * n + x, n);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c + y * n + x, sums, n, wmma::mem_row_major);
}
// 256 threads: eight fragments for each warp, from shared memory.
template <int PAD>
__global__ void product_of_shared_fragments(const half *a, const half *b, float *c, int n) {
    __shared__ __align__(32) half left[128][32 + PAD], right[32][128 + PAD];
    int t = (int)threadIdx.x, y = t / 64 * 32, x = t / 32 % 2 * 64;
    Left p[2];
    Right q[4];
    Sums sums[8];
    for (Sums &part : sums) fill_fragment(part, 0);
    for (int first = 0; first < n; first += 32) {
        for (int i = 0; i < 2; i++) {
            int e = t + i * 256;
            FOUR(left[e / 4][e % 4 * 8]) =
                FOUR(a[(blockIdx.y * 128 + e / 4) * n + first + e % 4 * 8]);
            FOUR(right[e / 16][e % 16 * 8]) =
                FOUR(b[(first + e / 16) * n + blockIdx.x * 128 + e % 16 * 8]);
        }
        __syncthreads();
        for (int k = 0; k < 32; k += 16) {
            for (int i = 0; i < 2; i++) load_matrix_sync(p[i], &left[y + i * 16][k], 32 + PAD);
            for (int j = 0; j < 4; j++) load_matrix_sync(q[j], &right[k][x + j * 16], 128 + PAD);
            for (int i = 0; i < 8; i++) mma_sync(sums[i], p[i / 4], q[i % 4], sums[i]);
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        store_matrix_sync(c + (blockIdx.y * 128 + y + i / 4 * 16) * n + blockIdx.x * 128 + x +
                              i % 4 * 16,
                          sums[i], n, wmma::mem_row_major);
}
