"""Small problems with the squared loss, by Lawson and Hanson's compiled active-set method.

With the signs and the order fixed, the dual is the projection of y / n on a polyhedron: a
least-distance program, which one non-negative least-squares problem solves however ill-conditioned
the columns are. Sorting the zeros and ties by their subgradients gives the next order.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import nnls

from robustslope.arrays import Floats, length
from robustslope.problems.losses import Squared
from robustslope.solving.penalised.subproblem import Iterate, Subproblem

MOST_ENTRIES, MOST_ROUNDS = 25_000, 30
MOST_RANKED = 60  # non-zero entries in order. More take too many rounds to sort
BUDGET = 3_000_000  # entries times pivots, past which gradient steps would have been faster
SETTLED = 1e-8  # a gradient step, relative to the dual point


class LeastDistance:
    """Guesses nothing for other problems, or once its budget is spent."""

    name = "least distance"

    def __init__(self) -> None:
        self.budget, self.rounds = BUDGET, MOST_ROUNDS

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """The minimiser on each order."""
        entries = problem.width * problem.y.size
        is_plain = isinstance(problem.loss, Squared) and problem.diagonal is None
        is_plain = is_plain and problem.ranked(point.x) <= MOST_RANKED
        while is_plain and 0 < entries <= MOST_ENTRIES and self.budget > 0 and self.rounds:
            if (projected := _projected(problem, point)) is None:
                return
            point, pivots = projected
            self.budget, self.rounds = self.budget - entries * pivots, self.rounds - 1
            is_settled = problem.natural_step(point)[1] <= SETTLED * length(point.u)
            yield point, is_settled
            if is_settled:
                return


def _projected(problem: Subproblem, start: Iterate) -> tuple[Iterate, int] | None:
    """The minimiser on the order that `start` suggests, and its number of clusters."""
    x, products, n = start.x, problem.correlate(start.u), problem.loss.n
    signs, order = np.sign(np.where(x != 0, x, products)), np.arange(x.size)
    for block in problem.blocks:
        part = block.part
        if block.nonnegative:
            signs[part] = 1
        if block.is_sorted:
            order[part] = part.start + np.lexsort((-signs[part] * products[part], -np.abs(x[part])))
    # The constraints are normals @ u <= bounds. Under sorted weights they are partial sums.
    normals = problem.columns.toarray()[order] * signs[order, None]
    bounds = np.concatenate([block.weights for block in problem.blocks])
    ranked = [block.part for block in problem.blocks if block.is_sorted]
    for part in ranked:
        normals[part], bounds[part] = normals[part].cumsum(axis=0), bounds[part].cumsum()
    if (multipliers := _multipliers(normals, bounds, problem.y / n)) is None:
        return None
    u, clusters = problem.y / n - multipliers @ normals, int(np.count_nonzero(multipliers))
    for part in ranked:
        multipliers[part] = multipliers[part][::-1].cumsum()[::-1]
    x = np.empty(x.size)
    x[order] = n * signs[order] * multipliers + 0.0
    return Iterate(x, u, n), clusters


def _multipliers(normals: Floats, bounds: Floats, target: Floats) -> Floats | None:
    """Those of the projection of `target` on normals @ u <= bounds. None if rounding defeats it."""
    size = length(target) or 1.0
    violations = (normals @ target - bounds) / size
    rows, last = np.column_stack([normals, violations]), np.zeros(target.size + 1)
    norms = np.sqrt(np.vecdot(rows, rows))
    norms[norms == 0] = last[-1] = 1
    try:
        solution = nnls((rows / norms[:, None]).T, last, maxiter=10 * len(rows))[0] / norms
    except RuntimeError:
        return None
    remainder = 1 - float(violations @ solution)  # at least 1/2, as u = 0 is feasible
    return solution * (size / remainder) if remainder > 0.4 else None
