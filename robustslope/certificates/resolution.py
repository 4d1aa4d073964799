"""Whether rounding in the largest terms of a point could hide something in the rest."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates.rounding import allowance
from robustslope.compensated import exact_product
from robustslope.problems.data import Data
from robustslope.problems.design import Design, dense
from robustslope.problems.penalised import PenalisedProblem

DOMINANT = 3e4  # past this ratio of terms to the rest, fewer than 11 digits of the rest are sure
MOST_WORK = 1e9  # operations, to tell rounding in y from noise


class Resolution(NamedTuple):
    """Lengths in the units of y: of all the terms of a fit, of what else matters (at first the
    residual), and of its smallest term."""

    size: float
    rest: float
    smallest: float

    @classmethod
    def of(
        cls, problem: PenalisedProblem, coef: Floats, shift: Floats, residual: Floats
    ) -> "Resolution":
        b, support, w = coef * problem.units, coef.nonzero()[0], problem.sample_weight
        terms = np.abs(shift if w is None else np.sqrt(w) * shift)
        # Tied coefficients are one unknown, which is as well determined as its longest column.
        sizes, cluster = np.unique(np.abs(b[support]), return_inverse=True)
        norms = np.sqrt(np.bincount(cluster, problem.design.stored_norms(support) ** 2))
        terms = np.append(sizes * norms, terms)
        smallest = float(terms.min(where=terms > 0, initial=terms.max()))
        return cls(length(terms), problem.data.length(residual), smallest)

    @property
    def is_dominated(self) -> bool:
        return self.size > DOMINANT * self.rest


def fits_exactly(data: Data, coef: Floats, intercept: float, shift: Floats) -> bool:
    """Whether the point's columns and shifts can fit every row to the last bits of that row."""
    support, rows = coef.nonzero()[0], np.arange(data.y.size)[data.counted]
    rows = rows[shift[rows] == 0]
    X, y, coef = data.X[:, support][rows], data.y[rows], coef[support]
    terms = abs(X) @ np.abs(coef) + abs(intercept) + (data.y_smallest or 1.0)
    if (np.abs(y - intercept - X @ coef) > 1e-3 * terms).any():
        return False
    count = support.size + data.intercept
    if rows.size <= count or rows.size * count**2 > MOST_WORK:
        return True
    errors = exact_product(X, -coef, plus=[y, -intercept]) / terms
    columns = np.hstack([dense(X), np.ones((rows.size, int(data.intercept)))]) / terms[:, None]
    norms = Design.plain(columns).column_norms
    columns /= np.where(norms > 0, norms, 1.0)
    errors -= columns @ np.linalg.lstsq(columns, errors)[0]
    return bool(np.abs(errors).max() <= allowance(0.5))
