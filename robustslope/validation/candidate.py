"""Another solver's answer, and what is measured of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.inputs import LARGEST, as_floats, as_vector, require_same_order
from robustslope.problems.problem import Problem


@dataclass(frozen=True, eq=False)
class Candidate:
    """A point in the user's units. What is None is to be optimised out."""

    coef: Floats
    intercept: float | None = None
    shift: Floats | None = None

    @classmethod
    def of(cls, problem: Problem, coef: Any, intercept: Any, shift: Any) -> "Candidate | None":
        """Check the shapes. Returns None for the NaN or overflow of a solver that diverged."""
        n, p = problem.data.shape
        require_same_order(coef, "coef", problem.data.names, "X.columns")
        require_same_order(shift, "shift", problem.data.index, "X.index")
        coef, is_finite = _vector(coef, "coef", p, "column")
        if intercept is not None:
            values, finite = _vector(intercept, "intercept", 1, "answer")
            intercept, is_finite = float(values[0]), is_finite and finite
            if intercept and not problem.data.intercept:
                raise ValueError(
                    f"intercept is {intercept:g}, but the problem has none. Turn off your "
                    "solver's intercept, or build the problem with intercept=True."
                )
        if shift is not None:
            shift, finite = _vector(shift, "shift", n, "row")
            is_finite = is_finite and finite
            if shift.any() and getattr(problem, "mu", None) is None:
                raise ValueError(f"{problem.name} has no shifts; leave shift out.")
        contributions = np.abs(coef) * problem.data.scale * problem.data.design.column_norms
        is_finite = is_finite and contributions.sum() <= LARGEST**1.25  # squares must not overflow
        return cls(coef, intercept, shift) if is_finite else None


@dataclass(frozen=True)
class Errors:
    """How a candidate differs from the reference. `Verdict` explains the fields.

    `is_level` says that floating point cannot tell the two objectives apart.
    """

    objective: float
    suboptimality: float
    violation: float
    drift: float
    is_level: bool = False


def _vector(value: Any, name: str, size: int, per: str) -> tuple[Floats, bool]:
    """The entries, with zeros for unusable ones, and whether all were usable."""
    array = as_floats(value.toarray() if sparse.issparse(value) else value, name)
    array = array.T if array.shape == (1, size) else array
    usable = np.abs(array) <= LARGEST
    cleaned = np.where(usable, array, 0.0)
    as_vector(np.sign(cleaned), name, size, per)  # only the shape: a tiny answer is no mistake
    return cleaned.ravel(), bool(usable.all())
