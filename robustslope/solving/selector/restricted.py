"""Hand a small dense linear program to a solver: minimise cost'x, block x >= floor, x >= 0."""

from functools import cached_property

import cvxpy as cp
import highspy
import numpy as np

from robustslope.arrays import Floats
from robustslope.solving.dispatcher import dispatch, route
from robustslope.solving.highs import new_highs, run_highs
from robustslope.solving.selector.basis import basis_near
from robustslope.solving.selector.linear import PrimalDual, Submatrix
from robustslope.solving.settings import Settings

HIGHS_OPTIONS = {
    "presolve": "off",
    "solver": "simplex",
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
}
BASIC, AT_BOUND = highspy.HighsBasisStatus.kBasic, highspy.HighsBasisStatus.kLower


class RestrictedSolver:
    """Calls HiGHS directly, which saves a compilation and lets it start from a basis.

    Attributes:
        name: The solver whose claim was returned last.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.name = self._first = route("linear", settings.solver)[0]

    @cached_property
    def _highs(self) -> highspy.Highs:
        return new_highs(**HIGHS_OPTIONS)

    def solve(
        self, block: Floats, floor: Floats, cost: Floats, basis: Submatrix
    ) -> PrimalDual | None:
        """The claim of the first solver that does not fail."""
        if self._first == "HIGHS" and (point := self._with_highs(block, floor, cost, basis)):
            self.name = "HIGHS"
            return point
        return None if self.settings.expired else self._with_cvxpy(block, floor, cost)

    def _with_highs(
        self, block: Floats, floor: Floats, cost: Floats, basis: Submatrix
    ) -> PrimalDual | None:
        highs, (m, k) = self._highs, block.shape
        highs.passModel(
            *(k, m, block.size, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0),
            *(cost, np.zeros(k), np.full(k, np.inf), floor, np.full(m, np.inf)),
            np.arange(0, block.size, m, dtype=np.int32),
            np.tile(np.arange(m, dtype=np.int32), k),
            block.ravel(order="F"),
            np.zeros(k, dtype=np.int32),  # no integer variables
        )
        if basis.rows.size:
            highs.setBasis(_highs_basis(basis, m, k))
        highs.setOptionValue("simplex_iteration_limit", 1000 + 50 * (m + k))
        status = run_highs(highs, self.settings.seconds_left)
        if status == highspy.HighsModelStatus.kOptimal:
            solution = highs.getSolution()
            return PrimalDual(
                np.array(solution.col_value), np.array(solution.row_dual), self._basis()
            )
        # Asked for a ray that it does not have, HiGHS would solve again, in this thread.
        if status == highspy.HighsModelStatus.kInfeasible and highs.getDualRayExist()[1]:
            return PrimalDual(None, np.array(highs.getDualRay()[2]), self._basis())
        return None

    def _basis(self) -> Submatrix:
        # getBasicVariables is quicker, but crashes the process on a block of zeros.
        basis = self._highs.getBasis()
        rows = np.flatnonzero([status != BASIC for status in basis.row_status])
        columns = np.flatnonzero([status == BASIC for status in basis.col_status])
        return (
            Submatrix(rows, columns) if basis.valid and rows.size == columns.size else Submatrix()
        )

    def _with_cvxpy(self, block: Floats, floor: Floats, cost: Floats) -> PrimalDual | None:
        x, shortfall = cp.Variable(cost.size, nonneg=True), cp.Variable(nonneg=True)
        rows = block @ x >= floor
        outcome = dispatch(cp.Problem(cp.Minimize(cost @ x), [rows]), self.settings)
        if outcome.status == "solved":
            self.name = outcome.solver
            values, u = x.value, rows.dual_value
            slacks = block @ values - floor, cost - u @ block
            return PrimalDual(
                values, u, basis_near(lambda i, j: block[np.ix_(i, j)], values, u, *slacks)
            )
        # The multipliers of the smallest shortfall are a ray.
        rows = block @ x + shortfall >= floor
        outcome = dispatch(cp.Problem(cp.Minimize(shortfall), [rows]), self.settings)
        return PrimalDual(None, rows.dual_value) if outcome.status == "solved" else None


def _highs_basis(basis: Submatrix, m: int, k: int) -> highspy.HighsBasis:
    columns, rows = [AT_BOUND] * k, [BASIC] * m
    for i, j in zip(basis.rows.tolist(), basis.columns.tolist(), strict=True):
        rows[i], columns[j] = AT_BOUND, BASIC
    statuses = highspy.HighsBasis()
    statuses.col_status, statuses.row_status = columns, rows
    statuses.valid, statuses.alien = True, False
    return statuses
