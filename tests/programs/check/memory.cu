// Bounds in every space, alignment, freed memory and bad pointers: all in one run.
// RUN: exits 1 heddle check --json %t.json %s 2> %t.log
// RUN: expect-findings %s %t.json
// RUN: FileCheck %s < %t.log
#include "Inputs/arrays.cuh"

__device__ int table[8];
__constant__ int weights[4];

// CHECK: reads element 101 of text, which has 101 elements
__global__ void oneBytePast(const char *text, int *out) {
    out[threadIdx.x] = text[threadIdx.x + 1]; // error: out-of-bounds
}

// CHECK: reads element -1 of in
// CHECK: help: the index is negative
__global__ void leftNeighbour(const float *in, float *out) {
    out[threadIdx.x] = in[(int)threadIdx.x - 1]; // error: out-of-bounds
}

// CHECK: the index is -1 wrapped round in unsigned arithmetic
__global__ void unsignedNeighbour(const float *in, float *out) {
    out[threadIdx.x] = in[threadIdx.x - 1]; // error: out-of-bounds
}

// CHECK: usually an int that overflowed
__global__ void overflowed(float *out, int stride) {
    out[(int)threadIdx.x * stride] = 1; // error: out-of-bounds
}

// CHECK: help: the pitch, 512, counts bytes
__global__ void pitchAsElements(float *image, size_t pitch) {
    image[threadIdx.y * pitch + threadIdx.x] = 1; // error: out-of-bounds
}

// The address is valid, but belongs to another allocation.
// CHECK: intoNeighbour<<<1, 1>>> writes element {{-?[0-9]+}} of first, which has 4 elements
__global__ void intoNeighbour(int *first, int index) {
    first[index] = 1; // error: out-of-bounds
}

// CHECK: reads 16 bytes at offset 16 of in, which has 24 bytes
__global__ void straddles(const float4 *in, float4 *out) {
    out[threadIdx.x] = in[threadIdx.x]; // error: out-of-bounds
}

// One missing guard over three lines is one finding.
// CHECK: help: the launch has 128 threads for 100 elements
__global__ void unguarded(const int *a, const int *b, int *sum) {
    int left = a[GLOBAL_INDEX]; // error: out-of-bounds
    int right = b[GLOBAL_INDEX];
    sum[GLOBAL_INDEX] = left + right;
}

// CHECK: help: {{.*}} width and height exchanged
// CHECK: note: the farthest access is to element 243
__global__ void axesExchanged(int *image) {
    image[threadIdx.x * blockDim.x + threadIdx.y] = 1; // error: out-of-bounds
}

// CHECK: help: cudaMalloc takes bytes
__global__ void allocatedInElements(int *out) {
    out[GLOBAL_INDEX] = 1; // error: out-of-bounds
}

// CHECK: reads element 32 of first, which has 32 elements
__global__ void intoNextShared(int *out) {
    __shared__ int first[32], second[32];
    first[threadIdx.x] = second[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int next = first[threadIdx.x + 1]; // error: out-of-bounds
    out[threadIdx.x] = next + second[31 - threadIdx.x];
}

// CHECK: its third parameter counts bytes
__global__ void dynamicInElements(int *out) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = 1; // error: out-of-bounds
    __syncthreads();
    out[threadIdx.x] = staged[0];
}

// CHECK: writes element 10 of the function's local arrays, which has 10 elements
__global__ void pastLocal(int *out, int count) {
    int scratch[10];
#pragma unroll 1
    for (int i = 0; i <= count; i++) scratch[i] = i * out[0]; // error: out-of-bounds
    out[1] = scratch[out[2]];
}

// CHECK: writes element 8 of table, which has 8 elements
// CHECK: reads element 4 of weights, which has 4 elements
__global__ void pastVariable() {
    table[threadIdx.x] = 1; // error: out-of-bounds
}
__global__ void pastConstant(int *out) {
    out[threadIdx.x] = weights[threadIdx.x]; // error: out-of-bounds
}

// CHECK: updates element 16 of bins
__global__ void pastBins(int *bins) {
    atomicAdd(&bins[threadIdx.x], 1); // error: out-of-bounds
}

__global__ void misalignedShared(double *out, int offset) {
    __shared__ __align__(8) char bytes[64];
    *(double *)(bytes + offset) = 1; // error: misaligned
    __syncthreads();
    *out = *(double *)bytes;
}

// CHECK: through a null pointer
// CHECK: the host's memory
__global__ void throughNull(int *out) {
    out[threadIdx.x] = 1; // error: invalid-pointer
}
struct Holder {
    int *values;
};
__global__ void shallowCopy(const Holder *holder, int *out) {
    *out = holder->values[0]; // error: invalid-pointer
}

// CHECK: writes element 4 of a block from malloc, which has 4 elements
// CHECK: note: 16 bytes allocated here by malloc
__global__ void heap(int **kept, int count) {
    int *block = *kept = (int *)malloc(count * sizeof(int));
    block[count] = 1; // error: out-of-bounds
    free(block);
}
// CHECK: note: freed here
__global__ void heapAfterFree(int **kept) {
    **kept = 1; // error: use-after-free
}

// The host has offset this pointer to outside its allocation, and the kernel offsets it back.
__global__ void offsetPointer(int *chunk, int first) {
    chunk[first + threadIdx.x] = 1;
}

int main() {
    oneBytePast<<<1, 101>>>(Zeros<char>(101), Zeros<int>(101));
    leftNeighbour<<<1, 8>>>(Zeros<float>(8), Zeros<float>(8));
    unsignedNeighbour<<<1, 8>>>(Zeros<float>(8), Zeros<float>(8));
    overflowed<<<1, 2>>>(Zeros<float>(8), -2000000000);
    float *image;
    size_t pitch;
    cudaMallocPitch(&image, &pitch, 16 * sizeof(float), 16);
    pitchAsElements<<<1, dim3(16, 16)>>>(image, pitch);
    cudaFree(image);
    Zeros<int> first(4), second(4), out(128);
    intoNeighbour<<<1, 1>>>(first, second.data - first.data);
    straddles<<<1, 2>>>((float4 *)Zeros<float>(6).data, Zeros<float4>(2));
    unguarded<<<2, 64>>>(Zeros<int>(100), Zeros<int>(100), Zeros<int>(100));
    axesExchanged<<<1, dim3(16, 4)>>>(Zeros<int>(64));
    allocatedInElements<<<4, 64>>>((int *)Zeros<char>(256).data);
    intoNextShared<<<1, 32>>>(out);
    dynamicInElements<<<1, 32, 32>>>(out);
    pastLocal<<<1, 1>>>(Zeros<int>(3), 10);
    pastVariable<<<1, 9>>>();
    pastConstant<<<1, 5>>>(out);
    pastBins<<<1, 17>>>(Zeros<int>(16));
    misalignedShared<<<1, 1>>>(Zeros<double>(1), 4);
    throughNull<<<1, 32>>>(nullptr);
    int onHost = 0;
    Holder holder = {&onHost};
    Zeros<Holder> copy(1);
    cudaMemcpy(copy, &holder, sizeof holder, cudaMemcpyHostToDevice);
    shallowCopy<<<1, 1>>>(copy, out);
    Zeros<int *> kept(1);
    heap<<<1, 1>>>(kept, 4);
    heapAfterFree<<<1, 1>>>(kept);
    int distance = second.data - first.data - 1;
    offsetPointer<<<1, 4>>>(second.data - distance, distance);
}
