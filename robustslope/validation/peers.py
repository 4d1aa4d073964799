"""How each estimator of another package maps to a builder and back."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from robustslope.inputs import as_choice, as_floats, as_number
from robustslope.problems.data import Data
from robustslope.problems.problem import Problem
from robustslope.problems.registry import delta_for_growth

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Convention:
    """One estimator of another package.

    Attributes:
        builders: The builders whose problems it can state; `from_peer` uses the first.
        required: Its arguments that have no default.
        defaults: Its other arguments that change the problem, with its defaults.
        theirs: From a problem to its arguments.
        ours: From its arguments and the data to the builder's arguments.
    """

    builders: tuple[str, ...]
    required: tuple[str, ...]
    defaults: Arguments
    theirs: Callable[[Any], Arguments]
    ours: Callable[[Arguments, Data], Arguments]


def _one(weights: Any, name: str) -> float:
    if weights[0] != weights[-1]:
        raise ValueError(f"it has one value of {name}, not a decreasing sequence.")
    return float(weights[0])


def _number(arguments: Arguments, name: str) -> float:
    return as_number(arguments[name], name)


def _unscaled(problem: Problem) -> Arguments:
    if problem.data.standardize:
        raise ValueError("it does not standardise; divide the columns by problem.data.scale.")
    return {"fit_intercept": problem.data.intercept}


def _fitted(arguments: Arguments, **ours: Any) -> Arguments:
    return {"intercept": arguments["fit_intercept"], "standardize": False, **ours}


def _always_standardised(problem: Any) -> None:
    if not (problem.data.intercept and problem.data.standardize):
        raise ValueError("it always centres and scales; pass intercept=True and standardize=True.")
    if getattr(problem, "domain", "reals") != "reals":
        raise ValueError("it has no domain but the reals.")


def _standardised(**ours: Any) -> Arguments:
    return {"intercept": True, "standardize": True, **ours}


def _bessel(data: Data) -> float:
    """R's standard deviation over the root mean square."""
    if data.y.size < 2:
        raise ValueError("R's standard deviation needs at least two rows.")
    return sqrt(data.y.size / (data.y.size - 1))


def _root(data: Data, multiple: int = 1) -> float:
    return sqrt(multiple * data.y.size)


def _slope_scaling(problem: Problem) -> str:
    if problem.data.standardize and not problem.data.intercept:
        raise ValueError("it scales about the mean, which standardize does only with an intercept.")
    return "sd" if problem.data.standardize else "none"


def _slope(alpha: Any, weights: Any, intercept: bool, is_centred: bool, scaling: Any) -> Arguments:
    standardize = as_choice(scaling, "scaling", ("none", "sd")) == "sd"
    if not intercept and (is_centred or standardize):
        raise ValueError("Without an intercept, no builder centres or scales about the mean.")
    lam = as_number(alpha, "alpha") * as_floats(weights, "the weights")
    return {"lam": lam, "intercept": intercept, "standardize": standardize}


def _to_sortedl1(problem: Any) -> Arguments:
    scaling = _slope_scaling(problem)
    return {
        "lam": problem.lam.copy(),
        "alpha": 1.0,
        "fit_intercept": problem.data.intercept,
        "centering": "mean" if scaling == "sd" else "none",
        "scaling": scaling,
    }


def _to_r_slope(problem: Any) -> Arguments:
    scale = _slope_scaling(problem)
    return {
        "lambda": problem.lam.copy(),
        "alpha": 1.0,
        "intercept": problem.data.intercept,
        "center": scale == "sd",
        "scale": scale,
    }


def _to_flare(problem: Any) -> Arguments:
    _always_standardised(problem)
    level = problem.eps if problem.name == "dantzig" else sqrt(2) * _one(problem.lam, "lam")
    method = {"method": "dantzig"} if problem.name == "dantzig" else {"method": "lq", "q": 2}
    return {"lambda": level / _bessel(problem.data), **method}


def _from_flare(arguments: Arguments, data: Data) -> Arguments:
    if (arguments["method"], arguments["q"]) != ("lq", 2):
        raise ValueError(
            'Only method = "lq" with q = 2 is a sqrt_lasso; see "flare::slim(dantzig)".'
        )
    return _standardised(lam=_number(arguments, "lambda") * _bessel(data) / sqrt(2))


def _from_flare_dantzig(arguments: Arguments, data: Data) -> Arguments:
    as_choice(arguments["method"], "method", ["dantzig"])
    return _standardised(eps=_number(arguments, "lambda") * _bessel(data))


def _to_hqreg(problem: Any) -> Arguments:
    gamma = _root(problem.data) * _one(problem.mu, "mu")
    if gamma == 0:
        raise ValueError("it divides by gamma, so mu must be positive.")
    return {"gamma": gamma, "lambda": _one(problem.lam, "lam") / gamma}


def _to_standardised_hqreg(problem: Any) -> Arguments:
    _always_standardised(problem)
    return _to_hqreg(problem)


def _from_hqreg(arguments: Arguments, data: Data) -> Arguments:
    gamma = _number(arguments, "gamma")
    return {"lam": gamma * _number(arguments, "lambda"), "mu": gamma / _root(data)}


def _to_hdme(problem: Any) -> Arguments:
    _always_standardised(problem)
    k = _bessel(problem.data)
    delta = problem.growth / k**2
    level = problem.eps / k - delta * abs(float(np.mean(problem.y)))
    if level < 0:
        raise ValueError("its bound includes delta |mean(y)|, which exceeds eps; centre y first.")
    return {"lambda": level, "delta": delta}


def _from_hdme(arguments: Arguments, data: Data) -> Arguments:
    k, delta = _bessel(data), _number(arguments, "delta")
    eps = k * (_number(arguments, "lambda") + delta * abs(float(np.mean(data.y))))
    return _standardised(delta=delta_for_growth(k**2 * delta), eps=eps)


_ALPHA = {"alpha": 1.0, "fit_intercept": True}
_LASSO = Convention(
    ("lasso", "slope"),
    (),
    _ALPHA,
    lambda p: {"alpha": _one(p.lam, "lam"), **_unscaled(p)},
    lambda a, data: _fitted(a, lam=_number(a, "alpha")),
)

PEERS = {
    "sklearn.Lasso": _LASSO,
    "skglm.Lasso": _LASSO,
    "skglm.SqrtLasso": Convention(
        ("sqrt_lasso", "sqrt_slope"),
        (),
        _ALPHA,
        lambda p: {"alpha": _root(p.data, 2) * _one(p.lam, "lam"), **_unscaled(p)},
        lambda a, data: _fitted(a, lam=_number(a, "alpha") / _root(data, 2)),
    ),
    "skglm.Huber": Convention(
        ("huber_lasso",),
        ("delta", "alpha"),
        {"fit_intercept": True},
        lambda p: {
            "delta": _root(p.data) * _one(p.mu, "mu"),
            "alpha": _one(p.lam, "lam"),
            **_unscaled(p),
        },
        lambda a, data: _fitted(a, lam=_number(a, "alpha"), mu=_number(a, "delta") / _root(data)),
    ),
    "sortedl1.Slope": Convention(
        ("slope", "lasso"),
        ("lam",),
        {**_ALPHA, "centering": "none", "scaling": "none"},
        _to_sortedl1,
        lambda a, data: _slope(
            a["alpha"], a["lam"], a["fit_intercept"], a["centering"] != "none", a["scaling"]
        ),
    ),
    "SLOPE::SLOPE": Convention(
        ("slope", "lasso"),
        ("lambda", "alpha"),
        {"intercept": True, "center": True, "scale": "sd"},
        _to_r_slope,
        lambda a, data: _slope(
            a["alpha"], a["lambda"], a["intercept"], a["center"] not in (False, "none"), a["scale"]
        ),
    ),
    "flare::slim": Convention(
        ("sqrt_lasso", "sqrt_slope"), ("lambda",), {"method": "lq", "q": 2}, _to_flare, _from_flare
    ),
    "flare::slim(dantzig)": Convention(
        ("dantzig",), ("lambda",), {"method": "dantzig"}, _to_flare, _from_flare_dantzig
    ),
    "hqreg::hqreg": Convention(
        ("huber_lasso",),
        ("gamma", "lambda"),
        {},
        _to_standardised_hqreg,
        lambda a, data: _standardised(**_from_hqreg(a, data)),
    ),
    "hqreg::hqreg_raw": Convention(
        ("huber_lasso",),
        ("gamma", "lambda"),
        {"intercept": True},
        lambda p: {**_to_hqreg(p), "intercept": _unscaled(p)["fit_intercept"]},
        lambda a, data: {**_from_hqreg(a, data), "intercept": a["intercept"]},
    ),
    "hdme::mus": Convention(
        ("mu_selector", "dantzig"), ("lambda", "delta"), {}, _to_hdme, _from_hdme
    ),
}
