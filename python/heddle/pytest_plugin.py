"""`pytest --heddle=check` runs the tests under Heddle, and each error fails the test that made it."""

import os
import shlex
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path

import pytest

from . import start


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("heddle")
    group.addoption("--heddle", choices=["run", "check"], help="run CUDA kernels on the CPU, and check them")
    group.addoption("--heddle-options", default="", help="for the command, such as '--device t4'")


def pytest_cmdline_main(config: pytest.Config) -> None:
    command = config.getoption("heddle")
    if not command or "HEDDLE_SETTINGS" in os.environ:
        return
    # Heddle has to be loaded before the process starts.
    capture = config.pluginmanager.getplugin("capturemanager")
    if capture:
        capture.stop_global_capturing()
    options = shlex.split(config.getoption("heddle_options"))
    start([command, *options, sys.executable, "-m", "pytest", *config.invocation_params.args])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if os.environ.get("HEDDLE_COMMAND") != "check":
        return (yield)
    with tempfile.NamedTemporaryFile(prefix="heddle-") as errors:
        os.environ["HEDDLE_ERRORS_FILE"] = errors.name
        try:
            return (yield)
        finally:
            del os.environ["HEDDLE_ERRORS_FILE"]
            if text := Path(errors.name).read_text(errors="replace"):
                pytest.fail(text, pytrace=False)
