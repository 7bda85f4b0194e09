// Twelve kernels as people first write them, at sizes that fill an H100, to measure a tuner on
// kernels that it has not seen. Prints a checksum for each; `everyday KERNEL` runs only that one.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

__global__ void blend(const float *front, const float *back, float *out, float alpha, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = alpha * front[i] + (1 - alpha) * back[i];
}

__global__ void brighten(const unsigned char *in, unsigned char *out, int amount, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = min(in[i] + amount, 255);
}

__global__ void sepia(const unsigned char *in, unsigned char *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int at = 3 * (y * width + x);
    int r = in[at], g = in[at + 1], b = in[at + 2];
    out[at] = min((101 * r + 197 * g + 48 * b) / 256, 255);
    out[at + 1] = min((89 * r + 176 * g + 43 * b) / 256, 255);
    out[at + 2] = min((70 * r + 137 * g + 34 * b) / 256, 255);
}

__global__ void box_blur(const unsigned char *in, unsigned char *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int sum = 0, count = 0;
    for (int row = y - 1; row <= y + 1; row++) {
        for (int column = x - 1; column <= x + 1; column++) {
            if (row >= 0 && row < height && column >= 0 && column < width) {
                sum += in[row * width + column];
                count++;
            }
        }
    }
    out[y * width + x] = sum / count;
}

__global__ void fir_filter(const float *signal, const float *taps, float *out, int tap_count,
                           int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int k = 0; k < tap_count; k++)
        if (i - k >= 0) sum += taps[k] * signal[i - k];
    out[i] = sum;
}

__global__ void transpose(const float *in, float *out, int rows, int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns) out[column * rows + row] = in[row * columns + column];
}

__global__ void matrix_product(const float *a, const float *b, float *c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || column >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void matrix_vector(const float *matrix, const float *x, float *y, int rows,
                              int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    y[row] = 0;
    for (int j = 0; j < columns; j++) y[row] += matrix[row * columns + j] * x[j];
}

__global__ void heat_step(const float *now, float *next, float rate, int nx, int ny) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < 1 || j < 1 || i >= nx - 1 || j >= ny - 1) return;
    int at = i * ny + j;
    next[at] =
        now[at] + rate * (now[at - ny] + now[at + ny] + now[at - 1] + now[at + 1] - 4 * now[at]);
}

__global__ void smooth_volume(const double *in, double *out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int at = (z * n + y) * n + x;
    out[at] =
        (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] + in[at + n * n]) / 6;
}

#define THREADS 256

__global__ void sum_of_squares(const float *in, float *block_sums, int n) {
    __shared__ float partial[THREADS];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? in[i] * in[i] : 0;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (t < s) partial[t] += partial[t + s];
        __syncthreads();
    }
    if (t == 0) block_sums[blockIdx.x] = partial[0];
}

#define TILE 16

__global__ void tiled_distances(const float *p, const float *q, float *out, int n, int dimensions) {
    __shared__ float p_tile[TILE][TILE], q_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    for (int start = 0; start < dimensions; start += TILE) {
        p_tile[ty][tx] = p[(blockIdx.y * TILE + ty) * dimensions + start + tx];
        q_tile[ty][tx] = q[(blockIdx.x * TILE + ty) * dimensions + start + tx];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            float difference = p_tile[ty][k] - q_tile[tx][k];
            sum += difference * difference;
        }
        __syncthreads();
    }
    out[(blockIdx.y * TILE + ty) * n + blockIdx.x * TILE + tx] = sqrtf(sum);
}

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

// An array on the device: zeros or, given a seed, random whole numbers below 256.
template <class T> struct Array {
    T *data;
    size_t count;

    explicit Array(size_t count, unsigned seed = 0) : count(count) {
        std::vector<T> host(count);
        if (seed)
            for (T &value : host) value = T((seed = seed * 1664525 + 1013904223) >> 24);
        check(cudaMalloc(&data, count * sizeof(T)));
        check(cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    Array(const Array &) = delete;
    ~Array() {
        check(cudaFree(data));
    }

    double checksum() const {
        std::vector<T> host(count);
        check(cudaGetLastError());
        check(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        double sum = 0;
        for (size_t i = 0; i < count; i++) sum += host[i] * double(i % 7 + 1);
        return sum;
    }
};

static int blocks(int n, int threads) {
    return (n + threads - 1) / threads;
}

static double run_blend() {
    int n = 20000000;
    Array<float> front(n, 1), back(n, 2), out(n);
    blend<<<blocks(n, 256), 256>>>(front.data, back.data, out.data, 0.25f, n);
    return out.checksum();
}

static double run_brighten() {
    int n = 7680 * 4320;
    Array<unsigned char> in(n, 1), out(n);
    brighten<<<blocks(n, 256), 256>>>(in.data, out.data, 40, n);
    return out.checksum();
}

static double run_sepia() {
    int width = 7680, height = 4320;
    Array<unsigned char> in(3 * width * height, 1), out(3 * width * height);
    dim3 block(16, 16), grid(blocks(width, 16), blocks(height, 16));
    sepia<<<grid, block>>>(in.data, out.data, width, height);
    return out.checksum();
}

static double run_box_blur() {
    int width = 6000, height = 4000;
    Array<unsigned char> in(width * height, 1), out(width * height);
    dim3 block(32, 32), grid(blocks(width, 32), blocks(height, 32));
    box_blur<<<grid, block>>>(in.data, out.data, width, height);
    return out.checksum();
}

static double run_fir_filter() {
    int n = 1 << 23, tap_count = 31;
    Array<float> signal(n, 1), taps(tap_count, 2), out(n);
    fir_filter<<<blocks(n, 512), 512>>>(signal.data, taps.data, out.data, tap_count, n);
    return out.checksum();
}

static double run_transpose() {
    int rows = 4000, columns = 5000;
    Array<float> in(rows * columns, 1), out(rows * columns);
    dim3 block(32, 32), grid(blocks(columns, 32), blocks(rows, 32));
    transpose<<<grid, block>>>(in.data, out.data, rows, columns);
    return out.checksum();
}

static double run_matrix_product() {
    int n = 1024;
    Array<float> a(n * n, 1), b(n * n, 2), c(n * n);
    dim3 block(16, 16), grid(blocks(n, 16), blocks(n, 16));
    matrix_product<<<grid, block>>>(a.data, b.data, c.data, n);
    return c.checksum();
}

static double run_matrix_vector() {
    int rows = 100000, columns = 256;
    Array<float> matrix(rows * columns, 1), x(columns, 2), y(rows);
    matrix_vector<<<blocks(rows, 256), 256>>>(matrix.data, x.data, y.data, rows, columns);
    return y.checksum();
}

static double run_heat_step() {
    int n = 4096;
    Array<float> now(n * n, 1), next(n * n);
    dim3 block(16, 16), grid(blocks(n, 16), blocks(n, 16));
    heat_step<<<grid, block>>>(now.data, next.data, 0.125f, n, n);
    return next.checksum();
}

static double run_smooth_volume() {
    int n = 256;
    Array<double> in(n * n * n, 1), out(n * n * n);
    dim3 block(8, 8, 8), grid(blocks(n, 8), blocks(n, 8), blocks(n, 8));
    smooth_volume<<<grid, block>>>(in.data, out.data, n);
    return out.checksum();
}

static double run_sum_of_squares() {
    int n = 1 << 25;
    Array<float> in(n, 1), block_sums(blocks(n, THREADS));
    sum_of_squares<<<blocks(n, THREADS), THREADS>>>(in.data, block_sums.data, n);
    return block_sums.checksum();
}

static double run_tiled_distances() {
    int n = 2048, dimensions = 128;
    Array<float> p(n * dimensions, 1), q(n * dimensions, 2), out(n * n);
    dim3 block(TILE, TILE), grid(n / TILE, n / TILE);
    tiled_distances<<<grid, block>>>(p.data, q.data, out.data, n, dimensions);
    return out.checksum();
}

static const struct {
    const char *name;
    double (*run)();
} kernels[] = {
    {"blend", run_blend},
    {"brighten", run_brighten},
    {"sepia", run_sepia},
    {"box_blur", run_box_blur},
    {"fir_filter", run_fir_filter},
    {"transpose", run_transpose},
    {"matrix_product", run_matrix_product},
    {"matrix_vector", run_matrix_vector},
    {"heat_step", run_heat_step},
    {"smooth_volume", run_smooth_volume},
    {"sum_of_squares", run_sum_of_squares},
    {"tiled_distances", run_tiled_distances},
};

int main(int argc, char **argv) {
    bool found = false;
    for (const auto &kernel : kernels) {
        if (argc > 1 && strcmp(argv[1], kernel.name) != 0) continue;
        printf("%s %.15g\n", kernel.name, kernel.run());
        found = true;
    }
    if (found) return 0;
    fprintf(stderr, "There is no kernel %s. The kernels are:\n", argv[1]);
    for (const auto &kernel : kernels) fprintf(stderr, "  %s\n", kernel.name);
    return 2;
}
