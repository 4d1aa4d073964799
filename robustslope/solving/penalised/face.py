"""Least squares on one pattern: the normal equations of A, which has a column per cluster."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr

from robustslope.arrays import EPS, Floats, Indices, Matrix
from robustslope.errors import require_memory
from robustslope.problems.design import dense
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.restricted import Restricted

WELL_POSED = 1e-5  # the smallest pivot at which the normal equations keep enough digits
DEPENDENT = 1e-13  # a unit column this close to the span of the others is in it
CHUNK = 500  # clusters of shifts whose rows are copied at once
QR_LIMIT = 5_000_000  # entries of A


class Face:
    """A factorisation of A'A + diag(ridge).

    A cluster of shifts touches only its own rows, so those clusters are eliminated first and
    their columns are never formed. Dependent clusters are left out of the factorisation.
    """

    def __init__(self, program: Restricted, pattern: Pattern, ridge: Floats | None = None) -> None:
        self.program, self.pattern = program, pattern
        norms = pattern.combined(program.norms)
        self.norms = np.where(norms > 0, norms, 1.0)
        self._kept = kept = int(np.count_nonzero(pattern.leaders < program.first_shift))
        self._fitted = int(np.count_nonzero(pattern.leaders < program.width))
        require_memory(
            f"A solution with {kept:,} distinct non-zero coefficients",
            3 * 8 * kept**2,
            "Use larger weights.",
        )
        damping = np.zeros(len(pattern)) if ridge is None else ridge
        self._shift_norms = np.sqrt(pattern.sizes[kept:] + damping[kept:])[:, None]
        self._overlap = self._shift_overlap()
        gram = self._gram()
        if self._overlap.size:
            gram -= self._overlap.T @ self._overlap
        gram.flat[:: kept + 1] += damping[:kept]
        gram /= self.norms[:kept]
        gram /= self.norms[:kept, None]
        self._factor, self._basis = self._factorise(gram, exact=ridge is None)

    @property
    def independence(self) -> float:
        """The distance of the least independent unit column from the span of the others."""
        if self._basis.size < self._kept:
            return 0.0
        return float(np.abs(self._factor.diagonal()).min(initial=1))

    def times(self, values: Floats) -> Floats:
        """A c."""
        return self.program.times(self.pattern.expand(values))

    def correlate(self, u: Floats) -> Floats:
        """A'u."""
        return self.pattern.pool(self.program.correlate(u))

    def solve(self, right: Floats) -> Floats:
        """(A'A)^-1 times a vector or a matrix, with zeros for the dependent clusters."""
        columns = right if right.ndim == 2 else right[:, None]
        kept, basis = self._kept, self._basis
        shifts = columns[kept:] / self._shift_norms
        reduced = columns[:kept] - self._overlap.T @ shifts if shifts.size else columns
        result = np.zeros(columns.shape)
        if basis.size:
            norms = self.norms[basis, None]
            result[basis] = lapack.dpotrs(self._factor, reduced[basis] / norms)[0] / norms
        if shifts.size:
            result[kept:] = (shifts - self._overlap @ result[:kept]) / self._shift_norms
        return result.reshape(right.shape)

    def regress(self, target: Floats) -> Floats:
        """The least-squares cluster values for a target."""
        return self.solve(self.correlate(target))

    def _pooled_columns(self, rows: Matrix) -> Matrix:
        """Combine rows that stand for the design's columns into rows for the clusters."""
        pattern, design = self.pattern, self.program.design
        bounds = pattern.bounds[: self._fitted + 1]
        members = pattern.members[: bounds[-1]]
        return _pool_rows(
            rows, members, pattern.signs[: bounds[-1]] * design.factor[members], bounds
        )

    def _gram(self) -> Floats:
        """A'A for the coefficients and the intercept, to which centring makes them orthogonal."""
        design, n = self.program.design, self.program.y.size
        if self.program.is_tall:
            gram = self._pooled_columns(self._pooled_columns(design.unscaled_gram).T)
        else:
            columns = self._pooled_columns(design.matrix.T)
            gram = dense(columns @ columns.T)
            if design.is_centred:
                centre = self._pooled_columns(design.centre[:, None])
                gram -= n * centre * centre.T
        if self._kept == self._fitted:
            return gram
        bordered = np.zeros((self._kept, self._kept))
        bordered[:-1, :-1], bordered[-1, -1] = gram, n
        return bordered

    def _shift_overlap(self) -> Floats:
        """The products of each unit shift column with the other columns of A."""
        pattern, design = self.pattern, self.program.design
        overlap = np.empty((len(pattern) - self._kept, self._kept))
        if overlap.size == 0:
            return overlap
        bounds = pattern.bounds[self._kept :]
        rows = pattern.members - self.program.first_shift
        totals = np.add.reduceat(pattern.signs, bounds[:-1])[:, None]
        centre = self._pooled_columns(design.centre[:, None]).T
        chunk = totals.size if design.is_sparse else CHUNK
        for start in range(0, totals.size, chunk):
            part, edges = slice(start, start + chunk), bounds[start : start + chunk + 1]
            own = slice(edges[0], edges[-1])
            sums = _pool_rows(design.matrix, rows[own], pattern.signs[own], edges - edges[0])
            pooled = dense(self._pooled_columns(sums.T)).T
            overlap[part, : self._fitted] = pooled - totals[part] * centre
        if self._kept > self._fitted:
            overlap[:, -1:] = totals * pattern.signs[pattern.starts[self._fitted]]
        overlap /= self._shift_norms
        return overlap

    def _factorise(self, gram: Floats, exact: bool) -> tuple[Floats, Indices]:
        """An upper triangular R with R'R = gram on a set of independent clusters."""
        if self._kept == 0:
            return gram, np.arange(0)
        factor, failed = lapack.dpotrf(gram, clean=False)
        if not failed and (not exact or factor.diagonal().min() > WELL_POSED):
            return factor, np.arange(self._kept)
        if exact and self.program.y.size * self._kept <= QR_LIMIT:
            factor, pivots = qr(self._unit_columns(), mode="r", pivoting=True)
            rank = int(np.count_nonzero(np.abs(factor.diagonal()) > DEPENDENT))
        else:
            factor, pivots, rank, _ = lapack.dpstrf(gram, tol=10 * self._kept * EPS)
            pivots = pivots - 1
        return np.asfortranarray(factor[:rank, :rank]), pivots[:rank].astype(np.intp)

    def _unit_columns(self) -> Floats:
        """The kept columns of A, scaled, with the shift columns projected out."""
        pattern, design, kept = self.pattern, self.program.design, self._kept
        columns = np.empty((self.program.y.size, kept))
        centre = self._pooled_columns(design.centre[:, None])
        columns[:, : self._fitted] = (dense(self._pooled_columns(design.matrix.T)) - centre).T
        if kept > self._fitted:
            columns[:, -1] = pattern.signs[pattern.starts[self._fitted]]
        own = slice(pattern.bounds[kept], None)
        means = (self._overlap / self._shift_norms).repeat(pattern.sizes[kept:], axis=0)
        columns[pattern.members[own] - self.program.first_shift] -= pattern.signs[own, None] * means
        return columns / self.norms[:kept]


def _pool_rows(matrix: Matrix, rows: Indices, multipliers: Floats, bounds: Indices) -> Matrix:
    """Sums of multiples of rows, one sum between each two bounds."""
    if not sparse.issparse(matrix):
        matrix, rows = matrix[rows], np.arange(rows.size)
        if rows.size == bounds.size - 1:
            matrix *= multipliers[:, None]
            return matrix
        if matrix.size < 20_000:
            return np.add.reduceat(matrix * multipliers[:, None], bounds[:-1])
    shape = (bounds.size - 1, matrix.shape[0])
    return sparse.csr_array((multipliers, rows, bounds), shape=shape) @ matrix
