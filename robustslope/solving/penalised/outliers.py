"""Huge outliers are pulled in before solving, and put back afterwards.

A shifted row can move without changing the coefficients or the dual point, as long as its shift
keeps its sign and rank. The pulled-in problem has a smaller objective and the same absolute gap,
so its relative gap is the stricter one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Indices, length, median_scale

GROSS = 6  # robust standard deviations


@dataclass(frozen=True, eq=False)
class PulledIn:
    """A response whose wide gaps in magnitude are narrowed.

    `order` sorts the rows by magnitude, and `cuts` are the ranks that follow a narrowed gap.
    """

    y: Floats
    order: Indices
    cuts: Indices

    def is_faithful(self, shift: Floats, weights: Floats) -> bool:
        """Whether these shifts stay optimal when the gaps are widened again."""
        moved = self.order[self.cuts[0] :]
        if not (shift[moved] * self.y[moved] > 0).all():
            return False
        sizes = np.abs(shift[self.order])
        below, above = np.maximum.accumulate(sizes), np.minimum.accumulate(sizes[::-1])[::-1]
        return weights[0] == weights[-1] or bool((below[self.cuts - 1] < above[self.cuts]).all())


def typical_size(y: Floats) -> float:
    """The lower quartile of the non-zero |y|, which outliers in most rows cannot move."""
    sizes = np.abs(y[y != 0])
    return float(np.partition(sizes, sizes.size // 4)[sizes.size // 4]) if sizes.size else 1.0


def pulled_in_versions(y: Floats, lost: Floats) -> Iterator[PulledIn]:
    """Versions of y + lost that are pulled in less and less, for as long as any gap is wide.

    `lost` holds digits that the huge entries of y have no room for.
    """
    order = np.argsort(np.abs(y))
    sizes = np.abs(y[order])
    widest = 100 * typical_size(y)
    while (cuts := np.flatnonzero(np.diff(sizes) > 2 * widest) + 1).size:
        firsts, lasts = np.append(0, cuts), np.append(cuts, y.size) - 1
        bases = np.append(0, sizes[cuts])
        new_bases = np.append(0, np.cumsum(sizes[lasts] - bases + widest)[:-1])
        group = np.repeat(np.arange(firsts.size), lasts - firsts + 1)
        pulled = np.empty(y.size)
        pulled[order] = np.copysign(sizes - bases[group] + new_bases[group], y[order])
        pulled[order[cuts[0] :]] += lost[order[cuts[0] :]]
        yield PulledIn(pulled, order, cuts)
        widest *= 1000


def overwhelming_outliers(residual: Floats, shift: Floats, y: Floats, capacity: int) -> int:
    """How many rows are gross, if they use up the capacity or inflate the noise level; else 0."""
    noise = length(residual) / np.sqrt(y.size)
    # A fit that the outliers have dragged away hides them, but they still show in y itself.
    for values, limit, inflation in [(residual + shift, capacity, 3), (y, y.size, 1.5)]:
        deviation = np.abs(values - np.median(values))
        scale = max(median_scale(deviation), 1e-9 * typical_size(y))
        gross = int(np.count_nonzero(deviation > GROSS * scale))
        if gross and (gross >= limit or noise > inflation * scale):
            return gross
    return 0
