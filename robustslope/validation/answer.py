"""Another solver's answer, and what is measured of it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask
from robustslope.inputs import LARGEST, as_floats, as_vector, require_same_order
from robustslope.problems.problem import Problem


@dataclass(frozen=True, eq=False)
class Answer:
    """A point in the user's units, or one in each row. What is None is to be optimised out."""

    coef: Floats
    intercept: float | None = None
    shift: Floats | None = None
    is_finite: bool = True

    @classmethod
    def of(cls, problem: Problem, coef: Any, intercept: Any, shift: Any) -> "Answer | None":
        """Check the shapes. None stands for a claim that the problem is infeasible."""
        if coef is None and not (hasattr(problem, "lam") and problem.region.is_reals):
            return None
        n, p = problem.data.shape
        require_same_order(coef, "coef", problem.data.names, "X.columns")
        require_same_order(shift, "shift", problem.data.index, "X.index")
        coef, is_finite = finite_vector(coef, "coef", p, "column")
        if intercept is not None:
            values, finite = finite_vector(intercept, "intercept", 1, "answer")
            intercept, is_finite = float(values[0]), is_finite and finite
            if intercept and not problem.data.intercept:
                raise ValueError(
                    f"intercept is {intercept:g}, but the problem has none. Turn off your "
                    "solver's intercept, or build the problem with intercept=True."
                )
        if shift is not None:
            shift, finite = finite_vector(shift, "shift", n, "row")
            is_finite = is_finite and finite
            if shift.any() and getattr(problem, "mu", None) is None:
                raise ValueError(f"{problem.name} has no shifts; leave shift out.")
        return cls(coef, intercept, shift, bool(is_finite and is_measurable(problem, coef)))


class Errors(NamedTuple):
    """How each of some answers differs from the reference. `Verdict` explains the fields.

    `is_level` says that floating point cannot tell the two objectives apart.
    """

    objective: Floats
    suboptimality: Floats
    violation: Floats
    drift: Floats
    is_level: Mask


def is_measurable(problem: Problem, coef: Floats) -> Any:
    """For each row, whether it is finite and its fit can be squared."""
    data = problem.data
    sizes = np.where(np.abs(coef) <= LARGEST, np.abs(coef), np.nan)
    return sizes @ (data.scale * data.design.column_norms) <= LARGEST**1.25


def finite_vector(value: Any, name: str, size: int, per: str) -> tuple[Floats, bool]:
    """The entries, with zeros for unusable ones, and whether all were usable."""
    array = as_floats(value.toarray() if sparse.issparse(value) else value, name)
    array = array.T if array.shape == (1, size) else array
    usable = np.abs(array) <= LARGEST
    cleaned = np.where(usable, array, 0.0)
    as_vector(np.sign(cleaned), name, size, per)  # only the shape: a tiny answer is no mistake
    return cleaned.ravel(), bool(usable.all())
