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
    square_root,
)


def penalised_bounds(solution: Solution[PenalisedProblem]) -> tuple[Fraction, Fraction]:
    """A lower and an upper bound on the optimal value."""
    X, scales = exact(solution.problem.X), column_scales(solution.problem.data)
    return _lower(solution, X, scales.low), _upper(solution, X, scales.high)


def _upper(solution: Solution[PenalisedProblem], X: Rationals, scales: Rationals) -> Fraction:
    problem, n = solution.problem, len(X)
    coef = exact(solution.coef)
    residual = exact(problem.y) - product(X, coef)
    value = _sorted_l1(scales * coef, exact(problem.lam))
    if problem.data.intercept:
        residual -= Fraction(solution.intercept)
    if problem.mu is not None:
        shift = exact(solution.shift)
        residual -= shift
        value += _sorted_l1(shift, exact(problem.mu)) / square_root(n).low
    mean_square = product(residual, residual) / (2 * n)
    return value + (
        mean_square if isinstance(problem.loss, Squared) else square_root(mean_square).high
    )


def _lower(solution: Solution[PenalisedProblem], X: Rationals, scales: Rationals) -> Fraction:
    problem, n = solution.problem, len(X)
    if problem.mu is not None and problem.mu[0] == 0:
        return Fraction(0)  # free shifts leave only u = 0

    # What is not penalised must be exactly orthogonal to u.
    free = [*[exact(np.ones(n))] * problem.data.intercept, *(X.T if problem.lam[0] == 0 else [])]
    u = exact(solution.dual)
    if free:
        u = onto_equations(np.array(free), exact(np.zeros(len(free))), u)

    # Every other constraint is a norm that may be at most 1, so shrinking u meets it.
    norms = [Fraction(1)]
    if problem.lam[0] > 0:
        norms.append(_dual_sorted_l1(product(u, X) / scales, exact(problem.lam)))
    if problem.mu is not None:
        norms.append(_dual_sorted_l1(u, exact(problem.mu)) * square_root(n).high)
    value, squares = product(exact(problem.y), u), product(u, u)
    if isinstance(problem.loss, Squared):
        return max(value / max(norms) - n * squares / (2 * max(norms) ** 2), Fraction(0))
    return max(value / max(*norms, square_root(2 * n * squares).high), Fraction(0))


def _sorted_l1(v: Rationals, weights: Rationals) -> Fraction:
    return np.sort(np.abs(v))[::-1] @ weights


def _dual_sorted_l1(v: Rationals, weights: Rationals) -> Fraction:
    return max(np.cumsum(np.sort(np.abs(v))[::-1]) / np.cumsum(weights))
