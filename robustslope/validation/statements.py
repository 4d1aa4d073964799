"""A problem as the arguments of a builder, so that it can be changed, shrunk and printed."""

from collections.abc import Callable, Iterable
from inspect import signature
from typing import Any

from scipy import sparse

from robustslope.inputs import as_choice
from robustslope.problems import penalised_builders as penalised
from robustslope.problems import selector_builders as selectors
from robustslope.problems.losses import Squared
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem

Arguments = dict[str, Any]  # by keyword; the matrix is always called X

# What a solver may lack, and the change that does without it.
WITHOUT: dict[str, Arguments] = {
    "intercept": {"intercept": False},
    "standardize": {"standardize": False},
    "sparse": {},
    "sample_weight": {"sample_weight": None},
    "penalty_factor": {"penalty_factor": None},
    "nonnegative": {"domain": "reals"},
    "domain": {"domain": "reals"},
}
OPTIONS = tuple(WITHOUT)


def options_in(arguments: Arguments) -> frozenset[str]:
    """Those of `OPTIONS` that the arguments use."""
    domain = arguments.get("domain", "reals")
    used = {name: arguments.get(name) for name in ("intercept", "standardize")}
    used |= {name: arguments.get(name) is not None for name in ("sample_weight", "penalty_factor")}
    used["sparse"] = sparse.issparse(arguments["X"])
    used["nonnegative" if domain == "nonnegative" else "domain"] = domain != "reals"
    return frozenset(name for name, is_used in used.items() if is_used)


def as_options(supports: Any) -> frozenset[str]:
    """Some of `OPTIONS`, from one name, several, or "all"."""
    if isinstance(supports, str) and supports == "all":
        return frozenset(OPTIONS)
    names = (
        supports if isinstance(supports, Iterable) and not isinstance(supports, str) else [supports]
    )
    return frozenset(as_choice(name, "option", OPTIONS) for name in names)


def built(builder: Callable[..., Any], arguments: Arguments) -> Any:
    """What the builder makes of the arguments."""
    options = {name: value for name, value in arguments.items() if name not in ("X", "y")}
    return builder(arguments["X"], arguments["y"], **options)


def arguments_of(problem: Problem) -> Arguments:
    """The arguments with which the most general builder of its kind states the problem."""
    data, names = problem.data, signature(_most_general_builder(problem)).parameters
    stated = {name: getattr(problem, name, None) for name in ("X", "y", *names)}
    flags = {"intercept": data.intercept, "standardize": data.standardize}
    return {name: value for name, value in stated.items() if value is not None} | flags


def restated(problem: Any, **changes: Any) -> Any:
    """The problem with some arguments changed, whichever builder made it."""
    return built(_most_general_builder(problem), arguments_of(problem) | changes)


def _most_general_builder(problem: Any) -> Callable[..., Problem]:
    if isinstance(problem, PenalisedProblem):
        if isinstance(problem.loss, Squared):
            return penalised.slope if problem.mu is None else penalised.huber_lasso
        return penalised.sqrt_slope if problem.mu is None else penalised.robust_sqrt_slope
    if problem.is_pure:
        return selectors.pure_mu_selector
    return selectors.mu_selector if problem.compensation is None else selectors.compensated_selector
