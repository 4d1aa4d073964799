"""Judge every row against a stage: which lie too far out for their spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc, stdtrit

from robustslope.arrays import Floats, Indices, Mask, median_scale
from robustslope.fitting.noise import noise_scale, spread_shape
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import Span, resolution
from robustslope.fitting.table import Table
from robustslope.problems.design import dense
from robustslope.solving.solution import Solution

FALSE_FLAGS = 0.1  # expected per clean Gaussian data set
LARGEST_LEVEL = 0.005  # of the test of one row
SELF_FITTED = 1 - 1e-8  # a row of more leverage fits itself, and says nothing about the noise
FALSE_GROUPS = 0.05  # expected per data set, of outliers that agree within a group by chance
TRUSTED = 0.45  # of the fit's variance at a row far out in X; the cut is then about 2.3
MOST_KEPT = 3  # columns with which the spread may vary


@dataclass(frozen=True, eq=False)
class Judgement:
    """How every row of a table stands to a stage.

    Attributes:
        residual: y less the fitted value.
        leverage: The row's hat value; for a row set aside, as it would be with that row added.
        spread: The standard deviation of the noise by which the row is judged.
        score: The residual under a fit without the row, over its standard deviation.
        cut: The size of score beyond which a row is outlying.
        scale: The standard deviation of the noise in the rows within the cut.
    """

    residual: Floats
    leverage: Floats
    spread: Floats
    score: Floats
    cut: float
    scale: float

    @property
    def outlying(self) -> Mask:
        return np.abs(self.score) > self.cut


def left_out(solution: Solution[Any], leverage: Floats | float, freedom: float) -> Floats:
    """About what each row's residual would be under a fit without it.

    A shift does not pull the fit, so only the rest of a residual grows. It grows the more as
    shifted rows do not hold the fit in place.
    """
    looseness = freedom / max(freedom - int(np.count_nonzero(solution.shift)), 1)
    return solution.shift + solution.residual * (1 + looseness * leverage / (1 - leverage))


def student_cut(score: Floats, level: float, used: int, parameters: int) -> float:
    """The cut of Student's test, for a scale from `used` rows.

    Over half of the scores pass, and a few more where the model needs them.
    """
    n = score.size
    fewest = min(n, n // 2 + 1 + min(parameters // 2, 2))
    cut = -stdtrit(max(used - parameters, 1), level / 2)
    return float(max(cut, np.partition(np.abs(score), fewest - 1)[fewest - 1]))


def judge(table: Table, stage: Stage) -> Judgement:
    """Test each row by how a fit without it would predict it.

    So rows used and rows set aside meet the same test: Student's, at a level that falls as the
    rows grow in number. A row far out in X passes if it lies where the others point.
    """
    n, y, ties, residual = table.shape[0], table.y, table.ties, table.residual(stage)
    span = Span.of(stage.solution.problem.data, stage.solution.support)
    error, variance = _prediction_errors(table, stage, span, residual)
    used = np.bincount(stage.rows, minlength=n) > 0
    informative = ~used | (variance < 0.1 / (1 - SELF_FITTED))
    error, leverage = error * informative, variance / (1 + variance)
    distance = np.abs(error) / np.sqrt(1 + variance)
    # Rows that would outweigh all the others share one error, that of the fit, so the level need
    # not fall with their number. Once let in, they could not be told from it.
    usual = max(1.0, 3 * float(np.median(variance)))
    variance = np.minimum(variance, usual + TRUSTED * (variance - usual))
    exact, parameters = resolution(y[stage.rows]), stage.rows.size - span.freedom
    level = min(FALSE_FLAGS / n, LARGEST_LEVEL)

    def tested(inside: Mask, shape: Floats) -> Judgement:
        counted = inside & informative if (inside & informative).any() else inside
        scale = ties.scale((distance / shape)[counted], counted)
        spread = np.maximum(scale * shape, np.maximum(ties.floor, exact))
        overall = noise_scale(distance[counted], least=max(scale, np.median(spread)))
        of_fit = np.minimum(spread, max(overall, np.median(spread)))
        score = error / np.sqrt(spread**2 + variance * of_fit**2)
        cut = student_cut(score, level, int(inside.sum()), parameters)
        return Judgement(residual, leverage, spread, score, cut, overall * (overall > exact))

    # The rows that one pass lets back in count in the next.
    flat = tested(~tested(used, np.ones(n)).outlying, np.ones(n))
    if flat.scale == 0:
        return flat
    # A wild x must not buy itself a wide spread, so the trend ends where y does.
    fitted = np.clip(table.fitted(stage), y[~flat.outlying].min(), y[~flat.outlying].max())
    along, size = np.column_stack([fitted, *_other_trends(table)]), distance / flat.spread.max()
    shape = spread_shape(size, along, ties.counts * (leverage < 0.5), flat.cut)
    return tested(size <= flat.cut * shape, shape) if np.ptp(shape) else flat


def agreeing_groups(table: Table, judgement: Judgement) -> tuple[Indices, Mask]:
    """The dummy columns whose rows are mostly outlying but agree, and those rows.

    Such a group is an effect, unless outliers of that size are common enough to fill it by
    chance. A lone row has none to agree with: in a tall table it may be an effect of usual size.
    """
    groups, residual, n = table.coding.groups, judgement.residual, table.shape[0]
    sizes, outlying = np.diff(groups.indptr), judgement.outlying
    found, members = [], np.zeros(n, dtype=bool)
    suspect = np.flatnonzero(2 * (groups.T @ outlying) > sizes)
    for j in suspect[np.argsort(-sizes[suspect], kind="stable")]:
        rows = groups.indices[groups.indptr[j] : groups.indptr[j + 1]]
        effect = np.median(residual[rows])
        alike = np.abs(residual - effect) <= judgement.cut * np.median(judgement.spread[rows])
        agreeing = int((alike & outlying & ~members)[rows].sum())
        others = np.count_nonzero(alike & outlying & ~members) - agreeing
        chance = bdtrc(agreeing - 1, rows.size, (others + 1) / n)
        usual = abs(effect) <= judgement.cut * median_scale(table.y - np.median(table.y))
        if (
            2 * agreeing > rows.size
            and (rows.size > 1 or (table.is_tall and usual))
            and chance * np.count_nonzero((sizes > 0) & (sizes <= rows.size)) < FALSE_GROUPS
        ):
            found.append(j)
            members[rows] |= alike[rows]
    return np.array(found, dtype=np.intp), members


def _other_trends(table: Table) -> list[Floats]:
    """What else the spread may follow: the arms of a trial, and weights that are precisions."""
    weights = [] if table.weights is None else [table.weights**-0.5]
    return [dense(table.X[:, table.keep[:MOST_KEPT]]), *weights]


def _prediction_errors(
    table: Table, stage: Stage, span: Span, residual: Floats
) -> tuple[Floats, Floats]:
    """Each row's residual under a fit without it, and the relative variance of that fit there."""
    X, rows, weights = table.X[:, stage.columns[span.columns]], stage.rows, span.data.weights
    variance = span.leverage(X)
    leverage = np.minimum(variance[rows] * (1 if weights is None else weights), SELF_FITTED)
    error = residual.copy()
    error[rows] = left_out(stage.solution, leverage, span.freedom)
    variance[rows] = leverage / (1 - leverage)
    return error, variance
