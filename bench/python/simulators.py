#!/usr/bin/env python3
"""Time warm launches under Heddle beside Numba's simulator and Triton's interpreter.

Run it with the Python of `make test-torch`, and with `heddle` on PATH.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLIENTS = {"numba": "NUMBA_ENABLE_CUDASIM", "triton": "TRITON_INTERPRET"}


def measure(command: list[str], environment: dict[str, str]) -> dict[str, float]:
    done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True)
    return {name: float(seconds) for name, seconds in map(str.split, done.stdout.splitlines())}


def main() -> None:
    print(f"{'milliseconds':<20}{'simulator':>10}{'run':>10}{'check':>10}{'run gains':>11}{'check gains':>13}")
    for client, switch in CLIENTS.items():
        script = [sys.executable, str(HERE / f"{client}_kernels.py")]
        simulated = measure(script, {switch: "1"})
        run, check = (measure(["heddle", command, "--quiet", *script], {}) for command in ("run", "check"))
        for name, seconds in simulated.items():
            times = "".join(f"{1e3 * each:>10.2f}" for each in (seconds, run[name], check[name]))
            print(f"{client + ' ' + name:<20}{times}{seconds / run[name]:>10.0f}×{seconds / check[name]:>12.1f}×")


if __name__ == "__main__":
    main()
