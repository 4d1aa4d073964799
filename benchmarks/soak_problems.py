"""Random problems for every builder, in the regimes where solvers go wrong."""

from typing import Any

import numpy as np
from scipy import sparse

import robustslope as rs

PENALISED = ("lasso", "slope", "sqrt_lasso", "sqrt_slope", "huber_lasso", "robust_sqrt_slope")
SELECTORS = ("dantzig", "mu_selector", "pure_mu_selector")
REGIMES = (
    "ordinary",
    "correlated",
    "outliers",
    "noiseless",
    "low level",
    "zero weights",
    "units",
    "column scales",
    "offsets",
    "degenerate columns",
    "one row or column",
    "ties",
    "sparse",
)


def draw(seed: int) -> tuple[str, Any]:
    """A regime and a problem in it."""
    rng = np.random.default_rng(seed)
    builders = PENALISED + SELECTORS
    builder, regime = builders[seed % len(builders)], REGIMES[seed % len(REGIMES)]
    X, y, x_unit, y_unit = _data(regime, rng, wide=builder == "pure_mu_selector")
    level = 10 ** (rng.uniform(-6, -2) if regime == "low level" else rng.uniform(-1.5, 0.2))
    options: dict[str, Any] = {
        "intercept": regime == "offsets" or bool(rng.random() < 0.4),
        "standardize": bool(rng.random() < 0.3),
    }
    x_unit = 1.0 if options["standardize"] else x_unit
    if builder in SELECTORS:
        options |= _selector_options(builder, regime, level, x_unit, y_unit, rng)
    else:
        options |= _weights(builder, regime, X.shape, level * x_unit, y_unit, rng)
    return regime, getattr(rs, builder)(X, y, **options)


def _data(regime: str, rng: np.random.Generator, wide: bool) -> tuple[Any, Any, float, float]:
    n, p = rng.integers(3, 60), rng.integers(2, 120 if rng.random() < 0.6 else 10)
    if wide:  # on tall data the pure selector is a combinatorial problem, so keep that small
        p = p + n if rng.random() < 0.7 else min(p, 5)
    if regime == "one row or column":
        n, p = [(1, p), (n, 1), (1, 1)][rng.integers(3)]
    X = rng.normal(size=(n, p))
    if regime == "correlated":
        X = rng.choice([0, 10]) + rng.normal(size=(n, 1)) + X * 10 ** rng.uniform(-4, 0)
    if regime == "ties":
        X = rng.integers(-1, 2, size=(n, p)).astype(float)
    if regime == "sparse":
        X *= rng.random((n, p)) < 0.1
    if regime == "degenerate columns":
        for j in rng.integers(p, size=4):
            first, second = X[:, rng.integers(p, size=2)].T
            wobble = 0.1 + np.spacing(0.1) * rng.integers(-1, 2, size=n)
            X[:, j] = [first, -first, first + second, 1.0, 0.0, wobble][rng.integers(6)]
    coef = np.zeros(p)
    coef[rng.integers(p, size=3)] = rng.choice([-2, -1, 1, 2, 3], size=3)
    noise = rng.choice([0, 0, 1e-12, 1e-7]) if regime == "noiseless" else 0.5
    y = X @ coef + noise * rng.normal(size=n)
    x_unit = y_unit = 1.0
    if regime == "ties":
        y = np.round(y)
    if regime == "outliers":
        rows = rng.integers(n, size=1 + int(n * rng.uniform(0, 0.3)))
        sizes = rng.uniform(1, 2, rows.size) if rng.random() < 0.5 else 1.0
        y[rows] += 10 ** rng.uniform(3, 15) * sizes * rng.choice([-1, 1], rows.size)
    if regime == "units":
        x_unit, y_unit = 10 ** rng.uniform(-9, 9, size=2)
    if regime == "column scales":
        X *= 10.0 ** rng.choice([-4, 0, 6], size=p)
        y[0] = 1e9 if rng.random() < 0.3 else y[0]
    if regime == "offsets":
        X += 10 ** rng.uniform(0, 10, size=p)
        y += 10 ** rng.uniform(0, 10)
    return sparse.csr_array(X) if regime == "sparse" else X * x_unit, y * y_unit, x_unit, y_unit


def _weights(
    builder: str,
    regime: str,
    shape: tuple[int, int],
    level: float,
    y_unit: float,
    rng: np.random.Generator,
) -> dict[str, Any]:
    n, p = shape
    unit = 1.0 if "sqrt" in builder else y_unit
    lam = rs.weights.coefficient_weights(n, p, 1.0)
    mu = rs.weights.sorted_shift_weights(n, rng.choice([2, 4, np.inf])) * rng.uniform(0.3, 1.5)
    if regime == "ties":
        lam, mu = np.ceil(lam * 5) / 5, np.ceil(mu * 10) / 10
    if regime == "zero weights":
        lam[rng.choice([0, rng.integers(p)]) :] = 0
        mu[rng.choice([0, rng.integers(n), n, n]) :] = 0
    weights = {"lam": level * unit * (lam if "slope" in builder else lam[0])}
    if builder in ("huber_lasso", "robust_sqrt_slope"):
        weights["mu"] = unit * (mu if rng.random() < 0.6 else mu[n // 2])
    return weights


def _selector_options(
    builder: str, regime: str, level: float, x_unit: float, y_unit: float, rng: np.random.Generator
) -> dict[str, Any]:
    options: dict[str, Any] = {"domain": "reals" if rng.random() < 0.75 else "nonnegative"}
    if builder == "pure_mu_selector":
        options["delta"] = 0.0 if regime == "zero weights" else level * x_unit
        return options
    options["eps"] = 0.0 if regime in ("zero weights", "noiseless") else level * x_unit * y_unit
    if builder == "mu_selector":
        options["delta"] = rng.choice([0, 0.05, 0.3]) * min(x_unit, x_unit**2)
    return options
