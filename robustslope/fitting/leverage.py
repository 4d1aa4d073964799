"""The rows that lie far from the others in X, found without looking at y."""

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtri

from robustslope.arrays import Floats, Indices, Mask, Matrix, median_scale
from robustslope.problems.design import dense

MOST_REMOTE = 0.35  # of the rows
FAR = 2.5  # robust standard deviations of the cube root of the squared distance, nearly Gaussian
CELL_MARGIN = 1.3  # over the largest cell to be expected in a Gaussian table
ROWS_PER_COLUMN = 3  # for a covariance matrix
MOST_COLUMNS = 500  # likewise
RIDGE = 1e-3
CONCENTRATIONS = 5
BLOCK_ENTRIES = 4_000_000


def remote_rows(X: Matrix, columns: Indices) -> Mask:
    """The rows with one wild cell among `columns`, or far from the centre in all together."""
    n = X.shape[0]
    if columns.size == 0:
        return np.zeros(n, dtype=bool)
    correlated = columns.size <= min(n // ROWS_PER_COLUMN, MOST_COLUMNS)
    cells, squares, blocks = np.zeros(n), np.zeros(n), []
    for part in np.array_split(columns, min(1 + n * columns.size // BLOCK_ENTRIES, columns.size)):
        scores, largest = _robust_scores(X[:, part])
        cells, squares = np.maximum(cells, largest), squares + (scores**2).sum(axis=1)
        blocks += [scores] * correlated
    if correlated and squares.any():
        squares = _mahalanobis(np.hstack(blocks), squares)
    excess = np.cbrt(squares) - np.median(np.cbrt(squares))
    remoteness = np.maximum(
        excess / (FAR * median_scale(excess) or np.inf),
        cells / (-CELL_MARGIN * ndtri(0.05 / (n * columns.size))),
    )
    return remoteness > max(1, np.sort(remoteness)[-1 - int(MOST_REMOTE * n)])


def _robust_scores(X: Matrix) -> tuple[Floats, Floats]:
    """Robust z-scores of the columns that have a spread, and each row's largest score in any.

    A column that mostly holds one value is measured by the geometric mean of its departures.
    """
    n = X.shape[0]
    filled = np.diff(X.indptr) >= n / 2 if sparse.issparse(X) else slice(None)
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
    return scores, largest


def _mahalanobis(scores: Floats, squares: Floats) -> Floats:
    """Squared distances from a core of rows, by the minimum covariance determinant's steps.

    The first core is the rows of least `squares`. A row of the core is measured as if left out.
    """
    n, p = scores.shape
    size, core = (n + p + 1) // 2, np.empty(0, dtype=np.intp)
    for _ in range(CONCENTRATIONS):
        nearest = np.flatnonzero(squares <= np.partition(squares, size - 1)[size - 1])
        if np.array_equal(nearest, core):
            break
        core = nearest
        centred = scores - scores[core].mean(axis=0)
        inner = centred[core]
        root = cholesky(inner.T @ inner + RIDGE * size * np.eye(p), lower=True)
        squares = ((centred @ solve_triangular(root, np.eye(p), lower=True).T) ** 2).sum(axis=1)
    squares[core] /= np.maximum(1 - squares[core] - 1 / core.size, 1 / core.size)
    return squares
