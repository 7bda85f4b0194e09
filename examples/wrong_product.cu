// A tiled matrix product with one mistake, which no checker can call wrong. Find it with
//
//     heddle trace wrong_product.cu --element 'C[130]'
#include <cstdio>
#include <initializer_list>

constexpr int N = 64, TILE = 16;

__global__ void multiply(const float *A, const float *B, float *C) {
    __shared__ float tileA[TILE][TILE], tileB[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        tileA[y][x] = A[row * N + start + x];
        tileB[y][x] = B[(start + y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += tileA[y][k] * tileB[x][k];
        __syncthreads();
    }
    C[row * N + column] = sum;
}

int main() {
    float *A, *B, *C, expected = 0;
    for (float **matrix : {&A, &B, &C}) cudaMallocManaged(matrix, N * N * sizeof(float));
    for (int i = 0; i < N * N; i++) A[i] = i % 7, B[i] = i % 5;
    multiply<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(A, B, C);
    cudaDeviceSynchronize();
    for (int k = 0; k < N; k++) expected += A[2 * N + k] * B[k * N + 2];
    printf("C[130] is %g, and should be %g\n", C[130], expected);
    for (float *matrix : {A, B, C}) cudaFree(matrix);
}
