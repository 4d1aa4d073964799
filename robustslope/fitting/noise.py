"""The size of the noise: where responses are tied, and where it varies with the mean."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri

from robustslope.arrays import Floats, Indices, Mask, median_scale

CLIP = 3.0  # median-based standard deviations, at which residuals are clipped for the scale
LARGEST_TIE = 0.25  # the most that the rows with one value count in the scale, as a share
COARSE = 0.2  # of the spread of y: a larger step leaves many residuals equal
PILE = 0.02  # of the rows: so many at an end of y are a floor or a ceiling
FEWEST_UNTIED = 5  # rows, to show a scale of their own
FEWEST_FOR_TREND = 30  # rows
CLEAR_TREND = 3.5  # the gain in Laplace log likelihood for which the spread varies
NARROWEST = 0.25  # of the overall scale
TREND_STEPS = 8


def noise_scale(residual: Floats, counts: Floats | None = None, least: float = 0.0) -> float:
    """The root mean square after clipping, scaled likewise. Nearly as efficient as without.

    Each residual counts `counts` times, and the clip is for a scale of at least `least`.
    """
    size = np.abs(residual)
    clipped = np.minimum(size, CLIP * max(middle_scale(size, counts), least))
    density = np.exp(-(CLIP**2) / 2) / np.sqrt(2 * np.pi)
    gaussian = 1 + 2 * (CLIP**2 - 1) * ndtr(-CLIP) - 2 * CLIP * density
    return float(np.sqrt(np.average(clipped**2, weights=counts) / gaussian))


def middle_scale(size: Floats, counts: Floats | None) -> float:
    """`median_scale`, with each size counted `counts` times."""
    if counts is None or counts.min() == counts.max():
        return median_scale(size)
    return float(np.quantile(size, 0.5, weights=counts, method="inverted_cdf") / ndtri(0.75))


@dataclass(frozen=True, eq=False)
class Ties:
    """What equal responses mean for the scale. Rows that agree by rounding are no exact fit.

    Attributes:
        counts: How much each row counts. Those at a crowded value, such as a floor, count less.
        floor: The least scale for each row: half the step of a rounded y, if the row is tied.
        unit: A small scale that no tie can take to zero; zero unless y is crowded or coarse.
        bound: -1 for the rows piled up at the least y, 1 at the greatest, and otherwise 0.
    """

    counts: Floats
    floor: Floats
    unit: float
    bound: Floats

    @classmethod
    def of(cls, y: Floats) -> "Ties":
        ordered = np.sort(y)
        exact = 1e-12 * (np.abs(ordered[1:]) + np.median(np.abs(y)))
        values = ordered[np.append(True, np.diff(ordered) > exact)]
        which = np.searchsorted(values, y, side="right") - 1
        sizes = np.bincount(which)[which]
        gaps = np.diff(values) if values.size > 1 else np.zeros(1)
        nearest = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))[which]
        step = np.median(nearest * (sizes > 1))
        allowed = (y.size - sizes) * LARGEST_TIE / (1 - LARGEST_TIE)
        crowded = (sizes > allowed) & (y.size - sizes >= FEWEST_UNTIED)
        if _is_constant_with_outliers(y, sizes):
            step, crowded = 0.0, np.zeros(y.size, dtype=bool)
        counts = np.where(crowded, allowed / sizes, 1.0)
        spread = middle_scale(np.abs(y - np.median(y)), counts)
        coarse = crowded.any() or step > COARSE * spread
        piled = sizes >= max(PILE * y.size, FEWEST_UNTIED)
        bound = piled * ((which == values.size - 1) * 1.0 - (which == 0)) * (values.size > 2)
        return cls(counts, step / 2 * (sizes > 1), float(max(step / 2, spread / 4) * coarse), bound)

    def scale(self, residual: Floats, rows: Indices | Mask, weights: Floats | float = 1.0) -> float:
        """The scale by which to judge the given residuals of these rows."""
        least = float(np.median(self.floor[rows]))
        return max(noise_scale(residual, self.counts[rows] * weights, least), least)


def _is_constant_with_outliers(y: Floats, sizes: Indices) -> bool:
    """Whether most of y is one value, and the rest is a handful or a cloud far from it."""
    rest = sizes < sizes.max()
    if 2 * rest.sum() >= y.size or not rest.any():
        return False
    distance = np.abs(y[rest] - y[sizes.argmax()])
    cloud = np.median(sizes[rest]) == 1 and distance.min() > CLIP * distance.std()
    return bool(cloud or rest.sum() < FEWEST_UNTIED)


def spread_shape(size: Floats, along: Floats, counts: Floats, cut: float) -> Floats:
    """Each row's spread: a sum of convex broken lines in the columns of `along`, or all 1.

    `size` is |residual| over the overall scale. Only the sizes within `cut` spreads count, starting
    from a constant spread, and only if those show a clear trend. So the lines follow noise that
    widens gradually, and never reach outliers beyond a gap.
    """
    shape, inside = np.ones(size.size), (size <= cut) & (counts > 0)
    if inside.sum() < FEWEST_FOR_TREND:
        return shape
    hinges = [shape]
    for values in along.T:
        knots = np.unique(np.quantile(values[inside], [0, 1 / 3, 2 / 3, 1]))
        hinges += [np.maximum(values - knot, 0) / np.ptp(knots) for knot in knots[:-1]]
        hinges += [np.maximum(knot - values, 0) / np.ptp(knots) for knot in knots[1:]]
    basis = np.column_stack(hinges)
    for step in range(TREND_STEPS):
        inside = (size <= cut * shape) & (counts > 0)
        clipped, weight = np.minimum(size, CLIP * shape)[inside], counts[inside]
        root = np.sqrt(weight) / shape[inside]
        line = basis @ nnls(basis[inside] * root[:, None], clipped * root, maxiter=1000)[0]
        previous, shape = shape, np.maximum(line * np.sqrt(np.pi / 2), NARROWEST)
        if step == 0 and _gain(clipped, shape[inside], weight) < CLEAR_TREND:
            return previous
        if np.abs(shape / previous - 1).max() < 0.02:
            break
    return shape


def _gain(size: Floats, shape: Floats, counts: Floats) -> float:
    """In Laplace log likelihood, of a spread in proportion to `shape` over a constant one."""
    if not size.any():
        return 0.0
    return float(counts @ np.log((counts @ size) / (counts @ (size / shape)) / shape))
