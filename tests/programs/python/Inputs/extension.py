"""A PyTorch extension and a compiled function. With --overrun, the extension's grid has no guard."""

import sys

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
__global__ void square_kernel(const float *in, float *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = in[i] * in[i];
}

torch::Tensor square(torch::Tensor in, int extra) {
    auto out = torch::empty_like(in);
    square_kernel<<<4, 256>>>(in.data_ptr<float>(), out.data_ptr<float>(), in.numel() + extra);
    return out;
}
"""
values = torch.arange(1000.0, device="cuda")
if "--compile" in sys.argv:
    squares = torch.compile(lambda x: torch.relu(x) * x)(values)
else:
    module = load_inline("squares", "torch::Tensor square(torch::Tensor, int);", SOURCE, functions="square")
    squares = module.square(values, int("--overrun" in sys.argv))
print("right:", torch.equal(squares.cpu(), torch.arange(1000.0) ** 2))
