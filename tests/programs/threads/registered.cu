// The fast tier reaches registered host memory by itself, and never a byte beyond it.
// RUN: nvcc -arch=sm_90 %s -o %t
// RUN: run-fast %t
// RUN: heddle run --explain --json %t.json %t
// RUN: jq -e '.kernels | length == 2 and all(.engine_accesses < 400)' %t.json
// RUN: not heddle run %t overrun 2>&1 | FileCheck %s
// CHECK: error: copy<<<
#include <cassert>
#include <sys/mman.h>

enum { COUNT = 1 << 16, PAGE = 4096 };

__global__ void copy(const int *in, int *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = in[i] + 1;
}

__global__ void scatter(const int *in, int *out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i * 77 % COUNT] = in[i * 5 % COUNT];
}

// The pages on both sides would end the process.
static int *registered_array() {
    size_t bytes = COUNT * sizeof(int);
    char *start = (char *)mmap(0, bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + PAGE, bytes, PROT_READ | PROT_WRITE);
    cudaHostRegister(start + PAGE, bytes, cudaHostRegisterDefault);
    return (int *)(start + PAGE);
}

int main(int argc, char **) {
    int *in = registered_array(), *out = registered_array(), *middle;
    cudaMalloc(&middle, COUNT * sizeof(int));
    for (int i = 0; i < COUNT; i++) in[i] = i;
    copy<<<COUNT / 256, 256>>>(in + 3, middle, COUNT - 3 + (argc > 1));
    if (cudaDeviceSynchronize()) return 1;
    copy<<<COUNT / 256, 256>>>(middle, out + 3, COUNT - 3);
    cudaDeviceSynchronize();
    for (int i = 0; i < COUNT; i++) assert(out[i] == (i < 3 ? 0 : i + 2));
    scatter<<<COUNT / 256, 256>>>(in, out);
    cudaDeviceSynchronize();
    for (unsigned i = 0; i < COUNT; i++) assert(out[i * 77 % COUNT] == (int)(i * 5 % COUNT));
}
