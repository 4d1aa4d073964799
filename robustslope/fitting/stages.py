"""One certified solve of the paper's estimator on some of the rows and columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.problems.data import Data
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.penalised_builders import robust_sqrt_slope
from robustslope.solving.solution import Solution


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of `fit`.

    Attributes:
        name: "pilot", "selection" or "refit".
        rows: The positions of the rows that it used.
        columns: The positions of the columns that it used.
        solution: The certified solution on those; `solution.problem` is what was solved.
    """

    name: str
    rows: Indices
    columns: Indices
    solution: Solution[PenalisedProblem]

    def coef_among(self, p: int) -> Floats:
        """The coefficients of all p columns."""
        coef = np.zeros(p)
        coef[self.columns] = self.solution.coef
        return coef

    def residual_on(self, data: Data) -> Floats:
        """y - intercept - X coef on every row, used or not."""
        return data.y - self.solution.intercept - data.X @ self.coef_among(data.shape[1])


def problem_on(
    data: Data, rows: Indices, columns: Indices, lam: Any, shift_constant: float
) -> PenalisedProblem:
    """`robust_sqrt_slope` on a part of the data, with mu = shift_constant / sqrt(rows)."""
    n, p = data.shape
    X = data.X if columns.size == p else data.X[:, columns]
    problem = robust_sqrt_slope(
        X if rows.size == n else X[rows],
        data.y[rows],
        lam,
        shift_constant / np.sqrt(rows.size),
        intercept=data.intercept,
        standardize=True,
    )
    names = tuple(columns.tolist() if data.names is None else (data.names[j] for j in columns))
    index = None if data.index is None else data.index[rows]
    return replace(problem, data=replace(problem.data, names=names, index=index))
