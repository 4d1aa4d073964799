"""A penalised problem on a working set of columns, with its unknowns stacked in one vector."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates import subgradients
from robustslope.certificates.rounding import allowance
from robustslope.kernels import prox_sorted_l1, prox_with_steps, soft_threshold
from robustslope.problems.losses import Loss
from robustslope.solving.penalised.columns import Columns

VANISHING = 3e-3  # a residual, relative to y
SPARSE = 0.8  # non-zero entries per row
UNEVEN = 10  # a ratio of squared column norms, past which each column gets its own step
OPTIMAL = 1e-13  # the error in a subgradient, relative to the weights


class Block(NamedTuple):
    """A stretch of the stacked vector, with the weights of its sorted-l1 norm and its sign."""

    part: slice
    weights: Floats
    nonnegative: bool = False

    @property
    def is_sorted(self) -> bool:
        """Whether the weights differ, so that ties and order matter."""
        return bool(self.weights[0] != self.weights[-1])


class Iterate(NamedTuple):
    """A stacked primal point, a dual point, and the smoothing s that links them: r = s u."""

    x: Floats
    u: Floats
    smoothing: float


@dataclass(frozen=True, eq=False)
class Subproblem:
    """Minimise loss(y - B x) + penalty(x), for x = (coefficients, shifts) and B = [C D].

    Near its residual r, either loss is |r|^2 / (2s) for some smoothing s.

    Attributes:
        columns: C, with any intercept and unpenalised columns first.
        y: The response, times the roots of the row weights.
        response_size: The length of y, less any outliers that the shifts are expected to take.
        loss: The squared or the square-root loss.
        blocks: The penalty. None of them is empty.
        diagonal: D, one over the roots of the row weights. None without shifts.
    """

    columns: Columns
    y: Floats
    response_size: float
    loss: Loss
    blocks: list[Block]
    diagonal: Floats | None = None

    @cached_property
    def width(self) -> int:
        """The number of coefficients."""
        return len(self.columns)

    @cached_property
    def norms(self) -> Floats:
        """The length of each column of B."""
        norms = self.columns.norms
        return norms if self.diagonal is None else np.concatenate([norms, self.diagonal])

    @cached_property
    def _uncentred_norms(self) -> Floats:
        """`norms` before centring, which is where the data was rounded."""
        squares = self.norms**2
        squares[: self.width] += self.y.size * self.columns.offsets**2
        return np.sqrt(squares)

    @cached_property
    def _metric(self) -> tuple[Floats, list[bool]]:
        """Unit steps, and for each block whether they differ: one step is the cheaper."""
        squares, uneven = self.norms**2, []
        for block in self.blocks:
            own = squares[block.part]
            mean = float(own.sum()) / own.size or 1.0
            own[own == 0] = mean
            spread = 1 if block.part.start == self.width else UNEVEN
            uneven.append(own.max() > spread * own.min())
            if block.is_sorted and not uneven[-1]:
                own[:] = mean
        return 1 / squares, uneven

    @property
    def unit_steps(self) -> Floats:
        """Step sizes without units: about one over each squared column norm."""
        return self._metric[0]

    @cached_property
    def smoothing_floor(self) -> float:
        """Below about this smoothing the residual all but vanishes, and gradient steps stall."""
        return VANISHING * self.response_size / self.dual_size

    @cached_property
    def dual_size(self) -> float:
        """About the longest that a feasible dual point can be."""
        n, sizes = self.y.size, [self.loss.dual_radius]
        for part, weights, _ in self.blocks:
            if weights.size >= n and weights[0] > 0:  # the block can interpolate
                step = float(np.partition(self.unit_steps[part], n // 2)[n // 2])
                sizes.append(length(weights[:n]) * step**0.5)
        return min(*sizes, self.response_size / self.loss.smoothing(self.response_size))

    def times(self, x: Floats) -> Floats:
        """B x."""
        if self.diagonal is None:
            return self.columns.times(x)
        return self.columns.times(x[: self.width]) + self.diagonal * x[self.width :]

    def correlate(self, u: Floats) -> Floats:
        """B'u."""
        products = self.columns.correlate(u)
        return products if self.diagonal is None else np.concatenate([products, self.diagonal * u])

    def prox(self, v: Floats, step: float, near: Floats) -> Floats:
        """The proximal map for `step` times `unit_steps`. `v` may stop before the shifts."""
        if v.size and self.blocks[0].part.stop == v.size:
            return self._block_prox(0, v, step, near)
        pieces = [
            self._block_prox(index, v[block.part], step, near[block.part])
            for index, block in enumerate(self.blocks)
            if block.part.start < v.size
        ]
        return np.concatenate([v[:0], *pieces])

    def _block_prox(
        self, index: int, v: Floats, step: float, near: Floats, exact: bool = True
    ) -> Floats:
        """The same on one block."""
        (part, weights, nonnegative), (steps, uneven) = self.blocks[index], self._metric
        if nonnegative:
            v = np.maximum(v, 0)
        if weights[0] == weights[-1]:
            return soft_threshold(v, step * weights[0] * steps[part]) if weights[0] else v
        if uneven[index]:
            return prox_with_steps(v, weights, step * steps[part], near, exact)
        return prox_sorted_l1(v, step * steps[part.start] * weights)

    def split(
        self, deviation: Floats, smoothing: float, near: Floats, exact: bool = True
    ) -> tuple[Floats, Floats]:
        """The best division of y - C b into a residual and shifts."""
        if self.diagonal is None:
            return deviation, near
        shift = self._block_prox(-1, deviation / self.diagonal, smoothing, near, exact)
        return deviation - self.diagonal * shift, shift

    def ranked(self, x: Floats) -> int:
        """How many non-zero entries have a rank that matters."""
        return sum(x[block.part].nonzero()[0].size for block in self.blocks if block.is_sorted)

    def is_sparse(self, x: Floats) -> bool:
        """Whether x has too few non-zero entries to interpolate."""
        return bool(np.count_nonzero(x) < SPARSE * self.loss.n)

    def gradient_step(self, point: Iterate) -> tuple[Floats, Floats]:
        """Where one proximal gradient step leads, and its step sizes."""
        step = point.smoothing
        if step < self.smoothing_floor and not (step and self.is_sparse(point.x)):
            step = self.smoothing_floor
        steps = step * self.unit_steps
        return self.prox(point.x + steps * self.correlate(point.u), step, point.x), steps

    def natural_step(self, point: Iterate) -> tuple[Floats, float, float]:
        """That step is zero exactly at the optimum.

        Returns where it leads, its length, and its largest entry over what optimality allows.
        """
        (x, u, _), (reached, steps) = point, self.gradient_step(point)
        errors = np.abs(reached - x) / steps
        allowed = self.correlation_rounding(u) + allowance(np.abs(x) / steps) + 1e-300
        for part, weights, _ in self.blocks:
            allowed[part] += OPTIMAL * weights[0]
        size = float(errors**2 @ self.unit_steps) ** 0.5
        return reached, size, float((errors / allowed).max(initial=0))

    def violation(self, point: Iterate) -> float:
        """The worst error in B'u as a subgradient, judged from the pattern of x alone."""
        products, rounding = self.correlate(point.u), self.correlation_rounding(point.u)
        blocks = (
            subgradients.Block(point.x[part], products[part], weights, rounding[part], nonnegative)
            for part, weights, nonnegative in self.blocks
        )
        return max(block.violation() for block in blocks)

    def residual_rounding(self, x: Floats) -> float:
        """The length of the rounding error in y - B x."""
        return allowance(length(self.y) + length(self._uncentred_norms * x))

    def correlation_rounding(self, u: Floats) -> Floats:
        """The rounding error in each entry of B'u."""
        return allowance(length(u)) * self._uncentred_norms

    @cached_property
    def compressed(self) -> "Subproblem":
        """A problem with the same Gram matrix and minimiser and far fewer rows, if there is one.

        It loses accuracy with the square of the condition number.
        """
        columns, count = self.columns, self.width
        is_tall = columns.entries >= max(50_000, 4 * count**2)
        if self.diagonal is not None or not is_tall:
            return self
        short, y = columns.compressed(self.y)
        return replace(self, columns=short, y=y)

    def with_own_dual(self, point: Iterate) -> Iterate:
        """The dual point of the residual, for a point that comes from or goes to `compressed`."""
        if point.u.size == self.y.size:
            return point
        residual = self.y - self.times(point.x)
        smoothing = self.loss.smoothing(length(residual))
        if smoothing < self.smoothing_floor:
            smoothing = max(smoothing, point.smoothing) or self.smoothing_floor
        return Iterate(point.x, residual / smoothing, smoothing)
