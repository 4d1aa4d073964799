"""Find the factors behind dummy columns, and code each in one way, however it came."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Mask, Matrix
from robustslope.problems.design import dense


@dataclass(frozen=True, eq=False)
class Coding:
    """Every level of a factor has a column, but for one that holds half of the rows or more.

    A factor is a run of adjacent two-valued columns of which no two are high in the same row. The
    rows in which none is high are its reference level, which gets a column after those of X.

    Attributes:
        columns: The positions of the columns to fit, among those of X and the reference levels.
        references: The reference levels' columns are `offsets + X @ references`.
        factors: For each factor with a column for every level, their places in `columns`.
        two_valued: Which of `columns` have two values.
        steps: For each of `columns`, its greatest value less its least.
        groups: For each of `columns`, a column that marks the rows with the rarer of two values.
    """

    columns: Indices
    references: Matrix
    offsets: Floats
    factors: tuple[Indices, ...]
    two_valued: Mask
    steps: Floats
    groups: Matrix

    @classmethod
    def of(cls, X: Matrix, intercept: bool, keep: Indices) -> "Coding":
        """The coding of X. A factor with a kept level stays as the user coded it."""
        n, p = X.shape
        low, high = (dense(extreme).ravel() for extreme in (X.min(axis=0), X.max(axis=0)))
        highs = _high_rows(X, low, high)
        order, factors = [], []
        references = sparse.dok_array((p, p))
        offsets: list[float] = []
        for run in _runs(highs, n, p):
            if len(run) == 1 or not intercept or 2 * sum(highs[j].size for j in run) <= n:
                order += run
                continue
            rest = np.ones(n, dtype=bool)
            rest[np.concatenate([highs[j] for j in run])] = False
            if np.isin(run, keep).any():
                baseline = None if rest.any() else next((j for j in run if j not in keep), run[0])
                order += [j for j in run if j != baseline]
                continue
            if rest.any():
                references[run, len(offsets)] = -1 / (high - low)[run]
                offsets.append(1 + np.sum(low[run] / (high - low)[run]))
                run = [*run, p + len(offsets) - 1]
                highs[run[-1]] = np.flatnonzero(rest)
            run = sorted(run, key=lambda j: (-highs[j].size, highs[j][0]))
            if 2 * highs[run[0]].size >= n:
                run = run[1:]
            else:
                factors.append(len(order) + np.arange(len(run)))
            order += run
        return cls(
            np.array(order),
            references.tocsc()[:, : len(offsets)],
            np.array(offsets),
            tuple(factors),
            np.array([j in highs for j in order]),
            np.append(high - low, np.ones(len(offsets)))[order],
            _rarer_rows([highs.get(j) for j in order], n),
        )

    def matrix(self, X: Matrix) -> Matrix:
        """The columns to fit."""
        if self.offsets.size:
            added = np.round(self.offsets + dense(X @ self.references))
            X = sparse.hstack([X, added], "csc") if sparse.issparse(X) else np.hstack([X, added])
        return X if np.array_equal(self.columns, np.arange(X.shape[1])) else X[:, self.columns]

    def in_user_coding(self, coef: Floats, intercept: float) -> tuple[Floats, float]:
        """From coefficients and intercept on `matrix` to those on X."""
        p, added = self.references.shape
        extended = np.zeros(p + added)
        extended[self.columns] = coef
        own, reference = np.split(extended, [p])
        return own + self.references @ reference, float(intercept + self.offsets @ reference)


def _high_rows(X: Matrix, low: Floats, high: Floats) -> dict[int, Indices]:
    """For each column with exactly two values, the rows that have the higher."""
    head, found = dense(X[:8]), {}
    possible = ((head == low) | (head == high)).all(axis=0) & (low < high)
    if sparse.issparse(X):
        # Where zero is the lower value, the stored entries are all that there is to look at.
        owners = np.repeat(np.arange(low.size), np.diff(X.indptr))
        between = (X.data != 0) & (X.data != high[owners])
        simple = possible & (low == 0) & (np.bincount(owners, between, low.size) == 0)
        stored = sparse.csc_array(X[:, simple] != 0).sorted_indices()
        ends = pairwise(stored.indptr.tolist())
        columns = np.flatnonzero(simple).tolist()
        found = {j: stored.indices[a:b] for j, (a, b) in zip(columns, ends, strict=True)}
        possible &= low != 0
    for j in np.flatnonzero(possible).tolist():
        values = dense(X[:, j : j + 1]).ravel()
        if ((values == high[j]) | (values == low[j])).all():
            found[j] = np.flatnonzero(values == high[j])
    return found


def _runs(highs: dict[int, Indices], n: int, p: int) -> list[list[int]]:
    """All columns, cut into runs that are never high together. Most runs are one column."""
    runs: list[list[int]] = []
    run_of_row = np.full(n, -1)
    for j in range(p):
        if j in highs and j - 1 in highs and run_of_row[highs[j]].max() < len(runs):
            runs[-1].append(j)
        else:
            runs.append([j])
        if j in highs:
            run_of_row[highs[j]] = len(runs)
    return runs


def _rarer_rows(highs: list[Indices | None], n: int) -> Matrix:
    groups = [np.empty(0, dtype=np.intp)] * len(highs)
    for j, rows in enumerate(highs):
        if rows is not None:
            groups[j] = rows if 2 * rows.size <= n else np.delete(np.arange(n), rows)
    starts = np.cumsum([0, *map(len, groups)])
    return sparse.csc_array((np.ones(starts[-1]), np.concatenate(groups), starts), (n, len(highs)))
