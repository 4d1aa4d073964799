"""Very robust first fits, which set aside every row that looks suspect."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from robustslope.arrays import Floats, Indices, Mask
from robustslope.fitting.flagging import student_cut
from robustslope.fitting.noise import middle_scale
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import resolution
from robustslope.fitting.table import Table
from robustslope.weights import coefficient_weights

PILOTS = 3
CONSTANT = 0.75  # the paper's C for lam, where there are at least as many columns as rows
SHIFT_CONSTANT = 0.8  # close to least absolute deviations
LARGE_SHIFT_CONSTANT = 0.9  # nearly as robust, and several times faster to solve
LARGE = 50_000  # entries
SUSPECT = 0.02  # the level of the test of a row: 2.3 standard deviations in a long table
CORE = 0.6  # of the rows
CORE_SPREAD = 1.3  # the scale of the clean rows over that of the core, at about 20% outliers
CONCENTRATIONS = 4
NORMAL_AT_5_PERCENT = 0.126


class Start(NamedTuple):
    """What the rounds begin with: the stages so far, the rows to set aside, and every residual."""

    stages: list[Stage]
    aside: Mask
    residual: Floats


def peel(table: Table) -> Start:
    """Pilots, each without the remote rows and the suspects of the one before."""
    n = table.shape[0]
    stages, aside = [], table.remote
    for _ in range(PILOTS):
        rows = np.flatnonzero(~aside)
        stages.append(_pilot(table, rows, table.candidates(rows)))
        aside = table.remote | _suspects(table, stages[-1], rows)
        # Chance explains this many, and more pilots would only eat into the clean rows.
        if _is_large(table, rows) or aside[rows].sum() <= 2 * SUSPECT * n + np.sqrt(n):
            break
    return Start(stages, aside, table.residual(stages[-1]))


def concentrate(table: Table, residual: Floats, columns: Indices) -> Start:
    """Pilots, each on the core of the residuals before it, and the suspects of the last core."""
    stages = []
    for _ in range(CONCENTRATIONS):
        stages.append(_pilot(table, _core(residual), columns))
        residual = table.residual(stages[-1])
    return Start(stages, _suspects(table, stages[-1], _core(residual), CORE_SPREAD), residual)


def looks_gaussian(residual: Floats) -> bool:
    """Whether the residuals pass the Cramer-von Mises test of normality."""
    n = residual.size
    places = ndtr((np.sort(residual) - residual.mean()) / residual.std())
    return bool(
        1 / (12 * n) + np.sum((places - (np.arange(n) + 0.5) / n) ** 2) < NORMAL_AT_5_PERCENT
    )


def _core(residual: Floats) -> Indices:
    """The rows in the shortest interval that holds `CORE` of the residuals."""
    ordered, size = np.sort(residual), int(CORE * residual.size) + 1
    start = (ordered[size - 1 :] - ordered[: ordered.size - size + 1]).argmin()
    return np.flatnonzero((ordered[start] <= residual) & (residual <= ordered[start + size - 1]))


def _pilot(table: Table, rows: Indices, columns: Indices) -> Stage:
    n, p = table.shape[0], columns.size
    # A tall table needs little penalty, and a dense signal would not survive much.
    lam = coefficient_weights(rows.size, p, CONSTANT * min(1, (p / n) ** 0.5))
    # Ties would take the scale that the square-root loss finds for itself to zero.
    unit = table.ties.unit
    if _is_large(table, rows):
        return table.unweighted.solved(
            "pilot", rows, columns, lam.mean(), LARGE_SHIFT_CONSTANT, unit
        )
    return table.unweighted.solved("pilot", rows, columns, lam, SHIFT_CONSTANT, unit)


def _is_large(table: Table, rows: Indices) -> bool:
    """Whether one plainer pilot must do, as near least absolute deviations it would be slow."""
    return table.is_roomy(rows) and rows.size * table.shape[1] > LARGE


def _suspects(table: Table, pilot: Stage, rows: Indices, widen: float = 1.0) -> Mask:
    """The rows that are far from the pilot, on the scale of the given ones."""
    distance, ties = np.abs(table.residual(pilot)), table.ties
    parameters = pilot.solution.support.size + table.intercept
    overfit = rows.size / max(rows.size - parameters, rows.size / 2)
    scale = widen * overfit * middle_scale(distance[rows], ties.counts[rows])
    score = distance / np.maximum(max(scale, resolution(table.y[rows])), ties.floor)
    return score > student_cut(score, SUSPECT, rows.size, parameters)
