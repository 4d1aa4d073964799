"""Prove that an optimal vertex is the only optimum."""

import numpy as np

from robustslope.solving.selector.basis import Side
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
    program, u = lift.program(relaxed.signs), relaxed.point.u
    noise = program.dual.noise(u)
    possible = program.dual.slack(u) <= MARGIN * noise
    possible[2 * lift.p + lift.free :] = False  # the two halves of a free variable are one
    possible[2 * lift.p : 2 * lift.p + lift.free] = True
    columns = np.flatnonzero(possible)
    rows = np.flatnonzero(u > 4 * Side.pair(program, relaxed.point.basis)[1].error(noise))
    if not 0 < columns.size <= rows.size:
        return False
    return bool(np.linalg.svd(program.scaled_block(rows, columns), compute_uv=False)[-1] > SINGULAR)
