"""Read problems, solutions and answers from JSON. Nothing in a file is taken on trust."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from robustslope.arrays import Floats
from robustslope.files.fields import Fields, parse
from robustslope.files.writing import FORMAT, VERSION
from robustslope.inputs import as_choice, as_matrix, as_number, as_vector
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS, Builder, with_names
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution

FLAGS = ("intercept", "standardize")
SOLUTION_FIELDS = (
    *("coef", "intercept", "shift", "infeasible"),
    *("objective", "dual", "gap", "unique", "method", "solver"),
)
RANKED = {"lasso": "slope", "sqrt_lasso": "sqrt_slope"}
UNCHECKED = "as the file states it, not rechecked"
UNCHECKED_NOTE = (
    "This was read from a file. To certify it, pass its problem and coef to robustslope.check, or "
    "pass it to robustslope.validation.prove."
)


def load(path: str | os.PathLike[str]) -> Problem | Solution[Any]:
    """Read a JSON file: a `Solution` if it holds one, and otherwise its problem.

    A loaded solution is never marked `certified` or `unique`, whatever the file says.

    Raises:
        ValueError: The file is malformed. The message names the field.
    """
    with _naming(path):
        document = _document(*parse(path))
        problem = _problem(document)
        if "solution" not in document or _says_infeasible(document.object("solution")):
            return problem
        return _solution(problem, document.object("solution"))


def load_problem(path: str | os.PathLike[str]) -> Problem:
    """The problem of a JSON file. Any solution in it is not read."""
    with _naming(path):
        return _problem(_document(*parse(path)))


def load_answer(path: str | os.PathLike[str], problem: Problem | None = None) -> dict[str, Any]:
    """The arguments to `check` from a list of coefficients, an answer or a saved solution."""
    with _naming(path):
        content, size = parse(path)
        answer = Fields(content if isinstance(content, dict) else {"coef": content}, size)
        if "problem" in answer:
            answer = _document(content, size).object("solution")
        if _says_infeasible(answer):
            return {"coef": None}
        return {
            "coef": answer.vector("coef"),
            "intercept": _intercept(answer, problem is None or problem.data.intercept),
            "shift": answer.vector("shift") if "shift" in answer else None,
        }


def _intercept(answer: Fields, is_expected: bool) -> float | None:
    """Where there should be a number, null is how Julia and JavaScript write NaN."""
    if "intercept" in answer:
        return answer.number("intercept")
    return np.nan if is_expected and answer.values.get("intercept", {}) is None else None


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _document(content: Any, file_size: int) -> Fields:
    if not isinstance(content, dict):
        raise ValueError(
            "A case must be a JSON object with the fields format, version and problem."
        )
    document = Fields(content, file_size)
    as_choice(document.text("format"), "format", [FORMAT])
    if (version := document.number("version")) not in range(1, VERSION + 1):
        raise ValueError(f"version is {version:g}, but this robustslope reads 1 to {VERSION}.")
    document.allow_only(["format", "version", "name", "purpose", "problem", "solution"])
    return document


def _builder(fields: Fields, version: float) -> Builder:
    name = as_choice(fields.text("builder"), fields.name("builder"), BUILDERS)
    # In version 1 the Lassos took unequal weights, which went by rank.
    if version == 1 and name in RANKED and "lam" in fields:
        name = RANKED[name] if np.unique(fields.vector("lam")).size > 1 else name
    return BUILDERS[name]


def _problem(document: Fields) -> Problem:
    fields = document.object("problem")
    builder = _builder(fields, document.number("version"))
    fields.allow_only(["builder", "X", "y", *builder.attributes, *FLAGS, "names"])
    y = fields.vector("y")
    X = fields.matrix("X", y.size, fields.name("y"))
    arguments: dict[str, Any] = {name: fields.flag(name) for name in FLAGS if name in fields}
    for name in [name for name in builder.attributes if name in fields or name in builder.required]:
        if name == "domain":
            arguments[name] = _domain(fields, X.shape[1])
        else:
            values = fields.vector(name)
            arguments[name] = values[0] if values.size == 1 else values
    try:
        problem = builder.build(X, y, **arguments)
    except ValueError as error:
        message = re.sub(r"\bZ\b", "X", str(error))  # files call every matrix X
        raise ValueError(f"In {fields.path}: {message}") from error
    names = fields.labels("names") if "names" in fields else None
    if names is not None and len(names) != X.shape[1]:
        raise ValueError(f"{fields.name('names')} has {len(names)} entries, not {X.shape[1]}.")
    return with_names(problem, names)


def _domain(problem: Fields, p: int) -> str | Polyhedron:
    if not isinstance(problem.raw("domain"), dict):
        return problem.text("domain")
    fields = problem.object("domain")
    fields.allow_only(["G", "h"])
    h = fields.vector("h")
    G = as_matrix(fields.matrix("G", h.size, fields.name("h")), fields.name("G"))
    if G.shape[1] != p:
        raise ValueError(f"{fields.name('G')} has {G.shape[1]} columns, but X has {p}.")
    return Polyhedron(G, as_vector(h, fields.name("h"), h.size, "row of G"))


def _says_infeasible(solution: Fields) -> bool:
    solution.allow_only(SOLUTION_FIELDS)
    infeasible = "infeasible" in solution and solution.flag("infeasible")
    if infeasible and "coef" in solution:
        raise ValueError(f"{solution.name('infeasible')} is true, but coef is given; keep one.")
    return infeasible


def _solution(problem: Any, fields: Fields) -> Solution[Any]:
    def vector(key: str, size: int, per: str) -> Floats:
        values = fields.vector(key) if key in fields or key == "coef" else np.zeros(size)
        return as_vector(values, fields.name(key), size, per)

    def number(key: str) -> float:
        return as_number(fields.number(key), fields.name(key))

    n, p = problem.data.shape
    coef, shift = vector("coef", p, "column of X"), vector("shift", n, "row of X")
    stated = _intercept(fields, problem.data.intercept) or 0.0
    intercept = as_number(stated, fields.name("intercept"), minimum=-np.inf)
    if intercept and not problem.data.intercept:
        raise ValueError(f"{fields.name('intercept')} is not 0, but the problem has no intercept.")
    if shift.any() and getattr(problem, "mu", None) is None:
        raise ValueError(f"{fields.name('shift')} is not 0, but {problem.name} has no shifts.")
    duals = n
    if isinstance(problem, SelectorProblem):
        duals = problem.map.target.size
        if "dual" in fields and fields.vector("dual").size > duals:
            duals += problem.region.limits.size
    return Solution(
        problem=problem,
        coef=coef,
        intercept=intercept,
        shift=shift,
        residual=problem.y - shift - intercept - problem.X @ coef,
        objective=number("objective"),
        dual=vector("dual", duals, "constraint"),
        gap=number("gap") if "gap" in fields else np.inf,
        verified=UNCHECKED,
        method=fields.text("method") if "method" in fields else "unknown",
        solver=fields.text("solver") if "solver" in fields else "unknown",
        unique=False,
        certified=False,
        notes=(UNCHECKED_NOTE,),
    )
