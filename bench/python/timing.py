"""What the clients' kernels share."""

import timeit
from collections.abc import Callable


def report(name: str, launch: Callable[[], object], synchronize: Callable[[], object]) -> None:
    """Prints the best of three launches, after one that compiles."""
    times = timeit.repeat(lambda: (launch(), synchronize()), number=1, repeat=4)
    print(name, min(times[1:]))
