import numpy as np
from numba import cuda


@cuda.jit
def shift(values, step):
    i = cuda.grid(1)
    values[i + step] = i


def test_fits():
    values = cuda.device_array(64, np.int32)
    shift[1, 64](values, 0)
    assert values.copy_to_host()[63] == 63


def test_overruns():
    values = cuda.to_device(np.zeros(64, np.int32))
    shift[1, 64](values, 1)
    assert values.copy_to_host()[63] == 62


def test_fits_again():
    test_fits()
