"""The arithmetic behind `robustslope.norms`, without its checks, for inner loops."""

import numpy as np
from scipy.optimize import isotonic_regression

from robustslope.arrays import Floats


def sorted_l1(v: Floats, weights: Floats) -> float:
    magnitudes = np.abs(v)
    magnitudes = np.sort(magnitudes[magnitudes != 0])[::-1]
    return float(magnitudes @ weights[: magnitudes.size])


def dual_sorted_l1(v: Floats, weights: Floats) -> float:
    magnitudes = np.abs(v)
    largest = float(magnitudes.max(initial=0))
    if largest == 0 or weights[0] == 0:
        return 0.0 if largest == 0 else np.inf
    if weights[0] == weights[-1]:
        return largest / float(weights[0])
    # An entry below the last weight times the first ratio cannot raise the maximum.
    magnitudes = np.sort(magnitudes[~(magnitudes < largest * (weights[-1] / weights[0]))])[::-1]
    weights = weights[: magnitudes.size]
    # Summing differences keeps the rounding error small where the ratio is near 1.
    excess, total = np.cumsum(magnitudes - weights), np.cumsum(weights)
    ratio = 1 + float((excess / total).max())
    return ratio if ratio > 0.5 else float((np.cumsum(magnitudes) / total).max())


def soft_threshold(v: Floats, thresholds: Floats) -> Floats:
    """Each entry moved towards zero by its own threshold."""
    return v - np.minimum(np.maximum(v, -thresholds), thresholds)


def prox_sorted_l1(v: Floats, weights: Floats) -> Floats:
    """Subtract the weights by rank, then pool and clip."""
    if weights[0] == weights[-1]:
        return soft_threshold(v, weights)
    magnitudes = np.abs(v)
    order = (magnitudes > weights[-1]).nonzero()[0]
    order = order[(-magnitudes[order]).argsort()]
    x = np.zeros(v.size)
    if order.size:
        pooled = isotonic_regression(magnitudes[order] - weights[: order.size], increasing=False).x
        x[order] = np.copysign(np.maximum(pooled, 0), v[order]) + 0.0
    return x
