"""Say why an answer is wrong: list every known cause that predicts it, and no other."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from robustslope.solving.solution import Solution
from robustslope.validation.answer import Answer
from robustslope.validation.diagnosis.causes import BETTER, EXACT, SECONDS, Cause, Evidence
from robustslope.validation.diagnosis.fixed_points import FIXED_POINTS
from robustslope.validation.diagnosis.garblings import EXTRAS, GARBLINGS
from robustslope.validation.diagnosis.misreadings import MISREADINGS
from robustslope.validation.diagnosis.multiples import Multiple, multiples
from robustslope.validation.magnitudes import Magnitudes
from robustslope.validation.measures import domain_violation
from robustslope.validation.verdict import Verdict

CLOSE = 1e-2  # an error this small, with no cause, may be a lack of convergence


def diagnose(reference: Solution[Any], answer: Answer, verdict: Verdict) -> Verdict:
    """The failing verdict, with its causes and findings."""
    evidence = Evidence(reference, answer, verdict, time.monotonic() + SECONDS)
    causes = _best_fitting(evidence, supported_causes(evidence))
    findings = [cause.finding([evidence]) for cause in causes] or list(symptoms(evidence))
    if len(causes) > 1:
        findings.append(
            f"These {len(causes)} causes all fit this one answer. validation.audit tells them "
            "apart on other problems."
        )
    if evidence.seconds_left <= 0:
        findings.append("The search for a cause ran out of time, so it may have missed one.")
    found = [cause for cause in causes if isinstance(cause, Multiple)]
    if len(found) == 1:
        (only,) = found
        value = only.value(evidence)
        verdict = replace(verdict, implied_scale=value, scaled=only.scaled, factor=only.factor)
    return replace(verdict, causes=tuple(each.name for each in causes), findings=tuple(findings))


def supported_causes(evidence: Evidence) -> list[Cause]:
    """Every cause that predicts the answer."""
    if evidence.bare.ok and evidence.verdict.error > evidence.verdict.tol:
        causes: list[Cause] = [*EXTRAS]
    elif evidence.coef.any():
        causes = [*dict.fromkeys(multiples(evidence)), *MISREADINGS, *GARBLINGS, *FIXED_POINTS]
    else:  # nearly any mistake can give zero, so only the levels are tried
        causes = [m for m in multiples(evidence) if m.is_vague or m.parameters == ("mu",)]
    return [cause for cause in causes if evidence.supports(cause)]


def _best_fitting(evidence: Evidence, causes: list[Cause]) -> list[Cause]:
    """Drop a cause that fits far worse than another, and all but one name for a multiple."""
    misfits = {cause.name: evidence.misfit(cause) or 0.0 for cause in causes}
    least = max(min(misfits.values(), default=0), EXACT)
    kept = [cause for cause in causes if misfits[cause.name] <= BETTER * least]
    distinct: dict[Any, Cause] = {}
    for cause in sorted(kept, key=lambda cause: cause.is_vague):
        distinct.setdefault(cause.parameters if isinstance(cause, Multiple) else cause.name, cause)
    return list(distinct.values())


def symptoms(evidence: Evidence) -> Iterator[str]:
    """What can be said when no cause predicts the answer."""
    reference, verdict = evidence.reference, evidence.bare
    if verdict.ok:
        yield (
            "The coefficients are right, but the intercept and shifts together are not."
            if evidence.verdict.error > verdict.tol
            else "The answer is within the tolerance, but strict asks for the right support too."
        )
        return
    if verdict.violation > verdict.tol:
        outside = domain_violation(reference, evidence.coef, Magnitudes.of(reference)) > verdict.tol
        fault = "is outside the domain" if outside else "breaks the bound"
        yield f"The answer is infeasible: it {fault}."
    if max(verdict.drift, verdict.violation, abs(verdict.suboptimality)) <= CLOSE:
        yield (
            "The answer is close. Tighten the solver's tolerance; if that does not help, the "
            "solver converges to the wrong point."
        )
    else:
        yield "No known mistake explains the answer. Check that the solver converged."
