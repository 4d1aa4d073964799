"""Other packages on our penalised problems, each asked for a relative gap of 1e-12."""

from collections.abc import Callable

import celer
import cvxpy as cp
import numpy as np
import skglm
import sklearn.linear_model
import sortedl1
from skglm.experimental import SqrtLasso

import robustslope as rs
from robustslope.arrays import Floats, length
from robustslope.problems.penalised import PenalisedProblem

GAP = 1e-12
Peer = Callable[..., Floats]  # from a problem, its optimum and a gap to coefficients


def achieved_gap(problem: PenalisedProblem, coef: Floats) -> float:
    """The relative gap that the peers measure too: to the residual, scaled until feasible."""
    residual, shift = problem.y - problem.X @ coef, None
    if problem.mu is not None:
        shift = rs.norms.prox_sorted_l1(residual, np.sqrt(residual.size) * problem.mu)
        residual = residual - shift
    u = residual / problem.loss.smoothing(length(residual))
    u /= max(1, rs.norms.dual_sorted_l1(u @ problem.X, problem.lam))
    return abs(1 - problem.loss.dual_value(u, problem.y) / problem.objective(coef, shift=shift))


def with_sortedl1(problem: PenalisedProblem, optimum: float, gap: float = GAP) -> Floats:
    model = sortedl1.Slope(np.array(problem.lam), fit_intercept=False, tol=gap)
    return model.fit(problem.X, problem.y).coef_.ravel()


def with_scikit_learn(problem: PenalisedProblem, optimum: float, gap: float = GAP) -> Floats:
    n, p = problem.X.shape
    model = sklearn.linear_model.Lasso(
        problem.lam[0], precompute=n > p, copy_X=False, **_gap_options(problem, gap * optimum)
    )
    return model.set_params(max_iter=10**7).fit(problem.X, problem.y).coef_


def with_celer(problem: PenalisedProblem, optimum: float, gap: float = GAP) -> Floats:
    model = celer.Lasso(problem.lam[0], max_iter=1000, **_gap_options(problem, gap * optimum))
    return model.fit(problem.X, problem.y).coef_


def with_skglm(problem: PenalisedProblem, optimum: float, gap: float = GAP) -> Floats:
    """skglm stops on the gradient, whose error over lam bounds the relative gap."""
    n, lam = problem.y.size, problem.lam[0]
    if problem.name == "sqrt_lasso":
        alpha = np.sqrt(2 * n) * lam
        model = SqrtLasso(alpha, max_iter=1000, tol=gap * alpha, fit_intercept=False)
    else:
        loss = skglm.datafits.Quadratic()
        if problem.mu is not None:
            loss = skglm.datafits.Huber(np.sqrt(n) * problem.mu[0])
        solver = skglm.solvers.AndersonCD(max_iter=1000, tol=gap * lam, fit_intercept=False)
        model = skglm.GeneralizedLinearEstimator(loss, skglm.penalties.L1(lam), solver)
    return model.fit(problem.X, problem.y).coef_


def with_dotsort(problem: PenalisedProblem, solver: str) -> tuple[Floats, Floats]:
    """The robust square-root Slope as one would first write it: coefficients and shifts."""
    n, p = problem.X.shape
    coef, theta = cp.Variable(p), cp.Variable(n)
    loss = cp.norm2(problem.y - problem.X @ coef - np.sqrt(n) * theta) / np.sqrt(2 * n)
    penalty = cp.dotsort(cp.abs(coef), problem.lam) + cp.dotsort(cp.abs(theta), problem.mu)
    cp.Problem(cp.Minimize(loss + penalty)).solve(solver)
    return coef.value, np.sqrt(n) * theta.value


def _gap_options(problem: PenalisedProblem, absolute_gap: float) -> dict:
    """These packages compare the gap with the mean of y^2."""
    return {"fit_intercept": False, "tol": absolute_gap / np.mean(problem.y**2)}


PEERS: dict[str, dict[str, Peer]] = {
    "slope": {"sortedl1": with_sortedl1},
    "sqrt_lasso": {"skglm": with_skglm},
    "huber_lasso": {"skglm": with_skglm},
    "lasso": {"scikit-learn": with_scikit_learn, "celer": with_celer, "skglm": with_skglm},
}
