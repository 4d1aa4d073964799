"""scikit-learn regressors, thin over `fit`, the penalised builders and the MU selector.

Needs the `sklearn` extra. As is usual in scikit-learn, and unlike the builders, they fit an
intercept by default.
"""

import inspect
import warnings
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from robustslope import fitting
from robustslope.arrays import Floats
from robustslope.fitting import labels
from robustslope.fitting.subsets import FEWEST_ROWS
from robustslope.inputs import as_flag
from robustslope.problems import penalised_builders as builders
from robustslope.solving.solve import fastest

__all__ = [
    "HuberLasso",
    "Lasso",
    "MUSelector",
    "RobustRegressor",
    "RobustSqrtSlope",
    "Slope",
    "SqrtLasso",
    "SqrtSlope",
]


class _Linear(RegressorMixin, BaseEstimator, ABC):
    """Keeps scikit-learn's rules on shapes and names. The entries go unconverted to our checks."""

    _fewest_rows = 1
    _allow_nan = False

    @abstractmethod
    def _predict(self, X: Any) -> Floats: ...

    def predict(self, X: Any) -> Floats:
        """intercept_ + X coef_."""
        check_is_fitted(self)
        self._require_table(X, 1)
        validate_data(self, X, reset=False, skip_check_array=True)
        return self._predict(X)

    def _start_fit(self, X: Any, y: Any) -> None:
        as_flag(self.fit_intercept, "fit_intercept")
        self._require_table(X, self._fewest_rows)
        validate_data(self, X, y, skip_check_array=True)
        if getattr(y, "shape", ())[1:] == (1,):
            column_or_1d(np.empty(y.shape), warn=True)

    def _finish_fit(self, coef: Floats, intercept: float) -> Self:
        self.coef_, self.intercept_ = coef.copy(), intercept
        return self

    def _require_table(self, X: Any, rows: int) -> None:
        """Let scikit-learn word the refusal of what is plainly no table of real numbers."""
        shape = getattr(X, "shape", ())
        is_typed = (
            hasattr(X, "columns") or getattr(getattr(X, "dtype", None), "kind", "O") in "biuf"
        )
        if not (len(shape) == 2 and shape[0] >= rows and shape[1] > 0 and is_typed):
            options = {"accept_sparse": True, "ensure_all_finite": False, "input_name": "X"}
            check_array(X, dtype=float, ensure_min_samples=rows, estimator=self, **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._allow_nan
        return tags


class RobustRegressor(_Linear):
    """`robustslope.fit`: robust sparse regression with nothing to tune.

    Attributes:
        outliers_: The positions of the outlying training rows.
        scale_: The noise scale.
        fit_: The whole `Fit`, with its certified stages.
    """

    _fewest_rows = FEWEST_ROWS

    def __init__(self, *, fit_intercept: bool = True, max_rounds: int = 10) -> None:
        self.fit_intercept = fit_intercept
        self.max_rounds = max_rounds

    def fit(self, X: Any, y: Any) -> Self:
        """Set `coef_` and `intercept_`."""
        self._start_fit(X, y)
        self.fit_ = fitting.fit(X, y, intercept=self.fit_intercept, max_rounds=self.max_rounds)
        self.outliers_, self.scale_ = self.fit_.outliers, self.fit_.scale
        if not self.fit_.settled:
            warnings.warn(" ".join(self.fit_.notes), ConvergenceWarning, stacklevel=2)
        return self._finish_fit(self.fit_.coef, self.fit_.intercept)

    def _predict(self, X: Any) -> Floats:
        return self.fit_.predict(X)


class _Penalised(_Linear):
    """Hands its parameters to a builder, and keeps the certified solution as `solution_`."""

    @staticmethod
    @abstractmethod
    def _builder(*data: Any, **parameters: Any) -> Any:
        """The function that states the problem."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Set `coef_` and `intercept_`. Only the proportions of `sample_weight` matter."""
        self._start_fit(X, y)
        arguments = {name: getattr(self, name) for name in _parameter_names(type(self))}
        arguments["intercept"] = arguments.pop("fit_intercept")
        positive = as_flag(arguments.pop("positive"), "positive")
        arguments["domain"] = "nonnegative" if positive else "reals"
        self.solution_ = fastest(self._builder(X, y, sample_weight=sample_weight, **arguments))
        if self.solution_.overwhelmed:
            warnings.warn(" ".join(self.solution_.notes), stacklevel=2)
        return self._finish_fit(self.solution_.coef, self.solution_.intercept)

    def _predict(self, X: Any) -> Floats:
        return labels.predict(X, self.coef_, self.intercept_, self.solution_.problem.data.names)


@cache
def _parameter_names(estimator: type) -> tuple[str, ...]:
    """`get_params` reads the signature at each call, which shows in a fit of a millisecond."""
    return tuple(inspect.signature(estimator).parameters)


class Slope(_Penalised):
    """`robustslope.slope`: minimise |r|^2 / (2n) + J_lam(b)."""

    _builder = staticmethod(builders.slope)

    def __init__(
        self,
        lam: Any = 0.1,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        positive: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.penalty_factor = penalty_factor


class Lasso(Slope):
    """`robustslope.lasso`: minimise |r|^2 / (2n) + lam |b|_1. `lam` is scikit-learn's `alpha`."""

    _builder = staticmethod(builders.lasso)


class SqrtSlope(_Penalised):
    """`robustslope.sqrt_slope`: minimise |r| / sqrt(2n) + J_lam(b)."""

    _builder = staticmethod(builders.sqrt_slope)

    def __init__(
        self,
        lam: Any = None,
        *,
        fit_intercept: bool = True,
        standardize: bool | None = None,
        positive: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.penalty_factor = penalty_factor


class SqrtLasso(SqrtSlope):
    """`robustslope.sqrt_lasso`: minimise |r| / sqrt(2n) + lam |b|_1."""

    _builder = staticmethod(builders.sqrt_lasso)


class HuberLasso(_Penalised):
    """`robustslope.huber_lasso`: the mean Huber loss, with its knee at sqrt(n) mu, + J_lam(b)."""

    _builder = staticmethod(builders.huber_lasso)

    def __init__(
        self,
        lam: Any = 0.1,
        mu: Any = 0.1,
        *,
        fit_intercept: bool = True,
        standardize: bool = False,
        positive: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.penalty_factor = penalty_factor


class RobustSqrtSlope(_Penalised):
    """`robustslope.robust_sqrt_slope`: |r| / sqrt(2n) + J_lam(b) + J_mu(shift / sqrt(n))."""

    _builder = staticmethod(builders.robust_sqrt_slope)

    def __init__(
        self,
        lam: Any = None,
        mu: Any = None,
        *,
        tau: float = np.inf,
        confidence: float | None = None,
        fit_intercept: bool = True,
        standardize: bool | None = None,
        positive: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.tau = tau
        self.confidence = confidence
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.positive = positive
        self.penalty_factor = penalty_factor


class MUSelector(_Linear):
    """`robustslope.fitting.select`: the MU selector, with levels left as None chosen from the data.

    X may have NaN. In `predict` a missing entry counts as its column's training mean, or as zero
    without an intercept. With `refit`, `coef_` is least squares on the columns that stand out.

    Attributes:
        delta_: The level used.
        eps_: Likewise.
        selection_: The whole `Selection`, with its certified solution and its path.
    """

    _fewest_rows = FEWEST_ROWS
    _allow_nan = True

    def __init__(
        self,
        delta: float | None = None,
        eps: float | None = None,
        *,
        domain: Any = "reals",
        compensation: Any = None,
        refit: bool = False,
        fit_intercept: bool = True,
        standardize: bool = True,
    ) -> None:
        self.delta = delta
        self.eps = eps
        self.domain = domain
        self.compensation = compensation
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    def fit(self, X: Any, y: Any) -> Self:
        """Set `coef_` and `intercept_`."""
        self._start_fit(X, y)
        parameters = self.get_params(deep=False)
        refit = as_flag(parameters.pop("refit"), "refit")
        intercept = parameters.pop("fit_intercept")
        self.selection_ = found = fitting.select(X, y, intercept=intercept, **parameters)
        self.delta_, self.eps_ = found.delta, found.eps
        if refit:
            return self._finish_fit(found.refit, found.refit_intercept)
        return self._finish_fit(found.coef, found.intercept)

    def _predict(self, X: Any) -> Floats:
        from robustslope.inputs import as_matrix
        from robustslope.problems.design import dense

        data = self.selection_.solution.problem.data
        matrix = as_matrix(X, allow_nan=True)
        if np.isnan(matrix.sum()):
            X = np.where(np.isnan(dense(matrix)), data.mean, dense(matrix))
        return labels.predict(X, self.coef_, self.intercept_, data.names)
