"""From a solver's point to an exact one, by semismooth Newton steps on the optimality conditions

    x = prox(x - (Px + q + A'z))  and  s = project(s - z),  for s = b - Ax.

Where the point is too far off for those, proximal point steps with a line search come first.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.problems.conic_form import ConicForm, PrimalDual, columns_of
from robustslope.solving.conic.face import Boundary, Clusters, prox
from robustslope.solving.conic.linear_system import LinearSystem
from robustslope.solving.settings import Settings

REGULARISERS = (1e-8, 1e-9, 1e-13)  # after each stall, the next, with the columns orthogonalised
MOST_NEWTON_STEPS, CLOSE = 14, 1e-6
FIRST_STRIDE, GROWTH, LONG_STRIDE, LAST_STRIDE = 2.0, 3.0, 100.0, 1e14
STEADY_STEPS, MOST_STEPS_PER_STRIDE = 8, 60  # the stride grows while it takes fewer than the first


def polished(
    form: ConicForm, point: PrimalDual, budget: int, settings: Settings
) -> Iterator[PrimalDual]:
    """Points that solve the optimality conditions about as well as floating point can.

    The proximal point method may take about `budget` Newton steps.
    """
    with suppress(np.linalg.LinAlgError):
        yield from _newton(form, point, settings)
        method, stride = _ProximalPoint(form, point), FIRST_STRIDE
        while budget > 0 and stride < LAST_STRIDE and not settings.expired:
            steps = method.advance(stride, settings)
            budget -= steps
            if steps == 1 and stride > LONG_STRIDE:
                yield from _newton(form, method.point, settings)
                budget -= 4
                stride *= GROWTH**2
            stride *= GROWTH ** max(1 - steps / STEADY_STEPS, -1)


def projected(form: ConicForm, point: PrimalDual) -> tuple[PrimalDual, Floats]:
    """The right-hand sides of the conditions: a point with exact zeros and ties, and s - z."""
    v = form.b - form.A @ point.x - point.z
    x = prox(form, point.x - form.reduced_costs(point), 1.0)
    return PrimalDual(x, form.cones.project(-v, dual=True)), v


def _newton(form: ConicForm, point: PrimalDual, settings: Settings) -> Iterator[PrimalDual]:
    best, stalls = np.inf, 0
    for count in range(MOST_NEWTON_STEPS):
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
            point = _newton_step(form, near, v, REGULARISERS[stalls])


def _newton_step(form: ConicForm, point: PrimalDual, v: Floats, regulariser: float) -> PrimalDual:
    """Solve the linearised conditions with the zeros, ties and tight rows held."""
    clusters, boundary = Clusters.of(form, point.x), Boundary.of(form, v)
    ratios = np.clip(boundary.above / boundary.below, 1e-12, 1e12)
    system = _NewtonSystem(form, clusters, boundary, ratios, np.zeros(ratios.size), regulariser)
    dual = clusters.pool(form.reduced_costs(point) + clusters.gradient)
    primal = form.b - form.A @ point.x - form.cones.project(v)
    dx, dz = system.solve(-dual, primal)
    return PrimalDual(point.x + dx, point.z + dz)


class _NewtonSystem:
    """[[U'PU, U'A'], [AU, -W]], with a regulariser on its diagonal.

    On a cone of `boundary`, W is `across` off the cone's two axes, 1 / `along` on the outward one
    and zero on the inward one. Each axis is an unknown, so that W stays diagonal. Rows inside their
    cones are left out, unless a `stride` is given as their W. The regulariser is then meant.
    """

    def __init__(
        self,
        form: ConicForm,
        clusters: Clusters,
        boundary: Boundary,
        across: Floats,
        along: Floats,
        regulariser: float,
        stride: float = 0.0,
    ) -> None:
        label, entry, k, _ = self.clusters = clusters
        self.used = ~boundary.inside | (stride > 0)
        self.is_regularised = stride > 0
        place, m, axes = k + np.cumsum(self.used) - 1, int(self.used.sum()), across.size
        row, column = form.A.indices, form.column_of_entry
        own = self.used[row] & (label >= 0)[column]
        row, column = row[own], column[own]
        parts = [(place[row], label[column], form.A.data[own] * entry[column])]
        if form.P.nnz:  # halved, since each entry is mirrored
            row, column = form.P.indices, columns_of(form.P)
            own = (label[row] >= 0) & (label[column] >= 0)
            row, column = row[own], column[own]
            parts.append(
                (label[row], label[column], form.P.data[own] * entry[row] * entry[column] / 2)
            )
        rows, axis = place[boundary.rows], k + m + boundary.cone
        parts.append((rows, axis, boundary.outward))
        parts.append((rows, axis + axes, boundary.inward * np.sqrt(across)[boundary.cone]))
        weights = stride * boundary.inside
        weights[boundary.rows] = across[boundary.cone]
        diagonal = np.concatenate([np.zeros(k), -weights[self.used], along, -np.ones(axes)])
        outward = 0.0 if stride else regulariser
        shift = np.repeat([regulariser, -regulariser, outward, 0], [k, m, axes, axes])
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        is_careful = not stride and regulariser < REGULARISERS[0]
        self.spare = np.zeros(2 * axes)
        self.system = LinearSystem((rows, columns, values), diagonal, shift, k * is_careful)

    def solve(self, dual: Floats, primal: Floats) -> PrimalDual:
        right, k = np.concatenate([dual, primal[self.used], self.spare]), dual.size
        solve = self.system.solve if self.is_regularised else self.system.least_squares
        solution, dz = solve(right), np.zeros(primal.size)
        dz[self.used] = solution[k : solution.size - self.spare.size]
        return PrimalDual(self.clusters.expand(solution[:k]), dz)


class _ProximalPoint:
    """The proximal method of multipliers. Each step minimises a smooth convex function of z, and
    of a stand-in w for x in Px, by Newton's method with a line search."""

    def __init__(self, form: ConicForm, point: PrimalDual) -> None:
        self.form = form
        self.point, v = projected(form, point)
        self.slack = form.cones.project(v)

    def advance(self, stride: float, settings: Settings) -> int:
        """One proximal step of this length. Returns how many Newton steps it took."""
        form, (w, z) = self.form, self.point
        u, v = w - stride * form.reduced_costs(self.point), self.slack - stride * z
        x, s = prox(form, u, stride), form.cones.project(v)
        for count in range(MOST_STEPS_PER_STRIDE):
            primal = form.b - form.A @ x - s + (z - self.point.z) / stride
            dual = form.P @ (w - x)
            moved = length(x - self.point.x) + length(s - self.slack) + length(z - self.point.z)
            noise = 10 * EPS * (length(u) + length(v))
            if count and length(primal) + length(dual) <= moved / stride**0.5 / 3 + noise:
                self.point, self.slack = PrimalDual(x, z), s
                return count
            if settings.expired:
                break
            clusters, boundary = Clusters.of(form, x), Boundary.of(form, v)
            total = boundary.above + boundary.below
            across, along = stride * boundary.above / total, total / (stride * boundary.below)
            system = _NewtonSystem(form, clusters, boundary, across, along, 1 / stride, stride)
            dx, dz = system.solve(clusters.pool(dual), primal)
            dw = x + dx - w
            curved = form.P @ dw
            push = form.transposed @ dz + curved
            descent, curvature = -float(dz @ primal + dw @ dual), dz @ dz / stride + dw @ curved
            low, high, slope_low, slope_high, step = 0.0, 1.0, -descent, np.inf, 1.0
            for _ in range(30):  # towards the root of the slope, by regula falsi
                taken, du, dv = step, step * stride * push, step * stride * dz
                new_x, new_s = prox(form, u - du, stride), form.cones.project(v - dv)
                slope = step * curvature - push @ (new_x - x) - dz @ (new_s - s) - descent
                if slope <= 0.1 * descent and (step == 1 or slope >= -0.3 * descent):
                    break
                if slope > 0:
                    high, slope_high = step, slope
                else:
                    low, slope_low = step, slope
                if not slope_low < slope_high < np.inf:
                    break
                step = low + (high - low) * np.clip(slope_low / (slope_low - slope_high), 0.1, 0.9)
            x, s, u, v, w, z = new_x, new_s, u - du, v - dv, w + taken * dw, z + taken * dz
        return MOST_STEPS_PER_STRIDE
