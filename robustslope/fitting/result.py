"""What `fit` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import MOST_ROWS, Summarised, Summary, coefficient_table
from robustslope.fitting.labels import predict
from robustslope.fitting.stages import Stage
from robustslope.problems.data import Data

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Summarised):
    """A robust sparse regression in the user's units.

    Attributes:
        data: The checked input.
        stages: The certified problems that led here. The last gives the coefficients.
        outliers: The positions of the outlying rows, from 0.
        scale: The robust standard deviation of the noise in the other rows.
        settled: Whether the rounds ended before their cap.
        notes: Anything else to know before using the fit.
    """

    data: Data
    stages: tuple[Stage, ...]
    outliers: Indices
    scale: float
    settled: bool
    notes: tuple[str, ...]

    @cached_property
    def coef(self) -> Floats:
        """One coefficient per column, with exact zeros."""
        return frozen(self.stages[-1].coef_among(self.data.shape[1]))

    @property
    def intercept(self) -> float:
        """The constant term."""
        return self.stages[-1].solution.intercept

    @property
    def support(self) -> Indices:
        """The positions of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    @property
    def shrunk(self) -> bool:
        """Whether `coef` is penalised, because no sparse refit was as good."""
        return self.stages[-1].name != "refit"

    @cached_property
    def residual(self) -> Floats:
        """y - intercept - X coef, outliers included."""
        return frozen(self.stages[-1].residual_on(self.data))

    def predict(self, X: Any) -> Floats:
        """intercept + X coef. After a fit on a DataFrame, another's columns pair by name."""
        return predict(X, self.coef, self.intercept, self.data.names)

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients as a pandas table, indexed by column name."""
        import pandas as pd

        names = self.data.names
        return pd.DataFrame({"coef": self.coef}, index=None if names is None else list(names))

    def rows_to_frame(self) -> "pd.DataFrame":
        """The columns y, fitted, residual and outlier, with the index of the input."""
        import pandas as pd

        y = self.data.y
        table = {
            "y": y,
            "fitted": self.predict(self.data.X),
            "residual": self.residual,
            "outlier": np.isin(np.arange(y.size), self.outliers),
        }
        return pd.DataFrame(table, index=self.data.index)

    def summary(self) -> Summary:
        n, p = self.data.shape
        outliers = f"{self.outliers.size:,} of {n:,} rows"
        if self.outliers.size:
            more = ", ..." * (self.outliers.size > MOST_ROWS)
            outliers += f", at positions {', '.join(map(str, self.outliers[:MOST_ROWS]))}{more}"
        kind = "shrunk, as some are in doubt" if self.shrunk else "without shrinkage"
        gap = max(stage.solution.gap for stage in self.stages)
        facts = [
            ("non-zero", f"{self.support.size:,} of {p:,} coefficients, {kind}"),
            *[("intercept", f"{self.intercept:.10g}")] * self.data.intercept,
            ("noise scale", f"{self.scale:.6g}"),
            ("outliers", outliers),
            ("stages", f"{len(self.stages)}, all certified (largest gap {gap:.1e})"),
        ]
        table = coefficient_table(self.coef, self.data.names)
        return Summary("robust sparse fit", facts, table, self.notes)
