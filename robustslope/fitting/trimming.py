"""A second opinion by least trimmed squares, from fixed starts on a few columns.

A cluster of bad rows can pull every convex fit to itself. It lies to one side in some direction,
so the other side is a clean start.
"""

import numpy as np

from robustslope.arrays import Floats, Indices, median_scale
from robustslope.fitting.leverage import robust_scores, telling
from robustslope.fitting.pilots import Start
from robustslope.fitting.stages import Stage
from robustslope.fitting.table import Table
from robustslope.problems.design import dense

CORE = 0.55  # of the rows
CUT = 3.0  # standard deviations
ROWS_PER_COLUMN = 5
MOST_COLUMNS = 40
MOST_ROWS = 800  # in the search
AXES = 6  # columns along which it starts, of each kind that `telling` finds
STEPS = 3  # from every start
FINAL_STEPS = 10  # from the best


def trimmed_start(table: Table, stage: Stage, spread: Floats) -> Start:
    """Set aside the rows far from the fit whose `CORE` is tightest, in units of `spread`.

    Some columns are fitted anew, and the others keep their coefficients from the stage.
    """
    n, columns = table.shape[0], _free_columns(table, stage)
    X = dense(table.X[:, columns])
    y = table.residual(stage) + X @ stage.coef_among(table.shape[1])[columns]
    X = X - np.median(X, axis=0) * table.intercept
    X = X / np.where(X.any(axis=0), np.abs(X).mean(axis=0), 1)
    y = y - np.median(y) * table.intercept
    rows = np.argsort(y)[np.linspace(0, n - 1, min(n, MOST_ROWS)).round().astype(int)]
    sides = _directions(X[rows], y[rows])
    X, y = np.column_stack([X, np.full(n, float(table.intercept))]) / spread[:, None], y / spread
    coefs, costs = _concentrated(X[rows], y[rows], sides, STEPS)
    distance = np.abs(y[rows] - X[rows] @ coefs[costs.argmin()])
    residual = y - X @ _concentrated(X[rows], y[rows], distance[None], FINAL_STEPS)[0][0]
    size = np.abs(residual)
    inside = size <= np.quantile(size, CORE)
    for _ in range(4):  # the rows that join up with the core count in the scale
        inside = size <= CUT * median_scale(size[inside])
    return Start([], ~inside, residual * spread)


def _free_columns(table: Table, stage: Stage) -> Indices:
    """Quantities only: those with the largest effects in the stage, and the most `telling`."""
    room = min(table.shape[0] // ROWS_PER_COLUMN, MOST_COLUMNS)
    quantities = np.flatnonzero(~table.coding.two_valued)
    if quantities.size <= room:
        return quantities
    effects = np.zeros(table.shape[1])
    effects[stage.columns] = np.abs(stage.solution.coef) * stage.solution.problem.data.scale
    largest = quantities[np.argsort(-effects[quantities])[: room // 2]]
    largest = largest[effects[largest] > 0]
    return np.union1d(largest, table.telling[: room - largest.size])


def _directions(X: Floats, y: Floats) -> Floats:
    """Ways to order the rows, so that those that come first may be clean."""
    scores = robust_scores(X)[0]
    components = np.linalg.svd(scores, full_matrices=False)[0][:, :2]
    axes = np.column_stack([y, components, scores[:, telling(scores, y)[: 2 * AXES]]]).T
    return np.vstack([axes, -axes, np.abs(y)])


def _concentrated(X: Floats, y: Floats, distances: Floats, steps: int) -> tuple[Floats, Floats]:
    """For each row of `distances`, least squares again and again on the rows that are nearest."""
    size = int(CORE * y.size + X.shape[1] / 2)
    for _ in range(steps):
        cores = np.argpartition(distances, min(size, y.size - 1), axis=1)[:, :size]
        parts = X[cores].transpose(0, 2, 1)
        grams = parts @ parts.transpose(0, 2, 1)
        ridge = 1e-10 * np.einsum("kjj->kj", grams)[:, None] + 1e-200
        coefs = np.linalg.solve(grams + ridge * np.eye(X.shape[1]), parts @ y[cores, None])[..., 0]
        distances = np.abs(y - coefs @ X.T)
    return coefs, np.sum(np.sort(distances)[:, :size] ** 2, axis=1)
