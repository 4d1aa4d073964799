"""Random problems for every builder, in the regimes where solvers go wrong."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

import robustslope as rs

PENALISED = ("lasso", "slope", "sqrt_lasso", "sqrt_slope", "huber_lasso", "robust_sqrt_slope")
SELECTORS = ("dantzig", "mu_selector", "pure_mu_selector")
REALISTIC = ("dummies", "genotypes", "polynomials", "splines", "spectra", "text")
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
    "fill value",
    "large mean",
    "huge coefficient",
    *REALISTIC,
)
MEDIUM_EVERY, LARGE_EVERY = 25, 200  # seeds
LARGE_SHAPES = ((2000, 5000), (500, 5000), (2000, 300), (1000, 1000))


def draw(seed: int) -> tuple[str, Any, float]:
    """A regime, a problem in it, and the unit of its y. Most are small; a few are 2,000 x 5,000."""
    rng = np.random.default_rng(seed)
    builder, regime = str(rng.choice(PENALISED + SELECTORS)), str(rng.choice(REGIMES))
    is_small = seed % MEDIUM_EVERY != 0
    if is_small:
        n, p = _small_shape(regime, builder, rng)
        level = 10 ** (rng.uniform(-6, -2) if regime == "low level" else rng.uniform(-1.5, 0.2))
    else:
        builder = "mu_selector" if builder == "pure_mu_selector" else builder
        regime = str(rng.choice([*REALISTIC, "ordinary", "outliers", "fill value", "large mean"]))
        n, p = rng.integers(100, 400), rng.integers(20, 1000)
        if seed % LARGE_EVERY == 0:
            n, p = LARGE_SHAPES[seed // LARGE_EVERY % len(LARGE_SHAPES)]
        level = rng.uniform(0.7, 1.5) * ((2 * np.log(p) / n) ** 0.5 if builder in SELECTORS else 1)
    X, y, x_unit, y_unit = _data(regime, n, p, rng)
    options: dict[str, Any] = {
        "intercept": regime == "offsets" or (regime != "large mean" and bool(rng.random() < 0.4)),
        "standardize": bool(rng.random() < 0.3),
    }
    x_unit = 1.0 if options["standardize"] else x_unit
    if builder in SELECTORS:
        options |= _selector_options(builder, regime, level, x_unit, y_unit, rng)
    else:
        options |= _weights(builder, regime, X.shape, level * x_unit, y_unit, rng)
        options |= _penalised_options(X.shape, rng)
    return regime, getattr(rs, builder)(X, y, **options), y_unit


def _small_shape(regime: str, builder: str, rng: np.random.Generator) -> tuple[int, int]:
    n, p = rng.integers(3, 60), rng.integers(2, 120 if rng.random() < 0.5 else 10)
    if builder == "pure_mu_selector":  # on tall data a combinatorial problem, so keep that small
        p = p + n if rng.random() < 0.7 else min(p, 5)
    return [(1, p), (n, 1), (1, 1)][rng.integers(3)] if regime == "one row or column" else (n, p)


def _realistic(regime: str, n: int, p: int, rng: np.random.Generator) -> Any:
    if regime == "dummies":  # every level of each factor, so the columns are dependent
        edges = np.unique([0, *rng.integers(p, size=p // 6), p])
        X = np.zeros((n, p))
        for first, count in zip(edges, np.diff(edges), strict=False):
            X[np.arange(n), first + rng.choice(count, n, p=rng.dirichlet(np.ones(count)))] = 1
        return X
    if regime == "genotypes":  # neighbours are often inherited together
        source = np.maximum.accumulate(np.where(rng.random((2, n, p)) < 0.2, np.arange(p), 0), 2)
        alleles = np.take_along_axis(rng.random((2, n, p), dtype=np.float32), source, 2)
        return (alleles < rng.uniform(0.02, 0.5, p)).sum(axis=0).astype(float)
    if regime == "polynomials":  # raw powers of a year, an age or a share
        low, high = [(1950, 2021), (18, 90), (0, 1)][rng.integers(3)]
        X, degree = rng.normal(size=(n, p)), min(p, rng.integers(2, 6))
        x = np.round(rng.uniform(low, high, n), 0 if high > 1 else 3)
        X[:, :degree] = x[:, None] ** np.arange(1, degree + 1)
        return X
    if regime == "splines":  # one cubic basis of 20 functions at most for each variable
        size = max(min(p, 20), 4)
        knots = np.pad(np.linspace(0, 1, size - 2), 3, "edge")
        bases = [BSpline.design_matrix(rng.random(n), knots, 3) for _ in range(-(-p // size))]
        return sparse.hstack(bases).toarray()[:, :p]
    if regime == "spectra":
        peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((8, 1))) / 0.1) ** 2))
        return 1 + rng.lognormal(size=(n, 8)) @ peaks + 1e-3 * rng.normal(size=(n, p))
    counts = rng.poisson(3 / np.arange(1, p + 1) ** 0.8, (n, p))  # words, by Zipf's law
    return sparse.csr_array(np.log1p(counts))


def _columns(regime: str, n: int, p: int, rng: np.random.Generator) -> Any:
    if regime in REALISTIC:
        return _realistic(regime, n, p, rng)
    X = rng.normal(size=(n, p))
    if regime == "correlated":
        X = rng.choice([0, 10]) + rng.normal(size=(n, 1)) + X * 10 ** rng.uniform(-4, 0)
    if regime == "ties":
        X = rng.integers(-1, 2, size=(n, p)).astype(float)
    if regime == "sparse":
        X = sparse.csr_array(X * (rng.random((n, p)) < 0.1))
    if regime == "degenerate columns":
        for j in rng.integers(p, size=4):
            first, second = X[:, rng.integers(p, size=2)].T
            wobble = 0.1 + np.spacing(0.1) * rng.integers(-1, 2, size=n)
            X[:, j] = [first, -first, first + second, 1.0, 0.0, wobble][rng.integers(6)]
    return X


def _data(regime: str, n: int, p: int, rng: np.random.Generator) -> tuple[Any, Any, float, float]:
    X, coef = _columns(regime, n, p, rng), np.zeros(p)
    coef[rng.integers(p, size=3)] = rng.choice([-2, -1, 1, 2, 3], size=3)
    if regime == "polynomials":
        coef /= np.maximum(X.std(axis=0), 1)
    if regime == "huge coefficient":
        coef[rng.integers(p, size=rng.integers(1, 3))] = 10 ** rng.uniform(4, 14)
    noise = rng.choice([0, 0, 1e-12, 1e-7]) if regime == "noiseless" else 0.5
    y = X @ coef + noise * rng.normal(size=n)
    x_unit = y_unit = 1.0
    if regime == "polynomials":
        y += np.sin(3 * (X[:, 0] - X[:, 0].mean()) / (X[:, 0].std() or 1))
    if regime == "ties" or (regime in REALISTIC and rng.random() < 0.25):
        y = np.round(y)
    if regime in REALISTIC and rng.random() < 0.2:  # mostly zero
        y = np.maximum(y - np.quantile(y, 0.75), 0)
    if regime == "outliers":
        rows = rng.integers(n, size=1 + int(n * rng.uniform(0, 0.3 if n < 100 else 0.1)))
        sizes = rng.uniform(1, 2, rows.size) if rng.random() < 0.5 else 1.0
        y[rows] += 10 ** rng.uniform(3, 15) * sizes * rng.choice([-1, 1], rows.size)
    if regime == "fill value":  # in all the rows of one site, which has a dummy column
        X[:, 0] = np.arange(n) < rng.integers(1, n // 5 + 2)
        y[X[:, 0] == 1] = rng.choice([10 ** rng.uniform(5, 15), -1e15, 1e20, 9.97e36])
    if regime == "large mean":
        X[:, 0] = 1
        y += 10 ** rng.uniform(4, 15)
    if regime == "units":
        x_unit, y_unit = 10 ** rng.uniform(-9, 9, size=2)
    if regime == "column scales":
        X *= 10.0 ** rng.choice([-4, 0, 6], size=p)
        y[0] = 1e9 if rng.random() < 0.3 else y[0]
    if regime == "offsets":
        X += 10 ** rng.uniform(0, 10, size=p)
        y += 10 ** rng.uniform(0, 10)
    return X * x_unit, y * y_unit, x_unit, y_unit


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
    mu = rs.weights.sorted_shift_weights(n, rng.choice([2, 4, np.inf]))
    mu *= rng.uniform(0.3 if n < 100 else 1, 1.5)
    if regime == "ties":
        lam, mu = np.ceil(lam * 5) / 5, np.ceil(mu * 10) / 10
    if regime == "zero weights":
        lam[rng.choice([0, rng.integers(p)]) :] = 0
        mu[rng.choice([0, rng.integers(n), n, n]) :] = 0
    if regime == "splines" and n < 100 and rng.random() < 0.5:
        lam[rng.integers(1, p) :] = 0
    weights = {"lam": level * unit * (lam if "slope" in builder else lam[0])}
    if builder in ("huber_lasso", "robust_sqrt_slope"):
        weights["mu"] = unit * (mu if rng.random() < 0.6 or n >= 100 else mu[n // 2])
    return weights


def _penalised_options(shape: tuple[int, int], rng: np.random.Generator) -> dict[str, Any]:
    (n, p), options = shape, dict[str, Any]()
    if rng.random() < 0.25:
        weights = rng.integers(4, size=n) if rng.random() < 0.5 else rng.lognormal(size=n)
        options["sample_weight"] = weights if weights.any() else weights + 1
    if rng.random() < 0.25:
        factor = np.ones(p) if rng.random() < 0.5 else rng.lognormal(sigma=0.5, size=p)
        factor[rng.integers(p, size=rng.integers(4))] = 0
        options["penalty_factor"] = factor if factor.any() else factor + 1
    if rng.random() < 0.2:
        options["domain"] = "nonnegative"
    return options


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
