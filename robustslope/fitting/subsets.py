"""Least squares on a few columns, and the choice among subsets of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, lapack, solve_triangular
from scipy.special import betaln, stdtrit

from robustslope.arrays import EPS, Floats, Indices, Matrix
from robustslope.problems.data import Data
from robustslope.problems.design import Design, dense

DEPENDENT = 1e-13  # a column is dropped if the others leave less of its variance than this
FEWEST_ROWS = 3
LARGEST_SHARE = 0.6  # of the rows, for a model chosen among enough columns to interpolate them
STRICTNESS = 1.5  # of the extended BIC; at 1, a false column enters one fit in five
NO_GAP = 6.0  # the t statistic of the weakest clear column, up to which the rate is the higher
MOST_FALSE = 0.9  # expected among them however many are true, where `LEVELS` allows
LEVELS = (0.045, 0.16)  # the range of the loosest test; the second is Akaike's
BLOCK_ROWS = 4096
NO_COLUMNS = np.empty(0, dtype=np.intp)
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
    def of(cls, data: Data, columns: Indices, first: Indices = NO_COLUMNS) -> "Span":
        """The span of `first` and `columns`, less those that are constant or depend on others."""
        first = cls.of(data, first).columns if first.size else first
        columns = np.append(first, columns[~np.isin(columns, first)])
        columns = columns[data.design.column_norms[columns] > 0]
        design, root = data.design.take(columns), np.empty((0, 0))
        if columns.size:
            norms = design.column_norms
            unit = design.factor / norms
            root, order = _pivoted_root(design.unscaled_gram * np.outer(unit, unit), first.size)
            root, columns, design = root * norms[order], columns[order], design.take(order)
        return cls(data, columns, design, root)

    @classmethod
    def of_largest(cls, data: Data, coef: Floats, first: Indices = NO_COLUMNS) -> "Span":
        """The span of the support, or of its largest coefficients if it is over `largest_model`."""
        size = min(int(np.count_nonzero(coef)), max(largest_model(data) - first.size, 0))
        return cls.of(data, np.sort(np.argsort(-np.abs(coef * data.scale))[:size]), first)

    @property
    def freedom(self) -> int:
        """The residual degrees of freedom."""
        return self.data.shape[0] - self.columns.size - self.data.intercept

    def least_squares(self, y: Floats) -> tuple[Floats, Floats]:
        """The coefficients on `design`, and the residual."""
        residual = y - self.data.average(y) if self.data.intercept else y
        weights = 1.0 if self.data.weights is None else self.data.weights
        coef = np.zeros(self.columns.size)
        for _ in range(2):  # the second pass wins back the digits that the Gram matrix loses
            step = cho_solve((self.root, False), self.design.correlate(weights * residual))
            coef, residual = coef + step, residual - self.design.times(step)
        return coef, residual

    def leverage(self, rows: Matrix) -> Floats:
        """x'(X'X)^-1 x, with any intercept, for rows of `columns` in the user's units."""
        data, squares = self.data, []
        for start in range(0, rows.shape[0], BLOCK_ROWS):
            block = dense(rows[start : start + BLOCK_ROWS]) - data.mean[self.columns]
            scaled = block / data.scale[self.columns]
            whitened = solve_triangular(self.root, scaled.T, trans="T", check_finite=False)
            squares.append((whitened**2).sum(axis=0))
        return np.concatenate(squares) + data.intercept / data.shape[0]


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


def best_subset(
    span: Span, y: Floats, forced: int = 0, rates: tuple[float, float] | None = None
) -> Subset:
    """Drop the least significant column again and again, and keep the set of least `criterion`.

    Args:
        span: The columns to choose among.
        y: The response.
        forced: So many of the first columns stay.
        rates: Also keep the next columns, at a false discovery rate among them in this range.
    """
    data, size, p = span.data, span.columns.size, span.data.shape[1] - forced
    coef, residual = span.least_squares(y)
    squares, floor = data.length(residual) ** 2, resolution(y) ** 2
    n = data.shape[0]
    inflation = _design_effect(span, residual)
    inverse = np.asfortranarray(cho_solve((span.root, False), np.eye(size)))
    free, t = np.arange(size) >= forced, np.full(size, np.inf)
    subsets, dropped_t = [], []
    for freedom in range(span.freedom, span.freedom + size - forced + 1):
        variance = max(squares / max(freedom, 1), floor)
        costs = np.divide(coef**2, inverse.diagonal(), out=np.full(size, np.inf), where=free)
        t = np.minimum(t, np.sqrt(costs / variance / inflation))
        kept = free | (np.arange(size) < forced)
        score = criterion(variance ** (1 / inflation), n, p, int(free.sum()))
        subsets.append(Subset(span.columns[kept], t[free], score))
        if not free.any():
            break
        j = int(costs.argmin())
        dropped_t.append(np.sqrt(costs[j] / variance / inflation))
        column, pivot = inverse[:, j].copy(), inverse[j, j]
        coef = coef - column * (coef[j] / pivot)
        inverse = blas.dger(-1 / pivot, column, column, a=inverse, overwrite_a=True)
        squares, free[j] = squares + costs[j], False
    best = min(range(len(subsets)), key=lambda i: subsets[i].score)
    if rates and best:
        clear, t = subsets[best].columns.size, np.array(dropped_t[::-1])
        # After a wide gap in the t statistics, what follows is less likely to be real.
        weakest = subsets[best].t.min() if clear > forced else 1.25 * NO_GAP
        rate = np.clip(rates[1] * (NO_GAP / weakest) ** 2, *rates)
        best -= _discoveries(t[clear - forced :], rate, p + forced - clear, n - clear - 1)
    return subsets[best]


def _discoveries(t: Floats, rate: float, tested: int, freedom: int) -> int:
    """How many of the columns to add, in this order, under Benjamini and Hochberg's levels."""
    count = np.arange(1, t.size + 1)
    levels = np.minimum(rate * count / tested, np.clip(MOST_FALSE / tested, *LEVELS))
    needed = stdtrit(np.maximum(freedom - count, 1), levels / 2)
    return int(np.append(0, np.cumsum(t**2 - needed**2)).argmax())


def _design_effect(span: Span, residual: Floats) -> float:
    """The factor by which unequal weights raise the variance of a coefficient."""
    weights = span.data.weights
    if weights is None or not residual.any():
        return 1.0
    leverage = weights * span.leverage(span.data.X[:, span.columns])
    left_out = residual / np.maximum(1 - leverage, 1e-3)
    return float(np.average(weights, weights=weights * left_out**2))


def _pivoted_root(gram: Floats, first: int) -> tuple[Floats, Indices]:
    """Cholesky's factor of the independent columns, and their order. The `first` ones lead."""
    lead = np.linalg.cholesky(gram[:first, :first]).T
    cross = solve_triangular(lead, gram[:first, first:], trans="T")
    rest = gram[first:, first:] - cross.T @ cross
    order, rank = np.empty(0, dtype=np.intp), 0
    if rest.diagonal().max(initial=0) > DEPENDENT:
        rest, order, rank, _ = lapack.dpstrf(rest, tol=DEPENDENT)
        order = order[:rank] - 1
    root = np.block([[lead, cross[:, order]], [np.zeros((rank, first)), rest[:rank, :rank]]])
    return np.triu(root), np.append(np.arange(first), first + order)
