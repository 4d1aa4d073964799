"""The MU selector with eps and delta chosen from the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg, sparse

from robustslope.arrays import Floats, Indices, Matrix, frozen
from robustslope.display import MOST_ROWS, Summarised, Summary
from robustslope.errors import require_memory
from robustslope.fitting.imputation import FactorModel
from robustslope.fitting.labels import labelled_like, paired_columns, predict
from robustslope.fitting.levels import delta_levels, eps_levels, noise_level, walk
from robustslope.fitting.subsets import Span, require_enough_rows
from robustslope.fitting.uncertainty import from_missing, require_seen_columns
from robustslope.inputs import Labels, as_flag, as_matrix, column_labels, require_finite_columns
from robustslope.problems.design import dense
from robustslope.problems.selector import SelectorProblem
from robustslope.problems.selector_builders import compensated_selector, mu_selector, require_room
from robustslope.solving.path import Path
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.solving.solve import checked_settings

if TYPE_CHECKING:
    import pandas as pd

LEAST_RELIABILITY = 0.1  # the share of the variance, in any direction, that is not error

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
        shrunk: Whether `predict` uses `coef`, because the signal is too weak or too spread out
            for `refit` to do as well.
        notes: Anything else to know before using the selection.
    """

    solution: Selected
    path: Path[SelectorProblem]
    scores: Floats
    support: Indices
    refit: Floats
    refit_intercept: float
    shrunk: bool
    notes: tuple[str, ...]
    _factors: FactorModel | None = None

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

    def predict(self, Z: Any, *, refit: bool | None = None) -> Floats:
        """The prediction for some rows, which may have gaps. Named columns pair by name.

        It is that of `refit` unless the selection is `shrunk`. Pass `refit` to decide yourself.
        """
        refit = not self.shrunk if refit is None else as_flag(refit, "refit")
        coef, intercept = (
            (self.refit, self.refit_intercept) if refit else (self.coef, self.intercept)
        )
        Z = paired_columns(Z, self.solution.problem.data.names, "Z")
        matrix = as_matrix(Z, "Z", allow_nan=True)
        if matrix.shape[1] == coef.size and _has_gaps(matrix):
            Z = self._factor_model.filled(_with_gaps(matrix, column_labels(Z)))
        return predict(Z, coef, intercept, None, "Z")

    @cached_property
    def _factor_model(self) -> FactorModel:
        return self._factors or FactorModel.of(self.solution.problem.X, Settings())

    def to_frame(self) -> "pd.DataFrame":
        """`coef` and `refit` as a pandas table, indexed by column name."""
        return self.solution.to_frame().assign(refit=self.refit)

    def summary(self) -> Summary:
        inner = self.solution.summary()
        data = self.solution.problem.data
        facts = [
            *inner.facts,
            ("chosen from", f"{len(self.path)} levels of {self.path.over}"),
            ("refit", f"least squares on the {self.support.size:,} columns that stand out"),
            *[("refit intercept", f"{self.refit_intercept:.10g}")] * data.intercept,
            ("predicts with", "coef" if self.shrunk else "refit"),
        ]
        return Summary(inner.title, facts, self._table(), [*inner.notes, *self.notes])

    def _table(self) -> list[Sequence[str]]:
        """The columns that stand out, and then the largest of the others."""
        data, used = self.solution.problem.data, self.solution.support
        order = np.lexsort((-np.abs(self.coef * data.scale)[used], self.refit[used] == 0))
        names = data.names or range(self.coef.size)
        rows: list[Sequence[str]] = [
            (str(names[j]), f"{self.coef[j]: .10g}", f"{self.refit[j]: .10g}")
            for j in np.sort(used[order[:MOST_ROWS]])
        ]
        if used.size > MOST_ROWS:
            rows.append(("...", f" {used.size - MOST_ROWS} smaller ones", ""))
        return [("column", " coef", " refit"), *rows] if rows else []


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
    time_limit: float | None = None,
) -> Selection:
    """Run the MU selector, choosing from the data whichever of delta and eps is left out.

    The supports along a path are thinned by the extended BIC of least squares, which gives the
    columns that stand out. The chosen level is the lowest whose support comes closest to them,
    or the one that predicts best if the data are not sparse enough for that.
    The Dantzig path comes first, and the residual r of its columns stands in for the unobserved
    noise: eps is |Z'r / n|_inf at most. delta is then chosen along a path at that eps.

    Args:
        Z: The observed matrix. A NaN is replaced by its expectation given the rest of its row or,
            with `compensation`, as by `uncertainty.from_missing`.
        y: The response.
        domain: As for `mu_selector`.
        delta: A level to keep fixed. When standardising, it is on the standardised scale.
        eps: Likewise.
        compensation: As for `compensated_selector`, which then takes the place of `mu_selector`.
        intercept: As for `mu_selector`, but on by default.
        standardize: Likewise.
        time_limit: Seconds for the whole.

    Raises:
        InfeasibleError: No point of the domain meets the bound at the highest level.
        TimeLimitError: The time limit passed first.
    """
    settings = checked_settings(None, Settings.tol, time_limit, False)
    options = {"intercept": as_flag(intercept, "intercept"), "standardize": standardize}
    problem, factors, notes = _problem(Z, y, domain, compensation, options, settings)
    problem = problem.at_level(0 if delta is None else delta, "delta")
    problem = problem.at_level(0 if eps is None else eps, "eps")
    require_enough_rows(problem.data, "Z")
    if eps is None:
        found = walk(problem, "eps", eps_levels(problem), settings)
        if delta is None:
            dantzig = found.chosen
            noise = min(noise_level(problem.data, found.columns), dantzig.problem.eps)
            problem = problem.at_level(noise, "eps")
            found = walk(problem, "delta", delta_levels(problem, dantzig), settings)
    else:
        levels = delta_levels(problem, None) if delta is None else np.array([problem.delta])
        found = walk(problem, "delta", levels, settings)
    refit, refit_intercept = _refit(problem, found.columns, notes)
    return Selection(
        solution=found.chosen,
        path=found.path,
        scores=found.scores,
        support=found.columns,
        refit=refit,
        refit_intercept=refit_intercept,
        shrunk=found.shrunk,
        notes=tuple(notes),
        _factors=factors,
    )


def _problem(
    Z: Any, y: Any, domain: Any, compensation: Any, options: dict[str, Any], settings: Settings
) -> tuple[SelectorProblem, FactorModel | None, list[str]]:
    """The selector at zero levels. With gaps, also the model that filled them, and a note."""
    require_room(Z)
    matrix, names = as_matrix(Z, "Z", allow_nan=True), column_labels(Z)
    factors, notes = None, []
    if _has_gaps(matrix):
        matrix = _with_gaps(matrix, names)
        require_seen_columns(missing := np.isnan(matrix), names)
        notes.append(f"{missing.mean():.1%} of Z is missing, and was taken to be so at random.")
        factors = FactorModel.of(matrix, settings)
        if compensation is None:
            Z = labelled_like(Z, factors.filled(matrix))
        else:
            Z = from_missing(Z, centre=options["intercept"]).Z
    if compensation is None:
        problem = mu_selector(Z, y, 0, 0, domain, **options)
    else:
        problem = compensated_selector(Z, y, 0, 0, compensation, domain, **options)
    return replace(problem.snapshot(), data=replace(problem.data, names=names)), factors, notes


def _has_gaps(matrix: Matrix) -> bool:
    return bool(np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any())


def _with_gaps(matrix: Matrix, names: Labels) -> Floats:
    """The matrix as a dense one, if all but its NaN are usable numbers."""
    if sparse.issparse(matrix):
        size = matrix.shape[0] * matrix.shape[1]
        require_memory("Filling the gaps in a sparse Z", 32 * size, "Fill them first.")
    matrix = dense(matrix)
    require_finite_columns(np.where(np.isnan(matrix), 0, matrix), "Z", names)
    return matrix


def _refit(problem: SelectorProblem, columns: Indices, notes: list[str]) -> tuple[Floats, float]:
    """The solution of (Z'Z / n - D) b = Z'y / n on the columns, and its intercept."""
    data = problem.data
    span, coef = Span.of(data, columns), np.zeros(data.shape[1])
    coef[span.columns] = span.least_squares(data.y)[0]
    if problem.compensation is not None and columns.size:
        gram = span.root.T @ span.root / data.shape[0]
        compensated = gram - np.diag((problem.compensation / data.scale**2)[span.columns])
        if linalg.eigvalsh(compensated, gram)[0] > LEAST_RELIABILITY:
            coef[span.columns] = np.linalg.solve(compensated, gram @ coef[span.columns])
        else:
            notes.append(
                "The compensation is about all that the columns vary, so the refit omits it."
            )
    coef, intercept = data.in_user_units(coef, data.y.mean() if data.intercept else 0.0)
    return frozen(coef), intercept
