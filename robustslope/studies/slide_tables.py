"""Every table of simulations in the slides."""

from typing import Unpack

import numpy as np

import robustslope as rs
from robustslope import simulate
from robustslope.arrays import Floats
from robustslope.inputs import as_choice
from robustslope.solving.solve import fastest
from robustslope.studies import comparison, printed
from robustslope.studies.mallows import mallows_level
from robustslope.studies.replications import Options, Row, Runner
from robustslope.studies.result import Study

ROWS = 100
DELTAS = (0, 0.05, 0.1)
BLIND_THRESHOLD = 0.01
PROTOCOLS = {
    "matching": "p = 500, coefficients 0.5, Dantzig at eps, Lasso by Mallows' Cp",
    "printed": "p = 1000, coefficients 1 + |N|, Dantzig at 2 eps, Lasso at lam = eps",
}


def slides(protocol: str = "matching", **options: Unpack[Options]) -> Study:
    """The four main tables: censored and missing entries, with s = 1 and 3.

    Args:
        protocol: "printed" is the experiment as the slides describe it. "matching" is the one
            that gives their numbers.
        **options: See `Options`.
    """
    protocol = as_choice(protocol, "protocol", PROTOCOLS)
    settings = [{"protocol": protocol, "matrix": matrix, "s": s} for matrix, s in printed.MAIN]
    draws = Runner(**options).draws(_main_trial, settings, full=printed.REPLICATIONS, few=5)
    cells = [
        {"matrix": matrix, "s": s, "method": method, "measure": measure}
        | comparison.printed_cell(entry)
        for (matrix, s), rows in printed.MAIN.items()
        for method, entries in rows.items()
        for measure, entry in zip(printed.MEASURES, entries, strict=True)
    ]
    table = comparison.compared(cells, draws, ["matrix", "s", "method"])
    return Study(
        name="slides" if protocol == "matching" else "slides-printed",
        title=f"The slides' main tables, by the {protocol} protocol",
        table=table,
        draws=draws,
        facts=[
            ("protocol", PROTOCOLS[protocol]),
            *comparison.agreement(table[table["measure"] != "Nb2"]),
        ],
        notes=[
            *comparison.notes(draws),
            "l2 is |b - b*|^2 and PredErr is |X (b - b*)|^2. Nb1 counts non-zero coefficients. "
            "Nb2 counts the true ones among them; it is always s in print, and left out of the "
            "counts of cells.",
        ],
        draw=comparison.draw,
    )


def blind(**options: Unpack[Options]) -> Study:
    """The three tables in which the Lasso and the Dantzig selector ignore missing entries.

    The slides give no protocol. Without noise in y both methods are basis pursuit.
    """
    cells = [
        {"s": s, "pi": pi, "method": method, "measure": measure} | comparison.printed_cell(entry)
        for (method, measure, shares), rows in printed.BLIND.items()
        for s, entries in rows.items()
        for pi, entry in zip(shares, entries, strict=True)
    ]
    settings = [{"s": s, "pi": pi} for s, pi in sorted({(c["s"], c["pi"]) for c in cells})]
    draws = Runner(**options).draws(_blind_trial, settings, full=printed.REPLICATIONS, few=5)
    table = comparison.compared(cells, draws, ["s", "pi"])
    return Study(
        name="blind",
        title="The slides' tables of blind methods",
        table=table,
        draws=draws,
        facts=[
            ("protocol", "p = 1000, coefficients 1 + |N|, no noise in y, basis pursuit"),
            *comparison.agreement(table),
        ],
        notes=[*comparison.notes(draws), f"Only coefficients above {BLIND_THRESHOLD} count."],
        draw=comparison.draw,
    )


def basis_pursuit(Z: Floats, y: Floats) -> Floats:
    """argmin |b|_1 subject to Z b = y, for Z of full row rank.

    Its dual point has |u| <= sqrt(p) / (least singular value of Z), so at this level the
    square-root loss is an exact penalty. That is several times faster than the linear program.
    """
    level = np.sqrt(np.linalg.eigvalsh(Z @ Z.T)[0] / (2 * Z.size))
    return fastest(rs.sqrt_lasso(Z, y, level)).coef


def _main_trial(rng: np.random.Generator, protocol: str, matrix: str, s: int) -> list[Row]:
    rng = rng.spawn(len(printed.MAIN))[list(printed.MAIN).index((matrix, s))]  # tables independent
    matching = protocol == "matching"
    truth = _sample(rng, 500, s, 0.5) if matching else _sample(rng, 1000, s, _printed_sizes(rng, s))
    data = simulate.censored(truth) if matrix == "censored" else simulate.missing(truth, seed=rng)
    Z, y, eps = data.Z, data.y, data.eps
    problems = {
        "Lasso": rs.lasso(Z, y, mallows_level(Z, y, printed.SIGMA) if matching else eps),
        "Dantzig": rs.dantzig(Z, y, eps if matching else 2 * eps),
        **{f"delta={d}": rs.mu_selector(Z, y, d, eps, "nonnegative") for d in DELTAS},
    }
    return [
        {"method": method, **_measures(truth, fastest(problem).coef)}
        for method, problem in problems.items()
    ]


def _blind_trial(rng: np.random.Generator, s: int, pi: float) -> Row:
    truth = _sample(rng, 1000, s, _printed_sizes(rng, s), sigma=0)
    coef = basis_pursuit(simulate.missing(truth, pi, seed=rng).Z, truth.y)
    return _measures(truth, np.where(np.abs(coef) > BLIND_THRESHOLD, coef, 0))


def _printed_sizes(rng: np.random.Generator, s: int) -> Floats:
    return 1 + np.abs(rng.standard_normal(s))


def _sample(
    rng: np.random.Generator, p: int, s: int, size: float | Floats, sigma: float = printed.SIGMA
) -> simulate.Sample:
    return simulate.regression(
        ROWS, p, s, size=size, signed=False, normalize=True, sigma=sigma, seed=rng
    )


def _measures(truth: simulate.Sample, coef: Floats) -> Row:
    return {
        "l2": truth.error(coef),
        "PredErr": float(np.sum((truth.X @ (coef - truth.coef)) ** 2)),
        "Nb1": np.count_nonzero(coef),
        "Nb2": np.count_nonzero(coef[truth.support]),
        "Exact": 100 * np.array_equal(np.flatnonzero(coef), truth.support),
    }
