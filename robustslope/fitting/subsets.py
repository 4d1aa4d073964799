"""Least squares on a few columns, and the choice among subsets of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.special import betaln

from robustslope.arrays import EPS, Floats, Indices, length
from robustslope.problems.data import Data
from robustslope.problems.design import Design

DEPENDENT = 1e-13  # a column is dropped if the others leave less of its variance than this
FEWEST_ROWS = 3
LARGEST_SHARE = 0.6  # of the rows, for a model chosen among enough columns to interpolate them
STRICTNESS = 1.5  # of the extended BIC; at 1, a false column enters one fit in five
EXACT = 1e-11  # of the response's spread: a residual this small counts as zero


@dataclass(frozen=True, eq=False)
class Span:
    """Linearly independent columns of a data set, centred if it has an intercept.

    Attributes:
        columns: Their positions in the data.
        design: Those columns of its design.
        root: R with R'R the Gram matrix of `design`.
    """

    data: Data
    columns: Indices
    design: Design
    root: Floats

    @classmethod
    def of(cls, data: Data, columns: Indices) -> "Span":
        """The span of `columns`, less those that are constant or depend on the others."""
        columns = columns[data.design.column_norms[columns] > 0]
        design, root = data.design.take(columns), np.empty((0, 0))
        if columns.size:
            norms = design.column_norms
            unit = design.factor / norms
            root, order, rank, _ = lapack.dpstrf(
                design.unscaled_gram * np.outer(unit, unit), tol=DEPENDENT
            )
            order = order[:rank] - 1
            root = np.triu(root[:rank, :rank]) * norms[order]
            columns, design = columns[order], design.take(order)
        return cls(data, columns, design, root)

    @classmethod
    def of_largest(cls, data: Data, coef: Floats) -> "Span":
        """The span of the support, or of its largest coefficients if it is over `largest_model`."""
        size = min(int(np.count_nonzero(coef)), largest_model(data))
        return cls.of(data, np.sort(np.argsort(-np.abs(coef * data.scale))[:size]))

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return self.data.shape[0] - self.columns.size - self.data.intercept

    def least_squares(self, y: Floats) -> tuple[Floats, Floats]:
        """The coefficients on `design`, and the residual."""
        residual = y - y.mean() if self.data.intercept else y
        coef = np.zeros(self.columns.size)
        for _ in range(2):  # the second pass wins back the digits that the Gram matrix loses
            step = cho_solve((self.root, False), self.design.correlate(residual))
            coef, residual = coef + step, residual - self.design.times(step)
        return coef, residual

    def leverage(self, rows: Floats) -> Floats:
        """x'(X'X)^-1 x, with any intercept, for rows of `columns` in the user's units."""
        data = self.data
        scaled = (rows - data.mean[self.columns]) / data.scale[self.columns]
        whitened = solve_triangular(self.root, scaled.T, trans="T")
        return (whitened**2).sum(axis=0) + data.intercept / data.shape[0]


@dataclass(frozen=True, eq=False)
class Subset:
    """Columns chosen by `best_subset`, with their `criterion`.

    `t` is each column's least t statistic on the way, so it is low if another could stand in.
    """

    columns: Indices
    t: Floats
    score: float


def require_enough_rows(data: Data, name: str) -> None:
    """Refuse data that cannot show both a slope and noise."""
    if data.shape[0] < FEWEST_ROWS:
        raise ValueError(f"{name} has shape {data.shape}; pass at least {FEWEST_ROWS} rows.")


def largest_model(data: Data) -> int:
    """The most columns to fit at once: all, unless they could interpolate the rows."""
    n, p = data.shape
    return p if p + data.intercept < n else min(int(LARGEST_SHARE * n), n - 2)


def resolution(y: Floats) -> float:
    """The size below which a residual of y is rounding error. Positive."""
    spread = float(np.abs(y - np.median(y)).mean())
    return max(EXACT * spread + 64 * EPS * float(np.abs(y).mean()), 1e-150)


def criterion(variance: float, n: int, p: int, k: int) -> float:
    """The extended BIC, n log(variance) + k log(n) + 3 log(p choose k) n / (n - k).

    The last factor allows for chance fits, which gain more as the degrees of freedom run out.
    """
    counted = min(k, p // 2)  # past half, a column that explains nothing would lower the penalty
    log_choices = -np.log(p + 1) - betaln(counted + 1, p - counted + 1)
    return float(n * np.log(variance) + k * np.log(n) + 2 * STRICTNESS * log_choices * n / (n - k))


def entry_threshold(n: int, p: int, k: int) -> float:
    """About the t statistic that `criterion` asks of each of k columns."""
    return float(np.sqrt(np.log(n) + 2 * STRICTNESS * np.log(p / max(k, 1))))


def best_subset(span: Span, y: Floats) -> Subset:
    """Drop the least significant column again and again, and keep the set of least `criterion`."""
    (n, p), columns, freedom = span.data.shape, span.columns, span.freedom
    coef, residual = span.least_squares(y)
    squares, floor = length(residual) ** 2, resolution(y) ** 2
    inverse = cho_solve((span.root, False), np.eye(columns.size))
    subsets, t = [], np.full(columns.size, np.inf)
    while True:
        variance = max(squares / freedom, floor)
        costs = coef**2 / np.diag(inverse)
        score = criterion(variance, n, p, columns.size)
        t = np.minimum(t, np.sqrt(costs / variance))
        subsets.append(Subset(columns, t, score))
        if columns.size == 0:
            return min(subsets, key=lambda subset: subset.score)
        j = int(costs.argmin())
        rest = np.arange(columns.size) != j
        pull = inverse[rest, j] / inverse[j, j]
        coef = coef[rest] - pull * coef[j]
        inverse = inverse[rest][:, rest] - np.outer(pull, inverse[j, rest])
        columns, t, squares, freedom = columns[rest], t[rest], squares + costs[j], freedom + 1
