"""Digests of the code that decides a replication.

A file may have been edited since it was imported, so a trial is described by what is in memory,
and that is also what workers are sent.
"""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib
from joblib.hashing import NumpyHasher

LIBRARIES = ("numpy", "scipy", "cvxpy", "clarabel", "highspy")
UNPICKLABLE = (TypeError, AttributeError, pickle.PicklingError)


def package_digest(root: Path) -> str:
    """Covers every source file under `root`, and the versions of the numerical libraries."""
    sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.py")}
    return joblib.hash((sources, [version(name) for name in LIBRARIES]), "sha1")


@dataclass
class LoadedTrial:
    """A trial as this process holds it, with the code and values that it uses from its module."""

    trial: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.trial(*args, **kwargs)

    @property
    def module(self) -> ModuleType | None:
        """Where the trial is defined, unless that is in this package, which `PACKAGE` covers."""
        function = self.trial
        while isinstance(function, partial):
            function = function.func
        name = getattr(function, "__module__", None) or ""
        return None if name.startswith("robustslope.") else sys.modules.get(name)

    def digest(self) -> str:
        file = Path(getattr(self.module, "__file__", None) or "")
        source = file.read_bytes() if file.is_file() else None
        return _Hasher(getattr(self.module, "__name__", "__main__")).hash((self.trial, source))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """By value, since a worker may have imported the module earlier or later than we did."""
        module = self.module
        if module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value():
            return cloudpickle.dumps(self.trial)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self.trial)
        except UNPICKLABLE as error:
            raise ValueError(
                f"The trial uses something of its module that workers cannot be sent ({error}); "
                "import that from another module, or use one job."
            ) from error
        finally:
            cloudpickle.unregister_pickle_by_value(module)


class _Hasher(NumpyHasher):
    """Hashes the functions and classes of one module by content, and leaves out file names."""

    def __init__(self, module: str) -> None:
        super().__init__("sha1")
        self.modules, self.seen = {module, "__main__"}, dict[Any, int]()

    def save(self, item: Any) -> None:
        try:
            super().save(self._content(item))
        except UNPICKLABLE:  # such as a lock or an open file
            super().save(type(item).__name__)

    def _content(self, item: Any) -> Any:
        if isinstance(item, ModuleType):
            return item.__name__
        if isinstance(item, CodeType):
            parts = ("code", "consts", "names", "varnames", "freevars", "exceptiontable")
            return [getattr(item, f"co_{part}") for part in parts]
        if isinstance(item, frozenset):  # joblib puts only a set in order
            return set(item)
        if isinstance(item, property):
            return [item.fget]
        if not isinstance(item, FunctionType | type):
            is_wrapper = isinstance(item, classmethod) or callable(item)
            return [item.__wrapped__] if is_wrapper and hasattr(item, "__wrapped__") else item
        is_local = "<" in item.__qualname__
        if not is_local and item.__module__ not in self.modules:
            return item
        if item in self.seen:
            return self.seen[item]
        self.seen[item] = len(self.seen)
        if isinstance(item, type):
            imported = not is_local and item.__module__ != "__main__"
            return [item.__bases__, (_first_attributes if imported else _attributes)(item)]
        used = {name: item.__globals__.get(name) for name in _names(item.__code__)}
        captured = [cell.cell_contents for cell in item.__closure__ or () if cell != CellType()]
        return [item.__code__, item.__defaults__, item.__kwdefaults__, vars(item), captured, used]


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _attributes(kind: type) -> dict[str, Any]:
    """Without Python's own bookkeeping, which changes as the class is used."""
    return {k: v for k, v in vars(kind).items() if callable(v) or not k.startswith("__")}


_first_attributes = cache(_attributes)  # as the file defined them, and not what a trial counts

# Taken at import, so that it describes the code that this process runs.
PACKAGE = package_digest(Path(__file__).parents[1])
