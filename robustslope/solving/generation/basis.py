"""The point that a basis fixes, computed to rounding error and with exact zeros."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from robustslope.arrays import EPS, Floats, Indices, Mask
from robustslope.solving.generation.linear import (
    NOISE,
    LinearProgram,
    Submatrix,
    System,
    Values,
    scattered,
)

WELL_CONDITIONED = 10  # the largest entry of the scaled inverse

Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Side:
    """A basis as seen from one of the two systems, with its scaled block and that inverse."""

    system: System
    other: System
    basis: Submatrix
    block: Floats
    inverse: Floats

    @classmethod
    def pair(cls, program: LinearProgram, basis: Submatrix) -> tuple["Side", "Side"]:
        """The primal and the dual side."""
        block = program.scaled_block(*basis)
        inverse = np.linalg.inv(block).astype(float, copy=False)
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
        slack, noise = system.slack(x), system.noise(x)
        is_accurate = np.abs(self.inverse).max(initial=0) < WELL_CONDITIONED
        if not (is_accurate and (np.abs(slack[rows]) <= noise[rows]).all()):
            x -= self.solve(slack[rows])  # the block squares the data's condition; `slack` does not
            slack = system.slack(x)
        return self._cleaned(x, slack, noise, system.slack, system.noise, rows)

    def edge(self, moved: int) -> Values:
        """The rates of change as a variable, or (numbered after them) a slack, rises from zero."""
        system, rows, size = self.system, self.basis.rows, self.other.scale.size
        if moved < size:
            x = scattered(np.ones(1), np.array([moved]), size)
            x -= self.solve(system.product(x)[rows])
        else:
            x = self.solve((rows == moved - size).astype(float))
            rows = rows[rows != moved - size]

        def noise(x: Floats) -> Floats:
            return NOISE * system.magnitude(np.abs(x))

        return self._cleaned(x, system.product(x), noise(x), system.product, noise, rows)

    def _cleaned(
        self, x: Floats, slack: Floats, noise: Floats, slack_of: Map, noise_of: Map, tight: Indices
    ) -> Values:
        """x with zeros for what is only rounding error, if `tight` rows stay tight without it."""
        columns, x_noise = self.basis.columns, self.error(noise)
        kept = np.abs(x[columns]) > x_noise[columns]
        if x[columns[~kept]].any():
            clean = x.copy()
            clean[columns[~kept]] = 0
            clean_slack, clean_noise = slack_of(clean), noise_of(clean)
            if (np.abs(clean_slack[tight]) > clean_noise[tight] / 4).any():
                clean -= self._fitted(clean_slack, clean_noise, tight, kept)
                clean_slack = slack_of(clean)
            if (np.abs(clean_slack[tight]) <= clean_noise[tight]).all():
                x, slack, noise = clean, clean_slack, clean_noise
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


def basis_near(block: Floats, x: Floats, u: Floats, slack: Floats, reduced: Floats) -> Submatrix:
    """A basis from an interior-point solver's values, all scaled. It favours large x and u."""
    rows, columns = np.flatnonzero(u > np.abs(slack)), np.flatnonzero(x > np.abs(reduced))
    if rows.size == 0 or columns.size == 0:
        return Submatrix()
    block = block[np.ix_(rows, columns)]
    diagonal = np.abs(np.diag(linalg.qr(block, mode="r", pivoting=True)[0]))
    rank = np.count_nonzero(diagonal > 1e-11 * max(diagonal[0], 1e-3))
    if rank == 0:
        return Submatrix()
    used = linalg.qr(block * x[columns] ** 0.25, mode="r", pivoting=True)[1][:rank]
    tight = linalg.qr(block[:, used].T * u[rows] ** 0.25, mode="r", pivoting=True)[1][:rank]
    return Submatrix(rows[tight], columns[used])
