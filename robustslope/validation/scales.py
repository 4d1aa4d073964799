"""Find the multiple of the penalty, or of the bound, for which a wrong candidate is optimal.

Each guess comes from the candidate's optimality conditions, and counts only once the rescaled
problem has been solved and the candidate has been found to solve it.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.errors import SolveError
from robustslope.kernels import sorted_l1
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.problems.registry import delta_for_growth
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve
from robustslope.validation.balance import Balances
from robustslope.validation.candidate import Candidate
from robustslope.validation.factors import nearest_factors, recognisable_factors
from robustslope.validation.verdict import Verdict, measure

SECONDS = 20.0  # for all the problems that are solved only to explain one failure
MOST_DEFECT = 0.1  # a guess that breaks its own dual constraint by more is not worth a solve
SNAP = 0.02  # an estimate this close to a recognisable factor is first tried as that factor
ROUGH = 1e-4  # a solver at its default tolerance is about this close to the problem it solves
BETTER = 1e3  # and an explanation must fit this much better than the stated problem does
BLIND_SEARCH = 20_000  # entries of X; shifts hide a zero residual, and trying multiples is slow
RANGE = 1e7  # multiples are sought between 1 / RANGE and RANGE


class Scale(NamedTuple):
    """A multiple, and the parameters that it multiplies."""

    value: float
    parameters: tuple[str, ...]
    is_one_of_many: bool = False


@dataclass(frozen=True, eq=False)
class Suspect:
    """A candidate that failed, to be held against other problems."""

    candidate: Candidate
    verdict: Verdict
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def solve(self, problem: Problem) -> Solution[Any] | None:
        """The certified solution, if there is one and there is time for it."""
        seconds = self.seconds_left
        try:
            return solve(problem, time_limit=seconds) if seconds > 0 else None
        except SolveError:
            return None

    def solves(self, problem: Problem) -> bool:
        solution = self.solve(problem)
        return solution is not None and self.matches(solution, self.candidate)

    def matches(self, solution: Solution[Any], candidate: Candidate) -> bool:
        """Whether `candidate` is optimal there, or nearly so and far more nearly than here."""
        there = measure(solution, candidate, self.verdict.tol)
        return there.ok or _error(there) <= min(ROUGH, _error(self.verdict) / BETTER)


def _error(verdict: Verdict) -> float:
    return max(abs(verdict.suboptimality), verdict.violation, verdict.drift**2)


def implied_scale(problem: Problem, suspect: Suspect) -> Scale | None:
    """A multiple for which the candidate is optimal; a recognisable one if there is a choice."""
    n, unnamed = problem.y.size, []
    for guess in _guesses(problem, suspect):
        for value in nearest_factors(guess.value, n, SNAP):
            if suspect.solves(_rescaled(problem, guess.parameters, value)):
                return guess._replace(value=value)
        unnamed.append(guess)
    for guess in unnamed:
        if suspect.solves(_rescaled(problem, guess.parameters, guess.value)):
            return guess
    return None


def _rescaled(problem: Any, parameters: tuple[str, ...], value: float) -> Problem:
    changes = {name: value * getattr(problem, name) for name in parameters}
    if "growth" in changes:
        growth = changes.pop("growth")
        changes["delta"] = delta_for_growth(growth)
    return replace(problem, **changes)


def _guesses(problem: Any, suspect: Suspect) -> Iterator[Scale]:
    find = _penalty_guesses if isinstance(problem, PenalisedProblem) else _bound_guesses
    return (guess for guess in find(problem, suspect) if 0 <= guess.value < np.inf)


def _bound_guesses(problem: SelectorProblem, suspect: Suspect) -> Iterator[Scale]:
    """An optimum other than zero meets its bound with equality."""
    b = suspect.candidate.coef * problem.data.scale
    reached, norm = float(np.abs(problem.bounded_residual(b)).max()), float(np.abs(b).sum())
    grown = problem.growth * norm
    if problem.eps > 0:
        yield Scale((reached - grown) / problem.eps, ("eps",))
    if grown > 0:
        growth = "delta" if problem.is_pure else "growth"
        if problem.eps > 0:
            yield Scale(reached / (grown + problem.eps), (growth, "eps"))
        yield Scale((reached - problem.eps) / grown, (growth,))


def _penalty_guesses(problem: PenalisedProblem, suspect: Suspect) -> Iterator[Scale]:
    if problem.lam[0] == 0:
        return
    b = suspect.candidate.coef * problem.data.scale
    balances = Balances(problem, b)
    found = [(each, Scale(each.lam, ("lam",))) for each in balances.where(lambda x: x.mu - 1)]
    if problem.mu is not None and b.any():
        both, only_mu = balances.where(lambda x: x.mu - x.lam), balances.where(lambda x: x.lam - 1)
        found += [(each, Scale(each.lam, ("lam", "mu"))) for each in both]
        found += [(each, Scale(each.mu, ("mu",))) for each in only_mu]
    yield from (scale for each, scale in found if balances.defect(each) <= MOST_DEFECT)
    if not (isinstance(problem.loss, SquareRoot) and b.any()):
        return

    # A zero residual gives no dual point, and is optimal over a range of multiples.
    named = sorted(set(recognisable_factors(problem.y.size).values()))
    if problem.mu is not None:
        if b.size * problem.y.size > BLIND_SEARCH:
            return
        for parameters in (("lam", "mu"), ("mu",), ("lam",)):
            yield from _bisect(problem, suspect, parameters, named)
    elif length(balances.centred_errors) <= ROUGH * length(problem.data.design.times(b)):
        for multiples in (named, np.geomspace(1 / RANGE, RANGE, 2**16).tolist()):
            yield from _bisect(problem, suspect, ("lam",), multiples)


def _bisect(
    problem: PenalisedProblem, suspect: Suspect, parameters: tuple[str, ...], multiples: list[float]
) -> Iterator[Scale]:
    """Some of the increasing `multiples` with the candidate's J_lam, the nearest to 1 first."""

    def penalty(coef: Floats) -> float:
        return sorted_l1(coef * problem.data.scale, problem.lam)

    target, low, high, found = penalty(suspect.candidate.coef), 0, len(multiples), []
    while low < high:
        middle = (low + high) // 2
        solution = suspect.solve(_rescaled(problem, parameters, multiples[middle]))
        if solution is None:
            break
        surplus = penalty(solution.coef) - target
        is_too_small = (surplus > 0) == ("lam" in parameters)
        if abs(surplus) <= ROUGH * target:
            found.append(Scale(multiples[middle], parameters, is_one_of_many=True))
            is_too_small = multiples[middle] < 1
        low, high = (middle + 1, high) if is_too_small else (low, middle)
    return reversed(found)
