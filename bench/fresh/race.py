#!/usr/bin/env python3
"""Time a set of kernels under Heddle, Intel's OpenCL runtime and PoCL, and compare results.

The engines run in turn, and each one's best launch counts. The ratio is the faster peer's
time over Heddle's, so above 1 Heddle leads.
"""

import argparse
import math
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
SETS = sorted(path.parent.name for path in HERE.glob("*/launches.def"))


@dataclass(frozen=True)
class Checksum:
    """A sum of a kernel's real outputs and a hash of its integer ones."""

    reals: float
    integers: str

    def agrees(self, other: "Checksum") -> bool:
        close = math.isclose(self.reals, other.reals, rel_tol=1e-4)
        return close and self.integers == other.integers


@dataclass
class Engine:
    """A way to run the kernels, and what it has measured."""

    name: str
    command: list[str | Path]
    environment: dict[str, str] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    checksums: list[tuple[str, Checksum]] = field(default_factory=list)

    def run(self, clock: str, kernels: list[str], source: str) -> None:
        done = subprocess.run(
            [*self.command, clock, *kernels],
            env=os.environ | self.environment,
            input=source,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        for kernel, time, reals, integers in map(str.split, done.stdout.splitlines()):
            self.times[kernel] = min(float(time), self.times.get(kernel, math.inf))
            self.checksums.append((kernel, Checksum(float(reals), integers)))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("set", choices=SETS)
    add("kernels", nargs="*", default=[], help="default: all of the set")
    add("--heddle", default="heddle", metavar="COMMAND", help="default: heddle")
    add("--intel", type=Path, metavar="FOLDER", help="where install-intel put Intel's runtime")
    add("--build", type=Path, default=BUILD / "fresh", metavar="FOLDER", help="for programs")
    add("--rounds", type=int, default=3, help="runs of each engine (default: 3)")
    add("--alone", action="store_true", help="run only Heddle")
    add("--processor-time", action="store_true", help="on one worker, for a busy machine")
    options = parser.parse_intermixed_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not options.alone and not (options.intel and (options.intel / "etc/OpenCL").is_dir()):
        parser.error("give --intel the folder that bench/install-intel filled, or use --alone")
    known = re.findall(r"^LAUNCH\((\w+)", (HERE / options.set / "launches.def").read_text(), re.M)
    if unknown := [kernel for kernel in options.kernels if kernel not in known]:
        parser.error(f"{options.set} has no kernel {', '.join(unknown)}")
    options.kernels = options.kernels or known
    return options


def build(options: argparse.Namespace, host: str, compiler: str, *flags: str) -> Path:
    """Return the set's program for a host, compiling it if a source is newer."""
    folder, source = HERE / options.set, HERE / host
    program: Path = options.build.resolve() / f"{options.set}-{source.stem}"
    changed = max(path.stat().st_mtime for path in [source, *HERE.glob("*.h"), *folder.iterdir()])
    if not program.exists() or program.stat().st_mtime < changed:
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([compiler, "-O2", "-I", folder, source, "-o", program, *flags], check=True)
    return program


def make_engines(options: argparse.Namespace) -> list[Engine]:
    """Return Heddle, then its peers."""
    cuda = build(options, "cuda.cu", "nvcc", "-arch=sm_90")
    workers = ["--threads", "1"] if options.processor_time else []
    heddle = Engine("heddle", [options.heddle, "run", "--quiet", *workers, cuda])
    if options.alone:
        return [heddle]
    opencl = build(options, "opencl.c", "cc", "-lOpenCL")
    prefix = options.intel.resolve()
    intel = {"OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    pocl = {"OCL_ICD_VENDORS": "pocl.icd"}
    if options.processor_time:
        intel["DPCPP_CPU_NUM_CUS"] = "1"
        pocl["POCL_MAX_PTHREAD_COUNT"] = "1"
    return [heddle, Engine("intel", [opencl], intel), Engine("pocl", [opencl], pocl)]


def disagreements(engines: list[Engine]) -> list[str]:
    """Describe each result, of any round, that differs from the last engine's."""
    reference = engines[-1]
    expected = dict(reference.checksums)
    return sorted(
        {
            f"{kernel}: {engine.name} gave {checksum}, {reference.name} {expected[kernel]}"
            for engine in engines
            for kernel, checksum in engine.checksums
            if not checksum.agrees(expected[kernel])
        }
    )


def print_table(engines: list[Engine], clock: str) -> None:
    heddle, *peers = engines
    ratios = {
        kernel: min(peer.times[kernel] for peer in peers) / time
        for kernel, time in heddle.times.items()
        if peers
    }
    headings = [engine.name for engine in engines] + (["ratio"] if peers else [])
    print(f"{clock + ' milliseconds':24}" + "".join(f"{heading:>9}" for heading in headings))
    for kernel in sorted(heddle.times, key=lambda kernel: ratios.get(kernel, 0)):
        row = [engine.times[kernel] for engine in engines] + ([ratios[kernel]] if peers else [])
        print(f"{kernel:24}" + "".join(f"{figure:9.2f}" for figure in row))
    if peers:
        mean, worst = geometric_mean(ratios.values()), min(ratios.values())
        print(f"ratio over the faster peer: geometric mean {mean:.2f}, worst {worst:.2f}")
    else:
        print(f"geometric mean {geometric_mean(heddle.times.values()):.2f} ms")


def main() -> None:
    options = parse_options()
    clock = "processor" if options.processor_time else "wall"
    source = (HERE / "dialect.h").read_text() + (HERE / options.set / "kernels.cuh").read_text()
    try:
        engines = make_engines(options)
        for _ in range(options.rounds):
            for engine in engines:
                engine.run(clock, options.kernels, source)
    except OSError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed with status {error.returncode}")
    if wrong := disagreements(engines):
        sys.exit("\n".join(["The checksums disagree.", *wrong]))
    print_table(engines, clock)


if __name__ == "__main__":
    main()
