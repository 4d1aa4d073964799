"""Exact bounds for a selector: a feasible point, and a dual point for each branch of signs.

Floating point, here SciPy's linear programming, only suggests points. Each is checked exactly.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.optimize import linprog

from robustslope.arrays import Floats, Mask
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.validation.proof.rational import (
    NoProofError,
    Rationals,
    centred,
    column_scales,
    exact,
    onto_equations,
    product,
)

ACTIVE = 1e-11  # the relative slack below which a constraint is made to hold with equality
ATTEMPTS = 4
TIGHT = Fraction(1, 10**11)  # the relative gap at which a branch is closed
MOST_BRANCHES = 500  # past these the lower bound stays true, but is loose


@dataclass(frozen=True, eq=False)
class Constraints:
    """linear @ b + growth * (scales @ |b|) + free * intercept >= floor, row by row.

    The rows are the two sides of the bound, and then the domain's. b is in the user's units.
    """

    linear: Rationals
    growth: Rationals
    free: Rationals
    floor: Rationals
    scales: Rationals

    @classmethod
    def of(cls, problem: SelectorProblem, scales: Rationals) -> "Constraints":
        """The feasible set, which grows with each of the column scales."""
        Z, y, delta = exact(problem.X), exact(problem.y), Fraction(problem.delta)
        if problem.is_pure:
            A, g, c, widths = Z, y, delta, exact(np.ones(y.size))
        else:
            Z = centred(Z) if problem.data.intercept else Z
            A, g, c, widths = (
                product(Z.T, Z) / y.size,
                product(y, Z) / y.size,
                (1 + delta) * delta,
                scales,
            )
            if problem.compensation is not None:
                A[np.diag_indices(g.size)] -= exact(problem.compensation)
        domain = Polyhedron.of(problem.region)
        assert domain is not None
        margin, none = widths * Fraction(problem.eps), exact(np.zeros(domain.h.size))
        free = exact(np.full(g.size, problem.has_free_intercept))
        return cls(
            linear=np.vstack([A, -A, -exact(domain.G)]),
            growth=np.concatenate([c * widths, c * widths, none]),
            free=np.concatenate([free, -free, none]),
            floor=np.concatenate([g - margin, -g - margin, -exact(domain.h)]),
            scales=scales,
        )

    def slack(self, point: Rationals) -> Rationals:
        """Of each row at (b, intercept)."""
        b, norm = point[:-1], product(self.scales, np.abs(point[:-1]))
        return product(self.linear, b) + self.growth * norm + self.free * point[-1] - self.floor


def selector_bounds(solution: Solution[SelectorProblem]) -> tuple[Fraction, Fraction]:
    """A lower and an upper bound on the optimal value."""
    problem = solution.problem
    scales = column_scales(problem.data)
    inner = Constraints.of(problem, scales.low)
    outer = Constraints.of(problem, scales.high) if problem.data.standardize else inner
    upper = product(scales.high, np.abs(_feasible_point(inner, solution)))
    if upper == 0:
        return upper, upper
    u, multipliers = np.split(solution.dual, [problem.map.target.size])
    u = u if problem.is_pure else u / problem.data.scale
    weights = np.concatenate([u, -u, multipliers])
    weights = np.pad(weights, (0, outer.floor.size - weights.size))
    return _lower(outer, scales.low, problem.region.signs, weights, upper), upper


def _feasible_point(rows: Constraints, solution: Solution[SelectorProblem]) -> Rationals:
    """The solution, moved by about its rounding error until it is exactly feasible."""
    start = exact(np.append(solution.coef, solution.intercept))
    slack = rows.slack(start)
    if (slack >= 0).all():
        return start[:-1]
    signs = np.sign(solution.coef).astype(int).astype(object)
    gradient = np.column_stack(
        [rows.linear + np.outer(rows.growth, signs * rows.scales), rows.free]
    )
    terms = np.abs(gradient.astype(float)) @ np.abs(start.astype(float)) + np.abs(
        rows.floor.astype(float)
    )
    tightness = slack.astype(float) / np.where(terms > 0, terms, 1)
    active = [i for i in np.argsort(tightness) if tightness[i] <= ACTIVE]
    # First keep the zeros; a response that is fitted exactly may need every column.
    for moving in (np.append(solution.coef != 0, True), np.full(start.size, True)):
        order = active
        for _ in range(ATTEMPTS):
            point = start.copy()
            point[moving] = onto_equations(
                gradient[order][:, moving], rows.floor[order], start[moving]
            )
            broken = np.flatnonzero(rows.slack(point) < 0).tolist()
            if not broken:
                return point[:-1]
            order = list(dict.fromkeys([*broken, *order]))
    raise NoProofError(
        "No exactly feasible point was found near the solution. A bound of width zero can be "
        "met to rounding error and yet not exactly; raise eps or delta a little."
    )


def _lower(
    rows: Constraints, costs: Rationals, signs: Mask, weights: Floats, upper: Fraction
) -> Fraction:
    """The lowest bound over a partition of the domain by signs."""
    lower, solved = upper, 0
    branches = [(signs, _bound(rows, costs, signs, weights))]
    while branches:
        signs, bound = branches.pop()
        if bound < upper * (1 - TIGHT) and solved < MOST_BRANCHES:
            weights, overlap = _suggestion(rows, signs, float(upper))
            bound, solved = max(bound, _bound(rows, costs, signs, weights)), solved + 1
            if bound < upper * (1 - TIGHT) and overlap.max() > 0:
                for side in (0, 1):
                    narrower = signs.copy()
                    narrower[side, overlap.argmax()] = False
                    branches.append((narrower, bound))
                continue
        lower = min(lower, bound) if isinstance(bound, Fraction) else lower
    return lower


def _bound(rows: Constraints, costs: Rationals, signs: Mask, weights: Floats) -> Fraction | float:
    """The least norm that meets the weighted sum of the rows; infinite if none does."""
    w = exact(np.maximum(weights, 0))
    up, down = w[rows.free > 0].sum(), w[rows.free < 0].sum()
    if up != down:  # the intercept is free, so it must cancel
        w[rows.free > 0 if up > down else rows.free < 0] *= min(up, down) / max(up, down)
    value, push = product(w, rows.floor), product(w, rows.linear)
    if value <= 0:
        return Fraction(0)
    slopes = (np.array([push, -push]) + product(w, rows.growth) * rows.scales) / costs
    steepest = max(slopes[signs], default=0)
    return value / steepest if steepest > 0 else np.inf


def _suggestion(rows: Constraints, signs: Mask, upper: float) -> tuple[Floats, Floats]:
    """Row weights from the lifted program, and how far each coefficient takes both signs there.

    The unknowns are b+, b-, the intercept, and a share by which every floor is waived at a price
    above `upper`. So the program is always feasible, and has multipliers.
    """
    linear, floor, p = rows.linear.astype(float), rows.floor.astype(float), signs.shape[1]
    linear = linear * (upper / rows.scales.astype(float))
    growth, free = upper * rows.growth.astype(float)[:, None], rows.free.astype(float)
    matrix = np.column_stack([growth + linear, growth - linear, free * np.abs(floor).max(), floor])
    sizes = np.abs(matrix).max(axis=1)
    sizes[sizes == 0] = 1
    bounds = [(0, None if allowed else 0) for allowed in signs.ravel()] + [(None, None), (0, None)]
    cost = np.append(np.ones(2 * p), [0, 2])
    result = linprog(cost, -matrix / sizes[:, None], -floor / sizes, bounds=bounds)
    if not result.success:
        return np.zeros(floor.size), np.zeros(p)
    overlap = np.minimum(result.x[:p], result.x[p : 2 * p]) * signs.all(axis=0)
    return -result.ineqlin.marginals / sizes, overlap
