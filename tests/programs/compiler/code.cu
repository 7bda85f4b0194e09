// What the fast form makes of ordinary kernels: vectors, scalars for all that the lanes share, and
// no call of the engine.
// RUN: nvcc -arch=sm_90 -ptx %s -o %t.ptx
// DEFINE: %{compile} = env HEDDLE_CPU=x86-64-v3 %{build}/lib/heddle/heddle-compile %t.ptx --emit
// llvm
// RUN: %{compile} --kernel add --form fast --block 256,1,1 | FileCheck %s --check-prefix=ADD \
// RUN:   --implicit-check-not='call void %%' --implicit-check-not=gather --implicit-check-not='x
// i64>'
// RUN: %{compile} --kernel product --form fast --block 16,16,1 | FileCheck %s
// --check-prefix=PRODUCT \ RUN:   --implicit-check-not='call void %%' --implicit-check-not=gather
// --implicit-check-not='x i64>' RUN: %{compile} --kernel image --form fast --block 19,3,1 |
// FileCheck %s --check-prefix=ODD
// RUN: %{compile} --kernel image --form merging --block 19,3,1 | FileCheck %s --check-prefix=MERGED
// \ RUN:   --implicit-check-not=gather
// RUN: env HEDDLE_CPU=x86-64-v4 %{build}/lib/heddle/heddle-compile %t.ptx --emit assembly \
// RUN:   --kernel add --form fast --block 256,1,1 | FileCheck %s --check-prefix=WIDE
// RUN: env HEDDLE_CPU=pentium not %{build}/lib/heddle/heddle-compile %t.ptx --kernel add \
// RUN:   --form general 2>&1 | FileCheck %s --check-prefix=LEVEL
// LEVEL: 'pentium'
// LEVEL-NEXT: x86-64-v3

extern "C" __global__ void add(const float *a, const float *b, float *sum, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) sum[i] = a[i] + b[i];
}
// ADD-COUNT-4: fadd <8 x float>
// WIDE: vaddps {{.*}}%zmm

extern "C" __global__ void product(const float *a, const float *b, float *out, int side) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    out[row * side + column] = sum;
}
// PRODUCT-COUNT-4: phi <8 x float>
// PRODUCT: @llvm.fma.v8f32

extern "C" __global__ void image(const int *in, int *out, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * width + x] = in[y * width + x] + 1;
}
// ODD: gather
// MERGED: load <8 x i32>
