"""The selector family: the smallest l1 norm over a domain, under a bound on a residual."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cvxpy as cp
import numpy as np

from robustslope.arrays import ROUNDING, Floats, Mask
from robustslope.errors import require_memory
from robustslope.inputs import LARGEST, as_choice, as_floats, as_number, as_vector
from robustslope.problems.problem import Problem
from robustslope.problems.selector_maps import ResidualMap, Residuals

BYTES_PER_ENTRY = 1200  # of Z, through cvxpy and a solver


@dataclass(frozen=True, eq=False, repr=False)
class SelectorProblem(Problem):
    """Minimise |b|_1 over the domain, subject to |g - A b|_inf <= c |b|_1 + eps.

    When standardising, b is the coefficient vector of the standardised columns, and the domain
    still constrains the coefficients in the user's units.

    Attributes:
        delta: The bound on the error in each entry of Z.
        eps: The bound on the noise.
        compensation: The diagonal subtracted from Z'Z / n, or None.
        map: The map b -> g - A b.
    """

    delta: float
    eps: float
    compensation: Floats | None
    map: ResidualMap

    def __post_init__(self) -> None:
        if self.delta > LARGEST:
            raise ValueError(f"delta is {self.delta:g}, beyond {LARGEST:g}; change the units of Z.")

    @property
    def is_pure(self) -> bool:
        """Whether the bound is on y - Z b itself, not on its correlations with Z."""
        return isinstance(self.map, Residuals)

    @property
    def has_free_intercept(self) -> bool:
        """Whether the intercept is a variable. In the other selectors centring removes it."""
        return self.is_pure and self.data.intercept

    @property
    def growth(self) -> float:
        """c, the rate at which the bound grows with |b|_1."""
        return self.delta if self.is_pure else (1 + self.delta) * self.delta

    @property
    def formula(self) -> str:
        residual = "y - b0 - Z b" if self.data.intercept else "y - Z b"
        if self.is_pure:
            return f"|b|_1 subject to |{residual}|_inf <= delta |b|_1"
        compensation = "" if self.compensation is None else " + D b"
        growth = "(1 + delta) delta |b|_1 + " if "delta" in self.level_names else ""
        return f"|b|_1 subject to |Z'({residual}) / n{compensation}|_inf <= {growth}eps"

    @property
    def latex(self) -> str:
        residual = r"y - b_0 - Z b" if self.data.intercept else r"y - Z b"
        width = r"\delta \|b\|_1"
        if not self.is_pure:
            compensation = "" if self.compensation is None else " + D b"
            residual = rf"\tfrac{{1}}{{n}} Z^\top ({residual}){compensation}"
            width = rf"(1 + \delta) {width} + " * ("delta" in self.level_names) + r"\varepsilon"
        domains = {
            "reals": "",
            "nonnegative": r" \\ & b \ge 0",
            "simplex": r" \\ & b \ge 0, \quad \textstyle\sum_j b_j = 1",
        }
        domain = domains.get(self.region.name, r" \\ & b \in \Theta")
        return (
            r"\begin{aligned} \text{minimise} \quad & \|b\|_1 \\ \text{subject to} \quad & "
            rf"\left\| {residual} \right\|_\infty \le {width}{domain} \end{{aligned}}"
        )

    def parameters(self) -> list[tuple[str, str]]:
        facts = [(name, f"{getattr(self, name):.6g}") for name in sorted(self.level_names)]
        if self.compensation is not None:
            low, high = self.compensation.min(), self.compensation.max()
            facts.append(("D", f"diagonal, from {low:.6g} to {high:.6g}"))
        return [*facts, ("domain", self.region.name)]

    @property
    def level_names(self) -> tuple[str, ...]:
        if self.is_pure:
            return ("delta",)
        return ("eps",) if self.name == "dantzig" else ("eps", "delta")

    def at_level(self, level: float, over: str) -> Self:
        change: dict[str, Any] = {as_choice(over, "over", self.level_names): as_number(level, over)}
        return replace(self, **change)

    def to_cvxpy(self) -> cp.Problem:
        """The lifted program, with t in place of |b|_1 in the bound.

        Its variables are `coef`, `t`, `fitted` (Z b, so that Z'Z is not formed) and, in the pure
        selector, `intercept`. Its first two constraints are the bound.

        It is the stated problem when delta = 0 or the domain fixes every sign. Otherwise it is
        **only a relaxation**, whose optimum solves the stated problem if |b|_1 = t there. That
        always holds for `mu_selector` on the reals. `robustslope.solve` solves the stated problem
        in every case.
        """
        require_memory(
            "The whole selector program",
            BYTES_PER_ENTRY * self.X.size,
            "By default robustslope.solve needs only a few of its rows and columns, if the domain "
            "is polyhedral.",
        )
        data, signs = self.data, self.region.signs
        coef, t = cp.Variable(data.shape[1], name="coef"), cp.Variable(name="t")
        residual, definitions = self.map.expression(coef, data)
        if self.has_free_intercept:  # `level` is the intercept of the centred data
            residual -= (level := cp.Variable(name="level"))
            mean = cp.Constant(sum(data.y_mean_parts), "mean(y)")
            intercept = level + mean - cp.Constant(data.mean, "mean(Z)") @ coef
            definitions.append(cp.Variable(name="intercept") == intercept)
        width = cp.Constant(self.eps, "eps")
        if self.growth:
            growth = cp.Constant(self.growth, "delta" if self.is_pure else "(1 + delta) delta") * t
            width = growth + width if self.eps else growth
        b = cp.multiply(cp.Constant(data.scale, "scale"), coef) if data.standardize else coef
        if signs.all(axis=0).any():
            lift = cp.norm1(b) <= t
        else:
            lift = (
                cp.sum(b) == t
                if signs[0].all()
                else cp.Constant(2 * signs[0] - 1, "signs") @ b == t
            )
        bound = [residual <= width, -width <= residual]
        return cp.Problem(cp.Minimize(t), [*bound, lift, *definitions, *self.region.stated(coef)])

    def objective(self, coef: Any) -> float:
        """|b|_1."""
        return float(np.abs(self.data.per_column(coef, "coef")) @ self.data.scale)

    def violation(self, coef: Any) -> float:
        """By how much `coef` fails the bound or the domain, at its best intercept; else zero."""
        coef = self.data.per_column(coef, "coef")
        bound = self.growth * self.objective(coef) + self.eps
        excess = float(np.abs(self.bounded_residual(coef * self.data.scale)).max()) - bound
        return max(0.0, excess, self.region.violation(coef))

    def dual_bound(self, dual: Any) -> float:
        """A lower bound on the optimum from any dual point. Infinity proves infeasibility.

        `dual` is u, with one entry per row of A, and may go on with multipliers m >= 0 of the
        domain's rows G coef <= h. The bound is
        (g'u - eps |u|_1 - h'm) / (max_j s_j (A'u - G'm)_j + c |u|_1),
        where s_j runs over the signs that the domain allows.
        """
        size, rows = self.map.target.size, self.region.limits.size
        length = size + rows if as_floats(dual, "dual").size == size + rows else size
        point = as_vector(dual, "dual", length, "entry of the bounded residual")
        return norm_bound(*self.dual_terms(point[:size], point[size:]), self.region.signs)

    def dual_terms(self, u: Floats, multipliers: Floats) -> tuple[float, Floats]:
        """(value, slopes): each feasible b has value <= slopes[0] @ b+ + slopes[1] @ b-."""
        # A free intercept asks for sum(u) = 0; centring u adds at most |sum(u)| to its norm.
        norm = float(np.abs(u).sum() + self.has_free_intercept * abs(u.sum()))
        products = self.map.transposed(u)
        value = float(self.map.target @ u) - self.eps * norm
        if multipliers.any():
            rows, p = self.region.rows, products.size
            push, sizes = multipliers @ rows, multipliers @ abs(rows)
            products -= push[:p] / self.data.scale
            value -= float(self.region.limits @ multipliers)
            # The domain's own variables are free, so their terms must cancel.
            if multipliers.min() < 0 or (np.abs(push[p:]) > ROUNDING * sizes[p:]).any():
                value = -np.inf
        return value, np.array([products, -products]) + self.growth * norm

    def bounded_residual(self, b: Floats) -> Floats:
        """g - A b for b on the design's scale, at the best intercept."""
        residual = self.map.at(b)
        return residual - _midrange(residual) if self.has_free_intercept else residual

    def intercept_and_residual(self, coef: Floats) -> tuple[float, Floats]:
        """The best intercept b0 for `coef`, and y - b0 - Z coef."""
        data = self.data
        residual = self.map.response - data.design.times(coef * data.scale)
        if not data.intercept:
            return 0.0, residual
        rest = _midrange(residual) if self.is_pure else 0.0
        high, low = data.y_mean_parts
        return float(high - data.mean @ coef + (low + rest)), residual - rest


def norm_bound(value: float, slopes: Floats, signs: Mask) -> float:
    """The least |b|_1 that lets b, with the given signs, reach `value` at these slopes."""
    if value <= 0:
        return 0.0
    steepest = float(slopes.max(where=signs, initial=0))
    return value / steepest if steepest > 0 else np.inf


def _midrange(values: Floats) -> float:
    return float(values.max() + values.min()) / 2
