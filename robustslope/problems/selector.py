"""The selector family: the smallest l1 norm over a domain, under a bound on a residual."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cvxpy as cp
import numpy as np

from robustslope.arrays import EPS, Floats, Mask
from robustslope.errors import require_memory
from robustslope.inputs import LARGEST, as_choice, as_floats, as_number, as_vector
from robustslope.problems.domains import Domain
from robustslope.problems.problem import Problem
from robustslope.problems.selector_maps import ResidualMap, Residuals

BACKWARD_ERROR = 16 * EPS  # what counts as rounding, relative to each column of Z and to y
BYTES_PER_ENTRY = 1200  # of Z, through cvxpy and a solver


@dataclass(frozen=True, eq=False, repr=False)
class SelectorProblem(Problem):
    """Minimise |b|_1 over the domain, subject to |g - A b|_inf <= c |b|_1 + eps.

    When standardising, b is the coefficient vector of the standardised columns, and the domain
    still constrains the coefficients in the user's units.

    Attributes:
        delta: The bound on the error in each entry of Z.
        eps: The bound on the noise.
        domain: "reals", "nonnegative", "simplex" or the user's function, as given.
        compensation: The diagonal subtracted from Z'Z / n, or None.
        stated_region: The domain in checked form. Read it through `region`.
        map: The map b -> g - A b.
    """

    delta: float
    eps: float
    domain: Any
    compensation: Floats | None
    stated_region: Domain
    map: ResidualMap

    def __post_init__(self) -> None:
        if self.delta > LARGEST:
            raise ValueError(f"delta is {self.delta:g}, beyond {LARGEST:g}; change the units of Z.")

    @property
    def region(self) -> Domain:
        """The domain, at the present values of any cvxpy parameters."""
        return self.stated_region.current()

    def snapshot(self) -> Self:
        """The problem as it stands now, whatever becomes of its domain's parameters."""
        if self.stated_region.source is None:
            return self
        return replace(self, domain=self.region.constraints, stated_region=self.region)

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
        selector, `intercept`. It is the stated problem when delta = 0 or the domain fixes every
        sign. Otherwise it is **only a relaxation**, whose optimum solves the stated problem if
        |b|_1 = t there. That always holds for `mu_selector` on the reals. `robustslope.solve`
        solves the stated problem in every case.
        """
        self.require_whole_fits()
        data, signs = self.data, self.region.signs
        coef, t = cp.Variable(data.shape[1], name="coef"), cp.Variable(name="t")
        b = cp.multiply(data.scale, coef) if data.standardize else coef
        product, definitions = self.map.expression(b)
        residual = self.map.target - product
        if self.has_free_intercept:
            residual -= cp.Variable(name="intercept") - (data.y.mean() - data.mean @ coef)
        signs_are_open = signs.all(axis=0).any()
        lift = cp.norm1(b) <= t if signs_are_open else np.where(signs[0], 1, -1) @ b == t
        width = self.growth * t + self.eps
        return cp.Problem(
            cp.Minimize(t),
            [
                -width <= residual,
                residual <= width,
                lift,
                *definitions,
                *self.region.constraints(coef),
            ],
        )

    def require_whole_fits(self) -> None:
        """Refuse the whole program if it is too large to build."""
        require_memory(
            "The whole selector program",
            BYTES_PER_ENTRY * self.X.size,
            "robustslope.solve needs only a few of its rows and columns, if whole=False and the "
            "domain is polyhedral.",
        )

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
            if multipliers.min() < 0 or (np.abs(push[p:]) > BACKWARD_ERROR * sizes[p:]).any():
                value = -np.inf
        return value, np.array([products, -products]) + self.growth * norm

    def bounded_residual(self, b: Floats) -> Floats:
        """g - A b for b on the design's scale, at the best intercept."""
        residual = self.map.at(b)
        return residual - _midrange(residual) if self.has_free_intercept else residual

    def intercept_and_residual(self, coef: Floats) -> tuple[float, Floats]:
        """The best intercept b0 for `coef`, and y - b0 - Z coef."""
        data = self.data
        residual = self.map.response - self.map.fitted(coef * data.scale)
        if not data.intercept:
            return 0.0, residual
        rest = _midrange(residual) if self.is_pure else 0.0
        level = np.median(data.y - self.map.response)  # the mean that was taken off
        return float(level + rest - data.mean @ coef), residual - rest


def norm_bound(value: float, slopes: Floats, signs: Mask) -> float:
    """The least |b|_1 that lets b, with the given signs, reach `value` at these slopes."""
    if value <= 0:
        return 0.0
    steepest = float(slopes.max(where=signs, initial=0))
    return value / steepest if steepest > 0 else np.inf


def _midrange(values: Floats) -> float:
    return float(values.max() + values.min()) / 2
