"""Causes that multiply the penalty, or a selector's bound.

Each guess of the multiple comes from the answer's optimality conditions, and counts only once the
rescaled problem has been solved and the answer has been found to solve it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.problems.registry import delta_for_growth
from robustslope.problems.selector import SelectorProblem
from robustslope.validation.diagnosis.causes import EXACT, ROUGH, Cause, Evidence
from robustslope.validation.diagnosis.factors import factors_near, recognisable_factors
from robustslope.validation.diagnosis.stationarity import Stationarity

MOST_DEFECT = 0.1  # a guess that breaks its own dual constraint by more is not worth a solve
SNAP = 0.02  # an estimate this close to a recognisable factor is also tried as that factor
BLIND_SEARCH = 20_000  # entries of X; shifts hide a zero residual, and trying multiples is slow
RANGE = 1e7  # multiples are sought between 1 / RANGE and RANGE


class Guess(NamedTuple):
    """A multiple, and the parameters that it multiplies."""

    value: float
    parameters: tuple[str, ...]
    is_one_of_many: bool = False


@dataclass(frozen=True)
class Multiple(Cause):
    """Some parameters multiplied by a factor such as "1/n", or by any number if that is None."""

    parameters: tuple[str, ...]
    factor: str | None

    @property
    def scaled(self) -> str:
        return " and ".join(self.parameters).replace("growth", "(1 + delta) delta")

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.scaled} times {self.factor or 'a number'}"

    @property
    def is_vague(self) -> bool:  # type: ignore[override]
        return self.factor is None

    def value(self, evidence: Evidence) -> float:
        """The multiple that fits best."""
        return min(self._misfits(evidence))[1]

    def misfit(self, evidence: Evidence) -> float | None:
        least = min(self._misfits(evidence), default=(np.inf,))[0]
        return least if least < np.inf else None

    def _misfits(self, evidence: Evidence) -> Iterator[tuple[float, float]]:
        if self.factor is not None:
            named = recognisable_factors(evidence.problem.y.size)
            values = [named[self.factor]] if self.factor in named else []
        elif evidence.verdict.ok:
            values = []
        else:
            values = [g.value for g in _guesses(evidence) if g.parameters == self.parameters]
        return ((_misfit(evidence, self.parameters, value), value) for value in values)

    def finding(self, evidence: Sequence[Evidence]) -> str:
        start = f"The answer is optimal for {self.scaled} multiplied by"
        if len(evidence) > 1 and self.factor is not None:
            return f"{start} {self.factor}. {self._advice(evidence)}"
        telling = [each for each in evidence if each.coef.any() and not _has_range(each)]
        values = np.array([self.value(each) for each in telling or evidence])
        if np.ptp(values) > SNAP * values.max():
            return (
                f"{start} a number that changes with the problem, from {values.min():.3g} to "
                f"{values.max():.3g}. Look for a step size that a threshold lacks, or has twice."
            )
        value = f"{self.factor} = " * bool(self.factor) + f"{np.median(values):.6g}"
        if self.factor is None and len(evidence) == 1 and not evidence[0].coef.any():
            factors = recognisable_factors(evidence[0].problem.y.size)
            usual = [
                name for name in ("sqrt(2)", "2", "sqrt(2n)", "n") if factors[name] >= values[0]
            ]
            hint = f" A factor of {' or '.join(usual)} would do that." if usual else ""
            return (
                f"The answer is zero, which is optimal from {value} times {self.scaled} up.{hint}"
            )
        finding = f"{start} {value}. {self._advice(evidence)}"
        if any(map(_has_range, evidence)) and not telling:
            finding += " Its residual is zero, so a range of multiples further from 1 may fit too."
        return finding

    def _advice(self, evidence: Sequence[Evidence]) -> str:
        if self.factor is None:
            late = "; a solver that stopped early can also look like this" * (len(evidence) == 1)
            return f"That is no usual factor{late}."
        if "n-1" in self.factor and all(each.problem.data.standardize for each in evidence):
            return "One side may divide by n - 1 in a standard deviation."
        return "Compare how the two objectives are normalised."


def multiples(evidence: Evidence) -> Iterator[Multiple]:
    """The multiples that are worth a test on this answer."""
    for guess in _guesses(evidence):
        yield Multiple(guess.parameters, None)
        for factor in factors_near(guess.value, evidence.problem.y.size, SNAP):
            yield Multiple(guess.parameters, factor)
    if getattr(evidence.problem, "mu", None) is not None:  # these can hide the value of mu
        yield from (Multiple(("mu",), factor) for factor in ("sqrt(n)", "1/sqrt(n)"))


def _misfit(evidence: Evidence, parameters: tuple[str, ...], value: float) -> float:
    def compute() -> float:
        error = evidence.error_on(_rescaled(evidence.problem, parameters, value))
        return np.inf if error is None else error

    return evidence.once((parameters, value), compute)


def _has_range(evidence: Evidence) -> bool:
    return any(guess.is_one_of_many for guess in _guesses(evidence))


def _rescaled(problem: Any, parameters: tuple[str, ...], value: float) -> Problem:
    changes = {name: value * getattr(problem, name) for name in parameters}
    if "growth" in changes:
        growth = changes.pop("growth")
        changes["delta"] = delta_for_growth(growth)
    return replace(problem, **changes)


def _guesses(evidence: Evidence) -> list[Guess]:
    def compute() -> list[Guess]:
        problem = evidence.problem
        find = _penalty_guesses if isinstance(problem, PenalisedProblem) else _bound_guesses
        return [guess for guess in find(problem, evidence) if 0 <= guess.value < np.inf]

    return evidence.once("guesses", compute)


def _bound_guesses(problem: SelectorProblem, evidence: Evidence) -> Iterator[Guess]:
    """An optimum other than zero meets its bound with equality."""
    b = evidence.coef * problem.data.scale
    reached, norm = float(np.abs(problem.bounded_residual(b)).max()), float(np.abs(b).sum())
    grown = problem.growth * norm
    if problem.eps > 0:
        yield Guess((reached - grown) / problem.eps, ("eps",))
    if grown > 0:
        growth = "delta" if problem.is_pure else "growth"
        if problem.eps > 0:
            yield Guess(reached / (grown + problem.eps), (growth, "eps"))
        yield Guess((reached - problem.eps) / grown, (growth,))


def _penalty_guesses(problem: PenalisedProblem, evidence: Evidence) -> Iterator[Guess]:
    if problem.lam[0] == 0:
        return
    b = evidence.coef * problem.data.scale
    stationary = Stationarity(problem, b)
    plain = list(stationary.where(lambda x: x.mu - 1)) or [stationary.unshifted]
    found = [(each, Guess(each.lam, ("lam",))) for each in plain]
    if problem.mu is not None and b.any():
        both = [*stationary.where(lambda x: x.mu - x.lam), stationary.unshifted]
        found += [(each, Guess(each.lam, ("lam", "mu"))) for each in both]
        found += [(x, Guess(x.mu, ("mu",))) for x in stationary.where(lambda x: x.lam - 1)]
    guesses = [guess for each, guess in found if stationary.defect(each) <= MOST_DEFECT]
    yield from guesses
    if not (isinstance(problem.loss, SquareRoot) and b.any()):
        return
    if any(_misfit(evidence, each.parameters, each.value) <= EXACT**0.5 for each in guesses):
        return

    # A zero residual gives no dual point, and is optimal over a range of multiples.
    named = sorted(set(recognisable_factors(problem.y.size).values()))
    if problem.mu is not None:
        if b.size * problem.y.size > BLIND_SEARCH:
            return
        for parameters in (("lam", "mu"), ("mu",), ("lam",)):
            yield from _bisect(problem, evidence, parameters, named)
    elif problem.data.length(stationary.centred_errors) <= ROUGH * length(
        problem.data.design.times(b)
    ):
        for multiples in (named, np.geomspace(1 / RANGE, RANGE, 2**16).tolist()):
            yield from _bisect(problem, evidence, ("lam",), multiples)


def _bisect(
    problem: PenalisedProblem,
    evidence: Evidence,
    parameters: tuple[str, ...],
    multiples: list[float],
) -> Iterator[Guess]:
    """Some of the increasing `multiples` with the answer's J_lam, the nearest to 1 first."""

    def penalty(coef: Floats) -> float:
        return problem.penalty(coef, np.zeros(problem.y.size))

    target, low, high, found = penalty(evidence.coef), 0, len(multiples), []
    while low < high:
        middle = (low + high) // 2
        solution = evidence.solve(_rescaled(problem, parameters, multiples[middle]))
        if solution is None:
            break
        surplus = penalty(solution.coef) - target
        is_too_small = (surplus > 0) == ("lam" in parameters)
        if abs(surplus) <= ROUGH * target:
            found.append(Guess(multiples[middle], parameters, is_one_of_many=True))
            is_too_small = multiples[middle] < 1
        low, high = (middle + 1, high) if is_too_small else (low, middle)
    return reversed(found)
