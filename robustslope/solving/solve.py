"""The one way in: a certified solution, or an error."""

import time
from dataclasses import replace
from typing import Any, Protocol

from robustslope.errors import NotCertifiedError, TimeLimitError
from robustslope.inputs import as_choice, as_flag, as_number
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.solving.dispatcher import solver_name
from robustslope.solving.penalised.engine import FastEngine
from robustslope.solving.route import PenalisedRoute
from robustslope.solving.selector.route import SelectorRoute
from robustslope.solving.settings import Settings
from robustslope.solving.solution import P, Solution


class Route(Protocol):
    """How one family is solved. An instance serves one data set and remembers its last point."""

    def best_point(self, problem: Any, settings: Settings) -> Solution[Any] | None:
        """The best point found, with its true gap. May raise `InfeasibleError`."""

    def vanishing_level(self, problem: Any, over: str, settings: Settings) -> float:
        """The smallest level of `over` at which the coefficients are all zero."""

    def starting_level(self, problem: Any, over: str, settings: Settings) -> float:
        """Where a path starts by default. Unlike the vanishing level, it is always finite."""


def solve(
    problem: P,
    solver: str | None = None,
    *,
    tol: float = Settings.tol,
    time_limit: float | None = None,
    whole: bool = False,
) -> Solution[P]:
    """Solve a problem exactly and prove it.

    Args:
        problem: What a builder returned.
        solver: "CLARABEL", "ECOS" or "HIGHS", to be tried first. By default the cone decides.
        tol: The largest relative gap to accept. A solve always works towards 1e-12, so a
            looser value changes only what counts as failure.
        time_limit: Seconds.
        whole: Hand the solver the whole program in one piece, not restricted ones. Much slower.

    Raises:
        InfeasibleError: No point meets a selector's constraint.
        NotCertifiedError: No point could be proved optimal. It carries the best point and its
            gap, as does its subclass `TimeLimitError`.
    """
    settings = checked_settings(solver, tol, time_limit, whole)
    return certified_solution(route_for(problem), problem, settings)


def fastest(problem: P, time_limit: float | None = None) -> Solution[P]:
    """`solve` with the accelerator wherever that supports the problem."""
    settings = checked_settings(None, Settings.tol, time_limit, False)
    return certified_solution(route_for(problem), problem, settings)


def vanishing_level(problem: Problem, over: str | None = None) -> float:
    """The smallest level at which all coefficients are zero.

    The level of `lam` is its largest weight. A selector's levels are `eps` and `delta`.
    """
    return route_for(problem).vanishing_level(problem, level_name(problem, over), Settings())


def level_name(problem: Problem, over: str | None) -> str:
    names = problem.level_names
    return names[0] if over is None else as_choice(over, "over", names)


def checked_settings(solver: Any, tol: Any, time_limit: Any, whole: Any) -> Settings:
    seconds = float("inf") if time_limit is None else time_limit
    return Settings(
        solver=solver_name(solver),
        tol=as_number(tol, "tol"),
        whole=as_flag(whole, "whole"),
        deadline=time.monotonic() + as_number(seconds, "time_limit", infinite=True),
    )


def route_for(problem: Problem) -> Route:
    if not isinstance(problem, Problem):
        kind = type(problem)
        raise ValueError(
            f"problem is a {kind.__module__}.{kind.__name__}; pass what a builder such as "
            "robustslope.lasso returns. A cvxpy program has its own solve method."
        )
    problem.data.require_unchanged()
    return PenalisedRoute(FastEngine) if isinstance(problem, PenalisedProblem) else SelectorRoute()


def certified_solution(route: Route, problem: P, settings: Settings) -> Solution[P]:
    best = route.best_point(problem, settings)
    if best is not None and best.gap <= settings.tol:
        return best
    if best is None:
        found = "no feasible point was found"
    else:
        best = replace(best, certified=False, unique=False)
        found = f"the best point, in this error's `best`, has gap {best.gap:.1e}"
    if settings.expired:
        raise TimeLimitError(f"{problem.name} reached its time limit; {found}.", best)
    raise NotCertifiedError(f"{problem.name} was not certified to {settings.tol:g}; {found}.", best)
