"""Very robust first fits, which set aside every row that looks suspect."""

import numpy as np
from scipy.special import ndtr

from robustslope.arrays import Floats, Indices, Mask, median_scale
from robustslope.fitting.flagging import outlying_rows
from robustslope.fitting.stages import Stage, problem_on
from robustslope.fitting.subsets import resolution
from robustslope.problems.data import Data
from robustslope.solving.solve import solve
from robustslope.weights import coefficient_weights

PILOTS = 3
CONSTANT = 0.75  # the paper's C for lam, where there are at least as many columns as rows
SHIFT_CONSTANT = 0.8  # close to least absolute deviations
SUSPECT = 0.02  # the level of the test of a row: 2.3 standard deviations in a long table
CORE = 0.6  # of the rows
CORE_SPREAD = 1.3  # the scale of the clean rows over that of the core, at about 20% outliers
CONCENTRATIONS = 4
NORMAL_AT_5_PERCENT = 0.126


def peel(data: Data) -> tuple[list[Stage], Mask]:
    """Pilots, each without the suspects of the one before, and the suspects of the last."""
    n, p = data.shape
    stages, aside = [], np.zeros(n, dtype=bool)
    for _ in range(PILOTS):
        rows = np.flatnonzero(~aside)
        stages.append(_pilot(data, rows, np.arange(p)))
        aside = _suspects(data, stages[-1], rows)
        # Chance explains this many, and more pilots would only eat into the clean rows.
        if aside[rows].sum() <= 2 * SUSPECT * n + np.sqrt(n):
            break
    return stages, aside


def concentrate(data: Data, residual: Floats, columns: Indices) -> tuple[list[Stage], Mask]:
    """Pilots, each on the core of the residuals before it, and the suspects of the last core."""
    stages = []
    for _ in range(CONCENTRATIONS):
        stages.append(_pilot(data, _core(residual), columns))
        residual = stages[-1].residual_on(data)
    return stages, _suspects(data, stages[-1], _core(residual), widen=CORE_SPREAD)


def looks_gaussian(residual: Floats) -> bool:
    """Whether the residuals pass the Cramer-von Mises test of normality."""
    n = residual.size
    places = ndtr((np.sort(residual) - residual.mean()) / residual.std())
    return bool(
        1 / (12 * n) + np.sum((places - (np.arange(n) + 0.5) / n) ** 2) < NORMAL_AT_5_PERCENT
    )


def _core(residual: Floats) -> Indices:
    """The rows in the shortest interval that holds `CORE` of the residuals."""
    order, size = np.argsort(residual), int(CORE * residual.size) + 1
    widths = residual[order[size - 1 :]] - residual[order[: order.size - size + 1]]
    return np.sort(order[widths.argmin() :][:size])


def _pilot(data: Data, rows: Indices, columns: Indices) -> Stage:
    n, p = data.shape[0], columns.size
    # A tall table needs little penalty, and a dense signal would not survive much.
    lam = coefficient_weights(rows.size, p, CONSTANT * min(1, (p / n) ** 0.5))
    return Stage(
        "pilot", rows, columns, solve(problem_on(data, rows, columns, lam, SHIFT_CONSTANT))
    )


def _suspects(data: Data, pilot: Stage, rows: Indices, widen: float = 1.0) -> Mask:
    """The rows that are far from the pilot, on the scale of the given ones."""
    distance = np.abs(pilot.residual_on(data))
    parameters = pilot.solution.support.size + data.intercept
    overfit = rows.size / max(rows.size - parameters, rows.size / 2)
    scale = max(widen * overfit * median_scale(distance[rows]), resolution(data.y[rows]))
    return outlying_rows(distance, scale, SUSPECT, rows.size, parameters)
