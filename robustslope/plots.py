"""Plots of solutions, fits and paths. Needs the `plot` extra.

Each function draws on the Axes `ax`, or on a new one, and returns it.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from robustslope.arrays import Floats, Indices
from robustslope.fitting import Fit, Selection
from robustslope.inputs import Labels, as_floats, as_weights
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.path import Path
from robustslope.solving.solution import Solution

__all__ = [
    "coefficients",
    "elbow",
    "path",
    "residual_fitted",
    "residual_leverage",
    "residuals",
    "weights",
]

MOST_NAMES = 40  # on an axis
MOST_LABELS = 10  # in a legend, or beside points
HIGH_LEVERAGE = 3  # times the mean
TIE = 1e-12  # the relative difference that a change of units can leave between tied values
PLAIN, MARKED, FAINT = "C0", "C3", "0.7"


def coefficients(result: Solution[Any] | Fit | Selection, ax: Axes | None = None) -> Axes:
    """The non-zero coefficients, largest penalised size first. Tied ones share a shaded band.

    Those of a fit are standardised, so that columns in different units can be compared.
    """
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
    ylabel = "standardised coefficient" if isinstance(result, Fit) else "coefficient"
    ax.set(xlabel="column" if named else "rank", ylabel=ylabel)
    return _with_legend(ax)


def residuals(result: Fit | Solution[Any], ax: Axes | None = None) -> Axes:
    """y - intercept - X coef by row. Marks a fit's outliers, or a solution's shifted rows.

    The axis turns logarithmic away from zero if the marked rows would dwarf the others.
    """
    _require(result, Fit, Solution)
    if isinstance(result, Fit):
        values, marked, label, data = result.residual, result.outliers, "outlier", result.data
    else:
        values, marked = result.residual + result.shift, np.flatnonzero(result.shift)
        label, data = "shifted", result.problem.data
    ax = _rows(_axes(ax), np.arange(values.size), values, marked, label, data.index)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="row, from 0", ylabel="residual")
    return _with_legend(ax)


def residual_fitted(fit: Fit, ax: Axes | None = None) -> Axes:
    """Standardised residuals against fitted values, with the cut. A bend shows a missing term."""
    _require(fit, Fit)
    ax = _standardised(fit, fit.fitted, _axes(ax))
    ax.set_xlabel("fitted value")
    return ax


def residual_leverage(fit: Fit, ax: Axes | None = None) -> Axes:
    """Standardised residuals against leverage, with the cut.

    To the right of the dotted line, bad leverage points lie beyond the cut and good ones within.
    """
    _require(fit, Fit)
    ax, leverage = _axes(ax), fit.leverage
    high = HIGH_LEVERAGE * leverage[fit.stages[-1].rows].mean()
    if high < 1:
        ax.axvline(high, color="0.4", linestyle=":", label=f"{HIGH_LEVERAGE} x mean leverage")
    ax = _standardised(fit, leverage, ax, np.flatnonzero(leverage > high))
    ax.set(xlabel="leverage", xlim=(0, None))
    return ax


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


def _standardised(fit: Fit, along: Floats, ax: Axes, notable: Indices | None = None) -> Axes:
    ax.axhline(fit.cut, color=MARKED, linestyle="--", linewidth=1, label=f"cut: {fit.cut:.2f}")
    ax.axhline(-fit.cut, color=MARKED, linestyle="--", linewidth=1)
    _rows(ax, along, fit.standardised_residual, fit.outliers, "outlier", fit.data.index, notable)
    ax.set_ylabel("standardised residual")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax


def _rows(
    ax: Axes,
    along: Floats | Indices,
    values: Floats,
    marked: Indices,
    label: str,
    index: Any,
    notable: Indices | None = None,
) -> Axes:
    """One point a row. The farthest marked rows are named, and then the last `notable` ones."""
    others = np.setdiff1d(np.flatnonzero(np.isfinite(values)), marked)
    largest = np.abs(values[marked]).max(initial=0)
    if 0 < (reach := np.abs(values[others]).max(initial=0)) < largest / 20:
        linear = 10 ** np.ceil(np.log10(reach))
        ax.set_yscale("symlog", linthresh=linear, linscale=max(1, np.log10(largest / linear)))
    ax.scatter(along[others], values[others], s=12, color=PLAIN)
    if marked.size:
        ax.scatter(along[marked], values[marked], s=28, color=MARKED, marker="x", label=label)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.margins(x=0.1, y=0.1)
    named = sorted(marked, key=lambda row: -abs(values[row]))
    if notable is not None:
        named += sorted(np.setdiff1d(notable, marked), key=lambda row: -along[row])
    _name_rows(ax, [(along[row], values[row], _name(index, row)) for row in named[:MOST_NAMES]])
    return ax


def _name_rows(ax: Axes, points: list[tuple[float, float, str]]) -> None:
    """Write names beside points, towards the middle, and skip those that would cover another."""
    ax.autoscale_view()
    taken: list[Bbox] = []
    for x, y, name in points:
        side = 1 if x < np.mean(ax.get_xlim()) else -1
        text = ax.annotate(name[:30], (x, y), (6 * side, 0), textcoords="offset points")
        text.set(ha="left" if side > 0 else "right", va="center", fontsize="small")
        text.set(parse_math=False, in_layout=False)
        if len(taken) == MOST_LABELS or (box := text.get_window_extent()).count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)


def _penalised_sizes(result: Solution[Any] | Fit | Selection) -> tuple[Floats, Labels, Floats]:
    """The coefficients, their names, and their sizes on the scale on which they can tie."""
    if isinstance(result, Fit):
        return result.standardised_coef, result.names, np.abs(result.standardised_coef)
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
