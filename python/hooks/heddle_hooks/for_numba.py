"""Gives Numba's kernels line information, and their arrays names."""

import functools
import importlib
import inspect
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import COMMAND, EMULATES, parameters


def _parameters_of(kernel: Any) -> Iterator[tuple[str, str]]:
    names = inspect.signature(kernel.py_func).parameters
    for name, kind in zip(names, kernel.argument_types, strict=False):
        # An array is passed as its pointer, shape, strides and more.
        parts = kernel.target_context.get_arg_packer([kind]).argument_types
        yield from [(name, str(getattr(kind, "dtype", "")).replace(" ", ""))] * len(parts)


def prepare(cuda: ModuleType) -> None:
    dispatcher = importlib.import_module(f"{cuda.__name__}.dispatcher")
    if COMMAND == "run" or not hasattr(dispatcher, "CUDADispatcher"):
        return
    start, bind = dispatcher.CUDADispatcher.__init__, dispatcher._Kernel.bind

    @functools.wraps(start)
    def start_with_lines(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        if not self.targetoptions.get("debug"):
            self.targetoptions["lineinfo"] = True

    @functools.wraps(bind)
    def describe_and_bind(self: Any) -> Any:
        # A kernel from Numba's cache has lost its function.
        if EMULATES and hasattr(self, "py_func"):
            parameters.describe(self.entry_name, "numba", _parameters_of(self))
        return bind(self)

    dispatcher.CUDADispatcher.__init__ = start_with_lines
    dispatcher._Kernel.bind = describe_and_bind
