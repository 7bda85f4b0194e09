"""Scales an array with a raw kernel. With --overrun, the kernel goes one element too far."""

import sys

import cupy

scale = cupy.RawKernel(
    r"""
extern "C" __global__ void scale(float *values, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= 2;
}
""",
    "scale",
)

values = cupy.arange(1000, dtype=cupy.float32)
scale((8,), (128,), (values, cupy.int32(values.size + ("--overrun" in sys.argv))))
print("sum:", values.sum())
