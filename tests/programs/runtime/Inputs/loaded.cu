// Built to PTX, a fat binary and a shared library, which programs load while they run.
__device__ int factor = 3;
__device__ char ballast[64 << 20];
__managed__ int calls;

extern "C" __global__ void scale(int *items) {
    items[threadIdx.x] = threadIdx.x * factor + ballast[threadIdx.x];
    atomicAdd(&calls, 1);
}

extern "C" __global__ void idle() {}

extern "C" int read_factor() {
    int value = 0;
    cudaMemcpyFromSymbol(&value, factor, sizeof value);
    return value;
}
