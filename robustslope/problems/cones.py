"""A product of cones, in cvxpy's order: zero, non-negative, second-order, then the others."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from robustslope.arrays import Floats, Indices


class OtherCone(NamedTuple):
    """A "semidefinite", "exponential" or "power" cone. Only the last has exponents."""

    kind: str
    size: int
    exponents: tuple[float, ...] = ()

    @property
    def side(self) -> int:
        """The number of rows of a semidefinite cone's matrix."""
        return int((2 * self.size) ** 0.5)

    def distance(self, v: Floats, dual: bool = False) -> float:
        """An upper bound on the distance from v to the cone, or to its dual."""
        if self.kind == "semidefinite":
            matrix = np.zeros((self.side, self.side))
            matrix[np.tril_indices(self.side)] = v / np.sqrt(2)
            matrix[np.diag_indices(self.side)] *= np.sqrt(2)
            return max(-float(np.linalg.eigvalsh(matrix)[0]), 0.0)
        if self.kind == "power":
            exponents = np.array(self.exponents)
            bases = np.maximum(v[:-1], 0) / (exponents if dual else 1)
            return max(abs(v[-1]) - float(np.prod(bases**exponents)), -v[:-1].min(), 0.0)
        x, y, z = (v[0] - v[1], -v[0], v[2]) if dual else v
        to_edge = max(x, 0) + abs(y) + max(-z, 0)
        if y <= 0 or z <= 0:
            return to_edge
        excess = x - y * (np.log(z) - np.log(y))  # the cone is y exp(x / y) <= z
        return max(min(to_edge, excess, z * np.expm1(min(excess / y, 1e2))), 0.0)


@dataclass(frozen=True, eq=False)
class Cones:
    """How many rows are zero and non-negative, and the size of each further cone.

    A second-order cone is {(head, tail): |tail| <= head}.
    """

    zero: int
    nonneg: int
    second_order: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    others: tuple[OtherCone, ...] = ()

    @classmethod
    def of(cls, dims: Any) -> "Cones":
        """From cvxpy's description."""
        powers = [(alpha, 1 - alpha) for alpha in dims.p3d] + [tuple(each) for each in dims.pnd]
        others = (
            *(OtherCone("semidefinite", side * (side + 1) // 2) for side in dims.psd),
            *[OtherCone("exponential", 3)] * dims.exp,
            *(OtherCone("power", len(exponents) + 1, exponents) for exponents in powers),
        )
        return cls(dims.zero, dims.nonneg, np.array(dims.soc, dtype=np.intp), others)

    @property
    def linear(self) -> int:
        """The number of rows before the first curved cone."""
        return self.zero + self.nonneg

    @cached_property
    def nonneg_rows(self) -> slice:
        return slice(self.zero, self.linear)

    @cached_property
    def second_order_rows(self) -> slice:
        return slice(self.linear, self.linear + int(self.second_order.sum()))

    @cached_property
    def other_rows(self) -> list[slice]:
        ends = self.second_order_rows.stop + np.cumsum([cone.size for cone in self.others])
        return [slice(end - cone.size, end) for cone, end in zip(self.others, ends, strict=True)]

    @cached_property
    def heads(self) -> Indices:
        """The first row of each second-order cone."""
        return self.linear + np.cumsum(self.second_order) - self.second_order

    @cached_property
    def owner(self) -> Indices:
        """The number of each row's cone, where each linear row is a cone of its own."""
        others = np.array([cone.size for cone in self.others], dtype=np.intp)
        sizes = np.concatenate([np.ones(self.linear, dtype=np.intp), self.second_order, others])
        return np.repeat(np.arange(sizes.size), sizes)

    def sums(self, v: np.ndarray) -> np.ndarray:
        """The sum of v over each second-order cone."""
        return np.add.reduceat(v[self.second_order_rows], self.heads - self.linear)

    def tail_norms(self, v: Floats) -> Floats:
        squares = v * v
        squares[self.heads] = 0
        return np.sqrt(self.sums(squares))

    def project(self, v: Floats, dual: bool = False) -> Floats:
        """The nearest point of the cones, or of their duals. Rows of `others` stay as they are."""
        point = v.copy()
        if not dual:
            point[: self.zero] = 0
        point[self.nonneg_rows] = np.maximum(v[self.nonneg_rows], 0)
        if self.heads.size:
            head, tail = v[self.heads], self.tail_norms(v)
            height = np.maximum(head + np.maximum(head, tail), 0) / 2
            shrink = np.divide(height, tail, out=np.ones(tail.size), where=height < tail)
            point[self.second_order_rows] *= shrink.repeat(self.second_order)
            point[self.heads] = height
        return point

    def keeping(self, kept: np.ndarray) -> "Cones":
        """The cones of the rows in a mask, which has all of `others` and each tail's head."""
        sizes = self.sums(kept.astype(np.intp)).astype(np.intp)
        zero, nonneg = int(kept[: self.zero].sum()), int(kept[self.nonneg_rows].sum())
        return Cones(zero, nonneg, sizes[sizes > 0], self.others)
