"""The Lasso level that Mallows' Cp chooses, over the whole path and not a grid."""

from collections.abc import Iterator

import numpy as np

from robustslope.arrays import Floats

CLEARANCE = 1e-7  # relative distance from a knot, at which its support is beyond doubt


def mallows_level(X: Floats, y: Floats, sigma: float) -> float:
    """The `lam` that minimises |r|^2 / sigma^2 + 2 (number of non-zero coefficients).

    Between two knots of the path the support is fixed and |r| falls, so only knots can win.
    """
    _, level = min((rss / sigma**2 + 2 * size, level) for level, rss, size in _knots(X, y))
    return level * (1 + CLEARANCE)


def _knots(X: Floats, y: Floats) -> Iterator[tuple[float, float, int]]:
    """Each level at which the support changes, with |r|^2 and the support's size just above it.

    The columns must be in general position, as random ones are.
    """
    n, p = X.shape
    signs, level = np.zeros(p), np.inf
    while True:
        # On a fixed support, the coefficients are start - level * step.
        support = np.flatnonzero(signs)
        A = X[:, support]
        start, step = np.linalg.solve(A.T @ A, np.column_stack([A.T @ y, n * signs[support]])).T
        residual, growth = y - A @ start, A @ step
        offset, slope = X.T @ residual / n, X.T @ growth / n

        # A column enters when |offset + level * slope| = level, and leaves when it reaches zero.
        events = np.zeros(p)
        if support.size < n:
            free = signs == 0
            events[free] = np.abs(offset[free]) / (1 - np.sign(offset[free]) * slope[free])
        shrinking = signs[support] * step < 0
        events[support[shrinking]] = start[shrinking] / step[shrinking]
        column = int(events.argmax())
        if not 0 < events[column] < level:
            return
        level = float(events[column])
        yield level, float(np.sum((residual + level * growth) ** 2)), support.size
        signs[column] = 0 if signs[column] else np.sign(offset[column])
