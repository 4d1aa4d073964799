"""The duality gap of a primal and a dual point, in plain NumPy. Knows no solver."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.kernels import dual_sorted_l1
from robustslope.solving.penalised.restricted import Restricted

MOST_ROUNDING = 1e-8  # relative to y; a point that needs more excuse than this gets none


class Certificate(NamedTuple):
    """A relative gap, the feasible dual point behind it, and whether rounding was allowed for."""

    gap: float
    dual: Floats
    within_rounding: bool


def certify(
    program: Restricted, x: Floats, u: Floats, target: float, outside: Floats | None = None
) -> Certificate:
    """Scale u until it is feasible, and compare the two objectives.

    `outside` holds X'u for the columns that `program` leaves out; with it, the certificate is
    one of the whole problem.

    A weight of zero asks for X'u = 0, and an objective of zero for r = 0, which floating point
    cannot show. So where the plain gap misses `target`, X'u and r are granted their own rounding
    error, and the certificate says so.
    """
    loss, y = program.loss, program.y
    residual = length(y - program.times(x))
    primal = loss.value(residual) + program.penalty(x)
    if primal == 0:
        return Certificate(0.0, np.zeros(y.size), False)

    def certificate(products: Floats, rounding: float) -> Certificate:
        dual = u / max(
            1.0, length(u) / loss.dual_radius, _penalty_gauge(program, products, outside)
        )
        excuse = loss.value(residual + rounding) - loss.value(residual) + rounding * length(dual)
        gap = max(abs(primal - loss.dual_value(dual, y)) - excuse, 0) / primal
        return Certificate(gap if gap < np.inf else np.inf, dual, rounding > 0)

    products = np.abs(program.correlate(u))
    plain = certificate(products, 0.0)
    rounding = program.residual_rounding(x)
    if plain.gap <= target or not rounding <= MOST_ROUNDING * length(y):
        return plain
    lenient = certificate(np.maximum(products - program.correlation_rounding(u), 0), rounding)
    return lenient if lenient.gap < plain.gap / 2 else plain


def _penalty_gauge(program: Restricted, products: Floats, outside: Floats | None) -> float:
    """The largest dual norm. The intercept's constraint sum(u) = 0 is met by centring u."""
    columns = products[: program.width]
    if outside is not None:
        columns = np.concatenate([columns, outside])
    gauge = dual_sorted_l1(columns, program.lam[: columns.size])
    if program.shift_weights is None:
        return gauge
    return max(gauge, dual_sorted_l1(products[program.first_shift :], program.shift_weights))
