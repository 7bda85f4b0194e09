"""Gives the arrays of Triton's kernels their names."""

import functools
import re
from types import ModuleType
from typing import Any

from . import EMULATES, parameters

_PREFIXES = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}


def _element_of(kind: object) -> str:
    parts = re.fullmatch(r"\*k?(fp|bf|i|u)(\d+)", str(kind))
    return _PREFIXES[parts[1]] + parts[2] if parts else ""


def prepare(triton: ModuleType) -> None:
    if not EMULATES:
        return
    load = triton.compiler.CompiledKernel._init_handles

    @functools.wraps(load)
    def describe_and_load(self: Any) -> Any:
        signature = getattr(self.src, "signature", {})
        # Tuples and descriptors become several parameters.
        is_flat = all(isinstance(kind, str) and "<" not in kind for kind in signature.values())
        if self.module is None:
            passed = [(str(name), _element_of(kind)) for name, kind in signature.items() if kind != "constexpr"]
            parameters.describe(self.name, "triton", passed if is_flat else [])
        return load(self)

    triton.compiler.CompiledKernel._init_handles = describe_and_load
