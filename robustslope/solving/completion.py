"""The best intercept and shifts for coefficients that are given."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.data import Data
from robustslope.problems.design import Design
from robustslope.problems.domains import as_domain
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
    data = Data.on(Design.plain(np.zeros((errors.size, 1)), problem.sample_weight), errors, is_free)
    if shift is not None or problem.mu is None:
        shift = np.zeros(errors.size) if shift is None else shift
        return Completion(intercept or sum(data.y_mean_parts), shift, data.centred_y)
    without_columns = replace(
        problem,
        data=data,
        lam=np.ones(1),
        penalty_factor=None,
        domain="reals",
        stated_region=as_domain("reals", 1),
    )
    best = fastest(without_columns)
    return Completion(intercept or best.intercept, best.shift, best.residual)
