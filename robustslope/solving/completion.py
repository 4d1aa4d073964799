"""The best intercept and shifts for coefficients that are given."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solve import fastest


class Completion(NamedTuple):
    """Three parts that add up to the errors y - X coef."""

    intercept: float
    shift: Floats
    residual: Floats


def completed(
    problem: PenalisedProblem,
    errors: Floats,
    intercept: float | None = None,
    shift: Floats | None = None,
) -> Completion:
    """Minimise the objective over whichever of `intercept` and `shift` is None."""
    is_free = problem.data.intercept and intercept is None
    errors = errors - (intercept or 0.0) - (0.0 if shift is None else shift)
    rest = problem.without_columns(errors, is_free)
    if shift is None and problem.mu is not None:
        best = fastest(rest)
        return Completion(intercept or best.intercept, best.shift, best.residual)
    shift = np.zeros(errors.size) if shift is None else shift
    return Completion(intercept or sum(rest.data.y_mean_parts), shift, rest.data.centred_y)
