"""Cheap proximal gradient steps, which guess the signs, ties and order."""

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.norms import prox_sorted_l1
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.settings import Settings


def proximal_steps(
    program: Restricted, start: Point, tol: float, budget: int, floor: float, settings: Settings
) -> tuple[Point, bool]:
    """Accelerated steps on the coefficients, with the shifts minimised out at each one.

    The softness follows the residual but stays above `floor`. Returns the last point, and whether
    its relative step fell below `tol` within `budget` steps.
    """
    size, softness = program.first_shift, max(start.softness, floor)
    steps, curvature = program.unit_steps[:size], 1.0
    x = ahead = start.x[:size]
    fitted = fitted_ahead = program.times(x)
    age, converged = 0, False
    while budget > 0 and not converged and not settings.expired:
        residual, _ = _split(program, program.y - fitted_ahead, softness)
        previous, softness = softness, max(program.loss.softness(length(residual)), floor)
        descent = program.correlate(residual)[:size] * steps
        while True:
            new = program.prox(ahead + descent / curvature, steps * (softness / curvature))
            move = new - ahead
            new_fitted = program.times(new)
            moved, change = float(move @ (move / steps)), new_fitted - fitted_ahead
            budget -= 1
            if change @ change <= curvature * moved or moved == 0 or budget <= 0:
                break
            curvature = max(1.5 * curvature, float(change @ change) / moved)
        scale = float(descent @ (descent / steps)) + float(residual @ residual) / residual.size
        converged = curvature**2 * moved <= tol**2 * scale
        converged &= abs(softness - previous) <= tol * softness
        age = 0 if move @ ((new - x) / steps) < 0 else age + 1
        momentum = age / (age + 3)
        ahead = new + momentum * (new - x)
        fitted_ahead = new_fitted + momentum * (new_fitted - fitted)
        x, fitted = new, new_fitted
        curvature *= 0.95
    residual, shift = _split(program, program.y - fitted, softness)
    return Point(np.concatenate([x, shift]), residual / softness, softness), converged


def _split(program: Restricted, deviation: Floats, softness: float) -> tuple[Floats, Floats]:
    """The best division of y - X b into a residual and shifts."""
    if program.shift_weights is None:
        return deviation, np.empty(0)
    shift = prox_sorted_l1(deviation, softness * program.shift_weights)
    return deviation - shift, shift
