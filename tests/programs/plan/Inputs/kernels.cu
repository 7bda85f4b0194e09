// Kernels that differ in what they ask of a device.
__global__ void plain(float *a) {
    a[threadIdx.x] *= 2;
}

__global__ void __launch_bounds__(128) tiled(float *a) {
    __shared__ float tile[TILE];
    tile[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    asm volatile("bar.sync 3;");
    a[threadIdx.x] = tile[TILE - 1 - threadIdx.x];
}

template <int length> __global__ void with_stack(float *a, int i) {
    float copy[length];
    for (int j = 0; j < i; j++) copy[(int)a[j]] = j;
    a[0] = copy[i];
}

int main() {
    with_stack<100><<<1, 1>>>(nullptr, 0);
}
