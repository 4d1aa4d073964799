"""scikit-learn regressors, thin over `fit`, the penalised builders and the MU selector.

Needs the `sklearn` extra. As is usual in scikit-learn, and unlike the builders, they fit an
intercept by default. scikit-learn also reads whole-number sample weights as counts of rows, so a
level that is left as None is then the one for the repeated rows.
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
from robustslope.errors import require_memory
from robustslope.fitting import labels
from robustslope.fitting.subsets import FEWEST_ROWS
from robustslope.inputs import as_flag
from robustslope.problems import penalised_builders as builders
from robustslope.problems.data import as_multipliers
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.registry import with_names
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

HUBER_MU = 0.1
BYTES_PER_ROW, BYTES_PER_ENTRY = 1000, 32  # of a robust problem while it is solved


@cache
def _parameter_names(estimator: type) -> tuple[str, ...]:
    """`get_params` reads the signature at each call, which shows in a fit of a millisecond."""
    return tuple(inspect.signature(estimator).parameters)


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

    def _arguments(self) -> dict[str, Any]:
        """The parameters, by the names that our functions give them."""
        arguments = {name: getattr(self, name) for name in _parameter_names(type(self))}
        arguments["intercept"] = arguments.pop("fit_intercept")
        return arguments

    def _finish_fit(self, coef: Floats, intercept: float) -> Self:
        self.coef_, self.intercept_ = coef.copy(), intercept
        return self

    def _require_table(self, X: Any, rows: int) -> None:
        """Let scikit-learn word the refusal of what is plainly no table of real numbers."""
        shape: tuple[int, ...] = getattr(X, "shape", ())
        is_typed = (
            hasattr(X, "columns") or getattr(getattr(X, "dtype", None), "kind", "O") in "biuf"
        )
        if not (len(shape) == 2 and shape[0] >= rows and shape[1] > 0 and is_typed):
            options = {"accept_sparse": True, "ensure_all_finite": False, "input_name": "X"}
            check_array(X, dtype=float, ensure_min_samples=rows, estimator=self, **options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle takes its default."""
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty and name not in state:
                self.__dict__[name] = parameter.default
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._allow_nan
        return tags


class RobustRegressor(_Linear):
    """`robustslope.fit`: robust sparse regression with nothing to tune.

    A table may have text and category columns. `coef_` then has one entry per level, as named by
    `fit_.names`.

    Attributes:
        outliers_: The positions of the outlying training rows.
        scale_: The noise scale.
        fit_: The whole `Fit`, with its certified stages.
    """

    _fewest_rows = FEWEST_ROWS

    def __init__(
        self,
        *,
        keep: Any = None,
        fit_intercept: bool = True,
        max_rounds: int = 10,
        time_limit: float | None = None,
    ) -> None:
        self.keep = keep
        self.fit_intercept = fit_intercept
        self.max_rounds = max_rounds
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Set `coef_` and `intercept_`."""
        self._start_fit(X, y)
        self.fit_ = fitting.fit(X, y, sample_weight=sample_weight, **self._arguments())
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
        """Set `coef_` and `intercept_`."""
        self._start_fit(X, y)
        problem = self._problem(X, y, sample_weight=sample_weight)
        if sample_weight is not None:
            data = problem.data
            counts = as_multipliers(sample_weight, "sample_weight", data.index, data.y.size, "row")
            if (counts == counts.round()).all():
                problem = self._for_repeated_rows(problem, counts)
        self.solution_ = fastest(problem)
        if self.solution_.overwhelmed:
            warnings.warn(" ".join(self.solution_.notes), stacklevel=2)
        return self._finish_fit(self.solution_.coef, self.solution_.intercept)

    def _problem(self, X: Any, y: Any, **changes: Any) -> PenalisedProblem:
        arguments = self._arguments()
        positive = as_flag(arguments.pop("positive"), "positive")
        arguments["domain"] = "nonnegative" if positive else "reals"
        return self._builder(X, y, **arguments | changes)

    def _for_repeated_rows(self, problem: PenalisedProblem, counts: Floats) -> PenalisedProblem:
        """The default lam goes as 1 / sqrt(n)."""
        if self.lam is not None:
            return problem
        return problem.at_level(problem.lam[0] * np.sqrt(np.count_nonzero(counts) / counts.sum()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Before they had `penalty_factor`, the Lassos took unequal weights, which went by rank."""
        ranked: Any = {Lasso: Slope, SqrtLasso: SqrtSlope}.get(type(self))
        if ranked and "penalty_factor" not in state and np.unique(state["lam"]).size > 1:
            self.__class__ = ranked
        super().__setstate__(state)

    def _predict(self, X: Any) -> Floats:
        return labels.predict(X, self.coef_, self.intercept_, self.solution_.problem.data.names)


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
    """`robustslope.huber_lasso`: the mean Huber loss, with its knee at sqrt(n) mu, + J_lam(b).

    By default `mu` is 0.1.
    """

    _builder = staticmethod(builders.huber_lasso)

    def __init__(
        self,
        lam: Any = 0.1,
        mu: Any = None,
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

    def _problem(self, X: Any, y: Any, **changes: Any) -> PenalisedProblem:
        return super()._problem(X, y, mu=HUBER_MU if self.mu is None else self.mu, **changes)

    def _for_repeated_rows(self, problem: PenalisedProblem, counts: Floats) -> PenalisedProblem:
        if self.mu is not None:
            return problem
        return problem.at_level(HUBER_MU * np.sqrt(counts.mean()), "mu")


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

    def _for_repeated_rows(self, problem: PenalisedProblem, counts: Floats) -> PenalisedProblem:
        """Under the default mu each copy of a row has its own rank, so the copies are made."""
        if self.mu is not None or counts.max() == 1:
            return super()._for_repeated_rows(problem, counts)
        require_memory(
            f"Repeating the rows as sample_weight counts them, {counts.sum():,.0f} in all,",
            counts.sum() * (BYTES_PER_ROW + BYTES_PER_ENTRY * problem.X.size / counts.size),
            "If these weights are not counts, divide them by their mean.",
        )
        rows = np.repeat(np.arange(counts.size), counts.astype(int))
        factor = problem.penalty_factor
        repeated = self._problem(problem.X[rows], problem.y[rows], penalty_factor=factor)
        return with_names(repeated, problem.data.names)


class MUSelector(_Linear):
    """`robustslope.fitting.select`: the MU selector, with levels left as None chosen from the data.

    X may have NaN. In `predict` a missing entry is filled in from the rest of its row. With
    `refit`, `coef_` is least squares on the columns that stand out.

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
        time_limit: float | None = None,
    ) -> None:
        self.delta = delta
        self.eps = eps
        self.domain = domain
        self.compensation = compensation
        self.refit = refit
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any) -> Self:
        """Set `coef_` and `intercept_`."""
        self._start_fit(X, y)
        arguments = self._arguments()
        refit = as_flag(arguments.pop("refit"), "refit")
        self.selection_ = found = fitting.select(X, y, **arguments)
        self.delta_, self.eps_ = found.delta, found.eps
        if refit:
            return self._finish_fit(found.refit, found.refit_intercept)
        return self._finish_fit(found.coef, found.intercept)

    def _predict(self, X: Any) -> Floats:
        return self.selection_.predict(X, refit=self.refit)
