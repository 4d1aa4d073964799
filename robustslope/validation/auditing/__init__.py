"""Find a solver's bugs: run it on many problems, group what fails, and shrink each failure."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from robustslope.inputs import as_choice, as_count, as_flag, as_number, as_probability
from robustslope.problems.problem import Problem
from robustslope.problems.registry import BUILDERS
from robustslope.validation.auditing.convergence import by_convergence
from robustslope.validation.auditing.grouping import UNDECIDED, Group, conditions, groups_of
from robustslope.validation.auditing.report import Failure, Report, slug, source_of_test
from robustslope.validation.auditing.runs import Bench, Run
from robustslope.validation.auditing.search import random_arguments, random_data
from robustslope.validation.auditing.shrinking import shrunk
from robustslope.validation.cases import catalogue, options_for
from robustslope.validation.diagnosis import symptoms
from robustslope.validation.judge import TOL
from robustslope.validation.statements import OPTIONS, Arguments, built

__all__ = ["Failure", "Report", "audit", "failure_of"]

ENOUGH = 24  # failures, after which the search has nothing to add
SEARCHING, EXPLAINING, PROBING = 0.35, 0.55, 0.75  # the shares of the time by which each is over
VISIBLE = 1e-3  # shrinking keeps an error at least this large, if it was


def audit(
    solver: Callable[..., Any],
    builder: str | Callable[..., Any],
    *,
    supports: Any = None,
    longer: Callable[..., Any] | None = None,
    seconds: float = 20.0,
    trials: int = 100,
    seed: int = 0,
    tol: float = TOL,
    strict: bool = False,
) -> Report:
    """Run a solver on the catalogue and on random problems, and say how it fails and why.

    Args:
        solver: From a problem to its coefficients, or to a dict of "coef", "intercept" and
            "shift". None claims that a selector is infeasible. NotImplementedError skips a problem.
        builder: A builder or its name. Or a model of your own: a function from X and y, of any
            shape, to a problem or a cvxpy program. For a program the call is `solver(X, y)`, which
            returns the variable named "coef" or the only one, or a dict of values by name.
        supports: The options to try, as in `catalogue`. By default "intercept", "standardize" and
            "sparse", and for a selector the domains.
        longer: The same solver with far more iterations and a tighter tolerance. It decides
            whether a failure is a lack of convergence, where experiments on `solver` cannot.
        seconds: The time for all that follows the catalogue. A solver's call is never cut short.
        trials: The most random problems.
        seed: Chooses them.
        tol: As in `check`.
        strict: As in `check`.
    """
    for name, function in (("solver", solver), ("longer", solver if longer is None else longer)):
        if not callable(function):
            raise ValueError(f"{name} is a {type(function).__name__}; pass a function.")
    seconds, trials = as_number(seconds, "seconds"), trials and as_count(trials, "trials")
    model, known = _model(builder, strict)
    options = options_for(known, supports)
    bench = Bench(solver, model, as_probability(tol, "tol"), as_flag(strict, "strict"))
    attempts = [bench.run(name, arguments) for name, arguments in _cases(model, known, options)]

    start, rng = time.monotonic(), np.random.default_rng(seed)
    for number in range(trials):
        failures = sum(run is not None and not run.ok for run in attempts)
        if time.monotonic() > start + SEARCHING * seconds or (failures >= ENOUGH and number >= 10):
            break
        drawn = random_arguments(rng, number, known, options) if known else random_data(rng, number)
        attempts.append(bench.run(f"random-{number}", drawn))
    runs, skipped = [run for run in attempts if run is not None], dict(bench.skipped)
    if not runs:
        raise ValueError(f"Every problem was skipped: {next(iter(skipped.values()))}.")

    groups = groups_of(runs, start + EXPLAINING * seconds)
    if groups and groups[-1].kind == UNDECIDED:
        groups += by_convergence(
            bench,
            longer,
            groups.pop(),
            any(each.causes for each in groups),
            start + PROBING * seconds,
        )
    end, found = max(start + seconds, time.monotonic() + (1 - PROBING) * seconds), []
    for number, group in enumerate(groups):
        now = time.monotonic()
        smallest = _smallest(bench, group, now + (end - now) / min(len(groups) - number, 2))
        failure = failure_of(group, runs, smallest)
        found.append(replace(failure, test=_test(bench, known, failure)))
    taken = BUILDERS[known].attributes if known else ()
    offered = [each for each in OPTIONS if known and (each in taken or "_" not in each)]
    return Report(
        model=known or _name(model, "model"),
        failures=tuple(found),
        verdicts={run.name: run.verdict for run in runs},
        skipped=skipped,
        not_tried=tuple(each for each in offered if each not in options),
    )


def failure_of(group: Group, runs: Sequence[Run], smallest: Run) -> Failure:
    """A group of failures, shown on one problem."""
    findings = group.findings
    if smallest.error is not None:
        findings = (smallest.error,)
    elif not findings and smallest.verdict is not None:
        findings = smallest.verdict.findings
        findings = findings if smallest.evidence is None else tuple(symptoms(smallest.evidence))
    return Failure(
        kind=group.kind,
        causes=group.causes,
        findings=findings,
        conditions=tuple(conditions(group, runs, smallest)),
        seen_on=tuple(run.name for run in group.runs),
        problem=smallest.problem,
        arguments=smallest.arguments,
        answer=smallest.returned,
        verdict=smallest.verdict,
    )


def _model(builder: Any, strict: bool) -> tuple[Callable[..., Any], str | None]:
    """The function that states the problems, and its name if it is one of our builders."""
    for name, known in BUILDERS.items():
        if builder is known.build:
            return builder, name
    if not callable(builder):
        return BUILDERS[as_choice(builder, "builder", BUILDERS)].build, builder
    for number in range(2):  # the audit would pass over such errors
        stated = built(builder, random_data(np.random.default_rng(0), number))
        if not isinstance(stated, Problem | cp.Problem):
            raise ValueError(
                f"The model returned a {type(stated).__name__}, not a problem or a cvxpy program."
            )
        if strict and not isinstance(stated, Problem):
            raise ValueError(
                "strict needs a builder's problem; a cvxpy program has no one support."
            )
    return builder, None


def _cases(
    model: Callable[..., Any], builder: str | None, options: frozenset[str]
) -> Iterator[tuple[str, Arguments]]:
    """The builder's cases. A model of the user's own gets the data of the plain ones."""
    for case in catalogue(builder or "slope", supports=options if builder else ()):
        data = {"X": case.problem.X, "y": case.problem.y}
        yield (case.name, case.arguments | data) if builder else (case.kind, data)


def _smallest(bench: Bench, group: Group, deadline: float) -> Run:
    runs = group.shown_by or group.runs
    shows_in_coef = any(run.evidence and not run.evidence.bare.ok for run in runs)

    def error(run: Run) -> float:
        verdict = run.evidence.bare if run.evidence and shows_in_coef else run.verdict
        return VISIBLE if verdict is None else min(verdict.error, VISIBLE)

    least = max(map(error, runs)) / 10
    start = min((run for run in runs if error(run) >= least), key=lambda run: run.size)
    return shrunk(bench, start, lambda run: error(run) >= least and group.includes(run), deadline)


def _test(bench: Bench, builder: str | None, failure: Failure) -> str:
    solver, answer = _name(bench.solver, "solver"), failure.answer
    options = f", tol={bench.tol!r}" * (bench.tol != TOL) + ", strict=True" * bench.strict
    if isinstance(failure.problem, Problem):
        lines, given = [], f"{solver}(problem)"
        if isinstance(answer, Mapping):
            given = f"**{given}"
        elif hasattr(answer, "coef"):
            lines = [f"answer = {given}"]
            parts = [name for name in ("coef", "intercept", "shift") if hasattr(answer, name)]
            given = ", ".join(f"{name}=answer.{name}" for name in parts)
    else:
        lines, given = [], f"{solver}(X, y)"
    lines.append(f"rs.validation.assert_optimal(problem, {given}{options})")
    model = f"rs.{builder}" if builder else _name(bench.model, "model")
    name = slug(builder or model, failure.causes[0] if failure.causes else failure.kind)
    return source_of_test(name, model, failure.arguments, lines)


def _name(function: Any, default: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default
