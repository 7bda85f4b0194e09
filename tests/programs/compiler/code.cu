// What the fast tier makes of ordinary kernels: vectors, and scalars for all that the lanes share.
// RUN: nvcc -arch=sm_90 -ptx %s -o %t.ptx
// DEFINE: %{compiler} = %{build}/lib/heddle/heddle-compile %t.ptx
// DEFINE: %{llvm} = env HEDDLE_CPU=x86-64-v3 %{compiler} --emit llvm
// DEFINE: %{rows} = --implicit-check-not=gather --implicit-check-not='i32> %%{{[0-9]+}}, i32 %%'
// RUN: %{llvm} --kernel add --tier fast --block 256,1,1 | FileCheck %s --check-prefix=ADD %{rows}
// RUN: %{llvm} --kernel product --tier fast --block 16,16,1 \
// RUN:   | FileCheck %s --check-prefix=PRODUCT %{rows}
// RUN: %{llvm} --kernel image --tier fast --block 19,3,1 | FileCheck %s --check-prefix=ODD
// RUN: %{llvm} --kernel image --tier merging --block 19,3,1 \
// RUN:   | FileCheck %s --check-prefix=MERGED %{rows}
// RUN: %{llvm} --kernel fields --tier fast --block 256,1,1 \
// RUN:   | FileCheck %s --check-prefix=FIELDS %{rows}
// RUN: %{llvm} --kernel ragged --tier fast --block 256,1,1 | FileCheck %s --check-prefix=RAGGED
// RUN: env HEDDLE_CPU=x86-64-v4 %{compiler} --emit assembly --kernel add --tier general \
// RUN:   | FileCheck %s --check-prefix=WIDE
// RUN: env HEDDLE_CPU=pentium not %{compiler} --kernel add --tier general 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LEVEL
// LEVEL: 'pentium'
// LEVEL-NEXT: x86-64-v3
//
// A very long chain of calls does not overflow the compiler's stack.
// RUN: awk -f %S/Inputs/chain.awk > %t.chain.ptx
// RUN: %{build}/lib/heddle/heddle-compile %t.chain.ptx --kernel chain --tier general \
// RUN:   --emit kernel | FileCheck %s --check-prefix=CHAIN
// CHAIN: trap

extern "C" __global__ void add(const float *a, const float *b, float *sum, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) sum[i] = a[i] + b[i];
}
// ADD-COUNT-4: fadd <8 x float>
// ADD: !nontemporal
// WIDE: vaddps {{.*}}%zmm

extern "C" __global__ void product(const float *a, const float *b, float *out, int side) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    out[row * side + column] = sum;
}
// Two warps' sums go round together.
// PRODUCT-COUNT-8: phi <8 x float>
// PRODUCT-COUNT-8: @llvm.fma.v8f32

extern "C" __global__ void image(const int *in, int *out, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * width + x] = in[y * width + x] + 1;
}
// ODD: insertelement <8 x i32> %{{[0-9]+}}, i32 %
// MERGED: load <8 x i32>

extern "C" __global__ void fields(float3 *places, float3 *speeds, const int *order) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, other = order[i];
    float3 place = places[i], speed = speeds[other];
    places[i] = make_float3(place.x + speed.x, place.y + speed.y, place.z + speed.z);
    speeds[other] = make_float3(speed.y, speed.z, speed.x);
}
// FIELDS: load <4 x i32>

extern "C" __global__ void ragged(const int *starts, const float *values, float *out) {
    float sum = 0;
#pragma unroll 1
    for (int k = starts[threadIdx.x]; k < starts[threadIdx.x + 1]; k++) sum += values[k];
    out[threadIdx.x] = sum;
}
// RAGGED-DAG: fadd <8 x float>
// RAGGED-DAG: fadd float
