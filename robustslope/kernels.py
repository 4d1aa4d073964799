"""The arithmetic behind `robustslope.norms`, without its checks, for inner loops."""

import numpy as np
from scipy.optimize import isotonic_regression

from robustslope.arrays import EPS, Floats

MOST_REORDERINGS = 200  # a guard against cycles of rounding error; a handful is usual
MANY_ENTRIES = 1000  # so many have always moved far from the order of a point nearby
JUMPS = range(2, 18, 2)  # the reorderings that move entries far, which need not be descents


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
    magnitudes, weights = magnitudes[: weights.size], weights[: magnitudes.size]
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


def prox_with_steps(
    v: Floats, weights: Floats, steps: Floats, near: Floats | None = None, exact: bool = True
) -> Floats:
    """argmin_x sum((x - v)^2 / (2 steps)) + J(x): the proximal map with a step for each entry.

    In a given order this is a weighted isotonic regression. Sorting each of its ties by the
    subgradient lowers the objective, until the order is right. A point `near` the answer helps.
    Unless `exact`, one reordering from that point has to do.
    """
    if weights[0] == weights[-1]:
        return soft_threshold(v, steps * weights[0])
    x, magnitudes = np.zeros(v.size), np.abs(v)
    order = (magnitudes > steps * weights[-1]).nonzero()[0]
    if order.size == 0:
        return x
    weights, ends = weights[: order.size], None
    values = np.maximum(magnitudes - steps * weights[0], 0) if near is None else np.abs(near)
    values = values[order]
    if jumps_first := near is not None and order.size > MANY_ENTRIES:
        values = np.sort(values)[::-1]
    for count in range(2 * jumps_first, MOST_REORDERINGS):
        if count in JUMPS and order.size > 1:
            order = order[_best_ranks(magnitudes[order], steps[order], values, weights).argsort()]
            ends = None
        else:
            order = order[np.lexsort(((values - magnitudes[order]) / steps[order], -values))]
        own = steps[order]
        fit = isotonic_regression(
            magnitudes[order] - own * weights, weights=1 / own, increasing=False
        )
        values = np.maximum(fit.x, 0)
        previous, ends = ends, (values > np.append(values[1:], 0)).nonzero()[0].tobytes()
        if ends == previous or not exact:
            break
    x[order] = np.copysign(values, v[order]) + 0.0
    return x


def _best_ranks(magnitudes: Floats, steps: Floats, values: Floats, weights: Floats) -> Floats:
    """The fractional rank k that each entry would take alone: values[k] + step weights[k] = |v|."""
    count = values.size
    ranks, stride = np.zeros(count, np.intp), 1 << (count - 1).bit_length()
    while stride := stride // 2:  # a bisection for all entries at once
        reach = weights[stride:].take(ranks, mode="clip") * steps
        reach += values[stride:].take(ranks, mode="clip")
        ranks += stride * (reach > magnitudes)
    ranks = np.minimum(ranks, count - 2)
    above = values[ranks] + steps * weights[ranks]
    drop = above - values[ranks + 1] - steps * weights[ranks + 1]
    return ranks + (above - magnitudes) / np.maximum(drop, EPS * magnitudes)
