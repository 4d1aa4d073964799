"""The point that a basis fixes, computed to rounding error and with exact zeros."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from robustslope.arrays import EPS, Floats, Indices, Mask
from robustslope.solving.selector.linear import ROUNDING, LinearProgram, Subset, System, scattered

Map = Callable[[Floats], Floats]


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
        rows, sizes = self.basis.rows, np.abs(self.inverse)
        scaled = noise[rows] / self.system.scale[rows]
        # The second term is for the entries of the inverse that are themselves rounding error.
        return self._unscaled(sizes @ scaled + 16 * EPS * sizes.max(initial=0) * scaled.sum())

    def values(self) -> Values:
        """The point at which the basis's rows are tight."""
        system, rows = self.system, self.basis.rows
        x = self.solve(system.floor[rows])
        x -= self.solve(system.slack(x)[rows])
        return self._cleaned(x, system.slack, system.noise, rows)

    def edge(self, moved: int) -> Values:
        """The rates of change as a variable, or (numbered after them) a slack, rises from zero."""
        system, rows, size = self.system, self.basis.rows, self.other.scale.size
        if moved < size:
            x = scattered(np.ones(1), np.array([moved]), size)
            x -= self.solve(system.product(x)[rows])
        else:
            x = self.solve((rows == moved - size).astype(float))
            rows = rows[rows != moved - size]
        return self._cleaned(x, system.product, lambda x: ROUNDING * system.magnitude(abs(x)), rows)

    def _cleaned(self, x: Floats, slack_of: Map, noise_of: Map, tight: Indices) -> Values:
        """x with zeros for what is only rounding error, if `tight` rows stay tight without it."""
        columns, noise = self.basis.columns, noise_of(x)
        x_noise = self.error(noise)
        kept = np.abs(x[columns]) > x_noise[columns]
        if x[columns[~kept]].any():
            clean = x.copy()
            clean[columns[~kept]] = 0
            clean_noise, slack = noise_of(clean), slack_of(clean)
            if (np.abs(slack[tight]) > clean_noise[tight] / 4).any():
                clean -= self._fitted(slack, clean_noise, tight, kept)
                slack = slack_of(clean)
            if (np.abs(slack[tight]) <= clean_noise[tight]).all():
                slack[tight] = 0
                return Values(clean, x_noise, slack, clean_noise)
        slack = slack_of(x)
        slack[tight] = 0
        return Values(x, x_noise, slack, noise)

    def _fitted(self, slack: Floats, noise: Floats, tight: Indices, kept: Mask) -> Floats:
        """The least-squares step in the kept columns, with each row in units of its noise."""
        rows = self.basis.rows
        used = np.isin(rows, tight) & (noise[rows] > 0)
        rows, scaled = rows[used], np.zeros(kept.size)
        block = self.block[used][:, kept] * (self.system.scale[rows] / noise[rows])[:, None]
        norms = np.abs(block).max(axis=0, initial=1e-100)
        scaled[kept] = np.linalg.lstsq(block / norms, slack[rows] / noise[rows])[0] / norms
        return self._unscaled(scaled)

    def _unscaled(self, scaled: Floats) -> Floats:
        columns, scale = self.basis.columns, self.other.scale
        return scattered(scaled / scale[columns], columns, scale.size)


def basis_near(
    entries: Callable[[Indices, Indices], Floats],
    x: Floats,
    u: Floats,
    slack: Floats,
    reduced: Floats,
) -> Subset:
    """A basis from an interior-point solver's values, all scaled. It favours large x and u."""
    rows, columns = np.flatnonzero(u > np.abs(slack)), np.flatnonzero(x > np.abs(reduced))
    if rows.size == 0 or columns.size == 0:
        return Subset()
    block = entries(rows, columns)
    diagonal = np.abs(np.diag(linalg.qr(block, mode="r", pivoting=True)[0]))
    rank = np.count_nonzero(diagonal > 1e-11 * max(diagonal[0], 1e-3))
    if rank == 0:
        return Subset()
    used = linalg.qr(block * x[columns] ** 0.25, mode="r", pivoting=True)[1][:rank]
    tight = linalg.qr(block[:, used].T * u[rows] ** 0.25, mode="r", pivoting=True)[1][:rank]
    return Subset(rows[tight], columns[used])
