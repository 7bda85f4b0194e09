// Kernels whose threads cooperate: reductions, scans, sorts, histograms and atomics.
#include "corpus.cuh"

__device__ float warp_sum(float value) {
    for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(ALL, value, distance);
    return value;
}
__device__ float block_sum(float value) {
    __shared__ float parts[32];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? parts[threadIdx.x % 32] : 0);
}

__global__ void sum_interleaved(const float *a, float *out) {
    __shared__ float sums[1024];
    unsigned t = threadIdx.x;
    sums[t] = a[X];
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (t % (2 * step) == 0) sums[t] += sums[t + step];
    }
    if (t == 0) out[blockIdx.x] = sums[0];
}
__global__ void sum_halving(const float *a, float *out) {
    __shared__ float sums[1024];
    unsigned t = threadIdx.x;
    sums[t] = a[X];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) out[blockIdx.x] = sums[0];
}
__global__ void sum_by_leader(const float *a, float *out) {
    __shared__ float values[256];
    values[threadIdx.x] = a[X];
    __syncthreads();
    if (threadIdx.x) return;
    float sum = 0;
    for (unsigned i = 0; i < blockDim.x; i++) sum += values[i];
    out[blockIdx.x] = sum;
}
__global__ void dot(const float *a, const float *b, float *out, int n) {
    float sum = 0;
    for (int i = X; i < n; i += THREADS) sum += a[i] * b[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}
__global__ void sum_warps(const float *a, float *out) {
    float sum = warp_sum(a[X]);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
template <class T> __global__ void sum_atomically(const float *a, T *out) {
    atomicAdd(out, T(a[X] * 4));
}
__global__ void count_above(const float *a, int *out) {
    if (a[X] > 0.5f) atomicAdd(out, 1);
}
__global__ void append(const float *a, float *out) {
    if (a[X] > 0.7f) out[1 + atomicAdd((unsigned *)out, 1) % M] = a[X];
}
__global__ void add_everywhere(const float *a, float *out) {
    atomicAdd(&out[X], a[X]);
}
__global__ void greatest(const unsigned *keys, unsigned *out) {
    atomicMax(&out[blockIdx.x % 64 * 64], keys[X]);
}
template <class T> __global__ void histogram(const unsigned *keys, T *out, unsigned bins) {
    atomicAdd(&out[keys[X] % bins], T(1));
}
template <class T>
__global__ void histogram_shared(const unsigned *keys, T *out, unsigned bins, int n) {
    __shared__ T counts[1024];
    for (unsigned i = threadIdx.x; i < bins; i += blockDim.x) counts[i] = 0;
    __syncthreads();
    for (int i = X; i < n; i += THREADS) atomicAdd(&counts[keys[i] % bins], T(1));
    __syncthreads();
    for (unsigned i = threadIdx.x; i < bins; i += blockDim.x) atomicAdd(&out[i], counts[i]);
}
__global__ void centroids(const float *a, const unsigned *keys, float *out, int dimensions) {
    for (int d = 0; d < dimensions; d++)
        atomicAdd(&out[keys[X] % 50 * dimensions + d], a[X * dimensions + d]);
}
__global__ void scan_doubling(const float *a, float *out) {
    __shared__ float sums[1024];
    unsigned t = threadIdx.x;
    float sum = a[X];
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        sums[t] = sum;
        __syncthreads();
        if (t >= step) sum += sums[t - step];
        __syncthreads();
    }
    out[X] = sum;
}
__global__ void scan_tree(const float *a, float *out) {
    __shared__ float sums[1024];
    unsigned t = threadIdx.x, n = 2 * blockDim.x;
    sums[2 * t] = a[2 * X];
    sums[2 * t + 1] = a[2 * X + 1];
    for (unsigned step = 1; step < n; step *= 2) {
        __syncthreads();
        unsigned i = (t + 1) * 2 * step - 1;
        if (i < n) sums[i] += sums[i - step];
    }
    for (unsigned step = n / 4; step; step /= 2) {
        __syncthreads();
        unsigned i = (t + 1) * 2 * step - 1;
        if (i + step < n) sums[i + step] += sums[i];
    }
    __syncthreads();
    out[2 * X] = sums[2 * t];
    out[2 * X + 1] = sums[2 * t + 1];
}
__global__ void scan_warps(const unsigned *keys, unsigned *out) {
    unsigned sum = keys[X];
    for (unsigned step = 1; step < 32; step *= 2) {
        unsigned before = __shfl_up_sync(ALL, sum, step);
        if (threadIdx.x % 32 >= step) sum += before;
    }
    out[X] = sum + __popc(__ballot_sync(ALL, sum & 1));
}
__global__ void sort_block(const unsigned *keys, unsigned *out) {
    __shared__ unsigned items[1024];
    unsigned t = threadIdx.x;
    items[t] = keys[X];
    for (unsigned size = 2; size <= blockDim.x; size *= 2)
        for (unsigned step = size / 2; step; step /= 2) {
            __syncthreads();
            unsigned other = t ^ step;
            if (other > t && (items[t] > items[other]) == !(t & size)) {
                unsigned mine = items[t];
                items[t] = items[other];
                items[other] = mine;
            }
        }
    __syncthreads();
    out[X] = items[t];
}
__global__ void sort_by_rank(const unsigned *keys, unsigned *out, int n) {
    int rank = 0;
    for (int i = 0; i < n; i++) rank += keys[i] < keys[X];
    out[rank] = keys[X];
}
__global__ void normalise(const float *a, const float *gain, float *out, int n) {
    const float *row = a + blockIdx.x * n;
    float sum = 0, squares = 0;
    for (int i = (int)threadIdx.x; i < n; i += (int)blockDim.x) sum += row[i];
    float mean = block_sum(sum) / n;
    for (int i = (int)threadIdx.x; i < n; i += (int)blockDim.x)
        squares += (row[i] - mean) * (row[i] - mean);
    float scale = rsqrtf(block_sum(squares) / n + 1e-5f);
    for (int i = (int)threadIdx.x; i < n; i += (int)blockDim.x)
        out[blockIdx.x * n + i] = (row[i] - mean) * scale * gain[i];
}
__global__ void softmax_by_warp(const float *a, float *out, int n) {
    int first = X / 32 * n + X % 32, end = (X / 32 + 1) * n;
    float sum = 0;
    for (int i = first; i < end; i += 32) sum += expf(a[i]);
    sum = warp_sum(sum);
    for (int i = first; i < end; i += 32) out[i] = expf(a[i]) / sum;
}
__global__ void softmax_by_thread(const float *a, float *out, int n) {
    float top = -1e30f, sum = 0;
    for (int i = 0; i < n; i++) top = fmaxf(top, a[X * n + i]);
    for (int i = 0; i < n; i++) sum += expf(a[X * n + i] - top);
    for (int i = 0; i < n; i++) out[X * n + i] = expf(a[X * n + i] - top) / sum;
}
__global__ void column_means(const float *a, float *out, int rows) {
    float sum = 0;
    for (int y = 0; y < rows; y++) sum += a[y * THREADS + X];
    out[X] = sum / rows;
}
__global__ void hadamard(const float *a, float *out) {
    __shared__ float items[2048];
    unsigned t = threadIdx.x, n = 2 * blockDim.x;
    for (unsigned i = t; i < n; i += blockDim.x) items[i] = a[blockIdx.x * n + i];
    for (unsigned step = 1; step < n; step *= 2) {
        __syncthreads();
        unsigned i = 2 * t - (t & (step - 1));
        float left = items[i], right = items[i + step];
        items[i] = left + right;
        items[i + step] = left - right;
    }
    __syncthreads();
    for (unsigned i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = items[i];
}

void launch_all() {
    for (int n : {64 * K, 2 * M}) {
        for (int block : {128, 1024}) {
            LAUNCH(sum_interleaved, n / block, block, a, out);
            LAUNCH(sum_halving, n / block, block, a, out);
            LAUNCH(scan_doubling, n / block, block, a, out);
            LAUNCH(scan_tree, n / block, block / 2, a, out);
            LAUNCH(sort_block, n / 4 / block, block, keys, as<unsigned>(out));
            LAUNCH(hadamard, n / block / 2, block, a, out);
        }
        LAUNCH(sum_by_leader, n / 256, 256, a, out);
        LAUNCH(sum_warps, n / 256, 256, a, out);
        LAUNCH(count_above, n / 256, 256, a, as<int>(out));
        LAUNCH(append, n / 512, 256, a, out);
        LAUNCH(add_everywhere, n / 128, 256, a, out);
        LAUNCH(greatest, n / 256, 256, keys, as<unsigned>(out));
        LAUNCH(scan_warps, n / 128, 256, keys, as<unsigned>(out));
        LAUNCH(centroids, n / 2048, 256, a, keys, out, 8);
    }
    for (int n : {16 * K, 256 * K}) {
        LAUNCH(sum_atomically<float>, n / 256, 256, a, out);
        LAUNCH(sum_atomically<int>, n / 256, 256, a, as<int>(out));
        LAUNCH(sum_atomically<double>, n / 256, 256, a, as<double>(out));
    }
    for (int blocks : {1, 32, 264, 2048})
        LAUNCH(dot, blocks, 512, a, b, out, min(blocks * 256 * K, 16 * M));
    for (int bits : {2, 5, 8, 12, 20}) {
        LAUNCH(histogram<int>, 2 * K + bits, 256, keys, as<int>(out), 1 << bits);
        LAUNCH(histogram<float>, K + bits, 256, keys, out, 1 << bits);
    }
    for (int bits : {1, 4, 8, 10}) {
        LAUNCH(histogram_shared<int>, 512 + bits, 256, keys, as<int>(out), 1 << bits, 4 * M);
        LAUNCH(histogram_shared<float>, 256 + bits, 256, keys, out, 1 << bits, M);
    }
    for (int n : {K, 8 * K}) LAUNCH(sort_by_rank, n / 256, 256, keys, as<unsigned>(out), n);
    for (int rows : {128, 4096}) {
        LAUNCH(normalise, rows, 128, a, b, out, 768);
        LAUNCH(normalise, rows / 2, 1024, a, b, out, 8192);
        LAUNCH(softmax_by_warp, rows / 4, 128, a, out, 1000);
        LAUNCH(softmax_by_thread, rows / 32, 128, a, out, 200);
        LAUNCH(column_means, rows / 32, 128, a, out, 1000);
    }
}
