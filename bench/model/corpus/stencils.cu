// Kernels whose threads read their neighbours' elements: stencils, filters and convolutions.
#include "corpus.cuh"

__constant__ float weights[256];
__device__ int clamp(int value, int n) {
    return min(max(value, 0), n - 1);
}

__global__ void heat_1d(const float *a, float *out, int n) {
    if (X > 0 && X < n - 1) out[X] = a[X] + 0.1f * (a[X - 1] - 2 * a[X] + a[X + 1]);
}
template <class T> __global__ void heat_2d(const T *a, T *out, int n) {
    if (X < 1 || Y < 1 || X >= n - 1 || Y >= n - 1) return;
    int i = Y * n + X;
    out[i] = T(0.25) * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}
__global__ void heat_3d(const float *a, float *out, int n) {
    if (X < 1 || Y < 1 || Z < 1 || X >= n - 1 || Y >= n - 1 || Z >= n - 1) return;
    int i = (Z * n + Y) * n + X;
    out[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n] - 6 * a[i];
}
__global__ void march_3d(const float *__restrict__ a, float *out, int n) {
    if (X < 1 || Y < 1 || X >= n - 1 || Y >= n - 1) return;
    for (int z = 1, i = (n + Y) * n + X; z < n - 1; z++, i += n * n)
        out[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n] - 6 * a[i];
}
__global__ void box(const float *a, float *out, int n, int radius) {
    float sum = 0;
    for (int y = Y - radius; y <= Y + radius; y++)
        for (int x = X - radius; x <= X + radius; x++)
            if (x >= 0 && x < n && y >= 0 && y < n) sum += a[y * n + x];
    out[Y * n + X] = sum;
}
template <int R> __global__ void convolve(const float *a, float *out, int n) {
    float sum = 0;
    for (int j = -R; j <= R; j++)
        for (int i = -R; i <= R; i++)
            sum += weights[(j + R) * 16 + i + R] * a[clamp(Y + j, n) * n + clamp(X + i, n)];
    out[Y * n + X] = sum;
}
template <int R> __global__ void convolve_tiles(const float *a, float *out, int n) {
    constexpr int SIDE = 16 + 2 * R;
    __shared__ float tile[SIDE][SIDE];
    int x = (int)threadIdx.x, y = (int)threadIdx.y;
    for (int i = y * 16 + x; i < SIDE * SIDE; i += 256)
        tile[i / SIDE][i % SIDE] =
            a[clamp(Y - y - R + i / SIDE, n) * n + clamp(X - x - R + i % SIDE, n)];
    __syncthreads();
    float sum = 0;
    for (int j = 0; j <= 2 * R; j++)
        for (int i = 0; i <= 2 * R; i++) sum += weights[j * 16 + i] * tile[y + j][x + i];
    out[Y * n + X] = sum;
}
__global__ void fir(const float *a, const float *taps, float *out, int count) {
    float sum = 0;
    for (int k = 0; k < count; k++) sum += taps[k] * a[X + k];
    out[X] = sum;
}
__global__ void sobel(const unsigned char *in, unsigned char *out, int n) {
    if (X < 1 || Y < 1 || X >= n - 1 || Y >= n - 1) return;
    const unsigned char *p = in + Y * n + X;
    int across = p[1 - n] + 2 * p[1] + p[n + 1] - p[-1 - n] - 2 * p[-1] - p[n - 1];
    int down = p[n - 1] + 2 * p[n] + p[n + 1] - p[-1 - n] - 2 * p[-n] - p[1 - n];
    out[Y * n + X] = (unsigned char)fminf(sqrtf((float)(across * across + down * down)), 255);
}
__global__ void life(const unsigned char *in, unsigned char *out, int n) {
    int alive = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) alive += in[(Y + j + n) % n * n + (X + i + n) % n] & 1;
    out[Y * n + X] = alive == 3 || (alive == 4 && in[Y * n + X] & 1);
}
__global__ void median(const float *a, float *out, int n) {
    float window[9];
    for (int k = 0; k < 9; k++)
        window[k] = a[clamp(Y + k / 3 - 1, n) * n + clamp(X + k % 3 - 1, n)];
    for (int i = 1; i < 9; i++) {
        float value = window[i];
        int k = i;
        for (; k > 0 && window[k - 1] > value; k--) window[k] = window[k - 1];
        window[k] = value;
    }
    out[Y * n + X] = window[4];
}
__global__ void bilateral(const float *a, float *out, int n, int radius) {
    float centre = a[Y * n + X], sum = 0, total = 0;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++) {
            float value = a[clamp(Y + j, n) * n + clamp(X + i, n)];
            float weight =
                expf(-0.1f * (float)(i * i + j * j) - (value - centre) * (value - centre));
            sum += weight * value;
            total += weight;
        }
    out[Y * n + X] = sum / total;
}
__global__ void rotate(const float *a, float *out, int n) {
    float u = 0.8f * X - 0.6f * Y + 0.4f * n, v = 0.6f * X + 0.8f * Y - 0.2f * n;
    int x = clamp((int)u, n - 1), y = clamp((int)v, n - 1);
    const float *p = a + y * n + x;
    float s = u - x, t = v - y;
    out[Y * n + X] = (1 - t) * ((1 - s) * p[0] + s * p[1]) + t * ((1 - s) * p[n] + s * p[n + 1]);
}
__global__ void sample_texture(cudaTextureObject_t texture, float *out, int n, int taps) {
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += tex2D<float>(texture, 0.9f * X + k, 0.9f * Y + 0.1f * X);
    out[Y * n + X] = sum;
}
__global__ void pool(const float *a, float *out, int n) {
    const float *p = a + 2 * Y * 2 * n + 2 * X;
    out[Y * n + X] = fmaxf(fmaxf(p[0], p[1]), fmaxf(p[2 * n], p[2 * n + 1]));
}
__global__ void layer(const float *a, const float *filters, float *out, int n, int channels) {
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int k = 0; k < 9; k++)
            sum += filters[(blockIdx.z * channels + c) * 9 + k] *
                   a[(c * (n + 2) + Y + k / 3) * (n + 2) + X + k % 3];
    out[(blockIdx.z * n + Y) * n + X] = sum;
}
__global__ void unfold(const float *a, float *out, int n, int size) {
    int x = X % n, y = X / n % n, channel = X / n / n;
    for (int j = 0; j < size; j++)
        for (int i = 0; i < size; i++)
            out[(((channel * size + j) * size + i) * n + y) * n + x] =
                x + i < n && y + j < n ? a[(channel * n + y + j) * n + x + i] : 0;
}
__global__ void collide(const float *a, float *out, int n) {
    float f[19], density = 0;
    for (int q = 0; q < 19; q++) density += f[q] = a[q * n + (X + q * 33) % n];
    for (int q = 0; q < 19; q++) out[q * n + X] = 0.4f * f[q] + 0.03f * density;
}
__global__ void steps_in_shared(const float *a, float *out, int steps) {
    __shared__ float cells[2][258];
    unsigned i = threadIdx.x + 1;
    cells[0][i] = a[X];
    if (i <= 2) cells[i - 1][0] = cells[i - 1][257] = 0;
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        const float *old = cells[step & 1];
        cells[~step & 1][i] = old[i] + fminf(old[i - 1], old[i + 1]);
    }
    out[X] = cells[steps & 1][i];
}

static cudaTextureObject_t texture_of(int n) {
    cudaResourceDesc resource = {};
    cudaTextureDesc description = {};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaTextureObject_t texture;
    cudaMallocArray(&resource.res.array.array, &format, n, n);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, a, n * sizeof *a, n * sizeof *a, n,
                        cudaMemcpyDefault);
    description.filterMode = cudaFilterModeLinear;
    cudaCreateTextureObject(&texture, &resource, &description, nullptr);
    return texture;
}

void launch_all() {
    const double *doubles = random_array<double>(4);
    const dim3 square(16, 16), wide(32, 8);
    for (int n : {M, 16 * M}) LAUNCH(heat_1d, n / 256, 256, a, out, n);
    for (int n : {500, 2000}) {
        for (dim3 block : {square, dim3(128, 2), dim3(4, 16), dim3(32, 32)})
            LAUNCH(heat_2d<float>, cover(n, n, block), block, a, out, n);
        LAUNCH(heat_2d<double>, cover(n, n, wide), wide, doubles, as<double>(out), n);
    }
    for (int n : {64, 128, 224}) {
        LAUNCH(heat_3d, dim3(n / 8, n / 8, n / 8), dim3(8, 8, 8), a, out, n);
        LAUNCH(march_3d, cover(n, n, wide), wide, a, out, n);
    }
    LAUNCH(heat_3d, dim3(2, 32, 128), dim3(64, 4), a, out, 128);
    cudaTextureObject_t texture = texture_of(1024);
    for (int n : {256, 1024}) {
        LAUNCH(box, cover(n, n, square), square, a, out, n, 2);
        LAUNCH(box, cover(n, n, wide), wide, a, out, n, 5);
        LAUNCH(convolve<1>, cover(n, n, wide), wide, a, out, n);
        LAUNCH(convolve<4>, cover(n, n, square), square, a, out, n);
        LAUNCH(convolve_tiles<1>, cover(n, n, square), square, a, out, n);
        LAUNCH(convolve_tiles<4>, cover(n, n, square), square, a, out, n);
        LAUNCH(median, cover(n, n, wide), wide, a, out, n);
        LAUNCH(bilateral, cover(n, n, square), square, a, out, n, 3);
        LAUNCH(sample_texture, cover(n, n, square), square, texture, out, n, 8);
        LAUNCH(fir, n * n / 256, 256, a, b, out, 100);
    }
    for (int n : {1024, 2048}) {
        LAUNCH(sobel, cover(n, n, square), square, as<unsigned char>(a), as<unsigned char>(out), n);
        LAUNCH(life, cover(n, n, wide), wide, as<unsigned char>(a), as<unsigned char>(out), n);
        LAUNCH(rotate, cover(n, n, wide), wide, a, out, n);
        LAUNCH(pool, cover(n, n, square), square, a, out, n);
    }
    LAUNCH(layer, dim3(2, 2, 16), square, a, b, out, 32, 64);
    LAUNCH(layer, dim3(4, 4, 64), square, a, b, out, 64, 32);
    for (int n : {32, 128}) LAUNCH(unfold, 32 * n * n / 256, 256, a, out, n, 3);
    for (int n : {64 * K, 512 * K}) LAUNCH(collide, n / 128, 128, a, out, n);
    for (int blocks : {8, 400, 4000}) LAUNCH(steps_in_shared, blocks, 256, a, out, 100);
}
