"""The conventions of the R packages glmnet, SLOPE, flare, hqreg and hdme."""

from math import sqrt
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.inputs import as_choice, as_flag, as_floats, as_vector
from robustslope.problems.data import Data, as_multipliers
from robustslope.problems.design import dense
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.registry import delta_for_growth
from robustslope.validation.peers.convention import (
    Arguments,
    Convention,
    given,
    number,
    require_unscaled,
    root,
    single,
    slope_arguments,
    slope_scaling,
)

HQREG_CONSTANT = 1e-6  # hqreg drops a column whose spread is at most this


def _always_standardised(problem: Any) -> None:
    if not (problem.data.intercept and problem.data.standardize):
        raise ValueError("it always centres and scales; pass intercept=True and standardize=True.")


def _standardised(**ours: Any) -> Arguments:
    return {"intercept": True, "standardize": True, **ours}


def _bessel(data: Data) -> float:
    """R's standard deviation over the root mean square."""
    if data.y.size < 2:
        raise ValueError("R's standard deviation needs at least two rows.")
    return sqrt(data.y.size / (data.y.size - 1))


def _require_no_dropped_column(data: Data, intercept: bool, is_dropped: Any) -> None:
    """Dropping is harmless only for a column of zeros, or a constant one beside an intercept."""
    largest = dense(data.X.max(axis=0)).ravel()
    ranges = largest - dense(data.X.min(axis=0)).ravel()
    matters = is_dropped(ranges) & ((ranges > 0) | ((largest != 0) & (not intercept)))
    if matters.any():
        raise ValueError(
            f"it drops column {matters.argmax()}, which it takes for constant; use an intercept "
            "in its place, or change its units."
        )


def _deviations(data: Data, weights: Any) -> Floats:
    """The standard deviation of each column, dividing by n."""
    return Data.of(data.X, data.y, intercept=True, standardize=True, sample_weight=weights).scale


def _to_glmnet(problem: Any) -> Arguments:
    data, factor = problem.data, problem.penalty_factor
    if data.shape[1] < 2:
        raise ValueError("it needs at least two columns.")
    _require_no_dropped_column(data, data.intercept, lambda ranges: ranges == 0)
    if data.standardize and not data.intercept:
        factor = data.scale * (1 if factor is None else factor)
    return given(
        {
            "lambda": single(problem.lam, "lam") * (1 if factor is None else float(factor.mean())),
            "intercept": data.intercept,
            "standardize": data.standardize and data.intercept,
            "weights": problem.sample_weight,
            "penalty.factor": factor,
            **({} if problem.region.is_reals else _limits(problem)),
        }
    )


def _limits(problem: Any) -> Arguments:
    box = Polyhedron.of(problem.region)
    if box is None or (np.diff(box.G.indptr) != 1).any() or (box.h < 0).any():
        raise ValueError("its only domains are bounds on single coefficients that allow zero.")
    reach = np.full((2, problem.lam.size), np.inf)
    np.minimum.at(reach, ((box.G.data > 0).astype(int), box.G.indices), box.h / np.abs(box.G.data))
    return {"lower.limits": 0 - reach[0], "upper.limits": reach[1]}


def _box(arguments: Arguments, p: int) -> Polyhedron | str:
    reach = []
    for name, sign in (("lower.limits", -1), ("upper.limits", 1)):
        limits = sign * as_floats(arguments[name], name).ravel()
        if limits.size not in (1, p) or not (limits >= 0).all():
            raise ValueError(f"{name} must be one number or one per column, and allow zero.")
        reach.append(np.broadcast_to(limits, p))
    h, identity = np.concatenate(reach) + 0.0, sparse.eye_array(p)
    G = sparse.csr_array(sparse.vstack([-identity, identity]))
    return Polyhedron(G[h < np.inf], h[h < np.inf]) if (h < np.inf).any() else "reals"


def _from_glmnet(arguments: Arguments, data: Data) -> Arguments:
    if number(arguments, "alpha") != 1:
        raise ValueError("only alpha = 1 is a lasso.")
    intercept, standardize = (as_flag(arguments[k], k) for k in ("intercept", "standardize"))
    _require_no_dropped_column(data, intercept, lambda ranges: ranges == 0)
    p, factor, weights = data.shape[1], arguments["penalty.factor"], arguments["weights"]
    if factor is not None:
        factor = as_multipliers(factor, "penalty.factor", data.names, p, "column")
        factor = factor / factor.mean()
    if standardize and not intercept:  # it scales about the mean even where it does not centre
        factor = _deviations(data, weights) * (1 if factor is None else factor)
    return {
        "lam": number(arguments, "lambda"),
        "intercept": intercept,
        "standardize": standardize and intercept,
        "sample_weight": weights,
        "penalty_factor": factor,
        "domain": _box(arguments, p),
    }


def _to_r_slope(problem: Any) -> Arguments:
    scale = slope_scaling(problem)
    return {
        "lambda": problem.lam.copy(),
        "alpha": 1.0,
        "intercept": problem.data.intercept,
        "center": scale == "sd",
        "scale": scale,
    }


def _to_flare(problem: Any) -> Arguments:
    _always_standardised(problem)
    level = problem.eps if problem.name == "dantzig" else sqrt(2) * single(problem.lam, "lam")
    method = {"method": "dantzig"} if problem.name == "dantzig" else {"method": "lq", "q": 2}
    return {"lambda": level / _bessel(problem.data), **method}


def _from_flare(arguments: Arguments, data: Data) -> Arguments:
    if (arguments["method"], arguments["q"]) != ("lq", 2):
        raise ValueError(
            'Only method = "lq" with q = 2 is a sqrt_lasso; see "flare::slim(dantzig)".'
        )
    return _standardised(lam=number(arguments, "lambda") * _bessel(data) / sqrt(2))


def _from_flare_dantzig(arguments: Arguments, data: Data) -> Arguments:
    as_choice(arguments["method"], "method", ["dantzig"])
    return _standardised(eps=number(arguments, "lambda") * _bessel(data))


def _require_hqreg_keeps_columns(data: Data, intercept: bool, standardize: bool) -> None:
    def is_dropped(ranges: Floats) -> Any:
        return (_deviations(data, None) if standardize else ranges) <= HQREG_CONSTANT

    _require_no_dropped_column(data, intercept, is_dropped)


def _to_hqreg(problem: Any) -> Arguments:
    data, gamma = problem.data, root(problem.data) * single(problem.mu, "mu")
    if gamma == 0:
        raise ValueError("it divides by gamma, so mu must be positive.")
    _require_hqreg_keeps_columns(data, data.intercept, data.standardize)
    levels = np.array([2, 1]) * single(problem.lam, "lam") / gamma  # it fails on a single level
    return given({"gamma": gamma, "lambda": levels, "penalty.factor": problem.penalty_factor})


def _to_standardised_hqreg(problem: Any) -> Arguments:
    _always_standardised(problem)
    return _to_hqreg(problem)


def _to_raw_hqreg(problem: Any) -> Arguments:
    require_unscaled(problem)
    return {**_to_hqreg(problem), "intercept": problem.data.intercept}


def _from_hqreg(arguments: Arguments, data: Data, intercept: bool, standardize: bool) -> Arguments:
    _require_hqreg_keeps_columns(data, as_flag(intercept, "intercept"), standardize)
    gamma, levels = number(arguments, "gamma"), arguments["lambda"]
    return {
        "lam": gamma * as_vector(levels, "lambda", np.size(levels) or 1, "level")[-1],
        "mu": gamma / root(data),
        "intercept": intercept,
        "standardize": standardize,
        "penalty_factor": arguments["penalty.factor"],
    }


def _to_hdme(problem: Any) -> Arguments:
    _always_standardised(problem)
    k = _bessel(problem.data)
    delta = problem.growth / k**2
    level = problem.eps / k - delta * abs(float(np.mean(problem.y)))
    if level < 0:
        raise ValueError("its bound includes delta |mean(y)|, which exceeds eps; centre y first.")
    return {"lambda": level, "delta": delta}


def _from_hdme(arguments: Arguments, data: Data) -> Arguments:
    k, delta = _bessel(data), number(arguments, "delta")
    eps = k * (number(arguments, "lambda") + delta * abs(float(np.mean(data.y))))
    return _standardised(delta=delta_for_growth(k**2 * delta), eps=eps)


R_PEERS = {
    "glmnet::glmnet": Convention(
        ("lasso", "slope"),
        ("lambda",),
        {
            "alpha": 1,
            "intercept": True,
            "standardize": True,
            "weights": None,
            "penalty.factor": None,
            "lower.limits": -np.inf,
            "upper.limits": np.inf,
        },
        _to_glmnet,
        _from_glmnet,
        ("sample_weight", "penalty_factor", "domain"),
    ),
    "SLOPE::SLOPE": Convention(
        ("slope", "lasso"),
        ("lambda", "alpha"),
        {"intercept": True, "center": True, "scale": "sd"},
        _to_r_slope,
        lambda a, data: slope_arguments(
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
        {"penalty.factor": None},
        _to_standardised_hqreg,
        lambda a, data: _from_hqreg(a, data, True, True),
        ("penalty_factor",),
    ),
    "hqreg::hqreg_raw": Convention(
        ("huber_lasso",),
        ("gamma", "lambda"),
        {"intercept": True, "penalty.factor": None},
        _to_raw_hqreg,
        lambda a, data: _from_hqreg(a, data, a["intercept"], False),
        ("penalty_factor",),
    ),
    "hdme::mus": Convention(
        ("mu_selector", "dantzig"), ("lambda", "delta"), {}, _to_hdme, _from_hdme
    ),
}
