"""scikit-learn regressors, thin over `fit`, the penalised builders and the MU selector.

Needs the `sklearn` extra. As is usual in scikit-learn, and unlike the builders, they fit an
intercept by default.
"""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from robustslope import fitting
from robustslope.arrays import Floats
from robustslope.fitting.subsets import FEWEST_ROWS
from robustslope.inputs import as_flag, require_same_index
from robustslope.problems import penalised_builders as builders
from robustslope.solving.solve import solve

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
    """Validates as scikit-learn does, and predicts from `coef_` and `intercept_`."""

    _fewest_rows = 1
    _allow_nan = False

    @abstractmethod
    def _estimate(self, X: Any, y: Floats) -> tuple[Floats, float]:
        """The coefficients and the intercept. Also sets the estimator's own attributes."""

    def fit(self, X: Any, y: Any) -> Self:
        """Set `coef_` and `intercept_`."""
        require_same_index(X, y)
        as_flag(self.fit_intercept, "fit_intercept")
        X, y = self._validate(X, y=y, y_numeric=True, ensure_min_samples=self._fewest_rows)
        coef, self.intercept_ = self._estimate(X, y)
        self.coef_ = coef.copy()
        return self

    def predict(self, X: Any) -> Floats:
        """intercept_ + X coef_."""
        check_is_fitted(self)
        return self.intercept_ + self._completed(self._validate(X, reset=False)) @ self.coef_

    def _completed(self, X: Any) -> Any:
        return X

    def _validate(self, X: Any, **options: Any) -> Any:
        finite = "allow-nan" if self._allow_nan else True
        return validate_data(
            self, X, accept_sparse="csc", dtype=np.float64, ensure_all_finite=finite, **options
        )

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

    def _estimate(self, X: Any, y: Floats) -> tuple[Floats, float]:
        self.fit_ = fitting.fit(X, y, intercept=self.fit_intercept, max_rounds=self.max_rounds)
        self.outliers_, self.scale_ = self.fit_.outliers, self.fit_.scale
        if not self.fit_.settled:
            warnings.warn(" ".join(self.fit_.notes), ConvergenceWarning, stacklevel=3)
        return self.fit_.coef, self.fit_.intercept


class _Penalised(_Linear):
    """Hands its parameters to a builder, and keeps the certified solution as `solution_`."""

    @staticmethod
    @abstractmethod
    def _builder(*data: Any, **parameters: Any) -> Any:
        """The function that states the problem."""

    def _estimate(self, X: Any, y: Floats) -> tuple[Floats, float]:
        parameters = self.get_params(deep=False)
        intercept = parameters.pop("fit_intercept")
        self.solution_ = solve(self._builder(X, y, intercept=intercept, **parameters))
        if self.solution_.overwhelmed:
            warnings.warn(" ".join(self.solution_.notes), stacklevel=3)
        return self.solution_.coef, self.solution_.intercept


class Slope(_Penalised):
    """`robustslope.slope`: minimise |r|^2 / (2n) + J_lam(b)."""

    _builder = staticmethod(builders.slope)

    def __init__(
        self, lam: Any = 0.1, *, fit_intercept: bool = True, standardize: bool = False
    ) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept
        self.standardize = standardize


class Lasso(Slope):
    """`robustslope.lasso`: minimise |r|^2 / (2n) + lam |b|_1. `lam` is scikit-learn's `alpha`."""

    _builder = staticmethod(builders.lasso)


class SqrtSlope(_Penalised):
    """`robustslope.sqrt_slope`: minimise |r| / sqrt(2n) + J_lam(b)."""

    _builder = staticmethod(builders.sqrt_slope)

    def __init__(
        self, lam: Any = None, *, fit_intercept: bool = True, standardize: bool | None = None
    ) -> None:
        self.lam = lam
        self.fit_intercept = fit_intercept
        self.standardize = standardize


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
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.fit_intercept = fit_intercept
        self.standardize = standardize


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
    ) -> None:
        self.lam = lam
        self.mu = mu
        self.tau = tau
        self.confidence = confidence
        self.fit_intercept = fit_intercept
        self.standardize = standardize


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

    def _estimate(self, X: Any, y: Floats) -> tuple[Floats, float]:
        parameters = self.get_params(deep=False)
        refit = as_flag(parameters.pop("refit"), "refit")
        intercept = parameters.pop("fit_intercept")
        self.selection_ = found = fitting.select(X, y, intercept=intercept, **parameters)
        self.delta_, self.eps_ = found.delta, found.eps
        return (found.refit, found.refit_intercept) if refit else (found.coef, found.intercept)

    def _completed(self, X: Any) -> Any:
        if sparse.issparse(X) and not np.isnan(X.data).any():
            return X
        X = X.toarray() if sparse.issparse(X) else X
        return np.where(np.isnan(X), self.selection_.solution.problem.data.mean, X)
