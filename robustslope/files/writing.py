"""Write a problem, with or without its solution, as JSON."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from robustslope.arrays import Matrix
from robustslope.problems.domains import Domain
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS
from robustslope.solving.solution import Solution

FORMAT, VERSION = "robustslope", 1
DENSE_DOMAIN = 10_000  # entries; a larger G is written as triplets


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
        ValueError: The problem has a custom domain that is not of the form G @ coef <= h.
    """
    if isinstance(item, Case):
        text = solved_json(item.problem, item.solution, name=item.name, purpose=item.purpose)
    elif isinstance(item, Solution):
        text = solved_json(item.problem, item)
    elif isinstance(item, Problem):
        text = _document(problem=_problem(item))
    else:
        raise ValueError(
            f"item is a {type(item).__name__}; pass a problem, a solution or a catalogue case, "
            "and then the path."
        )
    replace_file(path, text)


def solved_json(problem: Problem, solution: Solution[Any] | None, **labels: str) -> str:
    """The text of a file for a problem with its solution, or with None if it is infeasible."""
    outcome = {"infeasible": True} if solution is None else _solution(solution)
    return _document(**labels, problem=_problem(problem), solution=outcome)


def _document(**fields: Any) -> str:
    return _layout({"format": FORMAT, "version": VERSION, **fields}) + "\n"


def _solution(solution: Solution[Any]) -> dict[str, Any]:
    return {
        "coef": solution.coef.tolist(),
        "intercept": float(solution.intercept),
        "shift": solution.shift.tolist(),
        "objective": float(solution.objective),
        "dual": solution.dual.tolist(),
        "gap": float(solution.gap) if np.isfinite(solution.gap) else None,
        "unique": bool(solution.unique),
        "solver": solution.solver,
    }


def _problem(problem: Any) -> dict[str, Any]:
    data = problem.data
    data.require_unchanged()
    fields = {"builder": problem.name, "intercept": data.intercept, "standardize": data.standardize}
    for name in BUILDERS[problem.name].arguments:
        value = getattr(problem, name)
        fields[name] = _domain(problem.region) if name == "domain" else np.asarray(value).tolist()
    if data.names is not None:
        fields["names"] = [name if type(name) is int else str(name) for name in data.names]
    return fields | {"y": data.y.tolist(), "X": _matrix(data.X)}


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
    return {"G": _matrix(G.toarray() if is_small else G), "h": h.tolist()}


def _matrix(matrix: Matrix) -> Any:
    if not sparse.issparse(matrix):
        return matrix.tolist()
    entries = matrix.tocoo()
    return {
        "shape": [int(size) for size in entries.shape],
        "row": entries.row.tolist(),
        "column": entries.col.tolist(),
        "value": entries.data.tolist(),
    }


def _layout(value: Any, indent: str = "") -> str:
    """JSON with one line for each field and for each row of a matrix."""
    inner = indent + "  "
    if isinstance(value, dict):
        ends, lines = "{}", [f'{inner}"{k}": {_layout(v, inner)}' for k, v in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], list):
        ends, lines = "[]", [inner + _layout(row) for row in value]
    else:
        return json.dumps(value, allow_nan=False)
    return "\n".join([ends[0], ",\n".join(lines), indent + ends[1]])


def replace_file(path: str | os.PathLike[str], text: str) -> None:
    """Write a draft beside the file, and then rename it."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; pass the name of the file to write.")
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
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
