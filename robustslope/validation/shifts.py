"""The best intercept and shifts for thousands of error vectors at once.

At an intercept c and a smoothing s, a proximal step gives the shifts' pattern. With that held, the
shifts, c and s have closed forms, and so a few rounds settle them. What does not is solved alone.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from robustslope.arrays import Floats
from robustslope.errors import NotCertifiedError
from robustslope.problems.losses import Squared
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.completion import completed

ROUNDS = 80
BISECTIONS = 56
SHRINK = 0.1  # the most by which s falls in one round, as it does all the way to a zero residual
SETTLED = 1e-14  # a change of c and s, relative to the errors


def best_shifts(problem: PenalisedProblem, errors: Floats, is_free: bool) -> tuple[Floats, Floats]:
    """An intercept (zero unless `is_free`) and shifts for each row of `errors`."""
    weights, (count, n) = problem.shift_weights, errors.shape
    assert weights is not None
    level = np.median(errors, axis=1) if is_free else np.zeros(count)
    shifts, rows = np.zeros(errors.shape), np.flatnonzero(errors.any(axis=1))
    is_squared = isinstance(problem.loss, Squared)
    spread = np.median(np.abs(errors - level[:, None])[:, problem.data.counted], axis=1)
    smoothing = np.full(count, float(n)) if is_squared else 2 * n * spread
    w = np.ones(n) if problem.sample_weight is None else problem.sample_weight
    if not is_squared and w.max() * weights @ weights <= 0.5 / n:  # shifts cost less than the loss
        level = _sorted_median(errors, w, weights) if is_free else level
        return level, errors - level[:, None]
    reach, last = spread.copy(), np.zeros(count)
    inverse = np.divide(1, w, out=np.zeros(n), where=w > 0)
    shifts[:] = errors - level[:, None]
    for _ in range(ROUNDS):
        if rows.size == 0:
            break
        left, s, old = (errors[rows] - level[rows, None]) * (w > 0), smoothing[rows], shifts[rows]
        clusters = _Clusters(w * old + left - old * (w > 0), s, weights, inverse)
        shifts[rows] = clusters.means(left) - s[:, None] * (slopes := clusters.slopes())
        unexplained = left - shifts[rows] - s[:, None] * slopes
        ones = (w > 0) - clusters.means(np.ones(left.shape))
        curvature = ones @ w
        # The step of c is offset + drift * s. Where no row is left to feel c, it is a long one.
        offset, drift = (is_free * (x @ w) / curvature.clip(1e-6) for x in (unexplained, slopes))
        new = s
        if not is_squared:
            room = 0.5 / n - (slopes - drift[:, None] * ones) ** 2 @ w
            with np.errstate(divide="ignore", invalid="ignore"):
                new = np.sqrt((unexplained - offset[:, None] * ones) ** 2 @ w / room.clip(0))
            is_blind = is_free & (curvature < 1e-6)
            new = np.nan_to_num(new, nan=np.inf).clip(s * np.where(is_blind, 1, SHRINK), 2 * s)
        step = offset + drift * new
        reach[rows] *= np.where(step * last[rows] < 0, 0.5, 1)
        last[rows] = step = step.clip(-reach[rows], reach[rows])
        small = SETTLED * spread[rows]
        is_moving = (np.abs(step) >= small) | (np.abs(new - s) >= n * small)
        is_moving |= np.abs(clusters.prox - w * shifts[rows]).max(axis=1) >= 1e3 * small
        shifts[rows] -= step[:, None] * (1 - ones) + (new - s)[:, None] * slopes
        level[rows] += step
        smoothing[rows] = new
        rows = rows[is_moving]
    for row in rows:
        level[row], shifts[row] = _solved(problem, errors[row], is_free)
    return level, shifts


class _Clusters:
    """The prox of each row of v, and the shifts whose w * shift has its pattern."""

    def __init__(self, v: Floats, steps: Floats, weights: Floats, inverse: Floats) -> None:
        count, n = self._shape = v.shape
        order = np.argsort(-np.abs(v), axis=1)
        self._order = (order + n * np.arange(count)[:, None]).ravel()
        ranked = v.ravel()[self._order]
        self._signs, self._weights = np.sign(ranked), np.tile(weights, count)
        excess = np.abs(ranked).reshape(v.shape) - steps[:, None] * weights
        # Each row is put below the one before, so that one call pools them all.
        units = np.abs(excess).max(axis=1, keepdims=True, initial=1e-300)
        stairs = excess / units - 3 * np.arange(count)[:, None]
        self._edges = isotonic_regression(stairs.ravel(), increasing=False).blocks
        sizes = self._sums(excess.ravel()) / np.diff(self._edges)
        self.prox = self._by_entry(sizes.clip(0))
        self._inverse = inverse
        self._share = (sizes > 0) / self._sums(inverse[order].ravel()).clip(1e-300)

    def means(self, values: Floats) -> Floats:
        """The shifts with this pattern that are nearest to `values`."""
        sums = self._sums(self._signs * values.ravel()[self._order])
        return self._by_entry(sums * self._share) * self._inverse

    def slopes(self) -> Floats:
        """How fast the penalty draws each shift towards zero as the smoothing grows."""
        return self._by_entry(self._sums(self._weights) * self._share) * self._inverse

    def _sums(self, ranked: Floats) -> Floats:
        return np.add.reduceat(ranked, self._edges[:-1])

    def _by_entry(self, by_cluster: Floats) -> Floats:
        values = np.empty(self._order.size)
        values[self._order] = self._signs * np.repeat(by_cluster, np.diff(self._edges))
        return values.reshape(self._shape)


def _sorted_median(errors: Floats, w: Floats, weights: Floats) -> Floats:
    """For each row, the c that minimises J(w * (errors - c)), by bisection on its slope."""
    low, high = errors.min(axis=1), errors.max(axis=1)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        left = w * (errors - middle[:, None])
        ranked = np.take_along_axis(w * np.sign(left), np.argsort(-np.abs(left), axis=1), axis=1)
        is_above = ranked @ weights > 0
        low, high = np.where(is_above, middle, low), np.where(is_above, high, middle)
    return (low + high) / 2


def _solved(problem: PenalisedProblem, errors: Floats, is_free: bool) -> tuple[float, Floats]:
    try:
        best = completed(problem, errors, None if is_free else 0.0)
    except NotCertifiedError as error:
        best = error.best  # any shifts at all bound the answer's objective from above
    return best.intercept, best.shift
