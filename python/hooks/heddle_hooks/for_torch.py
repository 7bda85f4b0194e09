"""Runs PyTorch's own operators with its CPU kernels, since its GPU kernels hold no PTX.

Each operator's CUDA kernel is replaced by one that copies its tensors to the host and back. Those
are plain copies in the current stream, so `check` sees what the operator reads and writes.
"""

import ctypes
import functools
import sys
import warnings
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from . import EMULATES

# These launch no kernel.
_UNCHANGED = {"empty", "empty_strided", "resize_", "set_", "record_stream", "is_set_to",
              "_local_scalar_dense", "is_pinned", "_pin_memory", "_efficientzerotensor"}
# These write their first argument without reading it.
_FILLS = {"bernoulli_", "cauchy_", "copy_", "exponential_", "fill_", "geometric_", "log_normal_",
          "normal_", "random_", "uniform_", "zero_"}
_ANY_DIRECTION = 4  # cudaMemcpyDefault

_runtime = ctypes.CDLL(None)
_libraries: list[torch.library.Library] = []


def _span(tensor: torch.Tensor) -> int:
    """How many elements lie from the tensor's first to its last."""
    if tensor.numel() == 0:
        return 0
    return 1 + sum(int(size - 1) * int(step) for size, step in zip(tensor.shape, tensor.stride(), strict=True))


def _move(target: torch.Tensor, source: torch.Tensor, waits: bool = True) -> None:
    """Copies between tensors of one layout."""
    stream = torch.cuda.current_stream((target if target.is_cuda else source).device)
    size = _span(source) * source.element_size()
    words = (target.data_ptr(), source.data_ptr(), size, _ANY_DIRECTION, stream.cuda_stream)
    torch.cuda.check_error(_runtime.cudaMemcpyAsync(*map(ctypes.c_void_p, words)))
    if waits:
        stream.synchronize()


def _like(tensor: torch.Tensor, device: torch.device | str) -> torch.Tensor:
    twin = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)
    torch._C._set_conj(twin, tensor.is_conj())
    torch._C._set_neg(twin, tensor.is_neg())
    return twin


def _host_generator(generator: torch.Generator) -> torch.Generator:
    """A stand-in that repeats itself when the CUDA generator does."""
    seed, offset = generator.initial_seed(), generator.get_offset()
    generator.set_offset(offset + 4)
    return torch.Generator().manual_seed((seed + offset * 0x9E3779B97F4A7C15) % 2**63)


class _Call:
    """One operator's arguments, on the host."""

    def __init__(self) -> None:
        self.device = torch.device("cuda")
        self.written: list[tuple[torch.Tensor, torch.Tensor]] = []

    def to_host(self, value: Any, reads: bool, writes: bool) -> Any:
        if isinstance(value, torch.Generator) and value.device.type == "cuda":
            return _host_generator(value)
        if isinstance(value, torch.device) and value.type == "cuda":
            self.device = value
            return torch.device("cpu")
        if not isinstance(value, torch.Tensor) or not value.is_cuda:
            return value
        self.device = value.device
        host = _like(value, "cpu")
        if reads or _span(value) != value.numel():
            _move(host, value)
        if writes:
            self.written.append((value, host))
        return host

    def write_back(self) -> None:
        for tensor, host in self.written:
            if tensor.shape != host.shape or tensor.stride() != host.stride():
                tensor.resize_(_span(host)).as_strided_(host.shape, host.stride())
            _move(tensor, host)

    def to_device(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        for tensor, host in self.written:
            if value is host:
                return tensor
        result = _like(value, self.device)
        _move(result, value)
        return result


@functools.cache
def _say_so() -> None:
    print("heddle: note: PyTorch's own operators run with its CPU kernels", file=sys.stderr)


def _on_host(operator: Any, *arguments: Any, **options: Any) -> Any:
    _say_so()
    call = _Call()
    fills = operator._opname in _FILLS

    def convert(formal: Any, value: Any) -> Any:
        writes = bool(formal.alias_info and formal.alias_info.is_write)
        reads = not (writes and (fills or formal.is_out))
        return pytree.tree_map(lambda leaf: call.to_host(leaf, reads, writes), value)

    formals = operator._schema.arguments
    by_name = {formal.name: formal for formal in formals}
    result = operator(*map(convert, formals, arguments),
                      **{name: convert(by_name[name], value) for name, value in options.items()})
    call.write_back()
    return arguments[0] if fills else pytree.tree_map(call.to_device, result)


def _copy(target: torch.Tensor, source: torch.Tensor, non_blocking: bool = False) -> Any:
    def layout(tensor: torch.Tensor) -> tuple[Any, ...]:
        return tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()

    if layout(target) != layout(source) or _span(source) != source.numel():
        return _on_host(torch.ops.aten.copy_.default, target, source)
    _move(target, source, waits=not non_blocking and target.is_cuda != source.is_cuda)
    return target


def _replace_kernels() -> None:
    library = torch.library.Library("aten", "IMPL")  
    _libraries.append(library)  # its kernels end with it
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl("copy_", _copy, "CUDA")
        for name in torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"):
            space, _, spelling = name.partition("::")
            base, _, overload = spelling.partition(".")
            if space != "aten" or base in _UNCHANGED or base == "copy_":
                continue
            operator = getattr(getattr(torch.ops.aten, base), overload or "default")
            if not operator.is_view:
                library.impl(spelling, functools.partial(_on_host, operator), "CUDA")


def prepare(module: ModuleType) -> None:
    if not EMULATES or not module.version.cuda:
        return
    # These have no CPU kernels.
    module.backends.cudnn.enabled = False
    module.backends.cuda.enable_flash_sdp(False)
    module.backends.cuda.enable_mem_efficient_sdp(False)
    module.backends.cuda.enable_cudnn_sdp(False)
    module.cuda._lazy_call(_replace_kernels)
