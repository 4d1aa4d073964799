"""Solve random hard problems, and have each answer judged by code that the package does not use.

An answer is wrong if its dual point fails in extended precision, if it breaks a selector's bound,
or if a plain solver finds a better point. Usage: python benchmarks/soak.py [COUNT [FIRST_SEED]]
"""

import argparse
import sys
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import optimize, sparse
from soak_problems import SELECTORS, draw

import robustslope as rs

CLOSE = 1e-9
ROUNDING = 16 * np.finfo(float).eps
norm = np.linalg.norm


def extended(problem: Any) -> tuple[Any, Any]:
    """The centred, scaled matrix and the centred response, in extended precision."""
    X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
    X, y = X.astype(np.longdouble), problem.y.astype(np.longdouble)
    if problem.data.intercept:
        X, y = X - X[0], y - np.median(y)
        constant = np.abs(X).max(axis=0) <= ROUNDING * np.abs(problem.data.mean)
        X = (X - X.mean(axis=0)) * ~constant
    return X / problem.data.scale, y


def descending(v: Any) -> Any:
    return np.sort(np.abs(v))[::-1]


def penalised_objective(problem: Any, b: Any, shift: Any) -> Any:
    X, y = extended(problem)
    residual = y - shift - X @ b
    residual = residual - problem.data.intercept * residual.mean()
    value = loss(problem, norm(residual)) + descending(b) @ problem.lam
    return value if problem.mu is None else value + descending(shift) @ problem.mu / y.size**0.5


def loss(problem: Any, size: Any) -> Any:
    n = problem.y.size
    return size / np.sqrt(2 * n) if "sqrt" in problem.name else size**2 / (2 * n)


def penalised_fault(problem: Any, solution: Any) -> str | None:
    (X, y), n = extended(problem), problem.y.size
    b, u = solution.coef * problem.data.scale, solution.dual.astype(np.longdouble)
    noise, left = ROUNDING * norm(np.abs(y) + np.abs(X) @ np.abs(b)), norm(solution.residual)
    allowed = loss(problem, left + noise) - loss(problem, left) + noise * norm(u)
    primal = penalised_objective(problem, b, solution.shift)
    dual = y @ u - (0 if "sqrt" in problem.name else n * (u @ u) / 2)
    if abs(primal - dual) > CLOSE * primal + allowed:
        return f"gap {float(1 - dual / primal):.1e}"
    products, error = u @ X, ROUNDING * norm(X, axis=0) * norm(u)
    pairs = [(np.maximum(np.abs(products) - error, 0), problem.lam)]
    pairs += [] if problem.mu is None else [(u * n**0.5, problem.mu)]
    if any((np.cumsum(descending(v)) > (1 + CLOSE) * np.cumsum(w)).any() for v, w in pairs):
        return "dual point infeasible"
    if "sqrt" in problem.name and 2 * n * (u @ u) > 1 + CLOSE:
        return "dual point too long"
    if problem.data.intercept and abs(u.sum()) > CLOSE * np.abs(u).sum():
        return "dual point not centred"
    penalty = descending(b) @ problem.lam  # outliers cannot hide an error here
    if abs(penalty - products @ b) > CLOSE * (penalty + loss(problem, left)) + error @ np.abs(b):
        return "coefficients not aligned with the dual point"
    program = problem.to_cvxpy()
    with suppress(cp.SolverError):
        program.solve(cp.CLARABEL)
    found = {name: variable.value for name, variable in program.var_dict.items()}
    if found["coef"] is not None:
        rival_b, rival_shift = found["coef"] * problem.data.scale, found.get("shift", np.zeros(n))
        if penalised_objective(problem, rival_b, rival_shift) < primal * (1 - CLOSE) - allowed:
            return "plain cvxpy does better"
    return None


def selector_fault(problem: Any, solution: Any) -> str | None:
    """`solution` is None where the problem was called infeasible."""
    (Z, y), (n, p) = extended(problem), problem.X.shape
    y = y - problem.data.intercept * y.mean()
    left = np.eye(n) if problem.name == "pure_mu_selector" else Z.T / n
    A, g = left @ Z, left @ y
    slope = problem.delta * (1 if problem.name == "pure_mu_selector" else 1 + problem.delta)
    free_intercept = problem.data.intercept and problem.name == "pure_mu_selector"
    nonnegative = problem.domain == "nonnegative"

    def is_feasible(b: Any, rounding: float) -> bool:
        bound = slope * np.abs(b).sum() + problem.eps
        error = rounding * norm(left, axis=1) * norm(np.abs(y) + np.abs(Z) @ np.abs(b))
        inside = not nonnegative or (b >= 0).all()
        residual = g - A @ b
        residual -= free_intercept * (residual.max() + residual.min()) / 2
        return inside and (np.abs(residual) <= bound * (1 + CLOSE) + error).all()

    if solution is not None and not is_feasible(solution.coef * problem.data.scale, ROUNDING):
        return "bound broken"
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


def outcome(problem: Any) -> tuple[str, str | None]:
    """How the solve ended, and what there is to say."""
    try:
        with warnings.catch_warnings(action="error"):
            solution = rs.solve(problem)
        ended = "certified to 1e-12" if solution.gap <= 1e-12 else "certified to 1e-10"
        ended += " within rounding" * ("rounding" in solution.verified)
    except rs.InfeasibleError:
        solution, ended = None, "proved infeasible"
    except rs.NotCertifiedError as error:
        return "raised", str(error)
    with warnings.catch_warnings(action="ignore"):  # the plain solvers' own complaints
        fault = (selector_fault if problem.name in SELECTORS else penalised_fault)(
            problem, solution
        )
    return ("WRONG", fault) if fault else (ended, None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=5000)
    parser.add_argument("first_seed", nargs="?", type=int, default=100_000)
    arguments = parser.parse_args()
    tally: Counter[str] = Counter({"raised": 0, "WRONG": 0})
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        regime, problem = draw(seed)
        ended, remark = outcome(problem)
        tally[ended] += 1
        if remark:
            print(f"seed {seed}, {regime}, {problem.name}: {ended}: {remark}", flush=True)
    for ended, count in tally.most_common():
        print(f"{count:6,}  {count / arguments.count:8.2%}  {ended}")
    return int(tally["WRONG"] > 0 or tally["raised"] > 0.001 * arguments.count)


if __name__ == "__main__":
    sys.exit(main())
