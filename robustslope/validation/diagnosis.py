"""Say why a candidate is wrong: most often it solves a slightly different problem."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.problems.registry import delta_for_growth, rebuilt
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import Solution
from robustslope.validation.balance import Balances
from robustslope.validation.candidate import Candidate
from robustslope.validation.factors import factor_name, recognisable_factors
from robustslope.validation.scales import ROUGH, Scale, Suspect, implied_scale
from robustslope.validation.selector_errors import domain_violation
from robustslope.validation.verdict import Verdict, measure
from robustslope.validation.yardstick import Yardstick

FEW_DECIMALS = 4  # as many as jsonlite writes by default
MOST_COPIED = 10_000_000  # entries of X; a diagnosis is not worth a copy of more
CLOSE = 1e-2  # a drift this small, with no other explanation, is a lack of convergence


def diagnose(reference: Solution[Any], candidate: Candidate, verdict: Verdict) -> Verdict:
    """The failing verdict, with its implied scale and findings."""
    problem, point = reference.problem, Candidate(candidate.coef)
    gave_more = candidate.intercept is not None or candidate.shift is not None
    bare = measure(reference, point, verdict.tol) if gave_more else verdict
    if bare.ok:
        return replace(verdict, findings=(_wrong_extras(reference, candidate, verdict.tol),))
    suspect = Suspect(point, bare)
    scale = implied_scale(problem, suspect)
    findings = []
    if scale is not None:
        scaled = " and ".join(scale.parameters).replace("growth", "(1 + delta) delta")
        name = factor_name(scale.value, problem.y.size)
        verdict = replace(verdict, implied_scale=scale.value, scaled=scaled, factor=name)
        findings.append(_scale_finding(problem, point, scale, verdict))
    if verdict.factor is None:
        findings = [*_misreadings(reference, suspect), *findings]
    findings = findings or list(_symptoms(reference, point, bare))
    if suspect.seconds_left <= 0:
        findings.append("The search for a cause ran out of time, so it may have missed one.")
    return replace(verdict, findings=tuple(findings))


def _wrong_extras(reference: Solution[Any], candidate: Candidate, tol: float) -> str:
    if candidate.shift is None or not measure(reference, replace(candidate, shift=None), tol).ok:
        return (
            "The coefficients are right, but the intercept is not; the reference has "
            f"{reference.intercept:.10g}, in the units of the columns as given."
        )
    in_units_of_y = replace(candidate, shift=candidate.shift * candidate.shift.size**0.5)
    if measure(reference, in_units_of_y, tol).ok:
        return "The shifts are the paper's theta. Multiply them by sqrt(n), into the units of y."
    return "The coefficients are right, but the shifts are not the best ones for them."


def _scale_finding(problem: Any, candidate: Candidate, scale: Scale, verdict: Verdict) -> str:
    value = f"{verdict.factor} = {scale.value:.6g}" if verdict.factor else f"{scale.value:.6g}"
    if not candidate.coef.any() and scale.parameters in (("lam",), ("eps",)):
        factors = recognisable_factors(problem.y.size)
        usual = [k for k in ("sqrt(2)", "2", "sqrt(2n)", "n") if factors.get(k, 0) >= scale.value]
        hint = f" A factor of {' or '.join(usual)} would do that." if usual else ""
        return f"The answer is zero, which is optimal from {value} times {verdict.scaled} up.{hint}"
    cause = "Compare how the two objectives are normalised."
    if verdict.factor is None:
        cause = "That is no usual factor; a solver that stopped early can also look like this."
    elif "n-1" in verdict.factor:
        cause = "One side divides by n - 1, perhaps in a standard deviation."
    if scale.is_one_of_many:
        cause += " Its residual is zero, so a range of multiples further from 1 may fit as well."
    return f"The answer is optimal for {verdict.scaled} multiplied by {value}. {cause}"


def _misreadings(reference: Solution[Any], suspect: Suspect) -> Iterator[str]:
    """The other problems and units for which the candidate is right."""
    problem, data, coef = reference.problem, reference.problem.data, suspect.candidate.coef
    if data.standardize and suspect.matches(reference, Candidate(coef / data.scale)):
        yield "The coefficients are on the standardised scale; divide them by the column scales."
    if coef.any() and suspect.matches(reference, Candidate(-coef)):
        yield "Every sign is flipped."
    is_round = coef.any() and np.array_equal(np.round(coef, FEW_DECIMALS), coef)
    if is_round and np.abs(coef - reference.coef).max() <= 10.0**-FEW_DECIMALS:
        yield "The answer is rounded. Write every digit; in R's jsonlite, pass digits = NA."
    for sentence, changes in _variants(problem):
        if suspect.solves(rebuilt(problem, **changes)):
            yield f"The answer is optimal {sentence}."
    if isinstance(problem, SelectorProblem):
        yield from _slack_lift(reference, suspect)
    elif data.intercept and _has_penalised_intercept(problem, suspect):
        yield "The answer is optimal if the intercept is penalised; it should not be."


def _variants(problem: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    data = problem.data
    yield (
        f"{'without' if data.intercept else 'with'} an intercept",
        {"intercept": not data.intercept},
    )
    yield (
        f"{'without' if data.standardize else 'with'} standardising the columns",
        {"standardize": not data.standardize},
    )
    if not (data.intercept or data.standardize):
        yield "with an intercept and standardised columns", {"intercept": True, "standardize": True}
    if isinstance(problem, SelectorProblem):
        if problem.region.name != "reals":
            yield "if the domain is ignored", {"domain": "reals"}
        if problem.compensation is not None and problem.compensation.any():
            yield "without the compensation", {"compensation": 0}
        if problem.delta > 0 and not problem.is_pure:
            delta = delta_for_growth(problem.delta)
            yield "with delta in place of (1 + delta) delta, as in R's hdme", {"delta": delta}
    elif problem.lam[0] > problem.lam[-1]:
        yield "with every weight equal to the largest, as in a Lasso", {"lam": problem.lam[0]}


def _has_penalised_intercept(problem: PenalisedProblem, suspect: Suspect) -> bool:
    data = problem.data
    if data.X.size > MOST_COPIED:
        return False
    columns = data.X @ sparse.diags_array(1 / data.scale)
    stack = sparse.hstack if sparse.issparse(columns) else np.hstack
    X = stack([columns, np.ones((data.y.size, 1))])
    lam = np.append(problem.lam, problem.lam[-1])
    solution = suspect.solve(rebuilt(problem, X=X, lam=lam, intercept=False, standardize=False))
    if solution is None:
        return False
    coef = np.append(suspect.candidate.coef * data.scale, solution.coef[-1])
    return suspect.matches(solution, Candidate(coef))


def _slack_lift(reference: Solution[SelectorProblem], suspect: Suspect) -> Iterator[str]:
    problem, coef = reference.problem, suspect.candidate.coef
    outside = domain_violation(reference, coef, Yardstick.of(reference))
    if problem.growth == 0 or not outside <= suspect.verdict.tol < suspect.verdict.violation:
        return
    reached = np.abs(problem.bounded_residual(coef * problem.data.scale)).max()
    t, norm = (reached - problem.eps) / problem.growth, suspect.verdict.objective
    if norm * (1 + ROUGH) < t <= reference.objective * (1 + suspect.verdict.tol):
        yield (
            f"The answer meets the bound only with t = {t:.6g} in place of its norm, {norm:.6g}. "
            "The usual linear program (|b|_1 <= t) is slack here: the problem is not convex."
        )


def _symptoms(reference: Solution[Any], candidate: Candidate, verdict: Verdict) -> Iterator[str]:
    """What can be said when no other problem explains the candidate."""
    problem, sizes = reference.problem, Yardstick.of(reference)
    if verdict.violation > verdict.tol:
        outside = domain_violation(reference, candidate.coef, sizes) > verdict.tol
        fault = "is outside the domain" if outside else "breaks the bound"
        yield f"The answer is infeasible: it {fault}."
    elif isinstance(problem, PenalisedProblem) and problem.lam[0] > problem.lam[-1]:
        if mistake := _misapplied_weights(problem, candidate.coef):
            yield f"The weights were applied {mistake}."
            return
        yield from _split_ties(reference, candidate.coef)
    if max(verdict.drift, verdict.violation, abs(verdict.suboptimality)) <= CLOSE:
        yield (
            "The answer is close. Tighten the solver's tolerance; if that does not help, the "
            "solver converges to the wrong point."
        )
    else:
        yield "No convention explains the answer. Check that the solver converged."


def _misapplied_weights(problem: PenalisedProblem, coef: Floats) -> str | None:
    """Where nothing is tied, each coefficient's correlation with the residual is its weight."""
    b = coef * problem.data.scale
    order = np.argsort(-np.abs(b))[: np.count_nonzero(b)]
    if order.size < 2:
        return None
    balances = Balances(problem, b)
    residual = next(balances.where(lambda each: each.mu - 1)).residual
    felt = (np.sign(b) * balances.correlations(residual))[order]
    for weights, mistake in (
        (problem.lam[::-1][: order.size], "in reverse: the largest must go to the largest |b|"),
        (problem.lam[order], "by column; they must go by the rank of |b|"),
    ):
        if np.abs(felt - weights).max() < CLOSE * np.abs(weights - problem.lam[: order.size]).max():
            return mistake
    return None


def _split_ties(reference: Solution[PenalisedProblem], coef: Floats) -> Iterator[str]:
    scale = reference.problem.data.scale
    ours, theirs = np.abs(reference.coef) * scale, np.abs(coef) * scale
    ranked = np.argsort(-ours)[: reference.support.size]
    is_tied = np.isclose(ours[ranked[1:]], ours[ranked[:-1]], rtol=1e-12, atol=0)
    is_split = is_tied & (np.abs(np.diff(theirs[ranked])) > ROUGH * ours[ranked[1:]])
    if is_split.any():
        first = int(is_split.argmax())
        yield (
            f"Columns {ranked[first]} and {ranked[first + 1]} tie in size at the optimum, but not "
            "in the answer. One cause is a proximal map that pools adjacent violators too little."
        )
