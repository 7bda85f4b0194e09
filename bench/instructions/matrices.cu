// Nanoseconds for a thousand multiply-adds, in matrix products through shared memory.
#include "timing.cuh"

#include <cuda_bf16.h>
#include <mma.h>
#include <type_traits>

using namespace nvcuda::wmma;

// A block of four warps makes TILE by TILE results, from rows of 64 bytes at a time.
const int SIDE = 256, TILE = 64, ROW_BYTES = 64, THREADS = 128;

template <typename T> struct Stage {
    static const int DEPTH = ROW_BYTES / sizeof(T), PITCH = DEPTH + 16 / sizeof(T);
    alignas(32) T rows[TILE][PITCH];

    __device__ void fill(const T *matrix, int first_row, int k) {
        for (int i = threadIdx.x; i < TILE * 4; i += THREADS)
            ((int4 *)rows[i / 4])[i % 4] = ((int4 *)&matrix[(first_row + i / 4) * SIDE + k])[i % 4];
    }
};

template <typename T, typename Type, typename Sum, int M, int K, typename LayoutB = col_major>
__global__ void by_wmma(const T *a, const T *b, Sum *c) {
    const int N = 32 / M, PITCH = Stage<T>::PITCH;
    __shared__ Stage<T> left, right;
    int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 32;
    fragment<accumulator, M, M, K, Sum> sums[N][N];
    for (int i = 0; i < N * N; i++) fill_fragment(sums[i / N][i % N], 0);
    for (int k = 0; k < SIDE; k += left.DEPTH) {
        left.fill(a, blockIdx.y * TILE, k);
        right.fill(b, blockIdx.x * TILE, k);
        __syncthreads();
        for (int step = 0; step < left.DEPTH; step += K) {
            fragment<matrix_a, M, M, K, Type, row_major> as[N];
            fragment<matrix_b, M, M, K, Type, LayoutB> bs[N];
            for (int i = 0; i < N; i++) {
                load_matrix_sync(as[i], &left.rows[row + M * i][step], PITCH);
                load_matrix_sync(bs[i],
                                 std::is_same_v<LayoutB, col_major>
                                     ? &right.rows[column + M * i][step]
                                     : &right.rows[column + step][M * i],
                                 PITCH);
            }
            for (int i = 0; i < N * N; i++)
                mma_sync(sums[i / N][i % N], as[i / N], bs[i % N], sums[i / N][i % N]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * TILE + row) * SIDE + blockIdx.x * TILE + column;
    for (int i = 0; i < N * N; i++)
        store_matrix_sync(c + i / N * M * SIDE + i % N * M, sums[i / N][i % N], SIDE,
                          mem_row_major);
}

__device__ void load_tiles(unsigned *tiles, const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3])
                 : "r"((unsigned)__cvta_generic_to_shared(row)));
}

#define MMA(form)                                                                                  \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                 \
        "{%0, %1, %2, %3};"                                                                        \
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                           \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[2]))

template <typename T> __device__ void mma(unsigned *d, const unsigned *a, const unsigned *b) {
    if (std::is_same_v<T, half>) MMA("m16n8k16.row.col.f32.f16.f16.f32");
    if (std::is_same_v<T, nv_bfloat16>) MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
    if (std::is_same_v<T, float>) MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
    if (std::is_same_v<T, signed char>) MMA("m16n8k32.row.col.s32.s8.s8.s32");
}

template <typename T> __global__ void by_mma(const T *a, const T *b, unsigned *c) {
    __shared__ Stage<T> left, right;
    int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 32, lane = threadIdx.x % 32;
    unsigned sums[2][4][4] = {};
    for (int k = 0; k < SIDE; k += left.DEPTH) {
        left.fill(a, blockIdx.y * TILE, k);
        right.fill(b, blockIdx.x * TILE, k);
        __syncthreads();
        for (int step = 0; step < 2; step++) {
            unsigned as[2][4], bs[2][4];
            int along = (2 * step + lane / 16) * 16 / sizeof(T);
            for (int i = 0; i < 2; i++) {
                load_tiles(as[i], &left.rows[row + 16 * i + lane % 16][along]);
                load_tiles(bs[i], &right.rows[column + 16 * i + lane % 16][along]);
            }
            for (int i = 0; i < 8; i++)
                mma<T>(sums[i / 4][i % 4], as[i / 4], bs[i % 4 / 2] + i % 2);
        }
        __syncthreads();
    }
    c += (blockIdx.y * TILE + row + lane / 4) * SIDE + blockIdx.x * TILE + column + lane % 4 * 2;
    for (int i = 0; i < 32; i++)
        c[(i / 16 * 16 + i % 4 / 2 * 8) * SIDE + i / 4 % 4 * 8 + i % 2] =
            sums[i / 16][i / 4 % 4][i % 4];
}

template <typename T> __global__ void twin(const T *a, const T *b, float *c) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int k = 0; k < SIDE; k += 16) {
        left[y][x] = a[row * SIDE + k + x];
        right[y][x] = b[(k + y) * SIDE + column];
        __syncthreads();
        for (int i = 0; i < 16; i++) sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    c[row * SIDE + column] = sum;
}

template <typename T, typename Sum>
void product(const char *name, void (*kernel)(const T *, const T *, Sum *), int tile = TILE,
             dim3 block = THREADS) {
    T *a = filled<T>(SIDE * SIDE), *b = filled<T>(SIDE * SIDE);
    Sum *c = filled<Sum>(SIDE * SIDE);
    timed(name, SIDE * SIDE * SIDE / 1e3,
          [&] { kernel<<<dim3(SIDE / tile, SIDE / tile), block>>>(a, b, c); });
}

int main(int count, char **arguments) {
    if (count > 1) wanted = arguments[1];
    product("wmma f16", by_wmma<half, half, float, 16, 16>);
    product("wmma f16, B by rows", by_wmma<half, half, float, 16, 16, row_major>);
    product("wmma f16, sums in f16", by_wmma<half, half, half, 16, 16>);
    product("wmma tf32", by_wmma<float, precision::tf32, float, 16, 8>);
    product("wmma s8", by_wmma<signed char, signed char, int, 16, 16>);
    product("wmma f64", by_wmma<double, double, double, 8, 4>);
    product("mma.sync f16", by_mma<half>);
    product("mma.sync bf16", by_mma<nv_bfloat16>);
    product("mma.sync tf32", by_mma<float>);
    product("mma.sync s8", by_mma<signed char>);
    product("twin: f16 tiles, float FMAs", twin<half>, 16, dim3(16, 16));
}
