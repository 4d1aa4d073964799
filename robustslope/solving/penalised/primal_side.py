"""An outer step of the method of multipliers, as a function of the coefficients alone.

The shifts are minimised out, and the coefficients' penalty gives way to its Moreau envelope.
The square-root loss is the least of |r|^2 / (2s) + s radius^2 / 2, so there s is one more unknown.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from robustslope.arrays import EPS, Floats
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.subproblem import Iterate, Subproblem

INEXACTNESS = 2.0  # the error left in an outer step, relative to its length
LONGER = 10.0  # this side converges with far longer primal steps than the dual one
ROW_SMOOTHING, COLUMN_SMOOTHING = 0.3, 1.0  # over the dual step


class PrimalState(NamedTuple):
    """The unknowns (b, s), their fit's deviation from y, and what the proximal maps make of them.

    `subgradient` is the gradient of the envelope at b, and a subgradient at `coef`.
    """

    unknowns: Floats
    deviation: Floats
    coef: Floats
    shift: Floats
    subgradient: Floats
    u: Floats


class PrimalSide:
    """Its gradient in b is subgradient(b) - C'u(b) + (b - b0) / step."""

    def __init__(self, problem: Subproblem, centre: Iterate, step: float, dual_step: float) -> None:
        self.problem, self.centre, width = problem, centre, problem.width
        if centre.smoothing:  # sharper kinks than the residual leaves would only cost steps
            dual_step = min(dual_step, 1 / centre.smoothing)
        self._row_smoothing = ROW_SMOOTHING / dual_step
        self._column_smoothing = COLUMN_SMOOTHING / dual_step
        self._widths = self._column_smoothing * problem.unit_steps[:width]
        self._is_squared = isinstance(problem.loss, Squared)
        self._radius = problem.dual_size if self._is_squared else problem.loss.dual_radius
        self._steps = LONGER * step * np.append(problem.unit_steps[:width], self._radius**-2)
        self._subgradient = problem.columns.correlate(centre.u)
        coef, shift = centre.x[:width], centre.x[width:]
        deviation = problem.y - problem.columns.times(coef) + self._row_smoothing * centre.u
        self.start = self._state(np.append(coef, centre.smoothing), deviation, coef, shift)

    def _state(
        self, unknowns: Floats, deviation: Floats, near_coef: Floats, near_shift: Floats
    ) -> PrimalState:
        smoothing = self._row_smoothing + unknowns[-1]
        residual, shift = self.problem.split(deviation, smoothing, near_shift)
        argument = unknowns[:-1] + self._widths * self._subgradient
        coef = self.problem.prox(argument, self._column_smoothing, near_coef)
        subgradient = (argument - coef) / self._widths
        return PrimalState(unknowns, deviation, coef, shift, subgradient, residual / smoothing)

    def gradient(self, state: PrimalState) -> tuple[Floats, bool]:
        u, moved = state.u, state.unknowns - self.start.unknowns
        products = self.problem.columns.correlate(u)
        gradient = np.append(state.subgradient - products, (self._radius**2 - u @ u) / 2)
        gradient += moved / self._steps
        if self._is_squared or (state.unknowns[-1] == 0 and gradient[-1] > 0):
            gradient[-1] = 0
        progress = (moved**2 / self._steps).sum()
        progress += self._row_smoothing * ((u - self.centre.u) ** 2).sum()
        progress += (state.subgradient - self._subgradient) ** 2 @ self._widths
        error = gradient**2 @ self._steps / LONGER
        # u is a difference of the deviation and the shifts, divided by the smoothing.
        noise = self.problem.residual_rounding(self.centre.x)
        noise /= self._row_smoothing + state.unknowns[-1]
        rounding = noise**2 * self._steps[-1] * self._radius**2 / LONGER
        return gradient, error <= INEXACTNESS**2 * progress + rounding

    def direction(self, state: PrimalState, gradient: Floats, damping: float) -> Floats:
        """It stops where s would turn negative."""
        smoothing = state.unknowns[-1]
        hessian = self._loss_hessian(state) / (self._row_smoothing + smoothing)
        self._add_envelope_hessian(hessian, state.coef)
        hessian.flat[:: len(hessian) + 1] += (1 + damping) / self._steps
        direction = -_solve(hessian, gradient) if gradient[-1] else None
        if direction is None or (smoothing == 0 and direction[-1] < 0):
            return np.append(-_solve(hessian[:-1, :-1], gradient[:-1]), 0)
        if direction[-1] < -smoothing:
            direction *= -smoothing / direction[-1]
            direction[-1] = -smoothing
        return direction

    def _loss_hessian(self, state: PrimalState) -> Floats:
        """The Gram matrix of [C u], once the clusters of shifts are projected out."""
        problem, width, u = self.problem, self.problem.width, state.u
        block = problem.blocks[-1]._replace(part=slice(0, u.size))
        members, signs, bounds, singles = Pattern.of(state.shift, [block]).ties()
        entries = signs * problem.norms[width + members]
        entries /= np.sqrt(np.add.reduceat(entries**2, bounds[:-1])).repeat(np.diff(bounds))
        overlap = problem.columns.pooled_rows(members, entries, bounds)
        left = u.copy()
        left[singles] = 0
        means = np.add.reduceat(entries * u[members], bounds[:-1])
        left[members] -= entries * means.repeat(np.diff(bounds))
        hessian = np.empty((width + 1, width + 1))
        hessian[:-1, :-1] = problem.columns.gram_without(singles) - overlap.T @ overlap
        hessian[-1] = hessian[:, -1] = np.append(problem.columns.correlate(left), left @ left)
        return hessian

    def _add_envelope_hessian(self, hessian: Floats, coef: Floats) -> None:
        """The envelope is curved across the zeros and the ties, and flat along the clusters."""
        members, signs, bounds, singles = Pattern.of(coef, self.problem.blocks[:-1]).ties()
        curvatures = np.append(1 / self._widths, 0)
        curvatures[singles] = 0
        hessian.flat[:: len(hessian) + 1] += curvatures
        clusters = np.arange(bounds.size - 1).repeat(np.diff(bounds))
        totals = np.add.reduceat(curvatures[members], bounds[:-1])
        axes = signs * curvatures[members] / np.sqrt(totals[clusters])
        hessian[np.ix_(members, members)] -= np.outer(axes, axes) * (clusters == clusters[:, None])

    def along(
        self, state: PrimalState, direction: Floats
    ) -> Callable[[float], tuple[PrimalState, float]]:
        change = self.problem.columns.times(direction[:-1])
        curvature = (direction**2 / self._steps).sum()

        def at(size: float) -> tuple[PrimalState, float]:
            unknowns, deviation = state.unknowns + size * direction, state.deviation - size * change
            new = self._state(unknowns, deviation, state.coef, state.shift)
            rise = (new.subgradient - state.subgradient) @ direction[:-1] + size * curvature
            rise -= (new.u - state.u) @ (change + direction[-1] / 2 * (new.u + state.u))
            return new, float(rise)

        return at

    def iterate(self, state: PrimalState) -> Iterate:
        return Iterate(np.append(state.coef, state.shift), state.u, float(state.unknowns[-1]))


def _solve(hessian: Floats, right: Floats) -> Floats:
    """By Cholesky, with as much ridge as rounding error calls for."""
    if right.size == 0:
        return right
    for ridge in EPS * 1e3 ** np.arange(1, 7):
        ridged = hessian.copy()
        ridged.flat[:: right.size + 1] += ridge * np.abs(hessian.diagonal())
        _, solution, failed = lapack.dposv(ridged.T, right, lower=True, overwrite_a=True)
        if not failed:
            return np.asarray(solution)
    return np.zeros(right.size)
