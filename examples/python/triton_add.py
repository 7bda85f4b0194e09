"""Adds two tensors. With --unmasked, the last block passes their end."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def add(left: tl.tensor, right: tl.tensor, total: tl.tensor, count: int, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    sums = tl.load(left + offsets, mask=inside) + tl.load(right + offsets, mask=inside)
    tl.store(total + offsets, sums, mask=inside)


left = torch.arange(1000.0, device="cuda")
right = torch.ones_like(left)
total = torch.empty_like(left)
add[(4,)](left, right, total, 1024 if "--unmasked" in sys.argv else 1000, BLOCK=256)
print("right:", torch.equal(total, left + right))
