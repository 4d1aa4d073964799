"""The best intercept and shifts for thousands of error vectors at once.

At an intercept c and a softness s, the best shifts are a proximal map. With its pattern held, c and
s have closed forms, and so a few rounds settle all three. What does not settle is solved alone.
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
    softness = np.full(count, float(n)) if is_squared else 2 * n * spread
    w = np.ones(n) if problem.sample_weight is None else problem.sample_weight
    if not is_squared and w.max() * weights @ weights <= 0.5 / n:  # shifts cost less than the loss
        level = _sorted_median(errors, w, weights) if is_free else level
        return level, errors - level[:, None]
    reach, last = spread.copy(), np.zeros(count)
    for _ in range(ROUNDS if problem.sample_weight is None or not np.ptp(weights) else 0):
        if rows.size == 0:
            break
        left, s = errors[rows] - level[rows, None], softness[rows]
        shifts[rows], slopes, ones = _prox_rows(left, s, weights)
        unexplained = left - shifts[rows] - s[:, None] * slopes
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
        rows = rows[is_moving]
        level[rows] += step[is_moving]
        softness[rows] = new[is_moving]
    for row in rows:
        level[row], shifts[row] = _solved(problem, errors[row], is_free)
    return level, shifts


def _prox_rows(v: Floats, steps: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's prox, each entry's signed mean weight, and what the clusters leave of ones."""
    order = np.argsort(-np.abs(v), axis=1) + v.shape[1] * np.arange(len(v))[:, None]
    ranked = v.ravel()[order]
    signs, excess = np.sign(ranked).ravel(), np.abs(ranked) - steps[:, None] * weights
    # Each row is put below the one before, so that one call pools them all.
    units = np.abs(excess).max(axis=1, keepdims=True, initial=1e-300)
    stairs = excess / units - 3 * np.arange(len(v))[:, None]
    edges = isotonic_regression(stairs.ravel(), increasing=False).blocks
    counts = np.diff(edges)
    sizes = np.add.reduceat(excess.ravel(), edges[:-1]) / counts

    def by_entry(sums: Floats) -> Floats:
        values = np.empty(v.size)
        values[order.ravel()] = signs * np.repeat(sums * (sizes > 0) / counts, counts)
        return values.reshape(v.shape)

    slopes = by_entry(np.add.reduceat(np.tile(weights, len(v)), edges[:-1]))
    return by_entry(sizes * counts), slopes, 1 - by_entry(np.add.reduceat(signs, edges[:-1]))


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
