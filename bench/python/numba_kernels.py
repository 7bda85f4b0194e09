"""A sum of vectors and a tiled product, small enough for the simulator."""

from typing import Any

import numpy as np
from numba import cuda, float32
from timing import report

TILE, SIDE = 8, 64


@cuda.jit
def add(left: Any, right: Any, total: Any) -> None:
    x, y = cuda.grid(2)
    total[y, x] = left[y, x] + right[y, x]


@cuda.jit
def multiply(left: Any, right: Any, product: Any) -> None:
    rows = cuda.shared.array((TILE, TILE), float32)
    columns = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.grid(2)
    across, down = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, SIDE, TILE):
        rows[down, across] = left[y, start + across]
        columns[down, across] = right[start + down, x]
        cuda.syncthreads()
        for k in range(TILE):
            total += rows[down, k] * columns[k, across]
        cuda.syncthreads()
    product[y, x] = total


values = np.random.default_rng(1).random((SIDE, SIDE), np.float32)
given, result = cuda.to_device(values), cuda.to_device(values)
shape = (SIDE // TILE, SIDE // TILE), (TILE, TILE)
report("add", lambda: add[shape](given, given, result), cuda.synchronize)
np.testing.assert_allclose(result.copy_to_host(), values + values)
report("product", lambda: multiply[shape](given, given, result), cuda.synchronize)
np.testing.assert_allclose(result.copy_to_host(), values @ values, rtol=1e-4)
