"""The rows that lie far from the others in X."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata

from robustslope.arrays import Floats, Indices, Mask, Matrix, median_scale
from robustslope.problems.design import dense

MOST_REMOTE = 0.35  # of the rows
FAR = 0.006  # the level of the test of a distance: 2.5 standard deviations in a long table
CELL_MARGIN = 1.3  # over the largest cell to be expected in a Gaussian table
ROWS_PER_COLUMN = 3  # for a covariance matrix
MOST_COLUMNS = 500  # likewise
MOST_TELLING = 24  # columns
RIDGE = 1e-3
CONCENTRATIONS = 5
SLIGHT = 1e-3  # the relative gain in width at which they end
BLOCK_ENTRIES = 4_000_000


def survey(X: Matrix, y: Floats, columns: Indices) -> tuple[Mask, Indices]:
    """The remote rows, and the most `telling` of the given columns.

    A row is remote if it has one wild cell, or lies far from the centre in all columns together.
    Among very many columns a shift in a few is lost, so the telling ones are also looked at alone.
    """
    n, p = X.shape[0], columns.size
    if p == 0:
        return np.zeros(n, dtype=bool), columns
    few = p <= min(n // ROWS_PER_COLUMN, MOST_COLUMNS)
    cells, squares, kept, best = np.zeros(n), np.zeros(n), np.empty((n, 0)), columns[:0]
    for part in np.array_split(columns, min(1 + n * p // BLOCK_ENTRIES, p)):
        scores, scored, largest = robust_scores(X[:, part])
        cells, squares = np.maximum(cells, largest), squares + (scores**2).sum(axis=1)
        kept, best = np.hstack([kept, scores]), np.append(best, part[scored])
        order = telling(kept, y)[: p if few else min(n // 5, MOST_TELLING)]
        kept, best = kept[:, order], best[order]
    measures = [cells / (-CELL_MARGIN * ndtri(0.05 / (n * p)))]
    if kept.size:
        measures.append(_excess(_mahalanobis(kept)))
    if not few:
        measures.append(_excess(squares))
    remoteness = np.max(measures, axis=0)
    return remoteness > max(1, np.sort(remoteness)[-1 - int(MOST_REMOTE * n)]), best


def telling(scores: Floats, y: Floats) -> Indices:
    """The columns in order: by turns one that goes most with y, and one with the heaviest tails."""
    clipped = np.clip(scores, -2, 2)
    merits = [np.abs((rankdata(y) - (y.size + 1) / 2) @ clipped), ((scores - clipped) ** 2).sum(0)]
    by_turns = np.argsort(-np.array(merits), kind="stable").T.ravel()
    return by_turns[np.sort(np.unique(by_turns, return_index=True)[1])]


def _excess(squares: Floats) -> Floats:
    """Above 1 for the squared distances that stand out. Their cube roots are nearly Gaussian."""
    excess = np.cbrt(squares) - np.median(np.cbrt(squares))
    return excess / (-stdtrit(squares.size / 2, FAR) * median_scale(excess) or np.inf)


def robust_scores(X: Matrix) -> tuple[Floats, Indices, Floats]:
    """Robust z-scores of the columns that have a spread, which those are, and each row's largest.

    A column that mostly holds one value is measured by the geometric mean of its departures.
    """
    n = X.shape[0]
    filled: Any = np.diff(X.indptr) >= n / 2 if sparse.issparse(X) else slice(None)
    centred = dense(X[:, filled]) - np.median(dense(X[:, filled]), axis=0)
    spread = np.median(np.abs(centred), axis=0) / ndtri(0.75)
    scores = centred[:, spread > 0] / spread[spread > 0]
    largest = np.abs(scores).max(axis=1, initial=0)
    rest = sparse.coo_array(centred[:, spread == 0])
    if sparse.issparse(X):
        rest = sparse.hstack([rest, X[:, ~filled]], "coo")
        rest.eliminate_zeros()
    logs = np.log(np.abs(rest.data))
    typical = np.bincount(rest.col, logs)[rest.col] / np.bincount(rest.col)[rest.col]
    np.maximum.at(largest, rest.row, np.exp(logs - typical) * ndtri(0.75))
    return scores, np.arange(X.shape[1])[filled][spread > 0], largest


def _mahalanobis(scores: Floats) -> Floats:
    """Squared distances from a core of rows, by the minimum covariance determinant's steps.

    The first core is the tighter of two: the rows nearest to the medians along the columns, and
    along their principal axes. A row of the core is measured as if left out.
    """
    n, p = scores.shape
    size, clipped = (n + p + 1) // 2, np.clip(scores, -1.5, 1.5)
    turned = robust_scores(scores @ np.linalg.eigh(clipped.T @ clipped)[1])[0]
    cores = [_Core.of(scores, (each**2).sum(axis=1), size) for each in (scores, turned)]
    core = min(cores, key=lambda each: each.log_volume)
    for _ in range(CONCENTRATIONS):
        squares = core.squares(scores)
        if (tighter := _Core.of(scores, squares, size)).log_volume > core.log_volume - SLIGHT * p:
            break
        core = tighter
    else:
        squares = core.squares(scores)
    share = 1 / core.rows.size
    squares[core.rows] /= np.maximum(1 - squares[core.rows] - share, share)
    return squares


class _Core(NamedTuple):
    """Some rows, with their mean and the Cholesky factor of their scatter."""

    rows: Indices
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, scores: Floats, squares: Floats, size: int) -> "_Core":
        rows = np.flatnonzero(squares <= np.partition(squares, size - 1)[size - 1])
        inner = scores[rows] - (mean := scores[rows].mean(axis=0))
        scatter = inner.T @ inner
        ridge = RIDGE * size + 1e-12 * scatter.diagonal()
        return cls(rows, mean, cholesky(scatter + np.diag(ridge), lower=True))

    @property
    def log_volume(self) -> float:
        return float(np.log(self.root.diagonal()).sum())

    def squares(self, scores: Floats) -> Floats:
        whitening = solve_triangular(self.root, np.eye(self.mean.size), lower=True)
        return (((scores - self.mean) @ whitening.T) ** 2).sum(axis=1)
