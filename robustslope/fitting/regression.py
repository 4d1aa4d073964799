"""Robust sparse regression with nothing to tune."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.errors import TimeLimitError
from robustslope.fitting.factors import Encoding
from robustslope.fitting.inference import controls
from robustslope.fitting.result import Fit
from robustslope.fitting.rounds import search
from robustslope.fitting.subsets import FEWEST_ROWS, require_enough_rows
from robustslope.fitting.table import Table, representatives
from robustslope.inputs import (
    as_count,
    as_matrix,
    as_number,
    column_labels,
    require_same_index,
    row_index,
)
from robustslope.problems.data import Data, as_multipliers


def fit(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    keep: Any = None,
    sample_weight: Any = None,
    max_rounds: int = 10,
    time_limit: float | None = None,
) -> Fit:
    """Fit y = intercept + X coef + noise, where some rows may be arbitrarily wrong in y or in X.

    Pilot fits on the rows that are ordinary in X set aside every row that looks suspect. Then each
    round chooses columns on the other rows, refits them, and tests every row against its own
    spread, until the outliers stay the same. Each stage is a certified problem. The result does
    not depend on the units of y or of any column, or on how a factor was coded.

    Args:
        X: An n x p array, table or sparse matrix, in any units. p may exceed n. Category and text
            columns are factors, and get one coefficient per level.
        y: The response.
        intercept: Whether the model has a constant term.
        keep: The names or positions of columns that stay in the model unpenalised, and so have a
            `Fit.interval`. The columns that predict them stay too.
        sample_weight: How much each row counts in the estimate. Only the ratios matter, and a
            row of weight zero has no influence.
        max_rounds: The cap on rounds. A fit that reaches it has `settled` false, and a note.
        time_limit: Seconds for the whole fit.

    Raises:
        SolveError: A stage could not be certified, or the time limit passed (`TimeLimitError`).
    """
    seconds = np.inf if time_limit is None else as_number(time_limit, "time_limit", infinite=True)
    deadline, max_rounds = time.monotonic() + seconds, as_count(max_rounds, "max_rounds")
    encoding, data, weights = _read(X, y, intercept, sample_weight)
    counted = np.flatnonzero(weights)
    # Copies of a row become one row with their weight.
    originals = np.full(weights.size, -1)
    originals[counted] = representatives(data, counted)
    rows, merged = np.unique(originals[counted], return_inverse=True)
    weights = np.bincount(merged, weights[counted]).astype(float)
    table = Table.of(data, rows, weights, _kept(keep, encoding, data.shape[1]), deadline)
    try:
        _require_room(table)
        screens, confounders, determined = controls(table)
        _require_room(table := table.forcing(confounders))
        outcome = search(table, max_rounds)
    except TimeLimitError as error:
        raise TimeLimitError(f"fit reached its time limit of {seconds:g} s.") from error
    outcome = replace(outcome, stages=screens + outcome.stages)
    places = np.where(originals < 0, -1, np.searchsorted(rows, originals))
    return Fit(data, encoding, outcome, places, determined, max_rounds)


def _read(X: Any, y: Any, intercept: Any, sample_weight: Any) -> tuple[Encoding, Data, Floats]:
    """The encoding of X, the checked data with its labels, and each row's weight."""
    index = row_index(y) if row_index(X) is None else row_index(X)
    if column_labels(X) is None:
        X = as_matrix(X, allow_nan=True) if row_index(X) is None else X.to_frame(X.name)
    n = X.shape[0]
    weights = np.ones(n)
    if sample_weight is not None:
        weights = as_multipliers(sample_weight, "sample_weight", index, n, "row")
    encoding = Encoding.of(X, np.flatnonzero(weights))
    data = Data.of(encoding.matrix(X) if any(encoding.factors) else X, y, intercept=intercept)
    require_same_index(X, y)
    require_enough_rows(data, "X")
    if np.count_nonzero(weights) < FEWEST_ROWS:
        raise ValueError(f"sample_weight is positive in fewer than {FEWEST_ROWS} rows.")
    return encoding, replace(data, names=encoding.names, index=index), weights


def _require_room(table: Table) -> None:
    n, p = table.shape
    if p + table.intercept >= n and 2 * table.forced.size > n:
        raise ValueError(
            f"keep asks for {table.forced.size:,} unpenalised columns or more, with those that "
            f"predict them, which is over half of the {n:,} rows; keep fewer."
        )


def _kept(keep: Any, encoding: Encoding, p: int) -> Indices:
    if keep is None:
        keep = []
    elif isinstance(keep, str) or not isinstance(keep, Iterable):
        keep = [keep]
    positions = [j for column in keep for j in encoding.positions(column, p, "keep")]
    return np.unique(np.array(positions, dtype=np.intp))
