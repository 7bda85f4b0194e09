"""Times Kernel Tuner's exhaustive search over the shapes that `shapes --exhaustive` listed.

Usage: kernel_tuner_peer.py TIMINGS.tsv [KERNEL...]
Prints each kernel, how many shapes were timed, and the seconds that the search took.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import math
import sys
import time
from pathlib import Path

import cupy
import kernel_tuner
import numpy

Shape = tuple[int, ...]


def read_shapes(path: Path) -> dict[str, list[tuple[Shape, Shape]]]:
    """Each kernel's grids and blocks."""
    shapes: dict[str, list[tuple[Shape, Shape]]] = {}
    for line in path.read_text().splitlines():
        if not line.startswith("#"):
            name, *sides, _ = line.split("\t")
            grid, block = (tuple(map(int, side.split("x"))) for side in sides)
            shapes.setdefault(name, []).append((grid, block))
    return shapes


def source_of(name: str) -> str:
    """The macros and this kernel alone, so that the peer compiles no more than it must."""
    pieces = (Path(__file__).parent / "kernels.cuh").read_text().split("\n\n")
    return pieces[0] + "\n" + next(piece for piece in pieces if f"KERNEL({name})" in piece)


def search(name: str, shapes: list[tuple[Shape, Shape]]) -> tuple[int, float]:
    """How many shapes were timed, and in how many seconds. Its data is on the GPU beforehand."""
    extents = [[grid[axis] * block[axis] for grid, block in shapes] for axis in range(3)]
    strides = len({block for _, block in shapes}) < len(shapes)
    size = [max(extent) if strides else min(extent) for extent in extents]
    arrays = [cupy.random.random(math.prod(size), dtype=cupy.float32) for _ in range(3)]
    chosen = {(*block, grid[0]) if strides else block for grid, block in shapes}
    names = ["block_size_x", "block_size_y", "block_size_z", "blocks"][: 3 + strides]
    values = {key: sorted({shape[i] for shape in chosen}) for i, key in enumerate(names)}
    pairs = (f"(block_size_x == {block[0]} and blocks == {grid[0]})" for grid, block in shapes)
    restriction = " or ".join(pairs) if strides else " * ".join(names) + " >= 32"
    cupy.cuda.Device().synchronize()

    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        name,
        source_of(name),
        (lambda tried: tried["blocks"] * tried["block_size_x"]) if strides else tuple(size),
        [*arrays, *map(numpy.int32, size)],
        values,
        restrictions=[restriction],
        lang="cupy",
        quiet=True,
    )
    timed = sum(isinstance(result.get("time"), float) for result in results)
    return timed, time.perf_counter() - start


def main() -> None:
    for name, shapes in read_shapes(Path(sys.argv[1])).items():
        if len(shapes) > 1 and (len(sys.argv) == 2 or name in sys.argv[2:]):
            timed, seconds = search(name, shapes)
            print(f"{name}\t{timed}\t{seconds:.3f}", flush=True)


if __name__ == "__main__":
    main()
