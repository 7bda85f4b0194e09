"""How lit runs the programs and scripts in this folder. docs/testing.md describes it."""

import os
import re
import shlex
import shutil
from pathlib import Path

import lit.formats

config = globals()["config"]
lit_config = globals()["lit_config"]
parameters = lit_config.params

here = Path(__file__).resolve().parent
root = here.parent.parent
build = Path(parameters["build"])
cuda = Path(parameters["cuda"])

# lit pastes paths into commands unquoted, where `rm -rf %t` would split at a space.
for folder in (root, build):
    if re.search(r"[^\w@+=./-]", str(folder)):
        lit_config.fatal(f"these tests cannot run in '{folder}': use a path without spaces or quotes")

config.name = "heddle"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "tests" / "programs")

tools = [build / "bin", root / "tests" / "tools", cuda / "bin", parameters["llvm"]]
if parameters.get("races"):
    # Heddle as tests/races builds it, in programs that bring ThreadSanitizer with them.
    tools.insert(0, build / "races" / "bin")
    config.available_features.add("races")
    config.environment["NVCC_APPEND_FLAGS"] = "-Xcompiler -fsanitize=thread"
    suppressions = root / "tests" / "races" / "suppressions"
    options = f"halt_on_error=1 suppressions='{suppressions}' {os.environ.get('TSAN_OPTIONS', '')}"
    config.environment["TSAN_OPTIONS"] = options
config.environment["PATH"] = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
config.environment["XDG_CACHE_HOME"] = str(build / "tests" / "cache")
config.environment["XDG_DATA_HOME"] = str(build / "tests" / "data")
for name in ("HEDDLE_CPU", "CUDA_VISIBLE_DEVICES"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

folders = {"root": root, "examples": root / "examples", "build": build, "cuda": cuda}
for name, folder in folders.items():
    config.substitutions.append(("%{" + name + "}", shlex.quote(str(folder))))

config.substitutions.append(("%{driver}", shlex.quote(f"-L{cuda}/lib64/stubs") + " -lcuda"))

config.available_features.update(filter(shutil.which, ["chromium", "fish", "zsh"]))
if (cuda / "include" / "cublas_v2.h").exists():
    config.available_features.add("cuda-libraries")
if "avx512bw" in Path("/proc/cpuinfo").read_text().split():
    config.available_features.add("avx512")  # so tests must ask for the AVX2 code by name
if parameters.get("gpu"):
    config.available_features.add("gpu")
    config.limit_to_features.add("gpu")
else:
    # The other tests expect the same answers on a machine that has a GPU.
    config.environment["CUDA_VISIBLE_DEVICES"] = ""
