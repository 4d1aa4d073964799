"""The penalised family: a loss, a sorted-l1 norm of the coefficients, and one of the shifts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import weights_text
from robustslope.epigraphs import FORMS, Term, sorted_l1_epigraph
from robustslope.errors import require_memory
from robustslope.inputs import as_choice, as_number
from robustslope.kernels import sorted_l1
from robustslope.problems import atom
from robustslope.problems.data import Data
from robustslope.problems.design import Design
from robustslope.problems.domains import as_domain
from robustslope.problems.losses import Loss, Squared, SquareRoot
from robustslope.problems.problem import Problem

BYTES_PER_ENTRY = 250  # of X, in cvxpy and the solver together
DOMAIN_LATEX = {"reals": "", "nonnegative": r"b \geq 0", "simplex": r"b \geq 0, \; \sum_j b_j = 1"}


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedProblem(Problem):
    """Minimise loss(r) + J_lam(f * scale * coef) + J_mu(w * shift / sqrt(n)) over the domain.

    r = y - intercept - X coef - shift, and the loss reads |r|^2 as the sum of w r^2. In normal form
    the unknown is b = units * coef, on the columns of `design`: those in `unpenalised` are free,
    and the others pay the sorted-l1 norm with `rank_weights`.

    Attributes:
        loss: The squared or the square-root loss.
        lam: One weight per column, largest first.
        mu: One weight per row, largest first, or None where there are no shifts.
        penalty_factor: f, one per column, or None.
    """

    loss: Loss
    lam: Floats
    mu: Floats | None = None
    penalty_factor: Floats | None = None

    @property
    def sample_weight(self) -> Floats | None:
        """w, one per row and of mean 1, or None."""
        return self.data.weights

    @property
    def shift_weights(self) -> Floats | None:
        """mu / sqrt(n): the weights of w * shift, which is in the units of y."""
        return None if self.mu is None else self.mu / self.mu.size**0.5

    @cached_property
    def unpenalised(self) -> Indices:
        """The columns whose factor is zero."""
        factor = self.penalty_factor
        return np.arange(0) if factor is None else np.flatnonzero(factor == 0)

    @cached_property
    def penalised(self) -> Indices | slice:
        """The other columns."""
        factor = self.penalty_factor
        return slice(None) if factor is None or factor.all() else np.flatnonzero(factor)

    @property
    def rank_weights(self) -> Floats:
        """The start of `lam`, one per penalised column. The others take the last ranks."""
        return self.lam[: self.lam.size - self.unpenalised.size]

    @cached_property
    def units(self) -> Floats:
        """f * scale, or the scale alone on an unpenalised column."""
        factor, scale = self.penalty_factor, self.data.scale
        return scale if factor is None else np.where(factor > 0, factor * scale, scale)

    @cached_property
    def design(self) -> Design:
        """(X - mean) / units."""
        data = self.data
        if self.penalty_factor is None or np.array_equal(self.units, data.scale):
            return data.design
        return data.design.scaled(self.units / data.scale)

    @property
    def nonnegative(self) -> bool:
        """Whether the domain is the orthant."""
        return self.region.is_orthant

    @property
    def is_conic_only(self) -> bool:
        """Whether the domain is neither the reals nor the orthant."""
        return not (self.region.is_reals or self.region.is_orthant)

    @property
    def outlier_capacity(self) -> int:
        """The most gross outliers that the weights can survive; `lam` brings failure earlier.

        Under the square-root loss, o outliers need mu_1^2 + ... + mu_o^2 < 1/2. No estimator
        survives half of the rows. Weighted rows count as equally heavy.
        """
        if self.mu is None:
            return 0
        counted = self.y[self.data.counted].size
        minority = (counted - 1) // 2
        if isinstance(self.loss, Squared):
            return minority
        return min(
            int(np.searchsorted(np.cumsum(self.mu**2), 0.5 * counted / self.y.size)), minority
        )

    def objective(self, coef: Any, intercept: float | None = None, shift: Any = None) -> float:
        """The formula at any point, in the user's units. The domain is not checked.

        An intercept or shifts that are left out take their best values for `coef`.
        """
        # The best shifts are themselves the solution of a small problem.
        from robustslope.solving.completion import completed

        self.data.require_unchanged()
        coef = self.data.per_column(coef, "coef")
        if intercept is not None:
            intercept = as_number(intercept, "intercept", minimum=-np.inf)
            if not self.data.intercept and intercept != 0:
                raise ValueError("The problem has no intercept; build it with intercept=True.")
        if shift is not None:
            shift = self.data.per_row(shift, "shift")
            if self.mu is None and shift.any():
                raise ValueError(f"{self.name} has no shifts; leave shift out.")
        rest = completed(self, self.y - self.X @ coef, intercept, shift)
        return self.loss.value(self.data.length(rest.residual)) + self.penalty(coef, rest.shift)

    def dual_bound(self, dual: Any) -> float:
        """A lower bound on the optimal value from any dual point, with one entry per row.

        The point is first made feasible. Any domain but the orthant is relaxed.
        """
        from robustslope.certificates.penalised import dual_bound

        self.data.require_unchanged()
        return dual_bound(self, self.data.per_row(dual, "dual"))

    def penalty(self, coef: Floats, shift: Floats) -> float:
        """J_lam(f * scale * coef) + J_mu(w * shift / sqrt(n))."""
        value = sorted_l1((self.units * coef)[self.penalised], self.lam)
        if (weights := self.shift_weights) is None:
            return value
        w = self.sample_weight
        return value + sorted_l1(shift if w is None else w * shift, weights)

    def to_cvxpy(self, form: str = "standard", epigraph: str = "auto") -> cp.Problem:
        """The whole program. `var_dict` has "coef", "residual", and any "intercept" and "shift".

        The first constraint defines the residual; its multiplier is minus the dual point.

        Args:
            form: "standard" is the formula as printed. "huber" minimises the shifts out of
                `huber_lasso` with equal mu, which leaves the Huber loss. "sigma" writes the
                square-root loss with the noise level as a variable "sigma".
            epigraph: The form of each sorted-l1 norm. "auto" is the atom `sorted_l1`; "textbook"
                and "network" write the linear program out.
        """
        as_choice(form, f"form for this {self.name} problem", self._forms)
        as_choice(epigraph, "epigraph", FORMS)
        n, p = self.data.shape
        entries = self.X.nnz if sparse.issparse(self.X) else n * p
        require_memory(
            f"The whole program for a {n:,} x {p:,} matrix",
            BYTES_PER_ENTRY * entries,
            'robustslope.solve with method="fast" never builds it.',
        )
        coef = cp.Variable(p, name="coef")
        residual = cp.Variable(n, name="residual")
        fitted = cp.Constant(self.X, "X") @ coef
        if self.data.intercept:
            fitted += cp.Variable(name="intercept")
        norms = []
        if self.rank_weights.size:
            scaled = coef
            if self.data.standardize or self.design is not self.data.design:
                scaled = cp.multiply(cp.Constant(self.units, " * ".join(self._unit_names)), coef)
            scaled = scaled[self.penalised] if self.unpenalised.size else scaled
            norms.append(_norm(scaled, self.rank_weights, "lam", epigraph, "coef"))
        if (weights := self.shift_weights) is not None and form != "huber":
            shift = cp.Variable(n, name="shift")
            fitted += shift
            norms.append(_norm(self._weighted(shift), weights, "mu / sqrt(n)", epigraph, "shift"))
        objective = sum((value for value, _ in norms), self._loss_expression(residual, form))
        constraints = [
            residual + fitted == cp.Constant(self.y, "y"),
            *self.region.constraints(coef),
        ]
        constraints += [each for _, own in norms for each in own]
        return cp.Problem(cp.Minimize(objective), constraints)

    def _weighted(self, rows: cp.Expression, root: bool = False) -> cp.Expression:
        if (w := self.sample_weight) is None:
            return rows
        return cp.multiply(
            cp.Constant(np.sqrt(w), "sqrt(w)") if root else cp.Constant(w, "w"), rows
        )

    @property
    def _unit_names(self) -> list[str]:
        return ["f"] * (self.penalty_factor is not None) + ["scale"] * self.data.standardize

    @property
    def _forms(self) -> tuple[str, ...]:
        if isinstance(self.loss, SquareRoot):
            return ("standard", "sigma")
        equal_mu = self.mu is not None and self.mu[0] == self.mu[-1]
        return ("standard", "huber") if equal_mu else ("standard",)

    def _loss_expression(self, residual: cp.Expression, form: str) -> cp.Expression:
        n = residual.size
        if form == "huber" and self.mu is not None:
            # cvxpy's huber is twice the usual one.
            return cp.sum(self._weighted(cp.huber(residual, np.sqrt(n) * self.mu[0]))) / (2 * n)
        residual = self._weighted(residual, root=True)
        if form == "sigma":
            # The minimum is at sigma = |r| / sqrt(n).
            sigma = cp.Variable(nonneg=True, name="sigma")
            return (cp.quad_over_lin(residual, sigma) / n + sigma) / np.sqrt(8)
        return self.loss.expression(residual)

    @property
    def formula(self) -> str:
        weighted = self.sample_weight is not None
        terms = [self.loss.formula.replace("|r|", "|sqrt(w) * r|" if weighted else "|r|")]
        terms.append(_norm_text("lam", self.lam, " * ".join([*self._unit_names, "coef"])))
        parts = ["y", *["intercept"] * self.data.intercept, "X coef"]
        if self.mu is not None:
            terms.append(_norm_text("mu", self.mu, "w * " * weighted + "shift / sqrt(n)"))
            parts.append("shift")
        return f"{' + '.join(terms)},  r = {' - '.join(parts)}"

    @property
    def latex(self) -> str:
        data, weighted, shifted = self.data, self.sample_weight is not None, self.mu is not None
        unknowns = ["b_0"] * data.intercept + ["b"] + [r"\theta"] * shifted
        parts = ["y", *["b_0"] * data.intercept, "X b", *[r"\sqrt{n} \, \theta"] * shifted]
        residual = rf"\sqrt{{w}} \odot ({' - '.join(parts)})" if weighted else " - ".join(parts)
        scaled = r"f \odot " * (self.penalty_factor is not None) + r"s \odot " * data.standardize
        terms = [self.loss.latex % residual, _norm_latex(r"\lambda", self.lam, scaled + "b")]
        if self.mu is not None:
            terms.append(_norm_latex(r"\mu", self.mu, r"w \odot " * weighted + r"\theta"))
        constraint = DOMAIN_LATEX.get(self.region.name, r"b \in \Theta")
        subject = rf" \quad \text{{subject to}} \quad {constraint}" if constraint else ""
        return rf"\min_{{{', '.join(unknowns)}}} \; {' + '.join(terms)}{subject}"

    def parameters(self) -> list[tuple[str, str]]:
        facts = [("lam", weights_text(self.lam))]
        if self.mu is not None:
            capacity = f"cannot survive more than {self.outlier_capacity:,} gross outliers"
            facts.append(("mu", f"{weights_text(self.mu)} ({capacity})"))
        if self.penalty_factor is not None:
            facts.append(("f", _range_text("penalty_factor", self.penalty_factor)))
        if self.sample_weight is not None:
            facts.append(("w", _range_text("sample_weight over its mean", self.sample_weight)))
        return facts if self.region.is_reals else [*facts, ("domain", self.region.name)]

    @property
    def level_names(self) -> tuple[str, ...]:
        return ("lam",) if self.mu is None else ("lam", "mu")

    def at_level(self, level: float, over: str = "lam") -> Self:
        """The same shape of `lam` or `mu`, with `level` as its largest weight."""
        weights = getattr(self, as_choice(over, "over", self.level_names))
        shape = weights / weights[0] if weights[0] > 0 else np.ones(weights.size)
        change: dict[str, Any] = {over: frozen(as_number(level, "level") * shape)}
        return replace(self, **change)

    def without_columns(self, y: Floats, intercept: bool) -> Self:
        """The problem of the intercept and the shifts alone, for another response."""
        data = Data.on(Design.plain(np.zeros((y.size, 1)), self.sample_weight), y, intercept)
        return replace(self.on_domain("reals", 1), data=data, lam=np.ones(1), penalty_factor=None)

    def on_domain(self, domain: Any, p: int) -> Self:
        """The problem with another domain, of p coefficients."""
        return replace(self, domain=domain, stated_region=as_domain(domain, p))


def _norm(x: cp.Expression, weights: Floats, label: str, epigraph: str, name: str) -> Term:
    if epigraph != "auto":
        return sorted_l1_epigraph(x, weights, epigraph, name)
    return atom.sorted_l1(x, cp.Constant(weights, label)), []


def _norm_text(name: str, weights: Floats, argument: str) -> str:
    return f"{name} |{argument}|_1" if weights[0] == weights[-1] else f"J_{name}({argument})"


def _norm_latex(symbol: str, weights: Floats, argument: str) -> str:
    if weights[0] == weights[-1]:
        return rf"{symbol} \left\| {argument} \right\|_1"
    return rf"\sum_i {symbol}_i \left| {argument} \right|_{{(i)}}"


def _range_text(name: str, values: Floats) -> str:
    zeros = f", {np.count_nonzero(values == 0):,} of them zero" * (not values.all())
    return f"{name}, from {values.min():.6g} to {values.max():.6g}{zeros}"
