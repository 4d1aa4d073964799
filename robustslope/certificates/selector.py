"""Check a point and a dual point against the data, in plain NumPy. No solver is trusted."""

from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.certificates.rounding import allowance
from robustslope.problems.selector import SelectorProblem, norm_bound

MOST_GRANTED = 1e-3  # an allowance that could move the optimum by more than this is withheld


class Figure(NamedTuple):
    """A number as computed, and as it is for the kindest data within rounding error."""

    plain: float
    rounded: float


def infeasibility(problem: SelectorProblem, b: Floats, own: Floats) -> Figure:
    """The worst violation: of the bound relative to its width, of a domain row to its terms.

    `b` is on the design's scale, and `own` holds the domain's own variables.
    """
    region, (rows, columns, target) = problem.region, problem.map.sizes
    if (np.array([b, -b])[~region.signs] > 0).any():
        return Figure(np.inf, np.inf)
    width = problem.growth * float(np.abs(b).sum()) + problem.eps
    excess = np.abs(problem.bounded_residual(b)) - width
    sizes = target + rows * (columns @ np.abs(b)) + width
    if problem.has_free_intercept:
        sizes += target.max()
    outside = 0.0
    if region.limits.size:
        point = np.concatenate([b / problem.data.scale, own])
        terms = abs(region.rows) @ np.abs(point) + np.abs(region.limits)
        outside = float(((region.rows @ point - region.limits) / np.where(terms, terms, 1)).max())

    def relative(worst: float) -> float:
        return max(outside, worst / (width + worst) if worst > 0 else 0.0)

    return Figure(relative(excess.max()), relative((excess - allowance(sizes)).max()))


def lower_bound(
    problem: SelectorProblem, signs: Mask, u: Floats, multipliers: Floats, b: Floats | None
) -> Figure:
    """A bound on |b|_1 over the feasible points with these signs; infinite if there are none.

    Args:
        problem: The stated problem.
        signs: The signs allowed to each coefficient.
        u: The multipliers of the bound.
        multipliers: Those of the domain's rows, non-negative.
        b: The point whose optimality is claimed, or None if `u` is offered as a ray.
    """
    region, (rows, columns, target) = problem.region, problem.map.sizes
    value, slopes = problem.dual_terms(u, multipliers)
    norm, p = np.abs(u).sum(), columns.size
    value_size = target @ np.abs(u) + problem.eps * norm
    slope_sizes = columns * (rows @ np.abs(u)) + problem.growth * norm
    if multipliers.any():
        value_size += np.abs(region.limits) @ multipliers
        slope_sizes += (multipliers @ abs(region.rows))[:p] / problem.data.scale
    value_error, slope_errors = allowance(value_size), allowance(slope_sizes)
    if b is None:
        # Infeasibility must not rest on the rounding error of the value. Nor, on the reals, may
        # it rest on a square A that is singular only within rounding error.
        if region.name == "reals" and not problem.is_pure and signs.all():
            slope_errors = np.zeros(p)
        bound = norm_bound(value - value_error, slopes - slope_errors, signs)
        return Figure(bound, bound) if bound == np.inf else Figure(0.0, 0.0)
    plain = norm_bound(value, slopes, signs)
    rounded = norm_bound(value + value_error, slopes - slope_errors, signs)
    if slope_errors @ np.abs(b) > MOST_GRANTED * np.abs(b).sum():
        rounded = plain
    return Figure(*(bound if bound < np.inf else 0.0 for bound in (plain, rounded)))


def gap(objective: float, bound: Figure, violation: Figure) -> Figure:
    """The relative duality gap, or the relative violation if that is larger."""
    if objective == 0:
        return violation
    return Figure(
        max(violation.plain, abs(objective - bound.plain) / objective),
        max(violation.rounded, (objective - bound.rounded) / objective, 0.0),
    )
