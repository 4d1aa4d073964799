"""A penalised problem on a working set of columns, with its unknowns stacked in one vector."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustslope.arrays import EPS, Floats, length
from robustslope.kernels import prox_sorted_l1, soft_threshold, sorted_l1
from robustslope.problems.design import Design
from robustslope.problems.losses import Loss
from robustslope.solving.penalised.gram_root import GramRoot

ROUNDING = 4 * EPS  # the relative error granted to a product with the data
DOMINANT = 4  # times the largest eigenvalue of independent columns
VANISHING = 3e-3  # a residual, relative to y


class Block(NamedTuple):
    """A stretch of the stacked vector, with the weights of its sorted-l1 norm."""

    part: slice
    weights: Floats


class Point(NamedTuple):
    """A stacked primal point, a dual point, and the softness that links them: r = s u."""

    x: Floats
    u: Floats
    softness: float


@dataclass(frozen=True, eq=False)
class Restricted:
    """Minimise loss(y - B x) + penalty(x), for x = (coef, intercept, shift) and B = [X 1 I].

    Without shifts, centring has already removed any intercept, and x is the coefficients alone.
    `lam` has the weights of the whole problem. `response_size` is the length of y, less any
    outliers that the shifts are expected to take.
    """

    design: Design
    y: Floats
    response_size: float
    loss: Loss
    lam: Floats
    shift_weights: Floats | None = None
    fits_intercept: bool = False

    @cached_property
    def width(self) -> int:
        """The number of coefficients."""
        return self.design.shape[1]

    @cached_property
    def first_shift(self) -> int:
        return self.width + self.fits_intercept

    @cached_property
    def size(self) -> int:
        return self.first_shift + (0 if self.shift_weights is None else self.y.size)

    @cached_property
    def blocks(self) -> list[Block]:
        blocks = [Block(slice(0, self.width), self.lam[: self.width])] if self.width else []
        if self.fits_intercept:
            blocks.append(Block(slice(self.width, self.first_shift), np.zeros(1)))
        if self.shift_weights is not None:
            blocks.append(Block(slice(self.first_shift, self.size), self.shift_weights))
        return blocks

    @cached_property
    def norms(self) -> Floats:
        """The length of each column of B."""
        norms = np.ones(self.size)
        norms[: self.width] = self.design.column_norms
        norms[self.width : self.first_shift] = np.sqrt(self.y.size)
        return norms

    @cached_property
    def _stored_norms(self) -> Floats:
        """`norms` before centring, which is where products are rounded."""
        offsets = np.zeros(self.size)
        offsets[: self.width] = self.design.centre * self.design.factor
        return np.sqrt(self.norms**2 + self.y.size * offsets**2)

    @cached_property
    def unit_steps(self) -> Floats:
        """Step sizes without units: one over each squared column norm.

        Unequal weights have a proximal map only under one step size, so there it is the mean.
        """
        squares = self.norms**2
        for part, weights in self.blocks:
            mean = float(squares[part].mean()) or 1.0
            own = weights[0] == weights[-1] and squares[part] > 0
            squares[part] = np.where(own, squares[part], mean)
        return 1 / squares

    @cached_property
    def is_tall(self) -> bool:
        """Whether the Gram matrix is the cheaper way to the design."""
        return not self.design.is_sparse and self.y.size >= 2 * self.width

    @cached_property
    def softness_floor(self) -> float:
        """Below about this softness the residual all but vanishes, and gradient steps stall."""
        n = self.y.size
        dual_sizes = [self.loss.dual_radius]
        for part, weights in self.blocks:
            if weights.size >= n and weights[0] > 0:  # the block can interpolate
                dual_sizes.append(
                    length(weights[:n]) * float(np.median(self.unit_steps[part])) ** 0.5
                )
        return VANISHING * self.response_size / min(dual_sizes)

    @cached_property
    def common_factor(self) -> Floats | None:
        """X'q for the leading left singular vector q, if it stands far above the rest."""
        if self.width < 2:
            return None
        q, steps = self.y, self.unit_steps[: self.width]
        for _ in range(2):
            q = self.design.times(steps * self.design.correlate(q))
            q = q / (length(q) or 1.0)
        factor = self.design.correlate(q)
        independent = (1 + (self.width / self.y.size) ** 0.5) ** 2
        if factor**2 @ steps < DOMINANT * independent:
            return None
        return np.append(factor, np.zeros(self.first_shift - self.width))

    def times(self, x: Floats) -> Floats:
        """B x. A vector that stops before the shifts is taken to have none."""
        fitted = self.design.times(x[: self.width])
        if self.fits_intercept:
            fitted += x[self.width]
        if x.size > self.first_shift:
            fitted += x[self.first_shift :]
        return fitted

    def correlate(self, u: Floats) -> Floats:
        """B'u."""
        products = self.design.correlate(u)
        if self.shift_weights is None:
            return products
        return np.concatenate([products, [u.sum()] if self.fits_intercept else [], u])

    def penalty(self, x: Floats) -> float:
        return sum(sorted_l1(x[part], weights) for part, weights in self.blocks)

    def prox(self, v: Floats, steps: Floats) -> Floats:
        """The proximal map of the penalty, for steps that are a multiple of `unit_steps`."""
        x = np.empty(v.size)
        for part, weights in self.blocks:
            if part.start < v.size:
                prox = soft_threshold if weights[0] == weights[-1] else prox_sorted_l1
                x[part] = prox(v[part], steps[part] * weights)
        return x

    def residual_rounding(self, x: Floats) -> float:
        """The length of the rounding error in y - B x."""
        return ROUNDING * (length(self.y) + length(self._stored_norms * x))

    def correlation_rounding(self, u: Floats) -> Floats:
        """The rounding error in each entry of B'u."""
        return ROUNDING * length(u) * self._stored_norms

    @cached_property
    def is_compressible(self) -> bool:
        """Whether one row per column would be much less than the design."""
        return self.is_tall and self.design.matrix.size >= 50_000

    @cached_property
    def compressed(self) -> "Restricted":
        """A problem with the same minimiser and fewer rows, if there is one.

        It loses accuracy with the square of the condition number, so it serves only to guess.
        """
        if self.shift_weights is not None or not self.is_compressible:
            return self
        root = GramRoot.of(self.design)
        y = root.response(self.design.correlate(self.y))
        y[-1] = np.sqrt(max(float(self.y @ self.y - y @ y), 0))
        return replace(self, design=root.design, y=y)
