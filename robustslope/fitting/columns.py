"""Choose the columns, and whether to shrink their coefficients, on the rows that are kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robustslope.arrays import Floats, Indices, length
from robustslope.errors import NotCertifiedError, TimeLimitError
from robustslope.fitting.flagging import left_out
from robustslope.fitting.noise import noise_scale
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import (
    Span,
    Subset,
    best_subset,
    entry_threshold,
    largest_model,
    resolution,
)
from robustslope.fitting.table import Table
from robustslope.problems.data import Data
from robustslope.solving.path import descent
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.solving.solve import vanishing_level

KNEES = (1.9, 1.35, 0.9)  # of Huber's loss, in standard deviations of the noise
RATES = (0.05, 0.35)  # of false discoveries among the doubtful columns of a tall table
SLIGHT = 0.3  # standard errors: a level that shrinks by less ends the path once the risk is flat
DEPTH = 1e-3  # the last level of the path over the first

# In units of `_risk`, in which a useless column costs about 1.
PATIENCE = 16.0  # the path ends this far above its least risk
TEMPERATURE = 8.0  # levels this far above the least risk count 1 / e as much
PREFERENCE = 3.0  # for the sparse refit over the shrunk fit


def fit_columns(table: Table, rows: Indices, residual: Floats) -> list[Stage]:
    """The stages that fit the rows, given every row's residual under the fit before.

    A tall table is refitted on the columns that stand out. So is a wide one, unless a shrunk fit
    on more columns is better, as it is for a weak signal.
    """
    columns, residual = table.candidates(rows), residual[rows]
    knee = _knee(table, rows, residual)
    clipped = np.clip(residual, -knee, knee)
    shift_constant = _shift_constant(clipped, knee)
    if table.is_roomy(rows):
        # Least squares on this response is one Newton step for Huber's loss.
        response = table.y[rows] - residual + clipped / max(np.mean(clipped == residual), 0.25)
        chosen = columns[standing_out(table, table.data(rows, columns, response), columns, RATES)]
        return [_refit(table, rows, chosen, shift_constant)]
    path, risks, too_large = _path(table, rows, columns, shift_constant)
    # The risks are noisy, so their weighted centre is a better level than their minimiser.
    weights = np.exp((risks.min() - risks) / TEMPERATURE)
    selection = path[round(np.average(np.arange(risks.size), weights=weights))]
    subset = _subset(table, path[risks.argmin()])
    if too_large is not None:
        # A clear signal on very many columns shows only close to interpolation.
        deeper = table.solved("selection", rows, columns, too_large / 2, shift_constant)
        subset = min(subset, _subset(table, deeper), key=lambda each: each.score)
    refit = _refit(table, rows, columns[np.sort(subset.columns)], shift_constant)
    sparse_enough = table.is_tall or _prefer(table, refit, subset, selection)
    return [selection, refit] if sparse_enough else [selection]


def standing_out(table: Table, data: Data, columns: Indices, rates: tuple[float, float]) -> Indices:
    """Those of a tall part's columns that are forced or stand out, by place in `columns`.

    A factor's levels are measured from that with the middle effect, so that few differ from it.
    """
    forced, everything = np.flatnonzero(np.isin(columns, table.forced)), np.arange(columns.size)
    span = Span.of(data, everything, forced)
    if table.coding.factors:
        effects, baselines = np.zeros(columns.size), []
        effects[span.columns] = span.least_squares(data.y)[0] / data.scale[span.columns]
        effects, sizes = effects * table.coding.steps[columns], np.diff(table.coding.groups.indptr)
        for factor in table.coding.factors:
            levels = np.flatnonzero(np.isin(columns, factor))
            if levels.size == factor.size:
                levels = levels[np.argsort(effects[levels], kind="stable")]
                below = np.cumsum(sizes[columns[levels]])
                baselines.append(levels[np.searchsorted(below, below[-1] / 2)])
        span = Span.of(data, np.delete(everything, baselines), forced)
    count = int(np.isin(span.columns, forced).sum())
    return np.sort(best_subset(span, data.y, count, rates).columns)


def prediction_error(table: Table, stage: Stage, shape: Floats | float = 1.0) -> float:
    """The scale of errors on new rows, by generalised cross-validation for Huber's loss."""
    solution, n = stage.solution, stage.rows.size
    weights = 1.0 if table.weights is None else table.weights[stage.rows]
    parameters = min(solution.support.size + table.intercept, n - 0.5)
    errors = left_out(solution, parameters / n, n - parameters) / shape
    least = float(np.median(table.ties.floor[stage.rows]))
    counts = table.ties.counts[stage.rows] * weights
    return max(noise_scale(errors, counts, least), resolution(table.y[stage.rows]))


def _knee(table: Table, rows: Indices, residual: Floats) -> float:
    """The knee of least estimated variance. It is lower than the first only for heavy tails.

    Under skewed noise the knee decides what an effect means, so with kept columns it is fixed.
    """
    scale = max(table.ties.scale(residual, rows), resolution(table.y[rows]))
    knees = np.maximum(scale * np.array(KNEES), 2 * np.median(table.ties.floor[rows]))
    if table.keep.size or not table.is_tall or not residual.any():
        return float(knees[0])
    size = np.abs(residual)[:, None]
    within = np.maximum(np.sum(size <= knees, axis=0), 1)
    variances = np.sum(np.minimum(size, knees) ** 2, axis=0) / within**2
    variances[1:] *= 1 + 2 * rows.size**-0.5
    return float(knees[variances.argmin()])


def _shift_constant(clipped: Floats, knee: float) -> float:
    """The c at which `robust_sqrt_slope` with mu = c / sqrt(n) would have this knee."""
    n = clipped.size
    return float(np.clip(knee * np.sqrt(n / 2) / (length(clipped) or knee), 0.9, np.sqrt(n) + 1))


def _refit(table: Table, rows: Indices, columns: Indices, shift_constant: float) -> Stage:
    """Without a penalty. The empty model is one column with a weight that keeps it at zero."""
    if columns.size:
        return table.solved("refit", rows, columns, 0.0, shift_constant)
    return table.solved("refit", rows, np.arange(1), 1.0, shift_constant)


def _prefer(table: Table, refit: Stage, subset: Subset, shrunk: Stage) -> bool:
    """Whether the refit on the subset is as good as the shrunk fit, as far as the data tell."""
    support = shrunk.solution.support
    if np.isin(support, subset.columns).all():
        return True
    optimism, margin = _optimism(subset, shrunk.rows.size, shrunk.columns.size), PREFERENCE
    if subset.t.size and optimism < 1:
        # Columns beyond doubt give way only to a gain well above the noise in the comparison.
        margin += 2 * np.sqrt(support.size) / (1 - support.size / shrunk.rows.size)
    return _risk(table, refit) + optimism <= _risk(table, shrunk) + margin


def _risk(table: Table, stage: Stage) -> float:
    return 2 * stage.rows.size * float(np.log(prediction_error(table, stage)))


def _path(
    table: Table, rows: Indices, columns: Indices, shift_constant: float
) -> tuple[list[Stage], Floats, float | None]:
    """Stages from the smallest model down to a little past the least risk, with their risks.

    Also the level at which the support outgrew `largest_model`, if that is what ended the path.
    """
    problem = table.problem(rows, columns, 1.0, shift_constant)
    n, p = problem.data.shape
    step = 0.85 if 4 * p > n else 0.7
    top = vanishing_level(problem) * (1 + 1e-6) if problem.lam.any() else 0.0
    levels = top * step ** np.arange(np.log(DEPTH) / np.log(step)) if top else problem.lam[:1]
    stages: list[Stage] = []
    risks: list[float] = []
    solutions = descent(problem, levels, "lam", Settings(deadline=table.deadline))
    for solution in _certified_levels(solutions):
        if solution.support.size > largest_model(problem.data) and stages:
            return stages, np.array(risks), float(solution.problem.lam[0])
        stages.append(Stage("selection", rows, columns, solution))
        risks.append(_risk(table, stages[-1]))
        exact = not np.any(np.abs(solution.residual) > resolution(problem.y))
        slight = solution.support.size == p or solution.problem.lam[0] * np.sqrt(2 * n) < SLIGHT
        flat = slight and len(risks) > 1 and abs(risks[-1] - risks[-2]) < 1
        if (exact and solution.support.size) or flat or risks[-1] > min(risks) + PATIENCE:
            break
    return stages, np.array(risks), None


def _certified_levels(solutions: Iterator[Solution[Any]]) -> Iterator[Solution[Any]]:
    """Nearly dependent columns can put the low levels beyond proof. The path then ends early."""
    yield next(solutions)
    try:
        yield from solutions
    except NotCertifiedError as error:
        if isinstance(error, TimeLimitError):
            raise


def _subset(table: Table, stage: Stage) -> Subset:
    """The columns that stand out in a support, for the response with the shifts taken off."""
    data, forced = stage.solution.problem.data, np.flatnonzero(np.isin(stage.columns, table.forced))
    span = Span.of_largest(data, stage.solution.coef, forced)
    count = int(np.isin(span.columns, forced).sum())
    return best_subset(span, data.y - stage.solution.shift, count, RATES if table.is_tall else None)


def _optimism(subset: Subset, n: int, p: int) -> float:
    """What `_risk` misses because the same rows chose the columns.

    By Stein's formula a hard threshold costs extra degrees of freedom for each t statistic near
    it. The factor is about three times Stein's, as columns just below the threshold go uncounted.
    """
    threshold = entry_threshold(n, p, subset.t.size)
    return float(3 * threshold * np.exp(-(np.maximum(subset.t - threshold, 0) ** 2) / 2).sum())
