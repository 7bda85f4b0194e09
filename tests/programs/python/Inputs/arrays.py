"""Holds CuPy's own kernels, and the libraries that it calls, to NumPy."""

import cupy
import numpy as np

left, right = np.random.default_rng(1).random((2, 70, 70), np.float32)
for compute in (
    lambda xp, a, b: (a * b + 1).sum(),
    lambda xp, a, b: xp.argmax(a, axis=1),
    lambda xp, a, b: xp.cumsum(a[a > b]),
    lambda xp, a, b: a @ b.T,
    lambda xp, a, b: xp.fft.fft2(a),
):
    found = compute(cupy, cupy.asarray(left), cupy.asarray(right)).get()
    np.testing.assert_allclose(found, compute(np, left, right), rtol=1e-4, atol=1e-3)
print("all agree")
