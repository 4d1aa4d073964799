"""The pieces that the studies' figures share."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ERROR = r"squared error / $\sigma^2$"


def panels(
    figure: Figure, table: pd.DataFrame, by: str, *, share_y: bool = True
) -> Iterator[tuple[Axes, Any, pd.DataFrame]]:
    """A row of panels, one per value of a column, each with that value and its rows."""
    groups = table.groupby(by, sort=False)
    figure.set_size_inches(max(6.5, 3.4 * len(groups)), 4)
    row = figure.subplots(1, len(groups), squeeze=False, sharey=share_y)[0]
    for axes, (key, rows) in zip(row, groups, strict=True):
        axes.grid(alpha=0.25)
        yield axes, key, rows


def curves(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str = "method") -> None:
    """One curve per value of a column, with bars of two standard errors."""
    for marker, (label, rows) in zip(cycle("os^Dv"), table.groupby(by, sort=False), strict=False):
        axes.errorbar(rows[x], rows[y], 2 * rows["se"], marker=marker, markersize=4, label=label)


def legend(figure: Figure) -> None:
    """One legend under the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    columns = min(len(entries), int(figure.get_figwidth() / 1.6))
    figure.legend(
        list(entries.values()),
        list(entries),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
    )


def ticks_at(axes: Axes, values: pd.Series) -> None:
    """Label the horizontal axis at the values tried, and nowhere else."""
    axes.set_xticks(values.unique(), [f"{value:g}" for value in values.unique()])
    axes.set_xticks([], minor=True)
