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

ROUNDS = 30
SETTLED = 1e-11  # a relative change of c and s; the objective then errs by its square


def best_shifts(problem: PenalisedProblem, errors: Floats, is_free: bool) -> tuple[Floats, Floats]:
    """An intercept (zero unless `is_free`) and shifts for each row of `errors`."""
    weights, (count, n) = problem.shift_weights, errors.shape
    assert weights is not None
    level = np.median(errors, axis=1) if is_free else np.zeros(count)
    shifts, rows = np.zeros(errors.shape), np.flatnonzero(errors.any(axis=1))
    is_squared = isinstance(problem.loss, Squared)
    spread = np.median(np.abs(errors - level[:, None]), axis=1)
    softness = np.full(count, float(n)) if is_squared else 2 * n * spread
    for _ in range(ROUNDS if problem.sample_weight is None else 0):
        if rows.size == 0:
            break
        left, s = errors[rows] - level[rows, None], softness[rows]
        shifts[rows], slopes, ones = _prox_rows(left, s, weights)
        unexplained = left - shifts[rows] - s[:, None] * slopes
        with np.errstate(divide="ignore", invalid="ignore"):
            step = (unexplained.sum(axis=1) + s * slopes.sum(axis=1)) / ones.sum(axis=1).clip(0.5)
            step = step.clip(-spread[rows], spread[rows]) * is_free
            room = (0.5 / n - _squares(slopes)).clip(0)
            growth = np.sqrt(_squares(unexplained - step[:, None] * ones) / room) / s
        growth = np.ones(rows.size) if is_squared else np.nan_to_num(growth, nan=2).clip(0.25, 2)
        is_moving = (np.abs(step) >= SETTLED * spread[rows]) | (np.abs(growth - 1) >= SETTLED)
        rows = rows[is_moving]
        level[rows] += step[is_moving]
        softness[rows] *= growth[is_moving]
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


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _solved(problem: PenalisedProblem, errors: Floats, is_free: bool) -> tuple[float, Floats]:
    try:
        best = completed(problem, errors, None if is_free else 0.0)
    except NotCertifiedError as error:
        best = error.best  # any shifts at all bound the answer's objective from above
    return best.intercept, best.shift
