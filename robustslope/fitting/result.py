"""What `fit` returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robustslope.arrays import Floats, Indices, Mask, frozen
from robustslope.display import MOST_ROWS, Summarised, Summary, coefficient_table
from robustslope.fitting.factors import Encoding
from robustslope.fitting.inference import half_width, refits_on_halves
from robustslope.fitting.labels import predict
from robustslope.fitting.rounds import Outcome
from robustslope.fitting.stages import Stage
from robustslope.inputs import Labels, as_count, as_probability
from robustslope.problems.data import Data

if TYPE_CHECKING:
    import pandas as pd

CROWDED = 0.4  # of the rows: more outliers than this put the model in doubt


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Summarised):
    """A robust sparse regression in the user's units.

    Attributes:
        data: The checked input, with one column for each level of a factor.
    """

    data: Data
    _encoding: Encoding
    _outcome: Outcome
    _places: Indices  # of the user's rows in the outcome's table; -1 for a row of weight zero
    _determined: Indices  # the kept columns of that table that other columns determine
    _max_rounds: int

    @property
    def names(self) -> Labels:
        """The name of each coefficient, if X has names. A level is called "column[label]"."""
        return self.data.names

    @cached_property
    def coef(self) -> Floats:
        """One coefficient per column or level, with exact zeros."""
        return frozen(self._in_user_coding(self._outcome.stages[-1])[0])

    @cached_property
    def intercept(self) -> float:
        """The constant term."""
        return self._in_user_coding(self._outcome.stages[-1])[1]

    @property
    def support(self) -> Indices:
        """The positions of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    @property
    def shrunk(self) -> bool:
        """Whether `coef` is penalised, because the table is wide and no refit was as good."""
        return self.stages[-1].name != "refit"

    @cached_property
    def standardised_coef(self) -> Floats:
        """The change in y, in its standard deviations, for one of a column. Without outliers."""
        data, rows = self.stages[-1].solution.problem.data, self.stages[-1].rows
        columns = Data.of(
            self.data.X[rows], data.y, intercept=True, standardize=True, sample_weight=data.weights
        )
        spread = columns.length(columns.centred_y) / np.sqrt(rows.size)
        return frozen(self.coef * columns.scale / (spread or 1.0))

    @cached_property
    def outliers(self) -> Indices:
        """The positions of the outlying rows, from 0."""
        return np.flatnonzero(self._per_row(self._outcome.outlying & ~self._outcome.censored) == 1)

    @cached_property
    def censored(self) -> Indices:
        """The rows at a floor or ceiling of y that the fit passes by far: left out, not wrong."""
        return np.flatnonzero(self._per_row(self._outcome.censored) == 1)

    @property
    def scale(self) -> float:
        """The robust standard deviation of the noise in the rows that are not outliers."""
        return self._outcome.judgement.scale

    @cached_property
    def fitted(self) -> Floats:
        """intercept + X coef, outliers included."""
        return frozen(self.intercept + self.data.X @ self.coef)

    @cached_property
    def residual(self) -> Floats:
        """y - `fitted`."""
        return frozen(self.data.y - self.fitted)

    @property
    def spread(self) -> Floats:
        """The standard deviation against which each row is judged. It may vary with `fitted`."""
        return self._per_row(self._outcome.judgement.spread)

    @property
    def standardised_residual(self) -> Floats:
        """Each row's residual under a fit without it, over the standard deviation of that."""
        return self._per_row(np.where(self._outcome.censored, 0, self._outcome.judgement.score))

    @property
    def cut(self) -> float:
        """The size of `standardised_residual` beyond which a row is an outlier."""
        return self._outcome.judgement.cut

    @property
    def leverage(self) -> Floats:
        """Each row's hat value in the chosen columns; an outlier's as if it alone were added."""
        return self._per_row(self._outcome.judgement.leverage)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The certified problems that led here. The last gives the coefficients."""
        rows, columns = self._outcome.table.rows, self._outcome.table.coding.columns
        return tuple(
            replace(stage, rows=rows[stage.rows], columns=columns[stage.columns])
            for stage in self._outcome.stages
        )

    @property
    def settled(self) -> bool:
        """Whether the rounds ended before their cap."""
        return self._outcome.settled

    @property
    def notes(self) -> tuple[str, ...]:
        """Anything else to know before using the fit."""
        notes, count, n = [], self.outliers.size, np.count_nonzero(self._places >= 0)
        if not self.settled:
            cap = self._max_rounds
            notes.append(f"The outliers had not settled at the cap of {cap} rounds (max_rounds).")
        if count > CROWDED * n:
            notes.append(
                f"{count:,} of {n:,} rows are outliers, close to the half at which no method "
                "can tell which rows are right. A linear model may not suit these data."
            )
        if self.censored.size:
            notes.append(
                f"{self.censored.size:,} rows lie at a floor or ceiling of y that the fit passes. "
                "They are left out, and are no outliers. Clip predictions to that bound."
            )
        return tuple(notes)

    def predict(self, X: Any) -> Floats:
        """intercept + X coef. After a fit on a table, another's columns pair by name."""
        if any(self._encoding.factors):
            return predict(self._encoding.matrix(X), self.coef, self.intercept, None)
        return predict(X, self.coef, self.intercept, self.names)

    def interval(self, column: Any, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for a kept column's coefficient, valid after the selection.

        Args:
            column: A name or position that was passed in `keep`, or a level of such a factor.
            level: The probability that the interval covers the true coefficient.
        """
        level = as_probability(level, "level")
        positions = self._encoding.positions(column, self.coef.size, "column")
        if not (kept := [j for j in positions if j in self._kept]):
            raise ValueError(
                f"{column!r} is not a kept column, or is the baseline of a kept factor. Fit again "
                "with it in keep: an interval that ignored the selection would be too narrow."
            )
        if len(kept) > 1:
            names = ", ".join(repr(self._name(j)) for j in kept[:MOST_ROWS])
            raise ValueError(f"{column!r} is a factor; ask for one of its levels: {names}.")
        if np.isinf((ends := self._interval(kept[0], level))[0]):
            raise ValueError(
                f"{column!r} is constant or a combination of other columns, so the data cannot "
                "tell its effect; drop the columns that repeat it."
            )
        return ends

    def selection_frequency(self, subsamples: int = 50, *, seed: int = 0) -> Floats:
        """For each coefficient, the share of random halves of the rows on which it is non-zero.

        The outliers stay out. The same `seed` gives the same halves.
        """
        outcome = replace(self._outcome, table=replace(self._outcome.table, deadline=np.inf))
        refits = refits_on_halves(outcome, as_count(subsamples, "subsamples"), seed)
        return np.mean([self._in_user_coding(stage)[0] != 0 for stage in refits], axis=0)

    def to_frame(self, subsamples: int | None = None) -> "pd.DataFrame":
        """The coefficients and their standardised values as a pandas table, by column name.

        Kept columns have their 95% interval in "low" and "high". With `subsamples`, "frequency"
        is their `selection_frequency`.
        """
        import pandas as pd

        table = {"coef": self.coef, "standardised": self.standardised_coef}
        if self._kept:
            table["low"], table["high"] = ends = np.full((2, self.coef.size), np.nan)
            for j in self._kept:
                ends[:, j] = self._interval(j, 0.95)
        if subsamples is not None:
            table["frequency"] = self.selection_frequency(subsamples)
        return pd.DataFrame(table, index=None if self.names is None else list(self.names))

    def rows_to_frame(self) -> "pd.DataFrame":
        """Each row's y, fit, residual and verdict as a pandas table, with the input's index."""
        return self._rows_frame(
            spread=self.spread, standardised=self.standardised_residual, leverage=self.leverage
        )

    def _rows_frame(self, **diagnostics: Floats) -> "pd.DataFrame":
        import pandas as pd

        table = {
            "y": self.data.y,
            "fitted": self.fitted,
            "residual": self.residual,
            **diagnostics,
            "outlier": np.isin(np.arange(self.data.y.size), self.outliers),
        }
        return pd.DataFrame(table, index=self.data.index)

    def summary(self) -> Summary:
        n, p = self.data.shape
        outliers, shown = f"{self.outliers.size:,} of {n:,} rows", self.outliers[:MOST_ROWS]
        labels = shown if self.data.index is None else self.data.index[shown]
        more = ", ..." * (self.outliers.size > shown.size)
        if shown.size:
            outliers += f", at positions {', '.join(map(str, shown))}{more}"
        kind = "shrunk, as some are in doubt" if self.shrunk else "without shrinkage"
        gap = max(stage.solution.gap for stage in self.stages)
        facts = [
            ("non-zero", f"{self.support.size:,} of {p:,} coefficients, {kind}"),
            *[("intercept", f"{self.intercept:.10g}")] * self.data.intercept,
            ("noise scale", f"{self.scale:.6g}{self._spread_text * bool(self.scale)}"),
            ("outliers", outliers),
            *[("their labels", ", ".join(map(str, labels)) + more)] * (list(labels) != list(shown)),
            ("stages", f"{len(self.stages)}, all certified (largest gap {gap:.1e})"),
        ]
        for j in list(self._kept)[:MOST_ROWS]:
            interval = "{:.6g} to {:.6g}".format(*self._interval(j, 0.95))
            facts.append((f"kept: {self._name(j)}", f"{self.coef[j]:.6g}, 95% interval {interval}"))
        table = coefficient_table(self.coef, self.names)
        return Summary("robust sparse fit", facts, table, self.notes)

    @property
    def _spread_text(self) -> str:
        low, high = np.quantile(self._outcome.judgement.spread, [0.05, 0.95])
        return f", mostly between {low:.3g} and {high:.3g} by row" * bool(high > 1.2 * low)

    @cached_property
    def _kept(self) -> dict[int, int]:
        """From the position of each kept column to that in the outcome's table."""
        table = self._outcome.table
        return {int(table.coding.columns[j]): int(j) for j in table.keep}

    def _interval(self, position: int, level: float) -> tuple[float, float]:
        column, coef = self._kept[position], float(self.coef[position])
        known = column not in self._determined
        half = half_width(self._outcome.stages[-1], column, level) if known else np.inf
        return coef - half, coef + half

    def _in_user_coding(self, stage: Stage) -> tuple[Floats, float]:
        table = self._outcome.table
        coef = stage.coef_among(table.shape[1])
        return table.coding.in_user_coding(coef, stage.solution.intercept)

    def _per_row(self, values: Floats | Mask) -> Floats:
        """For the user's rows. Those of weight zero are not judged, and get NaN."""
        return frozen(np.where(self._places >= 0, values[self._places], np.nan))

    def _name(self, position: int) -> Any:
        return int(position) if self.names is None else self.names[position]
