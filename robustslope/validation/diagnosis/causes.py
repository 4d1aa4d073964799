"""A cause is a prediction about the answer, and counts only where the prediction comes true."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from robustslope.arrays import Floats
from robustslope.errors import SolveError
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.problem import Problem
from robustslope.solving.solution import Solution
from robustslope.solving.solve import fastest
from robustslope.validation.answer import Answer
from robustslope.validation.measures import measure
from robustslope.validation.verdict import Verdict

ROUGH = 1e-4  # a solver at its default tolerance is about this close to the problem it solves
BETTER = 1e3  # and a cause must fit this much better than the stated problem does
EXACT = 1e-14  # misfits below this are all rounding
SECONDS = 20.0  # for all the problems that `check` solves only to explain one failure
ENTRIES_PER_SECOND = 20_000  # of X; one such problem that takes longer is given up

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Evidence:
    """An answer with its verdict, to be held against causes until the deadline."""

    reference: Solution[Any]
    answer: Answer
    verdict: Verdict
    deadline: float = float("inf")
    _known: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def problem(self) -> Any:
        return self.reference.problem

    @property
    def coef(self) -> Floats:
        return self.answer.coef

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @cached_property
    def bare(self) -> Verdict:
        """The verdict on the coefficients alone."""
        if self.answer.intercept is None and self.answer.shift is None:
            return self.verdict
        return measure(self.reference, Answer(self.coef), self.verdict.tol)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result of a computation, which is made only the first time."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def solve(self, problem: Problem) -> Solution[Any] | None:
        """The certified solution, if there is one and there is time for it."""
        seconds = min(self.seconds_left, 1 + problem.y.size * self.coef.size / ENTRIES_PER_SECOND)
        try:
            return fastest(problem, time_limit=seconds) if seconds > 0 else None
        except SolveError:
            return None

    def error_on(self, problem: Problem) -> float | None:
        """How far the coefficients are from solving another problem; if far, a lower bound."""
        if isinstance(problem, PenalisedProblem) and problem.region.is_reals and not self.verdict:
            # A clearly better point on the way to the reference saves the solve.
            nearby = self.coef + (self.reference.coef - self.coef) / 10
            with suppress(SolveError, ValueError):
                here, there = problem.objective(self.coef), problem.objective(nearby)
                if here - there > 10 * ROUGH * max(here, self.reference.objective) > 0:
                    return 1 - there / here
        if (solution := self.solve(problem)) is None:
            return None
        return measure(solution, Answer(self.coef), self.verdict.tol).error

    def misfit(self, cause: "Cause") -> float | None:
        with np.errstate(all="ignore"):  # the answer may be wild
            return self.once(cause.name, lambda: cause.misfit(self))

    def supports(self, cause: "Cause") -> bool:
        """Whether the cause predicts this wrong answer."""
        misfit = self.misfit(cause)
        error = self.verdict.error if self.bare.ok else self.bare.error
        return misfit is not None and misfit <= min(ROUGH, error / BETTER)

    def refutes(self, cause: "Cause") -> bool:
        """Whether the cause would have spoiled this right answer."""
        return (self.misfit(cause) or 0) > max(ROUGH, self.verdict.tol)


class Cause(ABC):
    """A mistake that a solver can make.

    Attributes:
        name: A few words that identify it.
        is_vague: Whether it has a free parameter, and so yields to a cause that has none.
    """

    name: str
    is_vague: bool = False

    @property
    def credit(self) -> float:
        """What each answer that it explains counts for. A free parameter fits some by chance."""
        return 0.75 if self.is_vague else 1.0

    @abstractmethod
    def misfit(self, evidence: Evidence) -> float | None:
        """How far the answer is from what this mistake gives, on the scale of `Verdict.error`.

        None where the mistake cannot be made or cannot be tested.
        """

    @abstractmethod
    def finding(self, evidence: Sequence[Evidence]) -> str:
        """What to tell the author of the answers that it explains."""
