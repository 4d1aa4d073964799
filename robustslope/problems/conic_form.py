"""A cone program whose sorted-l1 terms are still whole."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, Indices, Matrix
from robustslope.kernels import sorted_l1
from robustslope.problems.cones import Cones


class Norm(NamedTuple):
    """The term J_weights(scale * x[entries]). Each scale, and the first weight, is positive.

    Unless it `is_of_variables`, its entries are copies of expressions, such as residuals.
    """

    entries: Indices
    scale: Floats
    weights: Floats
    is_of_variables: bool = True

    @property
    def is_sorted(self) -> bool:
        """Whether ranks matter. Otherwise this is a weighted l1 norm."""
        return bool(self.weights[0] != self.weights[-1])

    def magnitudes(self, x: Floats) -> Floats:
        return np.abs(x[self.entries]) * self.scale


class PrimalDual(NamedTuple):
    """The variables x, and a multiplier z for each row."""

    x: Floats
    z: Floats


@dataclass(frozen=True, eq=False)
class ConicForm:
    """Minimise x'Px / 2 + q'x + offset + the norms, subject to Ax + s = b with s in the cones.

    P and A are sparse by columns, with no stored zeros. No entry of x is in two norms.
    """

    P: Matrix
    q: Floats
    A: Matrix
    b: Floats
    cones: Cones
    norms: tuple[Norm, ...] = ()
    offset: float = 0.0

    @cached_property
    def transposed(self) -> Matrix:
        """A'."""
        return self.A.T

    @cached_property
    def column_of_entry(self) -> Indices:
        """The column of each stored entry of A."""
        return columns_of(self.A)

    def penalty(self, x: Floats) -> float:
        return sum(sorted_l1(norm.magnitudes(x), norm.weights) for norm in self.norms)

    def objective(self, x: Floats) -> float:
        return float(x @ (self.P @ x) / 2 + self.q @ x) + self.penalty(x) + self.offset

    def reduced_costs(self, point: PrimalDual) -> Floats:
        """Px + q + A'z. At the optimum, its negative is a subgradient of the norms."""
        costs = self.q + self.transposed @ point.z
        return costs + self.P @ point.x if self.P.nnz else costs


def columns_of(matrix: Matrix) -> Indices:
    """The column of each stored entry of a matrix that is sparse by columns."""
    return np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
