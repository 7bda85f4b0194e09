// A kernel whose x picks the row runs with its warps along y, and gives the host's answers.
// RUN: nvcc -arch=sm_90 -lineinfo %s -o %t
// RUN: run-fast --threads 3 %t 2>&1 | FileCheck %s
// RUN: %if avx512 %{ HEDDLE_CPU=x86-64-v3 run-fast %t %}
// CHECK-NOT: side by side
// RUN: not heddle run %t fault 2>&1 | FileCheck %s --check-prefix FAULT
// FAULT: thread (3, 5, 0) of block (2, 1, 0)
#include <cstdio>
#include <initializer_list>

struct Volume {
    int rows, columns, layers;
};

__host__ __device__ int mix(const int *in, Volume size, int row, int column, int layer) {
    int sum = in[(layer * size.rows + row) * size.columns + column];
    for (int k = 0; k < 3; k++) sum += in[row * size.columns + k] * in[k * size.columns + column];
    return sum;
}

__global__ void by_columns(const int *in, int *out, Volume size) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    int layer = blockIdx.z * blockDim.z + threadIdx.z;
    if (row < size.rows && column < size.columns && layer < size.layers)
        out[(layer * size.rows + row) * size.columns + column] = mix(in, size, row, column, layer);
}

__global__ void strays(int *out, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    out[(long)row * columns + column + (row == 35 && column == 21 ? 1L << 40 : 0)] = 1;
}

int main(int argc, char **) {
    int *in, *out, most = 1 << 20;
    cudaMallocManaged(&in, most * sizeof(int));
    cudaMallocManaged(&out, most * sizeof(int));
    for (int i = 0; i < most; i++) in[i] = i * 7 % 1009;
    if (argc > 1) strays<<<dim3(8, 8), dim3(16, 16)>>>(out, 128);
    if (cudaDeviceSynchronize()) return 1;
    for (dim3 block : {dim3(16, 16), dim3(32, 5, 2), dim3(3, 7, 3)})
        for (Volume size : {Volume{130, 1500, 3}, Volume{257, 3, 1}, Volume{100, 45, 4}}) {
            cudaMemset(out, 0, most * sizeof(int));
            dim3 grid((size.rows - 1) / block.x + 1, (size.columns - 1) / block.y + 1,
                      (size.layers - 1) / block.z + 1);
            by_columns<<<grid, block>>>(in, out, size);
            if (cudaDeviceSynchronize()) return 1;
            for (int i = 0; i < most; i++) {
                int column = i % size.columns, row = i / size.columns % size.rows,
                    layer = i / size.columns / size.rows;
                if (out[i] == (layer < size.layers ? mix(in, size, row, column, layer) : 0))
                    continue;
                printf("element %d is wrong with blocks of %ux%u\n", i, block.x, block.y);
                return 1;
            }
        }
}
