"""What `check` says of a candidate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustslope.display import MOST_ROWS, Summarised, Summary
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solution import Solution
from robustslope.validation.candidate import Candidate
from robustslope.validation.penalised_errors import penalised_errors
from robustslope.validation.proof import Proof
from robustslope.validation.selector_errors import selector_errors
from robustslope.validation.yardstick import Yardstick

NEGLIGIBLE = 1e-3  # a coefficient this much smaller than its counterpart counts as a zero


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict(Summarised):
    """How a candidate compares with the certified solution. It is true if `ok`.

    No measure depends on units, and each is net of rounding error.

    Attributes:
        ok: Whether `suboptimality` and `violation` are within `tol`, and `distance` and `drift`
            within its square root.
        tol: The tolerance.
        reference: The certified solution, or None if the problem is infeasible.
        objective: The candidate's objective, at its best intercept and shifts if it gave none.
        suboptimality: The excess over the optimal value, relative to that value or, where that
            is zero or huge, to the cost of a typical error. Only infeasible points are below 0.
        violation: The worst failure of a constraint, relative to that constraint's size.
        distance: The worst relative error of a coefficient; None unless the solution is unique.
        drift: The relative departure from what all optima share: their residual, their zeros and
            signs, and their tight constraints.
        missing: The columns that only the reference uses, if it is unique.
        extra: The columns that only the candidate uses, if the reference is unique.
        implied_scale: A multiple of the penalty (for a selector, of the bound) for which the
            candidate is optimal, or None if none was found. It is 1 if `ok`.
        scaled: What `implied_scale` multiplies, such as "lam" or "lam and mu".
        factor: The name of `implied_scale`, such as "1/n", if it is recognisable.
        findings: The likely causes of a failure, in words.
        proof: Rigorous bounds on the optimal value, if they were asked for.
    """

    ok: bool
    tol: float
    reference: Solution[Any] | None
    objective: float = np.nan
    suboptimality: float = np.inf
    violation: float = np.inf
    distance: float | None = None
    drift: float = np.inf
    missing: tuple[int, ...] = ()
    extra: tuple[int, ...] = ()
    implied_scale: float | None = None
    scaled: str | None = None
    factor: str | None = None
    findings: tuple[str, ...] = ()
    proof: Proof | None = None

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """The verdict as strict JSON can hold it: what is not finite is None."""
        fields = {k: v for k, v in vars(self).items() if k not in ("reference", "proof")}
        fields["optimum"] = self.reference and self.reference.objective
        fields["proof"] = self.proof and self.proof.to_dict()
        return {
            key: None if isinstance(value, float) and not np.isfinite(value) else value
            for key, value in fields.items()
        }

    def summary(self) -> Summary:
        title = "PASS: the answer is optimal" if self.ok else "FAIL: the answer is not optimal"
        if self.reference is None:
            return Summary(
                title, [("optimum", "none: the problem is infeasible")], (), self.findings
            )
        facts = [("optimum", f"{self.reference.objective:.15g} ({self.reference.problem.name})")]
        if self.proof is not None:
            facts.append(("proved", self.proof.interval))
        if not np.isnan(self.objective):
            facts += self._measures()
        return Summary(title, facts, (), self.findings)

    def _measures(self) -> list[tuple[str, str]]:
        def against(value: float, limit: float) -> str:
            return f"{value:.1e} ({'within' if abs(value) <= limit else 'OVER'} {limit:.2g})"

        assert self.reference is not None
        facts = [
            ("objective", f"{self.objective:.15g}"),
            ("suboptimality", against(self.suboptimality, self.tol)),
        ]
        if not isinstance(self.reference.problem, PenalisedProblem):
            facts.append(("violation", against(self.violation, self.tol)))
        distance = "not compared: the optimum is not proved unique"
        if self.distance is not None:
            distance = against(self.distance, self.tol**0.5)
        facts += [("distance", distance), ("drift", against(self.drift, self.tol**0.5))]
        names = self.reference.problem.data.names
        for label, columns in (("missing columns", self.missing), ("extra columns", self.extra)):
            shown = [str(j if names is None else names[j]) for j in columns[:MOST_ROWS]]
            if shown:
                facts.append((label, ", ".join(shown + ["..."] * (len(columns) > MOST_ROWS))))
        if self.implied_scale is not None and not self.ok:
            name = f" = {self.factor}" if self.factor else ""
            facts.append(("implied scale", f"{self.implied_scale:.6g}{name}, on {self.scaled}"))
        return facts


def measure(reference: Solution[Any], candidate: Candidate, tol: float) -> Verdict:
    """The verdict without a diagnosis."""
    sizes = Yardstick.of(reference)
    is_penalised = isinstance(reference.problem, PenalisedProblem)
    errors = (penalised_errors if is_penalised else selector_errors)(reference, candidate, sizes)
    ok = abs(errors.suboptimality) <= tol and errors.violation <= tol and errors.drift <= tol**0.5
    uniquely: dict[str, Any] = {}
    if reference.unique:
        ours, theirs = np.abs(reference.coef), np.abs(candidate.coef)
        small = tol * sizes.coef + sizes.coef_rounding
        uniquely = {
            "distance": sizes.relative_coef(candidate.coef - reference.coef),
            "missing": tuple(
                np.flatnonzero((ours > small) & (theirs <= NEGLIGIBLE * ours)).tolist()
            ),
            "extra": tuple(
                np.flatnonzero((theirs > small) & (ours <= NEGLIGIBLE * theirs)).tolist()
            ),
        }
        ok = ok and (uniquely["distance"] <= tol**0.5 or errors.is_level)
    return Verdict(
        ok=bool(ok),
        tol=tol,
        reference=reference,
        objective=errors.objective,
        suboptimality=errors.suboptimality,
        violation=errors.violation,
        drift=errors.drift,
        implied_scale=1.0 if ok else None,
        **uniquely,
    )
