"""Write a problem, with or without its solution, as JSON."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import orjson
from scipy import sparse

from robustslope.arrays import Matrix
from robustslope.files.fields import require_proportionate
from robustslope.problems.domains import Domain
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS
from robustslope.solving.solution import Solution

FORMAT, VERSION = "robustslope", 2
DENSE_DOMAIN = 10_000  # entries; a larger G is written as triplets
BLOCK = 100_000  # entries of a matrix that are turned into text at a time
OTHER_FORMATS = {
    *(".mps", ".qps", ".lp", ".cbf", ".nl", ".gms"),
    *(".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".feather", ".h5", ".hdf5", ".npy", ".npz"),
    *(".mat", ".rds", ".rda", ".rdata", ".jld2", ".pkl", ".pickle", ".joblib"),
    *(".yaml", ".yml", ".toml", ".xml", ".html", ".tex", ".pdf", ".png", ".svg", ".py", ".ipynb"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip"),
}


@runtime_checkable
class Case(Protocol):
    """A named problem that knows its solution, as the catalogue's cases do."""

    @property
    def name(self) -> str: ...
    @property
    def purpose(self) -> str: ...
    @property
    def problem(self) -> Any: ...
    @property
    def solution(self) -> Solution[Any] | None: ...


def save(item: Problem | Solution[Any] | Case, path: str | os.PathLike[str]) -> None:
    """Write a problem, a solution or a catalogue case to a JSON file, with every float exact.

    The file is replaced in one step, so a failed write leaves the old one whole.

    Raises:
        ValueError: The problem has a custom domain that is not of the form G @ coef <= h, or
            the path has the suffix of another format.
    """
    replace_file(path, json_pieces(item))


def json_pieces(item: Any, *, infeasible: bool = False) -> Iterator[bytes]:
    """The file that `save` writes, in ASCII. `infeasible` says so of a problem."""
    fields: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    solution = item if isinstance(item, Solution) else None
    if isinstance(item, Case):
        fields |= {"name": item.name, "purpose": item.purpose}
        solution, infeasible = item.solution, item.solution is None
    problem = item.problem if isinstance(item, Case | Solution) else item
    if not isinstance(problem, Problem) or problem.name not in BUILDERS:
        raise ValueError(
            f"A file cannot hold this {type(item).__name__}. Pass what one of robustslope's "
            "builders returned, its solution or a catalogue case, and then the path."
        )
    fields["problem"] = _problem(problem)
    if infeasible or solution is not None:
        fields["solution"] = {"infeasible": True} if solution is None else _solution(solution)
    size = 0
    for piece in _layout(fields):
        size += len(piece)
        yield piece
    require_proportionate("X", problem.data.shape[1], size)  # or it could not be loaded
    yield b"\n"


def require_json_path(path: str | os.PathLike[str]) -> None:
    """Refuse a name that promises another format, and anything but a regular file."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; pass the name of the file to write.")
    if path.suffix.lower() in OTHER_FORMATS:
        raise ValueError(
            f"{path} ends in {path.suffix}, but only JSON is written here; end the name in .json. "
            "For a solver, robustslope.cone_program(problem).write_mps(path) writes an LP or QP."
        )


def _solution(solution: Solution[Any]) -> dict[str, Any]:
    return {
        "coef": solution.coef,
        "intercept": float(solution.intercept),
        "shift": solution.shift,
        "objective": float(solution.objective),
        "dual": solution.dual,
        "gap": float(solution.gap) if np.isfinite(solution.gap) else None,
        "unique": bool(solution.unique),
        "method": solution.method,
        "solver": solution.solver,
    }


def _problem(problem: Any) -> dict[str, Any]:
    data = problem.data
    data.require_unchanged()
    fields = {"builder": problem.name, "intercept": data.intercept, "standardize": data.standardize}
    for name in BUILDERS[problem.name].attributes:
        value = _domain(problem.region) if name == "domain" else getattr(problem, name)
        if value is not None:
            fields[name] = value
    if data.names is not None:
        fields["names"] = [name if type(name) is int else str(name) for name in data.names]
    return fields | {"y": data.y, "X": _matrix(data.X)}


def _domain(region: Domain) -> str | dict[str, Any]:
    if region.name != "custom":
        return region.name
    polyhedron = Polyhedron.of(region)
    if polyhedron is None:
        raise ValueError(
            "A file cannot hold this domain function. Only linear equalities and inequalities in "
            "the coefficients can be saved; write it in those, without norms or other variables."
        )
    G, h = polyhedron.G, polyhedron.h
    if h.size == 0:
        return "reals"
    is_small = h.size * G.shape[1] <= DENSE_DOMAIN
    return {"G": _matrix(G.toarray() if is_small else G), "h": h}


def _matrix(matrix: Matrix) -> Any:
    if not sparse.issparse(matrix):
        return matrix
    entries = matrix.tocoo()
    shape = [int(size) for size in entries.shape]
    return {"shape": shape, "row": entries.row, "column": entries.col, "value": entries.data}


def _layout(value: Any, newline: bytes = b"\n") -> Iterator[bytes]:
    """JSON with one line for each field and for each row of a matrix."""
    inner = newline + b"  "
    if isinstance(value, dict):
        for i, (key, field) in enumerate(value.items()):
            yield b'%s%s"%s": ' % (b"," if i else b"{", inner, key.encode())
            yield from _layout(field, inner)
        yield newline + b"}"
    elif not isinstance(value, np.ndarray):
        yield json.dumps(value, allow_nan=False).encode()
    elif value.ndim == 1:
        yield _numbers(value)
    else:
        height = max(1, BLOCK // value.shape[1])
        for i in range(0, len(value), height):
            rows = _numbers(value[i : i + height])[1:-1].replace(b"],", b"]," + inner)
            yield (b"," if i else b"[") + inner + rows
        yield newline + b"]"


def _numbers(array: np.ndarray) -> bytes:
    return orjson.dumps(np.ascontiguousarray(array), option=orjson.OPT_SERIALIZE_NUMPY)


def replace_file(path: str | os.PathLike[str], pieces: Iterable[bytes]) -> None:
    """Write a draft beside the file, and then rename it."""
    require_json_path(path)
    path = Path(path)
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
