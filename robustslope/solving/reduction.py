"""The problem that an engine is given, and the way from its solution back to the user's.

Rows of weight zero are dropped, column scales and factors are folded into the design, y is
centred, and the offsets of huge terms are taken out of it exactly.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from robustslope.arrays import Floats
from robustslope.compensated import exact_product, exact_sum, two_product
from robustslope.problems.data import Data, of_mean_one
from robustslope.problems.design import Design
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.pulling_in import Offset


@dataclass(frozen=True, eq=False)
class Reduction:
    """One reduced form of a data set. It serves every level of `lam` and `mu`.

    Attributes:
        original: The user's data.
        data: The reduced data.
        units: The reduced coefficients over the user's.
        penalty_factor: The factors that remain.
        has_shifts: Whether the problem has them.
        locations: The constants that were subtracted from y.
        offsets: What else was.
    """

    original: Data
    data: Data
    units: Floats
    penalty_factor: Floats | None
    has_shifts: bool
    locations: tuple[float, ...]
    offsets: tuple[Offset, ...] = ()

    @classmethod
    def of(cls, problem: PenalisedProblem) -> "Reduction":
        data, design, units = problem.data, problem.design, problem.units
        factor = None if problem.penalty_factor is None else np.sign(problem.penalty_factor)
        if problem.is_conic_only:  # the domain is stated in the user's units
            design = replace(design, factor=np.sign(design.factor))
            units, factor = np.ones(units.size), units * (1.0 if factor is None else factor)
        if data.weights is not None and not isinstance(rows := data.counted, slice):
            weights = of_mean_one(data.weights[rows])
            design = Design(design.matrix[rows], design.centre, design.factor, weights)
        y, locations = _centred(data, has_shifts := problem.mu is not None)
        reduced = Data.on(design, y[data.counted], data.intercept)
        return cls(data, reduced, units, factor, has_shifts, locations)

    def reduced(self, problem: PenalisedProblem) -> PenalisedProblem:
        """The problem, at its own levels, on the reduced data."""
        n, kept, mu = problem.y.size, self.data.y.size, problem.mu
        if mu is not None and kept < n:
            mu = mu[:kept] * (n / kept) ** 0.5
        if problem.is_conic_only and (moved := sum(self._coef_parts(), np.zeros(1))).any():
            region = problem.region.constraints
            problem = problem.on_domain(lambda coef: region(coef + moved), moved.size)
        loss = type(problem.loss)(kept)
        return replace(
            problem, data=self.data, loss=loss, mu=mu, penalty_factor=self.penalty_factor
        )

    def pulled_in(self, offset: Offset) -> "Reduction":
        """The reduction with one more offset taken out of y."""
        more = replace(self, offsets=(*self.offsets, offset))
        original, rows, locations = self.original, self.original.counted, list[float]()
        coefs = [-part for part in more._coef_parts()]
        shifts = [-self.on_all_rows(part) for each in more.offsets for part in each.shift]
        while True:  # a huge location needs several floats
            plus: list[Floats | float] = [
                original.y,
                *shifts,
                *(-location for location in locations),
            ]
            y = exact_product(original.X, *coefs, plus=plus)[rows]
            data = Data.on(self.data.design, y, original.intercept)
            if abs(data.y_median) <= 10 * data.y_typical:
                break
            locations.append(data.y_median)
        y, last = _centred(data, self.has_shifts)
        return replace(more, data=replace(data, y=y), locations=(*locations, *last))

    def restored(
        self, b: Floats, intercept: float, shift: Floats | None
    ) -> tuple[Floats, float, Floats]:
        """The user's coefficients, intercept and shifts from the reduced ones."""
        coef = b / self.units + 0.0
        intercept = math.fsum([*self.locations, intercept, -self.original.mean @ coef])
        shift = np.zeros(self.data.y.size) if shift is None else shift
        if self.offsets:
            coef = exact_sum([coef, *self._coef_parts()]) + 0.0
            shift = exact_sum([shift, *(part for each in self.offsets for part in each.shift)])
        return coef, intercept + 0.0, self.on_all_rows(shift + 0.0)

    def on_all_rows(self, values: Floats) -> Floats:
        """With zeros for the rows of weight zero."""
        if values.size == self.original.y.size:
            return values
        spread = np.zeros(self.original.y.size)
        spread[self.original.counted] = values
        return spread

    def _coef_parts(self) -> list[Floats]:
        """Vectors in the user's units that add up to the coefficients' offsets."""
        parts = (part for each in self.offsets for part in each.coef)
        return [half for part in parts for half in two_product(part, 1 / self.units)]


def _centred(data: Data, has_shifts: bool) -> tuple[Floats, tuple[float, ...]]:
    """y less its location, and the parts of that. With shifts, outliers would drag the mean."""
    if has_shifts:
        return data.y - data.y_median, (data.y_median,)
    return data.centred_y, data.y_mean_parts
