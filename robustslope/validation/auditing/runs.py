"""One problem, put to the solver and judged."""

import sysconfig
import traceback
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from robustslope.errors import InfeasibleError, SolveError
from robustslope.problems.problem import Problem
from robustslope.validation.answer import Answer
from robustslope.validation.cases import solution_if_feasible
from robustslope.validation.diagnosis.causes import Evidence
from robustslope.validation.judge import verdict_on
from robustslope.validation.programs import optimum_of, program_verdict, values_from
from robustslope.validation.statements import Arguments, built
from robustslope.validation.verdict import Verdict

REFERENCE_SECONDS = 10.0  # a problem that takes us longer is passed over
LIBRARIES = (str(Path(__file__).parents[2]), *map(sysconfig.get_path, ("stdlib", "purelib")))
PARTS = ("coef", "intercept", "shift")


@dataclass(frozen=True, eq=False)
class Run:
    """What came of one problem.

    Attributes:
        name: The case, or the number of the random problem.
        arguments: What the builder or the model was given.
        problem: What it returned.
        returned: What the solver returned.
        verdict: None if the solver raised, or returned something that is no answer.
        error: What went wrong then.
        evidence: What causes are tested on, for a finite answer to one of our problems.
    """

    name: str
    arguments: Arguments
    problem: Any
    returned: Any = None
    verdict: Verdict | None = None
    error: str | None = None
    evidence: Evidence | None = None

    @property
    def ok(self) -> bool:
        return self.verdict is not None and self.verdict.ok

    @cached_property
    def shape(self) -> tuple[int, int]:
        return np.shape(self.arguments["X"])  # type: ignore[return-value]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def coef(self) -> Any:
        """The coefficients, if the answer is a finite vector with one for each column."""
        if self.evidence is not None:
            return self.evidence.coef
        is_finite = self.verdict is not None and np.isfinite(self.verdict.objective)
        is_vector = isinstance(self.returned, np.ndarray) and self.returned.shape == self.shape[1:]
        return self.returned if is_finite and is_vector else None


@dataclass(frozen=True)
class Bench:
    """A solver, the model that states its problems, and how its answers are judged."""

    solver: Callable[..., Any]
    model: Callable[..., Any]
    tol: float
    strict: bool
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by the problem's name

    def run(self, name: str, arguments: Arguments) -> Run | None:
        """None if the problem has no certified answer, or the solver declines it."""
        try:
            problem = built(self.model, arguments)
            is_ours = isinstance(problem, Problem)
            solve: Any = solution_if_feasible if is_ours else optimum_of
            reference = solve(problem, REFERENCE_SECONDS)
        except (SolveError, ValueError) as error:
            self.skipped[name] = f"no reference solution ({type(error).__name__})"
            return None
        run = Run(name, arguments, problem)
        try:
            run = replace(run, returned=self.answer(arguments, is_ours))
        except NotImplementedError:
            self.skipped[name] = "the solver raised NotImplementedError"
            return None
        except InfeasibleError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = ([f for f in frames if not f.filename.startswith(LIBRARIES)] or frames)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}, in {place.name}"
            return replace(run, error=f"{type(error).__name__} at {where}: {error!s:.200}")
        return judged(run, reference, self.tol, self.strict)

    def answer(self, arguments: Arguments, takes_problem: bool) -> Any:
        """What the solver returns. It gets data of its own, which it may spoil."""
        data = arguments["X"].copy(), arguments["y"].copy()
        given = (built(self.model, arguments),) if takes_problem else data
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return self.solver(*given)


def judged(run: Run, reference: Any, tol: float, strict: bool) -> Run:
    """The run with the verdict on what was returned."""
    problem, returned = run.problem, run.returned
    try:
        if not isinstance(problem, Problem):
            values = values_from(problem, returned)
            return replace(run, verdict=program_verdict(problem, reference, values, tol))
        if isinstance(returned, Mapping):
            parts = [returned.get(name) for name in PARTS]
        elif hasattr(returned, "coef") and not hasattr(returned, "index"):
            parts = [getattr(returned, name, None) for name in PARTS]
        else:
            parts = [returned, None, None]
        answer = Answer.of(problem, *parts)
    except ValueError as error:
        return replace(run, error=f"The answer cannot be read: {error!s:.200}")
    verdict = verdict_on(reference, answer, tol, strict)
    if reference is None or answer is None or not answer.is_finite:
        return replace(run, verdict=verdict)
    return replace(run, verdict=verdict, evidence=Evidence(reference, answer, verdict))
