"""The penalised estimators. A builder checks its input and solves nothing.

In every formula r = y - intercept - X b - shift, and J_w(v) = sum_i w_i |v|_(i) is the sorted-l1
norm. `lam` and `mu` are a number or a non-increasing sequence, which goes by rank and not by
column. Results are in the user's units. Every builder takes these options:

- `intercept` adds an unpenalised constant.
- `standardize` penalises each coefficient times its column's root mean square (about the mean,
  with an intercept). By default it is on exactly when `lam` is left out.
- `sample_weight` is one w >= 0 per row, rescaled to mean 1. |r|^2 becomes the sum of w r^2, the
  shifts are penalised as w * shift, and means and scales are weighted.
- `penalty_factor` is one f >= 0 per column, which multiplies its coefficient in the penalty, on
  top of any standardising. A column with f = 0 is unpenalised.
- `domain` is "reals", "nonnegative", "simplex", or a function from the cvxpy variable of the
  coefficients to a list of constraints.
"""

from typing import Any

import numpy as np

from robustslope import weights
from robustslope.arrays import Floats
from robustslope.inputs import as_floats, as_tau, as_weights
from robustslope.problems.data import Data, as_multipliers
from robustslope.problems.losses import Squared, SquareRoot
from robustslope.problems.penalised import PenalisedProblem


def lasso(
    X: Any,
    y: Any,
    lam: Any,
    *,
    intercept: bool = False,
    standardize: bool = False,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + lam |b|_1."""
    data = Data.of(X, y, intercept=intercept, standardize=standardize, sample_weight=sample_weight)
    _require_equal(lam, "lasso", "slope")
    return _penalised("lasso", data, Squared, lam, None, penalty_factor, domain)


def slope(
    X: Any,
    y: Any,
    lam: Any,
    *,
    intercept: bool = False,
    standardize: bool = False,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + J_lam(b)."""
    data = Data.of(X, y, intercept=intercept, standardize=standardize, sample_weight=sample_weight)
    return _penalised("slope", data, Squared, lam, None, penalty_factor, domain)


def sqrt_lasso(
    X: Any,
    y: Any,
    lam: Any = None,
    *,
    intercept: bool = False,
    standardize: bool | None = None,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + lam |b|_1.

    By default `lam` is the largest of `weights.coefficient_weights`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize, sample_weight)
    lam = _default_lam(data)[0] if lam is None else lam
    _require_equal(lam, "sqrt_lasso", "sqrt_slope")
    return _penalised("sqrt_lasso", data, SquareRoot, lam, None, penalty_factor, domain)


def sqrt_slope(
    X: Any,
    y: Any,
    lam: Any = None,
    *,
    intercept: bool = False,
    standardize: bool | None = None,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + J_lam(b).

    By default `lam` is `weights.coefficient_weights`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize, sample_weight)
    lam = _default_lam(data) if lam is None else lam
    return _penalised("sqrt_slope", data, SquareRoot, lam, None, penalty_factor, domain)


def huber_lasso(
    X: Any,
    y: Any,
    lam: Any,
    mu: Any,
    *,
    intercept: bool = False,
    standardize: bool = False,
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r|^2 / (2n) + J_lam(b) + J_mu(shift / sqrt(n)).

    For a single `mu` this is the mean Huber loss, with its knee at sqrt(n) mu, plus the penalty.
    """
    data = Data.of(X, y, intercept=intercept, standardize=standardize, sample_weight=sample_weight)
    mu = as_weights(mu, "mu", data.shape[0], "row of X")
    return _penalised("huber_lasso", data, Squared, lam, mu, penalty_factor, domain)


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
    sample_weight: Any = None,
    penalty_factor: Any = None,
    domain: Any = "reals",
) -> PenalisedProblem:
    """Minimise |r| / sqrt(2n) + J_lam(b) + J_mu(shift / sqrt(n)): the paper's equation (2.3).

    By default `lam` is `weights.coefficient_weights` and `mu` is `weights.sorted_shift_weights`
    for noise with `tau` moments. A `confidence` level selects `weights.fixed_shift_weights`,
    and needs a finite `tau`.
    """
    data = _data_for_default_weights(X, y, lam, intercept, standardize, sample_weight)
    lam = _default_lam(data) if lam is None else lam
    if mu is None:
        mu = _default_mu(data, tau, confidence)
    elif not np.array_equal(tau, np.inf) or confidence is not None:
        raise ValueError(
            "tau and confidence only choose the default mu; pass them or mu, not both."
        )
    mu = as_weights(mu, "mu", data.shape[0], "row of X")
    return _penalised("robust_sqrt_slope", data, SquareRoot, lam, mu, penalty_factor, domain)


def _data_for_default_weights(
    X: Any, y: Any, lam: Any, intercept: bool, standardize: bool | None, sample_weight: Any
) -> Data:
    standardize = lam is None if standardize is None else standardize
    return Data.of(X, y, intercept=intercept, standardize=standardize, sample_weight=sample_weight)


def _default_lam(data: Data) -> Floats:
    return weights.coefficient_weights(data.y[data.counted].size, data.shape[1])


def _default_mu(data: Data, tau: float, confidence: float | None) -> Floats:
    """Weights that give the same answer as if the rows of weight zero were not there."""
    counted, n = data.y[data.counted].size, data.y.size
    if confidence is None:
        mu = weights.sorted_shift_weights(counted, tau)
    else:
        mu = weights.fixed_shift_weights(counted, tau, confidence)
        if as_tau(tau) == np.inf:
            raise ValueError(
                "confidence has no effect at tau = inf, the default. Pass a finite tau as well, "
                "or mu=weights.fixed_shift_weights(n, np.inf, confidence) for equal weights."
            )
    return mu if counted == n else np.pad(mu, (0, n - counted), "edge") * (counted / n) ** 0.5


def _require_equal(lam: Any, name: str, ranked: str) -> None:
    values = as_floats(lam, "lam")
    if values.size > 1 and values.min() < values.max():
        raise ValueError(
            f"lam has unequal entries, but {name} takes one number. For one weight per column, "
            f"pass them as penalty_factor, with lam=1. For weights that go by rank, use {ranked}."
        )


def _penalised(
    name: str,
    data: Data,
    loss: type[Squared | SquareRoot],
    lam: Any,
    mu: Floats | None,
    penalty_factor: Any,
    domain: Any,
) -> PenalisedProblem:
    n, p = data.shape
    lam = as_weights(lam, "lam", p, "column of X")
    if penalty_factor is not None:
        penalty_factor = as_multipliers(penalty_factor, "penalty_factor", data.names, p, "column")
    return PenalisedProblem(name, data, loss(n), lam, mu, penalty_factor, domain=domain)
