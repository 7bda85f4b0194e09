"""CuPy's pool would hide an overrun among its other blocks."""

from types import ModuleType

from . import COMMAND


def prepare(cupy: ModuleType) -> None:
    if COMMAND == "check":
        cupy.cuda.set_allocator(None)
