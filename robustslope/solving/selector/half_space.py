"""Domains with exponential, power or semidefinite cones, on which the conic engine has no polish.

The solver's multipliers give a half-space that it says holds the domain. The point is given exact
zeros, and then checked as for a polyhedron, with that half-space in the domain's place.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.problems.domains import Domain
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.relaxation import Relaxed

DOMAIN_TOLERANCE = 1e-7  # times the largest coefficient, if that is over 1
NEGLIGIBLE = (1e-7, 1e-9, 1e-11)  # what to take for zero, relative to the largest entry
OVER_HALF_SPACE = (
    f"the bound; the domain to {DOMAIN_TOLERANCE:g}; duality gap over a half-space that the "
    "solver says holds the domain"
)


def with_normal(region: Domain) -> Domain:
    """The same set, stated so that its last constraint's multiplier is the outward normal."""

    def constraints(coef: cp.Variable) -> list[cp.Constraint]:
        inside = cp.Variable(coef.size)
        return [*region.constraints(inside), coef == inside]

    return replace(region, constraints=constraints)


def over_half_space(
    problem: SelectorProblem, lift: Lift, rough: Relaxed, normal: Floats, tol: float
) -> Relaxed:
    """The sparsest tidying of the solver's point that passes, or else the best."""
    assert rough.b is not None
    limit = np.array([normal @ (rough.b / problem.data.scale)])
    region = replace(problem.region, rows=sparse.csr_array(normal[None]), limits=limit)
    outer, u = replace(problem, stated_region=region), lift.multipliers(rough.point.u)[0]
    versions = []
    for negligible in NEGLIGIBLE:
        relaxed = rough.tightened(lift, negligible)
        assert relaxed.b is not None
        bound = certificate.lower_bound(outer, rough.signs, u, np.ones(1), relaxed.b)
        coef, violation = relaxed.b / problem.data.scale, relaxed.violation
        if problem.region.violation(coef) > DOMAIN_TOLERANCE * max(1, np.abs(coef).max()):
            violation = Figure(1.0, 1.0)
        versions.append(
            replace(relaxed, bound=bound, violation=violation, verified=OVER_HALF_SPACE)
        )
    return min(versions, key=lambda each: max(_gap(each), tol))


def _gap(relaxed: Relaxed) -> float:
    return certificate.gap(relaxed.objective, relaxed.bound, relaxed.violation).rounded
