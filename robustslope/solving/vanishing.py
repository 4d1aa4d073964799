"""The level of `lam` at which the penalised coefficients vanish, or of `mu` for the shifts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from robustslope.certificates.penalised import DualPoint
from robustslope.errors import NotCertifiedError
from robustslope.problems.data import Data
from robustslope.problems.design import dense
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution

Solver = Callable[[PenalisedProblem], Solution[PenalisedProblem] | None]

PRECISION = 1e-9  # of a level that is found by bisection
FARTHEST = 1e4  # times the level on the reals


def starting_level(problem: PenalisedProblem, over: str, solver: Solver) -> float:
    """The dual norm of the dual point that is optimal while the entries are held at zero.

    For `lam`, a domain other than the orthant is left out of account.
    """
    n, p = problem.data.shape
    held = replace(problem, mu=None) if over == "mu" else _unpenalised_part(problem)
    point = DualPoint.of(problem.at_level(1.0, over), _solved(held, solver).dual)
    return point.blocks(np.zeros(p), np.zeros(n), None)[-1 if over == "mu" else 0].dual_norm()


def vanishing_level(problem: PenalisedProblem, over: str, solver: Solver) -> float:
    """`starting_level`, corrected by bisection for a domain that it leaves out of account."""
    level = starting_level(problem, over, solver)
    if over == "mu" or not problem.is_conic_only:
        return level
    if not problem.unpenalised.size and problem.region.violation(np.zeros(problem.lam.size)) > 0:
        return np.inf

    def vanishes(level: float) -> bool:
        return not _solved(problem.at_level(level), solver).coef[problem.penalised].any()

    unit = level or 1.0
    low, high = 0.0, unit * (1 + PRECISION)
    while not vanishes(high):
        if high > FARTHEST * unit:
            return np.inf
        low, high = high, 8 * high
    if low == 0 and not vanishes(unit * (1 - PRECISION)):
        return level
    while high - low > PRECISION * high:
        if high < PRECISION * unit:
            return 0.0
        middle = (low + high) / 2
        low, high = (low, middle) if vanishes(middle) else (middle, high)
    return high


def _unpenalised_part(problem: PenalisedProblem) -> PenalisedProblem:
    """The problem on its unpenalised columns, and one of zeros to take the penalty."""
    data, free = problem.data, problem.unpenalised
    if free.size == 0:
        return problem.without_columns(data.y, data.intercept)
    X, zeros = data.X[:, free], np.zeros((data.y.size, 1))
    X = sparse.hstack([zeros, X]) if sparse.issparse(X) else np.hstack([zeros, dense(X)])
    return replace(
        problem.on_domain("nonnegative" if problem.nonnegative else "reals", free.size + 1),
        data=Data.of(X, data.y, intercept=data.intercept, sample_weight=data.weights),
        lam=np.ones(free.size + 1),
        penalty_factor=np.append(1.0, np.zeros(free.size)),
    )


def _solved(problem: PenalisedProblem, solver: Solver) -> Solution[PenalisedProblem]:
    best = solver(problem)
    if best is None or not best.gap <= Settings.tol:
        raise NotCertifiedError(f"The level at which {problem.name} vanishes was not certified.")
    return best
