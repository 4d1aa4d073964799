"""The two losses of the penalised family, each with its value, its dual and its conic form.

Near a residual r, either loss behaves as |r|^2 / (2s) for a number s, its smoothing. The dual
point is then u = r / s, and one method serves both.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats


@dataclass(frozen=True)
class Squared:
    """|r|^2 / (2n)."""

    n: float
    formula = "|r|^2 / (2n)"
    latex = r"\frac{1}{2n} \left\| %s \right\|_2^2"
    degree = 2

    def value(self, norm: float) -> float:
        return norm**2 / (2 * self.n)

    def expression(self, residual: cp.Expression) -> cp.Expression:
        return cp.sum_squares(residual) / (2 * self.n)

    def dual_value(self, u: Floats, y: Floats) -> float:
        return float(y @ u - self.n * (u @ u) / 2)

    @property
    def dual_radius(self) -> float:
        """The longest feasible dual point."""
        return np.inf

    def smoothing(self, norm: float) -> float:
        return float(self.n)

    def smoothing_on_face(self, unexplained: float, penalty_part: float) -> float:
        """The smoothing at which u = r0 / s + v is optimal, for orthogonal r0 and v of these
        lengths. Infinite if there is none."""
        return float(self.n)


@dataclass(frozen=True)
class SquareRoot:
    """|r| / sqrt(2n)."""

    n: int
    formula = "|r| / sqrt(2n)"
    latex = r"\frac{1}{\sqrt{2n}} \left\| %s \right\|_2"
    degree = 1

    @property
    def _root(self) -> float:
        return (2 * self.n) ** 0.5

    def value(self, norm: float) -> float:
        return norm / self._root

    def expression(self, residual: cp.Expression) -> cp.Expression:
        return cp.norm2(residual) / self._root

    def dual_value(self, u: Floats, y: Floats) -> float:
        return float(y @ u)

    @property
    def dual_radius(self) -> float:
        return 1 / self._root

    def smoothing(self, norm: float) -> float:
        return self._root * norm

    def smoothing_on_face(self, unexplained: float, penalty_part: float) -> float:
        room = 1 - (self._root * penalty_part) ** 2
        if unexplained == 0 and room > -1e-14:
            return 0.0
        return self.smoothing(unexplained) / room**0.5 if room > 0 else np.inf


Loss = Squared | SquareRoot
