"""From a selector problem to its best point, with that point's true gap."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.errors import InfeasibleError, TimeLimitError
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.generation.linear import Iterate
from robustslope.solving.generation.restricted import RestrictedSolver
from robustslope.solving.selector.branching import branch, is_slack
from robustslope.solving.selector.generated import GeneratedRelaxation
from robustslope.solving.selector.refinement import refined
from robustslope.solving.selector.relaxation import Relaxation, Relaxed
from robustslope.solving.selector.stated import StatedRelaxation
from robustslope.solving.selector.uniqueness import is_unique
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution

BRANCHING_SECONDS = 60.0  # the limit on branching when the caller sets none
DOMAIN_TOLERANCE = 1e-7  # a domain with variables of its own is asked through a solver
TIE_NOTE = "Every feasible point of the simplex is optimal. This one has the smallest residual."

SelectorSolution = Solution[SelectorProblem]


class SelectorRoute:
    """Solves selectors on one data set, each from the basis at which the last one ended."""

    def __init__(self) -> None:
        self._last: Iterate | None = None
        self._solver = RestrictedSolver()

    def best_point(self, problem: SelectorProblem, settings: Settings) -> SelectorSolution | None:
        """The best point found, with its true gap.

        Raises:
            InfeasibleError: No point of the domain meets the bound.
            TimeLimitError: Branching reached its default limit.
        """
        best = self._unrefined(problem.snapshot(), settings)
        if best is None or (best.gap > settings.tol and settings.expired):
            return best
        # Refinement keeps the largest signs. Unless those are proved best, its lifts must be tight.
        again = partial(self._unrefined, settings=settings, may_branch=best.gap <= settings.tol)
        last = self._last
        best = refined(best, again, settings.tol)
        self._last = last
        return best

    def _unrefined(
        self, problem: SelectorProblem, settings: Settings, may_branch: bool = True
    ) -> SelectorSolution | None:
        relaxation, root = self._root(problem, settings)
        if root.bound.rounded == np.inf:
            _raise_infeasible(problem, "A dual ray, checked against the data, proves it.")
        if is_slack(relaxation.lift, root, settings):
            return _branched(relaxation, root, settings) if may_branch else None
        unique = is_unique(relaxation.lift, root)
        is_tied = problem.region.name == "simplex" and not problem.data.standardize and not unique
        if is_tied and (b := relaxation.smallest_residual(settings)) is not None:
            violation = certificate.infeasibility(problem, b, np.empty(0))
            if violation.rounded <= settings.target:
                closest = replace(root, b=b, violation=violation)
                return _solution(relaxation, closest, root.bound, settings, TIE_NOTE)
        return _solution(relaxation, root, root.bound, settings, unique=unique)

    def _root(self, problem: SelectorProblem, settings: Settings) -> tuple[Relaxation, Relaxed]:
        """Choose the engine, and solve the lift with it."""
        signs = problem.region.signs
        if settings.method != "conic":
            if self._last is None:
                self._solver.name = settings.solver or "HIGHS"
            generated = GeneratedRelaxation(problem, self._solver)
            root = generated.solve(signs, self._last, settings)
            self._last = root.point
            if not problem.region.curved or _settles_curved(generated, root, settings):
                return generated, root
            if settings.method == "fast" and not settings.expired:
                raise ValueError(
                    'The curved part of the domain binds, and method="fast" solves only linear '
                    'programs; use method="auto" or "conic".'
                )
        stated = StatedRelaxation(problem)
        return stated, stated.solve(signs, None, settings)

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


def _settles_curved(relaxation: Relaxation, root: Relaxed, settings: Settings) -> bool:
    """Whether the answer over a curved domain's linear part is that of the stated problem."""
    if root.b is None:
        return root.bound.rounded == np.inf
    problem = relaxation.problem
    is_inside = problem.region.violation(root.b / problem.data.scale) == 0
    return is_inside and not is_slack(relaxation.lift, root, settings)


def _branched(relaxation: Relaxation, root: Relaxed, settings: Settings) -> SelectorSolution | None:
    problem = relaxation.problem
    limited = settings
    if settings.deadline == np.inf:
        limited = replace(settings, deadline=time.monotonic() + BRANCHING_SECONDS)
    search = branch(relaxation, root, limited)
    if search.best is None and search.bound.rounded == np.inf:
        _raise_infeasible(problem, "Its lift is feasible, but checked rays rule out all signs.")
    note = (
        f"The lifted program was slack, so {search.nodes:,} branches of signs were solved. The "
        "gap is to the lowest of their bounds, and `dual` belongs to the best branch."
    )
    best = search.best
    solution = None if best is None else _solution(relaxation, best, search.bound, settings, note)
    if limited.expired and not settings.expired and not (solution and solution.gap <= settings.tol):
        raise TimeLimitError(
            f"{problem.name} is not convex here, and branching on signs stopped at its "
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
    relaxation: Relaxation,
    relaxed: Relaxed,
    bound: Figure,
    settings: Settings,
    *notes: str,
    unique: bool = False,
) -> SelectorSolution | None:
    if relaxed.b is None:
        return None
    lift, problem = relaxation.lift, relaxation.problem
    gap = certificate.gap(relaxed.objective, bound, relaxed.violation)
    rounded = gap.rounded <= settings.target < gap.plain or gap.rounded <= settings.tol < gap.plain
    if rounded and relaxed.objective:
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
        gap=float(gap.rounded if rounded else gap.plain),
        verified=WITHIN_ROUNDING if rounded else relaxed.verified or DUALITY_GAP,
        method=relaxation.method,
        solver=relaxed.solver,
        unique=unique and gap.rounded <= settings.target,
        notes=notes,
    )
