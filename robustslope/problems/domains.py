"""The convex sets over which a selector minimises."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask, Matrix

NAMES = ("reals", "nonnegative", "simplex")
EXAMPLE = "such as lambda coef: [coef >= -1, cp.sum(coef) == 1]"


@dataclass(frozen=True, eq=False)
class Domain:
    """A set of coefficients in the user's units, both for cvxpy and in plain arrays.

    The set lies in {coef: its signs are among `signs`, and rows @ [coef, extra] <= limits for
    some `extra`}. Unless it is `curved`, the two are equal.

    Attributes:
        name: "reals", "nonnegative", "simplex" or "custom".
        constraints: From a cvxpy variable to the constraints that state the set.
        signs: 2 x p. Whether each coefficient may be positive, and whether negative.
        rows: Sparse, with one column per coefficient and then one per extra variable.
        limits: One per row.
        curved: Whether the set needs cones other than the linear one.
        radius: An upper bound on |coef|_1 over the set, possibly infinite.
    """

    name: str
    constraints: Callable[[cp.Variable], list[cp.Constraint]]
    signs: Mask
    rows: Matrix
    limits: Floats
    curved: bool = False
    radius: float = np.inf

    def violation(self, coef: Floats) -> float:
        """By how much the worst constraint fails, in that constraint's units."""
        if not self.curved and self.rows.shape[1] == coef.size:
            wrong_sign = np.array([coef, -coef])[~self.signs].max(initial=0)
            return float((self.rows @ coef - self.limits).max(initial=wrong_sign)) + 0.0
        variable = cp.Variable(coef.size)
        constraints = self.constraints(variable)
        nearest = cp.Problem(cp.Minimize(cp.norm_inf(variable - coef)), constraints)
        if len(nearest.variables()) > 1:  # the user's own variables have no values to put in
            return max(float(nearest.solve(cp.CLARABEL)), 0.0)
        variable.value = coef
        with np.errstate(all="ignore"):  # outside an atom's domain the value is NaN
            worst = np.max([np.max(each.violation()) for each in constraints], initial=0)
        return np.inf if np.isnan(worst) else float(worst)


def as_domain(domain: Any, p: int) -> Domain:
    """A domain from its name, or from a function of the cvxpy variable."""
    if callable(domain):
        return _custom(domain, p)
    if not isinstance(domain, str) or domain not in NAMES:
        raise ValueError(
            f"Unknown domain {domain!r:.60}; choose from {', '.join(map(repr, NAMES))}, or pass "
            f"a function from the cvxpy variable to a list of constraints, {EXAMPLE}."
        )
    signs = np.ones((2, p), dtype=bool)
    signs[1] = domain == "reals"
    if domain == "simplex":
        rows, limits = sparse.csr_array(np.outer([1, -1], np.ones(p))), np.array([1.0, -1.0])
    else:
        rows, limits = sparse.csr_array((0, p)), np.empty(0)
    return Domain(domain, partial(_named_constraints, domain), signs, rows, limits)


def _named_constraints(name: str, coef: cp.Variable) -> list[cp.Constraint]:
    stated = {"reals": [], "nonnegative": [coef >= 0], "simplex": [coef >= 0, cp.sum(coef) == 1]}
    return stated[name]


def _custom(function: Callable[[cp.Variable], Any], p: int) -> Domain:
    constraints = partial(_checked_constraints, function)
    coef = cp.Variable(p, name="coef")
    stated = constraints(coef)
    rows, limits, curved = _linear_part(coef, stated)
    # A row with one entry bounds one coefficient, which may settle its sign.
    single = np.flatnonzero(np.diff(rows.indptr) == 1)
    single = single[rows.indices[rows.indptr[single]] < p]
    columns, entries = rows.indices[rows.indptr[single]], rows.data[rows.indptr[single]]
    reach = np.full((2, p), np.inf)
    np.minimum.at(reach, ((entries < 0).astype(int), columns), limits[single] / np.abs(entries))
    kept = np.setdiff1d(np.arange(limits.size), single[limits[single] == 0])
    radius = min([np.abs(reach).max(axis=0).sum(), *_ball_radii(coef, stated)])
    return Domain("custom", constraints, reach > 0, rows[kept], limits[kept], curved, radius)


def _checked_constraints(function: Callable[[cp.Variable], Any], coef: cp.Variable) -> list:
    try:
        stated = function(coef)
    except Exception as error:
        raise ValueError(
            f"domain failed on a cvxpy variable of length {coef.size} ({error}); pass a function "
            f"from that variable to a list of constraints, {EXAMPLE}."
        ) from error
    if not isinstance(stated, list | tuple):
        raise ValueError(
            f"domain returned a {type(stated).__name__}; return a list of constraints, {EXAMPLE}."
        )
    for position, each in enumerate(stated):
        place = f"Entry {position} of the list that domain returned"
        if not isinstance(each, cp.Constraint):
            raise ValueError(f"{place} is {each!r:.60}; return cvxpy constraints, {EXAMPLE}.")
        if not each.is_dcp() or cp.Problem(cp.Minimize(0), [each]).is_mixed_integer():
            raise ValueError(
                f"{place} is not convex by cvxpy's rules; write convex <= concave or "
                "affine == affine, in continuous variables."
            )
        if any(parameter.value is None for parameter in each.parameters()):
            raise ValueError(f"{place} has a cvxpy parameter without a value; give it one.")
    return list(stated)


def _linear_part(coef: cp.Variable, stated: list[cp.Constraint]) -> tuple[Matrix, Floats, bool]:
    """The linear rows of cvxpy's conic form, and whether that form has other cones."""
    if not stated:
        return sparse.csr_array((0, coef.size)), np.empty(0), False
    # The objective numbers the coefficients, to find them among the conic form's variables.
    program = cp.Problem(cp.Minimize(np.arange(1, coef.size + 1) @ coef), stated)
    form = program.get_problem_data(cp.CLARABEL, ignore_dpp=True)[0]
    order = np.argsort(np.where(form["c"] == 0, np.inf, form["c"]), kind="stable")
    matrix, limits = sparse.csr_array(form["A"])[:, order], form["b"]
    equal, linear = form["dims"].zero, form["dims"].zero + form["dims"].nonneg
    curved = linear < limits.size
    rows = sparse.csr_array(sparse.vstack([matrix[:linear], -matrix[:equal]]))
    limits = np.concatenate([limits[:linear], -limits[:equal]])
    if not (np.isfinite(rows.data).all() and (limits > -np.inf).all()):
        raise ValueError("A constraint of domain has NaN or an impossible infinity; remove it.")
    rows.eliminate_zeros()
    return rows[limits < np.inf], limits[limits < np.inf], curved


def _ball_radii(coef: cp.Variable, stated: list[cp.Constraint]) -> list[float]:
    """The a of each constraint that reads norm1(coef) <= a."""
    sides = [each.args for each in stated if isinstance(each, cp.constraints.Inequality)]
    return [
        float(np.min(right.value))
        for left, right in sides
        if isinstance(left, cp.norm1) and left.args[0] is coef and right.is_constant()
    ]
