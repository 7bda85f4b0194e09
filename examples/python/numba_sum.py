"""Sums each block's share of an array in shared memory. With --racy, a barrier is missing."""

import sys

import numpy as np
from numba import cuda, float32
from numba.cuda.cudadrv.devicearray import DeviceNDArray


THREADS = 128
SYNCHRONISES = "--racy" not in sys.argv


@cuda.jit
def block_sums(values: DeviceNDArray, sums: DeviceNDArray) -> None:
    partial = cuda.shared.array(THREADS, float32)
    t = cuda.threadIdx.x
    partial[t] = values[cuda.grid(1)]
    half = THREADS // 2
    while half:
        if SYNCHRONISES:
            cuda.syncthreads()
        if t < half:
            partial[t] += partial[t + half]
        half //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


values = cuda.to_device(np.ones(256 * THREADS, np.float32))
sums = cuda.device_array(256, np.float32)
block_sums[256, THREADS](values, sums)
print("sum:", sums.copy_to_host().sum())
