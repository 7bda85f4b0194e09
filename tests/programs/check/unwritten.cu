// Values that nothing wrote: used by a kernel, or copied back as results.
// RUN: exits 1 heddle check --json %t.json %s 2> %t.log
// RUN: expect-findings %s %t.json
// RUN: FileCheck %s < %t.log
#include "Inputs/arrays.cuh"

__global__ void accumulates(float *sums) {
    sums[threadIdx.x] += 1; // error: uninitialized-read
}

__global__ void doubles(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x] * 2; // error: uninitialized-read
}

// CHECK: the value decides a branch here
__global__ void branches(const int *in, int *out) {
    int value = in[threadIdx.x]; // error: uninitialized-read
    if (value > 0) atomicAdd(out, 1);
}

// CHECK: the value goes into an address here
__global__ void indexes(const int *indices, const int *in, int *out) {
    int index = indices[threadIdx.x]; // error: uninitialized-read
    out[threadIdx.x] = in[index];
}

// The bad pointer only follows from the read.
__global__ void throughUnwrittenPointer(int **rows) {
    rows[threadIdx.x][0] = 1; // error: uninitialized-read
}

__global__ void counts(int *total) {
    atomicAdd(total, 1); // error: uninitialized-read
}

__global__ void histogram(int *out) {
    __shared__ int bins[8];
    atomicAdd(&bins[threadIdx.x % 8], 1); // error: uninitialized-read
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x % 8];
}

// The garbage reaches the result through other threads' sums.
// CHECK: uses element {{[0-9]+}} of sums, which was never written
// CHECK: the value goes into a result here
__global__ void partialTile(int *out, int n) {
    __shared__ int sums[64];
    int t = threadIdx.x;
    if (t < n) sums[t] = t;
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (t < step) sums[t] += sums[t + step]; // error: uninitialized-read
    }
    if (t == 0) *out = sums[0];
}

__global__ void throughShuffle(const int *in, int *out) {
    int value = in[threadIdx.x]; // error: uninitialized-read
    value = __shfl_sync(~0u, value, 31);
    if (threadIdx.x == 0) *out = value + 1;
}

__global__ void throughLocal(const int *in, int *out, int which) {
    int kept[8];
#pragma unroll 1
    for (int i = 0; i < 8; i++) kept[i] = in[i]; // error: uninitialized-read
    *out = kept[which] + 1;
}

__global__ void prints(const float *in) {
    printf("%d %f\n", threadIdx.x, in[0]); // error: uninitialized-read
}

__global__ void fromHeap(int *out) {
    int *block = (int *)malloc(64);
    *out = block[*out] + 1; // error: uninitialized-read
    free(block);
}

__global__ void copies(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x];
}
__global__ void usesCopy(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x] + 1; // error: uninitialized-read
}

__global__ void ignoresBlock(int *out) {
    out[threadIdx.x] = threadIdx.x;
}

__global__ void addsIndices(int *out) {
    out[blockIdx.x + threadIdx.x] = blockIdx.x + threadIdx.x;
}

__global__ void image(int *out, int width) {
    out[(blockIdx.y * blockDim.y + threadIdx.y) * width + GLOBAL_INDEX] = 1;
}

__global__ void below(int *out, int n) {
    if (GLOBAL_INDEX < n) out[GLOBAL_INDEX] = 1;
}

__global__ void appends(int *out, int *count) {
    if (threadIdx.x % 2) out[atomicAdd(count, 1)] = 1;
}

int main() {
    Zeros<int> out(64);
    accumulates<<<1, 32>>>(Unwritten<float>(32));
    doubles<<<1, 32>>>(Unwritten<int>(32), Zeros<int>(32));
    branches<<<1, 32>>>(Unwritten<int>(32), out);
    indexes<<<1, 32>>>(Unwritten<int>(32), Zeros<int>(1), out);
    throughUnwrittenPointer<<<1, 4>>>(Unwritten<int *>(4));
    counts<<<8, 32>>>(Unwritten<int>(1));
    histogram<<<1, 32>>>(out);
    partialTile<<<1, 64>>>(out, 50);
    Unwritten<int> allButLast(32);
    cudaMemset(allButLast, 0, 31 * sizeof(int));
    throughShuffle<<<1, 32>>>(allButLast, out);
    throughLocal<<<1, 1>>>(Unwritten<int>(8), out, 3);
    prints<<<1, 1>>>(Unwritten<float>(1));
    fromHeap<<<1, 1>>>(Zeros<int>(1));

    // A kernel and a copy carry the unwritten state along.
    Zeros<int> first(32), second(32);
    copies<<<1, 32>>>(Unwritten<int>(32), first);
    cudaMemcpy(second, first, 32 * sizeof(int), cudaMemcpyDeviceToDevice);
    usesCopy<<<1, 32>>>(second, out);

    // CHECK: elements 64 to 255 were never written, while 64 elements were written 4 times each: blockIdx.x is never used
    Unwritten<int> repeated(256);
    ignoresBlock<<<4, 64>>>(repeated); // error: unwritten-output
    repeated.fetch();

    // CHECK: 144 of 400 elements were never written, the first being elements 16 to 19: 2x2 blocks of 8x8 cover 256 of 400
    Unwritten<int> picture(400);
    image<<<dim3(2, 2), dim3(8, 8)>>>(picture, 20); // error: unwritten-output
    picture.fetch();

    // CHECK: element 99 was never written
    Unwritten<int> offByOne(100);
    below<<<1, 128>>>(offByOne, 99); // error: unwritten-output
    offByOne.fetch();

    Unwritten<int> untouched(100);
    below<<<1, 128>>>(untouched, 0); // error: unwritten-output
    untouched.fetch();

    // CHECK: threads that differ in blockIdx.x or threadIdx.x store to the same element
    addsIndices<<<4, 64>>>(Zeros<int>(256)); // warning: unwritten-output

    // These may well be meant.
    Unwritten<int> bordered(66);
    below<<<1, 64>>>(bordered + 1, 64); // warning: unwritten-output
    bordered.fetch();
    Unwritten<int> roomy(100), list(32);
    below<<<1, 128>>>(roomy, 40); // warning: unwritten-output
    roomy.fetch();
    appends<<<1, 32>>>(list, Zeros<int>(1)); // warning: unwritten-output
    list.fetch();

    Unwritten<int> twoHalves(256);
    below<<<1, 128>>>(twoHalves, 128);
    below<<<1, 128>>>(twoHalves + 128, 128);
    twoHalves.fetch();
}
