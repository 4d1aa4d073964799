"""What `check` says of an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustslope.display import MOST_ROWS, Summarised, Summary
from robustslope.validation.proof import Proof

DIVERGED = "The answer has NaN, infinite or overflowing entries; the solver diverged."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict(Summarised):
    """How an answer compares with the certified solution. It is true if `ok`.

    No measure depends on units, and each is net of rounding error.

    Attributes:
        ok: Whether `suboptimality` and `violation` are within `tol`, and `distance` and `drift`
            within its square root. Coefficients that the data cannot determine are excused.
        tol: The tolerance.
        reference: The certified solution, or None if the problem is infeasible.
        objective: The answer's objective, at its best intercept and shifts if it gave none.
        suboptimality: The excess over the optimal value, relative to that value or, where that
            is zero or huge, to the cost of a typical error. Only infeasible points are below 0.
        violation: The worst failure of a constraint, relative to that constraint's size.
        distance: The worst relative error of a coefficient; None unless the solution is unique.
        drift: The relative departure from what all optima share: their residual, their zeros and
            signs, and their tight constraints.
        missing: The columns that only the reference uses, if it is unique.
        extra: The columns that only the answer uses, if the reference is unique.
        ill_determined: The nearly dependent columns whose coefficients were excused.
        implied_scale: A multiple of the penalty (for a selector, of the bound) for which the
            answer is optimal, or None unless exactly one was found. It is 1 if `ok`.
        scaled: What `implied_scale` multiplies, such as "lam" or "lam and mu".
        factor: The name of `implied_scale`, such as "1/n", if it is recognisable.
        causes: The names of all known mistakes that would give this answer.
        findings: Those causes in words, or what else there is to know.
        proof: Rigorous bounds on the optimal value, if they were asked for.
    """

    ok: bool
    tol: float
    reference: Any
    objective: float = np.nan
    suboptimality: float = np.inf
    violation: float = np.inf
    distance: float | None = None
    drift: float = np.inf
    missing: tuple[int, ...] = ()
    extra: tuple[int, ...] = ()
    ill_determined: tuple[int, ...] = ()
    implied_scale: float | None = None
    scaled: str | None = None
    factor: str | None = None
    causes: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    proof: Proof | None = None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def error(self) -> float:
        """The worst measure, with those of length squared: the least `tol` that could pass."""
        distance = 0.0 if self.ill_determined else self.distance or 0.0
        return max(
            abs(self.suboptimality), self.violation, min(max(self.drift, distance), 1e99) ** 2
        )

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
        name = getattr(getattr(self.reference, "problem", None), "name", "cvxpy program")
        facts = [("optimum", f"{self.reference.objective:.15g} ({name})")]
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
        if self.violation:
            facts.append(("violation", against(self.violation, self.tol)))
        distance = "not compared: the optimum is not proved unique"
        if self.distance is not None:
            distance = against(self.distance, self.tol**0.5)
            if self.ok and self.distance > self.tol**0.5:
                distance = f"{self.distance:.1e} (excused; see the note)"
        facts += [("distance", distance), ("drift", against(self.drift, self.tol**0.5))]
        for label, columns in (("missing columns", self.missing), ("extra columns", self.extra)):
            if columns:
                facts.append((label, self.named(columns)))
        if self.implied_scale is not None and not self.ok:
            name = f" = {self.factor}" if self.factor else ""
            facts.append(("implied scale", f"{self.implied_scale:.6g}{name}, on {self.scaled}"))
        return facts

    def named(self, columns: tuple[int, ...]) -> str:
        """Some columns, by name where they have names."""
        names = self.reference.problem.data.names
        shown = [str(j if names is None else names[j]) for j in columns[:MOST_ROWS]]
        return ", ".join(shown + ["..."] * (len(columns) > MOST_ROWS))


def on_infeasibility(reference: Any, is_claimed: bool, tol: float) -> Verdict:
    """The verdict where the problem is infeasible, or the answer says that it is."""
    if reference is None and is_claimed:
        return Verdict(ok=True, tol=tol, reference=None, suboptimality=0, violation=0, drift=0)
    finding = (
        "The answer says that the problem is infeasible, but it has a solution."
        if is_claimed
        else "No point meets the bounds and constraints, so the solver should have said so."
    )
    return Verdict(ok=False, tol=tol, reference=reference, findings=(finding,))
