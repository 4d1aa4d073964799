"""The penalised estimators. A builder checks its input and solves nothing.

In every formula r = y - intercept - X b - shift, and J_w(v) = sum_i w_i |v|_(i) is the sorted-l1
norm. `lam` and `mu` are a number or a non-increasing sequence, which goes by rank and not by
column, also in the two Lassos. `intercept` adds an unpenalised constant.
`standardize` penalises each coefficient times its column's root mean square (about the mean, with
an intercept); by default it is on exactly when `lam` is left out. Results are in the user's units.
"""

from typing import Any

import numpy as np

from robustslope import weights
from robustslope.arrays import Floats
from robustslope.inputs import as_weights
from robustslope.problems.data import Data
from robustslope.problems.losses import Squared, SquareRoot
from robustslope.problems.penalised import PenalisedProblem


def lasso(
    X: Any, y: Any, lam: Any, *, intercept: bool = False, standardize: bool = False
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + lam |b|_1."""
    data = Data.of(X, y, intercept=intercept, standardize=standardize)
    return _penalised("lasso", data, Squared, lam)


def slope(
    X: Any, y: Any, lam: Any, *, intercept: bool = False, standardize: bool = False
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + J_lam(b)."""
    data = Data.of(X, y, intercept=intercept, standardize=standardize)
    return _penalised("slope", data, Squared, lam)


def sqrt_lasso(
    X: Any, y: Any, lam: Any = None, *, intercept: bool = False, standardize: bool | None = None
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + lam |b|_1.

    By default `lam` is the largest of `weights.coefficient_weights`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize)
    lam = weights.coefficient_weights(*data.shape)[0] if lam is None else lam
    return _penalised("sqrt_lasso", data, SquareRoot, lam)


def sqrt_slope(
    X: Any, y: Any, lam: Any = None, *, intercept: bool = False, standardize: bool | None = None
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + J_lam(b).

    By default `lam` is `weights.coefficient_weights`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize)
    lam = weights.coefficient_weights(*data.shape) if lam is None else lam
    return _penalised("sqrt_slope", data, SquareRoot, lam)


def huber_lasso(
    X: Any, y: Any, lam: Any, mu: Any, *, intercept: bool = False, standardize: bool = False
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + J_lam(b) + J_mu(shift / sqrt(n)).

    For a single `mu` this is the mean Huber loss, with its knee at sqrt(n) mu, plus the penalty.
    """
    data = Data.of(X, y, intercept=intercept, standardize=standardize)
    return _penalised("huber_lasso", data, Squared, lam, _row_weights(mu, data))


def robust_sqrt_slope(
    X: Any,
    y: Any,
    lam: Any = None,
    mu: Any = None,
    *,
    tau: float = np.inf,
    confidence: float | None = None,
    intercept: bool = False,
    standardize: bool | None = None,
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + J_lam(b) + J_mu(shift / sqrt(n)): the paper's equation (2.3).

    By default `lam` is `weights.coefficient_weights` and `mu` is `weights.sorted_shift_weights`
    for noise with `tau` moments. A `confidence` level selects `weights.fixed_shift_weights`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize)
    n, p = data.shape
    lam = weights.coefficient_weights(n, p) if lam is None else lam
    if mu is None and confidence is None:
        mu = weights.sorted_shift_weights(n, tau)
    elif mu is None and confidence is not None:
        mu = weights.fixed_shift_weights(n, tau, confidence)
    elif not np.array_equal(tau, np.inf) or confidence is not None:
        raise ValueError(
            "tau and confidence only choose the default mu; pass them or mu, not both."
        )
    return _penalised("robust_sqrt_slope", data, SquareRoot, lam, _row_weights(mu, data))


def _data_for_default_weights(
    X: Any, y: Any, lam: Any, intercept: bool, standardize: bool | None
) -> Data:
    standardize = lam is None if standardize is None else standardize
    return Data.of(X, y, intercept=intercept, standardize=standardize)


def _row_weights(mu: Any, data: Data) -> Floats:
    return as_weights(mu, "mu", data.shape[0], "row of X")


def _penalised(
    name: str, data: Data, loss: type[Squared | SquareRoot], lam: Any, mu: Floats | None = None
) -> PenalisedProblem:
    n, p = data.shape
    return PenalisedProblem(name, data, loss(n), as_weights(lam, "lam", p, "column of X"), mu)
