"""From a selector problem to its best point, with that point's true gap."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.errors import InfeasibleError, TimeLimitError
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.selector.branching import Relax, branch, is_slack
from robustslope.solving.selector.curved import DOMAIN_TOLERANCE, OVER_HALF_SPACE, CurvedRelaxation
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import PrimalDual
from robustslope.solving.selector.refinement import refined
from robustslope.solving.selector.relaxation import LinearRelaxation, Relaxed
from robustslope.solving.selector.uniqueness import is_unique
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution

BRANCHING_SECONDS = 60.0  # the limit on branching when the caller sets none
NO_PROOF = "a domain that is not polyhedral allows no independent proof."
TIE_NOTE = "Every feasible point of the simplex is optimal. This one has the smallest residual."

SelectorSolution = Solution[SelectorProblem]


class SelectorRoute:
    """Solves selectors on one data set, each from the basis at which the last one ended."""

    def __init__(self) -> None:
        self._last: PrimalDual | None = None

    def best_point(self, problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
        """The best point found, with its true gap.

        Raises:
            InfeasibleError: No point of the domain meets the bound.
            TimeLimitError: Branching reached its default limit.
        """
        best = self._best_point(problem.snapshot(), settings)
        if best is None or best.gap > settings.tol or best.problem.region.curved:
            return best
        last = self._last
        best = refined(best, lambda rest: self._if_feasible(rest, settings), settings.tol)
        self._last = last
        return best

    def _if_feasible(self, problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
        try:
            return self._best_point(problem, settings)
        except InfeasibleError:
            return None

    def _best_point(self, problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
        lift, region = Lift(problem), problem.region
        # A curved domain is first widened to its linear part, which often holds the answer.
        first = replace(settings, whole=False) if region.curved else settings
        linear = LinearRelaxation(lift, first)
        root = linear.solve(region.signs, self._last)
        self._last = root.point
        if root.bound.rounded == np.inf:
            _raise_infeasible(problem, "A dual ray, checked against the data, proves it.")
        if region.curved and (settings.whole or not _is_inside(lift, root, settings)):
            return _on_curved_domain(problem, settings)
        if is_slack(lift, root, settings):
            return _branched(lift, root, settings, lambda s: LinearRelaxation(lift, s).solve)
        unique = is_unique(lift, root)
        is_tied = region.name == "simplex" and not problem.data.standardize and not unique
        if is_tied and (closest := linear.with_smallest_residual(root)):
            return _solution(lift, closest, root.bound, settings, TIE_NOTE)
        return _solution(lift, root, root.bound, settings, unique=unique)

    def vanishing_level(self, problem: SelectorProblem, over: str, settings: Settings) -> float:
        """The smallest level at which zero is feasible, and so optimal; infinite if none is.

        At zero the bound is eps whatever delta is, so no delta makes a solution vanish.
        """
        zero = np.zeros(problem.data.shape[1])
        if problem.region.violation(zero) > DOMAIN_TOLERANCE:
            return np.inf
        largest = float(np.abs(problem.bounded_residual(zero)).max())
        if over == "eps":
            return largest
        return 0.0 if largest <= problem.eps else np.inf

    def starting_level(self, problem: SelectorProblem, over: str, settings: Settings) -> float:
        """Where a path starts by default: the vanishing level, if there is one.

        Otherwise eps starts at |g|_inf, and delta where errors are as large as the entries of Z.
        """
        if over == "eps":
            return float(np.abs(problem.bounded_residual(np.zeros(problem.data.shape[1]))).max())
        return float(problem.data.design.column_norms.max()) / problem.data.shape[0] ** 0.5


def _is_inside(lift: Lift, relaxed: Relaxed, settings: Settings) -> bool:
    """Whether the optimum over a curved domain's linear part solves the stated problem."""
    if relaxed.b is None or is_slack(lift, relaxed, settings):
        return False
    return lift.problem.region.violation(relaxed.b / lift.problem.data.scale) == 0


def _on_curved_domain(problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
    curved = CurvedRelaxation(problem, settings)
    lift, root = curved.lift, curved.solve(problem.region.signs, None)
    if root.bound.rounded == np.inf:
        _raise_infeasible(problem, f"{root.solver} says so; {NO_PROOF}")
    if is_slack(lift, root, settings):
        solution = _branched(lift, root, settings, lambda s: CurvedRelaxation(problem, s).solve)
    else:
        solution = _solution(lift, root, root.bound, settings)
    return solution and replace(solution, problem=problem, verified=OVER_HALF_SPACE)


def _branched(
    lift: Lift, root: Relaxed, settings: Settings, relaxation: Callable[[Settings], Relax]
) -> SelectorSolution | None:
    limited = settings
    if settings.deadline == np.inf:
        limited = replace(settings, deadline=time.monotonic() + BRANCHING_SECONDS)
    search = branch(lift, root, relaxation(limited), limited)
    if search.best is None and search.bound.rounded == np.inf:
        proof = NO_PROOF if lift.problem.region.curved else "each branch was checked."
        _raise_infeasible(lift.problem, f"Its lift is feasible, but no choice of signs is; {proof}")
    note = (
        f"The lifted program was slack, so {search.nodes:,} branches of signs were solved. The "
        "gap is to the lowest of their bounds, and `dual` belongs to the best branch."
    )
    best = search.best
    solution = None if best is None else _solution(lift, best, search.bound, settings, note)
    if limited.expired and not settings.expired and not (solution and solution.gap <= settings.tol):
        raise TimeLimitError(
            f"{lift.problem.name} is not convex here, and branching on signs stopped at its "
            f"default limit of {BRANCHING_SECONDS:g} s. Pass time_limit to search for longer. "
            "This error's `best` is the best feasible point, if one was found.",
            solution and replace(solution, certified=False),
        )
    return solution


def _raise_infeasible(problem: SelectorProblem, proof: str) -> None:
    """Raise, unless least squares is feasible: then the proof rests on rounding error."""
    if problem.is_pure or problem.compensation is not None or problem.region.name != "reals":
        cures = " or ".join(sorted(problem.level_names))
        raise InfeasibleError(
            f"{problem.name} is not feasible: no point of the domain meets the bound. {proof} "
            f"Raise {cures}, or widen the domain."
        )


def _solution(
    lift: Lift,
    relaxed: Relaxed,
    bound: Figure,
    settings: Settings,
    *notes: str,
    unique: bool = False,
) -> SelectorSolution | None:
    if relaxed.b is None:
        return None
    problem = lift.problem
    gap = certificate.gap(relaxed.objective, bound, relaxed.violation)
    excused = gap.rounded <= settings.target < gap.plain or gap.rounded <= settings.tol < gap.plain
    if excused and relaxed.objective:
        plain = abs(1 - bound.plain / relaxed.objective)
        notes += (f"Without the allowance for rounding error, the duality gap is {plain:.1e}.",)
    coef = relaxed.b / problem.data.scale + 0.0
    intercept, residual = problem.intercept_and_residual(coef)
    return Solution(
        problem=problem,
        coef=coef,
        intercept=intercept,
        shift=np.zeros(residual.size),
        residual=residual,
        objective=relaxed.objective,
        dual=np.concatenate(lift.multipliers(relaxed.point.u)),
        gap=float(gap.rounded if excused else gap.plain),
        verified=WITHIN_ROUNDING if excused else DUALITY_GAP,
        solver=relaxed.solver,
        unique=unique and gap.rounded <= settings.target,
        notes=notes,
    )
