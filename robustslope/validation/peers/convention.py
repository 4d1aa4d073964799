"""What is known of a peer, and the conversions that several peers share."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import Any

from robustslope.inputs import as_choice, as_floats, as_number
from robustslope.problems.data import Data
from robustslope.problems.problem import Problem

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Convention:
    """One estimator of another package.

    Attributes:
        builders: The builders whose problems it can state; `from_peer` uses the first.
        required: Its arguments that have no default.
        defaults: Its other arguments that change the problem, with its defaults.
        theirs: From a problem to its arguments.
        ours: From its arguments and the data to the builder's arguments.
        options: Which of sample_weight, penalty_factor and domain `theirs` converts.
    """

    builders: tuple[str, ...]
    required: tuple[str, ...]
    defaults: Arguments
    theirs: Callable[[Any], Arguments]
    ours: Callable[[Arguments, Data], Arguments]
    options: tuple[str, ...] = ()


def single(weights: Any, name: str) -> float:
    if weights[0] != weights[-1]:
        raise ValueError(f"it has one value of {name}, not a decreasing sequence.")
    return float(weights[0])


def number(arguments: Arguments, name: str) -> float:
    return as_number(arguments[name], name)


def require_unscaled(problem: Problem) -> None:
    if problem.data.standardize:
        raise ValueError("it does not standardise; divide the columns by problem.data.scale.")


def given(arguments: Arguments) -> Arguments:
    """Those that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}


def root(data: Data, multiple: int = 1) -> float:
    return sqrt(multiple * data.y.size)


def slope_scaling(problem: Problem) -> str:
    if problem.data.standardize and not problem.data.intercept:
        raise ValueError("it scales about the mean, which standardize does only with an intercept.")
    return "sd" if problem.data.standardize else "none"


def slope_arguments(
    alpha: Any, weights: Any, intercept: bool, is_centred: bool, scaling: Any
) -> Arguments:
    standardize = as_choice(scaling, "scaling", ("none", "sd")) == "sd"
    if not intercept and (is_centred or standardize):
        raise ValueError("Without an intercept, no builder centres or scales about the mean.")
    lam = as_number(alpha, "alpha") * as_floats(weights, "the weights")
    return {"lam": lam, "intercept": intercept, "standardize": standardize}
