"""Follow a run: measure thousands of iterates against one certified solution."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats, Indices, Mask, frozen
from robustslope.display import Summarised, Summary
from robustslope.inputs import as_floats, as_probability, as_vector
from robustslope.problems.design import dense
from robustslope.solving.solution import Solution
from robustslope.validation.answer import Answer, is_measurable
from robustslope.validation.judge import TOL, Subject, reference_for
from robustslope.validation.magnitudes import Magnitudes
from robustslope.validation.measures import errors_of, support_errors

BATCH = 100_000  # entries of the iterates, or of their residuals, that are measured at once
TIE = 1e-9  # the relative difference within which two sizes are one cluster


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trace(Summarised):
    """The measures of `Verdict`, with one value for each iterate. Infinite where it diverged.

    Attributes:
        reference: The certified solution. Unless it is `unique`, an optimal iterate may keep a
            `distance` from it and have other columns.
        times: The seconds at which the iterates were reached, if they were given.
        objective: The objective, at the best intercept and shifts.
        suboptimality: Its relative excess over the optimal value.
        violation: The worst relative failure of a constraint.
        distance: The worst relative error of a coefficient.
        missing: How many of the reference's columns the iterate lacks.
        extra: How many others it uses.
        support_found: The first iterate from which all have the reference's support, or None.
        clusters_found: The first from which all have its signs, ties and order too, or None.
    """

    reference: Solution[Any]
    times: Floats | None
    objective: Floats
    suboptimality: Floats
    violation: Floats
    distance: Floats
    missing: Indices
    extra: Indices
    support_found: int | None
    clusters_found: int | None

    def __len__(self) -> int:
        return self.objective.size

    def summary(self) -> Summary:
        facts = [("last suboptimality", f"{self.suboptimality[-1]:.1e}")]
        facts += [("last violation", f"{self.violation[-1]:.1e}")] * bool(self.violation.any())
        facts.append(("last distance", f"{self.distance[-1]:.1e}"))
        for label, found in (("support", self.support_found), ("clusters", self.clusters_found)):
            facts.append((f"{label} found", "never" if found is None else f"at iterate {found:,}"))
        notes = ["The optimum is not proved unique, so another may have other columns."]
        title = f"trace of {len(self):,} iterates ({self.reference.problem.name})"
        return Summary(title, facts, (), notes * (not self.reference.unique))


def trace(problem: Subject, iterates: Any, *, times: Any = None, tol: float = TOL) -> Trace:
    """Measure every iterate of a run, after one solve.

    Args:
        problem: What a builder returned, a catalogue case, or a certified solution.
        iterates: One row of coefficients for each iterate, in the units of the data as given.
        times: The seconds at which each was reached, for `plot_traces`.
        tol: A coefficient below this share of a typical one counts as zero.
    """
    if isinstance(problem, cp.Problem):
        raise ValueError("trace takes what a builder returned; for a cvxpy program, use check.")
    tol, reference = as_probability(tol, "tol"), reference_for(problem)
    if reference is None:
        raise ValueError("The problem is infeasible, so there is no solution to measure against.")
    n, p = reference.problem.data.shape
    is_lazy = hasattr(iterates, "__next__")  # a generator may yield one array again and again
    coefs = as_floats([np.array(x) for x in iterates] if is_lazy else dense(iterates), "iterates")
    if coefs.ndim != 2 or coefs.shape[1] != p or len(coefs) == 0:
        raise ValueError(
            f"iterates has shape {coefs.shape}; pass one row of {p} coefficients for each iterate."
        )
    is_finite, sizes = is_measurable(reference.problem, coefs), Magnitudes.of(reference)
    coefs, rows = np.where(is_finite[:, None], coefs, 0.0), max(BATCH // max(n, p), 1)
    batches = [
        _measures(reference, coefs[i : i + rows], sizes, tol) for i in range(0, len(coefs), rows)
    ]
    *measures, missing, extra, has_clusters = map(np.concatenate, zip(*batches, strict=True))
    objective, suboptimality, violation, distance = (
        frozen(np.where(is_finite, each, np.inf)) for each in measures
    )
    has_support = is_finite & (missing + extra == 0)
    return Trace(
        reference=reference,
        times=None if times is None else as_vector(times, "times", len(coefs), "iterate"),
        objective=objective,
        suboptimality=suboptimality,
        violation=violation,
        distance=distance,
        missing=missing,
        extra=extra,
        support_found=_from_when(has_support),
        clusters_found=_from_when(has_support & has_clusters),
    )


def _measures(reference: Solution[Any], coefs: Floats, sizes: Magnitudes, tol: float) -> tuple:
    errors = errors_of(reference, Answer(coefs), sizes)
    missing, extra = support_errors(reference, coefs, sizes, tol, strict=False)
    problem, support = reference.problem, reference.support
    ours = (reference.coef * getattr(problem, "units", problem.data.scale))[support]
    order = np.argsort(np.abs(ours))
    ours, theirs = ours[order], (coefs[:, support] / reference.coef[support] * ours)[:, order]
    has_clusters = (ours * theirs > 0).all(axis=1)
    if np.ptp(getattr(problem, "lam", 0)):  # equal weights tie nothing
        has_clusters &= (_steps(theirs) == _steps(ours)).all(axis=1)
    distance = sizes.relative_coef(coefs - reference.coef)
    return (*errors[:3], distance, missing.sum(axis=1), extra.sum(axis=1), has_clusters)


def _steps(values: Floats) -> Floats:
    """Whether each size is above, level with or below the one before."""
    steps = np.diff(np.abs(values))
    return np.sign(steps) * (np.abs(steps) > TIE * np.abs(values[..., 1:]))


def _from_when(holds: Mask) -> int | None:
    return int(np.flatnonzero(~holds).max(initial=-1)) + 1 if holds[-1] else None
