"""The members of the selector family."""

from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.errors import require_memory
from robustslope.inputs import as_floats, as_number, as_vector, require_same_order
from robustslope.problems.data import Data
from robustslope.problems.domains import as_domain
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.selector_maps import Correlations, ResidualMap, Residuals

BYTES_PER_LINE = 400  # per row and per column of Z, in the vectors of a solve


def dantzig(
    Z: Any,
    y: Any,
    eps: float,
    domain: Any = "reals",
    *,
    intercept: bool = False,
    standardize: bool = False,
) -> SelectorProblem:
    """The Dantzig selector: minimise |b|_1 subject to |Z'(y - Z b) / n|_inf <= eps.

    The arguments are those of `mu_selector`, of which this is the case delta = 0.
    """
    data = _data(Z, y, intercept, standardize)
    return _selector("dantzig", data, 0, eps, domain)


def mu_selector(
    Z: Any,
    y: Any,
    delta: float,
    eps: float,
    domain: Any = "reals",
    *,
    intercept: bool = False,
    standardize: bool = False,
) -> SelectorProblem:
    """The matrix uncertainty selector of Rosenbaum and Tsybakov, their equation (7).

    Minimise |b|_1 over the domain, subject to
    |Z'(y - Z b) / n|_inf <= (1 + delta) delta |b|_1 + eps.

    Args:
        Z: The observed n x p matrix, dense or sparse.
        y: The response.
        delta: The bound on the error in each entry of Z.
        eps: The bound on |Z' noise / n|_inf.
        domain: "reals", "nonnegative", "simplex", or a function from the cvxpy variable to a
            list of convex constraints. It constrains the coefficients in your units.
        intercept: Fit an unpenalised intercept, by centring y and the columns of Z.
        standardize: State the norm and the bound on columns of unit root mean square.
    """
    data = _data(Z, y, intercept, standardize)
    return _selector("mu_selector", data, delta, eps, domain)


def pure_mu_selector(
    Z: Any,
    y: Any,
    delta: float,
    domain: Any = "reals",
    *,
    intercept: bool = False,
    standardize: bool = False,
) -> SelectorProblem:
    """The matrix uncertainty selector for a response without noise, equation (4).

    Minimise |b|_1 over the domain, subject to |y - Z b|_inf <= delta |b|_1.

    The arguments are those of `mu_selector`. An intercept is a free variable inside the sup norm.
    """
    data = _data(Z, y, intercept, standardize)
    return _selector("pure_mu_selector", data, delta, 0, domain)


def compensated_selector(
    Z: Any,
    y: Any,
    delta: float,
    eps: float,
    compensation: Any,
    domain: Any = "reals",
    *,
    intercept: bool = False,
    standardize: bool = False,
) -> SelectorProblem:
    """`mu_selector` with the bias that noise in Z adds to the diagonal of Z'Z / n removed.

    Minimise |b|_1 over the domain, subject to
    |Z'(y - Z b) / n + D b|_inf <= (1 + delta) delta |b|_1 + eps, where D = diag(compensation).

    `compensation` is the variance of the error in each column of Z, in the units of Z: one number
    or one per column. The other arguments are those of `mu_selector`.
    """
    data = _data(Z, y, intercept, standardize)
    require_same_order(compensation, "compensation", data.names, "Z.columns")
    variances = _as_variances(compensation, data.shape[1])
    return _selector("compensated_selector", data, delta, eps, domain, variances)


def require_room(Z: Any) -> None:
    """Refuse a sparse matrix whose sides alone, however few its entries, would exhaust memory."""
    if sparse.issparse(Z):
        require_memory(
            f"A selector on a matrix of shape {Z.shape}",
            BYTES_PER_LINE * sum(map(int, Z.shape)),
            "Drop the rows and columns that are empty.",
        )


def _data(Z: Any, y: Any, intercept: bool, standardize: bool) -> Data:
    require_room(Z)
    return Data.of(Z, y, intercept=intercept, standardize=standardize, name="Z")


def _selector(
    name: str, data: Data, delta: Any, eps: Any, domain: Any, compensation: Floats | None = None
) -> SelectorProblem:
    p, response = data.shape[1], data.centred_y
    residual_map: ResidualMap
    if name == "pure_mu_selector":
        residual_map = Residuals(data.design, response)
    else:
        diagonal = np.zeros(p) if compensation is None else compensation / data.scale**2
        residual_map = Correlations(data.design, response, diagonal, np.zeros(p))
    return SelectorProblem(
        name=name,
        data=data,
        delta=as_number(delta, "delta"),
        eps=as_number(eps, "eps"),
        domain=domain,
        compensation=compensation,
        stated_region=as_domain(domain, p),
        map=residual_map,
    )


def _as_variances(value: Any, p: int) -> Floats:
    array = as_floats(value, "compensation")
    array = np.full(p, array) if array.ndim == 0 else array
    variances = as_vector(array, "compensation", p, "column of Z, or a single number")
    if (negative := variances < 0).any():
        position = int(negative.argmax())
        raise ValueError(
            f"compensation[{position}] is {variances[position]:g}; pass variances, which are "
            "non-negative."
        )
    return variances
