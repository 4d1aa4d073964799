"""The error of the paper's estimator against n, s, o and tau, beside its rates."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import robustslope as rs
from robustslope import simulate, theory
from robustslope.solving.solve import fastest
from robustslope.studies import figures
from robustslope.studies.replications import Options, Row, Runner
from robustslope.studies.result import Study
from robustslope.studies.statistics import exponent, fitted_exponent, means

CONFIDENCE = 1 - 1 / np.e  # log(1 / delta) = 1, which suits a mean
SIGNAL = 10.0
OUTLIER = 1000.0

# The sweeps over o and tau have many rows and few columns, so that outliers dominate the error.
TALL = {"n": 8000, "p": 10, "s": 1}
SETTINGS = [
    *(
        {"sweep": "n", "n": n, "p": 500, "s": 5, "o": 0, "tau": np.inf}
        for n in (400, 800, 1600, 3200, 6400)
    ),
    *(
        {"sweep": "s", "n": 3200, "p": 500, "s": s, "o": 0, "tau": np.inf}
        for s in (2, 4, 8, 16, 32)
    ),
    *(
        {"sweep": "o", **TALL, "o": o, "tau": tau}
        for tau in (3, 6, np.inf)
        for o in (100, 200, 400, 800)
    ),
    *({"sweep": "tau", **TALL, "o": 200, "tau": tau} for tau in (2.5, 3, 4, 6, 10, 20)),
]


def rates(**options: Unpack[Options]) -> Study:
    """The mean error of `robust_sqrt_slope` as one of n, s, o and tau varies.

    `upper` is Theorem 2.2's rate. `lower` is Theorem 2.3's plus the rate without outliers. The
    study's `exponents` are slopes on log scales, of the error and of both rates over the same grid.
    """
    draws = Runner(**options).draws(_trial, SETTINGS, full=100, few=5)
    table = means(draws, list(SETTINGS[0]), "error")
    bounds = [_bounds(**sizes) for sizes in table[["n", "p", "s", "o", "tau"]].to_dict("records")]
    table = table.join(pd.DataFrame(bounds))
    exponents = pd.DataFrame(
        _exponents(sweep, tau, rows, draws)
        for (sweep, tau), rows in table.groupby(["sweep", "tau"], sort=False)
        if sweep != "tau"
    )
    fitted = "{fitted:.2f} (se {se:.2f}); upper rate {upper:.2f}, lower rate {lower:.2f}"
    return Study(
        name="rates",
        title="Error of robust square-root Slope, beside the paper's rates",
        table=table,
        draws=draws,
        exponents=exponents,
        facts=[
            ("data", f"Rademacher design, coefficients {SIGNAL:g}, normal or Student noise"),
            ("outliers", f"leverage adversary, size {OUTLIER:g}"),
            *(
                ("exponent of {sweep}, tau = {tau:g}".format(**row), fitted.format(**row))
                for row in exponents.to_dict("records")
            ),
        ],
        notes=[
            "The rates have unknown constants, here 1: compare slopes, not heights.",
            "The slopes in o include the approach to breakdown, which the rates leave out.",
        ],
        draw=_draw,
    )


def _trial(rng: np.random.Generator, sweep: str, n: int, p: int, s: int, o: int, tau: float) -> Row:
    noise = "gaussian" if tau == np.inf else "student"
    clean = simulate.regression(
        n, p, s, size=SIGNAL, design="rademacher", noise=noise, tau=tau, seed=rng
    )
    data = simulate.contaminate(clean, o, "leverage", size=OUTLIER, seed=rng)
    return {"error": data.error(fastest(rs.robust_sqrt_slope(data.X, data.y, tau=tau)).coef)}


def _bounds(n: int, p: int, s: int, o: int, tau: float) -> Row:
    return {
        "upper": theory.sorted_rate(n, p, s, o, tau=tau, confidence=CONFIDENCE),
        "lower": theory.sparse_rate(n, p, s) + theory.lower_rate(n, o, tau=tau),
    }


def _exponents(sweep: str, tau: float, rows: pd.DataFrame, draws: pd.DataFrame) -> Row:
    own = draws[(draws["sweep"] == sweep) & (draws["tau"] == tau)]
    fitted, se = fitted_exponent(own, sweep, "error")
    bounds = {side: exponent(rows[sweep], rows[side]) for side in ("upper", "lower")}
    return {"sweep": sweep, "tau": tau, "fitted": fitted, "se": se, **bounds}


def _draw(figure: Figure, table: pd.DataFrame) -> None:
    for axes, sweep, rows in figures.panels(figure, table, "sweep", share_y=False):
        labels = "tau varies" if sweep == "tau" else rows["tau"].map("tau = {:g}".format)
        for label, curve in rows.assign(label=labels).groupby("label", sort=False):
            colour = {"tau = inf": "C0", "tau = 3": "C1", "tau = 6": "C2"}.get(label, "C3")
            x = curve[sweep]
            axes.errorbar(x, curve["mean"], 2 * curve["se"], fmt="o-", ms=4, c=colour, label=label)
            axes.plot(x, curve["upper"], "--", x, curve["lower"], ":", color=colour, linewidth=1)
        axes.set(xlabel=sweep, xscale="log", yscale="log")
        figures.ticks_at(axes, rows[sweep])
    figure.axes[-1].plot([], "k--", linewidth=1, label="upper rate")
    figure.axes[-1].plot([], "k:", linewidth=1, label="lower rate")
    figure.axes[0].set_ylabel(f"mean {figures.ERROR}")
    figures.legend(figure)
