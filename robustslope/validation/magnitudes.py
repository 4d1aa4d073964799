"""The sizes against which errors are measured, read off the certified solution.

The objective will not do alone: one outlier or one large coefficient can dominate it, and it can
be zero. Each size here changes with the units as the errors that it measures do.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.rounding import allowance
from robustslope.problems.design import Design
from robustslope.solving.solution import Solution

CLEAR = 1000  # rounding errors; what is smaller may be a zero
DOMINANT = 1000  # a term counts for at most this many times a typical one


@dataclass(frozen=True, eq=False)
class Magnitudes:
    """What counts as large, and what as rounding error.

    Attributes:
        fit: The length of a typical change of the fitted values: that of the noise, but no more
            than the largest column's contribution. Without noise, the smallest contribution.
        fit_rounding: The length of the rounding error in the fitted values. A huge term adds
            nothing to it, and so excuses no error in the others.
        sum_rounding: The same with every term, for what cannot be measured as a difference.
        typical: For each coefficient, the change that moves the fit by `fit`, but no more than
            the largest coefficient.
        coef: For each coefficient, the larger of its own size and `typical`.
        coef_rounding: For each coefficient, its own rounding error and the change that moves the
            fit by `fit_rounding`.
    """

    fit: float
    fit_rounding: float
    sum_rounding: float
    typical: Floats
    coef: Floats
    coef_rounding: Floats

    @classmethod
    def of(cls, reference: Solution[Any]) -> "Magnitudes":
        data, sizes = reference.problem.data, np.abs(reference.coef)
        root, norms = data.y.size**0.5, data.design.column_norms * data.scale
        errors = np.abs(reference.residual + reference.shift)[data.counted]
        noise, parts = root * float(np.median(errors)), (norms * sizes)[norms * sizes > 0]
        terms = np.append(
            Design.plain(data.X, data.weights).column_norms * sizes,
            [root * abs(reference.intercept), data.length(reference.residual)],
        )
        rounding = allowance(float(np.minimum(terms, _largest_term(reference, noise, parts)).sum()))
        parts = parts[parts > CLEAR * rounding]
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
        coef_rounding = rounding * reach + allowance(sizes)
        whole = allowance(float(terms.sum()))
        return cls(float(fit), rounding, whole, typical, np.maximum(sizes, typical), coef_rounding)

    def relative_fit(self, error: Any) -> Any:
        """The length of an error in the fitted values, beyond rounding, over `fit`."""
        return relative(error - self.fit_rounding, self.fit)

    def relative_coef(self, errors: Floats) -> Any:
        """The worst error of a coefficient, beyond rounding, over that coefficient's size."""
        return worst(np.abs(errors) - self.coef_rounding, self.coef)


def relative(errors: Any, sizes: Any) -> Any:
    """Each ratio, or zero. A positive error against a size of zero is infinite."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        return np.where(errors > 0, np.divide(errors, sizes), 0.0)


def worst(errors: Floats, sizes: Floats | float) -> Any:
    """The largest relative error in each row."""
    return relative(errors, sizes).max(axis=-1, initial=0)


def _largest_term(reference: Solution[Any], noise: float, parts: Floats) -> float:
    """The most that one term counts for.

    A residual that a penalty or a bound holds open is no rounding error, however small beside y.
    """
    problem, data = reference.problem, reference.problem.data
    if np.any(getattr(problem, "lam", 0)):
        smoothing = problem.loss.smoothing(data.length(reference.residual))
        weighted = reference.residual * (1 if data.weights is None else data.weights)
        is_open = np.abs(weighted - smoothing * reference.dual).sum() < np.abs(weighted).sum() / 2
        usual = noise if is_open and noise else float(np.median(parts)) if parts.size else 0.0
    elif getattr(problem, "eps", 0) > 0:
        usual = noise
    else:
        rows = abs(data.X) @ np.abs(reference.coef) + abs(reference.intercept)
        usual = data.y.size**0.5 * float(np.median(rows[data.counted]))
    return DOMINANT**2 * usual or np.inf


def _smallest_signal(reference: Solution[Any]) -> float:
    """A size for a solution without noise or coefficients. It is zero only if y is."""
    y = np.abs(reference.problem.y[reference.problem.data.counted])
    return float(y[y > 0].min()) if y.any() else 0.0
