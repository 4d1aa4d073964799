"""Weak duality for the penalised family, with every rounding directed."""

from fractions import Fraction

import numpy as np

from robustslope.problems.losses import Squared
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solution import Solution
from robustslope.validation.proof.rational import (
    Rationals,
    column_scales,
    exact,
    onto_equations,
    product,
    row_weights,
    square_root,
)


def penalised_bounds(solution: Solution[PenalisedProblem]) -> tuple[Fraction, Fraction]:
    """A lower and an upper bound on the optimal value."""
    problem = solution.problem
    X, scales, w = exact(problem.X), column_scales(problem.data), row_weights(problem.data)
    factor = 1 if problem.penalty_factor is None else exact(problem.penalty_factor)
    return _lower(solution, X, factor * scales.low, w), _upper(solution, X, factor * scales.high, w)


def _upper(
    solution: Solution[PenalisedProblem], X: Rationals, units: Rationals, w: Rationals
) -> Fraction:
    problem, n = solution.problem, len(X)
    coef = exact(np.maximum(solution.coef, 0) if problem.nonnegative else solution.coef)
    residual = exact(problem.y) - product(X, coef)
    value = _sorted_l1(units * coef, exact(problem.lam))
    if problem.data.intercept:
        residual -= Fraction(solution.intercept)
    if problem.mu is not None:
        shift = exact(solution.shift)
        residual -= shift
        value += _sorted_l1(w * shift, exact(problem.mu)) / square_root(n).low
    mean_square = product(w * residual, residual) / (2 * n)
    return value + (
        mean_square if isinstance(problem.loss, Squared) else square_root(mean_square).high
    )


def _lower(
    solution: Solution[PenalisedProblem], X: Rationals, units: Rationals, w: Rationals
) -> Fraction:
    problem, n, rows = solution.problem, len(X), w > 0
    if problem.mu is not None and problem.mu[0] == 0:
        return Fraction(0)  # free shifts leave only u = 0
    X, w, u = X[rows], w[rows], exact(solution.dual)[rows]  # u is zero on the other rows

    # What is not penalised must be exactly orthogonal to u. On the orthant, X'u < 0 will do.
    is_free = (units == 0) | (problem.lam[0] == 0)
    is_held = is_free & (solution.coef > 0) if problem.nonnegative else is_free
    while True:
        held = [*[exact(np.ones(u.size))] * problem.data.intercept, *X.T[is_held]]
        u = onto_equations(np.array(held), exact(np.zeros(len(held))), u) if held else u
        products = np.maximum(product(u, X), 0) if problem.nonnegative else product(u, X)
        if not (is_broken := is_free & (products != 0)).any():
            break
        is_held = is_held | is_broken

    # Every other constraint is a norm that may be at most 1, so shrinking u meets it.
    norms = [Fraction(1)]
    if not is_free.all():
        norms.append(_dual_sorted_l1(products[~is_free] / units[~is_free], exact(problem.lam)))
    if problem.mu is not None:
        norms.append(_dual_sorted_l1(u / w, exact(problem.mu)) * square_root(n).high)
    value, squares = product(exact(problem.y)[rows], u), product(u / w, u)
    if isinstance(problem.loss, Squared):
        return max(value / max(norms) - n * squares / (2 * max(norms) ** 2), Fraction(0))
    return max(value / max(*norms, square_root(2 * n * squares).high), Fraction(0))


def _sorted_l1(v: Rationals, weights: Rationals) -> Fraction:
    return np.sort(np.abs(v))[::-1] @ weights


def _dual_sorted_l1(v: Rationals, weights: Rationals) -> Fraction:
    return max(np.cumsum(np.sort(np.abs(v))[::-1]) / np.cumsum(weights[: v.size]))
