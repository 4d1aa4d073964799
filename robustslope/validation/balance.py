"""The multiples of lam and mu that balance a candidate's residual, found without a solver.

At an optimum the dual point u = r / softness has u'X b = J_lam(b). The best shifts for b are a
proximal map with some step, the knee. Each knee gives a residual, and so one multiple of lam and
one of mu: a search over both is a search over one number.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from robustslope.arrays import Floats, length
from robustslope.kernels import dual_sorted_l1, prox_sorted_l1, sorted_l1
from robustslope.problems.penalised import PenalisedProblem
from robustslope.validation.penalised_errors import narrowed

KNEES = 48  # on the grid that brackets the roots
SPAN = 1e4  # knees and outliers are kept within this factor of the median error


class Balance(NamedTuple):
    """The multiples of lam and mu that go with one residual."""

    lam: float
    mu: float
    residual: Floats


@dataclass(frozen=True, eq=False)
class Balances:
    """The balances of coefficients `b`, which are on the design's scale."""

    problem: PenalisedProblem
    b: Floats

    def where(self, condition: Callable[[Balance], float]) -> Iterator[Balance]:
        """Those at which `condition` is zero. Without shifts there is only one."""
        if self.problem.mu is None or not self._grid:
            yield self._of(self.centred_errors, 0.0)
            return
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
        yield self._grid[knees[-1]]  # no row is shifted, whatever larger multiple mu has

    def correlations(self, residual: Floats) -> Floats:
        """X'u for the dual point u of a residual."""
        softness = self.problem.loss.softness(length(residual)) or np.inf
        return self.problem.data.design.correlate(residual / softness)

    def defect(self, balance: Balance) -> float:
        """By what share the dual point breaks the constraint of its own multiple of lam."""
        needed = dual_sorted_l1(self.correlations(balance.residual), self.problem.lam)
        return (needed - balance.lam) / max(needed, 1e-6)

    @cached_property
    def centred_errors(self) -> Floats:
        """y - X b, less its mean if there is an intercept."""
        return self._errors - self._errors.mean() if self.problem.data.intercept else self._errors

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
    def _grid(self) -> dict[float, Balance]:
        weights = self.problem.shift_weights
        if weights is None or weights[0] == 0 or not self.centred_errors.any():
            return {}
        largest = 2 * dual_sorted_l1(self.centred_errors, weights)
        smallest = float(np.median(np.abs(self._errors))) / weights[0] or largest
        return {k: self._at(k) for k in np.geomspace(smallest / SPAN, largest, KNEES)}

    def _at(self, knee: float) -> Balance:
        errors, weights = self._errors, self.problem.shift_weights
        assert weights is not None

        def residual(level: float) -> Floats:
            return errors - level - prox_sorted_l1(errors - level, knee * weights)

        level, precision = 0.0, 1e-10 * knee * weights[0]
        if self.problem.data.intercept:
            level = brentq(
                lambda c: residual(c).sum(), errors.min(), errors.max(), xtol=precision, disp=False
            )
        return self._of(residual(level), knee)

    def _of(self, residual: Floats, knee: float) -> Balance:
        softness, lam = self.problem.loss.softness(length(residual)) or np.inf, self.problem.lam
        if self.b.any():
            multiple = float(residual @ self._fitted) / softness / sorted_l1(self.b, lam)
        else:  # the least multiple at which the coefficients vanish
            multiple = dual_sorted_l1(self.correlations(residual), lam)
        return Balance(max(multiple, 0.0), knee / softness, residual)
