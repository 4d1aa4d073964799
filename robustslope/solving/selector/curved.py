"""Domains that are not polyhedral, for which the certificate must take a solver's word in part.

The solver's multipliers give a half-space that it says holds the domain. Everything else, the
gap over that half-space included, is checked as for a polyhedral domain.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask
from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.dispatcher import attempts
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import PrimalDual
from robustslope.solving.selector.relaxation import Relaxed
from robustslope.solving.selector.whole import WholeProgram
from robustslope.solving.settings import Settings

DOMAIN_TOLERANCE = 1e-7  # times the largest coefficient, if that is over 1
NEGLIGIBLE = (1e-7, 1e-9, 1e-11)  # what to take for zero, relative to the largest entry
OVER_HALF_SPACE = (
    f"the bound; the domain to {DOMAIN_TOLERANCE:g}; duality gap over a half-space that the "
    "solver says holds the domain"
)
UNKNOWN = Figure(np.inf, np.inf)


class CurvedRelaxation:
    """The whole lift with the user's own constraints, on a conic solver."""

    def __init__(self, problem: SelectorProblem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        self.lift = Lift(_within(problem, np.empty((0, problem.data.shape[1])), np.empty(0)))

    def solve(self, signs: Mask, start: PrimalDual | None) -> Relaxed:
        """The lift's optimum among the points with these signs. `start` is of no use here."""
        whole, coef = WholeProgram(self.lift, signs), cp.Variable(self.lift.p)
        link = whole.coef == coef
        program = whole.program(link, *self.problem.region.constraints(coef))
        nothing = PrimalDual(None, np.zeros(self.lift.shape[0]))
        best = Relaxed(signs, nothing, None, Figure(0.0, 0.0), UNKNOWN, "none")
        for outcome in attempts(program, self.settings):
            if outcome.status == "infeasible" and best.b is None:
                return replace(best, bound=UNKNOWN, solver=outcome.solver)
            if outcome.status != "solved":
                continue
            point, normal = whole.point(), link.dual_value * whole.unit
            outer = _within(self.problem, normal[None], normal[None] @ coef.value)
            for negligible in NEGLIGIBLE:
                tidy = _polished(whole, point, negligible)
                relaxed = self._checked(outer, signs, tidy, outcome.solver)
                best = relaxed if best.b is None or _gap(relaxed) < _gap(best) else best
                if _gap(best) <= self.settings.tol:
                    return best
        return best

    def _checked(
        self, outer: SelectorProblem, signs: Mask, point: PrimalDual, solver: str
    ) -> Relaxed:
        assert point.x is not None
        b = self.lift.coefficients(point.x)
        bound = certificate.lower_bound(
            outer, signs, self.lift.multipliers(point.u)[0], np.ones(1), b
        )
        violation = certificate.infeasibility(self.lift.problem, b, np.empty(0))
        coef = b / self.problem.data.scale
        if self.problem.region.violation(coef) > DOMAIN_TOLERANCE * max(1, np.abs(coef).max()):
            violation = Figure(1.0, 1.0)
        return Relaxed(signs, point, b, bound, violation, solver)


def _within(problem: SelectorProblem, rows: Floats, limits: Floats) -> SelectorProblem:
    region = replace(problem.region, rows=sparse.csr_array(rows), limits=limits)
    return replace(problem, stated_region=region)


def _polished(whole: WholeProgram, point: PrimalDual, negligible: float) -> PrimalDual:
    """Exact zeros, and the shortest step that makes the nearly tight rows tight."""
    assert point.x is not None
    linear, x = whole.linear, point.x.copy()
    slack = whole.scaled_slack(x)
    scaled = x * linear.dual.scale / linear.units()[0]
    x[scaled <= negligible * max(scaled.max(), 1e-2)] = 0
    rows, columns = np.flatnonzero(slack <= negligible), np.flatnonzero(x)
    for _ in range(2 if rows.size and columns.size else 0):
        excess = (linear.primal.slack(x) / linear.primal.scale)[rows]
        step = np.linalg.lstsq(linear.scaled_block(rows, columns), excess)[0]
        x[columns] -= step / linear.dual.scale[columns]
    return PrimalDual(np.maximum(x, 0), point.u)


def _gap(relaxed: Relaxed) -> float:
    return certificate.gap(relaxed.objective, relaxed.bound, relaxed.violation).rounded
