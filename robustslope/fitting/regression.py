"""Robust sparse regression with nothing to tune."""

from typing import Any

import numpy as np

from robustslope.arrays import Mask
from robustslope.fitting.columns import fit_columns
from robustslope.fitting.flagging import farthest, flag, median_scale
from robustslope.fitting.result import Fit
from robustslope.fitting.stages import Stage, problem_on
from robustslope.fitting.subsets import require_enough_rows, resolution
from robustslope.inputs import as_count
from robustslope.problems.data import Data
from robustslope.solving.solve import solve
from robustslope.weights import coefficient_weights

PILOTS = 3
PILOT_CONSTANT = 0.75  # the paper's C for lam, where there are at least as many columns as rows
PILOT_SHIFT_CONSTANT = 0.8  # close to least absolute deviations
SUSPECT = 2.5  # robust standard deviations
FEW_SUSPECTS = 0.05  # of the rows: a pilot that finds no more is the last
CROWDED = 0.4  # of the rows: more outliers than this put the model in doubt


def fit(X: Any, y: Any, *, intercept: bool = True, max_rounds: int = 10) -> Fit:
    """Fit y = intercept + X coef + noise, where some responses may be arbitrarily wrong.

    Pilot fits set aside every row that looks suspect. Then each round chooses columns on the other
    rows, refits them, and tests every row again, until the outliers stay the same. Each stage is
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
    n = data.shape[0]
    stages, aside = _pilots(data)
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


def _pilots(data: Data) -> tuple[list[Stage], Mask]:
    """Very robust fits, each without the suspects of those before, and all their suspects."""
    n, p = data.shape
    stages, aside = [], np.zeros(n, dtype=bool)
    for _ in range(PILOTS):
        rows, columns = np.flatnonzero(~aside), np.arange(p)
        # A tall table needs little penalty, and a dense signal would not survive much.
        lam = coefficient_weights(rows.size, p, PILOT_CONSTANT * min(1, (p / n) ** 0.5))
        solution = solve(problem_on(data, rows, columns, lam, PILOT_SHIFT_CONSTANT))
        stages.append(Stage("pilot", rows, columns, solution))
        residual = stages[-1].residual_on(data)
        parameters = solution.support.size + data.intercept
        overfit = rows.size / max(rows.size - parameters, rows.size / 2)
        scale = max(overfit * median_scale(residual[rows]), resolution(data.y[rows]))
        aside = farthest(np.abs(residual), SUSPECT * scale, parameters)
        if aside[rows].mean() <= FEW_SUSPECTS:
            break
    return stages, aside
