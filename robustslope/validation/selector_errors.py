"""Measure answers for a selector, one in each row."""

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.certificates.rounding import allowance
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.validation.answer import Answer, Errors
from robustslope.validation.magnitudes import CLEAR, DOMINANT, Magnitudes, relative, worst

NARROWEST = 1e-2  # a bound counts as at least this share of what a typical error does to its row
SLACK = 1e-6  # a multiplier or a reduced cost with a larger relative size is surely not zero

Reference = Solution[SelectorProblem]


def selector_errors(reference: Reference, answer: Answer, sizes: Magnitudes) -> Errors:
    problem, coef = reference.problem, answer.coef
    scale, root = problem.data.scale, problem.y.size**0.5
    change = (np.abs(coef) - np.abs(reference.coef)) @ scale
    typical = float(sizes.typical @ scale)
    size = min(reference.objective, DOMINANT * typical) or typical
    suboptimality = relative(np.abs(change) - 2 * allowance(reference.objective), size)

    residual, drift = np.array([problem.bounded_residual(b) for b in coef * scale]), 0.0
    if problem.data.intercept and answer.intercept is not None:
        offset = answer.intercept - problem.intercept_and_residual(coef[0])[0]
        if problem.has_free_intercept:
            residual = residual - offset
        else:
            drift = relative(abs(offset) * root - 2 * sizes.sum_rounding, sizes.fit)
    width = problem.growth * (reference.objective + change[:, None]) + problem.eps
    row_sizes = problem.map.sizes[0] / root
    rounding = 2 * (row_sizes * sizes.sum_rounding + allowance(width))
    widths = np.maximum(
        problem.growth * reference.objective + problem.eps, NARROWEST * row_sizes * sizes.fit
    )
    binding, is_stray = _complementary(reference, coef, widths)
    unused = np.where(binding, width - binding * residual - rounding, 0)
    drift = np.maximum(drift, worst(unused, widths))
    return Errors(
        objective=reference.objective + change,
        suboptimality=np.sign(change) * suboptimality + 0.0,
        violation=worst(np.abs(residual) - width - rounding, widths),
        drift=np.maximum(drift, sizes.relative_coef(coef * is_stray)),
        is_level=np.zeros(len(coef), dtype=bool),
    )


def _complementary(reference: Reference, coef: Floats, widths: Floats) -> tuple[Floats, Mask]:
    """The side on which each row binds at every optimum, and the signs that none of them has.

    Nothing is known where the dual point alone does not prove the optimum, as after branching.
    """
    problem, (rows, columns, _) = reference.problem, reference.problem.map.sizes
    u, multipliers = np.split(reference.dual, [widths.size])
    value, slopes = problem.dual_terms(u, multipliers)
    terms = columns * (rows @ np.abs(u))
    if multipliers.any():
        terms += (multipliers @ abs(problem.region.rows))[: columns.size] / problem.data.scale
    noise = CLEAR * allowance(terms)
    steepest = (slopes - noise).max(where=problem.region.signs, initial=0)
    if not value > reference.objective * steepest * (1 - Settings.tol) or reference.objective == 0:
        return np.zeros(u.size), np.zeros(coef.shape, dtype=bool)
    own_slopes = np.where(coef > 0, slopes[0], slopes[1])
    is_stray = own_slopes + noise < value / reference.objective * (1 - SLACK)
    return np.sign(u) * (np.abs(u) * widths > SLACK * value), is_stray
