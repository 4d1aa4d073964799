"""Along a path, each level starts where the last two point."""

from collections.abc import Iterator
from typing import NamedTuple

from robustslope.arrays import Floats
from robustslope.solving.penalised.subproblem import Iterate, Subproblem

FEW_RANKED = 100  # entries in order. More change their order too much for a prediction to hold
FARTHEST = 2.0  # how far to extrapolate, relative to the step between the last two levels


class Solved(NamedTuple):
    """The optimum at one level, on all columns.

    Attributes:
        level: The largest weights of the coefficients and of the shifts.
        x: A coefficient for the intercept and each column, and then any shifts.
        u: The dual point.
        products: X'u.
        smoothing: Its smoothing.
    """

    level: Floats
    x: Floats
    u: Floats
    products: Floats
    smoothing: float

    def predicted(self, earlier: "Solved", level: Floats) -> "Solved":
        """The secant through both, which is exact for the Lasso while the support stays."""
        step = self.level - earlier.level
        share = float((level - self.level) @ step / (step @ step)) if step.any() else 0.0
        if not 0 < share <= FARTHEST:
            return self
        x = self.x + share * (self.x - earlier.x)
        x[x * self.x <= 0] = 0
        u = self.u + share * (self.u - earlier.u)
        products = self.products + share * (self.products - earlier.products)
        return Solved(level, x, u, products, self.smoothing)


class Continuation:
    """Guesses that the prediction has nearly the right pattern."""

    name = "continuation"

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        if point.smoothing == 0:
            yield point, True
        elif problem.ranked(point.x) <= FEW_RANKED:
            yield point._replace(x=problem.gradient_step(point)[0]), True
