// Kernels whose paths or addresses depend on data, and those that use local memory.
#include "corpus.cuh"

__global__ void chase(const unsigned *keys, unsigned *out, unsigned mask, int hops) {
    unsigned at = X;
    for (int hop = 0; hop < hops; hop++) at = (keys[at & mask] + hop + X);
    out[X] = at;
}
__global__ void search(const float *a, const unsigned *keys, int *out, int n) {
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (middle + a[middle] < (float)(keys[X] % n))
            low = middle + 1;
        else
            high = middle;
    }
    out[X] = low;
}
// Row i of a sparse matrix starts at 32 * i, and its length varies.
__device__ int row_end(const unsigned *keys, int row) {
    return 32 * row + (int)(keys[row] % 33);
}
__global__ void sparse_by_thread(const float *a, const unsigned *keys, const float *b, float *out,
                                 unsigned mask) {
    float sum = 0;
    for (int i = 32 * X, end = row_end(keys, X); i < end; i++) sum += a[i] * b[keys[i] & mask];
    out[X] = sum;
}
__global__ void sparse_by_warp(const float *a, const unsigned *keys, const float *b, float *out,
                               unsigned mask) {
    float sum = X < row_end(keys, X / 32) ? a[X] * b[keys[X] & mask] : 0;
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(ALL, sum, distance);
    if (X % 32 == 0) out[X / 32] = sum;
}
__global__ void sparse_banded(const float *a, const unsigned *keys, const float *b, float *out,
                              int width) {
    float sum = 0;
    for (int k = 0; k < width; k++) sum += a[k * THREADS + X] * b[X + keys[k * THREADS + X] % 200];
    out[X] = sum;
}
__global__ void visit(const float *a, const unsigned *keys, int *out, unsigned mask) {
    if (a[X] > 0.1f) return;
    for (int edge = 0; edge < 12; edge++) {
        unsigned next = keys[X * 12 + edge] & mask;
        if (a[next] > 0.5f) out[next] = edge;
    }
}
__global__ void probe(const unsigned *keys, unsigned *out, unsigned mask) {
    unsigned slot = mix(X) & mask;
    while (keys[slot] % 4) slot = (slot + 1) & mask;
    out[X] = slot;
}
__global__ void collatz(int *out) {
    int steps = 0;
    for (unsigned long long n = X + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[X] = steps;
}
__global__ void is_prime(int *out) {
    int n = 2 * X + 3, divisor = 3;
    while (divisor * divisor <= n && n % divisor) divisor += 2;
    out[X] = divisor * divisor > n;
}
__global__ void triangle(const float *a, float *out) {
    float sum = 0;
    for (int k = 0; k <= X; k++) sum += a[k] * a[X - k];
    out[X] = sum;
}
__global__ void one_long_block(const float *a, float *out, int turns) {
    float x = a[X];
    for (int turn = 0; turn < (blockIdx.x == 7 ? turns : 4); turn++) x = 3.7f * x * (1 - x);
    out[X] = x;
}
__global__ void interpret(const unsigned *keys, float *out, int length) {
    float x = 1;
    for (int i = 0; i < length; i++) switch (keys[i * THREADS + X] % 5) {
        case 0: x = sqrtf(x + 2); break;
        case 1: x = 1 / (x + 1); break;
        case 2: x = expf(-x); break;
        case 3: x = logf(x + 1); break;
        default: x += 1;
        }
    out[X] = x;
}
__global__ void match(const unsigned char *text, int *out, int length) {
    int i = 0;
    while (i < length && text[X + i] % 2 == text[i] % 2) i++;
    if (i == length) out[X] = 1;
}
template <int SIZE> __global__ void own_histogram(const unsigned *keys, int *out, int count) {
    int bins[SIZE] = {}, most = 0;
    for (int i = 0; i < count; i++) bins[keys[i * THREADS + X] % SIZE]++;
    for (int i = 0; i < SIZE; i++) most = max(most, bins[i]);
    out[X] = most;
}
__global__ void edit_distance(const unsigned char *text, int *out, int length) {
    int row[65];
    for (int i = 0; i <= length; i++) row[i] = i;
    for (int j = 0; j < length; j++) {
        int diagonal = row[0]++;
        for (int i = 1; i <= length; i++) {
            int best = min(diagonal + (text[X + i] != text[j]), min(row[i], row[i - 1]) + 1);
            diagonal = row[i];
            row[i] = best;
        }
    }
    out[X] = row[length];
}
__global__ void tridiagonal(const float *a, const float *b, float *out, int n) {
    float upper[128], right[128];
    upper[0] = right[0] = 0;
    for (int i = 1; i < n; i++) {
        float pivot = 4 - a[i * THREADS + X] * upper[i - 1];
        upper[i] = 1 / pivot;
        right[i] = (b[i * THREADS + X] - right[i - 1]) / pivot;
    }
    for (int i = n - 2; i >= 0; i--) out[i * THREADS + X] = right[i] -= upper[i] * right[i + 1];
}
__global__ void nearest_eight(const float *a, float *out, int count) {
    float best[8];
    for (int k = 0; k < 8; k++) best[k] = 10;
    for (int i = 0; i < count; i++) {
        float distance = fabsf(a[i] - a[X]);
        int k = 7;
        if (distance >= best[k]) continue;
        for (; k > 0 && best[k - 1] > distance; k--) best[k] = best[k - 1];
        best[k] = distance;
    }
    out[X] = best[7];
}
__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__global__ void recurse(int *out, int depth) {
    out[X] = fibonacci(depth + X % 2);
}
template <int BLOCKS>
__global__ void __launch_bounds__(256, BLOCKS) many_values(const float *a, float *out, int turns) {
    float values[56];
    for (int k = 0; k < 56; k++) values[k] = a[k * THREADS + X];
    for (int turn = 0; turn < turns; turn++)
        for (int k = 0; k < 56; k++) values[k] = 0.5f * values[k] + 0.1f * values[(k + 7) % 56];
    for (int k = 1; k < 56; k++) values[0] += values[k];
    out[X] = values[0];
}
__constant__ float table[4096];
__global__ void look_up(const unsigned *keys, float *out, unsigned mask) {
    float sum = 0;
    for (unsigned k = 0; k < 8; k++) sum += table[(keys[X] >> k) & mask];
    out[X] = sum;
}
__global__ void substitute(const unsigned *keys, unsigned *out, int rounds) {
    __shared__ unsigned box[256];
    box[threadIdx.x] = keys[threadIdx.x];
    __syncthreads();
    unsigned x = keys[X];
    for (int round = 0; round < rounds; round++)
        x = box[x & 255] ^ box[x >> 8 & 255] << 3 ^ box[x >> 16 & 255] << 8;
    out[X] = x;
}

void launch_all() {
    const unsigned char *text = as<unsigned char>(keys);
    for (int bits : {10, 19, 24}) {
        unsigned mask = (1U << bits) - 1;
        LAUNCH(chase, bits, 32, keys, as<unsigned>(out), mask, 200);
        LAUNCH(chase, 500 + bits, 256, keys, as<unsigned>(out), mask, 16);
        LAUNCH(search, K + bits, 256, a, keys, as<int>(out), 1 << bits);
        LAUNCH(sparse_by_thread, 400 + bits, 256, a, keys, b, out, mask);
        LAUNCH(sparse_by_warp, 8 * K + bits, 256, a, keys, b, out, mask);
        LAUNCH(visit, 2 * K + bits, 256, a, keys, as<int>(out), mask);
        LAUNCH(probe, 2 * K + bits, 256, keys, as<unsigned>(out), mask);
    }
    for (int bits : {0, 3, 8, 12}) LAUNCH(look_up, K + bits, 256, keys, out, (1U << bits) - 1);
    for (int blocks : {20, 600}) {
        LAUNCH(sparse_banded, blocks, 256, a, keys, b, out, 27);
        LAUNCH(collatz, blocks, 256, as<int>(out));
        LAUNCH(is_prime, blocks, 256, as<int>(out));
        LAUNCH(triangle, blocks / 4, 64, a, out);
        LAUNCH(one_long_block, blocks, 128, a, out, 10000);
        LAUNCH(interpret, blocks, 256, keys, out, 32);
        LAUNCH(match, blocks * 16, 256, text, as<int>(out), 16);
        LAUNCH(own_histogram<16>, blocks, 256, keys, as<int>(out), 64);
        LAUNCH(own_histogram<256>, blocks, 128, keys, as<int>(out), 64);
        LAUNCH(edit_distance, blocks, 128, text, as<int>(out), 32);
        LAUNCH(tridiagonal, blocks, 64, a, b, out, 100);
        LAUNCH(nearest_eight, blocks, 128, a, out, 300);
        LAUNCH(recurse, blocks, 128, as<int>(out), 9);
        LAUNCH(many_values<1>, blocks, 256, a, out, 30);
        LAUNCH(many_values<4>, blocks, 256, a, out, 30);
        LAUNCH(many_values<5>, blocks, 256, a, out, 30);
        LAUNCH(many_values<8>, blocks, 256, a, out, 30);
        LAUNCH(substitute, blocks, 256, keys, as<unsigned>(out), 100);
    }
}
