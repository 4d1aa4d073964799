"""Digests of the code that decides a replication."""

import inspect
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

LIBRARIES = ("numpy", "scipy", "cvxpy", "clarabel", "highspy")


def package_digest(root: Path) -> str:
    """Covers every source file under `root`, and the versions of the numerical libraries."""
    sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.py")}
    return joblib.hash((sources, [version(name) for name in LIBRARIES]), "sha1")


def trial_digest(trial: Callable[..., Any]) -> str:
    """Covers a function's bound arguments and captured values, and the code of its module.

    A function of a script or notebook is pickled by value, with the globals that it uses.
    """
    if isinstance(trial, partial):
        return joblib.hash((trial_digest(trial.func), trial.args, trial.keywords), "sha1")
    module = inspect.getmodule(trial)
    file = getattr(module, "__file__", None)
    source = Path(file).read_bytes() if file and Path(file).is_file() else None
    pickled = joblib.wrap_non_picklable_objects(trial, keep_wrapper=False)
    return joblib.hash((pickled, source), "sha1")


# Taken at import, so that it describes the code that this process runs.
PACKAGE = package_digest(Path(__file__).parents[1])
