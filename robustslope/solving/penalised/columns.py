"""The working set's own copy of its columns, centred, scaled and weighted."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.problems.design import Design, dense

INTERCEPT = -1  # the index that stands for the column of ones
FEW_ROWS, MOSTLY_FILLED = 300, 0.2  # where a sparse matrix is handled faster as a dense one


class Columns:
    """A matrix C whose transpose is `rows` - outer(`offsets`, `constant`).

    Only sparse columns keep their offsets apart.

    Attributes:
        rows: One row for each column.
        offsets: What centring takes from each, in multiples of `constant`.
        constant: The column of ones, times the roots of the row weights.
    """

    def __init__(self, rows: Matrix, offsets: Floats, constant: Floats) -> None:
        self.rows, self.offsets, self.constant = rows, offsets, constant
        self.is_sparse = not isinstance(rows, np.ndarray)
        self._store = rows  # the memory that starts with `rows`, and may have room for more
        self._compressed: tuple[Floats, Columns, Floats] | None = None

    @classmethod
    def of(cls, design: Design, indices: Indices, constant: Floats) -> "Columns":
        """Some columns of a design. `INTERCEPT` may come first."""
        n, p = design.shape
        ones = indices == INTERCEPT
        factor = np.where(ones, 0.0, design.factor[indices])
        offsets = np.where(ones, -1.0, design.centre[indices] * factor)
        matrix = design.matrix
        if design.is_sparse and n > FEW_ROWS and matrix.nnz < MOSTLY_FILLED * n * p:
            rows = sparse.csr_array(matrix[:, indices].T)
            rows.data = rows.data * factor.repeat(np.diff(rows.indptr)) * constant[rows.indices]
            return cls(rows, offsets, constant)
        if design.is_sparse:
            rows = matrix[:, indices].T.toarray(order="C")
        elif matrix.flags.f_contiguous:
            rows = matrix.T[indices]
        else:
            rows = _transposed_columns(matrix, indices)
        if (factor != 1).any():
            rows *= factor[:, None]
        if offsets.any():
            rows -= offsets[:, None]
        if design.weights is not None:
            rows *= constant
        return cls(rows, offsets, constant)

    def __len__(self) -> int:
        return self.offsets.size

    @property
    def entries(self) -> int:
        return int(self.rows.size)

    @cached_property
    def _matrix(self) -> Matrix:
        return self.rows.T

    def times(self, values: Floats) -> Floats:
        """C b."""
        if self.is_sparse:
            return self._matrix @ values - (self.offsets @ values) * self.constant
        return values @ self.rows

    def correlate(self, u: Floats) -> Floats:
        """C'u."""
        if self.is_sparse:
            return self.rows @ u - (self.constant @ u) * self.offsets
        return self.rows @ u

    def toarray(self) -> Floats:
        """C', dense."""
        if self.is_sparse:
            return self.rows.toarray() - np.outer(self.offsets, self.constant)
        return self.rows

    @cached_property
    def norms(self) -> Floats:
        """The length of each column."""
        if not self.is_sparse:
            return np.sqrt(np.vecdot(self.rows, self.rows))
        sums, size = self.rows @ self.constant, self.constant.size
        squares = self.rows.power(2).sum(axis=1) - self.offsets * (2 * sums - size * self.offsets)
        return np.sqrt(np.maximum(squares, 0))

    @property
    def has_gram(self) -> bool:
        return "gram" in vars(self)

    @cached_property
    def gram(self) -> Floats:
        """C'C."""
        gram = dense(self.rows @ self._matrix)
        if self.is_sparse and self.offsets.any():
            half = self.rows @ self.constant - self.constant @ self.constant / 2 * self.offsets
            gram -= np.column_stack([half, self.offsets]) @ np.array([self.offsets, half])
        return gram

    def compressed(self, y: Floats) -> tuple["Columns", Floats]:
        """Columns and a response with the same inner products, on one row more than their rank."""
        if self._compressed is None or self._compressed[0] is not y:
            count, norms = len(self), np.where(self.norms > 0, self.norms, 1.0)
            factor, pivots, rank, _ = lapack.dpstrf(self.gram / norms / norms[:, None])
            root, pivots = np.triu(factor[:rank]), pivots - 1
            rows, response = np.zeros((count, rank + 1)), np.zeros(rank + 1)
            rows[pivots, :rank] = root.T * norms[pivots, None]
            if rank:
                products = (self.correlate(y) / norms)[pivots[:rank]]
                response[:rank] = lapack.dtrtrs(root[:, :rank], products, trans=1)[0]
            response[rank] = max(float(y @ y - response @ response), 0) ** 0.5
            short = Columns(rows, np.zeros(count), np.zeros(rank + 1))
            short.gram = self.gram
            self._compressed = y, short, response
        return self._compressed[1:]

    def gram_without(self, rows: Indices) -> Floats:
        """C'C with some rows of C left out: from those rows or the others, whichever are fewer."""
        if 2 * rows.size < self.constant.size:
            return self.gram - self._on_rows(rows).gram
        return self._on_rows(np.delete(np.arange(self.constant.size), rows)).gram

    def _on_rows(self, rows: Indices) -> "Columns":
        taken = self.rows[:, rows] if self.is_sparse else self.rows.take(rows, axis=1)
        return Columns(taken, self.offsets, self.constant[rows])

    def pooled(self, members: Indices, multipliers: Floats, bounds: Indices) -> "Columns":
        """Sums of multiples of columns, one sum between each two bounds."""
        offsets = np.add.reduceat(self.offsets[members] * multipliers, bounds[:-1])
        return Columns(pool(self.rows, members, multipliers, bounds), offsets, self.constant)

    def pooled_rows(self, members: Indices, multipliers: Floats, bounds: Indices) -> Floats:
        """The same sums of rows of C, dense."""
        sums = dense(pool(self._matrix, members, multipliers, bounds))
        if self.is_sparse:
            totals = np.add.reduceat(self.constant[members] * multipliers, bounds[:-1])
            sums -= np.outer(totals, self.offsets)
        return sums

    def release(self) -> None:
        """Free the memory now, though abandoned iterations still refer to this copy."""
        vars(self).clear()

    def exchanged(self, sources: Indices, entering: "Columns") -> "Columns":
        """Those of these columns and then the entering ones that `sources` names.

        Columns that keep their place are not copied, so this copy is used up.
        """
        old, count = len(self), sources.size
        offsets = np.concatenate([self.offsets, entering.offsets])[sources]
        if self.is_sparse:
            rows = sparse.vstack([self.rows, entering.rows], format="csr")[sources]
            return Columns(rows, offsets, self.constant)
        new = np.flatnonzero(sources >= old)
        moved = np.flatnonzero((sources < old) & (sources >= count))
        store = self._store
        if count > len(store):
            store = np.empty((count + count // 2, store.shape[1]))
            store[:old] = self.rows
        rows = store[:count]
        rows[new], rows[moved] = entering.rows, self.rows[sources[moved]]
        result = Columns(rows, offsets, self.constant)
        result._store = store
        result.norms = np.concatenate([self.norms, entering.norms])[sources]
        if self.has_gram and 2 * new.size < count <= self.constant.size:
            kept, changed = min(old, count), np.concatenate([new, moved])
            result.gram = gram = np.empty((count, count))
            gram[:kept, :kept] = self.gram[:kept, :kept]
            gram[moved] = self.gram[sources[moved]].take(np.minimum(sources, old - 1), axis=1)
            gram[new] = entering.rows @ rows.T
            gram[np.ix_(moved, new)] = gram[np.ix_(new, moved)].T
            gram[:, changed] = gram[changed].T
        return result


def pool(matrix: Matrix, rows: Indices, multipliers: Floats, bounds: Indices) -> Matrix:
    """Sums of multiples of rows, one sum between each two bounds."""
    count = bounds.size - 1
    if isinstance(matrix, np.ndarray):
        if rows.size == count or rows.size * matrix.shape[1] < 10_000:
            chosen = _take_rows(matrix, rows)
            chosen *= multipliers[:, None]
            return chosen if rows.size == count else np.add.reduceat(chosen, bounds[:-1])
        if not matrix.flags.c_contiguous:
            matrix, rows = matrix[rows], np.arange(rows.size)
    return sparse.csr_array((multipliers, rows, bounds), shape=(count, matrix.shape[0])) @ matrix


def _take_rows(matrix: Floats, rows: Indices) -> Floats:
    return matrix[rows] if matrix.flags.c_contiguous else matrix.T.take(rows, axis=1).T


def _transposed_columns(matrix: Floats, indices: Indices) -> Floats:
    """matrix[:, indices].T in row order, copied in pieces that fit the cache."""
    n = matrix.shape[0]
    rows, height = np.empty((indices.size, n)), max(30_000 // max(indices.size, 1), 64)
    for start in range(0, n, height):
        rows[:, start : start + height] = matrix[start : start + height].take(indices, axis=1).T
    return rows
