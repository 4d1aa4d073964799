"""Is another solver's answer right, and if not, why?"""

from dataclasses import replace
from typing import Any

from robustslope.inputs import as_flag, as_probability
from robustslope.problems.problem import Problem
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.validation import proof
from robustslope.validation.candidate import Candidate
from robustslope.validation.cases import Case, solution_if_feasible
from robustslope.validation.diagnosis import diagnose
from robustslope.validation.verdict import Verdict, measure
from robustslope.validation.yardstick import Yardstick

TOL = 1e-6

Subject = Problem | Solution[Any] | Case


def check(
    problem: Subject,
    coef: Any,
    *,
    intercept: Any = None,
    shift: Any = None,
    tol: float = TOL,
    prove: bool = False,
    explain: bool = True,
) -> Verdict:
    """Judge a candidate against the certified optimum, and say why it is wrong if it is.

    Any optimum of a problem with several passes. The verdict does not depend on units.

    Args:
        problem: What a builder returned, or a catalogue case. A certified solution saves the
            solve; one that is not certified, such as a loaded one, is solved again.
        coef: The candidate's coefficients, in the units of the data as given. For a selector,
            None claims that the problem is infeasible.
        intercept: The candidate's intercept. By default, the best one for `coef`.
        shift: The candidate's shifts, in the units of y. By default, the best ones for `coef`.
        tol: The limit on suboptimality and violation. Its square root limits distance and drift.
        prove: Also bound the optimal value in exact arithmetic; see `validation.prove`.
        explain: Look for the cause of a failure, which takes up to some dozens of solves.

    Raises:
        NotCertifiedError: The problem itself could not be solved, so there is no verdict.
    """
    tol, prove = as_probability(tol, "tol"), as_flag(prove, "prove")
    explain, stated = as_flag(explain, "explain"), _stated(problem)
    claims_infeasible = coef is None and isinstance(stated, SelectorProblem)
    candidate = None if claims_infeasible else Candidate.of(stated, coef, intercept, shift)
    if prove:
        proof.require_provable(stated)
    reference = _reference(problem)
    if reference is None:
        return _on_infeasible(claims_infeasible, tol, prove)
    if candidate is None:
        finding = (
            "The answer says that the problem is infeasible, but it has a solution."
            if claims_infeasible
            else "The answer has NaN, infinite or overflowing entries; the solver diverged."
        )
        verdict = Verdict(ok=False, tol=tol, reference=reference, findings=(finding,))
    else:
        verdict = measure(reference, candidate, tol)
        if verdict.ok:
            verdict = replace(verdict, findings=_caveats(reference, verdict))
        elif explain:
            verdict = diagnose(reference, candidate, verdict)
    return replace(verdict, proof=proof.prove(reference)) if prove else verdict


def assert_optimal(problem: Subject, coef: Any, **options: Any) -> None:
    """Raise an AssertionError that holds the verdict, unless `check` passes the candidate.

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


def _stated(subject: Any) -> Problem:
    problem = subject.problem if isinstance(subject, Solution | Case) else subject
    if not isinstance(problem, Problem):
        raise ValueError(
            f"problem is a {type(subject).__name__}; pass what a builder such as "
            "robustslope.lasso returns, its solution, or a catalogue case."
        )
    problem.data.require_unchanged()
    return problem


def _reference(subject: Subject) -> Solution[Any] | None:
    if isinstance(subject, Case):
        return subject.solution
    if isinstance(subject, Solution) and subject.certified and subject.gap <= Settings.tol:
        return subject
    return solution_if_feasible(_stated(subject))


def _on_infeasible(agrees: bool, tol: float, prove: bool) -> Verdict:
    findings = ["There is no optimal value to bound in exact arithmetic."] * prove
    if agrees:
        nothing: dict[str, Any] = {"suboptimality": 0.0, "violation": 0.0, "drift": 0.0}
        return Verdict(ok=True, tol=tol, reference=None, findings=tuple(findings), **nothing)
    finding = (
        "No point meets the bound, so the solver should have said so. The usual linear program "
        "(|b|_1 <= t) can be feasible when the problem is not."
    )
    return Verdict(ok=False, tol=tol, reference=None, findings=(finding, *findings))


def _caveats(reference: Solution[Any], verdict: Verdict) -> tuple[str, ...]:
    """What a pass does not show."""
    sizes, limit, caveats = Yardstick.of(reference), verdict.tol**0.5, []
    if (verdict.distance or 0) > limit:
        caveats.append("The objective is so flat that floating point cannot rank the two points.")
    if sizes.fit_rounding > limit * sizes.fit:
        caveats.append(
            f"Rounding in data of this range hides relative errors below "
            f"{sizes.fit_rounding / sizes.fit:.0e}."
        )
    return tuple(caveats)
