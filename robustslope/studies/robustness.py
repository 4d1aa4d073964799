"""Two studies against tuned rivals: an unknown noise level, and more and more outliers."""

from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import robustslope as rs
from robustslope import simulate
from robustslope.studies import figures
from robustslope.studies.methods import scored, tuned_huber, tuned_lasso
from robustslope.studies.replications import Options, Row, Runner
from robustslope.studies.result import Study
from robustslope.studies.statistics import means, quantiles

SIGMAS = (0.001, 0.01, 0.1, 1.0, 10.0)
STRONG_SIGNAL = 1000.0  # stands clear of the largest sigma
SHARES = (0, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
SIGNAL = 5.0
OUTLIER = 100.0


def invariance(n: int = 200, p: int = 400, s: int = 5, **options: Unpack[Options]) -> Study:
    """The error over sigma^2 as sigma alone changes, with 2.5% of gross outliers.

    The paper's estimator is never told sigma. One Huber-Lasso is, and one assumes that it is 1.
    """
    settings = [{"sigma": sigma} for sigma in SIGMAS]
    draws = Runner(**options).draws(partial(_invariance_trial, n, p, s), settings, full=100, few=5)
    table = means(draws, ["sigma", "method"], "error")
    spreads = table.groupby("method", sort=False)["mean"].agg(lambda mean: mean.max() / mean.min())
    return Study(
        name="invariance",
        title="Invariance to the noise level",
        table=table,
        draws=draws,
        facts=[
            ("data", f"{n:,} x {p:,}, {s} coefficients of size {STRONG_SIGNAL:g}"),
            *((method, f"largest over smallest {ratio:.6g}") for method, ratio in spreads.items()),
        ],
        notes=["The coefficients and the outliers stay the same while the noise is scaled."],
        draw=_draw_invariance,
    )


def breakdown(n: int = 200, p: int = 400, s: int = 5, **options: Unpack[Options]) -> Study:
    """The median error against the share of outliers, for three adversaries.

    The Lasso and the Huber-Lasso are told sigma. `broken` is the share of runs whose error is over
    half that of the zero vector.
    """
    settings = [
        {"adversary": adversary, "share": share}
        for adversary in ("oblivious", "leverage", "imitate")
        for share in SHARES
    ]
    draws = Runner(**options).draws(partial(_breakdown_trial, n, p, s), settings, full=50, few=3)
    draws["broken"] = draws["error"] > s * SIGNAL**2 / 2
    by = ["adversary", "share", "method"]
    medians = quantiles(draws, by, "error", 0.5).rename(columns={"quantile": "median"})
    broken = means(draws, by, "broken").rename(columns={"mean": "broken", "se": "broken_se"})
    return Study(
        name="breakdown",
        title="Breakdown under outliers",
        table=medians.merge(broken),
        draws=draws,
        facts=[
            ("data", f"{n:,} x {p:,}, {s} coefficients of size {SIGNAL:g}, sigma = 1"),
            ("outliers", f"size {OUTLIER:g}"),
        ],
        notes=[f"The zero vector has error {s * SIGNAL**2:g}."],
        draw=_draw_breakdown,
    )


def _invariance_trial(n: int, p: int, s: int, rng: np.random.Generator, sigma: float) -> list[Row]:
    clean = simulate.regression(n, p, s, size=STRONG_SIGNAL, sigma=sigma, seed=rng)
    data = simulate.contaminate(clean, n // 40, size=OUTLIER * STRONG_SIGNAL, seed=rng)
    problems = {
        "robust_sqrt_slope": rs.robust_sqrt_slope(data.X, data.y),
        "Huber, told sigma": tuned_huber(data, sigma),
        "Huber, for sigma = 1": tuned_huber(data, 1.0),
    }
    return scored(data, problems)


def _breakdown_trial(
    n: int, p: int, s: int, rng: np.random.Generator, adversary: str, share: float
) -> list[Row]:
    clean = simulate.regression(n, p, s, size=SIGNAL, seed=rng)
    data = simulate.contaminate(clean, round(share * n), adversary, size=OUTLIER, seed=rng)
    problems = {
        "robust_sqrt_slope": rs.robust_sqrt_slope(data.X, data.y),
        "Huber, told sigma": tuned_huber(data, data.sigma),
        "Lasso, told sigma": tuned_lasso(data, data.sigma),
    }
    return scored(data, problems)


def _draw_invariance(figure: Figure, table: pd.DataFrame) -> None:
    figure.set_size_inches(6.5, 4)
    axes = figure.subplots()
    figures.curves(axes, table, "sigma", "mean")
    axes.set(xlabel=r"$\sigma$", ylabel=f"mean {figures.ERROR}", xscale="log", yscale="log")
    axes.grid(alpha=0.25)
    figures.legend(figure)


def _draw_breakdown(figure: Figure, table: pd.DataFrame) -> None:
    for axes, adversary, rows in figures.panels(figure, table, "adversary"):
        figures.curves(axes, rows, "share", "median")
        axes.set(title=adversary, xlabel="share of outliers", yscale="log")
    figure.axes[0].set_ylabel(f"median {figures.ERROR}")
    figures.legend(figure)
