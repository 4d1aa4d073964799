"""The MU selector with eps and delta chosen from the data."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import Summarised, Summary, coefficient_table
from robustslope.fitting.labels import predict
from robustslope.fitting.levels import delta_levels, eps_levels, noise_level, walk
from robustslope.fitting.subsets import Span, require_enough_rows
from robustslope.fitting.uncertainty import from_missing
from robustslope.inputs import as_flag, as_matrix, column_labels
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.selector_builders import compensated_selector, mu_selector
from robustslope.solving.path import Path
from robustslope.solving.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

Selected = Solution[SelectorProblem]


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Summarised):
    """The MU selector at levels chosen from the data.

    Attributes:
        solution: The certified solution at the chosen `delta` and `eps`.
        path: The levels that were compared: those of delta, unless delta was given.
        scores: The extended BIC of each level's support. Less is better.
        support: The positions of the columns that stand out: those of `solution`, or fewer.
        refit: Least squares on `support`, whatever the domain, with any compensation. It undoes
            the shrinkage.
        refit_intercept: The intercept that goes with `refit`.
        notes: Anything else to know before using the selection.
    """

    solution: Selected
    path: Path[SelectorProblem]
    scores: Floats
    support: Indices
    refit: Floats
    refit_intercept: float
    notes: tuple[str, ...]

    @property
    def delta(self) -> float:
        return self.solution.problem.delta

    @property
    def eps(self) -> float:
        return self.solution.problem.eps

    @property
    def coef(self) -> Floats:
        """The selector's own coefficients, which are shrunk."""
        return self.solution.coef

    @property
    def intercept(self) -> float:
        return self.solution.intercept

    def predict(self, Z: Any) -> Floats:
        """The prediction of `refit` for complete rows. Named columns pair by name."""
        names = self.solution.problem.data.names
        return predict(Z, self.refit, self.refit_intercept, names, "Z")

    def to_frame(self) -> "pd.DataFrame":
        """`coef` and `refit` as a pandas table, indexed by column name."""
        return self.solution.to_frame().assign(refit=self.refit)

    def summary(self) -> Summary:
        inner = self.solution.summary()
        facts = [
            *inner.facts,
            ("chosen from", f"{len(self.path)} levels of {self.path.over}"),
            ("refit", f"on the {self.support.size:,} columns that stand out, shown below"),
        ]
        table = coefficient_table(self.refit, self.solution.problem.data.names)
        return Summary(inner.title, facts, table, [*inner.notes, *self.notes])


def select(
    Z: Any,
    y: Any,
    domain: Any = "reals",
    *,
    delta: float | None = None,
    eps: float | None = None,
    compensation: Any = None,
    intercept: bool = True,
    standardize: bool = True,
) -> Selection:
    """Run the MU selector, choosing from the data whichever of delta and eps is left out.

    The supports along a path are thinned by the extended BIC of least squares, which gives the
    columns that stand out. The chosen level is the lowest whose support comes closest to them.
    The Dantzig path comes first, and the residual r of its columns stands in for the unobserved
    noise: eps is |Z'r / n|_inf at most. delta is then chosen along a path at that eps.

    Args:
        Z: The observed matrix. NaN entries go through `uncertainty.from_missing`, whose
            compensation is then the default.
        y: The response.
        domain: As for `mu_selector`.
        delta: A level to keep fixed. When standardising, it is on the standardised scale.
        eps: Likewise.
        compensation: As for `compensated_selector`, which then takes the place of `mu_selector`.
        intercept: As for `mu_selector`, but on by default.
        standardize: Likewise.

    Raises:
        InfeasibleError: No point of the domain meets the bound at the highest level.
    """
    problem, notes = _problem(Z, y, domain, compensation, intercept, standardize)
    problem = problem.at_level(0 if delta is None else delta, "delta")
    problem = problem.at_level(0 if eps is None else eps, "eps")
    require_enough_rows(problem.data, "Z")
    if eps is None:
        found = walk(problem, "eps", eps_levels(problem))
        if delta is None:
            dantzig = found.chosen
            noise = min(noise_level(problem.data, found.columns), dantzig.problem.eps)
            problem = problem.at_level(noise, "eps")
            found = walk(problem, "delta", delta_levels(problem, dantzig))
    else:
        levels = delta_levels(problem, None) if delta is None else np.array([problem.delta])
        found = walk(problem, "delta", levels)
    refit, refit_intercept = _refit(problem, found.columns, notes)
    return Selection(
        found.chosen, found.path, found.scores, found.columns, refit, refit_intercept, tuple(notes)
    )


def _problem(
    Z: Any, y: Any, domain: Any, compensation: Any, intercept: bool, standardize: bool
) -> tuple[SelectorProblem, list[str]]:
    """The selector at zero levels, with missing entries filled, and a note if there were any."""
    options = {"intercept": as_flag(intercept, "intercept"), "standardize": standardize}
    matrix, names, notes = as_matrix(Z, "Z", allow_nan=True), column_labels(Z), []
    if np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any():
        noisy = from_missing(Z, centre=intercept)
        Z = noisy.Z
        compensation = noisy.compensation if compensation is None else compensation
        notes.append(f"{noisy.pi.mean():.1%} of Z is missing, and was taken to be so at random.")
    if compensation is None:
        problem = mu_selector(Z, y, 0, 0, domain, **options)
    else:
        problem = compensated_selector(Z, y, 0, 0, compensation, domain, **options)
    return replace(problem, data=replace(problem.data, names=names)), notes


def _refit(problem: SelectorProblem, columns: Indices, notes: list[str]) -> tuple[Floats, float]:
    """The solution of (Z'Z / n - D) b = Z'y / n on the columns, and its intercept."""
    data = problem.data
    span, coef = Span.of(data, columns), np.zeros(data.shape[1])
    coef[span.columns] = span.least_squares(data.y)[0]
    if problem.compensation is not None and columns.size:
        gram = span.root.T @ span.root / data.shape[0]
        compensated = gram - np.diag((problem.compensation / data.scale**2)[span.columns])
        if np.linalg.eigvalsh(compensated)[0] > 0:
            coef[span.columns] = np.linalg.solve(compensated, gram @ coef[span.columns])
        else:
            notes.append("The compensation exceeds what the columns vary, so the refit omits it.")
    coef, intercept = data.in_user_units(coef, data.y.mean() if data.intercept else 0.0)
    return frozen(coef), intercept
