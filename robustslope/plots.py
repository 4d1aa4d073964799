"""Plots of solutions, fits and paths. Needs the `plot` extra.

Each function draws on the Axes `ax`, or on a new one, and returns it.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from robustslope.arrays import Floats, Indices
from robustslope.fitting import Fit, Selection
from robustslope.inputs import Labels, as_floats, as_weights
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.path import Path
from robustslope.solving.solution import Solution

__all__ = ["coefficients", "elbow", "path", "residuals", "weights"]

MOST_NAMES = 40  # on an axis
MOST_LABELS = 10  # in a legend, or beside points
TIE = 1e-12  # the relative difference that a change of units can leave between tied values
PLAIN, MARKED, FAINT = "C0", "C3", "0.7"


def coefficients(result: Solution[Any] | Fit | Selection, ax: Axes | None = None) -> Axes:
    """The non-zero coefficients, largest penalised size first. Tied ones share a shaded band."""
    _require(result, Solution, Fit, Selection)
    coef, names, sizes = _penalised_sizes(result)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(coef)]
    ax, ranks = _axes(ax), np.arange(1, order.size + 1)
    ax.bar(ranks, coef[order], width=0.7, color=PLAIN, zorder=2)
    for i, cluster in enumerate(_clusters(sizes[order])):
        label = None if i else "cluster of tied coefficients"
        ax.axvspan(cluster[0] + 0.55, cluster[-1] + 1.45, color="C1", alpha=0.25, lw=0, label=label)
    ax.axhline(0, color="black", linewidth=0.8)
    named = order.size <= MOST_NAMES
    if named:
        labels = [_name(names, j) for j in order]
        ax.set_xticks(ranks, labels, rotation=0 if names is None else 90, parse_math=False)
    ax.set(xlabel="column" if named else "rank", ylabel="coefficient")
    return _with_legend(ax)


def residuals(result: Fit | Solution[Any], ax: Axes | None = None) -> Axes:
    """y - intercept - X coef by row. Marks a fit's outliers, or a solution's shifted rows.

    The axis turns logarithmic away from zero if the marked rows would dwarf the others.
    """
    _require(result, Fit, Solution)
    if isinstance(result, Fit):
        values, marked, label = result.residual, result.outliers, "outlier"
    else:
        values, marked = result.residual + result.shift, np.flatnonzero(result.shift)
        label = "shifted"
    ax, others = _axes(ax), np.setdiff1d(np.arange(values.size), marked)
    if 0 < (reach := np.abs(values[others]).max(initial=0)) < np.abs(values).max() / 20:
        linear = 10 ** np.round(np.log10(reach))
        decades = np.log10(np.abs(values).max() / linear)
        ax.set_yscale("symlog", linthresh=linear, linscale=max(1, decades / 2))
    ax.scatter(others, values[others], s=12, color=PLAIN)
    if marked.size:
        ax.scatter(marked, values[marked], s=28, color=MARKED, marker="x", label=label)
    for row in marked if marked.size <= MOST_LABELS else []:
        ax.annotate(str(row), (row, values[row]), xytext=(5, 0), textcoords="offset points")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.margins(y=0.1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="row, from 0", ylabel="residual")
    return _with_legend(ax)


def path(result: Path[Any] | Selection, ax: Axes | None = None) -> Axes:
    """Each coefficient against the level. The legend names those that grow largest."""
    _require(result, Path, Selection)
    ax, walked = _axes(ax), result.path if isinstance(result, Selection) else result
    data, order = walked[0].problem.data, np.argsort(walked.levels)
    levels, coefs = walked.levels[order], walked.coefs[order]
    peaks = np.abs(coefs).max(axis=0) * data.scale
    columns = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    named, rest = np.sort(columns[:MOST_LABELS]), columns[MOST_LABELS:]
    if rest.size:
        ax.plot(levels, coefs[:, rest], color=FAINT, linewidth=0.6)
    if named.size:
        lines = ax.plot(levels, coefs[:, named])
        # Labels go straight to the legend, which would hide those that start with an underscore.
        legend = ax.legend(lines, [" " + _name(data.names, j) for j in named], fontsize="small")
        plt.setp(legend.get_texts(), parse_math=False)
    _level_axis(ax, walked, result)
    ax.set_ylabel("coefficient")
    return ax


def elbow(result: Path[Any] | Selection, ax: Axes | None = None) -> Axes:
    """The number of non-zero coefficients against the level, usually delta.

    It falls steeply while false columns leave, and then stays flat: the bend is a good level.
    """
    _require(result, Path, Selection)
    ax, walked = _axes(ax), result.path if isinstance(result, Selection) else result
    order = np.argsort(walked.levels)
    counts = np.count_nonzero(walked.coefs, axis=1)
    ax.plot(walked.levels[order], counts[order], marker="o", markersize=4, color=PLAIN)
    _level_axis(ax, walked, result)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(ylabel="non-zero coefficients", ylim=(0, None))
    return _with_legend(ax)


def weights(source: Any, ax: Axes | None = None, *, label: str | None = None) -> Axes:
    """Weights against their rank: a sequence, or the `lam` and `mu` of a penalised problem."""
    problem = source.problem if isinstance(source, Solution) else source
    sequences: dict[str | None, Floats | None]
    if isinstance(problem, PenalisedProblem):
        prefix = "" if label is None else f"{label}: "
        sequences = {f"{prefix}lam": problem.lam, f"{prefix}mu": problem.mu}
    else:
        values = as_floats(source, "source")
        sequences = {label: as_weights(values, "source", values.size, "rank")}
    ax = _axes(ax)
    for name, sequence in sequences.items():
        if sequence is not None:
            marker = "o" if sequence.size <= MOST_LABELS else None
            ax.plot(np.arange(1, sequence.size + 1), sequence, marker=marker, label=name)
    ax.update_datalim([(1, 0)])
    ax.autoscale_view()
    ax.set(xlabel="rank", ylabel="weight")
    return _with_legend(ax)


def _penalised_sizes(result: Solution[Any] | Fit | Selection) -> tuple[Floats, Labels, Floats]:
    """The coefficients, their names, and their sizes on the scale on which they can tie."""
    if isinstance(result, Fit):
        last, sizes = result.stages[-1], np.zeros(result.coef.size)
        sizes[last.columns] = _penalised_sizes(last.solution)[2]
        return result.coef, result.data.names, sizes
    data = (result.solution if isinstance(result, Selection) else result).problem.data
    return result.coef, data.names, np.abs(result.coef) * data.scale


def _clusters(sizes: Floats) -> list[Indices]:
    """The runs of two or more equal values in a decreasing sequence."""
    breaks = np.flatnonzero(sizes[1:] < sizes[:-1] * (1 - TIE)) + 1
    return [run for run in np.split(np.arange(sizes.size), breaks) if run.size > 1]


def _level_axis(ax: Axes, walked: Path[Any], result: Path[Any] | Selection) -> None:
    """An axis that is logarithmic over wide ranges and has room for zero. Marks a chosen level."""
    ax.update_datalim([(level, 0) for level in walked.levels])
    positive = walked.levels[walked.levels > 0]
    if positive.size == walked.levels.size:
        ax.set_xscale("log" if positive.max() >= 10 * positive.min() else "linear")
    elif positive.size:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.3)
    ax.autoscale_view()
    if isinstance(result, Selection):
        level = getattr(result, walked.over)
        ax.axvline(level, color=MARKED, linestyle="--", label=f"chosen: {level:.3g}")
    ax.set_xlabel(walked.over)


def _name(names: Labels, j: int) -> str:
    return str(j if names is None else names[j])


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _with_legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        plt.setp(ax.legend().get_texts(), parse_math=False)
    return ax


def _require(result: Any, *kinds: type) -> None:
    if not isinstance(result, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"result is a {type(result).__name__}; pass a {wanted}.")
