"""The data and parameters of each kind of reference case.

Entries of X and y are small multiples of powers of two, drawn from the one stream that Python
promises to keep. Sums and products of them are exact, so no platform or BLAS changes a bit.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import hadamard

from robustslope.arrays import Floats
from robustslope.problems.polyhedron import Polyhedron
from robustslope.problems.registry import BUILDERS
from robustslope.validation.statements import Arguments

ALL = tuple(BUILDERS)
SORTED = ("slope", "sqrt_slope", "robust_sqrt_slope")
ROBUST = ("huber_lasso", "robust_sqrt_slope")
SELECTORS = tuple(name for name in ALL if "domain" in BUILDERS[name].arguments)
PENALISED = tuple(name for name in ALL if name not in SELECTORS)
UNCERTAIN = ("mu_selector", "pure_mu_selector")


class Recipe(NamedTuple):
    """What a kind of case is meant to catch, for which builders, and how to make it."""

    purpose: str
    builders: tuple[str, ...]
    arguments: Callable[[str], Arguments]


RECIPES: dict[str, Recipe] = {}


def _recipe(builders: tuple[str, ...], purpose: str) -> Callable[[Any], Any]:
    def register(function: Callable[[str], Arguments]) -> Callable[[str], Arguments]:
        RECIPES[function.__name__.replace("_", "-")] = Recipe(purpose, builders, function)
        return function

    return register


def _draw(label: str, *shape: int) -> Floats:
    """Bell-shaped multiples of 1/16 with a variance near one."""
    stream = random.Random(label)
    dice = [int(33 * stream.random()) - 16 for _ in range(3 * int(np.prod(shape)))]
    return np.reshape(dice, (*shape, 3)).sum(axis=-1) / 16


def _decreasing(first: float, size: int) -> Floats:
    """Evenly spaced weights, from `first` to about a half of it."""
    return first * np.arange(2 * size, size, -1) / (2 * size)


def _regression(
    builder: str, X: Floats, truth: tuple[float, ...] = (3, -2, 1), noise: float = 0.5
) -> Arguments:
    """A response for X, and moderate parameters. The robust builders get two outliers."""
    n, p = X.shape
    y = X[:, : len(truth)] @ np.array(truth, dtype=float) + noise * _draw("noise", n)
    if builder in ROBUST:
        y[:2] += (12, -9)
    level = 0.25 if builder in ("lasso", "slope") else 0.15
    values = {
        "lam": _decreasing(level, p) if builder in SORTED else level,
        "mu": _decreasing(1.2 / np.sqrt(n), n) if builder in SORTED else 0.125,
        "delta": 0.25 if builder == "pure_mu_selector" else 0.03125,
        "eps": 0.125,
        "compensation": 0.0625,
        "domain": "reals",
    }
    return {"X": X, "y": y} | {name: values[name] for name in BUILDERS[builder].arguments}


def _changed(arguments: Arguments, **changes: Any) -> Arguments:
    """Those of the changes that this builder has an argument for."""
    return arguments | {name: value for name, value in changes.items() if name in arguments}


@_recipe(ALL, "A wrong constant in the objective, or weights in the wrong order.")
def easy(builder: str) -> Arguments:
    return _regression(builder, _draw("X", 30, 8))


@_recipe(ALL, "Screening rules and working sets that drop a column for good, with p > n.")
def wide(builder: str) -> Arguments:
    return _regression(builder, _draw("X", 30, 60))


@_recipe(ALL, "Stopping too early: columns with correlation 0.98 make progress slow.")
def correlated(builder: str) -> Arguments:
    X = _draw("common", 30, 1) + _draw("X", 30, 8) / 8
    arguments = _regression(builder, X, (6, -5, 4, -3), noise=0.125)
    levels = {name: arguments[name] / 16 for name in ("lam", "eps", "delta") if name in arguments}
    return _changed(arguments, **levels, compensation=2.0**-8)


@_recipe(SORTED, "A prox that does not pool, or coordinate descent that cannot move a cluster.")
def tied(builder: str) -> Arguments:
    X = _draw("X", 30, 10)
    X[:, 1:4] = X[:, [0]] + X[:, 1:4] / 4
    X[:, 5:7] = -X[:, [4]] + X[:, 5:7] / 4
    return _regression(builder, X, (2, 2, 2, 2, 1, -1, -1))


@_recipe(("slope",), "A prox whose pooling does not look back, or ignores the sizes of its blocks.")
def steep_weights(builder: str) -> Arguments:
    # With orthogonal columns the solution is one prox, and X'y / n - lam starts (2, 1, 6).
    X, lam = hadamard(16)[:, 1:7], [8, 8, 2.5, 1, 1, 1]
    return {"X": X, "y": X @ [10, -9, 8.5, 2, 0.5, 0] + _draw("noise", 16) / 8, "lam": lam}


@_recipe(
    SORTED[:2], "A prox that clips at zero before it pools: a cluster spans a drop of the weights."
)
def pool_then_clip(builder: str) -> Arguments:
    # The second entry alone would be cut to zero, but the third pulls it up.
    X, level = hadamard(16)[:, 1:5], 1 if builder == "slope" else 3 / 32
    arguments = _regression(builder, X, (12, 4, -3.75, 0), noise=0.125)
    return arguments | {"lam": level * np.array([6, 5, 0.5, 0.5])}


@_recipe(ALL, "A loop that misses the first or the last column: every one is needed.")
def every_column(builder: str) -> Arguments:
    return _regression(builder, _draw("X", 30, 6), (3, -2, 2.5, -3.5, 1.5, -4))


@_recipe(ALL, "Shapes that collapse when there is one column.")
def one_column(builder: str) -> Arguments:
    return _regression(builder, _draw("X", 30, 1), (-3,), noise=0.25)


@_recipe(PENALISED, "Screening by correlation with y: a needed column has none until others join.")
def hidden_column(builder: str) -> Arguments:
    X = _draw("X", 60, 40)
    X[:, 0] = X[:, -1] + X[:, 0] / 2
    arguments = _regression(builder, X, (6, *[0] * 38, -6))
    return arguments | {"lam": arguments["lam"] / 2}


@_recipe(
    tuple(name for name in ALL if name != "pure_mu_selector"),
    "Working sets that stop growing, and screening with no last check, at 100 x 300.",
)
def medium(builder: str) -> Arguments:
    draws, truth = _draw("X", 100, 301), np.zeros(300)
    truth[::-13] = np.arange(-23, 25, 2) / 8
    truth[-2::-26] = -truth[::-26] / 2
    arguments = _regression(builder, draws[:, 1:] + draws[:, :-1] / 2, tuple(truth), noise=2)
    return _changed(arguments, delta=2.0**-10, eps=0.5)


@_recipe(
    PENALISED, "Tests that compare coefficients: a near-copy leaves two of them ill-determined."
)
def near_copy(builder: str) -> Arguments:
    X = _draw("X", 30, 8)
    X[:, -1] = X[:, 0] + X[:, -1] / 2**30
    return _regression(builder, X)


@_recipe(ALL, "Dividing by a residual of zero, or a stopping rule relative to a zero objective.")
def zero_residual(builder: str) -> Arguments:
    if builder in ("lasso", "slope", "huber_lasso"):
        X = _draw("X", 30, 8)
        return _changed(_regression(builder, X), y=X[:, :3] @ [3.0, -2.0, 1.0], lam=0.0)
    arguments = _regression(builder, _draw("X", 12, 24))
    lam = arguments.get("lam", 0) / 8
    return _changed(arguments, lam=lam, eps=0.0, delta=0.0, compensation=0.0)


@_recipe(ROBUST, "A stopping rule relative to an objective that outliers of 1e12 dominate.")
def huge_outliers(builder: str) -> Arguments:
    arguments = easy(builder)
    arguments["y"][:2] = (2.0**40, -(2.0**30))
    return arguments


@_recipe(ALL, "One step size or tolerance for columns whose scales run from 1e-2 to 1e4.")
def badly_scaled(builder: str) -> Arguments:
    arguments = easy(builder)
    arguments["X"] = arguments["X"] * np.ldexp(1.0, [-7, 0, 13, 0, 7, -7, 13, 0])
    levels = {name: arguments[name] / 128 for name in ("lam", "eps") if name in arguments}
    delta = 2.0**-8 if builder == "pure_mu_selector" else 2.0**-20
    return _changed(arguments, **levels, delta=delta, compensation=2.0**-20)


@_recipe(ALL, "Absolute tolerances: this is the easy case with y in units of 1e-9.")
def tiny_units(builder: str) -> Arguments:
    arguments = easy(builder)
    in_units_of_y = ("y",) if "sqrt" in builder else ("y", "lam", "mu", "eps")
    return arguments | {k: arguments[k] / 2**30 for k in in_units_of_y if k in arguments}


@_recipe(ALL, "Singular systems, and tests that compare coefficients: a column is repeated.")
def non_unique(builder: str) -> Arguments:
    X = _draw("X", 30, 8)
    X[:, -1] = X[:, 0]
    arguments = _changed(_regression(builder, X), compensation=0.0)
    if builder in SORTED:  # distinct weights would tie the two copies
        arguments["lam"][1:3] = arguments["lam"][0]
    return arguments


@_recipe(ALL, "An intercept that is penalised, or found by centring where that is wrong.")
def intercept(builder: str) -> Arguments:
    arguments = _regression(builder, _draw("X", 30, 8) + np.arange(8) % 3)
    return arguments | {"y": arguments["y"] + 10, "intercept": True}


@_recipe(ALL, "Scales with n - 1 for n, or coefficients left on the standardised scale.")
def standardised(builder: str) -> Arguments:
    arguments = intercept(builder)
    X = arguments["X"] * np.ldexp(1.0, np.arange(8) - 3)
    return _changed(arguments, X=X, compensation=2.0**-10) | {"standardize": True}


@_recipe(PENALISED, "Dividing by the scale of a constant column, whose coefficient is zero.")
def constant_column(builder: str) -> Arguments:
    arguments = standardised(builder)
    arguments["X"][:, 4] = 1
    return arguments


@_recipe(PENALISED, "Row weights left out of a mean, a scale or the shifts. One of them is zero.")
def row_weights(builder: str) -> Arguments:
    arguments = every_column(builder)
    arguments["y"][-1] = 1000
    weights = np.append(np.arange(29) % 4 + 0.25, 0)
    return arguments | {"sample_weight": weights}


@_recipe(PENALISED, "Row weights that the column means and scales ignore.")
def weighted_scales(builder: str) -> Arguments:
    return standardised(builder) | {"sample_weight": np.arange(30) % 4 + 0.25}


@_recipe(PENALISED, "Factors applied by rank and not by column, or dividing by one that is zero.")
def column_factors(builder: str) -> Arguments:
    return every_column(builder) | {"penalty_factor": np.array([0.25, 2, 1, 0, 4, 0.5])}


@_recipe(PENALISED, "Bounds that are ignored, or applied by clipping afterwards.")
def box(builder: str) -> Arguments:
    bounds = Polyhedron(np.vstack([np.eye(8), -np.eye(8)]), np.repeat([2.0, 1.0], 8))
    return easy(builder) | {"domain": bounds}


@_recipe(ALL, "Sparse code that centres wrongly or divides by the norm of an empty column.")
def sparse_matrix(builder: str) -> Arguments:
    X = 2 * _draw("X", 30, 12) * (_draw("mask", 30, 12) > 0.5)
    X[:, -1] = 0
    return _regression(builder, X) | {"X": sparse.csc_array(X), "intercept": True}


@_recipe(
    tuple(name for name in ALL if name != "pure_mu_selector"),
    "Code that fails when no coefficient is active: the solution is zero.",
)
def all_zero(builder: str) -> Arguments:
    arguments = easy(builder)
    return _changed(arguments, lam=32 * arguments.get("lam", 0), eps=8.0)


@_recipe(ALL, "A sign constraint that is ignored, or applied by clipping afterwards.")
def nonnegative(builder: str) -> Arguments:
    arguments = _regression(builder, _draw("X", 30, 8), (3, -0.5, 1))
    arguments = _changed(arguments, eps=0.375, delta=2 * arguments.get("delta", 0))
    return arguments | {"domain": "nonnegative"}


@_recipe(SELECTORS, "A point off the simplex. Every feasible point on it is optimal.")
def simplex(builder: str) -> Arguments:
    arguments = _regression(builder, _draw("X", 30, 8), (0.5, 0.25, 0.25), noise=0.0625)
    return arguments | {"domain": "simplex"}


@_recipe(UNCERTAIN, "The usual linear program, whose bound t on |b|_1 is slack here.")
def non_convex(builder: str) -> Arguments:
    if builder == "pure_mu_selector":
        return {"X": [[4], [1]], "y": [6, -2], "delta": 2}
    interval = Polyhedron(np.array([[1.0], [-1.0]]), np.array([4.0, 0.5]))
    return {"X": [[1]], "y": [-3], "delta": 1, "eps": 0, "domain": interval}


@_recipe(
    UNCERTAIN, "A search over signs that assumes a convex set: b and -b are optimal, 0 is not."
)
def non_convex_pair(builder: str) -> Arguments:
    if builder == "pure_mu_selector":
        return {"X": [[1], [1]], "y": [1, -1], "delta": 2}
    diagonal = Polyhedron(np.array([[1.0, -1.0], [-1.0, 1.0]]), np.zeros(2))
    return {"X": [[1, 1], [1, -1]], "y": [0, 2], "delta": 1, "eps": 0, "domain": diagonal}


@_recipe(
    UNCERTAIN, "Returning a point although none is feasible, as the usual linear program does."
)
def infeasible(builder: str) -> Arguments:
    return non_convex_pair(builder) | {"delta": 0.25}
