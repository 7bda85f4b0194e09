// Inputs are followed through registers, shared and local memory, shuffles and vectors.
// RUN: nvcc -arch=compute_90 -cudart shared -lineinfo %s -o %t
// RUN: inputs() { heddle trace --json %t.json --element "$1" %t && jq -c "$2" %t.json; }
// RUN: inputs 'sums[1]' '.writers | map([.block, .thread, .value, (.inputs | map(.element) | length, min, max)])' \
// RUN:   | grep -xF '[[[1,0,0],[0,0,0],6112,64,64,127]]'
// RUN: inputs 'swapped[5]' '.writers[0].inputs' | grep -xF '[{"name":"in","element":6,"value":6}]'
// RUN: inputs 'picked[3]' '.writers[0].inputs | map(.element)' | grep -xF '[27]'
// RUN: inputs 'bins[2]' '.writers | map(.thread[0])' | grep -xF '[2,18]'
// RUN: inputs 'sums[9]' .writers | grep -xF '[]'
//
// RUN: heddle trace --kernel sum --block-index 1 --thread-index 32 %t 2>&1 | FileCheck %s
// CHECK: sum, launch 0: thread (32, 0, 0) of block (1, 0, 0)
// CHECK: loads in[96] = 96
// CHECK: stores partial[1] = 3568
// CHECK: the warp parts: 1 of 32 lanes
//
// RUN: exits 125 heddle trace --element 'absent[0]' %t 2>&1 | grep 'the arrays are: in, sums'
// RUN: exits 125 heddle trace --thread-index 64 %t 2>&1 | grep 'no launch has that'
// RUN: exits 2 heddle trace --element 'sums[1][2]' %t
// RUN: exits 2 heddle trace %t
__global__ void sum(const int *in, int *sums) {
    __shared__ int partial[2];
    int value = in[blockIdx.x * 64 + threadIdx.x];
    for (int d = 16; d; d /= 2) value += __shfl_down_sync(~0u, value, d);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0] + partial[1];
}

__global__ void swap(const int *in, int *swapped) {
    int4 four = ((const int4 *)in)[threadIdx.x];
    ((int4 *)swapped)[threadIdx.x] = make_int4(four.w, four.z, four.y, four.x);
}

__global__ void pick(const int *in, int *picked) {
    int own[8];
    for (int i = 0; i < 8; i++) own[i] = in[threadIdx.x * 8 + i];
    picked[threadIdx.x] = own[in[threadIdx.x] % 8];
}

__global__ void count(const int *in, int *bins) {
    atomicAdd(&bins[in[threadIdx.x] % 16], 1);
}

int main() {
    int *in, *out;
    cudaMallocManaged(&in, 512);
    cudaMallocManaged(&out, 512);
    for (int i = 0; i < 128; i++) in[i] = i;
    sum<<<2, 64>>>(in, out);
    swap<<<1, 32>>>(in, out);
    pick<<<1, 16>>>(in, out);
    count<<<1, 32>>>(in, out);
    return cudaDeviceSynchronize();
}
