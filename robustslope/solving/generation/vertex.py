"""Polish a solver's basis into an exact vertex.

Solvers stop within absolute tolerances, which hide whole rows and columns when units differ.
Here each inequality is judged against its own rounding error, and simplex pivots repair those
that fail. On ordinary problems there are none to make.
"""

from contextlib import suppress

import numpy as np

from robustslope.arrays import Floats
from robustslope.solving.generation.basis import Side
from robustslope.solving.generation.linear import (
    Iterate,
    LinearProgram,
    Submatrix,
    Values,
)
from robustslope.solving.settings import Settings

PHASES = 8
PIVOTS_PER_ROW = 20  # of the basis, in one phase
TIE_BREAK = 1000  # the first phases perturb by this many rounding errors, against stalling
GOLDEN = 0.6180339887498949  # its multiples spread evenly, with no random state


def exact_vertex(program: LinearProgram, basis: Submatrix, settings: Settings) -> Iterate:
    """The optimal vertex or a ray of infeasibility; failing both, the last point reached."""
    point = program.origin()
    with suppress(np.linalg.LinAlgError):  # a singular basis ends the repair
        for phase in range(PHASES):
            primal, dual = (side.values() for side in Side.pair(program, basis))
            if primal.feasible and dual.feasible:
                return Iterate(primal.x, dual.x, basis, dual)
            point = Iterate(np.maximum(primal.x, 0), np.maximum(dual.x, 0), basis)
            # Dual pivots repair the primal side; the same pivots on the transpose repair the dual.
            flip = primal.feasible or (phase % 2 == 1 and not dual.feasible)
            guide = _perturbed(primal if flip else dual, TIE_BREAK if phase < 2 else 0.5)
            basis, ray = _pivot_until_feasible(program, basis, flip, guide, settings)
            if ray is not None and not flip:
                return Iterate(None, ray, basis)
            if settings.expired:
                break
    return point


def vertex_if_optimal(program: LinearProgram, basis: Submatrix) -> Iterate | None:
    """The vertex of a basis that needs no pivots, as is common along a path."""
    with suppress(np.linalg.LinAlgError):
        sides = Side.pair(program, basis)
        if (primal := sides[0].values()).feasible and (dual := sides[1].values()).feasible:
            return Iterate(primal.x, dual.x, basis, dual)
    return None


def _perturbed(values: Values, strength: float) -> Values:
    """The values made feasible and free of ties, as they would be for slightly other data."""

    def lifted(entries: Floats, noise: Floats) -> Floats:
        spread = 0.5 + (np.arange(entries.size) * GOLDEN % 1) / 2
        return np.abs(entries) + strength * noise * spread

    x, slack = lifted(values.x, values.x_noise), lifted(values.slack, values.noise)
    return Values(x, values.x_noise, slack, values.noise)


def _pivot_until_feasible(
    program: LinearProgram, basis: Submatrix, flip: bool, guide: Values, settings: Settings
) -> tuple[Submatrix, Floats | None]:
    """The dual simplex method on one side. `guide` is the other side, and is kept feasible."""
    pivots = 0
    while pivots < PIVOTS_PER_ROW * (basis.rows.size + 5) and not settings.expired:
        pivots += 1
        side, other = Side.pair(program, basis)[:: -1 if flip else 1]
        if (values := side.values()).feasible:
            break
        (rows, columns), size = side.basis, values.slack.size
        shortfall = np.where(values.slack < -values.noise, values.slack, 0) / side.system.scale
        worst = int(np.concatenate([shortfall, values.x * other.system.scale]).argmin())
        if worst < size:  # a violated row becomes tight
            rows = np.append(rows, worst)
        else:  # a negative variable leaves
            columns = columns[columns != worst - size]
        edge = other.edge(worst)
        blocking = _ratio_test(other, guide, edge)
        if blocking is None:
            return basis, np.maximum(edge.x, 0)
        if blocking < size:
            rows = rows[rows != blocking]
        else:
            columns = np.append(columns, blocking - size)
        basis = Submatrix(columns, rows) if flip else Submatrix(rows, columns)
    return basis, None


def _ratio_test(side: Side, guide: Values, edge: Values) -> int | None:
    """Move `guide` until a variable or (numbered after them) a slack reaches zero; say which."""
    system = side.system
    guide.slack[side.basis.rows] = 0
    rates = np.concatenate([edge.x, edge.slack])
    rates[rates >= -np.concatenate([edge.x_noise, 3 * edge.noise])] = 0
    room = np.concatenate([guide.x, guide.slack])
    falling = np.flatnonzero((rates < 0) & (room < np.inf))
    if falling.size == 0:
        return None
    # Harris's rule: of the steps that tie within rounding error, take the largest pivot.
    rates, room = -rates[falling], np.maximum(room[falling], 0)
    tolerance = np.concatenate([guide.x_noise, guide.noise])[falling] / 4
    ties = room / rates <= ((room + tolerance) / rates).min()
    pivots = rates * np.concatenate([side.other.scale, 1 / system.scale])[falling]
    best = int(np.where(ties, pivots, 0).argmax())
    step = room[best] / rates[best]
    guide.x[:] += step * edge.x
    guide.slack[:] += step * edge.slack
    return int(falling[best])
