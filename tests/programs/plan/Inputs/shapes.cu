// One kernel that takes any block, and two that do not.
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void any_block(float *a, unsigned n) {
    if (X < n && Y < n) a[Y * n + X] *= 2;
}

__global__ void row_a_block(float *a, unsigned n) {
    a[blockIdx.x * n + threadIdx.x] *= 2;
}

__global__ void tile_of_32(float *a, unsigned n) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = a[Y * n + X];
    __syncthreads();
    a[Y * n + X] = tile[threadIdx.x][threadIdx.y];
}
