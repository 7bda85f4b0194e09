"""Tells Heddle what a client's compiler knows of a kernel's parameters, and its PTX does not."""

import ctypes
from collections.abc import Iterable


def describe(symbol: str, language: str, parameters: Iterable[tuple[str, str]]) -> None:
    """Takes a name and an element type, as NumPy spells it, for each parameter in the PTX."""
    lines = "".join(f"{element} {name}\n" for name, element in parameters)
    ctypes.CDLL(None).heddleDescribeKernel(symbol.encode(), language.encode(), lines.encode())
