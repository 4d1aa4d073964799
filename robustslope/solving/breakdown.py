"""Notice when gross outliers have used up what a robust problem's weights can absorb."""

import numpy as np

from robustslope.arrays import Floats, length, median, median_scale
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem

GROSS = 6  # robust standard deviations


def breakdown_notes(problem: PenalisedProblem, residual: Floats, shift: Floats) -> tuple[str, ...]:
    """A note if the gross rows use up the capacity or inflate the noise level."""
    if problem.mu is None or not isinstance(problem.loss, SquareRoot):
        return ()
    data, capacity = problem.data, problem.outlier_capacity
    y, residual, shift = (values[data.counted] for values in (data.y, residual, shift))
    noise = length(residual) / y.size**0.5
    # A fit that the outliers have dragged away hides them, but they still show in y itself.
    for values, limit, inflation in [(residual + shift, capacity, 3), (y, y.size, 1.5)]:
        deviation = np.abs(values - median(values))
        scale = max(median_scale(deviation), 1e-9 * data.y_typical)
        gross = int(np.count_nonzero(deviation > GROSS * scale))
        if gross and (gross >= limit or noise > inflation * scale):
            return (
                f"{gross} rows are gross outliers, and they use up what these weights can absorb "
                f"(at most {capacity}). This is the exact optimum but a poor estimate: lower mu, "
                "or use robustslope.fit.",
            )
    return ()
