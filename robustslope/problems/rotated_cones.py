"""Balance the cones in which cvxpy writes |x|^2 <= u v, as |(u - v, 2x)| <= u + v.

Where u and v differ greatly, as in |x|^2 <= 1 t, that loses digits. With k u and v / k in their
places the set is the same, and for the right k no digits are lost.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.problems.conic_form import ConicForm
from robustslope.problems.scaling import typical

BALANCED = 4  # binary digits; a smaller imbalance is left alone


class Boost(NamedTuple):
    """The first row of each cone that is rewritten, and its k, which is a power of two."""

    heads: Indices
    factors: Floats

    @classmethod
    def of(cls, form: ConicForm, x: Floats | None = None) -> "Boost":
        """Balance u and v at x. Without one, guess v for the cones whose u is a number."""
        heads = rotated_cones(form)
        if heads.size == 0:
            return cls(heads, np.empty(0))
        slack = form.b if x is None else form.b - form.A @ x
        u, v = np.abs(slack[heads] + slack[heads + 1]), np.abs(slack[heads] - slack[heads + 1])
        if x is None:
            v = _guessed(form, heads, u)
        else:  # a cone that is near its edge takes after the others
            u, v = u + typical(u) / 100, v + typical(v) / 100
        known = (u > 0) & (v > 0)
        digits = np.round((np.log2(v[known]) - np.log2(u[known])) / 2)
        uneven = np.abs(digits) > BALANCED
        return cls(heads[known][uneven], np.exp2(digits[uneven]))

    def applied(self, form: ConicForm) -> ConicForm:
        if self.heads.size == 0:
            return form
        halves, sums = self._halves(form.b.size)
        A = sparse.csc_array(sums @ (halves @ form.A))
        A.sum_duplicates()
        return replace(form, A=A, b=sums @ (halves @ form.b))

    def undone(self, z: Floats) -> Floats:
        """The multipliers of the cones as they were written."""
        if self.heads.size == 0:
            return z
        halves, sums = self._halves(z.size)
        return (z @ sums) @ halves

    def _halves(self, size: int) -> tuple[Matrix, Matrix]:
        """The map from rows to (k u, v / k), and that from those to their sum and difference."""
        factors = np.ones(size)
        factors[self.heads], factors[self.heads + 1] = self.factors / 2, 0.5 / self.factors
        sums = _sum_and_difference(self.heads, size)
        return sparse.diags_array(factors) @ sums, sums


def _sum_and_difference(heads: Indices, size: int) -> Matrix:
    diagonal, beside = np.ones(size), np.zeros(size - 1)
    diagonal[heads + 1], beside[heads] = -1, 1
    return sparse.csr_array(sparse.diags_array([beside, diagonal, beside], offsets=[-1, 0, 1]))


def rotated_cones(form: ConicForm) -> Indices:
    """The cones whose first two rows have entries of equal sizes, so that nothing is rounded."""
    heads = form.cones.heads[form.cones.second_order > 2]
    counts = np.bincount(form.A.indices, minlength=form.b.size)
    heads = heads[(counts[heads] == counts[heads + 1]) & (counts[heads] > 0)]
    heads = heads[np.abs(form.b[heads]) == np.abs(form.b[heads + 1])]
    if heads.size == 0:
        return heads
    return heads[abs(abs(form.A[heads]) - abs(form.A[heads + 1])).sum(axis=1) == 0]


def _guessed(form: ConicForm, heads: Indices, u: Floats) -> Floats:
    """v from a bound on its one variable, or else from x where the variables are zero."""
    A, b, cones = form.A, form.b, form.cones
    single = np.bincount(A.indices)[A.indices] == 1
    column, entry = np.full(b.size, -1), np.zeros(b.size)
    column[A.indices[single]], entry[A.indices[single]] = (
        form.column_of_entry[single],
        A.data[single],
    )
    upper = np.flatnonzero(((entry > 0) & (b > 0))[: cones.linear])
    bounds = np.full(form.q.size + 1, np.inf)
    np.minimum.at(bounds, column[upper], b[upper] / entry[upper])
    tails = b.copy()
    tails[heads + 1] = 0
    squares = cones.tail_norms(tails)[cones.heads.searchsorted(heads)] ** 2
    bounded = bounds[column[heads]] < np.inf
    v = squares / np.where(u > 0, u, np.inf)
    v[bounded] = 2 * np.abs(entry[heads][bounded]) * bounds[column[heads][bounded]]
    return v
