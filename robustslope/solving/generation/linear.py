"""A linear program that is known only through products and small blocks. No statistics here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.certificates.rounding import ROUNDING

NOISE = ROUNDING / 2  # what the polish leaves must pass the certificate with room to spare


@dataclass(frozen=True)
class System:
    """The inequalities M x >= floor, for x >= 0. A floor of minus infinity switches a row off.

    Attributes:
        product: x -> M x.
        slack: x -> M x - floor, computed as accurately as the structure of M allows.
        magnitude: x -> a bound on |M| x.
        floor: The right-hand side.
        floor_size: The size of the terms that make up each floor.
        scale: Rows divided by this, and columns by the other system's, have entries near 1.
    """

    product: Callable[[Floats], Floats]
    slack: Callable[[Floats], Floats]
    magnitude: Callable[[Floats], Floats]
    floor: Floats
    floor_size: Floats
    scale: Floats

    def noise(self, x: Floats) -> Floats:
        """The rounding error to expect in each slack."""
        return NOISE * (self.magnitude(np.abs(x)) + self.floor_size)


@dataclass(frozen=True)
class LinearProgram:
    """Minimise cost'x subject to M x >= floor and x >= 0, where cost >= 0.

    `dual` is the system -M'u >= -cost, so each step written for one side also serves the other.
    `width` is about the room between opposite rows, relative to their floors.
    """

    primal: System
    dual: System
    block: Callable[[Indices, Indices], Floats]
    width: float

    def scaled_block(self, rows: Indices, columns: Indices) -> Floats:
        """Some entries of M, brought near 1."""
        return self.block(rows, columns) / self.primal.scale[rows, None] / self.dual.scale[columns]

    def allows(self, basis: "Submatrix") -> bool:
        """Whether none of the basis's columns is switched off."""
        return bool((self.dual.floor[basis.columns] > -np.inf).all())

    def origin(self) -> "Iterate":
        """The point of the empty basis, which is always dual feasible."""
        return Iterate(np.zeros(self.dual.floor.size), np.zeros(self.primal.floor.size))

    def units(self) -> tuple[float, float]:
        """Typical sizes of the scaled floor and cost, so that tolerances have no units."""
        floor = float((self.primal.floor / self.primal.scale).max())
        costs = -self.dual.floor / self.dual.scale
        costs = costs[(costs > 0) & (costs < np.inf)]
        cost = float(np.sqrt(costs.min()) * np.sqrt(costs.max())) if costs.size else 1.0
        return floor if floor > 0 else 1.0, cost


class Submatrix(NamedTuple):
    """Some rows and columns. As a basis: the tight rows and as many columns, which they fix."""

    rows: Indices = np.empty(0, dtype=np.intp)
    columns: Indices = np.empty(0, dtype=np.intp)

    def transposed(self) -> "Submatrix":
        return Submatrix(self.columns, self.rows)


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
class Iterate:
    """Primal and dual values, or with `x` None a ray `u` that shows infeasibility. Not checked.

    `dual` is there if the point is optimal to rounding error.
    """

    x: Floats | None
    u: Floats
    basis: Submatrix = field(default_factory=Submatrix)
    dual: Values | None = None


def scattered(values: Floats, positions: Indices, size: int) -> Floats:
    """A vector that is zero off `positions`."""
    vector = np.zeros(size)
    vector[positions] = values
    return vector
