// Transposes a 640x640 image in three ways. `heddle profile` finds fault with the first two.
//
//     heddle profile examples/transpose.cu --html transpose.html
#include "check.h"

#include <vector>

const int SIDE = 640, TILE = 32;

// Neighbouring threads read along a row, but write down a column.
__global__ void transpose(const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float value = in[y * SIDE + x];
    out[x * SIDE + y] = value;
}

// A tile turns the data round. Without padding, each of its columns lies in one bank.
template <int PADDING> __global__ void transpose_tiled(const float *in, float *out) {
    __shared__ float tile[TILE][TILE + PADDING];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = in[(top + y) * SIDE + left + x];
    __syncthreads();
    out[(left + y) * SIDE + top + x] = tile[x][y];
}

// Also clears the result for the next kernel.
static int count_wrong(float *out, const std::vector<float> &image) {
    std::vector<float> result(image.size());
    const size_t bytes = sizeof(float) * result.size();
    CHECK(cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(out, 0, bytes));
    int wrong = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) wrong += result[x * SIDE + y] != image[y * SIDE + x];
    return wrong;
}

int main() {
    std::vector<float> image(SIDE * SIDE);
    for (size_t i = 0; i < image.size(); i++) image[i] = i;
    const size_t bytes = sizeof(float) * image.size();
    float *in, *out;
    CHECK(cudaMalloc(&in, bytes));
    CHECK(cudaMalloc(&out, bytes));
    CHECK(cudaMemcpy(in, image.data(), bytes, cudaMemcpyHostToDevice));

    transpose<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(in, out);
    int wrong = count_wrong(out, image);
    dim3 grid(SIDE / TILE, SIDE / TILE), block(TILE, TILE);
    transpose_tiled<0><<<grid, block>>>(in, out);
    wrong += count_wrong(out, image);
    transpose_tiled<1><<<grid, block>>>(in, out);
    wrong += count_wrong(out, image);
    printf("transposed %dx%d pixels in three ways: %d wrong\n", SIDE, SIDE, wrong);

    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
    return wrong != 0;
}
