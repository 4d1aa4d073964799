"""The lift in one piece, for cvxpy. Z appears twice and Z'Z never."""

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats, Mask
from robustslope.solving.selector.basis import basis_near
from robustslope.solving.selector.lift import Lift
from robustslope.solving.selector.linear import PrimalDual


class WholeProgram:
    """The lift in scaled units, to which a caller may add constraints on `coef`.

    Attributes:
        linear: The same program, for products.
        coef: The coefficients in the user's units, as a cvxpy expression.
        unit: The objective is the lift's, divided by this.
    """

    def __init__(self, lift: Lift, signs: Mask) -> None:
        lift.problem.to_cvxpy()
        self.linear = linear = lift.program(signs)
        floor_unit, cost_unit = self._units = linear.units()
        self.unit = floor_unit * cost_unit
        self._allowed = linear.dual.floor > -np.inf
        self._x = cp.Variable(self._allowed.size, nonneg=True)
        x = cp.multiply(self._allowed * floor_unit / linear.dual.scale, self._x)
        b = x[: lift.p] - x[lift.p : 2 * lift.p]
        data = lift.problem.data
        residual, self._constraints = lift.map.expression(b / data.scale, data)
        product = lift.map.target - residual
        rows = cp.hstack([product, -product])
        if lift.growth:  # through a variable, or each row would hold every column
            norm = cp.Variable()
            self._constraints.append(norm == cp.sum(x[: 2 * lift.p]) / self.unit)
            rows += lift.growth * self.unit * norm
        if lift.shape[0] > rows.size:
            rows = cp.hstack([rows, np.zeros(lift.shape[0] - rows.size)])
        if lift.border is not None:
            rows += lift.border @ x
        self._rows = (rows - linear.primal.floor) / (linear.primal.scale * floor_unit) >= 0
        self._cost = lift.cost @ x / self.unit + ~self._allowed * 1.0 @ self._x
        self.coef = b / lift.problem.data.scale

    def program(self, *constraints: cp.Constraint) -> cp.Problem:
        """What to hand to the dispatcher."""
        return cp.Problem(cp.Minimize(self._cost), [self._rows, *self._constraints, *constraints])

    def point(self) -> PrimalDual:
        """The solver's values in the lift's units, with a basis read from them."""
        primal, dual, (floor_unit, cost_unit) = self.linear.primal, self.linear.dual, self._units
        scaled_x, scaled_u = self._allowed * self._x.value, np.maximum(self._rows.dual_value, 0)
        x, u = scaled_x * floor_unit / dual.scale, scaled_u * cost_unit / primal.scale
        slack, reduced = self.scaled_slack(x), dual.slack(u) / (dual.scale * cost_unit)
        return PrimalDual(
            x, u, basis_near(self.linear.scaled_block, scaled_x, scaled_u, slack, reduced)
        )

    def scaled_slack(self, x: Floats) -> Floats:
        """The slack of each row, in the solver's units."""
        return self.linear.primal.slack(x) / (self.linear.primal.scale * self._units[0])
