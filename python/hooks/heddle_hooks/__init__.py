"""Prepares Python's GPU clients for Heddle. Nothing of a client is imported before the program does."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every start of Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

COMMAND = os.environ.get("HEDDLE_COMMAND", "")
EMULATES = bool(os.environ.get("HEDDLE_EMULATES"))

# The module after whose import a hook runs, the hook, and the client that it was tried with.
_HOOKS = {
    "numba.cuda": ("for_numba", "numba-cuda 0.30"),
    "cupy": ("for_cupy", "CuPy 14"),
    "triton": ("for_triton", "Triton 3.9"),
    "torch": ("for_torch", "PyTorch 2.16"),
}
# A cubin that was cached without Heddle has no PTX on file, and one made under it has lines added.
_CACHES = ("CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "PYCUDA_CACHE_DIR", "TORCH_EXTENSIONS_DIR",
           "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "WARP_CACHE_PATH")


class _AfterImport:
    """A finder that lets the others find a client, and runs its hook once it is loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None or spec.loader is None:
            return spec
        load = spec.loader.exec_module

        def load_and_hook(module: ModuleType) -> None:
            load(module)
            _hook(name, sys.modules.get(name, module))

        spec.loader.exec_module = load_and_hook  # type: ignore[method-assign]
        return spec


def _hook(name: str, module: ModuleType) -> None:
    if name not in _HOOKS:
        return
    hook, tried = _HOOKS.pop(name)
    try:
        importlib.import_module(f"{__name__}.{hook}").prepare(module)
    except (AttributeError, ImportError, TypeError) as cause:
        raise RuntimeError(f"Heddle cannot prepare this {name}; it was tried with {tried}") from cause


def _append(variable: str, word: str) -> None:
    if word not in os.environ.get(variable, ""):
        os.environ[variable] = f"{os.environ.get(variable, '')} {word}".strip()


def install() -> None:
    cache = os.environ.get("HEDDLE_CLIENT_CACHE")
    if not cache:
        import atexit
        import shutil
        import tempfile

        cache = tempfile.mkdtemp(prefix="heddle-")
        atexit.register(shutil.rmtree, cache, ignore_errors=True)
    for variable in _CACHES:
        os.environ[variable] = os.path.join(cache, variable.split("_")[0].lower())
    os.makedirs(os.environ["PYCUDA_CACHE_DIR"], exist_ok=True)  # the others make their own
    _append("NVCC_APPEND_FLAGS", "-lineinfo")
    _append("PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo")
    if EMULATES:
        # CuPy's own builds of CUB hold PTX for the newest architecture alone.
        os.environ["CUPY_ACCELERATORS"] = ""
        os.environ["TRITON_LIBCUDA_PATH"] = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    # PyTorch's extensions then keep their PTX.
    os.environ.pop("TORCH_CUDA_ARCH_LIST", None)
    if COMMAND == "check":
        # A pool would hide an overrun among its other blocks.
        os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    sys.meta_path.insert(0, _AfterImport())
