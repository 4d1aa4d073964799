"""The one way in: choose an engine, and return a certified solution or raise."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar, overload

import cvxpy as cp

from robustslope.errors import NotCertifiedError, TimeLimitError, TooLargeError
from robustslope.inputs import as_choice, as_flag, as_number
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.solving import program
from robustslope.solving.dispatcher import solver_name
from robustslope.solving.penalised.engine import FastEngine
from robustslope.solving.program import ProgramSolution
from robustslope.solving.proposals import Engine
from robustslope.solving.route import PenalisedRoute
from robustslope.solving.selector.route import SelectorRoute
from robustslope.solving.settings import METHODS, Settings
from robustslope.solving.solution import P, Solution
from robustslope.solving.stated import ConicEngine

SMALL = 250  # rows and columns together; up to here the conic engine takes a quarter of a second
SECOND_OPINION = 2_000_000  # entries of X, up to which it tries what the accelerator could not
PASSED_OVER = "HIGHS was passed over, since it takes no second-order cone."
TURNED = "The other engine was tried first, and did not certify this."

Answer = TypeVar("Answer", Solution[Any], ProgramSolution)


class Route(Protocol):
    """How one family is solved. An instance serves one data set and remembers its last point."""

    def best_point(self, problem: Any, settings: Settings) -> Solution[Any] | None:
        """The best point found, with its true gap. May raise `InfeasibleError`."""

    def vanishing_level(self, problem: Any, over: str, settings: Settings) -> float:
        """The smallest level of `over` at which the coefficients are all zero."""

    def starting_level(self, problem: Any, over: str, settings: Settings) -> float:
        """Where a path starts by default. Unlike the vanishing level, it is always finite."""


@overload
def solve(
    problem: P,
    solver: str | None = ...,
    *,
    method: str = ...,
    tol: float = ...,
    time_limit: float | None = ...,
    whole: bool = ...,
) -> Solution[P]: ...


@overload
def solve(problem: cp.Problem, solver: str | None = ..., **options: Any) -> ProgramSolution: ...


def solve(  # type: ignore[misc]
    problem: Any,
    solver: str | None = None,
    *,
    method: str = "auto",
    tol: float = Settings.tol,
    time_limit: float | None = None,
    whole: bool = False,
) -> Any:
    """Solve a problem exactly and prove it.

    Args:
        problem: What a builder returned, or any convex cvxpy program. A program's variables and
            constraints get their values, as from `program.solve()`.
        solver: "CLARABEL", "ECOS" or "HIGHS", to be tried first. For a penalised problem, naming
            one selects the conic engine.
        method: "conic" solves what `to_cvxpy()` states, and "fast" is the accelerator. Neither
            falls back. "auto" takes the first for small penalised problems, and wherever the
            second does not apply.
        tol: The largest relative gap to accept. A solve always works towards 1e-12, so a
            looser value changes only what counts as failure.
        time_limit: Seconds.
        whole: Use the conic engine with no working set. Much slower.

    Raises:
        InfeasibleError: No point meets the constraints.
        UnboundedError: A program's objective improves without end.
        NotCertifiedError: No point could be proved optimal. It carries the best point and its
            gap, as does its subclass `TimeLimitError`.
    """
    settings = checked_settings(solver, tol, time_limit, whole, method)
    if not isinstance(problem, cp.Problem):
        return certified_solution(route_for(problem, settings, hurry=False), problem, settings)
    if settings.method == "fast":
        raise ValueError('method="fast" takes only what a builder returns; use method="conic".')
    return _certified(program.best_point(problem, settings), "The program", settings)


def fastest(problem: P, time_limit: float | None = None) -> Solution[P]:
    """`solve` with the accelerator wherever that supports the problem."""
    settings = checked_settings(None, Settings.tol, time_limit, False)
    return certified_solution(route_for(problem, settings), problem, settings)


def vanishing_level(problem: Problem, over: str | None = None) -> float:
    """The smallest level at which all coefficients are zero.

    The level of `lam` is its largest weight. A selector's levels are `eps` and `delta`.
    """
    return route_for(problem).vanishing_level(problem, level_name(problem, over), Settings())


def level_name(problem: Problem, over: str | None) -> str:
    names = problem.level_names
    return names[0] if over is None else as_choice(over, "over", names)


def checked_settings(
    solver: Any, tol: Any, time_limit: Any, whole: Any, method: Any = "auto"
) -> Settings:
    seconds = float("inf") if time_limit is None else time_limit
    if as_flag(whole, "whole") and method == "fast":
        raise ValueError('whole=True selects the conic engine; leave it or method="fast" out.')
    return Settings(
        method="conic" if as_choice(method, "method", METHODS) == "auto" and whole else method,
        solver=solver_name(solver),
        tol=as_number(tol, "tol"),
        whole=bool(whole),
        deadline=time.monotonic() + as_number(seconds, "time_limit", infinite=True),
    )


def route_for(problem: Problem, settings: Settings | None = None, hurry: bool = True) -> Route:
    """The engine that the settings ask for. In a `hurry`, small problems are accelerated too."""
    if not isinstance(problem, Problem):
        kind = type(problem)
        raise ValueError(
            f"problem is a {kind.__module__}.{kind.__name__}; pass what a builder such as "
            "robustslope.lasso returns. solve and check also take a cvxpy Problem."
        )
    problem.data.require_unchanged()
    if not isinstance(problem, PenalisedProblem):
        return SelectorRoute()
    settings = settings or Settings()
    if settings.method == "fast":
        if settings.solver is not None:
            raise ValueError('Naming a solver selects the conic engine; leave method="fast" out.')
        return PenalisedRoute(FastEngine)
    if settings.method == "conic":
        return PenalisedRoute(ConicEngine)
    if settings.solver is not None or not FastEngine.supports(problem):
        return _Automatic(ConicEngine)
    if not hurry and sum(problem.data.shape) <= SMALL:
        return _Automatic(ConicEngine, FastEngine, ConicEngine)
    return _Automatic(FastEngine, *[ConicEngine] * (problem.X.size <= SECOND_OPINION))


class _Automatic(PenalisedRoute):
    """Under "auto" only: pass over what cannot do the job, and say so in the solution."""

    def __init__(self, first: type[Engine], *others: type[Engine]) -> None:
        super().__init__(first)
        self._others = others

    def best_point(self, problem: PenalisedProblem, settings: Settings) -> Solution[Any] | None:
        note = None
        if settings.solver == "HIGHS" and isinstance(problem.loss, SquareRoot):
            settings, note = replace(settings, solver=None), PASSED_OVER
        best = super().best_point(
            problem, replace(settings, is_brief=True) if FastEngine in self._others else settings
        )
        for engine in self._others:
            enough = settings.target if engine is FastEngine else settings.tol
            if settings.expired or (best and best.gap <= enough):
                break
            with suppress(TooLargeError):
                other = PenalisedRoute(engine).best_point(problem, settings)
                if other and not (best and best.gap <= other.gap):
                    best, note = other, TURNED
        return replace(best, notes=(*best.notes, note)) if best and note else best


def certified_solution(route: Route, problem: P, settings: Settings) -> Solution[P]:
    best = route.best_point(problem, settings)
    if best is not None and not best.gap <= settings.tol:
        best = replace(best, unique=False)
    return _certified(best, problem.name, settings)


def _certified(best: Answer | None, name: str, settings: Settings) -> Answer:
    if best is not None and best.gap <= settings.tol:
        return best
    if best is None:
        found = "no feasible point was found"
    else:
        best = replace(best, certified=False)
        found = f"the best point, in this error's `best`, has gap {best.gap:.1e}"
    if settings.expired:
        raise TimeLimitError(f"{name} reached its time limit; {found}.", best)
    raise NotCertifiedError(f"{name} was not certified to {settings.tol:g}; {found}.", best)
