"""Measure a candidate for a selector."""

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.validation.candidate import Candidate, Errors
from robustslope.validation.yardstick import CLEAR, DOMINANT, ROUNDING, Yardstick, relative

NARROWEST = 1e-2  # a bound counts as at least this share of what a typical error does to its row
SLACK = 1e-6  # a multiplier or a reduced cost with a larger relative size is surely not zero

Reference = Solution[SelectorProblem]


def selector_errors(reference: Reference, candidate: Candidate, sizes: Yardstick) -> Errors:
    problem, coef = reference.problem, candidate.coef
    scale, root = problem.data.scale, problem.y.size**0.5
    change = float((np.abs(coef) - np.abs(reference.coef)) @ scale)
    typical = float(sizes.typical @ scale)
    size = min(reference.objective, DOMINANT * typical) or typical
    suboptimality = relative(abs(change) - ROUNDING * reference.objective, size)

    residual, drift = problem.bounded_residual(coef * scale), 0.0
    if problem.data.intercept and candidate.intercept is not None:
        offset = candidate.intercept - problem.intercept_and_residual(coef)[0]
        if problem.has_free_intercept:
            residual = residual - offset
        else:
            drift = sizes.relative_fit(abs(offset) * root)
    width = problem.growth * (reference.objective + change) + problem.eps
    row_sizes = problem.map.sizes[0] / root
    rounding = row_sizes * sizes.fit_rounding + ROUNDING * width
    widths = np.maximum(
        problem.growth * reference.objective + problem.eps, NARROWEST * row_sizes * sizes.fit
    )
    violation = relative(np.abs(residual) - width - rounding, widths)

    binding, is_stray = _complementary(reference, coef, widths)
    unused = np.where(binding, width - binding * residual - rounding, 0)
    drift = max(drift, relative(unused, widths), sizes.relative_coef(coef * is_stray))
    return Errors(
        objective=reference.objective + change,
        suboptimality=-suboptimality if change < 0 < suboptimality else suboptimality,
        violation=max(violation, domain_violation(reference, coef, sizes)),
        drift=drift,
    )


def domain_violation(reference: Reference, coef: Floats, sizes: Yardstick) -> float:
    """The worst failure of a constraint of the domain, relative to the size of its terms."""
    region = reference.problem.region
    polyhedron = Polyhedron.of(region)
    if polyhedron is None:
        return relative(region.violation(coef) - region.violation(reference.coef), sizes.coef.max())
    G, h = polyhedron.G, polyhedron.h
    return relative(G @ coef - h - abs(G) @ sizes.coef_rounding, abs(G) @ sizes.coef + np.abs(h))


def _complementary(reference: Reference, coef: Floats, widths: Floats) -> tuple[Floats, Mask]:
    """The side on which each row binds at every optimum, and the signs that none of them has.

    Nothing is known where the dual point alone does not prove the optimum, as after branching.
    """
    problem, (rows, columns, _) = reference.problem, reference.problem.map.sizes
    u, multipliers = np.split(reference.dual, [widths.size])
    value, slopes = problem.dual_terms(u, multipliers)
    terms = columns * (rows @ np.abs(u))
    if multipliers.any():
        terms += (multipliers @ abs(problem.region.rows))[: coef.size] / problem.data.scale
    noise = CLEAR * ROUNDING * terms
    steepest = (slopes - noise).max(where=problem.region.signs, initial=0)
    if not value > reference.objective * steepest * (1 - Settings.tol) or reference.objective == 0:
        return np.zeros(u.size), np.zeros(coef.size, dtype=bool)
    own_slopes = np.where(coef > 0, slopes[0], slopes[1])
    is_stray = own_slopes + noise < value / reference.objective * (1 - SLACK)
    return np.sign(u) * (np.abs(u) * widths > SLACK * value), is_stray
