"""The convex sets over which a problem minimises."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask, Matrix
from robustslope.compensated import exact_product, exact_sum
from robustslope.problems.design import dense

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
        cones: What the set needs: "linear" cones only, "second-order" ones too, or "other" ones.
        radius: An upper bound on |coef|_1 over the set, possibly infinite.
        equalities: The first and the last so many rows are the two sides of equations.
        source: The user's constraints, if they hold cvxpy parameters. The other attributes are
            then for the values that those had at first, so read them from `current()`.
    """

    name: str
    constraints: Callable[[cp.Variable], list[cp.Constraint]]
    signs: Mask
    rows: Matrix
    limits: Floats
    cones: str = "linear"
    radius: float = np.inf
    equalities: int = 0
    source: "UserConstraints | None" = None

    def current(self) -> "Domain":
        """The set at the parameters' present values, which later changes leave alone."""
        return self if self.source is None else self.source.domain()

    @property
    def curved(self) -> bool:
        """Whether the set is no polyhedron."""
        return self.cones != "linear"

    @cached_property
    def is_reals(self) -> bool:
        """Whether nothing is constrained, however that was written."""
        return self._is_signs_alone and bool(self.signs.all())

    @cached_property
    def is_orthant(self) -> bool:
        """Whether the set is coef >= 0, however that was written."""
        return self._is_signs_alone and bool(self.signs[0].all() and not self.signs[1].any())

    @property
    def _is_signs_alone(self) -> bool:
        return self.limits.size == 0 and not self.curved

    def stated(self, coef: cp.Variable) -> list[cp.Constraint]:
        """The constraints. A custom polyhedron's are its arrays, which `multipliers` reads."""
        if self.name != "custom":
            return self.constraints(coef)
        stated = [] if self.signs[1].all() else [_entries(coef, ~self.signs[1]) >= 0]
        stated += [] if self.signs[0].all() else [_entries(coef, ~self.signs[0]) <= 0]
        if self.curved:
            return [*stated, *self.constraints(coef)]
        own, k, m = self.rows.shape[1] - coef.size, self.equalities, self.limits.size
        point = cp.hstack([coef, cp.Variable(own, name="extra")]) if own else coef
        rows, limits = self.rows, self.limits
        if m > 2 * k:
            G, h = cp.Constant(rows[k : m - k], "G"), cp.Constant(limits[k : m - k], "h")
            stated.append(G @ point <= h)
        if k:
            stated.append(cp.Constant(rows[:k], "E") @ point == cp.Constant(limits[:k], "f"))
        return stated

    def multipliers(self, duals: list[Floats]) -> Floats:
        """One per row of a polyhedron, from the duals of constraints that end with `stated`."""
        k, m = self.equalities, self.limits.size
        equal = np.ravel(duals[-1]) if k else np.empty(0)
        unequal = np.ravel(duals[-2 if k else -1]) if m > 2 * k else np.empty(0)
        return np.maximum(np.concatenate([equal, unequal, -equal]), 0)

    def moved(self, parts: list[Floats]) -> "Domain":
        """The set of what may be added to the sum of `parts`. The allowed signs are kept."""
        if self._is_signs_alone:
            return self
        rows, limits = self.rows[:, : parts[0].size], self.limits
        if limits.size:
            limits = exact_product(-rows, *parts, plus=[limits])
        constraints = partial(_moved_constraints, self.constraints, exact_sum(parts))
        return replace(self, name="custom", constraints=constraints, limits=limits, radius=np.inf)

    def violation(self, coef: Floats) -> float:
        """By how much the worst constraint fails, in that constraint's units."""
        if not self.curved and self.rows.shape[1] == coef.size:
            wrong_sign = np.array([coef, -coef])[~self.signs].max(initial=0)
            return float((self.rows @ coef - self.limits).max(initial=wrong_sign)) + 0.0
        variable = cp.Variable(coef.size)
        constraints = self.constraints(variable)
        nearest = cp.Problem(cp.Minimize(cp.norm_inf(variable - coef)), constraints)
        if len(nearest.variables()) > 1:  # the user's own variables have no values to put in
            return max(float(nearest.solve(cp.CLARABEL, ignore_dpp=True, max_threads=1)), 0.0)
        variable.value = coef
        with np.errstate(all="ignore"):  # outside an atom's domain the value is NaN
            worst = np.max([np.max(each.violation()) for each in constraints], initial=0)
        return np.inf if np.isnan(worst) else float(worst)


class UserConstraints:
    """What the user's function returned when it was called, once."""

    def __init__(self, function: Callable[[cp.Variable], Any], p: int) -> None:
        self._coef = cp.Variable(p, name="coef")
        self._stated = _checked_constraints(function, self._coef)
        self.parameters = cp.Problem(cp.Minimize(0), self._stated).parameters()
        self._last: tuple[list[Floats], Domain] | None = None

    def domain(self) -> Domain:
        """The set at the parameters' present values."""
        if any(parameter.value is None for parameter in self.parameters):
            raise ValueError("domain has a cvxpy parameter without a value; give it one.")
        values = [np.array(dense(parameter.value)) for parameter in self.parameters]
        last = self._last
        if last is None or not all(map(np.array_equal, values, last[0])):
            coef = cp.Variable(self._coef.size, name="coef")
            last = self._last = values, _custom(coef, _restated(self._stated, self._coef, coef))
        return last[1]


def as_domain(domain: Any, p: int) -> Domain:
    """A domain from its name, or from a function of the cvxpy variable."""
    if callable(domain):
        source = UserConstraints(domain, p)
        return replace(source.domain(), source=source if source.parameters else None)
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
    constraints = partial(_named_constraints, domain)
    return Domain(domain, constraints, signs, rows, limits, equalities=limits.size // 2)


def _named_constraints(name: str, coef: cp.Variable) -> list[cp.Constraint]:
    stated = {"reals": [], "nonnegative": [coef >= 0], "simplex": [coef >= 0, cp.sum(coef) == 1]}
    return stated[name]


def _entries(coef: cp.Variable, chosen: Mask) -> cp.Expression:
    return coef if chosen.all() else coef[np.flatnonzero(chosen)]


def _moved_constraints(constraints: Callable, start: Floats, step: cp.Variable) -> list:
    coef = cp.Variable(step.size)
    return [each.tree_copy({id(coef): start + step}) for each in constraints(coef)]


def _restated(stated: list[cp.Constraint], old: cp.Variable, new: cp.Variable) -> list:
    """The constraints on another variable, with copies of their parameters and constants."""
    return deepcopy(stated, {id(old): new})


def _custom(coef: cp.Variable, stated: list[cp.Constraint]) -> Domain:
    p, constraints = coef.size, partial(_restated, stated, coef)
    rows, limits, equal, cones = _linear_part(coef, stated)
    # A row with one entry bounds one coefficient, which may settle its sign.
    single = np.flatnonzero(np.diff(rows.indptr) == 1)
    single = single[rows.indices[rows.indptr[single]] < p]
    columns, entries = rows.indices[rows.indptr[single]], rows.data[rows.indptr[single]]
    reach = np.full((2, p), np.inf)
    np.minimum.at(reach, ((entries < 0).astype(int), columns), limits[single] / np.abs(entries))
    kept = np.setdiff1d(np.arange(limits.size), single[limits[single] == 0])
    radius = min([np.abs(reach).max(axis=0).sum(), *_ball_radii(coef, stated)])
    equal = int(np.count_nonzero(kept < equal))
    return Domain("custom", constraints, reach > 0, rows[kept], limits[kept], cones, radius, equal)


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
        if not each.is_dcp() or _has_integers(each):
            raise ValueError(
                f"{place} is not convex by cvxpy's rules; write convex <= concave or "
                "affine == affine, in continuous variables and without finite sets."
            )
    return list(stated)


def _has_integers(part: Any) -> bool:
    """Whether there is an integer variable or a finite set, also inside an indicator."""
    if isinstance(part, cp.Variable):
        return bool(part.attributes["boolean"] or part.attributes["integer"])
    if isinstance(part, cp.Problem):  # as `partial_optimize` holds one
        return any(map(_has_integers, [part.objective, *part.constraints]))
    return isinstance(part, cp.FiniteSet) or any(map(_has_integers, part.args))


def _linear_part(coef: cp.Variable, stated: list[cp.Constraint]) -> tuple[Matrix, Floats, int, str]:
    """The linear rows of cvxpy's conic form, its equations' count, and its kind of cones."""
    if not stated:
        return sparse.csr_array((0, coef.size)), np.empty(0), 0, "linear"
    # The objective numbers the coefficients, to find them among the conic form's variables.
    program = cp.Problem(cp.Minimize(np.arange(1, coef.size + 1) @ coef), stated)
    form = program.get_problem_data(cp.CLARABEL, ignore_dpp=True)[0]
    if form["param_prob"].is_mixed_integer():
        raise ValueError("domain needs integer variables in its conic form, so it is not convex.")
    order = np.argsort(np.where(form["c"] == 0, np.inf, form["c"]), kind="stable")
    matrix, limits = sparse.csr_array(form["A"])[:, order], form["b"]
    equal, linear = form["dims"].zero, form["dims"].zero + form["dims"].nonneg
    curved = limits.size - linear
    cones = "other" if curved > sum(form["dims"].soc) else "second-order" if curved else "linear"
    rows = sparse.csr_array(sparse.vstack([matrix[:linear], -matrix[:equal]]))
    limits = np.concatenate([limits[:linear], -limits[:equal]])
    if not (np.isfinite(rows.data).all() and (limits > -np.inf).all()):
        raise ValueError("A constraint of domain has NaN or an impossible infinity; remove it.")
    rows.eliminate_zeros()
    return rows[limits < np.inf], limits[limits < np.inf], equal, cones


def _ball_radii(coef: cp.Variable, stated: list[cp.Constraint]) -> list[float]:
    """The a of each constraint that reads norm1(coef) <= a."""
    sides = [each.args for each in stated if isinstance(each, cp.constraints.Inequality)]
    return [
        float(np.min(right.value))
        for left, right in sides
        if isinstance(left, cp.norm1) and left.args[0] is coef and right.is_constant()
    ]
