"""Compare the runs of several solvers in one picture. Needs the `plot` extra."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from robustslope.inputs import as_choice
from robustslope.validation.tracing import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLOOR = 1e-16  # where zero is drawn
MARKS = {
    "support_found": ("o", 9, "finds the support"),
    "clusters_found": ("x", 6, "finds the clusters"),
}


def plot_traces(
    traces: Mapping[str, Trace] | Trace,
    by: str = "iteration",
    measure: str = "suboptimality",
    ax: "Axes | None" = None,
) -> "Axes":
    """One line for each solver, marked where it finds the final support and clusters for good.

    Args:
        traces: What `trace` returned, by the name of the solver.
        by: "iteration", or "time" if every trace has `times`.
        measure: "suboptimality", "distance" or "violation".
        ax: Where to draw. By default on new Axes, which are returned.
    """
    import matplotlib.pyplot as plt
    from matplotlib.lines import Line2D

    traces = {"solver": traces} if isinstance(traces, Trace) else traces
    if not isinstance(traces, Mapping) or not all(isinstance(t, Trace) for t in traces.values()):
        raise ValueError("traces must be a dict from each solver's name to what trace returned.")
    as_choice(measure, "measure", ("suboptimality", "distance", "violation"))
    is_timed = as_choice(by, "by", ("iteration", "time")) == "time"
    if untimed := [name for name, each in traces.items() if is_timed and each.times is None]:
        raise ValueError(f"The trace of {untimed[0]!r:.60} has no times; pass times= to trace.")
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    lines = []
    for each in traces.values():
        x = each.times if is_timed and each.times is not None else np.arange(len(each))
        y = np.maximum(np.abs(getattr(each, measure)), FLOOR)
        lines += ax.semilogy(x, y)
        for field, (marker, size, _) in MARKS.items():
            if (found := getattr(each, field)) is not None:
                ax.plot(x[found], y[found], marker, ms=size, mfc="none", c="k", zorder=3)
    lines += [
        Line2D([], [], marker=m, ms=s, mfc="none", c="k", ls="") for m, s, _ in MARKS.values()
    ]
    legend = ax.legend(lines, [*map(str, traces), *(label for *_, label in MARKS.values())])
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set(xlabel="seconds" if is_timed else "iteration", ylabel=measure)
    return ax
