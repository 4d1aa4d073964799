"""Hand a small dense linear program to a solver: minimise cost'x, block x >= floor, x >= 0."""

from functools import cached_property

import highspy
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats
from robustslope.problems.cones import Cones
from robustslope.problems.conic_form import ConicForm
from robustslope.solving.dispatcher import dispatch, installed_solvers
from robustslope.solving.generation.basis import basis_near
from robustslope.solving.generation.linear import Iterate, Submatrix
from robustslope.solving.highs import new_highs, run_highs
from robustslope.solving.settings import Settings

ACCURACY = 1e-11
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
    """HiGHS, which starts from a basis, and the other solvers if it fails or one is named.

    Attributes:
        name: The solver whose claim was returned last.
    """

    name = "HIGHS"

    @cached_property
    def _highs(self) -> highspy.Highs:
        return new_highs(**HIGHS_OPTIONS)

    def solve(
        self, block: Floats, floor: Floats, cost: Floats, basis: Submatrix, settings: Settings
    ) -> Iterate | None:
        """The claim of the first solver that does not fail."""
        for name in sorted(
            installed_solvers(), key=lambda name: (name != settings.solver, name != "HIGHS")
        ):
            if name == "HIGHS":
                point = self._with_highs(block, floor, cost, basis, settings)
                if point is None and basis.rows.size:  # it may refuse a nearly singular start
                    point = self._with_highs(block, floor, cost, Submatrix(), settings)
            else:
                point = _without_basis(name, block, floor, cost, settings)
            if point is not None:
                self.name = name
                return point
        return None

    def _with_highs(
        self,
        block: Floats,
        floor: Floats,
        cost: Floats,
        basis: Submatrix,
        settings: Settings,
    ) -> Iterate | None:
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
        status = run_highs(highs, settings.seconds_left)
        solution = highs.getSolution()
        if status.name in ("kOptimal", "kUnknown") and solution.value_valid and solution.dual_valid:
            # Unknown: an ill-conditioned basis misses a tolerance, which the polish may mend.
            return Iterate(
                np.array(solution.col_value),
                np.array(solution.row_dual),
                self._basis(),
            )
        # Asked for a ray that it does not have, HiGHS would solve again, in this thread.
        if status == highspy.HighsModelStatus.kInfeasible and highs.getDualRayExist()[1]:
            return Iterate(None, np.array(highs.getDualRay()[2]), self._basis())
        return None

    def _basis(self) -> Submatrix:
        # getBasicVariables is quicker, but crashes the process on a block of zeros.
        basis = self._highs.getBasis()
        rows = np.flatnonzero([status != BASIC for status in basis.row_status])
        columns = np.flatnonzero([status == BASIC for status in basis.col_status])
        return (
            Submatrix(rows, columns) if basis.valid and rows.size == columns.size else Submatrix()
        )


def _without_basis(
    solver: str, block: Floats, floor: Floats, cost: Floats, settings: Settings
) -> Iterate | None:
    m, k = block.shape
    A = -sparse.csc_array(sparse.vstack([sparse.csr_array(block), sparse.eye_array(k)]))
    b, P = np.append(-floor, np.zeros(k)), sparse.csc_array((k, k))
    status, x, z = dispatch(ConicForm(P, cost, A, b, Cones(0, m + k)), solver, ACCURACY, settings)
    u = z[:m]
    if status != "solved":
        return Iterate(None, u) if status == "infeasible" else None
    return Iterate(x, u, basis_near(block, x, u, block @ x - floor, cost - u @ block))


def _highs_basis(basis: Submatrix, m: int, k: int) -> highspy.HighsBasis:
    columns, rows = [AT_BOUND] * k, [BASIC] * m
    for i, j in zip(basis.rows.tolist(), basis.columns.tolist(), strict=True):
        rows[i], columns[j] = AT_BOUND, BASIC
    statuses = highspy.HighsBasis()
    statuses.col_status, statuses.row_status = columns, rows
    statuses.valid, statuses.alien = True, False
    return statuses
