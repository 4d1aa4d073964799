"""Two studies of the paper's shift weights under heavy-tailed noise."""

from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import robustslope as rs
from robustslope import simulate, theory
from robustslope.studies import figures
from robustslope.studies.methods import scored
from robustslope.studies.replications import Options, Row, Runner
from robustslope.studies.result import Study
from robustslope.studies.statistics import means, quantiles

SIGNAL = 10.0
OUTLIER = 1000.0
CONFIDENCE = 0.95
SHARES = (0, 0.005, 0.01, 0.02, 0.05, 0.1)
LEVELS = (0.5, 0.9, 0.99)
NOISES = (("gaussian", np.inf), ("student", 4.0), ("pareto", 2.5))


def weights(n: int = 1000, p: int = 200, s: int = 5, **options: Unpack[Options]) -> Study:
    """Sorted against fixed shift weights, as outliers are added to Student or normal noise.

    "sorted" and "fixed" are the weights of Theorems 2.2 and 2.1 with the default constants.
    "fixed, rescaled" has the sum of squares of the sorted weights, which separates shape from size.
    """
    counts = sorted({round(share * n) for share in SHARES})
    settings = [{"tau": tau, "o": o} for tau in (3.0, 6.0, np.inf) for o in counts]
    draws = Runner(**options).draws(partial(_weights_trial, n, p, s), settings, full=100, few=5)
    return Study(
        name="weights",
        title="Sorted against fixed shift weights",
        table=means(draws, ["tau", "o", "method"], "error"),
        draws=draws,
        facts=[
            ("data", f"{n:,} x {p:,}, {s} coefficients of size {SIGNAL:g}"),
            ("outliers", f"leverage adversary, size {OUTLIER:g}"),
            ("confidence", f"{CONFIDENCE} for the fixed weights"),
        ],
        notes=[
            f"The zero vector has error {s * SIGNAL**2:g}. At tau = inf both fixed kinds agree."
        ],
        draw=_draw_weights,
    )


def deviations(n: int = 200, p: int = 400, s: int = 3, **options: Unpack[Options]) -> Study:
    """Quantiles of the error under heavy tails and without outliers, with and without shifts.

    The paper claims that with shifts the upper quantiles grow no faster than for normal noise.
    `rate` is that of normal noise at the same level: Theorem 2.2's, with its constant set to 1.
    """
    settings = [{"noise": noise, "tau": tau} for noise, tau in NOISES]
    trial = partial(_deviations_trial, n, p, s)
    draws = Runner(**options).draws(trial, settings, full=1000, few=50)
    by = ["noise", "tau", "method"]
    table = pd.concat(
        quantiles(draws, by, "error", level).assign(
            level=level, rate=theory.sorted_rate(n, p, s, 0, confidence=level)
        )
        for level in LEVELS
    )
    table = table.sort_index(kind="stable", ignore_index=True)
    return Study(
        name="deviations",
        title="Quantiles of the error under heavy tails",
        table=table[[*by, "level", "quantile", "se", "rate"]],
        draws=draws,
        facts=[("data", f"{n:,} x {p:,}, {s} coefficients of size {SIGNAL:g}, no outliers")],
        notes=[
            "All noise has variance 1. The quantile at level q needs many more than 1 / (1 - q) "
            "replications."
        ],
        draw=_draw_deviations,
    )


def _weights_trial(
    n: int, p: int, s: int, rng: np.random.Generator, tau: float, o: int
) -> list[Row]:
    noise = "gaussian" if tau == np.inf else "student"
    clean = simulate.regression(n, p, s, size=SIGNAL, noise=noise, tau=tau, seed=rng)
    data = simulate.contaminate(clean, o, "leverage", size=OUTLIER, seed=rng)
    decreasing = rs.weights.sorted_shift_weights(n, tau)
    choices = {
        "sorted": decreasing,
        "fixed": rs.weights.fixed_shift_weights(n, tau, CONFIDENCE),
        "fixed, rescaled": np.sqrt(np.mean(decreasing**2)),
    }
    problems = {name: rs.robust_sqrt_slope(data.X, data.y, mu=mu) for name, mu in choices.items()}
    return scored(data, problems)


def _deviations_trial(
    n: int, p: int, s: int, rng: np.random.Generator, noise: str, tau: float
) -> list[Row]:
    data = simulate.regression(n, p, s, size=SIGNAL, noise=noise, tau=tau, seed=rng)
    fixed = rs.weights.fixed_shift_weights(n, tau, CONFIDENCE)
    problems = {
        "sqrt_slope": rs.sqrt_slope(data.X, data.y),
        "robust, sorted": rs.robust_sqrt_slope(data.X, data.y, tau=tau),
        "robust, fixed": rs.robust_sqrt_slope(data.X, data.y, mu=fixed),
    }
    return scored(data, problems)


def _draw_weights(figure: Figure, table: pd.DataFrame) -> None:
    for axes, tau, rows in figures.panels(figure, table, "tau"):
        figures.curves(axes, rows, "o", "mean")
        axes.set(title=f"tau = {tau:g}", xlabel="outliers", yscale="log")
    figure.axes[0].set_ylabel(f"mean {figures.ERROR}")
    figures.legend(figure)


def _draw_deviations(figure: Figure, table: pd.DataFrame) -> None:
    table = table.assign(odds=-np.log1p(-table["level"]))
    for axes, noise, rows in figures.panels(figure, table, "noise"):
        figures.curves(axes, rows, "odds", "quantile")
        axes.set_xticks(rows["odds"].unique(), [f"{level:.0%}" for level in LEVELS])
        title = f"{noise}, tau = {rows['tau'].iloc[0]:g}"
        axes.set(title=title, xlabel=r"level, spaced as $\log(1/\delta)$")
    figure.axes[0].set_ylabel(f"quantile of {figures.ERROR}")
    figures.legend(figure)
