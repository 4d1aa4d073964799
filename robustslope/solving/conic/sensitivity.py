"""How far rounding in huge multipliers or weights could have moved an optimum."""

from dataclasses import replace

import numpy as np

from robustslope.arrays import EPS
from robustslope.problems.conic_form import PrimalDual
from robustslope.problems.scaling import Scaling, power_of_two, typical
from robustslope.solving.conic.newton import REGULARISERS, newton_step, projected

HUGE = 1e5  # the ratio of the largest term of A'z to the usual slope
HARMLESS = 1e-8  # as much as a huge entry of x may hide
PROBE = 100  # times the error, so that rounding does not swallow it


def dual_rounding(scaling: Scaling, point: PrimalDual, error: float) -> float:
    """The response of x to a relative error in the terms of Px + q + A'z, if some are huge.

    At a vertex there is none, however large the multipliers are.
    """
    form, (x, z) = scaling.form, scaling.scaled(point)
    terms = np.abs(form.A.data * z[form.A.indices])
    if not (terms.any() and x.any()):
        return 0.0
    slopes = np.quantile(terms[terms > 0], 0.25), typical(form.P @ x), typical(form.q)
    if terms.max() <= HUGE * (rest := min(slope for slope in slopes if slope > 0)):
        return 0.0
    scaling = replace(scaling, unit=scaling.unit * power_of_two(rest))
    form, point, response = scaling.form, scaling.scaled(point), 0.0
    sizes = abs(form.transposed) @ np.abs(point.z)
    errors = PROBE * max(error, EPS) * sizes * np.random.default_rng(0).standard_normal(x.size)
    for perturbed in (replace(form, q=form.q + errors), replace(form, q=form.q - errors)):
        try:
            moved = newton_step(perturbed, *projected(perturbed, point), REGULARISERS[0], False)
        except np.linalg.LinAlgError:
            return 1.0
        response = max(response, float(np.abs(moved.x - x).max() / np.abs(x).max()))
    return response / PROBE if response > PROBE * HARMLESS else 0.0
