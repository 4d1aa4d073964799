"""The lift with some signs ruled out: what is asked of either engine, and what it answers."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.certificates import selector as certificate
from robustslope.certificates.selector import Figure
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.generation.linear import Iterate
from robustslope.solving.selector.lift import Lift
from robustslope.solving.settings import Settings

LONGEST_STEP = 100  # times what is negligible
INFINITE = Figure(np.inf, np.inf)


@dataclass(frozen=True)
class Relaxed:
    """A solved lift.

    Attributes:
        signs: The signs that were allowed.
        point: In the lift's variables.
        b: The coefficients on the design's scale, or None if no point was found.
        bound: On |b|_1 over the feasible points with these signs; infinite if there are none.
        violation: Of the stated problem by `b`.
        solver: The solver that ran.
        verified: What the bound rests on, if not on the selectors' own certificate.
    """

    signs: Mask
    point: Iterate
    b: Floats | None
    bound: Figure
    violation: Figure
    solver: str
    verified: str | None = None

    @classmethod
    def checked(cls, lift: Lift, signs: Mask, point: Iterate, solver: str) -> "Relaxed":
        """A point or a ray, with what the certificate makes of it."""
        b, violation = None, INFINITE
        if point.x is not None:
            b = lift.coefficients(np.maximum(point.x, 0))
            violation = certificate.infeasibility(lift.problem, b, lift.own_variables(point.x))
        bound = certificate.lower_bound(lift.problem, signs, *lift.multipliers(point.u), b)
        return cls(signs, point, b, bound, violation, solver)

    def tightened(self, lift: Lift, negligible: float) -> "Relaxed":
        """With zeros for what is negligible, and the nearly tight rows made tight.

        That is one short step of least squares. A point that needs a long one is left as it is.
        """
        assert self.point.x is not None
        program = lift.program(self.signs)
        primal, scale = program.primal, program.dual.scale
        size = negligible * (self.point.x * scale).max()
        rows = np.flatnonzero(primal.slack(self.point.x) <= size * primal.scale)
        x = np.where(self.point.x * scale > size, self.point.x, 0)
        if rows.size == 0 or (columns := np.flatnonzero(x)).size == 0:
            return self
        excess = (primal.slack(x) / primal.scale)[rows]
        step = np.linalg.lstsq(program.scaled_block(rows, columns), excess)[0]
        if np.abs(step).max() > LONGEST_STEP * size:
            return self
        x[columns] = np.maximum(x[columns] - step / scale[columns], 0)
        return self.checked(lift, self.signs, replace(self.point, x=x), self.solver)

    @property
    def objective(self) -> float:
        return np.inf if self.b is None else float(np.abs(self.b).sum())


class Relaxation(Protocol):
    """One engine's way to solve the lift of one problem."""

    method: str
    problem: SelectorProblem
    lift: Lift

    def solve(self, signs: Mask, start: Iterate | None, settings: Settings) -> Relaxed:
        """The lift's optimum among the points with these signs."""

    def smallest_residual(self, settings: Settings) -> Floats | None:
        """The b of the simplex with the smallest |g - A b|_inf."""
