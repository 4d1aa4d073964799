"""Balance the cones in which cvxpy writes |x|^2 <= t, as |(1 - t, 2x)| <= 1 + t.

Far from t = 1 that loses digits. |(k - t/k, 2x)| <= k + t/k is the same set, and with k near |x|
it loses none.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices
from robustslope.problems.conic_form import ConicForm

BALANCED = 4  # binary digits; a smaller imbalance is left alone


class Boost(NamedTuple):
    """The first row of each cone that is rewritten, and its k, which is a power of two."""

    heads: Indices
    factors: Floats

    @classmethod
    def of(cls, form: ConicForm, by_row: sparse.csr_array) -> "Boost":
        """k is the root of a bound on t, or else the size of x where the variables are zero."""
        cones, b, first = form.cones, form.b, by_row.indptr
        counts = np.diff(first)
        single = np.flatnonzero(counts == 1)
        column, entry = np.full(b.size + 1, -1), np.zeros(b.size + 1)
        column[single], entry[single] = by_row.indices[first[single]], by_row.data[first[single]]
        heads, b = cones.heads, np.append(b, 0)
        is_rotated = (column[heads] == column[heads + 1]) & (entry[heads] == -entry[heads + 1])
        is_rotated &= (entry[heads] < 0) & (b[heads] == b[heads + 1]) & (b[heads] > 0)
        is_rotated &= cones.second_order > 2
        tails, heads = b.copy(), heads[is_rotated]
        tails[heads + 1] = 0
        bounds = np.full(form.q.size, np.inf)
        upper = single[(single < cones.linear) & (entry[single] > 0) & (b[single] > 0)]
        np.minimum.at(bounds, column[upper], b[upper] / entry[upper])
        sizes = np.sqrt(bounds[column[heads]] * -entry[heads] * b[heads])
        sizes = np.where(sizes < np.inf, sizes, cones.tail_norms(tails)[is_rotated] / 2)
        digits = np.round(np.log2(np.where(sizes > 0, sizes / b[heads], 1)))
        uneven = np.abs(digits) > BALANCED
        return cls(heads[uneven], np.exp2(digits[uneven]))

    def applied(self, form: ConicForm) -> ConicForm:
        if self.heads.size == 0:
            return form
        factors = np.ones(form.b.size)
        factors[self.heads] = factors[self.heads + 1] = self.factors
        A = sparse.csc_array(sparse.diags_array(1 / factors) @ form.A)
        return replace(form, A=A, b=form.b * factors)

    def undone(self, z: Floats) -> Floats:
        """The multipliers of the cones as they were written."""
        head, second, z = z[self.heads], z[self.heads + 1], z.copy()
        total, difference = (head + second) * self.factors, (head - second) / self.factors
        z[self.heads], z[self.heads + 1] = (total + difference) / 2, (total - difference) / 2
        return z
