"""Least squares on one pattern: the normal equations of A, which has a column per cluster."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr

from robustslope.arrays import EPS, Floats, Indices
from robustslope.errors import require_memory
from robustslope.solving.penalised.columns import Columns, pool
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.subproblem import Subproblem

WELL_POSED = 1e-5  # the smallest pivot at which the normal equations keep enough digits
DEPENDENT = 1e-13  # a unit column this close to the span of the others is in it
QR_LIMIT = 5_000_000  # entries of A


class Face:
    """A factorisation of A'A + diag(ridge).

    A cluster of shifts touches only its own rows, so those clusters are eliminated first and
    their columns are never formed. Dependent clusters are left out of the factorisation.
    """

    def __init__(self, problem: Subproblem, pattern: Pattern, ridge: Floats | None = None) -> None:
        self.problem, self.pattern = problem, pattern
        self.norms = pattern.combined(problem.norms)
        self.norms[self.norms == 0] = 1
        self._kept = kept = int(np.count_nonzero(pattern.leaders < problem.width))
        if kept > 1000:
            require_memory(
                f"A solution with {kept:,} distinct non-zero coefficients",
                3 * 8 * kept**2,
                "Use larger weights.",
            )
        self._has_shifts = kept < len(pattern)
        gram = self._gram()
        if self._has_shifts:
            self._shift_norms = self.norms[kept:]
            if ridge is not None:
                self._shift_norms = np.sqrt(self._shift_norms**2 + ridge[kept:])
            self._overlap = self._shift_overlap()
            gram = gram - self._overlap.T @ self._overlap
        gram = gram / self.norms[:kept]
        gram /= self.norms[:kept, None]
        if ridge is not None:
            gram.flat[:: kept + 1] += ridge[:kept] / self.norms[:kept] ** 2
        self._factor, self._basis = self._factorise(gram, exact=ridge is None)

    @cached_property
    def independence(self) -> float:
        """The distance of the least independent unit column from the span of the others."""
        if self._basis.size < self._kept:
            return 0.0
        return float(np.abs(self._factor.diagonal()).min(initial=1))

    def times(self, values: Floats) -> Floats:
        """A c."""
        return self.problem.times(self.pattern.expand(values))

    def correlate(self, u: Floats) -> Floats:
        """A'u."""
        return self.pattern.pool(self.problem.correlate(u))

    def solve(self, right: Floats) -> Floats:
        """(A'A)^-1 times a vector, with zeros for the dependent clusters."""
        kept, basis = self._kept, self._basis
        result, reduced = np.zeros(right.size), right
        if self._has_shifts:
            shifts = right[kept:] / self._shift_norms
            reduced = right[:kept] - shifts @ self._overlap
        if basis.size:
            norms = self.norms[basis]
            half = lapack.dtrtrs(self._factor, reduced[basis] / norms, lower=1)[0]
            result[basis] = lapack.dtrtrs(self._factor, half, lower=1, trans=1)[0] / norms
        if self._has_shifts:
            result[kept:] = (shifts - self._overlap @ result[:kept]) / self._shift_norms
        return result

    def regress(self, target: Floats) -> Floats:
        """The least-squares cluster values for a target."""
        return self.solve(self.correlate(target))

    @property
    def _coefficients(self) -> tuple[Indices, Floats, Indices]:
        """The members, signs and bounds of the clusters of coefficients."""
        bounds = self.pattern.bounds[: self._kept + 1]
        return self.pattern.members[: bounds[-1]], self.pattern.signs[: bounds[-1]], bounds

    @property
    def _unit_shifts(self) -> tuple[Indices, Floats, Indices]:
        """The rows, entries and bounds of the normalised columns of the clusters of shifts."""
        pattern, kept = self.pattern, self._kept
        own = slice(pattern.bounds[kept], None)
        members = pattern.members[own]
        entries = pattern.signs[own] * self.problem.norms[members]
        entries /= self._shift_norms.repeat(pattern.sizes[kept:])
        return members - self.problem.width, entries, pattern.bounds[kept:] - own.start

    @cached_property
    def _columns(self) -> Columns:
        """The columns of A for the clusters of coefficients."""
        return self.problem.columns.pooled(*self._coefficients)

    def _gram(self) -> Floats:
        """Their Gram matrix: from that of the working set, where that soon pays for itself."""
        columns, clusters = self.problem.columns, self._coefficients
        count, n = len(columns), self.problem.y.size
        if columns.is_sparse or count > n or not (columns.has_gram or count <= 2 * self._kept):
            return self._columns.gram
        return pool(pool(columns.gram, *clusters).T, *clusters)

    def _shift_overlap(self) -> Floats:
        """The products of each normalised cluster of shifts with the other columns of A."""
        if "_columns" in vars(self):
            return self._columns.pooled_rows(*self._unit_shifts)
        return pool(self.problem.columns.pooled_rows(*self._unit_shifts).T, *self._coefficients).T

    def _factorise(self, gram: Floats, exact: bool) -> tuple[Floats, Indices]:
        """A lower triangular L with LL' = gram on a set of independent clusters."""
        if self._kept == 0:
            return gram, np.arange(0)
        gram = gram if gram.flags.f_contiguous else gram.T
        factor, failed = lapack.dpotrf(gram, lower=True, clean=False)
        if not failed and (not exact or factor.diagonal().min() > WELL_POSED):
            return factor, np.arange(self._kept)
        if exact and self.problem.y.size * self._kept <= QR_LIMIT:
            factor, pivots = qr(self._unit_columns(), mode="r", pivoting=True, check_finite=False)
            rank = int(np.count_nonzero(np.abs(factor.diagonal()) > DEPENDENT))
            factor = factor.T
        else:
            factor, pivots, rank, _ = lapack.dpstrf(gram, tol=10 * self._kept * EPS, lower=True)
            pivots = pivots - 1
        return np.asfortranarray(factor[:rank, :rank]), pivots[:rank].astype(np.intp)

    def _unit_columns(self) -> Floats:
        """The kept columns of A, scaled, with the shift columns projected out."""
        columns = self._columns.toarray().T.copy()
        if self._has_shifts:
            rows, entries, bounds = self._unit_shifts
            columns[rows] -= entries[:, None] * self._overlap.repeat(np.diff(bounds), axis=0)
        return columns / self.norms[: self._kept]


def factorisation_cost(problem: Subproblem, x: Floats) -> float:
    """About how many entries a pass over a matrix reads in the time of one `Face` and its use."""
    count = min(int(np.count_nonzero(x[: problem.width])), 2 * problem.y.size)
    height = count / 2 + (0 if problem.columns.is_sparse else problem.y.size)
    return 4 * step_cost(problem) + count**2 * height / 20 + 20 * count**2


def step_cost(problem: Subproblem) -> float:
    """The same for one proximal gradient step."""
    products = problem.columns.entries * (10 if problem.columns.is_sparse else 1.5)
    return 100_000 + products + 100 * problem.norms.size
