"""Causes that make a solver solve another problem."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask
from robustslope.problems.data import Data
from robustslope.problems.design import dense
from robustslope.problems.losses import Squared
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.registry import delta_for_growth
from robustslope.problems.selector import SelectorProblem
from robustslope.validation.answer import Answer
from robustslope.validation.diagnosis.causes import ROUGH, Cause, Evidence
from robustslope.validation.magnitudes import Magnitudes
from robustslope.validation.measures import domain_violation, measure
from robustslope.validation.statements import Arguments, restated

MOST_COPIED = 10_000_000  # entries of X; a diagnosis is not worth a copy of more

Test = Callable[[Evidence], Iterable[float | None]]


@dataclass(frozen=True)
class Misreading(Cause):
    """A mistake with a test that yields a misfit for each way of making it."""

    name: str
    sentence: str
    family: type
    test: Test
    is_vague: bool = False

    def misfit(self, evidence: Evidence) -> float | None:
        if not isinstance(evidence.problem, self.family):
            return None
        try:
            return min((each for each in self.test(evidence) if each is not None), default=None)
        except ValueError:  # the mistake states no valid problem
            return None

    def finding(self, evidence: Sequence[Evidence]) -> str:
        return self.sentence


MISREADINGS: list[Misreading] = []


def registrar(causes: list[Misreading]) -> Callable[..., Callable[[Test], None]]:
    """A decorator that adds a test to `causes`, given its name and sentence."""

    def register(name: str, sentence: str, family: type = object, vague: bool = False) -> Any:
        return lambda test: causes.append(Misreading(name, sentence, family, test, vague))

    return register


_cause = registrar(MISREADINGS)


def _solves(
    name: str, clause: str, changes: Callable[[Any], Iterable[Arguments]], family: type = object
) -> None:
    """Register a mistake that changes some arguments, in any of several ways."""

    def test(evidence: Evidence) -> Iterable[float | None]:
        problem = evidence.problem
        return (evidence.error_on(restated(problem, **each)) for each in changes(problem))

    _cause(name, f"The answer is optimal {clause}.", family)(test)


def _if(condition: Any, *changes: Arguments) -> Sequence[Arguments]:
    return changes if condition else ()


# The options.
_solves(
    "intercept ignored",
    "without an intercept",
    lambda q: _if(q.data.intercept, {"intercept": False}),
)
_solves(
    "intercept added", "with an intercept", lambda q: _if(not q.data.intercept, {"intercept": True})
)
_solves(
    "standardize ignored",
    "without standardising the columns",
    lambda q: _if(q.data.standardize, {"standardize": False}),
)
_solves(
    "standardize added",
    "with standardising the columns",
    lambda q: _if(not q.data.standardize, {"standardize": True}),
)
_solves(
    "intercept and standardize added",
    "with an intercept and standardised columns",
    lambda q: _if(
        not (q.data.intercept or q.data.standardize), {"intercept": True, "standardize": True}
    ),
)
_solves(
    "domain ignored",
    "if the domain is ignored",
    lambda q: _if(not q.region.is_reals, {"domain": "reals"}),
)
_solves(
    "no negative coefficients",
    "among nonnegative coefficients: a threshold is one-sided",
    lambda q: _if(q.region.is_reals, {"domain": "nonnegative"}),
)
_solves(
    "compensation ignored",
    "without the compensation",
    lambda q: _if(q.compensation is not None and q.compensation.any(), {"compensation": 0}),
    SelectorProblem,
)
_solves(
    "delta for (1 + delta) delta",
    "with delta in place of (1 + delta) delta, as in R's hdme",
    lambda q: _if(q.delta > 0 and not q.is_pure, {"delta": delta_for_growth(q.delta)}),
    SelectorProblem,
)


def _power(option: str, exponent: float) -> Callable[[Any], list[Arguments]]:
    def changes(problem: Any) -> list[Arguments]:
        values = getattr(problem, option)
        if values is None:
            return []
        powers = np.power(values, exponent, out=np.zeros(values.size), where=values > 0)
        return [{option: powers if exponent else None}]

    return changes


for _option in ("sample_weight", "penalty_factor"):
    for _how, _exponent in (("ignored", 0), ("squared", 2), ("rooted", 0.5), ("inverted", -1)):
        _clause = "with the square root of {}" if _how == "rooted" else f"if {{}} is {_how}"
        _solves(
            f"{_option} {_how}",
            _clause.format(_option),
            _power(_option, _exponent),
            PenalisedProblem,
        )


# The weights, where they stay in decreasing order.
def _reweighted(name: str, change: Callable[[Floats], list[Floats]]) -> Callable[[Any], Any]:
    def changes(problem: Any) -> list[Arguments]:
        weights = getattr(problem, name)
        if weights is None:
            return []
        ways = change(weights)
        return [{name: each} for each in ways] if any((w != weights).any() for w in ways) else []

    return changes


def _shifted(w: Floats) -> list[Floats]:
    return [np.append(w[1:], w[-1]), np.append(w[1:], 0), np.append(w[0], w[:-1])]


for _name in ("lam", "mu"):
    for _how, _clause, _change in (
        ("shifted by one rank", "shifted by one rank: an index is off by one", _shifted),
        ("all the largest", "all equal to its largest weight, as in a Lasso", lambda w: [w[0]]),
        ("all the smallest", "all equal to its smallest weight", lambda w: [w[-1]]),
        ("all the mean", "all equal to its mean", lambda w: [w.mean()] * (w[0] > w[-1]).item()),
    ):
        _solves(
            f"{_name} {_how}",
            f"with {_name} {_clause}",
            _reweighted(_name, _change),
            PenalisedProblem,
        )


# The data.
def _without_columns(problem: Any, dropped: Mask) -> list[Arguments]:
    if problem.X.size > MOST_COPIED or dropped.all() or not dropped.any():
        return []
    return [{"X": problem.X @ sparse.diags_array(1.0 * ~dropped)}]


def _without_row(problem: Any, row: int) -> list[Arguments]:
    n = problem.y.size
    if problem.X.size > MOST_COPIED or n < 3 or getattr(problem, "sample_weight", None) is not None:
        return []
    kept = np.arange(n) != row % n
    removed = {"X": problem.X[kept], "y": problem.y[kept]}
    if getattr(problem, "mu", None) is not None:
        removed["mu"] = problem.mu[:-1]
    return [removed, {"X": sparse.diags_array(1.0 * kept) @ problem.X, "y": kept * problem.y}]


def _is_column(problem: Any, j: int) -> Mask:
    return np.arange(problem.X.shape[1]) == j % problem.X.shape[1]


for _end, _j in (("first", 0), ("last", -1)):
    _solves(
        f"{_end} column skipped",
        f"without the {_end} column: a loop never updates it",
        lambda q, j=_j: _without_columns(q, _is_column(q, j)),  # type: ignore[misc]
    )
    _solves(
        f"{_end} row skipped",
        f"without the {_end} row",
        lambda q, j=_j: _without_row(q, j),  # type: ignore[misc]
    )


@_cause(
    "columns left out",
    "The answer is optimal among the columns that it uses, but others should join. Something "
    "holds them at zero: a screening rule or working set with no last check, a loop or a prox.",
    vague=True,
)
def _(evidence: Evidence) -> Iterable[float | None]:
    changes = _without_columns(evidence.problem, evidence.coef == 0)
    return (evidence.error_on(restated(evidence.problem, **each)) for each in changes)


def _penalty_times(problem: Any, multipliers: Floats) -> Sequence[Arguments]:
    factor = 1 if problem.penalty_factor is None else problem.penalty_factor
    changes = {"penalty_factor": factor * np.where(multipliers > 0, multipliers, 1)}
    return _if(not np.allclose(changes["penalty_factor"], factor), changes)


def _mean_squares(problem: Any) -> Floats:
    return problem.data.design.column_norms**2 / problem.y.size


_solves(
    "penalty times mean square",
    "if each penalty is multiplied by its column's mean square: a threshold is not divided by it",
    lambda q: _penalty_times(q, _mean_squares(q)),
    PenalisedProblem,
)
_solves(
    "scaled by the variance",
    "if the columns are divided by their variances, not by their standard deviations",
    lambda q: _penalty_times(q, q.data.scale),
    PenalisedProblem,
)


def _other_scales(problem: Any, intercept: bool, sample_weight: Any) -> Sequence[Arguments]:
    data = problem.data
    if not data.standardize:
        return []
    other = Data.of(
        data.X, data.y, intercept=intercept, standardize=True, sample_weight=sample_weight
    )
    return _penalty_times(problem, other.scale / data.scale)


_solves(
    "scales not centred",
    "if each column's scale is taken about zero, not about its mean",
    lambda q: _other_scales(q, False, q.sample_weight),
    PenalisedProblem,
)
_solves(
    "scales not weighted",
    "if the column scales ignore sample_weight",
    lambda q: _other_scales(q, q.data.intercept, None),
    PenalisedProblem,
)


def _without_intercept(problem: Any, centres_X: bool, centres_y: bool) -> list[Arguments]:
    """The same penalty and no intercept, on data that is centred in part or in full."""
    data = problem.data
    if not data.intercept or np.prod(data.shape) > MOST_COPIED:
        return []
    X = data.design.toarray() * data.scale if centres_X else data.X
    factor = data.scale * (1 if problem.penalty_factor is None else problem.penalty_factor)
    flags = {"intercept": False, "standardize": False, "penalty_factor": factor}
    return [{"X": X, "y": data.centred_y if centres_y else data.y} | flags]


_solves(
    "columns not centred",
    "if y is centred and X is not, with no intercept",
    lambda q: _without_intercept(q, centres_X=False, centres_y=True),
    PenalisedProblem,
)
_solves(
    "y not centred",
    "if X is centred and y is not, with no intercept",
    lambda q: _without_intercept(q, centres_X=True, centres_y=False),
    PenalisedProblem,
)
_solves(
    "intercept by centring",
    "if X and y are centred in place of an intercept, which with shifts is another problem",
    lambda q: _without_intercept(q, centres_X=True, centres_y=True) * (q.mu is not None),
    PenalisedProblem,
)


@_cause(
    "intercept penalised",
    "The answer is optimal if the intercept is penalised; it should not be.",
    PenalisedProblem,
)
def _(evidence: Evidence) -> Iterable[float]:
    problem, data = evidence.problem, evidence.problem.data
    if not data.intercept or np.prod(data.shape) > MOST_COPIED or not problem.region.is_reals:
        return
    factor = data.scale * (1 if problem.penalty_factor is None else problem.penalty_factor)
    for X in (dense(data.X), data.design.toarray() * data.scale):
        changes = {"X": np.hstack([X, np.ones((data.y.size, 1))]), "intercept": False}
        changes |= {"lam": np.append(problem.lam, problem.lam[-1]), "standardize": False}
        solution = evidence.solve(restated(problem, penalty_factor=np.append(factor, 1), **changes))
        if solution is not None:
            answer = Answer(np.append(evidence.coef, solution.coef[-1]))
            yield measure(solution, answer, evidence.verdict.tol).error


@_cause(
    "no shrinkage",
    "The answer is the unpenalised fit on its own columns: a hard threshold, or a refit.",
    PenalisedProblem,
)
def _(evidence: Evidence) -> Iterable[float | None]:
    is_zero = evidence.coef == 0
    if is_zero.size - is_zero.sum() < evidence.problem.y.size - 1:
        for changes in _without_columns(evidence.problem, is_zero) if is_zero.any() else [{}]:
            yield evidence.error_on(restated(evidence.problem, lam=0, **changes))


@_cause(
    "squared loss",
    "The answer is optimal for the squared loss |r|^2 / (2n), not for its square root.",
    PenalisedProblem,
)
def _(evidence: Evidence) -> Iterable[float | None]:
    if (squared := Squared(evidence.problem.y.size)) != evidence.problem.loss:
        yield evidence.error_on(replace(evidence.problem, loss=squared))


@_cause(
    "no shifts",
    "The answer is optimal without shifts: they are left out, or mu is far too large.",
    PenalisedProblem,
)
def _(evidence: Evidence) -> Iterable[float | None]:
    if evidence.problem.mu is not None:
        yield evidence.error_on(replace(evidence.problem, mu=None))


@_cause(
    "slack lift",
    "The answer meets the bound only with a t larger than its norm. The usual linear program "
    "(|b|_1 <= t) is slack here: the problem is not convex.",
    SelectorProblem,
)
def _(evidence: Evidence) -> Iterable[float]:
    reference, verdict, problem = evidence.reference, evidence.bare, evidence.problem
    outside = domain_violation(reference, evidence.coef, Magnitudes.of(reference))
    if problem.growth > 0 and outside <= verdict.tol < verdict.violation:
        reached = np.abs(problem.bounded_residual(evidence.coef * problem.data.scale)).max()
        t = (reached - problem.eps) / problem.growth
        if verdict.objective * (1 + ROUGH) < t < reference.objective * (1 - ROUGH):
            yield 0.0
