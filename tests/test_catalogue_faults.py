"""Solvers that share no code with the package pass the catalogue, until a fault is planted."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import isotonic_regression, linprog

import robustslope as rs
from robustslope.validation import Polyhedron, assert_optimal, case, catalogue


def pooled(sizes, fault):
    if fault not in ("one merge", "unweighted means"):
        return isotonic_regression(sizes, increasing=False).x
    blocks = []
    for mean in sizes:
        count = 1
        while blocks and blocks[-1][0] < mean and not (fault == "one merge" and count > 1):
            before, more = blocks.pop()
            mean = np.average(
                [before, mean], weights=[more, count] if fault == "one merge" else None
            )
            count += more
        blocks.append((mean, count))
    return np.repeat(*zip(*blocks, strict=True))


def prox(v, weights, fault):
    order = np.arange(v.size) if fault == "weights by column" else np.argsort(-np.abs(v))
    sizes = np.abs(v)[order] - (weights[::-1] if fault == "weights reversed" else weights)
    if fault not in ("no pooling", "weights by column", "weights reversed"):
        sizes = pooled(np.maximum(sizes, 0) if fault == "clip first" else sizes, fault)
    x = np.empty(v.size)
    x[order] = np.maximum(sizes, 0)
    return np.sign(v) * x


def prepared(problem, ddof=0):
    """Dense, centred and scaled X, with y and the scales."""
    X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
    y, scale = problem.y, np.ones(X.shape[1])
    if problem.data.standardize:
        scale = X.std(axis=0, ddof=ddof) + (np.ptp(X, axis=0) == 0)
    if problem.data.intercept:
        X, y = X - X.mean(axis=0), y - y.mean()
    return X / scale, y, scale


def fista(problem, fault=None):
    """For the Lasso, Slope, and the Huber Lasso without an intercept."""
    X, y, scale = prepared(problem, ddof=fault == "sample deviation")
    (n, p), lam = X.shape, problem.lam
    if fault == "penalised intercept":
        X, y, lam = np.column_stack([problem.X, np.ones(n)]), problem.y, np.append(lam, lam[-1])
    if fault == "no intercept":
        X, y = problem.X, problem.y
    knee = np.inf if problem.mu is None else np.sqrt(n) * problem.mu[0]
    knee = problem.mu[0] if fault == "mu as the knee" else knee
    divisor = {"missing 1/n": 1, "missing 1/2": n / 2}.get(fault, n)
    step = divisor / np.linalg.norm(X, 2) ** 2

    def objective(b):
        r = np.abs(y - X @ b)
        inside = np.minimum(r, knee)
        return inside @ (r - inside / 2) / n + lam[0] * np.abs(b).sum()

    b = ahead = np.zeros(X.shape[1])
    momentum = 1
    for _ in range(60 if fault == "early stop" else 4000):
        pull = X.T @ np.clip(y - X @ ahead, -knee, knee) / divisor
        b, last = prox(ahead + step * pull, step * lam, fault), b
        momentum = 1 if (ahead - b) @ (b - last) > 0 else momentum + 1
        ahead = b + (momentum - 1) / (momentum + 2) * (b - last)
        limit = 1e-8 if fault == "absolute tolerance" else 1e-13 * np.abs(b).max()
        if np.abs(b - last).max() <= limit:
            break
        if fault == "relative objective" and objective(last) - objective(b) < 1e-10 * objective(b):
            break
    return b[:p] if fault == "left standardised" else b[:p] / scale


def conic(problem, fault=None):
    """For the square-root losses, straight from the formula."""
    X, y, scale = prepared(problem)
    n, p = X.shape
    b, theta = cp.Variable(p), cp.Variable(n)
    residual, penalty = y - X @ b, cp.dotsort(cp.abs(b), problem.lam)
    if problem.data.intercept:
        residual -= cp.Variable()
    if problem.mu is not None:
        residual -= np.sqrt(n) * theta
        penalty += cp.dotsort(cp.abs(theta), problem.mu)
    divisor = {"missing sqrt(2)": np.sqrt(n), "bare norm": 1}.get(fault, np.sqrt(2 * n))
    program = cp.Problem(cp.Minimize(cp.norm2(residual) / divisor + penalty))
    program.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9)
    return b.value / scale


def linear(problem, fault=None):
    """For selectors: one linear program per orthant where that is needed, else the lift."""
    Z, y, scale = prepared(problem)
    (n, p), delta = Z.shape, problem.delta
    A, g, c = Z.T @ Z / n, Z.T @ y / n, delta if fault == "delta alone" else (1 + delta) * delta
    if problem.name == "pure_mu_selector":
        A, g, c = Z, y, delta
    rows = np.block([[A - c, -A - c], [-A - c, A - c]])
    limits = np.concatenate([g, -g]) + problem.eps
    if isinstance(problem.domain, Polyhedron):
        G, h = problem.domain.G, problem.domain.h
        rows, limits = np.vstack([rows, np.hstack([G, -G])]), np.append(limits, h)
    choices = [np.ones(2 * p, bool)]
    if problem.domain == "nonnegative" and fault != "clipping":
        choices = [np.arange(2 * p) < p]
    elif p <= 2 and fault != "slack lift":
        choices = [np.append(signs, np.logical_not(signs)) for signs in np.ndindex(*[2] * p)]
    programs = [
        linprog(np.ones(2 * p), rows, limits, bounds=[(0, None if free else 0) for free in allowed])
        for allowed in choices
    ]
    best = min((each for each in programs if each.success), key=lambda x: x.fun, default=None)
    if best is None:
        return None
    b = (best.x[:p] - best.x[p:]) / scale
    return np.maximum(b, 0) if fault == "clipping" else b


FAULTS = [
    (fista, "no pooling", "slope-pool-then-clip", "never pools"),
    (fista, "clip first", "slope-pool-then-clip", "clips at zero before it pools"),
    (fista, "one merge", "slope-steep-weights", "pools once"),
    (fista, "unweighted means", "slope-steep-weights", "whatever their sizes"),
    (fista, "weights reversed", "slope-easy", "in reverse"),
    (fista, "weights by column", "slope-wide", "by column"),
    (fista, "missing 1/n", "lasso-easy", "lam multiplied by 1/n"),
    (fista, "missing 1/2", "slope-easy", "lam multiplied by 1/2"),
    (fista, "penalised intercept", "lasso-intercept", "intercept is penalised"),
    (fista, "no intercept", "slope-intercept", "without an intercept"),
    (fista, "early stop", "lasso-correlated", "converged"),
    (fista, "absolute tolerance", "lasso-tiny-units", "converged"),
    (fista, "relative objective", "huber_lasso-huge-outliers", "converged"),
    (fista, "mu as the knee", "huber_lasso-correlated", "mu multiplied by 1/sqrt(n)"),
    (fista, "missing 1/2", "huber_lasso-easy", "lam multiplied by 1/2"),
    (fista, "sample deviation", "lasso-standardised", "n - 1"),
    (fista, "left standardised", "slope-standardised", "standardised scale"),
    (conic, "bare norm", "sqrt_lasso-easy", "lam multiplied by 1/sqrt(2n)"),
    (conic, "missing sqrt(2)", "robust_sqrt_slope-easy", "lam and mu multiplied by 1/sqrt(2)"),
    (linear, "slack lift", "pure_mu_selector-non-convex", "slack"),
    (linear, "slack lift", "mu_selector-non-convex", "slack"),
    (linear, "slack lift", "mu_selector-infeasible", "No point meets the bound"),
    (linear, "delta alone", "mu_selector-easy", "delta in place of (1 + delta) delta"),
    (linear, "clipping", "dantzig-nonnegative", "clipped at zero"),
]


@pytest.mark.parametrize(("solver", "fault", "name", "finding"), FAULTS)
def test_a_planted_fault_is_caught_and_named(solver, fault, name, finding):
    subject = case(name)
    assert_optimal(subject, solver(subject.problem))
    verdict = rs.check(subject, solver(subject.problem, fault))
    assert not verdict.ok
    assert finding in " ".join(verdict.findings)


def within_reach(solver, *builders, without):
    options = [
        "intercept",
        "standardize",
        "sparse",
        *["nonnegative", "domain"] * (solver is linear),
    ]
    cases = [each for each in catalogue(*builders, supports=options) if each.kind not in without]
    return list(map(partial(pytest.param, solver), cases))


# Each plain method is left out of the cases that exist to defeat it.
WITH_INTERCEPT = ("intercept", "standardised", "sparse-matrix", "constant-column")
ABSOLUTE = ("tiny-units", "badly-scaled", "huge-outliers", "medium")
RIGHT = [
    *within_reach(fista, "lasso", "slope", without=["badly-scaled"]),
    *within_reach(fista, "huber_lasso", without=["badly-scaled", *WITH_INTERCEPT]),
    *within_reach(conic, "sqrt_lasso", "sqrt_slope", "robust_sqrt_slope", without=ABSOLUTE),
    *within_reach(linear, "dantzig", "mu_selector", without=["tiny-units", "simplex"]),
    *within_reach(linear, "pure_mu_selector", without=["tiny-units", "simplex", *WITH_INTERCEPT]),
]


@pytest.mark.parametrize(("solver", "subject"), RIGHT, ids=lambda x: getattr(x, "name", None))
def test_a_right_solver_passes(solver, subject):
    assert_optimal(subject, solver(subject.problem))
