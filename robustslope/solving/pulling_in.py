"""Huge coefficients and shifts are taken out of y before solving, and put back afterwards.

If a dual point is a subgradient of the penalty at an offset, and solves the problem with that
offset's fit taken out of y, then it solves the whole problem too. So an entry that keeps its sign
and rank can be pulled in to the size of the rest, where rounding no longer hides the rest. The
reduced problem has a smaller objective and the same absolute gap, so its relative gap is stricter.
"""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates.rounding import allowance
from robustslope.problems.penalised import PenalisedProblem

LEAST_GAIN = 10  # the factor by which pulling in must shrink a point to be worth a solve


class Offset(NamedTuple):
    """What is taken out of a reduced point: the exact sum of each array's two rows."""

    coef: Floats
    shift: Floats

    @property
    def pattern(self) -> tuple[Floats, Floats]:
        """Coefficients and shifts that have the signs, ties and order of the offset."""
        return self.coef[0], self.shift[0]

    def is_kept_by(self, problem: PenalisedProblem, coef: Floats, shift: Floats) -> bool:
        """Whether a point has the offset's signs and strict order, and so all its subgradients."""
        own, w = problem.penalised, 1.0 if problem.sample_weight is None else problem.sample_weight
        coefs = (problem.units * self.coef[0])[own], (problem.units * coef)[own]
        return _refines(*coefs, problem.rank_weights) and (
            problem.mu is None or _refines(w * self.shift[0], w * shift, problem.mu)
        )


def _refines(coarse: Floats, x: Floats, weights: Floats) -> bool:
    if (np.sign(x) != np.sign(coarse))[coarse != 0].any():
        return False
    order = np.lexsort((np.abs(x), np.abs(coarse)))
    coarse, x = np.abs(coarse[order]), np.abs(x[order])
    cuts = np.diff(coarse) > allowance(coarse[1:])
    below, above = np.maximum.accumulate(x)[:-1], np.minimum.accumulate(x[::-1])[::-1][1:]
    return not cuts.any() or weights[0] == weights[-1] or bool((below < above)[cuts].all())


def offset_of(
    problem: PenalisedProblem, coef: Floats, shift: Floats, width: float
) -> Offset | None:
    """What narrows each gap in the magnitudes until it moves the fit by only `width`.

    None if that leaves the point about as large as it was.
    """
    b = coef * problem.units
    coef_part, shift_part = np.zeros((2, b.size)), np.zeros((2, shift.size))
    norms = np.ones(b.size)
    if (support := b.nonzero()[0]).size:
        norms[support] = problem.design.stored_norms(support)
    if support.size:
        widths = width / np.where(norms > 0, norms, 1.0)
        for own, weights in (problem.penalised, problem.rank_weights), (problem.unpenalised, [0]):
            if len(weights):
                coef_part[:, own] = narrowing(b[own], widths[own], weights[0] != weights[-1])
    w = np.ones(shift.size) if problem.sample_weight is None else problem.sample_weight
    if problem.mu is not None:
        parts = narrowing(w * shift, width * np.sqrt(w), problem.mu[0] != problem.mu[-1])
        shift_part = np.array([np.where(parts[0] == w * shift, shift, parts[0] / w), parts[1] / w])

    def size(b: Floats, shift: Floats) -> float:
        return length(norms * b) + problem.data.length(shift)

    left = size(b - coef_part[0] - coef_part[1], shift - shift_part[0] - shift_part[1])
    return (
        Offset(coef_part / problem.units, shift_part)
        if LEAST_GAIN * left < size(b, shift)
        else None
    )


def narrowing(x: Floats, widths: Floats, ranked: bool) -> Floats:
    """Two rows: the smallest magnitude of each entry's group, and minus where that moves to."""
    sizes = np.abs(x)
    if not ranked:
        return np.where(sizes > 2 * widths, [x, -np.sign(x) * widths], 0.0)
    parts, order = np.zeros((2, x.size)), sizes.argsort()
    order = order[sizes[order] > 0]
    sizes, widths = sizes[order], widths[order]
    # A gap must outlast the error of either neighbour.
    widths[1:] = np.maximum(widths[1:], widths[:-1])
    below = np.append(0, sizes)[:-1]
    cuts = np.flatnonzero(sizes - below > 2 * widths)
    bases = np.append(0, sizes[cuts])
    new_bases = np.append(0, np.cumsum(below[cuts] - bases[:-1] + widths[cuts]))
    group = cuts.searchsorted(np.arange(order.size), "right")
    parts[:, order] = np.sign(x[order]) * np.array([bases[group], -new_bases[group]])
    return parts
