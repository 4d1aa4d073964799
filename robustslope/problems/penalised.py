"""The penalised family: a loss, a sorted-l1 norm of the coefficients, and one of the shifts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, frozen, length
from robustslope.display import weights_text
from robustslope.epigraphs import FORMS, sorted_l1_epigraph
from robustslope.errors import require_memory
from robustslope.inputs import as_choice, as_number
from robustslope.kernels import sorted_l1
from robustslope.problems.losses import Loss, Squared, SquareRoot
from robustslope.problems.problem import Problem

BYTES_PER_ENTRY = 250  # of X, in cvxpy and the solver together


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedProblem(Problem):
    """Minimise loss(y - intercept - X coef - shift) + J_lam(scale * coef) + J_mu(shift / sqrt(n)).

    Attributes:
        loss: The squared or the square-root loss.
        lam: One weight per column, largest first.
        mu: One weight per row, largest first, or None where there are no shifts.
    """

    loss: Loss
    lam: Floats
    mu: Floats | None = None

    @property
    def shift_weights(self) -> Floats | None:
        """mu / sqrt(n): the weights of shifts that are in the units of y."""
        return None if self.mu is None else self.mu / np.sqrt(self.mu.size)

    @property
    def outlier_capacity(self) -> int:
        """The most gross outliers that the weights can survive; `lam` brings failure earlier.

        Under the square-root loss, o outliers need mu_1^2 + ... + mu_o^2 < 1/2. No estimator
        survives half of the rows.
        """
        if self.mu is None:
            return 0
        minority = (self.mu.size - 1) // 2
        if isinstance(self.loss, Squared):
            return minority
        return min(int(np.searchsorted(np.cumsum(self.mu**2), 0.5)), minority)

    def objective(self, coef: Any, intercept: float = 0.0, shift: Any = None) -> float:
        """The formula at any point, in plain NumPy and in the user's units."""
        coef = self.data.per_column(coef, "coef")
        intercept = as_number(intercept, "intercept", minimum=-np.inf)
        shift = np.zeros(self.y.size) if shift is None else self.data.per_row(shift, "shift")
        if self.mu is None and shift.any():
            raise ValueError(f"{self.name} has no shifts; leave shift out.")
        if not self.data.intercept and intercept != 0:
            raise ValueError("The problem has no intercept; build it with intercept=True.")
        residual = self.y - shift - intercept - self.X @ coef
        return self.loss.value(length(residual)) + self.penalty(coef, shift)

    def penalty(self, coef: Floats, shift: Floats) -> float:
        """J_lam(scale * coef) + J_mu(shift / sqrt(n))."""
        weights = self.shift_weights
        value = sorted_l1(self.data.scale * coef, self.lam)
        return value if weights is None else value + sorted_l1(shift, weights)

    def to_cvxpy(self, form: str = "standard", epigraph: str = "auto") -> cp.Problem:
        """The whole program. `var_dict` has "coef", "residual", and any "intercept" and "shift".

        Args:
            form: "standard" is the formula as printed. "huber" minimises the shifts out of
                `huber_lasso` with equal mu, which leaves the Huber loss. "sigma" writes the
                square-root loss with the noise level as a variable "sigma".
            epigraph: The form of each sorted-l1 norm: "auto", "textbook" or "network".
        """
        as_choice(form, f"form for this {self.name} problem", self._forms)
        as_choice(epigraph, "epigraph", FORMS)
        n, p = self.data.shape
        entries = self.X.nnz if sparse.issparse(self.X) else n * p
        require_memory(
            f"The whole program for a {n:,} x {p:,} matrix",
            BYTES_PER_ENTRY * entries,
            "robustslope.solve with whole=False never builds it.",
        )
        coef = cp.Variable(p, name="coef")
        residual = cp.Variable(n, name="residual")
        fitted = self.X @ coef
        if self.data.intercept:
            fitted += cp.Variable(name="intercept")
        scaled = cp.multiply(self.data.scale, coef) if self.data.standardize else coef
        penalty, constraints = sorted_l1_epigraph(scaled, self.lam, epigraph, "coef")
        if self.mu is not None and form != "huber":
            shift = cp.Variable(n, name="shift")
            cost, shift_constraints = sorted_l1_epigraph(
                shift, self.shift_weights, epigraph, "shift"
            )
            fitted += shift
            penalty += cost
            constraints += shift_constraints
        objective = cp.Minimize(self._loss_expression(residual, form) + penalty)
        return cp.Problem(objective, [residual + fitted == self.y, *constraints])

    @property
    def _forms(self) -> tuple[str, ...]:
        if isinstance(self.loss, SquareRoot):
            return ("standard", "sigma")
        equal_mu = self.mu is not None and self.mu[0] == self.mu[-1]
        return ("standard", "huber") if equal_mu else ("standard",)

    def _loss_expression(self, residual: cp.Variable, form: str) -> cp.Expression:
        n = residual.size
        if form == "huber" and self.mu is not None:
            # cvxpy's huber is twice the usual one.
            return cp.sum(cp.huber(residual, np.sqrt(n) * self.mu[0])) / (2 * n)
        if form == "sigma":
            # The minimum is at sigma = |r| / sqrt(n).
            sigma = cp.Variable(nonneg=True, name="sigma")
            return (cp.quad_over_lin(residual, sigma) / n + sigma) / np.sqrt(8)
        return self.loss.expression(residual)

    @property
    def formula(self) -> str:
        terms = [self.loss.formula]
        terms.append(
            _norm_text("lam", self.lam, "scale * coef" if self.data.standardize else "coef")
        )
        parts = ["y", *["intercept"] * self.data.intercept, "X coef"]
        if self.mu is not None:
            terms.append(_norm_text("mu", self.mu, "shift / sqrt(n)"))
            parts.append("shift")
        return f"{' + '.join(terms)},  r = {' - '.join(parts)}"

    def parameters(self) -> list[tuple[str, str]]:
        facts = [("lam", weights_text(self.lam))]
        if self.mu is not None:
            capacity = f"cannot survive more than {self.outlier_capacity:,} gross outliers"
            facts.append(("mu", f"{weights_text(self.mu)} ({capacity})"))
        return facts

    @property
    def level_names(self) -> tuple[str, ...]:
        return ("lam",)

    def at_level(self, level: float, over: str = "lam") -> Self:
        """The same shape of `lam`, with `level` as its largest weight."""
        as_choice(over, "over", self.level_names)
        shape = self.lam / self.lam[0] if self.lam[0] > 0 else np.ones(self.lam.size)
        return replace(self, lam=frozen(as_number(level, "level") * shape))


def _norm_text(name: str, weights: Floats, argument: str) -> str:
    return f"{name} |{argument}|_1" if weights[0] == weights[-1] else f"J_{name}({argument})"
