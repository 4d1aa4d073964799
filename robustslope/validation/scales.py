"""Find the multiple of the penalty, or of the bound, for which a wrong candidate is optimal.

Each guess comes from the candidate's optimality conditions, and counts only once the rescaled
problem has been solved and the candidate has been found to solve it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq

from robustslope.arrays import Floats, length
from robustslope.errors import SolveError
from robustslope.norms import dual_sorted_l1, sorted_l1
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve
from robustslope.validation.builders import delta_for_growth
from robustslope.validation.candidate import Candidate
from robustslope.validation.factors import nearest_factors, recognisable_factors
from robustslope.validation.penalised_errors import best_shifts
from robustslope.validation.verdict import Verdict, measure

SECONDS = 10.0  # for each problem that is solved only to explain a failure
SNAP = 0.02  # an estimate this close to a recognisable factor is first tried as that factor
ROUGH = 1e-4  # a solver at its default tolerance is about this close to the problem it solves
BETTER = 1e3  # and an explanation must fit this much better than the stated problem does
RANGE = 1e7  # multiples are sought between 1 / RANGE and RANGE


class Scale(NamedTuple):
    """A multiple, and the parameters that it multiplies."""

    value: float
    parameters: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Suspect:
    """A candidate that failed, to be held against other problems."""

    candidate: Candidate
    verdict: Verdict

    def solves(self, problem: Problem) -> bool:
        solution = try_to_solve(problem)
        return solution is not None and self.matches(solution, self.candidate)

    def matches(self, solution: Solution[Any], candidate: Candidate) -> bool:
        """Whether `candidate` is optimal there, or nearly so and far more nearly than here."""
        there = measure(solution, candidate, self.verdict.tol)
        return there.ok or _error(there) <= min(ROUGH, _error(self.verdict) / BETTER)


def _error(verdict: Verdict) -> float:
    return max(abs(verdict.suboptimality), verdict.violation, verdict.drift**2)


def try_to_solve(problem: Problem) -> Solution[Any] | None:
    try:
        return solve(problem, time_limit=SECONDS)
    except SolveError:
        return None


def implied_scale(problem: Problem, suspect: Suspect) -> Scale | None:
    """A multiple for which the candidate is optimal; a recognisable one if there is a choice."""
    n, unnamed = problem.y.size, []
    for guess in _guesses(problem, suspect):
        for value in nearest_factors(guess.value, n, SNAP):
            if suspect.solves(_rescaled(problem, guess.parameters, value)):
                return Scale(value, guess.parameters)
        unnamed.append(guess)
    confirmed = (g for g in unnamed if suspect.solves(_rescaled(problem, g.parameters, g.value)))
    return next(confirmed, None)


def _rescaled(problem: Any, parameters: tuple[str, ...], value: float) -> Problem:
    changes = {name: value * getattr(problem, name) for name in parameters}
    if "growth" in changes:
        growth = changes.pop("growth")
        changes["delta"] = delta_for_growth(growth)
    return replace(problem, **changes)


def _guesses(problem: Any, suspect: Suspect) -> Iterator[Scale]:
    find = _penalty_guesses if isinstance(problem, PenalisedProblem) else _bound_guesses
    return (guess for guess in find(problem, suspect.candidate) if 0 <= guess.value < np.inf)


def _bound_guesses(problem: SelectorProblem, candidate: Candidate) -> Iterator[Scale]:
    """An optimum other than zero meets its bound with equality."""
    b = candidate.coef * problem.data.scale
    reached, norm = float(np.abs(problem.bounded_residual(b)).max()), float(np.abs(b).sum())
    grown = problem.growth * norm
    if problem.eps > 0:
        yield Scale((reached - grown) / problem.eps, ("eps",))
    if grown > 0:
        growth = "delta" if problem.is_pure else "growth"
        if problem.eps > 0:
            yield Scale(reached / (grown + problem.eps), (growth, "eps"))
        yield Scale((reached - problem.eps) / grown, (growth,))


def _penalty_guesses(problem: PenalisedProblem, candidate: Candidate) -> Iterator[Scale]:
    """At an optimum u'X b = J_lam(b), for the dual point u that its residual gives."""
    if problem.lam[0] == 0:
        return
    choices: list[tuple[str, ...]] = [("lam",)]
    pull = partial(_pull, problem, candidate)
    yield Scale(max(pull(1.0), 0.0), ("lam",))
    if not candidate.coef.any():
        return
    if problem.mu is not None:
        choices += [("lam", "mu"), ("mu",)]
        yield Scale(_root(lambda scale: pull(scale) / scale - 1), ("lam", "mu"))
        yield Scale(_root(lambda scale: pull(scale) - 1), ("mu",))
    if isinstance(problem.loss, SquareRoot):
        yield from _guesses_without_residual(problem, candidate, choices)


def correlations(problem: PenalisedProblem, b: Floats) -> Floats:
    """X'u for the dual point u that the residual of b gives; zero if the residual vanishes."""
    data, errors = problem.data, _errors(problem, b)
    residual = errors - errors.mean() if data.intercept else errors
    if problem.mu is not None:
        residual = best_shifts(problem, errors, data.intercept)[2]
    if length(residual) <= 1e-9 * float(np.median(np.abs(errors))):
        return np.zeros(b.size)
    return data.design.correlate(residual / problem.loss.softness(length(residual)))


def _pull(problem: PenalisedProblem, candidate: Candidate, mu_scale: float) -> float:
    """The multiple of lam that balances the candidate's residual."""
    b = candidate.coef * problem.data.scale
    mu = None if problem.mu is None else mu_scale * problem.mu
    products = correlations(replace(problem, mu=mu), b)
    if not b.any():
        return dual_sorted_l1(products, problem.lam)  # the least multiple at which b vanishes
    return float(products @ b) / sorted_l1(b, problem.lam)


def _errors(problem: PenalisedProblem, b: Floats) -> Floats:
    location = np.median(problem.y) if problem.data.intercept else 0.0
    return problem.y - location - problem.data.design.times(b)


def _root(function: Callable[[float], float]) -> float:
    """A root of a function of a multiple, found by stepping outwards from 1; else NaN."""
    start = function(1.0)
    last = {1: 1.0, -1: 1.0}
    for far in np.geomspace(1.5, RANGE, 12):
        for side, near in last.items():
            if function(far**side) * start <= 0:
                return float(brentq(function, near, far**side, xtol=1e-300, rtol=1e-9, disp=False))
            last[side] = far**side
    return np.nan


def _guesses_without_residual(
    problem: PenalisedProblem, candidate: Candidate, choices: list[tuple[str, ...]]
) -> Iterator[Scale]:
    """A zero residual gives no dual point, and is optimal over a range of multiples.

    A penalty term falls as its multiple grows, so bisect for the candidate's, first among the
    recognisable factors.
    """
    b = candidate.coef * problem.data.scale
    errors = _errors(problem, b)
    if problem.mu is None:
        errors = errors - errors.mean() if problem.data.intercept else errors
        if length(errors) > ROUGH * length(_errors(problem, 0 * b)):
            return
    named = sorted(set(recognisable_factors(errors.size).values()))
    for parameters in choices:
        yield from (Scale(v, parameters) for v in _bisect(problem, b, parameters, named))
    fine = np.geomspace(1 / RANGE, RANGE, 2**16).tolist()
    yield from (Scale(v, ("lam",)) for v in _bisect(problem, b, ("lam",), fine))


def _bisect(
    problem: PenalisedProblem, b: Floats, parameters: tuple[str, ...], multiples: list[float]
) -> Iterator[float]:
    """One of the increasing `multiples` at which the optimum has the same penalty as b, if any."""
    target, low, high = sorted_l1(b, problem.lam), 0, len(multiples)
    while low < high:
        middle = (low + high) // 2
        solution = try_to_solve(_rescaled(problem, parameters, multiples[middle]))
        if solution is None:
            return
        surplus = sorted_l1(solution.coef * problem.data.scale, problem.lam) - target
        if abs(surplus) <= ROUGH * target:
            yield multiples[middle]
            return
        is_too_small = (surplus > 0) == ("lam" in parameters)
        low, high = (middle + 1, high) if is_too_small else (low, middle)
