// --explain counts what the fast form leaves to slower code, at its line.
// RUN: heddle run --explain --json %t.json %s 2>&1 | FileCheck %s
// RUN: jq -e '.kernels | map({(.kernel): [.launches, .fast_blocks, .general_blocks, .fell_back, \
// RUN:     .engine_accesses]}) | add == {plain: [2, 16, 0, 0, 0], parts: [1, 8, 0, 1, 0], \
// RUN:     swaps: [1, 8, 0, 0, 16]}' %t.json
// RUN: HEDDLE_FORM=general heddle run --explain %s 2>&1 | FileCheck %s --check-prefix=GENERAL
// RUN: not run-fast %s
// RUN: heddle run --json %t.json %s 2>&1 | count 0
// RUN: jq -e 'has("kernels") | not' %t.json

// GENERAL: 16 blocks in the general form: HEDDLE_FORM asks for it
__global__ void plain(int *values) {
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// Half of the first block tells a barrier that it has come.
__global__ void parts(int *values) {
    if (blockIdx.x == 0 && threadIdx.x < 32) {
        // CHECK-DAG: explain.cu:{{[0-9]+}}: 1 block left the fast form
        asm volatile("bar.arrive 1, 32;");
    }
    values[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void swaps(int *values) {
    // CHECK-DAG: explain.cu:[[@LINE+1]]: atom.global.cas.b16: 16 requests went through the engine
    values[512 + threadIdx.x] = atomicCAS((unsigned short *)&values[threadIdx.x / 32], 1, 9);
}

int main() {
    int *values;
    cudaMalloc(&values, 1024 * sizeof(int));
    plain<<<8, 64>>>(values);
    plain<<<8, 64>>>(values);
    parts<<<8, 64>>>(values);
    swaps<<<8, 64>>>(values);
    return cudaDeviceSynchronize();
}
