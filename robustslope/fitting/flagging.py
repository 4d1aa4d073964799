"""The noise scale, and the rows that lie too far out for it."""

from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from robustslope.arrays import Floats, Mask, median_scale
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import Span, resolution
from robustslope.problems.data import Data
from robustslope.problems.design import dense
from robustslope.solving.solution import Solution

CLIP = 3.0  # median-based standard deviations, at which residuals are clipped for the scale
FALSE_FLAGS = 0.1  # expected per clean Gaussian data set
LARGEST_LEVEL = 0.005  # of the test of one row
SELF_FITTED = 1 - 1e-8  # a row of more leverage fits itself, and says nothing about the noise
BLOCK_ROWS = 4096


def noise_scale(residual: Floats) -> float:
    """The root mean square after clipping, scaled likewise. Nearly as efficient as without."""
    clipped = np.minimum(np.abs(residual), CLIP * median_scale(residual))
    density = np.exp(-(CLIP**2) / 2) / np.sqrt(2 * np.pi)
    gaussian = 1 + 2 * (CLIP**2 - 1) * ndtr(-CLIP) - 2 * CLIP * density
    return float(np.sqrt(np.mean(clipped**2) / gaussian))


def left_out(solution: Solution[Any], leverage: Floats | float, freedom: int) -> Floats:
    """About what each row's residual would be under a fit without it.

    A shift does not pull the fit, so only the rest of a residual grows. It grows the more as
    shifted rows do not hold the fit in place.
    """
    looseness = freedom / max(freedom - int(np.count_nonzero(solution.shift)), 1)
    return solution.shift + solution.residual * (1 + looseness * leverage / (1 - leverage))


def outlying_rows(distance: Floats, scale: float, level: float, used: int, parameters: int) -> Mask:
    """The rows that fail Student's test, for a scale from `used` rows.

    Over half of the rows pass, and a few more where the model needs them.
    """
    n = distance.size
    cut = -stdtrit(max(used - parameters, 1), level / 2) * scale
    fewest = min(n, n // 2 + 1 + min(parameters // 2, 2))
    return distance > max(cut, np.partition(distance, fewest - 1)[fewest - 1])


def flag(data: Data, stage: Stage) -> tuple[Mask, float]:
    """The outlying rows, and the noise scale of the others.

    Each row is judged by how a fit without it would predict it, so that rows used and rows set
    aside meet the same test: Student's, at a level that falls as the rows grow in number.
    """
    n = data.shape[0]
    span = Span.of(stage.solution.problem.data, stage.solution.support)
    distance, informative = _studentised(data, stage, span)
    floor = resolution(data.y[stage.rows])
    parameters = stage.rows.size - span.freedom
    level = min(FALSE_FLAGS / n, LARGEST_LEVEL)
    outlying = ~np.isin(np.arange(n), stage.rows)
    for _ in range(2):  # the rows that the first pass lets back in count towards the scale
        counted = informative & ~outlying
        scale = noise_scale(distance[counted]) if counted.any() else 0.0
        used = n - int(outlying.sum())
        outlying = outlying_rows(distance, max(scale, floor), level, used, parameters)
    return outlying, scale if scale > floor else 0.0


def _studentised(data: Data, stage: Stage, span: Span) -> tuple[Floats, Mask]:
    """|Left-out residual| over its spread in units of the noise, and where that is defined."""
    X = data.X[:, stage.columns[span.columns]]
    starts = range(0, data.shape[0], BLOCK_ROWS)
    leverage = np.concatenate([span.leverage(dense(X[i : i + BLOCK_ROWS])) for i in starts])
    distance = stage.residual_on(data) / np.sqrt(1 + leverage)
    informative = np.ones(distance.size, dtype=bool)
    informative[stage.rows] = leverage[stage.rows] < SELF_FITTED
    used = np.minimum(leverage[stage.rows], SELF_FITTED)
    distance[stage.rows] = left_out(stage.solution, used, span.freedom) * np.sqrt(1 - used)
    return np.abs(distance) * informative, informative
