"""Prove that an optimal vertex is the only optimum."""

import numpy as np

from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.relaxation import Relaxed

MARGIN = 1e4  # rounding errors; what is closer to zero may be zero
SINGULAR = 1e-11


def is_unique(lift: Lift, relaxed: Relaxed) -> bool:
    """Whether complementary slackness leaves one point.

    Every optimum uses only columns of zero reduced cost, and is tight on each row with a positive
    multiplier. If those rows have full rank on those columns, they determine it.
    """
    if relaxed.objective == 0:
        return True
    dual, basis = relaxed.point.dual, relaxed.point.basis
    if dual is None:
        return False
    possible = dual.slack <= MARGIN * dual.noise
    possible[2 * lift.p + lift.free :] = False  # the two halves of a free variable are one
    possible[2 * lift.p : 2 * lift.p + lift.free] = True
    rows, columns = np.flatnonzero(dual.x > 4 * dual.x_noise), np.flatnonzero(possible)
    if not 0 < np.count_nonzero(columns < 2 * lift.p) <= rows.size:
        return False
    if columns.size == basis.columns.size and not lift.free:  # the basis itself
        return True
    block = lift.program(relaxed.signs).scaled_block(rows, columns)
    # An extra variable that none of these rows holds may vary without moving b.
    block = block[:, (columns < 2 * lift.p) | block.any(axis=0)]
    return bool(np.linalg.matrix_rank(block, tol=SINGULAR) == block.shape[1])
