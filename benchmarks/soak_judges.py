"""What is wrong with an answer, if anything, by code that the package does not use."""

from typing import Any

import numpy as np
from scipy import optimize
from soak_exact import (
    penalised_minimiser,
    row_weights,
    selector_minimiser,
    standard_form,
    units_and_factors,
)

CLOSE = 1e-9  # objectives and constraints
SAME = 1e-7  # coefficients
ROUNDING = 16 * np.finfo(float).eps
MOST_EXACT, MOST_EXACT_COLUMNS = 60, 12  # rows of a penalised problem, columns of a selector
MOST_RIVAL_COLUMNS = 200
norm = np.linalg.norm


def extended(problem: Any) -> tuple[Any, Any, Any]:
    return standard_form(problem, lambda values: values.astype(np.longdouble))


def descending(v: Any) -> Any:
    return np.sort(v)[::-1]


def difference(solution: Any, b: Any, unit: float) -> float:
    """The largest error in a coefficient, over its own size plus that of the noise.

    Sizes are those of the terms in the fit. No term counts for another, so that a huge one hides
    nothing. The noise is at least `unit`, the size of an ordinary entry of y.
    """
    problem = solution.problem
    X, _, w = standard_form(problem, np.asarray)
    norms, ours = np.sqrt(w @ X**2), solution.coef * units_and_factors(problem)[0]
    terms, residual = np.abs(b) * norms, solution.residual[row_weights(problem) > 0]
    noise = max(np.sqrt(w @ residual**2), unit)
    return float((np.abs(ours - b) * norms / (terms + noise)).max())


def exact_fault(problem: Any, solution: Any, unit: float) -> tuple[bool, str | None]:
    """Whether exact arithmetic could judge the coefficients, and what it found."""
    if solution is None or problem.y.size > MOST_EXACT or problem.name == "pure_mu_selector":
        return False, None
    if hasattr(problem, "lam"):
        if (found := penalised_minimiser(problem, solution)) is None:
            return False, None
        if found[1] > SAME:
            return True, f"the exact dual point of its pattern is infeasible by {found[1]:.1e}"
        b = found[0]
    elif (
        solution.coef.size > MOST_EXACT_COLUMNS
        or not solution.unique
        or (b := selector_minimiser(problem)) is None
    ):
        return False, None
    error = difference(solution, b, unit)
    return True, f"coefficients {error:.1e} from the exact ones" if error > SAME else None


def penalised_fault(problem: Any, solution: Any) -> str | None:
    """Check the dual point and the gap in extended precision."""
    (X, y, w), n, rows = extended(problem), problem.y.size, row_weights(problem) > 0
    units, penalised = units_and_factors(problem)
    b, shift, u = solution.coef * units, solution.shift[rows], solution.dual[rows].astype(X.dtype)
    is_root, size = "sqrt" in problem.name, norm(u / w**0.5)

    def loss(length: Any) -> Any:
        return length / np.sqrt(2 * n) if is_root else length**2 / (2 * n)

    residual = y - shift - X @ b
    left = norm(w**0.5 * (residual - problem.data.intercept * (w @ residual) / n))
    stored = np.sqrt(w @ X**2) + np.abs(problem.data.mean / units).clip(0, 30 * X.std(0)) * n**0.5
    noise = ROUNDING * (norm(w**0.5 * y) + stored @ np.abs(b))
    products, error = u @ X, ROUNDING * stored * size
    penalty = descending(np.abs(b[penalised])) @ problem.lam[: penalised.sum()]
    primal = loss(left) + penalty
    one_sided = problem.domain == "nonnegative"
    sizes = np.maximum((products if one_sided else np.abs(products)) - error, 0)
    pairs = [(sizes[penalised], problem.lam), (sizes[~penalised], 0 * problem.lam)]
    if problem.mu is not None:
        primal += descending(np.abs(w * shift)) @ problem.mu[: y.size] / n**0.5
        pairs.append(((np.abs(u / w) - ROUNDING * size / w**0.5) * n**0.5, problem.mu))
    dual = y @ u - (0 if is_root else n * size**2 / 2)
    if abs(primal - dual) > CLOSE * primal + loss(left + noise) - loss(left) + noise * size:
        return f"gap {float(1 - dual / primal):.1e}"
    if any((np.cumsum(descending(v) - (1 + CLOSE) * own[: v.size]) > 0).any() for v, own in pairs):
        return "dual point infeasible"
    if is_root and 2 * n * size**2 > 1 + CLOSE:
        return "dual point too long"
    if problem.data.intercept and abs(u.sum()) > CLOSE * np.abs(u).sum():
        return "dual point not centred"
    if one_sided and (b < 0).any():
        return "negative coefficient"
    if abs(penalty - products @ b) > CLOSE * (penalty + loss(left)) + error @ np.abs(b):
        return "coefficients not aligned with the dual point"
    return None


def selector_fault(problem: Any, solution: Any) -> str | None:
    """Check the bound, and look for a better point. `solution` is None for "infeasible"."""
    (Z, y, _), (n, p) = extended(problem), problem.X.shape
    y, is_pure = y - problem.data.intercept * y.mean(), problem.name == "pure_mu_selector"
    slope = problem.delta * (1 if is_pure else 1 + problem.delta)
    free_intercept = problem.data.intercept and is_pure
    nonnegative = problem.domain == "nonnegative"

    def bounded(v: Any) -> Any:
        return v if is_pure else Z.T @ v / n

    def is_feasible(b: Any, rounding: float) -> bool:
        bound = slope * np.abs(b).sum() + problem.eps
        error = rounding * norm(np.abs(y) + np.abs(Z) @ np.abs(b))
        error *= 1 if is_pure else norm(Z, axis=0) / n
        inside = not nonnegative or (b >= 0).all()
        residual = bounded(y - Z @ b)
        residual -= free_intercept * (residual.max() + residual.min()) / 2
        return inside and (np.abs(residual) <= bound * (1 + CLOSE) + error).all()

    if solution is not None and not is_feasible(solution.coef * problem.data.scale, ROUNDING):
        return "bound broken"
    if p > MOST_RIVAL_COLUMNS:
        return None
    A, g = bounded(Z), bounded(y)
    signs = np.eye(p) if nonnegative else np.hstack([np.eye(p), -np.eye(p)])
    rows = np.vstack([A @ signs - slope, -A @ signs - slope]).astype(float)
    limits = (np.append(g, -g) + problem.eps).astype(float)
    constant = np.repeat([[1.0, -1.0], [-1.0, 1.0]], g.size, axis=0) * free_intercept
    costs = np.append(np.ones(signs.shape[1]), [0, 0])
    rival = optimize.linprog(costs, np.hstack([rows, constant]), limits).x
    if rival is not None and is_feasible(b := signs @ rival[:-2], 0):
        if solution is None:
            return "called infeasible"
        if np.abs(b).sum() < solution.objective * (1 - 1000 * CLOSE):
            return "plain HiGHS does better"
    return None
