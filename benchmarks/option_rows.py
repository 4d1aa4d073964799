"""Row weights, column factors and the orthant: against no option, and against the peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import skglm
import sklearn.linear_model
from measure import Row, timed
from peers import GAP
from penalised_rows import at_share, simulated

import robustslope as rs
from robustslope.arrays import Floats
from robustslope.solving.solve import fastest

SHAPES = [(1000, 10_000), (40_000, 250)]


def options(n: int, p: int, seed: int) -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(seed)
    return {
        "row weights": {"sample_weight": rng.uniform(0.2, 5, n)},
        "column factors": {"penalty_factor": rng.uniform(0.5, 2, p)},
        "5 unpenalised columns": {"penalty_factor": 1.0 * (np.arange(p) >= 5)},
        "the orthant": {"domain": "nonnegative"},
    }


def oriented(n: int, p: int, seed: int) -> tuple[Floats, Floats]:
    """With positive true coefficients, so that the orthant leaves the solution as sparse."""
    X, y = simulated(n, p, seed)
    products = y @ X
    X[:, products < -0.7 * n] *= -1
    return X, y


def solved(build: Any, **option: Any) -> rs.Solution:
    return fastest(build(**option))


def own_rows(seed: int) -> Iterator[Row]:
    for n, p in SHAPES:
        X, y = oriented(n, p, seed)
        builds = [at_share(builder, X, y, 0.1) for builder in ("lasso", "slope")]
        for build in [*builds, partial(rs.robust_sqrt_slope, X, y + 50 * (np.arange(n) < n / 20))]:
            plain, _ = timed(partial(solved, build))
            for name, option in options(n, p, seed).items():
                seconds, solution = timed(partial(solved, build, **option))
                work = f"`{solution.problem.name}`, {n:,} x {p:,}, {name}"
                yield Row(work, seconds, solution.gap, "no option", plain)


def with_scikit_learn(X: Floats, y: Floats, lam: float, option: dict, optimum: float) -> Floats:
    """It takes column factors as scales of the columns, so it has no unpenalised ones."""
    factor = option.get("penalty_factor")
    model = sklearn.linear_model.Lasso(lam, fit_intercept=False, positive="domain" in option)
    model.set_params(tol=GAP * optimum / np.mean(y**2), max_iter=10**6)
    model.fit(X if factor is None else X / factor, y, option.get("sample_weight"))
    return model.coef_ if factor is None else model.coef_ / factor


def with_skglm(X: Floats, y: Floats, lam: float, option: dict, optimum: float) -> Floats:
    weights, factor = option.get("sample_weight"), option.get("penalty_factor", np.ones(X.shape[1]))
    loss = (
        skglm.datafits.Quadratic() if weights is None else skglm.datafits.WeightedQuadratic(weights)
    )
    penalty = skglm.penalties.WeightedL1(lam, factor, positive="domain" in option)
    solver = skglm.solvers.AndersonCD(max_iter=1000, tol=GAP * lam, fit_intercept=False)
    return skglm.GeneralizedLinearEstimator(loss, penalty, solver).fit(X, y).coef_


def peer_rows(seed: int) -> Iterator[Row]:
    """The peers' column is the relative error of their objective."""
    for n, p in SHAPES:
        X, y = oriented(n, p, seed)
        build = at_share("lasso", X, y, 0.1)
        for name, option in options(n, p, seed).items():
            seconds, solution = timed(partial(solved, build, **option))
            problem, peers = solution.problem, {"skglm": with_skglm}
            if not problem.unpenalised.size:
                peers["scikit-learn"] = with_scikit_learn
            arguments = X, y, problem.lam[0], option, solution.objective
            with_skglm(*arguments)  # compiles it
            results = {peer: timed(partial(fit, *arguments)) for peer, fit in peers.items()}
            best = min(results, key=lambda peer: results[peer][0])
            excess = abs(problem.objective(results[best][1]) / solution.objective - 1)
            work = f"`lasso`, {n:,} x {p:,}, {name}"
            yield Row(work, seconds, solution.gap, best, results[best][0], excess)
