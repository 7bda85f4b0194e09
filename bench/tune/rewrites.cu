// Kernels as people first write them, for `heddle tune --rewrite`: streams of bytes and floats,
// naive products, and kernels that are tied to their blocks. Prints a checksum of each result.
#include <cstdio>
#include <vector>

#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))

__constant__ float taps[9] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
__device__ float bias[4] = {0.5F, 0.25F, 0.125F, 1};

__global__ void threshold(const unsigned char *in, unsigned char *out, int n) {
    if (X < n) out[X] = in[X] > 100 ? 255 - in[X] : 0;
}

__global__ void to_grey(const unsigned char *rgb, unsigned char *grey, int width, int height) {
    if (X >= width || Y >= height) return;
    int i = Y * width + X;
    grey[i] = (unsigned char)(0.3F * rgb[3 * i] + 0.59F * rgb[3 * i + 1] + 0.11F * rgb[3 * i + 2]);
}

__global__ void soften(const unsigned char *in, unsigned char *out, int width, int height) {
    if (X < 1 || Y < 1 || X >= width - 1 || Y >= height - 1) return;
    float sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) sum += taps[3 * j + i + 4] * in[(Y + j) * width + X + i];
    out[Y * width + X] = (unsigned char)(sum / 16);
}

__global__ void rectify(const float *in, float *out, int n) {
    if (X < n) out[X] = fmaxf(in[X] + bias[X % 4], 0);
}

__global__ void product_by_columns(const float *a, const float *b, float *c, int n) {
    if (X >= n || Y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[X * n + k] * b[k * n + Y];
    c[X * n + Y] = sum;
}

__global__ void product_by_rows(const float *a, const float *b, float *c, int n) {
    if (X >= n || Y >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[Y * n + k] * b[k * n + X];
    c[Y * n + X] = sum;
}

__global__ void product_in_memory(const float *a, const float *b, float *c, int n) {
    if (X >= n || Y >= n) return;
    c[Y * n + X] = 0;
    for (int k = 0; k < n; k++) c[Y * n + X] += a[Y * n + k] * b[k * n + X];
}

__global__ void row_sums(const float *in, float *out, int n) {
    if (X >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[X * n + k];
    out[X] = sum;
}

__global__ void product_of_tiles(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    float sum = 0;
    for (int k = 0; k < n; k += 16) {
        left[threadIdx.y][threadIdx.x] = a[Y * n + k + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(k + threadIdx.y) * n + X];
        __syncthreads();
        for (int i = 0; i < 16; i++) sum += left[threadIdx.y][i] * right[i][threadIdx.x];
        __syncthreads();
    }
    c[Y * n + X] = sum;
}

__global__ void block_sums(const float *in, float *out, int n) {
    __shared__ float sums[256];
    sums[threadIdx.x] = X < n ? in[X] : 0;
    for (unsigned half = 128; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void fill(float *values) {
    values[X] = (float)(X * 2654435761U >> 8) / 16777216;
}

static void show(const char *name, const float *result) {
    std::vector<unsigned> words(1 << 20);
    cudaMemcpy(words.data(), result, words.size() * sizeof(unsigned), cudaMemcpyDeviceToHost);
    unsigned sum = 0;
    for (unsigned word : words) sum = sum * 31 + word;
    printf("%s: %08x\n", name, sum);
}

int main() {
    const int count = 1 << 26, side = 8192, n = 1024;
    float *a, *b, *c;
    for (float **array : {&a, &b, &c}) {
        cudaMalloc(array, count * sizeof(float));
        fill<<<count / 256, 256>>>(*array);
    }
    auto *bytes = reinterpret_cast<unsigned char *>(a), *out = reinterpret_cast<unsigned char *>(c);
    const dim3 square(16, 16), image(side / 16, side / 16), matrix(n / 16, n / 16);
    threshold<<<4 * (count / 256), 256>>>(bytes, out, 4 * count);
    show("threshold", c);
    to_grey<<<image, square>>>(bytes, out, side, side);
    show("to_grey", c);
    soften<<<image, square>>>(bytes, out, side, side);
    show("soften", c);
    rectify<<<count / 256, 256>>>(a, c, count);
    show("rectify", c);
    product_by_columns<<<matrix, square>>>(a, b, c, n);
    show("product_by_columns", c);
    product_by_rows<<<matrix, square>>>(b, a, c, n);
    show("product_by_rows", c);
    product_in_memory<<<matrix, square>>>(a, b, c, n);
    show("product_in_memory", c);
    row_sums<<<side / 256, 256>>>(a, c, side);
    show("row_sums", c);
    product_of_tiles<<<matrix, square>>>(b, a, c, n);
    show("product_of_tiles", c);
    block_sums<<<count / 256, 256>>>(a, c, count);
    show("block_sums", c);
    return cudaDeviceSynchronize() != cudaSuccess;
}
