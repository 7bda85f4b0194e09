"""A sum of vectors and a softmax of rows."""

import os

import torch
import triton
import triton.language as tl
from timing import report

ROWS, COLUMNS = 1024, 1024
INTERPRETS = "TRITON_INTERPRET" in os.environ


@triton.jit
def add(given: tl.tensor, total: tl.tensor, WIDTH: tl.constexpr) -> None:
    offsets = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(total + offsets, tl.load(given + offsets) + 1)


@triton.jit
def softmax(given: tl.tensor, shares: tl.tensor, WIDTH: tl.constexpr) -> None:
    offsets = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(given + offsets)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(shares + offsets, powers / tl.sum(powers, 0))


def synchronize() -> None:
    if not INTERPRETS:
        torch.cuda.synchronize()


values = torch.rand(ROWS, COLUMNS)
given = values.to("cpu" if INTERPRETS else "cuda")
result = torch.empty_like(given)
report("add", lambda: add[(ROWS,)](given, result, COLUMNS), synchronize)
torch.testing.assert_close(result.cpu(), values + 1)
report("softmax", lambda: softmax[(ROWS,)](given, result, COLUMNS), synchronize)
torch.testing.assert_close(result.cpu(), values.softmax(1))
