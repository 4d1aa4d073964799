"""Solve the lift by row and column generation, and polish the basis into an exact vertex."""

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.generation.linear import Iterate, Submatrix
from robustslope.solving.generation.restricted import RestrictedSolver
from robustslope.solving.generation.rounds import generate
from robustslope.solving.generation.vertex import exact_vertex, vertex_if_optimal
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.relaxation import Relaxed
from robustslope.solving.settings import Settings


class GeneratedRelaxation:
    """Of a curved domain it sees only the linear part."""

    method = "fast"

    def __init__(self, problem: SelectorProblem, solver: RestrictedSolver) -> None:
        self.problem, self.lift, self._solver = problem, Lift(problem), solver

    def solve(self, signs: Mask, start: Iterate | None, settings: Settings) -> Relaxed:
        program = self.lift.program(signs)

        def checked(point: Iterate) -> Relaxed:
            return Relaxed.checked(self.lift, signs, point, self._solver.name)

        if start is not None and start.dual is not None and program.allows(start.basis):
            kept = vertex_if_optimal(program, start.basis)
            if kept and self._is_settled(relaxed := checked(kept), settings):
                return relaxed
        point = generate(program, start, self._solver, settings)
        if settings.expired:
            return checked(point)
        relaxed = checked(exact_vertex(program, point.basis, settings))
        if not (self._is_settled(relaxed, settings) or settings.expired) and point.basis.rows.size:
            # A nearly singular basis can be beyond repair. The empty one is always a valid start.
            again = checked(exact_vertex(program, Submatrix(), settings))
            return again if self._is_settled(again, settings) else relaxed
        return relaxed

    def smallest_residual(self, settings: Settings) -> Floats | None:
        lift = Lift(self.problem, smallest_residual=True)
        program = lift.program(lift.problem.region.signs)
        x = exact_vertex(program, generate(program, None, self._solver, settings).basis, settings).x
        return None if x is None or settings.expired else lift.coefficients(x)

    def _is_settled(self, relaxed: Relaxed, settings: Settings) -> bool:
        x, target = relaxed.point.x, settings.target
        if x is None:
            return relaxed.bound.rounded == np.inf
        return relaxed.bound.rounded >= (1 - target) * x[: 2 * self.lift.p].sum() and (
            relaxed.violation.rounded <= target or bool(self.lift.overlap(x).any())
        )
