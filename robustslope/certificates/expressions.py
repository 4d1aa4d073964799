"""Check a point against the user's own cvxpy expressions, which the conic data was made from."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom
from cvxpy.constraints import Equality, Inequality

from robustslope.problems.design import dense


def expression_error(program: cp.Problem, objective: float) -> float:
    """At the variables' values: how far the objective is from `objective`, or a constraint from
    holding, relative to the terms that make it up. Cones that are stated outright are left out."""
    with np.errstate(all="ignore"):
        value, size = _value_and_size(program.objective.expr)
        errors = [(np.abs(value - objective), size)]
        for constraint in program.constraints:
            if isinstance(constraint, Equality | Inequality):
                excess, size = _value_and_size(constraint.expr)
                is_equality = isinstance(constraint, Equality)
                errors.append((np.abs(excess) if is_equality else np.maximum(excess, 0), size))
        worst = np.max([np.max(np.where(e == 0, 0, e / s), initial=0) for e, s in errors])
    return float(worst) if worst < np.inf else np.inf


def _value_and_size(node: cp.Expression) -> tuple[Any, Any]:
    """The value, and what it would be if nothing cancelled."""
    if not isinstance(node, Atom) or not node.args or node.is_constant():
        return node.value, abs(node.value)
    values, sizes = zip(*map(_value_and_size, node.args), strict=True)
    value = dense(node.numeric(list(values)))
    if node.is_atom_affine():
        return value, np.abs(dense(node.numeric(list(sizes))))
    # A curved atom's size is how it responds to an error of its arguments' sizes.
    size, step = np.abs(value), 1e-6
    for sign in (step, -step):
        nudged = [
            own if arg.is_constant() else own + sign * extent
            for arg, own, extent in zip(node.args, values, sizes, strict=True)
        ]
        change = np.abs(dense(node.numeric(nudged)) - value) / step
        size = np.maximum(size, np.where(np.isfinite(change), change, 0))
    return value, size
