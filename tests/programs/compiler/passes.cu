// What the passes for running make of a kernel's graph.
// RUN: nvcc -arch=sm_90 -ptx %s -o %t.ptx
// DEFINE: %{graph} = %{build}/lib/heddle/heddle-compile %t.ptx --emit kernel
// RUN: %{graph} --kernel chooses --tier fast --block 256,1,1 | FileCheck %s --check-prefix CHOOSES
// RUN: %{graph} --kernel chooses --tier checked | FileCheck %s --check-prefix BRANCHES
// RUN: %{graph} --kernel stores --tier fast --block 256,1,1 | FileCheck %s --check-prefix BRANCHES
// RUN: %{graph} --kernel one_barrier --tier fast --block 256,1,1 | FileCheck %s --check-prefix ONE
// RUN: %{graph} --kernel two_barriers --tier fast --block 256,1,1 | FileCheck %s --check-prefix TWO

// CHOOSES-NOT: if r
// CHOOSES: ld.global{{.*}}guarded
// CHOOSES-NOT: if r
extern "C" __global__ void chooses(const float *in, float *out) {
    float value = in[threadIdx.x];
    if (value > 0) value += in[threadIdx.x + 256];
    out[threadIdx.x] = value;
}

// BRANCHES: if r
extern "C" __global__ void stores(const float *in, float *out) {
    if (in[threadIdx.x] > 0) out[threadIdx.x] = 1;
}

// ONE: bar.sync 0
extern "C" __global__ void one_barrier() {
    asm volatile("bar.sync 1;");
}

// TWO: bar.sync 1
// TWO: bar.sync 2
extern "C" __global__ void two_barriers() {
    asm volatile("bar.sync 1; bar.sync 2;");
}
