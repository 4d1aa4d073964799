"""Whether a vector is a subgradient of the sorted-l1 norm, entry by entry.

The test reads the signs, ties and order of a point and never its size, so that a huge entry
cannot hide an error in a small one.
"""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.certificates.rounding import allowance
from robustslope.kernels import dual_sorted_l1


class Block(NamedTuple):
    """The unknowns of one sorted-l1 norm, with the products of their columns and a dual point.

    `rounding` is the error granted to each product. On the orthant the unknowns are `nonnegative`.
    """

    x: Floats
    products: Floats
    weights: Floats
    rounding: Floats | float = 0.0
    nonnegative: bool = False

    @property
    def sizes(self) -> Floats:
        """What the dual norm is taken of."""
        sizes = self.products if self.nonnegative else np.abs(self.products)
        return np.maximum(sizes - self.rounding, 0)

    def dual_norm(self) -> float:
        return dual_sorted_l1(self.sizes, self.weights)

    def violation(self) -> float:
        """By what share of their weights the worst entries miss the optimality conditions."""
        x, products, weights, rounding, nonnegative = self
        support = x.nonzero()[0]
        count = support.size
        worst = dual_sorted_l1(self.sizes[x == 0], weights[count:]) - 1 if count < x.size else 0.0
        if count == 0:
            return max(worst, 0.0)
        values = x[support]
        if nonnegative and values.min() < 0:
            return np.inf
        signed = products[support] * np.sign(values)
        granted = rounding[support] if isinstance(rounding, np.ndarray) else rounding
        if weights[0] == weights[-1]:
            excess = float((np.abs(signed - weights[0]) - granted).max())
            return max(worst, _share(excess, float(weights[0])))
        clusters, weights = _clusters(np.abs(values)), weights[:count]
        # In a cluster, no k products exceed its first k weights or fall short of its last k.
        above = _largest_excess(signed - granted, clusters, weights)
        below = _largest_excess(-signed - granted, -clusters, -weights[::-1])
        return max(worst, above, below)


def _share(excess: float, weight: float) -> float:
    return 0.0 if excess <= 0 else excess / weight if weight else np.inf


def _clusters(magnitudes: Floats) -> Indices:
    """The number of each entry's cluster, the largest first. The last bits do not break a tie."""
    order = (-magnitudes).argsort()
    ordered, clusters = magnitudes[order], np.zeros(order.size, dtype=np.intp)
    clusters[order[1:]] = (ordered[:-1] - ordered[1:] > allowance(ordered[1:])).cumsum()
    return clusters


def _largest_excess(values: Floats, clusters: Indices, weights: Floats) -> float:
    """The largest share by which a cluster's k largest values exceed its first k weights."""
    order = np.lexsort((-values, clusters))
    clusters = clusters[order]
    first = clusters.searchsorted(clusters)
    sums = np.zeros((2, values.size + 1))
    sums[0, 1:], sums[1, 1:] = (values[order] - weights).cumsum(), np.abs(weights).cumsum()
    excess, total = sums[:, 1:] - sums[:, first]
    if not (broken := excess > 0).any():
        return 0.0
    excess, total = excess[broken], total[broken]
    return float((excess / total).max()) if total.all() else np.inf
