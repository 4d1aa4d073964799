"""Solve the lift exactly as `to_cvxpy()` states it, with the conic engine."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.certificates.selector import Figure
from robustslope.errors import InfeasibleError
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.generation.linear import Iterate, Values
from robustslope.solving.program import ProgramSolution, best_point
from robustslope.solving.selector.half_space import over_half_space, with_normal
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.relaxation import INFINITE, Relaxed
from robustslope.solving.settings import Settings

ROUNDING_OF_FORM = 1e-11  # what the conic data and its certificate leave, relative to the point
NEGLIGIBLE = 1e-8  # of the largest multiplier, or of the norm


class StatedRelaxation:
    """On a polyhedron the selectors' certificate decides, and elsewhere that of the conic data."""

    method = "conic"

    def __init__(self, problem: SelectorProblem) -> None:
        self.problem, region = problem, problem.region
        if region.curved:
            region = replace(
                region, rows=region.rows[:0, : problem.data.shape[1]], limits=region.limits[:0]
            )
        self.lift = Lift(replace(problem, stated_region=region))

    def solve(self, signs: Mask, start: Iterate | None, settings: Settings) -> Relaxed:
        problem, region = self.problem, self.problem.region
        if not np.array_equal(signs, region.signs):
            region = replace(region, name="custom", signs=signs)
        stated = with_normal(region) if region.cones == "other" else region
        nothing = Iterate(None, np.zeros(self.lift.shape[0]))
        try:
            found = best_point(replace(problem, stated_region=stated).to_cvxpy(), settings)
        except InfeasibleError:
            return Relaxed(signs, nothing, None, INFINITE, INFINITE, "none")
        if found is None:
            return Relaxed(signs, nothing, None, Figure(0.0, 0.0), INFINITE, "none")
        relaxed = Relaxed.checked(self.lift, signs, self._lifted(found, signs), found.solver)
        if region.cones == "other":
            normal = found[found.program.constraints[-1]]
            return over_half_space(self.problem, self.lift, relaxed, normal, settings.tol)
        if relaxed.violation.rounded > settings.target:
            relaxed = relaxed.tightened(self.lift, ROUNDING_OF_FORM)
        if not region.curved:
            return relaxed
        bound = found.objective * max(1 - found.gap, 0)
        violation = Figure(*(max(each, found.gap) for each in relaxed.violation))
        return replace(
            relaxed, bound=Figure(bound, bound), violation=violation, verified=found.verified
        )

    def smallest_residual(self, settings: Settings) -> Floats | None:
        problem = self.problem
        coef = cp.Variable(problem.data.shape[1])
        residual, definitions = problem.map.expression(coef, problem.data)
        if problem.has_free_intercept:
            residual -= cp.Variable()
        objective = cp.Minimize(cp.norm_inf(residual))
        found = best_point(
            cp.Problem(objective, definitions + problem.region.stated(coef)), settings
        )
        return found[coef] if found and found.gap <= settings.tol else None

    def _lifted(self, found: ProgramSolution, signs: Mask) -> Iterate:
        """The engine's point in the lift's variables."""
        lift, problem = self.lift, self.lift.problem
        b = found["coef"] * problem.data.scale
        halves, is_open = np.maximum([b, -b], 0) * signs, signs.all(axis=0)
        unused = found.objective - halves.sum()
        if problem.growth and is_open.any() and unused > NEGLIGIBLE * found.objective:
            halves[:, np.where(is_open, np.abs(b), -1).argmax()] += unused / 2
        own = np.zeros(lift.free)
        if lift.own:
            own[: lift.own] = found["extra"]
        x = np.concatenate([*halves, np.maximum(own, 0), np.maximum(-own, 0)])
        duals = [found[each] for each in found.program.constraints]
        net = duals[0] - duals[1]
        if problem.region.curved:
            return Iterate(x, np.maximum(np.concatenate([net, -net]), 0))
        u = np.maximum(np.concatenate([net, -net, problem.region.multipliers(duals)]), 0)
        program = lift.program(signs)
        u_noise = NEGLIGIBLE * (u * program.primal.scale).max() / program.primal.scale
        return Iterate(x, u, dual=Values(u, u_noise, program.dual.slack(u), program.dual.noise(u)))
