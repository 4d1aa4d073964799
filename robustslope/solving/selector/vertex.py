"""Polish a solver's basis into an exact vertex.

Solvers stop within absolute tolerances, which hide whole rows and columns when units differ.
Here each inequality is judged against its own rounding error, and simplex pivots repair those
that fail. On ordinary problems there are none to make.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from robustslope.arrays import Floats, Indices
from robustslope.solving.selector.linear import (
    ROUNDING,
    LinearProgram,
    Point,
    Subset,
    System,
    scattered,
)
from robustslope.solving.settings import Settings

PHASES = 8
PIVOTS_PER_ROW = 20  # of the basis, in one phase
TIE_BREAK = 1000  # the first phases perturb by this many rounding errors, against stalling
GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Values:
    """One side of a basis: its variables and slacks, each with its rounding error."""

    x: Floats
    x_noise: Floats
    slack: Floats
    noise: Floats

    @property
    def feasible(self) -> bool:
        return bool(self.x.min() >= 0 and (self.slack >= -self.noise).all())


@dataclass(frozen=True)
class Side:
    """A basis as seen from one of the two systems, with its scaled block and that inverse."""

    system: System
    other: System
    basis: Subset
    block: Floats
    inverse: Floats

    @classmethod
    def pair(cls, program: LinearProgram, basis: Subset) -> tuple["Side", "Side"]:
        """The primal and the dual side."""
        block = program.scaled_block(*basis)
        inverse = np.linalg.inv(block)
        if not np.abs(inverse).max(initial=0) < 1e100:
            raise np.linalg.LinAlgError
        return (
            cls(program.primal, program.dual, basis, block, inverse),
            cls(program.dual, program.primal, basis.transposed(), -block.T, -inverse.T),
        )

    def solve(self, right: Floats) -> Floats:
        """The x on the basis's columns whose products with the basis's rows are `right`."""
        right = right / self.system.scale[self.basis.rows]
        scaled = self.inverse @ right
        scaled += self.inverse @ (right - self.block @ scaled)
        return self._unscaled(scaled)

    def error(self, noise: Floats) -> Floats:
        """How far noise in the basis's rows can move each variable."""
        rows = self.basis.rows
        return self._unscaled(np.abs(self.inverse) @ (noise[rows] / self.system.scale[rows]))

    def values(self) -> Values:
        """The point that the basis fixes. Entries that are only rounding error become zero."""
        system, (rows, columns) = self.system, self.basis
        x = self.solve(system.floor[rows])
        x -= self.solve(system.slack(x)[rows])
        noise = system.noise(x)
        x_noise = self.error(noise)
        kept = np.abs(x[columns]) > x_noise[columns]
        if x[columns[~kept]].any():
            # The other entries were fitted beside that noise, so fit them again.
            clean = scattered(x[columns[kept]], columns[kept], x.size)
            weights = 1 / np.maximum(noise[rows], noise[rows].max() * 1e-40)
            block = self.block[:, kept] * (system.scale[rows] * weights)[:, None]
            norms = np.abs(block).max(axis=0)
            step = np.linalg.lstsq(block / norms, system.slack(clean)[rows] * weights)[0] / norms
            clean[columns[kept]] -= step / self.other.scale[columns[kept]]
            slack = system.slack(clean)
            if (np.abs(slack[rows]) <= noise[rows]).all():
                return self._values(clean, x_noise, slack, noise)
        return self._values(x, x_noise, system.slack(x), noise)

    def _values(self, x: Floats, x_noise: Floats, slack: Floats, noise: Floats) -> Values:
        slack[self.basis.rows] = 0
        return Values(x, x_noise, slack, noise)

    def _unscaled(self, scaled: Floats) -> Floats:
        columns, scale = self.basis.columns, self.other.scale
        return scattered(scaled / scale[columns], columns, scale.size)


def exact_vertex(program: LinearProgram, basis: Subset, settings: Settings) -> Point:
    """The optimal vertex or a ray of infeasibility; failing both, the last point reached."""
    try:
        return _repaired(program, basis, settings)
    except np.linalg.LinAlgError:
        if basis.rows.size:
            return exact_vertex(program, Subset(), settings)
        return Point(np.zeros(program.dual.scale.size), np.zeros(program.primal.scale.size))


def basis_near(block: Floats, x: Floats, u: Floats) -> Subset:
    """A non-singular part of a scaled block that favours the largest x and u."""
    if block.size == 0:
        return Subset()
    triangle = linalg.qr(block, mode="r", pivoting=True)[0]
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 1e-11 * max(abs(triangle[0, 0]), 1e-3))
    if rank == 0:
        return Subset()
    columns = linalg.qr(block * x**0.25, mode="r", pivoting=True)[1][:rank]
    rows = linalg.qr(block[:, columns].T * u**0.25, mode="r", pivoting=True)[1][:rank]
    return Subset(rows.astype(np.intp), columns.astype(np.intp))


def _repaired(program: LinearProgram, basis: Subset, settings: Settings) -> Point:
    for phase in range(PHASES + 1):
        primal, dual = (side.values() for side in Side.pair(program, basis))
        if (primal.feasible and dual.feasible) or phase == PHASES or settings.expired:
            break
        # Dual pivots repair the primal side; the same pivots on the transpose repair the dual.
        flip = primal.feasible or (phase % 2 == 1 and not dual.feasible)
        guide = _perturbed(primal if flip else dual, TIE_BREAK if phase < 2 else 0.5)
        basis, ray = _pivot_until_feasible(program, basis, flip, guide, settings)
        if ray is not None and not flip:
            return Point(None, ray, basis)
    return Point(np.maximum(primal.x, 0), np.maximum(dual.x, 0), basis)


def _perturbed(values: Values, strength: float) -> Values:
    """The values made feasible and free of ties, as they would be for slightly other data."""

    def lifted(entries: Floats, noise: Floats) -> Floats:
        spread = 0.5 + (np.arange(entries.size) * GOLDEN % 1) / 2
        return np.abs(entries) + strength * noise * spread

    x, slack = lifted(values.x, values.x_noise), lifted(values.slack, values.noise)
    return Values(x, values.x_noise, slack, values.noise)


def _pivot_until_feasible(
    program: LinearProgram, basis: Subset, flip: bool, guide: Values, settings: Settings
) -> tuple[Subset, Floats | None]:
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
            direction = scattered(np.ones(1), np.array([worst]), size)
            direction -= other.solve(other.system.product(direction)[columns])
            rows = np.append(rows, worst)
        else:  # a negative variable leaves
            direction = other.solve((columns == worst - size).astype(float))
            columns = columns[columns != worst - size]
        blocking = _ratio_test(other, guide, direction, columns)
        if blocking is None:
            return basis, np.maximum(direction, 0)
        if blocking < size:
            rows = rows[rows != blocking]
        else:
            columns = np.append(columns, blocking - size)
        basis = Subset(columns, rows) if flip else Subset(rows, columns)
    return basis, None


def _ratio_test(side: Side, guide: Values, direction: Floats, tight: Indices) -> int | None:
    """Move `guide` until a variable or (numbered after them) a slack reaches zero; say which."""
    system = side.system
    guide.slack[side.basis.rows] = 0
    change = system.product(direction)
    change[tight] = 0
    noise = 4 * ROUNDING * system.magnitude(np.abs(direction))
    errors = side.error(noise)
    direction[np.abs(direction) <= errors] *= direction[np.abs(direction) <= errors] > 0
    rates = np.concatenate([direction, np.where(change < -noise, change, 0)])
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
    guide.x[:] += step * direction
    guide.slack[:] += step * change
    return int(falling[best])
