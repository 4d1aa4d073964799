"""Recognise the l1 and sorted-l1 terms of a cvxpy objective, however they are spelt."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression

from robustslope.arrays import Floats
from robustslope.problems.atom import SortedL1, sorted_l1
from robustslope.problems.design import dense


class Term(NamedTuple):
    """J_weights(scale * argument), for a vector that is affine, or convex and non-negative."""

    argument: cp.Expression
    scale: Floats
    weights: Floats


def separated(objective: cp.Expression, factor: float = 1.0) -> tuple[list[Any], list[Term]]:
    """The summands of a convex factor * objective: those that are no such norm, and the norms."""
    args = objective.args
    if not objective.is_affine():
        if isinstance(objective, AddExpression):
            parts = [separated(arg, factor) for arg in args]
            return [e for rest, _ in parts for e in rest], [t for _, terms in parts for t in terms]
        if isinstance(objective, NegExpression):
            return separated(args[0], -factor)
        if (
            isinstance(objective, MulExpression | DivExpression)
            and args[0].size == args[1].size == 1
        ):
            constant, other = args if args[0].is_constant() else args[::-1]
            number = float(_numbers(constant)[0])
            divides = isinstance(objective, DivExpression)
            return separated(other, factor / number if divides else factor * number)
        if factor >= 0 and (term := _as_term(objective)) is not None:
            return [], [term._replace(weights=factor * term.weights)]
    return [objective if factor == 1 else factor * objective], []


def with_atoms(node: Any) -> Any:
    """An expression or a constraint with the atom for each dotsort(abs(x), w), which is p x p."""
    if isinstance(node, cp.dotsort) and (term := _as_term(node)) is not None:
        return sorted_l1(with_atoms(term.argument), term.weights)
    if not any(issubclass(atom, cp.dotsort) for atom in node.atoms()):
        return node
    return node.copy([with_atoms(arg) for arg in node.args])


def _as_term(node: cp.Expression) -> Term | None:
    inner, scale, weights = node.args[0], np.ones(1), np.ones(1)
    if isinstance(node, SortedL1):
        weights = node.weights
    elif isinstance(node, cp.dotsort | cp.sum_largest):
        if isinstance(node, cp.dotsort):
            given = np.sort(_numbers(node.args[1]))[::-1]
        else:
            given = np.clip(node.k - np.arange(inner.size), 0, 1)
        weights = np.pad(given, (0, inner.size - given.size))
        if not inner.is_nonneg() or weights.min() < 0:
            return None
    elif isinstance(node, Sum | MulExpression):
        product = node if isinstance(node, MulExpression) else inner
        if isinstance(product, cp.multiply) or product is node:
            constant, inner = product.args if product.args[0].is_constant() else product.args[::-1]
            scale = _numbers(constant)
        if not isinstance(inner, cp.abs | cp.Pnorm) or not inner.is_convex() or scale.min() < 0:
            return None
    elif not isinstance(node, cp.norm1 | cp.abs):
        return None
    if isinstance(inner, cp.abs):
        inner = inner.args[0]
    if inner.is_complex() or scale.size not in (1, inner.size):
        return None
    argument = cp.vec(inner if inner.is_convex() else -inner, order="F")
    return Term(argument, *(np.broadcast_to(each, inner.size) for each in (scale, weights)))


def _numbers(constant: cp.Expression) -> Floats:
    numbers = np.ravel(dense(constant.value), order="F").astype(float)
    if not np.isfinite(numbers).all():
        raise ValueError("A weight in the objective is NaN or infinite; use a constraint instead.")
    return numbers
