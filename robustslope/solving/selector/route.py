"""From a selector problem to its best point, with that point's true gap."""

import time
from dataclasses import replace

import numpy as np

from robustslope.errors import InfeasibleError, TimeLimitError
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.selector import certificate
from robustslope.solving.selector.branching import branch, is_slack
from robustslope.solving.selector.certificate import Figure
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import Point
from robustslope.solving.selector.relaxation import LinearRelaxation, Relaxed
from robustslope.solving.selector.uniqueness import is_unique
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution

BRANCHING_SECONDS = 60.0  # the limit on branching when the caller sets none

SelectorSolution = Solution[SelectorProblem]


class SelectorRoute:
    """Solves selectors on one data set, each from the basis at which the last one ended."""

    def __init__(self) -> None:
        self._last: Point | None = None

    def best_point(self, problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
        """The best point found, with its true gap.

        Raises:
            InfeasibleError: No point of the domain meets the bound.
            TimeLimitError: Branching reached its default limit.
        """
        lift = Lift(problem)
        root = LinearRelaxation(lift, settings).solve(problem.region.signs, self._last)
        self._last = root.point
        if is_slack(lift, root, settings):
            return _branched(lift, root, settings)
        if root.bound.rounded == np.inf:
            return _infeasible(problem, "A dual ray, checked against the data, proves it.")
        solution = _solution(lift, root, root.bound, settings)
        if solution is None or solution.gap > settings.target:
            return solution
        return replace(solution, unique=is_unique(lift, root))

    def vanishing_level(self, problem: SelectorProblem, over: str, settings: Settings) -> float:
        """The smallest level at which zero is feasible, and so optimal; infinite if none is.

        At zero the bound is eps whatever delta is, so no delta makes a solution vanish.
        """
        zero = np.zeros(problem.data.shape[1])
        if problem.region.violation(zero) > 1e-9 * (problem.region.name == "custom"):
            return np.inf
        largest = float(np.abs(problem.bounded_residual(zero)).max())
        if over == "eps":
            return largest
        return 0.0 if largest <= problem.eps else np.inf


def _branched(lift: Lift, root: Relaxed, settings: Settings) -> SelectorSolution | None:
    limited = settings
    if settings.deadline == np.inf:
        limited = replace(settings, deadline=time.monotonic() + BRANCHING_SECONDS)
    search = branch(lift, root, LinearRelaxation(lift, limited).solve, limited)
    if search.best is None and search.bound.rounded == np.inf:
        return _infeasible(lift.problem, "Its lifted program is, but no choice of signs is.")
    note = (
        f"The lifted program was slack, so {search.nodes:,} branches of signs were solved. The "
        "gap is to the lowest of their bounds, and `dual` belongs to the best branch."
    )
    solution = search.best and _solution(lift, search.best, search.bound, settings, note)
    if limited.expired and not settings.expired and not (solution and solution.gap <= settings.tol):
        raise TimeLimitError(
            f"{lift.problem.name} is not convex here, and branching on signs stopped at its "
            f"default limit of {BRANCHING_SECONDS:g} s. Pass time_limit to search for longer. "
            "This error's `best` is the best feasible point, if one was found.",
            solution and replace(solution, certified=False),
        )
    return solution


def _infeasible(problem: SelectorProblem, proof: str) -> None:
    """Raise, unless least squares is feasible: then the proof rests on rounding error."""
    if problem.is_pure or problem.compensation is not None or problem.region.name != "reals":
        cures = " or ".join(sorted(problem.level_names))
        raise InfeasibleError(
            f"{problem.name} is not feasible: no point of the domain meets the bound. {proof} "
            f"Raise {cures}, or widen the domain."
        )


def _solution(
    lift: Lift, relaxed: Relaxed, bound: Figure, settings: Settings, *notes: str
) -> SelectorSolution | None:
    if relaxed.b is None:
        return None
    problem = lift.problem
    gap = certificate.gap(relaxed.objective, bound, relaxed.violation)
    excused = gap.plain > settings.target and gap.rounded <= settings.target
    if excused:
        notes += (f"Without the allowance for rounding error, the gap is {gap.plain:.1e}.",)
    coef = relaxed.b / problem.data.scale + 0.0
    intercept, residual = problem.intercept_and_residual(coef)
    return Solution(
        problem=problem,
        coef=coef,
        intercept=intercept,
        shift=np.zeros(residual.size),
        residual=residual,
        objective=relaxed.objective,
        dual=lift.multipliers(relaxed.point.u)[0],
        gap=float(gap.rounded if excused else gap.plain),
        verified=WITHIN_ROUNDING if excused else DUALITY_GAP,
        solver=relaxed.solver,
        unique=False,
        notes=notes,
    )
