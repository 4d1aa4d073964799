"""Our means beside the printed ones."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from robustslope.studies import figures, printed
from robustslope.studies.replications import Row
from robustslope.studies.statistics import means

Z_NOTE = (
    "z is ours minus printed, over the standard error of that difference; both sides are random. "
    "Exact is the percentage of runs with the true support."
)


def notes(draws: pd.DataFrame) -> list[str]:
    """How to read a comparison."""
    few = "With so few replications the standard errors are rough, and z overstates the misses."
    return [Z_NOTE, few] if draws.attrs["replications"] < 30 else [Z_NOTE]


def printed_cell(entry: Any) -> Row:
    """An entry of the printed tables, as a mean and its standard error."""
    mean, sd = entry if isinstance(entry, tuple) else (entry, np.sqrt(entry * (100 - entry)))
    return {"printed": float(mean), "printed_se": sd / np.sqrt(printed.REPLICATIONS)}


def compared(cells: list[Row], draws: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The printed cells with `ours`, its `se`, and `z`. `draws` has a column per measure."""
    table = pd.DataFrame(cells)
    long = draws.melt(by, list(table["measure"].unique()), "measure")
    table = table.merge(means(long, [*by, "measure"], "value").rename(columns={"mean": "ours"}))
    ours, theirs = draws.attrs["replications"], printed.REPLICATIONS
    # Percentages are pooled, since one of 0 or 100 would otherwise claim to have no error.
    pooled = (ours * table["ours"] + theirs * table["printed"]) / (ours + theirs)
    variance = (table["se"] ** 2 + table["printed_se"] ** 2).where(
        table["measure"] != "Exact", pooled * (100 - pooled) * (1 / ours + 1 / theirs)
    )
    difference = table["ours"] - table["printed"]
    return table.assign(z=(difference / np.sqrt(variance)).where(difference != 0, 0.0))


def agreement(table: pd.DataFrame) -> list[tuple[str, str]]:
    """How many cells agree, and which do not."""
    distance = table["z"].abs()
    facts = [
        (f"within {limit} se", f"{(distance <= limit).sum()} of {len(table)} cells")
        for limit in (2, 3)
    ]
    keys = list(table.columns[: table.columns.get_loc("printed")])
    missed = table[distance > 2]
    if len(missed) > len(table) / 3:
        return [*facts, ("not reproduced", f"{len(missed)} cells: those with |z| > 2")]
    for cell in missed.to_dict("records"):
        place = ", ".join(cell[k] if isinstance(cell[k], str) else f"{k}={cell[k]:g}" for k in keys)
        values = "printed {printed:.4g}, ours {ours:.4g}, z = {z:.1f}".format(**cell)
        facts.append(("not reproduced", f"{place}: {values}"))
    return facts


def draw(figure: Figure, table: pd.DataFrame) -> None:
    """Ours against printed, with a panel per measure. Agreement is the diagonal."""
    shown = table[table["measure"] != "Nb2"]
    colours = {method: f"C{i}" for i, method in enumerate(shown["method"].unique())}
    for axes, measure, cells in figures.panels(figure, shown, "measure", share_y=False):
        for method, rows in cells.groupby("method", sort=False):
            bars = 2 * rows["se"], 2 * rows["printed_se"]
            axes.errorbar(
                rows["printed"], rows["ours"], *bars, fmt=f"{colours[method]}o", ms=4, label=method
            )
        missed = cells[cells["z"].abs() > 2]
        axes.plot(missed["printed"], missed["ours"], "ko", ms=10, mfc="none", label="|z| > 2")
        ends = [cells["printed"].min(), cells["printed"].max()]
        axes.plot(ends, ends, color="grey", linewidth=0.8)
        scale = "log" if measure in ("l2", "PredErr") else "linear"
        axes.set(title=measure, xlabel="printed", xscale=scale, yscale=scale)
    figure.axes[0].set_ylabel("ours")
    figures.legend(figure)
