"""What a study returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from robustslope.display import Summarised, Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Summarised):
    """The results of a study.

    Attributes:
        name: The stem of its files.
        title: What it asks.
        table: One row per estimate, with its standard error `se`.
        draws: The single replications behind `table`.
        exponents: Fitted exponents, where the study has them.
        facts: The design of the study, and its counts.
        notes: How to read the table.
        draw: Draws the study on a figure.
    """

    name: str
    title: str
    table: pd.DataFrame
    draws: pd.DataFrame
    exponents: pd.DataFrame | None = None
    facts: Sequence[tuple[str, str]]
    notes: Sequence[str]
    draw: Callable[[Figure, pd.DataFrame], None]

    def plot(self) -> Figure:
        """The study's figure, made through pyplot so that a notebook shows it."""
        from matplotlib import pyplot

        return self._drawn_on(pyplot.figure(layout="constrained"))

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the tables as CSV and the figure as PNG, replacing files of the same names."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        tables = {"": self.table, "-draws": self.draws, "-exponents": self.exponents}
        paths = []
        for suffix, table in tables.items():
            if table is not None:
                paths.append(Path(folder, f"{self.name}{suffix}.csv"))
                table.to_csv(paths[-1], index=False)
        paths.append(Path(folder, f"{self.name}.png"))
        self._drawn_on(Figure(layout="constrained")).savefig(paths[-1])
        return paths

    def summary(self) -> Summary:
        run = "{replications:,} for each setting, seed {seed}".format(**self.draws.attrs)
        rows = [[_text(cell) for cell in row] for row in self.table.itertuples(index=False)]
        table = [list(self.table.columns), *rows]
        return Summary(self.title, [("replications", run), *self.facts], table, self.notes)

    def _drawn_on(self, figure: Figure) -> Figure:
        self.draw(figure, self.table)
        figure.suptitle(self.title)
        return figure


def _text(cell: Any) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
