"""The sorted-l1 norm as a cvxpy atom: its value, its curvature and its conic form."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from scipy import sparse

from robustslope import kernels
from robustslope.arrays import Floats
from robustslope.display import weights_text
from robustslope.epigraphs import Term, network_epigraph, sorted_l1_epigraph
from robustslope.inputs import as_weights


def sorted_l1(x: Any, weights: Any) -> "SortedL1":
    """The cvxpy expression J_w(x) = sum_i w_i |x|_(i), the largest weight on the largest entry.

    It is convex, and increasing where x is non-negative, so x may be a vector of norms.

    Args:
        x: A cvxpy expression, or a list of them. All its entries are ranked together.
        weights: A number, or one non-negative number per entry in non-increasing order. A cvxpy
            parameter counts with its value at each solve.
    """
    x = cp.hstack(x) if isinstance(x, list | tuple) else cp.Expression.cast_to_const(x)
    if not isinstance(weights, cp.Expression):
        values = as_weights(weights, "weights", x.size, "entry of x")
        weights = cp.Constant(values, name=f"[{weights_text(values)}]")
    return SortedL1(x, weights)


class SortedL1(Atom):
    """What `sorted_l1` returns."""

    def validate_arguments(self) -> None:
        x, weights = self.args
        if not weights.is_constant():
            raise ValueError("weights has a cvxpy variable; pass numbers or a parameter.")
        if weights.shape not in ((), (x.size,)):
            raise ValueError(
                f"weights has shape {weights.shape}; pass one number, or {x.size}: one per "
                "entry of x."
            )
        super().validate_arguments()

    @property
    def weights(self) -> Floats:
        """The weights as they are now, checked."""
        return as_weights(self.args[1].value, "weights", self.args[0].size, "entry of x")

    def name(self) -> str:
        return f"sorted_l1({self.args[0].name()}, {self.args[1].name()})"

    def numeric(self, values: list[Floats]) -> float:
        return kernels.sorted_l1(np.ravel(values[0]), self.weights)

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_atom_convex(self) -> bool:
        return self.args[1].is_affine()  # which fails only as cvxpy asks whether it is DPP

    def is_atom_concave(self) -> bool:
        return False

    def is_incr(self, idx: int) -> bool:
        return idx == 0 and self.args[0].is_nonneg()

    def is_decr(self, idx: int) -> bool:
        return idx == 0 and self.args[0].is_nonpos()

    def is_pwl(self) -> bool:
        return self.args[0].is_pwl()

    def _grad(self, values: list[Floats]) -> list[Any]:
        x = np.ravel(values[0], order="F")
        ranks = np.argsort(np.argsort(-np.abs(x)))
        return [sparse.csc_array((np.sign(x) * self.weights[ranks])[:, None]), None]


def _conic_form(atom: SortedL1, args: list[cp.Expression], solver_context: Any = None) -> Term:
    x, weights = cp.vec(args[0], order="F"), args[1]
    if weights.size == 1 or (not weights.parameters() and np.ptp(weights.value) == 0):
        size = cp.Variable(x.size)
        return cp.sum(cp.multiply(weights, size)), [size >= x, size >= -x]
    if weights.parameters():
        return network_epigraph(x, weights)
    return sorted_l1_epigraph(x, weights.value)


CANON_METHODS[SortedL1] = _conic_form
