"""Pictures of formulations. They need the `plot` extra."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.epigraphs import comparator_layers
from robustslope.formulation.blocks import Block
from robustslope.inputs import as_count, as_vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PIXELS = 400  # each way
MOST_LABELS = 20  # each way
MOST_WIRES = 64
LEAST_SHARE = 0.06  # of the picture's side, that a labelled block is stretched to


def plot_sparsity(
    A: Matrix, columns: dict[str, slice], blocks: Sequence[Block], ax: "Axes | None"
) -> "Axes":
    """The signs of A's entries, ruled into named blocks."""
    from matplotlib.colors import ListedColormap

    if not blocks:
        raise ValueError("The program has no constraints, so A has nothing to draw.")
    ax, entries = _axes(ax, (10, 5.5)), A.tocoo()
    across = _ruled(list(columns.values()), {ax.xaxis: list(columns)})
    names = [block.name for block in blocks]
    cones = [f"{block.cone}({block.rows.stop - block.rows.start:,})" for block in blocks]
    right = ax.secondary_yaxis("right").yaxis
    down = _ruled([block.rows for block in blocks], {ax.yaxis: names, right: cones})
    (ys, pixel_rows), (xs, pixel_columns) = _pixels(down), _pixels(across)
    image = np.zeros((ys.size - 1, xs.size - 1), dtype=np.int8)
    image[pixel_rows[entries.row], pixel_columns[entries.col]] = np.sign(entries.data)
    colours = ListedColormap(["C1", "white", "C0"])
    ax.pcolormesh(xs, ys, image, cmap=colours, vmin=-1, vmax=1, rasterized=True)
    ax.grid(which="minor", color="0.6", linewidth=0.6)
    ax.set(xlim=(0, across[-1]), ylim=(down[-1], 0))
    ax.set_title(f"A, {A.shape[0]:,} x {A.shape[1]:,}: blue is positive, orange negative")
    for label in ax.get_xticklabels():
        label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    return ax


def _ruled(spans: list[slice], labels: dict[Any, list[str]]) -> Floats:
    """Label and rule the largest blocks, widened to hold a label. Returns each entry's edges."""
    sizes = np.array([span.stop - span.start for span in spans])
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_LABELS])
    widths = sizes.astype(float)
    widths[shown] = np.maximum(sizes[shown], LEAST_SHARE * sizes.sum())
    ends = np.cumsum(widths)
    for axis, names in labels.items():
        texts = [names[i] for i in shown]
        axis.set_ticks((ends - widths / 2)[shown], texts, parse_math=False, fontsize="small")
        axis.set_ticks(np.union1d(ends[shown], (ends - widths)[shown]), minor=True)
        axis.set_tick_params(which="both", length=0)
    return np.append(0, np.cumsum(np.repeat(widths / sizes, sizes)))


def _pixels(edges: Floats) -> tuple[Floats, Indices]:
    """The edges of cells that are wide enough to see, and the cell of each entry."""
    _, first, cells = np.unique(
        np.floor(edges[:-1] / edges[-1] * MOST_PIXELS), return_index=True, return_inverse=True
    )
    return np.append(edges[first], edges[-1]), cells


def plot_sorting_network(inputs: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw the network behind the sorted-l1 epigraph. Each comparator sends the larger value up.

    Args:
        inputs: The number of wires, or numbers whose sizes are then followed through it.
        ax: Where to draw. By default on new Axes, which are returned.
    """
    p = as_count(np.size(inputs) if np.ndim(inputs) else inputs, "The number of wires")
    values = np.abs(as_vector(inputs, "inputs", p, "wire")) if np.ndim(inputs) else None
    if p > MOST_WIRES:
        raise ValueError(
            f"A network of {p:,} wires is too large to draw; the most is {MOST_WIRES}."
        )
    ax, x, total = _axes(ax, (9, min(1 + 0.35 * p, 9))), 0.0, 0

    def write_values() -> None:
        for wire, value in enumerate([] if values is None else values):
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            ax.text(x, wire, f"{value:.3g}", ha="center", va="center", size="small", bbox=box)

    write_values()
    for upper, lower in comparator_layers(p):
        if not upper.size:
            continue
        # Comparators of one layer that overlap stand side by side.
        slots = np.unique(upper % (lower - upper), return_inverse=True)[1]
        places = x + 1 + 0.3 * slots
        ax.plot([places, places], [upper, lower], "o-", color="C0", markersize=4)
        x, total = places.max() + (0 if values is None else 1), total + upper.size
        if values is not None:
            pair = values[[upper, lower]]
            values[upper], values[lower] = pair.max(axis=0), pair.min(axis=0)
            write_values()
    end = x + (1 if values is None else 0.6)
    ax.hlines(np.arange(p), -0.6 * (values is not None), end, color="0.6", linewidth=0.8, zorder=0)
    ax.set(xticks=[], ylim=(p - 0.5, -0.5), title=f"{p} wires, {total} comparators", frame_on=False)
    ax.margins(x=0.01)
    ax.set_yticks(range(p), [f"$|x_{{{j + 1}}}|$" for j in range(p)])
    outputs = ax.secondary_yaxis("right")
    outputs.set_yticks(range(p), [f"$|x|_{{({j + 1})}}$" for j in range(p)])
    for each in (ax, outputs):
        each.tick_params(length=0)
    outputs.spines["right"].set_visible(False)
    return ax


def _axes(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax
