"""Whether a point solves a penalised problem on the reals or the orthant, in plain NumPy.

Two things must hold. The duality gap is small, which bounds the objective. And the optimality
conditions hold entry by entry, which pins the terms that are too small to move the objective:
the dual point is the gradient of the loss, and its products are subgradients of the penalties.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from robustslope.arrays import Floats, length
from robustslope.certificates.rounding import allowance, beyond_rounding
from robustslope.certificates.subgradients import Block
from robustslope.problems.penalised import PenalisedProblem

CONDITIONS = 1e-10  # the relative error that one optimality condition may have
MOST_ROUNDING = 1e-8  # relative to y; a residual that needs a larger allowance gets none
UNEVEN = 1e4  # residuals this far above the typical |y| get no allowance in other rows


class Certificate(NamedTuple):
    """What is proved of a point.

    Attributes:
        gap: The relative duality gap. Where that is within `CONDITIONS` and an optimality
            condition is not, the error of the worst condition.
        objective: The value at the point.
        intercept: The best one on the centred design.
        residual: y less the fit and the shifts.
        dual: The feasible dual point.
        within_rounding: Whether any of this needed the rounding allowance.
    """

    gap: float
    objective: float
    intercept: float
    residual: Floats
    dual: Floats
    within_rounding: bool


@dataclass(eq=False)
class DualPoint:
    """A dual point u with its products X'u on the design. With an intercept it sums to zero."""

    problem: PenalisedProblem
    u: Floats
    products: Floats
    smoothing: float = 0.0  # of the primal point, if there is one

    @classmethod
    def of(cls, problem: PenalisedProblem, u: Floats) -> "DualPoint":
        w = problem.sample_weight
        u = u if w is None else np.where(w > 0, u, 0.0)
        if not problem.data.intercept:
            return cls(problem, u, problem.design.correlate(u))
        centred = u - u.sum() / u.size * (1.0 if w is None else w)
        before, after = length(u), length(centred)
        if 2 * after < before:
            return cls.of(problem, centred * (after > allowance(before)))
        # Centring changes no product, and the design may remember those of u.
        return cls(problem, centred, problem.design.correlate(u))

    @property
    def per_weight(self) -> Floats:
        """u / w, to which the residual is proportional."""
        w = self.problem.sample_weight
        return self.u if w is None else self.u / np.where(w > 0, w, 1.0)

    @property
    def length(self) -> float:
        return self.problem.data.length(self.per_weight)

    def blocks(self, b: Floats, shift: Floats | None, rounding: Floats | None) -> list[Block]:
        """The penalties at a point in normal form. `rounding` is granted to X'u, if anything."""
        problem, products, blocks = self.problem, self.products, []
        orthant, w = problem.nonnegative, problem.sample_weight
        if (weights := problem.rank_weights).size:
            own = problem.penalised
            granted = 0.0 if rounding is None else rounding[own]
            blocks.append(Block(b[own], products[own], weights, granted, orthant))
        if (own := problem.unpenalised).size:
            # Floating point cannot show a product to be zero, so these are always granted theirs.
            granted = self.rounding(own) if rounding is None else rounding[own]
            blocks.append(Block(b[own], products[own], np.zeros(own.size), granted, orthant))
        if shift is not None and (shift_weights := problem.shift_weights) is not None:
            granted = 0.0 if rounding is None else allowance(self.length)
            if w is not None:
                shift, granted = w * shift, granted / np.sqrt(np.where(w > 0, w, 1.0))
            blocks.append(Block(shift, self.per_weight, shift_weights, granted))
        return blocks

    def rounding(self, columns: np.ndarray | slice = slice(None)) -> Floats:
        """The error granted to X'u on some columns."""
        data, design, size = self.problem.data, self.problem.design, self.length
        if self.smoothing * size > UNEVEN * data.y.size**0.5 * data.y_typical > 0:
            sizes = np.abs(self.u) + 100 * data.y_typical / self.smoothing
            return allowance(design.absolute(columns).correlate(sizes))
        return allowance(size * design.stored_norms(columns))

    def value(self, blocks: list[Block]) -> tuple[float, float]:
        """The dual objective once u is scaled to be feasible, and that scale."""
        data, loss, size = self.problem.data, self.problem.loss, self.length
        scale = 1 / max(1.0, size / loss.dual_radius, *(block.dual_norm() for block in blocks))
        root = 1.0 if data.weights is None else np.sqrt(data.weights)
        return loss.dual_value(
            scale * root * self.per_weight, root * (data.y - data.y_median)
        ), scale


def certify(
    problem: PenalisedProblem,
    coef: Floats,
    shift: Floats | None,
    dual: Floats,
    target: float = 1e-12,
) -> Certificate:
    """Judge a primal and a dual point, with the intercept that is best for them.

    A weight of zero asks for X'u = 0, and an objective of zero for r = 0, which floating point
    cannot show. So where the plain test misses `target`, X'u and r are granted their rounding
    error, and the certificate says so.
    """
    _require_known_domain(problem)
    data, loss, b = problem.data, problem.loss, coef * problem.units
    intercept, residual = best_intercept(problem, b, shift)
    size = data.length(residual)
    shift = np.zeros(residual.size) if shift is None else shift
    objective = loss.value(size) + problem.penalty(coef, shift)
    point = DualPoint.of(problem, dual)
    if not np.isfinite(objective + point.length):
        return Certificate(np.inf, objective, intercept, residual, point.u, False)
    point.smoothing = loss.smoothing(size)
    mismatch = np.abs(residual - point.smoothing * point.per_weight)

    def judged(rounding: Floats | None, row_terms: Floats | None) -> Certificate:
        blocks = point.blocks(b, shift, rounding)
        bound, scale = point.value(blocks)
        error, unmatched = abs(objective - bound), mismatch
        if row_terms is not None:
            noise = allowance(data.length(row_terms))
            error -= loss.value(size + noise) - loss.value(size) + noise * scale * point.length
            unmatched = beyond_rounding(mismatch, row_terms)
        gap = max(error, 0.0) / objective if objective else 0.0
        if gap <= CONDITIONS:
            worst = max(_row_violation(problem, unmatched, residual), *map(Block.violation, blocks))
            gap = gap if worst <= CONDITIONS else worst
        rounded = rounding is not None or problem.unpenalised.size > 0
        return Certificate(gap, objective, intercept, residual, scale * point.u, rounded)

    plain = judged(None, None)
    if plain.gap <= target:
        return plain
    y = data.y - data.y_median
    support = b.nonzero()[0]
    terms = np.abs(y) + np.abs(shift) + problem.design.absolute(support).times(np.abs(b[support]))
    if not allowance(data.length(terms)) <= MOST_ROUNDING * data.length(y):
        return plain
    lenient = judged(point.rounding(), terms)
    return lenient if lenient.gap < plain.gap / 2 else plain


def best_intercept(
    problem: PenalisedProblem, b: Floats, shift: Floats | None
) -> tuple[float, Floats]:
    """The best intercept on the centred design, and the residual that it leaves."""
    data = problem.data
    errors = data.y if shift is None else data.y - shift
    errors = errors - data.y_median - problem.design.times(b)
    if not data.intercept:
        return 0.0, errors
    mean = data.average(errors)
    return data.y_median + mean, errors - mean


def dual_bound(problem: PenalisedProblem, dual: Floats) -> float:
    """A lower bound on the optimal value from any dual point, which is made feasible.

    X'u is granted its rounding error. Any other domain than the orthant is relaxed to the reals.
    """
    point, (n, p) = DualPoint.of(problem, dual), problem.data.shape
    free = problem.unpenalised if problem.lam[0] > 0 else np.arange(p)
    if free.size:  # no scaling makes their products zero, so project
        root = np.ones(n) if problem.sample_weight is None else np.sqrt(problem.sample_weight)
        columns = root[:, None] * problem.design.take(free).toarray()
        columns /= np.linalg.norm(columns, axis=0).clip(1e-300)
        fit = nnls if problem.nonnegative else np.linalg.lstsq
        for _ in range(2):
            fitted = columns @ fit(columns, root * point.per_weight)[0]
            point = DualPoint.of(problem, point.u - root * fitted)
    return point.value(point.blocks(np.zeros(p), np.zeros(n), point.rounding()))[0]


def subgradient_violation(
    problem: PenalisedProblem, coef: Floats, shift: Floats | None, dual: Floats
) -> float:
    """How far the penalties' optimality conditions are from holding, relative to the weights."""
    point = DualPoint.of(problem, dual)
    return max(map(Block.violation, point.blocks(coef * problem.units, shift, point.rounding())))


def _row_violation(problem: PenalisedProblem, mismatch: Floats, residual: Floats) -> float:
    """The worst row's error in r = smoothing * u / w. One huge row excuses no other."""
    data, sizes = problem.data, np.abs(residual)
    if data.weights is not None:
        root = np.sqrt(data.weights)
        mismatch, sizes = root * mismatch, root * sizes
    usual = (length(sizes) + 1e-3 * data.y_length) / sizes.size**0.5
    return float((mismatch / (sizes + (min(usual, 100 * data.y_typical) or 1e-300))).max())


def _require_known_domain(problem: PenalisedProblem) -> None:
    if problem.is_conic_only:
        raise ValueError("This certificate knows the reals and the orthant, and no other domain.")
