"""Robust sparse regression with nothing to tune."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import entr

from robustslope.arrays import Mask
from robustslope.fitting import pilots
from robustslope.fitting.columns import fit_columns, prediction_error
from robustslope.fitting.flagging import flag
from robustslope.fitting.result import Fit
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import require_enough_rows
from robustslope.inputs import as_count
from robustslope.problems.data import Data

CROWDED = 0.4  # of the rows: more outliers than this put the model in doubt
CONVINCING = 5.0  # the gain in log likelihood for which a second start replaces the first
FEWEST_FOR_SECOND_START = 30  # rows


def fit(X: Any, y: Any, *, intercept: bool = True, max_rounds: int = 10) -> Fit:
    """Fit y = intercept + X coef + noise, where some responses may be arbitrarily wrong.

    Pilot fits set aside every row that looks suspect. Then each round chooses columns on the other
    rows, refits them, and tests every row again, until the outliers stay the same. If the
    residuals are then not Gaussian, a second start from their densest part is tried. Each stage is
    a certified `robust_sqrt_slope` problem. The result does not depend on the units of y or of
    any column. Outliers in X are outside the model.

    Args:
        X: An n x p array, DataFrame or sparse matrix, in any units. p may exceed n.
        y: The response.
        intercept: Whether the model has a constant term.
        max_rounds: The cap on rounds. A fit that reaches it has `settled` false, and a note.

    Raises:
        SolveError: A stage could not be certified.
    """
    data, max_rounds = Data.of(X, y, intercept=intercept), as_count(max_rounds, "max_rounds")
    require_enough_rows(data, "X")
    first = _rounds(data, *pilots.peel(data), max_rounds)
    kept = first.residual[first.stages[-1].rows]
    if first.scale == 0 or kept.size < FEWEST_FOR_SECOND_START or pilots.looks_gaussian(kept):
        return first
    # Many moderate outliers can hide each other, by inflating the scale that judges them.
    columns = np.arange(data.shape[1]) if first.shrunk else first.stages[-1].columns
    second = _rounds(data, *pilots.concentrate(data, first.residual, columns), max_rounds)
    if _log_likelihood(second) < _log_likelihood(first) + CONVINCING:
        return first
    return replace(second, stages=first.stages + second.stages)


def _rounds(data: Data, stages: list[Stage], aside: Mask, max_rounds: int) -> Fit:
    """Fit the rows that are not set aside and test all rows again, until nothing changes."""
    n = data.shape[0]
    tried: list[Mask] = []
    borderline = False
    for _ in range(max_rounds):
        stages += fit_columns(data, np.flatnonzero(~aside))
        outlying, scale = flag(data, stages[-1])
        if settled := borderline or np.array_equal(outlying, aside):
            outlying = aside
            break
        tried.append(aside)
        # Rows that go in and out for ever lie on the cut, and get the benefit of the doubt.
        borderline = any(np.array_equal(outlying, earlier) for earlier in tried)
        aside = outlying & aside if borderline else outlying
    notes = []
    if not settled:
        notes.append(
            f"The outliers had not settled at the cap of {max_rounds} rounds (max_rounds)."
        )
    if outlying.sum() > CROWDED * n:
        notes.append(
            f"{outlying.sum():,} of {n:,} rows are outliers, close to the half at which no method "
            "can tell which rows are right. A linear model may not suit these data."
        )
    return Fit(data, tuple(stages), np.flatnonzero(outlying), scale, settled, tuple(notes))


def _log_likelihood(result: Fit) -> float:
    """Of Gaussian prediction errors in the rows kept, with each outlier uniform up to its size."""
    n, count = result.residual.size, result.outliers.size
    error = prediction_error(result.stages[-1].solution)
    kept = (n - count) * np.log(np.sqrt(2 * np.pi * np.e) * error)
    outliers = np.log(2 * np.maximum(np.abs(result.residual[result.outliers]), error)).sum()
    return -float(kept + outliers + n * (entr(count / n) + entr(1 - count / n)))
