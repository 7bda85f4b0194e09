"""The `heddle` command as a Python package, and its pytest plugin."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn


def start(arguments: list[str]) -> NoReturn:
    """Replaces this process with the command."""
    packaged = Path(__file__).parent / "bin" / "heddle"
    command = str(packaged) if packaged.exists() else shutil.which("heddle")
    if not command:
        sys.exit("heddle: error: this package lacks the command; install it again")
    # A script runs under the python3 on PATH, which should be the one that has this package.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    wheels = importlib.util.find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or []:
        if Path(folder, "cu13", "bin", "nvcc").exists():
            os.environ.setdefault("CUDA_PATH", str(Path(folder, "cu13")))
    os.execv(command, [command, *arguments])


def main() -> NoReturn:
    start(sys.argv[1:])
