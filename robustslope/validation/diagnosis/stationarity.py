"""The multiples of lam and mu at which an answer is stationary, found without a solver.

At an optimum the dual point u = r / smoothing has u'X b = J_lam(b). The best shifts for b are a
proximal map with some step, the knee. Each knee gives a residual, and so one multiple of lam and
one of mu: a search over both is a search over one number.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from robustslope.arrays import Floats
from robustslope.kernels import dual_sorted_l1, prox_sorted_l1
from robustslope.problems.penalised import PenalisedProblem
from robustslope.validation.penalised_errors import narrowed

KNEES = 48  # on the grid that brackets the roots
SPAN = 1e4  # knees and outliers are kept within this factor of the median error


class Multipliers(NamedTuple):
    """The multiples of lam and mu that go with one residual."""

    lam: float
    mu: float
    residual: Floats


@dataclass(frozen=True, eq=False)
class Stationarity:
    """The multipliers that go with coefficients `b`, which are on the design's scale."""

    problem: PenalisedProblem
    b: Floats

    def where(self, condition: Callable[[Multipliers], float]) -> Iterator[Multipliers]:
        """Those with shifts at which `condition` is zero."""
        knees, values = list(self._grid), [condition(each) for each in self._grid.values()]
        for i in np.flatnonzero(np.diff(np.sign(values))):
            knee = brentq(
                lambda k: condition(self._at(k)),
                knees[i],
                knees[i + 1],
                xtol=1e-300,
                rtol=1e-12,
                disp=False,
            )
            yield self._at(knee)

    @property
    def unshifted(self) -> Multipliers:
        """Those at which no row is shifted, as at any larger multiple of mu."""
        return self._of(self.centred_errors, 0.0)

    def defect(self, multipliers: Multipliers) -> float:
        """By what share the dual point breaks the constraint of its own multiple of lam."""
        needed = self._least_multiple(multipliers.residual)
        return (needed - multipliers.lam) / max(needed, 1e-6)

    @cached_property
    def centred_errors(self) -> Floats:
        """y - X b, less its mean if there is an intercept."""
        data = self.problem.data
        return self._errors - data.intercept * data.average(self._errors)

    @cached_property
    def _fitted(self) -> Floats:
        return self.problem.data.design.times(self.b)

    @cached_property
    def _errors(self) -> Floats:
        problem = self.problem
        errors = problem.y - (np.median(problem.y) if problem.data.intercept else 0) - self._fitted
        if problem.mu is None:
            return errors
        errors = errors - np.median(errors) if problem.data.intercept else errors
        return narrowed(errors, SPAN * float(np.median(np.abs(errors))) or np.inf)

    @cached_property
    def _grid(self) -> dict[float, Multipliers]:
        weights = self.problem.shift_weights
        if weights is None or weights[0] == 0 or not self.centred_errors.any():
            return {}
        largest = 2 * dual_sorted_l1(self.centred_errors, weights)
        smallest = float(np.median(np.abs(self._errors))) / weights[0] or largest
        return {k: self._at(k) for k in np.geomspace(smallest / SPAN, largest, KNEES)}

    def _at(self, knee: float) -> Multipliers:
        errors, weights = self._errors, self.problem.shift_weights
        assert weights is not None

        def residual(level: float) -> Floats:
            return errors - level - prox_sorted_l1(errors - level, knee * weights)

        level, precision = 0.0, 1e-10 * knee * weights[0]
        if self.problem.data.intercept:
            level = brentq(
                lambda c: self.problem.data.average(residual(c)),
                errors.min(),
                errors.max(),
                xtol=precision,
                disp=False,
            )
        return self._of(residual(level), knee)

    def _of(self, residual: Floats, knee: float) -> Multipliers:
        problem = self.problem
        if penalty := problem.penalty(self.b / problem.data.scale, np.zeros(residual.size)):
            multiple = float(self._dual(residual) @ self._fitted) / penalty
        else:
            multiple = self._least_multiple(residual)
        return Multipliers(max(multiple, 0.0), knee / self._smoothing(residual), residual)

    def _smoothing(self, residual: Floats) -> float:
        return self.problem.loss.smoothing(self.problem.data.length(residual)) or np.inf

    def _dual(self, residual: Floats) -> Floats:
        weights = self.problem.data.weights
        return (1 if weights is None else weights) * residual / self._smoothing(residual)

    def _least_multiple(self, residual: Floats) -> float:
        """The least multiple of lam for which the residual's dual point is feasible."""
        products = self.problem.data.design.correlate(self._dual(residual))
        if (factor := self.problem.penalty_factor) is not None:
            products = products / np.where(factor > 0, factor, np.inf)
        if self.problem.nonnegative:
            products = np.maximum(products, 0)
        return dual_sorted_l1(products, self.problem.lam)
