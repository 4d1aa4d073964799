"""The table on which `fit` works, and the problems on its parts."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Mask, Matrix
from robustslope.errors import TimeLimitError
from robustslope.fitting.dummies import Coding
from robustslope.fitting.leverage import survey
from robustslope.fitting.noise import Ties
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import FEWEST_ROWS, Span
from robustslope.problems.data import Data
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.penalised_builders import huber_lasso, lasso, robust_sqrt_slope
from robustslope.solving.solve import fastest

ROWS_PER_COLUMN = 3  # from here on a table is tall
FEW_COLUMNS = 1000  # the most to fit at once without a penalty


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that count, with the columns of `coding`.

    Attributes:
        rows: The positions of its rows in the user's table.
        remote: The rows that lie far from the others in X.
        telling: The quantities in which bad rows would do most harm, or show best.
        keep: The columns that the user keeps in the model.
        forced: Those and the other columns that no stage penalises or drops.
        deadline: On the clock of `time.monotonic`.
    """

    X: Matrix
    y: Floats
    weights: Floats | None
    intercept: bool
    coding: Coding
    rows: Indices
    names: tuple[Any, ...]
    index: Any
    remote: Mask
    telling: Indices
    keep: Indices
    forced: Indices
    deadline: float

    @classmethod
    def of(cls, data: Data, rows: Indices, weights: Floats, keep: Indices, end: float) -> "Table":
        """The given rows of the user's data, with one weight for each, to be fitted by `end`."""
        X = data.X if np.array_equal(rows, np.arange(data.shape[0])) else data.X[rows]
        coding = Coding.of(X, data.intercept, keep)
        names = [*(data.names or range(X.shape[1]))]
        names += [f"reference level {k}" for k in range(coding.offsets.size)]
        keep = np.flatnonzero(np.isin(coding.columns, keep))
        X = coding.matrix(X)
        remote, telling = survey(X, data.y[rows], np.flatnonzero(~coding.two_valued))
        return cls(
            X=X,
            y=data.y[rows],
            remote=remote,
            telling=telling,
            weights=None if weights.min() == weights.max() else weights / weights.mean(),
            intercept=data.intercept,
            coding=coding,
            rows=rows,
            names=tuple(names[j] for j in coding.columns),
            index=None if data.index is None else data.index[rows],
            keep=keep,
            forced=keep,
            deadline=end,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def is_tall(self) -> bool:
        """Whether there are enough rows to estimate effects without shrinking them."""
        n, p = self.shape
        return n >= ROWS_PER_COLUMN * (p - len(self.coding.factors))

    def is_roomy(self, rows: Indices) -> bool:
        """Whether the table is tall, and these rows can be fitted on all its columns at once."""
        p = self.shape[1] - len(self.coding.factors)
        return self.is_tall and p <= FEW_COLUMNS and 1.5 * (p + 1) <= rows.size

    @cached_property
    def ties(self) -> Ties:
        return Ties.of(self.y)

    @property
    def unweighted(self) -> "Table":
        """For the stages in which a heavy row must not be able to outvote the others."""
        return self if self.weights is None else replace(self, weights=None)

    def forcing(self, columns: Indices) -> "Table":
        """The same table with more forced columns."""
        return replace(self, forced=np.union1d(self.forced, columns)) if columns.size else self

    def candidates(self, rows: Indices) -> Indices:
        """The columns to choose among. A dummy for one of the rows would only hide an outlier."""
        members = self.coding.groups.T @ np.bincount(rows, minlength=self.shape[0])
        useful = ~self.coding.two_valued | (members > 1)
        useful[self.forced] = True
        return np.flatnonzero(useful if useful.any() else ~useful)

    def part(self, rows: Indices, columns: Indices) -> Matrix:
        """Some rows and columns of X, each in rising order."""
        X = self.X if columns.size == self.shape[1] else self.X[:, columns]
        return X if rows.size == self.shape[0] else X[rows]

    def data(self, rows: Indices, columns: Indices, y: Floats) -> Data:
        """A standardised part, with another response for its rows."""
        weights = None if self.weights is None else self.weights[rows]
        X = self.part(rows, columns)
        return Data.of(X, y, intercept=self.intercept, standardize=True, sample_weight=weights)

    def problem(
        self, rows: Indices, columns: Indices, lam: Any, shift_constant: float, unit: float = 0.0
    ) -> PenalisedProblem:
        """`robust_sqrt_slope` on a part, with mu = shift_constant / sqrt(rows).

        With a `unit` it is `huber_lasso`, whose weights are those times the unit.
        """
        penalised = ~np.isin(columns, self.forced)
        problem = (huber_lasso if unit else robust_sqrt_slope)(
            self.part(rows, columns),
            self.y[rows],
            (unit or 1) * lam if penalised.any() else 0.0,
            (unit or 1) * shift_constant / np.sqrt(rows.size),
            intercept=self.intercept,
            standardize=True,
            sample_weight=None if self.weights is None else self.weights[rows],
            penalty_factor=penalised if np.any(lam) and 0 < penalised.mean() < 1 else None,
        )
        return self._labelled(problem, rows, columns)

    def _labelled(
        self, problem: PenalisedProblem, rows: Indices, columns: Indices
    ) -> PenalisedProblem:
        names = tuple(self.names[j] for j in columns)
        index = None if self.index is None else self.index[rows]
        return replace(problem, data=replace(problem.data, names=names, index=index))

    def solved(
        self,
        name: str,
        rows: Indices,
        columns: Indices,
        lam: Any,
        shift_constant: float,
        unit: float = 0.0,
    ) -> Stage:
        """The stage that solves `problem`."""
        problem = self.problem(rows, columns, lam, shift_constant, unit)
        return Stage(name, rows, columns, fastest(problem, self.seconds_left()))

    def least_squares(self, rows: Indices) -> Stage:
        """An unweighted pilot on all columns, for rows that are thought to be clean."""
        columns, y = self.candidates(rows), self.y[rows]
        span = Span.of(self.unweighted.data(rows, columns, y), np.arange(columns.size))
        columns = columns[np.sort(span.columns)] if span.columns.size else columns
        problem = lasso(self.part(rows, columns), y, 0, intercept=self.intercept, standardize=True)
        problem = self._labelled(problem, rows, columns)
        return Stage("pilot", rows, columns, fastest(problem, self.seconds_left()))

    def fitted(self, stage: Stage) -> Floats:
        """intercept + X coef on every row, used or not."""
        return stage.solution.intercept + self.X @ stage.coef_among(self.shape[1])

    def residual(self, stage: Stage) -> Floats:
        return self.y - self.fitted(stage)

    def seconds_left(self) -> float:
        """Raises `TimeLimitError` if there are none."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeLimitError("fit reached its time limit.")
        return left


def representatives(data: Data, counted: Indices) -> Indices:
    """For each counted row of a wide table, the first that equals it; in a tall one, itself.

    Among many columns a repeated row is a copy, and would vouch for its original.
    """
    p, y = data.shape[1], data.y[counted]
    if counted.size >= ROWS_PER_COLUMN * p or np.unique(y).size == y.size:
        return counted
    X, mixture = data.X[counted], np.sin(np.arange(1.0, p + 1))
    mixed = X @ mixture if sparse.issparse(X) else (X * mixture).sum(axis=1)
    _, first, which = np.unique(mixed + 1j * y, return_index=True, return_inverse=True)
    copies = (X[first[which]] != X).sum(axis=1) == 0
    return np.where(copies & (first.size >= FEWEST_ROWS), counted[first[which]], counted)
