// Linear algebra, with and without tensor cores.
#include "products.cuh"

#include <cuda_pipeline.h>

__global__ void product_in_memory(const float *a, const float *b, float *c, int n) {
    c[Y * n + X] = 0;
    for (int k = 0; k < n; k++) c[Y * n + X] += a[Y * n + k] * b[k * n + X];
}
__global__ void product_of_bytes(const int *a, const int *b, int *c, int n) {
    int sum = 0;
    for (int k = 0; k < n / 4; k++) sum = __dp4a(a[Y * n / 4 + k], b[k * n + X], sum);
    c[Y * n + X] = sum;
}
__global__ void product_in_stages(const float *a, const float *b, float *c, int n) {
    __shared__ float left[2][16][16], right[2][16][16];
    int x = (int)threadIdx.x, y = (int)threadIdx.y;
    float sum = 0;
    for (int tile = 0; tile <= n / 16; tile++) {
        if (tile < n / 16) {
            __pipeline_memcpy_async(&left[tile & 1][y][x], &a[Y * n + tile * 16 + x], 4);
            __pipeline_memcpy_async(&right[tile & 1][y][x], &b[(tile * 16 + y) * n + X], 4);
        }
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        if (tile > 0)
            for (int k = 0; k < 16; k++) sum += left[~tile & 1][y][k] * right[~tile & 1][k][x];
        __syncthreads();
    }
    c[Y * n + X] = sum;
}
template <int CHAINS> __global__ void tensor_chains(const unsigned *a, float *out, int turns) {
    float sums[CHAINS][4] = {};
    unsigned value = a[X] & 0x33ff33ff;
    for (int turn = 0; turn < turns; turn++)
        for (float *s : sums)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, "
                         "%4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
                         : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                         : "r"(value));
    for (float *s : sums) out[X] += s[0] + s[1] + s[2] + s[3];
}
__global__ void product_in_tf32(const float *a, const float *b, float *c, int n) {
    unsigned y = blockIdx.y * 16, x = X / 32 * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 8, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 8) {
        load_matrix_sync(left, a + y * n + k, n);
        load_matrix_sync(right, b + x * n + k, n);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c + y * n + x, sums, n, wmma::mem_row_major);
}
__global__ void vector_by_thread(const float *a, const float *b, float *out, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[X * n + k] * b[k];
    out[X] = sum;
}
__global__ void vector_by_warp(const float *a, const float *b, float *out, int n) {
    float sum = 0;
    for (int k = X % 32; k < n; k += 32) sum += a[X / 32 * n + k] * b[k];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(ALL, sum, distance);
    if (X % 32 == 0) out[X / 32] = sum;
}
__global__ void distances(const float *a, const float *b, float *out, int n, int dimensions) {
    float sum = 0;
    for (int d = 0; d < dimensions; d++) {
        float difference = a[Y * dimensions + d] - b[X * dimensions + d];
        sum += difference * difference;
    }
    out[Y * n + X] = sqrtf(sum);
}
__global__ void eliminate(const float *a, float *out, int n, int k) {
    if (X > k && Y > k) out[Y * n + X] = a[Y * n + X] - a[Y * n + k] * a[k * n + X] / a[k * n + k];
}
__global__ void small_products(const float *a, const float *b, float *out) {
    for (int i = 0; i < 16; i++) {
        float sum = 0;
        for (int k = 0; k < 4; k++) sum += a[X * 16 + i / 4 * 4 + k] * b[X * 16 + k * 4 + i % 4];
        out[X * 16 + i] = sum;
    }
}
__global__ void factorise(const float *a, float *out) {
    __shared__ float m[32][33];
    unsigned t = threadIdx.x;
    for (unsigned i = 0; i < 32; i++)
        m[i][t] = a[(blockIdx.x * 32 + i) * 32 + t] + (i == t ? 32.f : 0.f);
    for (unsigned k = 0; k < 32; k++) {
        __syncthreads();
        if (t <= k) continue;
        float factor = m[t][k] /= m[k][k];
        for (unsigned j = k + 1; j < 32; j++) m[t][j] -= factor * m[k][j];
    }
    out[X] = m[t][t];
}
__global__ void attention(const float *queries, const float *pairs, float *out, int length) {
    __shared__ float tile[32][64];
    float query[32], sums[32] = {}, total = 0;
    for (int d = 0; d < 32; d++) query[d] = queries[X * 32 + d];
    for (int first = 0; first < length; first += 32) {
        for (unsigned i = threadIdx.x; i < 32 * 64; i += blockDim.x)
            tile[i / 64][i % 64] = pairs[first * 64 + i];
        __syncthreads();
        for (int t = 0; t < 32; t++) {
            float score = 0;
            for (int d = 0; d < 32; d++) score += query[d] * tile[t][d];
            float weight = __expf(0.1f * score);
            total += weight;
            for (int d = 0; d < 32; d++) sums[d] += weight * tile[t][32 + d];
        }
        __syncthreads();
    }
    for (int d = 0; d < 32; d++) out[X * 32 + d] = sums[d] / total;
}

static dim3 tiles(int n, int side) {
    return dim3(n / side, n / side);
}

void launch_all() {
    const half *halves = random_array<half>(4), *more_halves = halves + 8 * M;
    const double *doubles = random_array<double>(5), *more_doubles = doubles + 4 * M;
    for (int n : {128, 512}) {
        LAUNCH(product_by_columns, tiles(n, 32), dim3(32, 32), a, b, out, n);
        LAUNCH(product_by_columns, tiles(n, 16), dim3(16, 16), a, b, out, n);
        LAUNCH(product_by_rows<float>, tiles(n, 32), dim3(32, 32), a, b, out, n);
        LAUNCH(product_by_rows<float>, tiles(n, 8), dim3(8, 8), a, b, out, n);
        LAUNCH(product_by_rows<double>, tiles(n, 16), dim3(16, 16), doubles, more_doubles,
               as<double>(out), n);
        LAUNCH((product_of_tiles<float, 16>), tiles(n, 16), dim3(16, 16), a, b, out, n);
        LAUNCH((product_of_tiles<float, 32>), tiles(n, 32), dim3(32, 32), a, b, out, n);
        LAUNCH((product_of_tiles<double, 16>), tiles(n, 16), dim3(16, 16), doubles, more_doubles,
               as<double>(out), n);
        LAUNCH(product_in_memory, tiles(n, 16), dim3(16, 16), a, b, out, n);
        LAUNCH(product_of_bytes, tiles(n, 16), dim3(16, 16), as<int>(a), as<int>(b), as<int>(out),
               n);
        LAUNCH(product_in_stages, tiles(n, 16), dim3(16, 16), a, b, out, n);
        LAUNCH(product_in_tf32, dim3(n / 64, n / 16), 128, a, b, out, n);
        LAUNCH(distances, tiles(2 * n, 16), dim3(16, 16), a, b, out, 2 * n, 32);
        LAUNCH(eliminate, tiles(4 * n, 16), dim3(16, 16), a, out, 4 * n, 10);
    }
    for (int n : {256, 1024, 1536}) {
        LAUNCH(product_of_strips, tiles(n, 64), 512, a, b, out, n);
        LAUNCH(product_of_squares<4>, tiles(n, 64), 256, a, b, out, n);
        LAUNCH(product_of_squares<8>, tiles(n, 128), 256, a, b, out, n);
        LAUNCH((product_of_vectors<1, 2>), tiles(n, 128), 256, a, b, out, n);
        LAUNCH((product_of_vectors<2, 2>), tiles(n, 128), 256, a, b, out, n);
        LAUNCH((product_of_vectors<2, 3>), tiles(n, 128), 256, a, b, out, n);
        LAUNCH((product_of_vectors<2, 8>), tiles(n, 128), 256, a, b, out, n);
        LAUNCH(product_of_fragments, tiles(n, 32), 128, halves, more_halves, out, n);
        LAUNCH(product_of_shared_fragments<0>, tiles(n, 128), 256, halves, more_halves, out, n);
        LAUNCH(product_of_shared_fragments<8>, tiles(n, 128), 256, halves, more_halves, out, n);
    }
    for (int blocks : {16, 528}) {
        LAUNCH(tensor_chains<1>, blocks, 128, keys, out, 500);
        LAUNCH(tensor_chains<4>, blocks, 128, keys, out, 200);
        LAUNCH(small_products, blocks * 2, 256, a, b, out);
        LAUNCH(factorise, blocks * 8, 32, a, out);
        LAUNCH(attention, blocks, 64, a, b, out, 256);
    }
    for (int n : {512, 2048, 4096}) {
        LAUNCH(vector_by_thread, n / 128, 128, a, b, out, n);
        LAUNCH(vector_by_warp, n / 8, 256, a, b, out, n);
    }
}
