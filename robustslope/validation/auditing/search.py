"""Random problems, from a handful of round numbers to sizes at which screening matters."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.registry import BUILDERS
from robustslope.validation.recipes import ROBUST, SORTED
from robustslope.validation.statements import Arguments

# The least and most rows, and columns. Small problems are many, since they shrink best.
SHAPES = [(3, 7, 2, 4), (12, 40, 4, 11), (5, 10, 2, 5), (20, 50, 6, 16), (10, 25, 26, 50)] * 2
SHAPES[-1] = (50, 90, 60, 200)
CHANCE = 0.25  # of each option


def random_data(rng: np.random.Generator, number: int, outliers: bool = False) -> Arguments:
    """X and y, with one decimal."""
    few_rows, many_rows, few_columns, many_columns = SHAPES[number % len(SHAPES)]
    n, p = int(rng.integers(few_rows, many_rows)), int(rng.integers(few_columns, many_columns))
    X, correlation = rng.standard_normal((n, p)), rng.choice([0, 0.3, 0.7])
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    X = np.round(X * rng.choice([1, 1, 2, 4], p if rng.random() < 0.3 else 1), 1) + 0.0
    X[0] += np.ptp(X, axis=0) == 0
    truth, used = np.zeros(p), rng.permutation(p)[: rng.integers(2, max(min(p, n // 3), 2) + 1)]
    truth[used] = rng.choice([-1, 1], used.size) * rng.choice([1, 2, 2, 2, 3, 5], used.size)
    y = X @ truth + rng.standard_normal(n)
    if outliers:
        y[rng.permutation(n)[: n // 8 + 1]] += rng.choice([-15, 10, 25], n // 8 + 1)
    return {"X": X, "y": np.round(y, 1) + 0.0}


def random_arguments(
    rng: np.random.Generator, number: int, builder: str, options: Collection[str]
) -> Arguments:
    """A problem for the builder, with some of the options."""
    arguments = random_data(rng, number, builder in ROBUST)
    (n, p), takes = arguments["X"].shape, BUILDERS[builder].attributes
    chosen = {name for name in sorted(options) if rng.random() < CHANCE}
    arguments |= {name: name in chosen for name in ("intercept", "standardize")}
    X, y = arguments["X"], arguments["y"] - arguments["intercept"] * arguments["y"].mean()
    unit = np.sqrt((X**2).mean(axis=0)) if "standardize" in chosen else 1
    level = np.abs(y @ X / unit).max() / n
    if "sqrt" in builder:
        level /= np.sqrt(2 * y @ y / n) or 1
    level *= 10 ** rng.uniform(-0.6 if "sqrt" in builder and 2 * p > n else -2, -0.1)
    knee = rng.uniform(1, 1.6) if builder in SORTED else rng.uniform(0.7, 3)
    values = {
        "lam": _round(level * _shape(rng, p) if builder in SORTED else level),
        "mu": _round(knee / n**0.5 * (np.linspace(1, 0.7, n) if builder in SORTED else 1)),
        "eps": _round(level),
        "delta": rng.choice([0.2, 0.5] if builder == "pure_mu_selector" else [0.005, 0.02, 0.05]),
        "compensation": 0.02,
    }
    arguments |= {name: values[name] for name in takes if name in values}
    if "intercept" in chosen:
        arguments |= {"X": np.round(X + rng.integers(-1, 3, p), 1)}
        arguments["y"] = np.round(arguments["y"] + rng.integers(-9, 20), 1)
    if "sparse" in chosen:
        arguments["X"] = sparse.csc_array(arguments["X"])
    if "sample_weight" in chosen and "sample_weight" in takes:
        arguments["sample_weight"] = rng.choice([0.5, 1, 2, 4], n)
    if "penalty_factor" in chosen and "penalty_factor" in takes:
        arguments["penalty_factor"] = rng.choice([0.5, 1, 2], p)
        arguments["penalty_factor"][rng.integers(p)] = rng.choice([0, 3])
    if "nonnegative" in chosen:
        arguments["domain"] = "nonnegative"
    elif "domain" in chosen and p < n:
        arguments["domain"] = Polyhedron(np.vstack([np.eye(p), -np.eye(p)]), np.repeat([4.0, 2], p))
    return arguments


def _shape(rng: np.random.Generator, size: int) -> Floats:
    """Decreasing weights that start at 1: gentle, steep, stepped or irregular."""
    rank = np.arange(size)
    shapes = [
        np.linspace(1, 0.5, size),
        0.1 + 0.9 / (1 + rank),
        np.where(rank < rng.integers(1, min(size, 6)), 1, 0.25),
        np.append(1, -np.sort(-rng.uniform(0.1, 1, size - 1))),
    ]
    return shapes[rng.integers(len(shapes))]


def _round(values: Floats | float) -> Floats | float:
    """Three significant digits of the largest."""
    return np.round(values, 2 - int(np.floor(np.log10(np.max(values) or 1))))
