// Each kind of advice that the kernels held to hardware do not draw, beside a twin that gets none.
// RUN: heddle profile %s --device rtx4090 --json %t.json 2> %t.log
// RUN: jq -r '.launches[] | "\(.kernel):", (.advice[] | "\(.kind): \(.message); \(.help)"), "end"' \
// RUN:   %t.json | FileCheck %s
// RUN: jq -e '.launches[-1].flops.tensor == 64 * 4 * 2 * 16 * 16 * 64' %t.json

#include <mma.h>
using namespace nvcuda;

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL extern "C" __global__ void

__constant__ float weights[256];

__device__ float work(float value, int turns) {
    for (int i = 0; i < turns; i++) value = value * value + 0.25f;
    return value;
}

// CHECK:      constant_by_lane:
// CHECK-NEXT: constant-conflict: line [[@LINE+2]] reads 32 addresses of constant memory a request
KERNEL constant_by_lane(float *a) {
    a[X] = weights[threadIdx.x];
}
// CHECK:      constant_by_block:
// CHECK-NEXT: end
KERNEL constant_by_block(float *a) {
    a[X] = weights[blockIdx.x];
}

// CHECK:      double_literals:
// CHECK-NEXT: double-precision: line [[@LINE+2]] computes in double precision, at 1/64
KERNEL double_literals(float *a) {
    a[X] = (a[X] * 0.3 + 0.1) / (a[X] + 0.7);
}
// CHECK:      float_literals:
// CHECK-NEXT: end
KERNEL float_literals(float *a) {
    a[X] = (a[X] * 0.3f + 0.1f) / (a[X] + 0.7f);
}

template <int WORKERS> __device__ void work_then_share(float *a, int turns) {
    __shared__ float results[256];
    results[threadIdx.x] = threadIdx.x < WORKERS ? work(a[X], turns) : 0;
    // CHECK:      one_warp_works:
    // CHECK-NEXT: uneven-barrier: line [[@LINE+1]] has a barrier that warps reach unevenly
    __syncthreads();
    a[X] = results[threadIdx.x % WORKERS];
}
KERNEL one_warp_works(float *a, int turns) {
    work_then_share<32>(a, turns);
}
// CHECK:      all_warps_work:
// CHECK-NEXT: end
KERNEL all_warps_work(float *a, int turns) {
    work_then_share<256>(a, turns);
}

// CHECK:      own_array:
// CHECK-NEXT: local-memory: line {{[0-9]+}} moves {{.*}} through local memory
KERNEL own_array(float *a, int step) {
    float own[64];
    for (int i = 0; i < 64; i++) own[i] = a[X] + i;
    for (int i = 0; i < step; i++) own[(i + threadIdx.x) % 64] *= 2;
    a[X] = own[step * threadIdx.x % 64];
}

// CHECK:      every_other:
// CHECK-NEXT: uncoalesced: line [[@LINE+2]] stores with gaps, {{.*}} 4 sectors a request where 2 would do
KERNEL every_other(float *a) {
    if (threadIdx.x % 2) a[X] = 1;
}

// CHECK:      grid_stride:
// CHECK-NEXT: small-grid: a grid of 1 block leaves 127 of the 128 SMs idle
// CHECK:      grid_stride:
// CHECK-NEXT: end
KERNEL grid_stride(float *a, int n) {
    for (int i = X; i < n; i += gridDim.x * blockDim.x) a[i] += 1;
}

// CHECK:      shapes:
// CHECK-NEXT: partial-warp: a block of 16 threads leaves 16 of its warps' 32 lanes idle
// CHECK:      shapes:
// CHECK-NEXT: small-block: blocks of 32 threads hold occupancy to 50%
// CHECK:      shapes:
// CHECK-NEXT: low-occupancy: 40 KiB of shared memory a block holds occupancy to 17%; {{.*}} would let 6 blocks
// CHECK:      shapes:
// CHECK-NEXT: end
KERNEL shapes(float *a) {
    a[X] = a[X + (int)a[X + (int)a[X]]];
}

// CHECK:      long_blocks:
// CHECK-NEXT: tail: the last of 2 waves holds only 1 of 128 blocks
// CHECK:      long_blocks:
// CHECK-NEXT: end
KERNEL long_blocks(float *a, int turns) {
    a[X] = work(a[X], turns);
}

template <int ROW> __device__ void square_tile(const half *a, float *product) {
    __shared__ half tile[16][ROW];
    for (int i = threadIdx.x; i < 16 * 64; i += blockDim.x) tile[i / 64][i % 64] = a[i];
    __syncthreads();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0);
    for (int k = 0; k < 64; k += 16) {
        wmma::load_matrix_sync(left, &tile[0][k], ROW);
        wmma::load_matrix_sync(right, &tile[0][k], ROW);
        wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(product, sum, 16, wmma::mem_row_major);
}
// CHECK:      tensor_tile:
// CHECK-NEXT: bank-conflict: {{.*}} for a matrix fragment: {{.*}} pad each row of the tile by 16 bytes
KERNEL tensor_tile(const half *a, float *product) {
    square_tile<64>(a, product);
}
// CHECK:      tensor_tile_padded:
// CHECK-NEXT: end
KERNEL tensor_tile_padded(const half *a, float *product) {
    square_tile<72>(a, product);
}

int main() {
    const int n = 1 << 20;
    float *a;
    cudaMalloc(&a, n * sizeof *a);
    cudaMemset(a, 0, n * sizeof *a);
    constant_by_lane<<<256, 256>>>(a);
    constant_by_block<<<256, 256>>>(a);
    double_literals<<<256, 256>>>(a);
    float_literals<<<256, 256>>>(a);
    one_warp_works<<<256, 256>>>(a, 400);
    all_warps_work<<<256, 256>>>(a, 400);
    own_array<<<256, 256>>>(a, 3);
    every_other<<<256, 256>>>(a);
    grid_stride<<<1, 256>>>(a, n);
    grid_stride<<<768, 256>>>(a, n);
    cudaMemset(a, 0, n * sizeof *a);
    shapes<<<1024, 16>>>(a);
    shapes<<<1024, 32>>>(a);
    shapes<<<4096, 128, 40 << 10>>>(a);
    shapes<<<4096, 128>>>(a);
    long_blocks<<<129, 1024>>>(a, 1000);
    long_blocks<<<128, 1024>>>(a, 1000);
    tensor_tile<<<64, 128>>>((half *)a, a + 4096);
    tensor_tile_padded<<<64, 128>>>((half *)a, a + 4096);
    return cudaDeviceSynchronize() != cudaSuccess;
}
