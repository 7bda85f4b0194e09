"""Each row is the one before it, reversed, so every block waits for all."""

import numpy as np
from numba import cuda


@cuda.jit
def reverse_rows(rows):
    column, grid = cuda.grid(1), cuda.cg.this_grid()
    for row in range(1, rows.shape[0]):
        rows[row, column] = rows[row - 1, rows.shape[1] - 1 - column] + 1
        grid.sync()


rows = cuda.to_device(np.tile(np.arange(640), (6, 1)))
reverse_rows[10, 64](rows)
assert (rows.copy_to_host()[5] == np.arange(640)[::-1] + 5).all()
