"""Semismooth Newton steps on the optimality conditions of a conic form, which are

x = prox(x - (Px + q + A'z))  and  s = project(s - z),  for s = b - Ax.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.problems.conic_form import ConicForm, PrimalDual, columns_of
from robustslope.solving.conic.face import Boundary, Clusters, first_kink, prox
from robustslope.solving.conic.linear_system import LinearSystem
from robustslope.solving.settings import Settings

REGULARISERS = (1e-8, 1e-9, 1e-9, 1e-13)  # the next is taken after each stall
MOST_STEPS, MOST_KINKS, CLOSE = 24, 8, 1e-6


def projected(form: ConicForm, point: PrimalDual) -> tuple[PrimalDual, Floats]:
    """The right-hand sides of the conditions: a point with exact zeros and ties, and s - z."""
    v = form.b - form.A @ point.x - point.z
    x = prox(form, point.x - form.reduced_costs(point), 1.0)
    return PrimalDual(x, form.cones.project(-v, dual=True)), v


def newton_points(form: ConicForm, point: PrimalDual, settings: Settings) -> Iterator[PrimalDual]:
    """The points at which the steps have converged or stalled close by. None if they diverge."""
    best, stalls = np.inf, 0
    for count in range(MOST_STEPS):
        near, v = projected(form, point)
        size = length(point.x) + length(point.z) + 1
        error = (length(near.x - point.x) + length(near.z - point.z)) / size
        stalls += not error < best / 2
        best = min(best, error)
        if count and (error < 10 * EPS or (stalls and error < CLOSE)):
            yield point
        if settings.expired or stalls >= (len(REGULARISERS) if best < CLOSE else 1):
            return
        with suppress(np.linalg.LinAlgError):
            point = newton_step(form, near, v, REGULARISERS[stalls], is_careful=stalls > 0)


def newton_step(
    form: ConicForm, point: PrimalDual, v: Floats, regulariser: float, is_careful: bool
) -> PrimalDual:
    """Solve the linearised conditions with the zeros, ties and tight rows held.

    Ill-conditioned columns need care: they are orthogonalised, and since a step along them is
    long, it stops where an entry meets zero or its neighbour, and goes on from there.
    """
    boundary, slack, x = Boundary.of(form, v), form.cones.project(v), point.x
    across = np.clip(boundary.above / boundary.below, 1e-12, 1e12)
    for _ in range(MOST_KINKS):
        clusters = Clusters.of(form, x)
        system = NewtonSystem(form, clusters, boundary, across, regulariser, is_careful=is_careful)
        dual = clusters.pool(form.reduced_costs(point._replace(x=x)) + clusters.gradient)
        dx, dz = system.solve(-dual, form.b - form.A @ x - slack)
        end, kink = x + dx, first_kink(form, x, dx) if is_careful else None
        if kink is None:
            break
        x = kink
    return PrimalDual(end, point.z + dz)


class NewtonSystem:
    """[[U'PU, U'A'], [AU, -W]], with a regulariser on its diagonal.

    On a cone of `boundary`, W is `across` off the cone's two axes, 1 / `along` on the outward one
    and zero on the inward one. Each axis is an unknown, so that W stays diagonal.

    With a `stride`, this is the system of a proximal step: the regulariser belongs to it, and W is
    the stride on rows inside their cones. Without, those rows are left out.
    """

    def __init__(
        self,
        form: ConicForm,
        clusters: Clusters,
        boundary: Boundary,
        across: Floats,
        regulariser: float,
        along: Floats | None = None,
        stride: float = 0.0,
        is_careful: bool = False,
    ) -> None:
        label, entry, k, _ = self._clusters = clusters
        self._used = used = ~boundary.inside | (stride > 0)
        place, m, axes = k + np.cumsum(used) - 1, int(used.sum()), across.size
        row, column = form.A.indices, form.column_of_entry
        own = used[row] & (label >= 0)[column]
        row, column = row[own], column[own]
        parts = [(place[row], label[column], form.A.data[own] * entry[column])]
        if form.P.nnz:
            row, column = form.P.indices, columns_of(form.P)
            own = (label[row] >= 0) & (label[column] >= 0)
            row, column, halves = row[own], column[own], form.P.data[own] / 2  # each is mirrored
            parts.append((label[row], label[column], halves * entry[row] * entry[column]))
        rows, axis = place[boundary.rows], k + m + boundary.cone
        parts.append((rows, axis, boundary.outward))
        parts.append((rows, axis + axes, boundary.inward * np.sqrt(across)[boundary.cone]))
        weights = stride * boundary.inside
        weights[boundary.rows] = across[boundary.cone]
        along = np.zeros(axes) if along is None else along
        diagonal = np.concatenate([np.zeros(k), -weights[used], along, -np.ones(axes)])
        shift = regulariser * np.repeat([1, -1, stride == 0, 0], [k, m, axes, axes])
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        system = LinearSystem((rows, columns, values), diagonal, shift, k * is_careful)
        self._solve = system.solve if stride else system.least_squares
        self._axes = np.zeros(2 * axes)

    def solve(self, dual: Floats, primal: Floats) -> PrimalDual:
        """The changes of x and z, for right-hand sides by cluster and by row."""
        k, dz = dual.size, np.zeros(primal.size)
        solution = self._solve(np.concatenate([dual, primal[self._used], self._axes]))
        dz[self._used] = solution[k : solution.size - self._axes.size]
        return PrimalDual(self._clusters.expand(solution[:k]), dz)
