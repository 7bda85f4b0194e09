"""Python imports this at its start under Heddle, which puts this folder first on its path."""

import importlib.machinery
import importlib.util
import os
import sys

import heddle_hooks


def _run_shadowed() -> None:
    here = os.path.realpath(os.path.dirname(__file__))
    others = [folder for folder in sys.path if os.path.realpath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


heddle_hooks.install()
_run_shadowed()
