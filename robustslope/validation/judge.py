"""Is another solver's answer right, and if not, why?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cvxpy as cp

from robustslope.inputs import as_flag, as_probability
from robustslope.problems.problem import Problem
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.validation import proof
from robustslope.validation.answer import Answer
from robustslope.validation.cases import Case, solution_if_feasible
from robustslope.validation.diagnosis import diagnose
from robustslope.validation.magnitudes import Magnitudes
from robustslope.validation.measures import measure
from robustslope.validation.programs import optimum_of, program_verdict, values_from
from robustslope.validation.verdict import DIVERGED, Verdict, on_infeasibility

TOL = 1e-6
SLACK_LIFT = "The usual linear program (|b|_1 <= t) can be feasible when the problem is not."

Subject = Problem | Solution[Any] | Case


def check(
    problem: Subject | cp.Problem,
    coef: Any,
    *,
    intercept: Any = None,
    shift: Any = None,
    tol: float = TOL,
    strict: bool = False,
    prove: bool = False,
    explain: bool = True,
) -> Verdict:
    """Judge an answer against the certified optimum, and say why it is wrong if it is.

    Any optimum of a problem with several passes. The verdict does not depend on units.

    Args:
        problem: What a builder returned, a catalogue case, or a cvxpy program. A certified
            solution of a problem saves the solve; a loaded one is solved again.
        coef: The answer's coefficients, in the units of the data as given. For a program,
            {variable: value}; variables that are left out take their best values. None claims
            that the constraints cannot be met.
        intercept: The answer's intercept. By default, the best one for `coef`.
        shift: The answer's shifts, in the units of y. By default, the best ones for `coef`.
        tol: The limit on suboptimality and violation. Its square root limits distance and drift.
        strict: Also fail an answer with a missing or extra column, however little that costs.
        prove: Also bound the optimal value in exact arithmetic; see `validation.prove`.
        explain: Look for the cause of a failure, which takes up to some dozens of solves.

    Raises:
        NotCertifiedError: The problem itself could not be solved, so there is no verdict.
    """
    tol, prove = as_probability(tol, "tol"), as_flag(prove, "prove")
    strict, explain = as_flag(strict, "strict"), as_flag(explain, "explain")
    if isinstance(problem, cp.Problem):
        if intercept is not None or shift is not None or strict or prove:
            raise ValueError(
                "intercept, shift, strict and prove are for what a builder returned. With a cvxpy "
                "program, pass only {variable: value} and tol."
            )
        values = values_from(problem, coef)
        return program_verdict(problem, optimum_of(problem), values, tol)
    stated = stated_problem(problem)
    answer = Answer.of(stated, coef, intercept, shift)
    if prove:
        proof.require_provable(stated)
    reference = reference_for(problem)
    verdict = verdict_on(reference, answer, tol, strict)
    if reference is None:
        unproved = ("There is no optimal value to bound in exact arithmetic.",) * prove
        lift = (SLACK_LIFT,) * (not verdict.ok and getattr(stated, "growth", 0) > 0)
        return replace(verdict, findings=verdict.findings + lift + unproved)
    if explain and not verdict.ok and answer is not None and answer.is_finite:
        verdict = diagnose(reference, answer, verdict)
    return replace(verdict, proof=proof.prove(reference)) if prove else verdict


def verdict_on(
    reference: Solution[Any] | None, answer: Answer | None, tol: float, strict: bool
) -> Verdict:
    """The verdict without a diagnosis. None stands for infeasibility on either side."""
    if reference is None or answer is None:
        return on_infeasibility(reference, answer is None, tol)
    if not answer.is_finite:
        return Verdict(ok=False, tol=tol, reference=reference, findings=(DIVERGED,))
    verdict = measure(reference, answer, tol, strict)
    return (
        replace(verdict, findings=tuple(_caveats(reference, verdict, strict)))
        if verdict
        else verdict
    )


def assert_optimal(problem: Subject | cp.Problem, coef: Any, **options: Any) -> None:
    """Raise an AssertionError that holds the verdict, unless `check` passes the answer.

    The arguments are those of `check`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    verdict = check(problem, coef, **options)
    if not verdict.ok:
        context = (
            f"\nCase {problem.name} is meant to catch: {problem.purpose}"
            if isinstance(problem, Case)
            else ""
        )
        raise AssertionError(f"{verdict}{context}")


def stated_problem(subject: Any) -> Problem:
    """The problem behind a solution or a case."""
    problem = subject.problem if isinstance(subject, Solution | Case) else subject
    if not isinstance(problem, Problem):
        raise ValueError(
            f"problem is a {type(subject).__name__}; pass what a builder such as "
            "robustslope.lasso returns, its solution, or a catalogue case."
        )
    problem.data.require_unchanged()
    return problem


def reference_for(subject: Subject) -> Solution[Any] | None:
    """The certified solution, or None if the problem is infeasible."""
    if isinstance(subject, Case):
        return subject.solution
    if isinstance(subject, Solution) and subject.certified and subject.gap <= Settings.tol:
        return subject
    return solution_if_feasible(stated_problem(subject))


def _caveats(reference: Solution[Any], verdict: Verdict, strict: bool) -> Iterator[str]:
    """What a pass does not show."""
    sizes, limit = Magnitudes.of(reference), verdict.tol**0.5
    if verdict.ill_determined:
        yield (
            f"Columns {verdict.named(verdict.ill_determined)} are nearly dependent, so their "
            "coefficients are ill-determined. They differ from the reference's, but the objective "
            "and the fit are right."
        )
    elif (verdict.distance or 0) > limit:
        yield "The objective is so flat that floating point cannot rank the two points."
    for label, columns in (("missing", verdict.missing), ("extra", verdict.extra)):
        if columns:
            yield (
                f"The {label} columns change the objective and the fit by less than the tolerance. "
                "Pass strict=True to fail them, as a test of a screening rule should."
            )
    if strict and not reference.unique:
        yield "The optimum is not proved unique, so strict has no one support to compare with."
    is_pinned = reference.unique or hasattr(reference.problem, "lam")
    if (rounding := sizes.fit_rounding if is_pinned else sizes.sum_rounding) > limit * sizes.fit:
        yield (
            f"Rounding in data of this range hides relative errors below "
            f"{rounding / sizes.fit:.0e}."
        )
