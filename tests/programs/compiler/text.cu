// SSA form reads back as it was printed, after any pass, and text that breaks a rule is refused.
// RUN: nvcc -arch=sm_90 -ptx %s -o %t.ptx
// DEFINE: %{compiler} = %{build}/lib/heddle/heddle-compile
// DEFINE: %{dump} = %{compiler} %t.ptx --kernel scan --tier fast --block 64,2,1 --emit ssa --after
// DEFINE: %{renumber} = sed -E 's/\bv[0-9]+/v/g'
// RUN: for pass in build simplify induction locate regions; do \
// RUN:   %{dump} $pass > %t.ssa && grep -q shfl %t.ssa && %{compiler} --pass none %t.ssa > %t.again \
// RUN:   && %{compiler} --pass none %t.again > %t.third && cmp %t.again %t.third \
// RUN:   && diff <(%{renumber} %t.ssa) <(%{renumber} %t.again) || exit 1; done
// RUN: not %{dump} sharpen 2>&1 | FileCheck %s --check-prefix UNKNOWN
// UNKNOWN: there is no pass sharpen
//
// RUN: rm -rf %t.dir && split-file %S/Inputs/broken.ssa %t.dir
// RUN: for name in undefined phi widths; do not %{compiler} --pass none %t.dir/$name 2>&1; done \
// RUN:   | FileCheck %s --check-prefix BROKEN
// BROKEN: b2 uses v{{[0-9]+}}, which is not defined above it
// BROKEN: a phi of b2 lacks a source for each predecessor
// BROKEN: differ in width

extern "C" __global__ void scan(const float *in, double *out, int count) {
    __shared__ float totals[4];
    int thread = threadIdx.y * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = thread; i < count; i += 128) sum += in[i];
    for (int lanes = 16; lanes; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
    if (thread % 32 == 0) totals[thread / 32] = sum;
    __syncthreads();
    if (thread < 4) atomicAdd(out, totals[thread]);
}
