// Everyday kernels, several in a slow and a fast version, whose counters were read from an H100.
// An argument multiplies the side of the problem, for timing.
#include <cstdlib>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define KERNEL extern "C" __global__ void

struct particle {
    float x, y, z, speed_x, speed_y, speed_z, mass;
};

__device__ unsigned scramble(unsigned value) {
    return value * 2654435761u >> 8;
}

KERNEL fill(unsigned *a) {
    a[X] = scramble(X);
}

KERNEL saxpy_chunked(const float *a, float *b, int chunk) {
#pragma unroll 1
    for (int i = X * chunk; i < (X + 1) * chunk; i++) b[i] += 2 * a[i];
}

KERNEL saxpy_grid_stride(const float *a, float *b, int n) {
#pragma unroll 1
    for (int i = X; i < n; i += gridDim.x * blockDim.x) b[i] += 2 * a[i];
}

KERNEL brighten_columns(const float *a, float *b, int side) {
    b[X * side + Y] = a[X * side + Y] + 1;
}

KERNEL brighten_rows(const float *a, float *b, int side) {
    b[Y * side + X] = a[Y * side + X] + 1;
}

KERNEL move_structs(particle *all) {
    all[X].x += all[X].speed_x;
}

KERNEL move_arrays(float *x, const float *speed) {
    x[X] += speed[X];
}

KERNEL gather(const unsigned *index, const float *a, float *b, unsigned n) {
    b[X] = a[index[X] % n];
}

KERNEL reverse_shorts(const short *a, short *b, int n) {
    b[X] = a[n - 1 - X];
}

KERNEL grey(const unsigned char *rgb, unsigned char *out) {
    out[X] = (rgb[3 * X] + rgb[3 * X + 1] + rgb[3 * X + 2]) / 3;
}

KERNEL stencil(const float *a, float *b, int side) {
    int x = X, y = Y, i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
        b[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - side] + a[i + side]);
}

KERNEL volume(const double *a, double *b, int width, int height) {
    int i = ((blockIdx.z * blockDim.z + threadIdx.z) * height + Y) * width + X;
    b[i] = a[i] * a[i];
}

template <int PAD> __device__ void flip(const double *a, double *b, int side) {
    __shared__ double tile[16][16 + PAD];
    tile[threadIdx.y][threadIdx.x] = a[Y * side + X];
    __syncthreads();
    b[(blockIdx.x * 16 + threadIdx.y) * side + blockIdx.y * 16 + threadIdx.x] =
        tile[threadIdx.x][threadIdx.y];
}
KERNEL flip_doubles(const double *a, double *b, int side) {
    flip<0>(a, b, side);
}
KERNEL flip_doubles_padded(const double *a, double *b, int side) {
    flip<1>(a, b, side);
}

KERNEL sum_tree(const float *a, float *b) {
    extern __shared__ float partial[];
    partial[threadIdx.x] = a[X];
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0) b[blockIdx.x] = partial[0];
}

KERNEL sum_atomic(const float *a, float *b) {
    atomicAdd(b, a[X]);
}

template <class T> __device__ void look_up(const unsigned *index, T *b) {
    __shared__ T table[256];
    table[threadIdx.x] = b[X];
    __syncthreads();
    b[X] = table[index[X] % 251];
}
KERNEL look_up_bytes(const unsigned *index, char *b) {
    look_up(index, b);
}
KERNEL look_up_shorts(const unsigned *index, short *b) {
    look_up(index, b);
}
KERNEL look_up_float2(const unsigned *index, float2 *b) {
    look_up(index, b);
}
KERNEL look_up_float4(const unsigned *index, float4 *b) {
    look_up(index, b);
}

__device__ float work(float value, unsigned side, int turns) {
    if (side % 2)
        for (int i = 0; i < turns; i++) value = value * value + 0.25f;
    else
        for (int i = 0; i < turns; i++) value = value * 0.5f + 3;
    return value;
}
KERNEL branch_by_lane(float *b, int turns) {
    b[X] = work(b[X], threadIdx.x, turns);
}
KERNEL branch_by_warp(float *b, int turns) {
    b[X] = work(b[X], threadIdx.x / 32, turns);
}

int main(int count, char **words) {
    int side = 256 * (count > 1 ? atoi(words[1]) : 1), n = side * side, blocks = n / 256;
    dim3 tiles(side / 16, side / 16), tile(16, 16);
    float *a, *b;
    unsigned *index;
    cudaMalloc(&a, n * sizeof(particle));
    cudaMalloc(&b, n * sizeof(particle));
    cudaMalloc(&index, n * sizeof *index);
    cudaMemset(a, 0, n * sizeof(particle));
    cudaMemset(b, 0, n * sizeof(particle));

    fill<<<blocks, 256>>>(index);
    saxpy_chunked<<<blocks / 16, 256>>>(a, b, 16);
    saxpy_grid_stride<<<blocks / 16, 256>>>(a, b, n - 77);
    brighten_columns<<<tiles, tile>>>(a, b, side);
    brighten_rows<<<tiles, tile>>>(a, b, side);
    move_structs<<<blocks, 256>>>((particle *)b);
    move_arrays<<<blocks, 256>>>(b, a);
    gather<<<blocks, 256>>>(index, a, b, n);
    reverse_shorts<<<n / 96, 96>>>((short *)a, (short *)b, n - 3);
    grey<<<blocks, 256>>>((unsigned char *)a, (unsigned char *)b);
    stencil<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(a, b, side - 6);
    volume<<<dim3(side / 10, side / 48, 4), dim3(10, 3, 4)>>>((double *)a, (double *)b, side,
                                                              side / 16);
    flip_doubles<<<tiles, tile>>>((double *)a, (double *)b, side);
    flip_doubles_padded<<<tiles, tile>>>((double *)a, (double *)b, side);
    sum_tree<<<blocks, 256, 256 * sizeof(float)>>>(a, b);
    sum_atomic<<<blocks, 256>>>(a, b);
    look_up_bytes<<<blocks, 256>>>(index, (char *)b);
    look_up_shorts<<<blocks, 256>>>(index, (short *)b);
    look_up_float2<<<blocks, 256>>>(index, (float2 *)b);
    look_up_float4<<<blocks, 256>>>(index, (float4 *)b);
    branch_by_lane<<<blocks, 256>>>(b, 200);
    branch_by_warp<<<blocks, 256>>>(b, 200);
    return cudaDeviceSynchronize() != cudaSuccess;
}
