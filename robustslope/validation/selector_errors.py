"""Measure a candidate for a selector."""

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.validation.candidate import Candidate, Errors
from robustslope.validation.polyhedron import Polyhedron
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

    if problem.dual_bound(reference.dual) >= reference.objective * (1 - CLEAR * ROUNDING) > 0:
        # The dual point alone proves the optimum, so every optimum is complementary to it.
        u, multipliers = np.split(reference.dual, [residual.size])
        binds = np.abs(u) * widths > SLACK * problem.dual_terms(u, multipliers)[0]
        unused = width - np.sign(u) * residual - rounding
        drift = max(
            drift,
            relative(np.where(binds, unused, 0), widths),
            sizes.relative_coef(_strays(reference, coef)),
        )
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


def _strays(reference: Reference, coef: Floats) -> Floats:
    """The coefficients that no optimum has with that sign."""
    problem = reference.problem
    u, multipliers = np.split(reference.dual, [problem.map.target.size])
    value, slopes = problem.dual_terms(u, multipliers)
    rows, columns, _ = problem.map.sizes
    noise = CLEAR * ROUNDING * columns * (rows @ np.abs(u))
    if multipliers.any():
        terms = (multipliers @ abs(problem.region.rows))[: coef.size] / problem.data.scale
        noise += CLEAR * ROUNDING * terms
    own_slopes = np.where(coef > 0, slopes[0], slopes[1])
    return np.where(own_slopes + noise < value / reference.objective * (1 - SLACK), coef, 0)
