"""Prove from the dual point that a solution is the only one.

Every solution has its zeros and ties where the dual constraints are slack. If the columns of the
clusters that remain are independent, one fit means one solution. The squared loss has one fit. The
square-root loss has one direction of residual, so that must also lie outside the columns' span.
"""

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.restricted import Restricted

TIGHT = 1e-9  # the relative slack below which a dual constraint may be active
INDEPENDENT = 1e-9


def possible_ranks(products: Floats, weights: Floats, rounding: Floats | float) -> Floats:
    """A point with the finest pattern that any solution can have, given B'u on one block."""
    sizes = np.abs(products)
    tolerance = TIGHT * weights[0] + np.broadcast_to(rounding, sizes.shape)
    order = np.flatnonzero(sizes + tolerance >= weights[-1])
    order = order[np.argsort(-sizes[order])]
    slack = np.cumsum(weights[: order.size] - sizes[order])
    tight = slack <= np.maximum.accumulate(tolerance[order]) * np.sqrt(np.arange(order.size) + 1)
    ranks = np.zeros(sizes.size)
    ranks[order] = np.cumsum(tight[::-1])[::-1]
    return np.where(products < 0, -ranks, ranks)


def is_unique(program: Restricted, u: Floats, known: Face) -> bool:
    """Whether the restricted problem has one solution. `known` may save a factorisation."""
    products, rounding = program.correlate(u), program.correlation_rounding(u)
    ranks = np.zeros(program.size)
    for part, weights in program.blocks:
        ranks[part] = possible_ranks(products[part], weights, rounding[part])
    ranks[program.width : program.first_shift] = 1
    pattern = Pattern.of(ranks, program.blocks)
    if len(pattern) > u.size:
        return False
    same = known.program is program and known.pattern.key == pattern.key
    face = known if same else Face(program, pattern)
    if face.independence < INDEPENDENT:
        return False
    if length(u) < (1 - TIGHT) * program.loss.dual_radius:
        return True
    return length(u - face.times(face.regress(u))) > 1e-6 * length(u)
