"""From a solver's point to an exact one.

Newton steps converge only near the optimum. Where they do not, the proximal method of multipliers
brings the point closer. Its steps minimise smooth convex functions, so a line search is safe.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.solving.conic.face import Boundary, Clusters, prox
from robustslope.solving.conic.newton import NewtonSystem, newton_points, projected
from robustslope.solving.line_search import line_search
from robustslope.solving.settings import Settings

FIRST_STRIDE, GROWTH, LONG_STRIDE, LAST_STRIDE = 5.0, 4.0, 50.0, 1e14
STEADY_STEPS, MOST_STEPS = 8, 60  # of one stride, which grows while it takes fewer than the first

Pair = tuple[Floats, Floats]  # for the variables and for the slacks


def polished(
    form: ConicForm, point: PrimalDual, budget: int, settings: Settings
) -> Iterator[PrimalDual]:
    """Points that solve the optimality conditions about as well as floating point can.

    The proximal method may take about `budget` Newton steps.
    """
    with suppress(np.linalg.LinAlgError):
        yield from newton_points(form, point, settings)
        method, stride, tried = ProximalMethod(form, point), FIRST_STRIDE, b""
        while budget > 0 and stride < LAST_STRIDE and not settings.expired:
            steps = method.advance(stride, settings)
            budget -= steps
            if steps == 1 and stride > LONG_STRIDE:
                if method.face != tried:
                    yield from newton_points(form, method.point, settings)
                    budget, tried = budget - 4, method.face
                stride *= GROWTH
            stride *= GROWTH ** max(1 - steps / STEADY_STEPS, -1)


class ProximalMethod:
    """Each stride t minimises the program plus |(x, s) - the last (x, s)|^2 / (2t), through its
    dual: a function of z, and of a stand-in w for the x in Px, with a proximal term of its own.

    Attributes:
        point: The last point.
        face: Equal for equal zeros, ties and tight rows.
    """

    def __init__(self, form: ConicForm, point: PrimalDual) -> None:
        self.form, self.face = form, b""
        self.point, v = projected(form, point)
        self._slack = form.cones.project(v)

    def advance(self, stride: float, settings: Settings) -> int:
        """One stride of this length. Returns how many Newton steps it took."""
        form, (w, z) = self.form, self.point
        u, v = w - stride * form.reduced_costs(self.point), self._slack - stride * z
        x, s = prox(form, u, stride), form.cones.project(v)
        for count in range(MOST_STEPS):
            primal, dual = form.b - form.A @ x - s + (z - self.point.z) / stride, form.P @ (w - x)
            moved = length(x - self.point.x) + length(s - self._slack) + length(z - self.point.z)
            noise = 10 * EPS * (length(u) + length(v))
            if count and length(primal) + length(dual) <= moved / (3 * stride**0.5) + noise:
                self.point, self._slack = PrimalDual(x, z), s
                return count
            if settings.expired:
                break
            dx, dz = self._direction(x, v, stride, dual, primal)
            dw = x + dx - w
            curved = form.P @ dw
            du, dv = -stride * (form.transposed @ dz + curved), -stride * dz
            descent, curvature = -(dz @ primal + dw @ dual), dz @ dz / stride + dw @ curved
            along = self._along((x, s), (u, v), (du, dv), stride, float(curvature))
            step, (x, s) = line_search(along, float(descent), most_share=0.9)
            u, v, w, z = u + step * du, v + step * dv, w + step * dw, z + step * dz
        return MOST_STEPS

    def _direction(
        self, x: Floats, v: Floats, stride: float, dual: Floats, primal: Floats
    ) -> PrimalDual:
        clusters, boundary = Clusters.of(self.form, x), Boundary.of(self.form, v)
        self.face = clusters.label.tobytes() + boundary.inside.tobytes() + boundary.rows.tobytes()
        total = boundary.above + boundary.below
        across, along = stride * boundary.above / total, total / (stride * boundary.below)
        system = NewtonSystem(self.form, clusters, boundary, across, 1 / stride, along, stride)
        return system.solve(clusters.pool(dual), primal)

    def _along(
        self, start: Pair, arguments: Pair, changes: Pair, stride: float, curvature: float
    ) -> Callable[[float], tuple[Pair, float]]:
        """From a step to the x and s that it reaches, and to the rise of the slope."""
        (x, s), (u, v), (du, dv) = start, arguments, changes

        def along(step: float) -> tuple[Pair, float]:
            new_x = prox(self.form, u + step * du, stride)
            new_s = self.form.cones.project(v + step * dv)
            bend = du @ (new_x - x) + dv @ (new_s - s)
            return (new_x, new_s), float(step * curvature + bend / stride)

        return along
