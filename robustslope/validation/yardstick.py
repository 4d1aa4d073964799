"""The sizes against which errors are measured, read off the certified solution.

The objective will not do alone: one outlier or one large coefficient can dominate it, and it can
be zero. Each size here changes with the units as the errors that it measures do.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.problems.design import Design
from robustslope.solving.solution import Solution

ROUNDING = 8 * EPS  # the relative error that any solver is granted
CLEAR = 1000  # rounding errors; what is smaller may be a zero
DOMINANT = 1000  # an objective counts for at most this many times the cost of a typical error


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What counts as large, and what as rounding error.

    Attributes:
        fit: The length of a typical change of the fitted values: that of the noise, but no more
            than the largest column's contribution. Without noise, the smallest contribution.
        fit_rounding: The length of the rounding error in the fitted values.
        typical: For each coefficient, the change that moves the fit by `fit`, but no more than
            the largest coefficient.
        coef: For each coefficient, the larger of its own size and `typical`.
        coef_rounding: For each coefficient, the change that moves the fit by `fit_rounding`.
    """

    fit: float
    fit_rounding: float
    typical: Floats
    coef: Floats
    coef_rounding: Floats

    @classmethod
    def of(cls, reference: Solution[Any]) -> "Yardstick":
        data, sizes = reference.problem.data, np.abs(reference.coef)
        root = data.y.size**0.5
        terms = Design.plain(data.X).column_norms @ sizes + root * abs(reference.intercept)
        rounding = ROUNDING * (float(terms) + length(reference.residual))
        norms = data.design.column_norms * data.scale
        parts = (norms * sizes)[norms * sizes > CLEAR * rounding]
        noise = root * float(np.median(np.abs(reference.residual + reference.shift)))
        if noise > CLEAR * rounding:
            fit = min(noise, parts.max()) if parts.size else noise
        else:
            fit = parts.min() if parts.size else _smallest_signal(reference)
        reach = 1 / np.where(norms > 0, norms, norms.max() or 1.0)
        typical = fit * reach
        if parts.size:
            largest = (sizes * data.scale).max() / data.scale
            typical = np.minimum(typical, largest)
            reach = typical / fit
        return cls(float(fit), rounding, typical, np.maximum(sizes, typical), rounding * reach)

    def relative_fit(self, error: float) -> float:
        """The length of an error in the fitted values, beyond rounding, over `fit`."""
        return relative(error - self.fit_rounding, self.fit)

    def relative_coef(self, errors: Floats) -> float:
        """The worst error of a coefficient, beyond rounding, over that coefficient's size."""
        return relative(np.abs(errors) - self.coef_rounding, self.coef)


def relative(errors: Floats | float, sizes: Floats | float) -> float:
    """The largest ratio, or zero. A positive error against a size of zero is infinite."""
    errors, sizes = np.broadcast_arrays(errors, sizes)
    with np.errstate(divide="ignore", over="ignore"):
        return float((errors[errors > 0] / sizes[errors > 0]).max(initial=0))


def _smallest_signal(reference: Solution[Any]) -> float:
    """A size for a solution without noise or coefficients. It is zero only if y is."""
    y = np.abs(reference.problem.y)
    return float(y[y > 0].min()) if y.any() else 0.0
