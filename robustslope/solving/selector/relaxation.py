"""Solve the lift, with some signs ruled out, and check what comes back."""

from dataclasses import dataclass, replace

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.solving.dispatcher import dispatch
from robustslope.solving.selector.generation import generate
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import PrimalDual, Submatrix
from robustslope.solving.selector.restricted import RestrictedSolver
from robustslope.solving.selector.vertex import exact_vertex, vertex_if_optimal
from robustslope.solving.selector.whole import WholeProgram
from robustslope.solving.settings import Settings


@dataclass(frozen=True)
class Relaxed:
    """A solved lift.

    Attributes:
        signs: The signs that were allowed.
        point: In the lift's variables.
        b: The coefficients on the design's scale, or None if no point was found.
        bound: On |b|_1 over the feasible points with these signs; infinite if there are none.
        violation: Of the stated problem by `b`.
        solver: The solver that ran.
    """

    signs: Mask
    point: PrimalDual
    b: Floats | None
    bound: Figure
    violation: Figure
    solver: str

    @property
    def objective(self) -> float:
        return np.inf if self.b is None else float(np.abs(self.b).sum())


class LinearRelaxation:
    """For a polyhedral domain: a solver finds a basis, which is polished and then checked."""

    def __init__(self, lift: Lift, settings: Settings) -> None:
        self.lift, self.settings = lift, settings
        self._solver = RestrictedSolver(settings)

    def solve(self, signs: Mask, start: PrimalDual | None) -> Relaxed:
        """The lift's optimum among the points with these signs."""
        program = self.lift.program(signs)
        if start is not None and start.dual is not None and not self.settings.whole:
            kept = vertex_if_optimal(program, start.basis) if program.allows(start.basis) else None
            if kept and self._is_settled(relaxed := self._checked(signs, kept, self._solver.name)):
                return relaxed
        point, solver = self._claim(self.lift, signs, start)
        if self.settings.expired:
            return self._checked(signs, point, solver)
        relaxed = self._checked(signs, exact_vertex(program, point.basis, self.settings), solver)
        if not self._is_settled(relaxed) and point.basis.rows.size and not self.settings.expired:
            # A nearly singular basis can be beyond repair. The empty one is always a valid start.
            again = self._checked(signs, exact_vertex(program, Submatrix(), self.settings), solver)
            return again if self._is_settled(again) else relaxed
        return relaxed

    def with_smallest_residual(self, relaxed: Relaxed) -> Relaxed | None:
        """The point of the domain with the smallest |g - A b|_inf, if it meets the bound."""
        lift = Lift(self.lift.problem, smallest_residual=True)
        basis = self._claim(lift, relaxed.signs, None)[0].basis
        x = exact_vertex(lift.program(relaxed.signs), basis, self.settings).x
        if x is None or self.settings.expired:
            return None
        b = lift.coefficients(x)
        violation = certificate.infeasibility(lift.problem, b, lift.own_variables(x))
        if violation.rounded > self.settings.target:
            return None
        return replace(relaxed, b=b, violation=violation)

    def _claim(self, lift: Lift, signs: Mask, start: PrimalDual | None) -> tuple[PrimalDual, str]:
        if not self.settings.whole:
            return generate(lift.program(signs), start, self._solver), self._solver.name
        whole = WholeProgram(lift, signs)
        outcome = dispatch(whole.program(), self.settings)
        if outcome.status == "solved":
            return whole.point(), outcome.solver
        return whole.linear.origin(), outcome.solver

    def _checked(self, signs: Mask, point: PrimalDual, solver: str) -> Relaxed:
        lift, problem = self.lift, self.lift.problem
        b, violation = None, Figure(np.inf, np.inf)
        if point.x is not None:
            b = lift.coefficients(np.maximum(point.x, 0))
            violation = certificate.infeasibility(problem, b, lift.own_variables(point.x))
        bound = certificate.lower_bound(problem, signs, *lift.multipliers(point.u), b)
        return Relaxed(signs, point, b, bound, violation, solver)

    def _is_settled(self, relaxed: Relaxed) -> bool:
        x, target = relaxed.point.x, self.settings.target
        if x is None:
            return relaxed.bound.rounded == np.inf
        return relaxed.bound.rounded >= (1 - target) * x[: 2 * self.lift.p].sum() and (
            relaxed.violation.rounded <= target or bool(self.lift.overlap(x).any())
        )
