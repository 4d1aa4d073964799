"""The conventions of scikit-learn, skglm and sortedl1."""

from typing import Any

import numpy as np

from robustslope.inputs import as_flag
from robustslope.problems.problem import Problem
from robustslope.validation.peers.convention import (
    Arguments,
    Convention,
    number,
    require_unscaled,
    root,
    single,
    slope_arguments,
    slope_scaling,
)


def _intercept(problem: Problem) -> Arguments:
    require_unscaled(problem)
    return {"fit_intercept": problem.data.intercept}


def _fitted(arguments: Arguments, **ours: Any) -> Arguments:
    return {"intercept": arguments["fit_intercept"], "standardize": False, **ours}


def _to_lasso(problem: Any) -> Arguments:
    if problem.is_conic_only:
        raise ValueError("it has no domain but the reals and the nonnegative coefficients.")
    positive = {"positive": True} if problem.nonnegative else {}
    return {"alpha": single(problem.lam, "lam"), **_intercept(problem), **positive}


def _from_lasso(arguments: Arguments, **ours: Any) -> Arguments:
    domain = "nonnegative" if as_flag(arguments["positive"], "positive") else "reals"
    return _fitted(arguments, lam=number(arguments, "alpha"), domain=domain, **ours)


def _to_weighted_lasso(problem: Any) -> Arguments:
    factor = 1.0 if problem.penalty_factor is None else problem.penalty_factor
    return _to_lasso(problem) | {"weights": factor * np.ones(problem.lam.size)}


def _to_sortedl1(problem: Any) -> Arguments:
    scaling = slope_scaling(problem)
    return {
        "lam": problem.lam.copy(),
        "alpha": 1.0,
        "fit_intercept": problem.data.intercept,
        "centering": "mean" if scaling == "sd" else "none",
        "scaling": scaling,
    }


_ALPHA = {"alpha": 1.0, "fit_intercept": True}
_LASSO = Convention(
    ("lasso", "slope"),
    (),
    {**_ALPHA, "positive": False},
    _to_lasso,
    lambda a, data: _from_lasso(a),
    ("domain",),
)

PYTHON_PEERS = {
    "sklearn.Lasso": _LASSO,
    "skglm.Lasso": _LASSO,
    "skglm.WeightedLasso": Convention(
        ("lasso", "slope"),
        (),
        {**_LASSO.defaults, "weights": None},
        _to_weighted_lasso,
        lambda a, data: _from_lasso(a, penalty_factor=a["weights"]),
        ("penalty_factor", "domain"),
    ),
    "skglm.SqrtLasso": Convention(
        ("sqrt_lasso", "sqrt_slope"),
        (),
        _ALPHA,
        lambda p: {"alpha": root(p.data, 2) * single(p.lam, "lam"), **_intercept(p)},
        lambda a, data: _fitted(a, lam=number(a, "alpha") / root(data, 2)),
    ),
    "skglm.Huber": Convention(
        ("huber_lasso",),
        ("delta", "alpha"),
        {"fit_intercept": True},
        lambda p: {
            "delta": root(p.data) * single(p.mu, "mu"),
            "alpha": single(p.lam, "lam"),
            **_intercept(p),
        },
        lambda a, data: _fitted(a, lam=number(a, "alpha"), mu=number(a, "delta") / root(data)),
    ),
    "sortedl1.Slope": Convention(
        ("slope", "lasso"),
        ("lam",),
        {**_ALPHA, "centering": "none", "scaling": "none"},
        _to_sortedl1,
        lambda a, data: slope_arguments(
            a["alpha"], a["lam"], a["fit_intercept"], a["centering"] != "none", a["scaling"]
        ),
    ),
}
