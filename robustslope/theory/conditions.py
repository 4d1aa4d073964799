"""The conditions in the paper's proofs, evaluated at given vectors.

u has one entry per column and v one per row. |u|_lam is the sorted-l1 norm,
|u|_Sigma^2 = u' covariance u with the identity by default, and L = log(1 / (1 - confidence)).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustslope.arrays import EPS, Floats, Matrix, length
from robustslope.inputs import as_count, as_matrix, as_number, as_vector, as_weights, log_odds
from robustslope.norms import sorted_l1
from robustslope.simulate.draws import as_part
from robustslope.theory.arguments import any_vector, as_positive, lam_for_rows


@dataclass(frozen=True)
class Inequality:
    """The claim left <= right. It is true in an `if` when the claim is, up to rounding."""

    left: float
    right: float

    def __bool__(self) -> bool:
        return bool(self.left <= self.right + 16 * EPS * abs(self.right))

    def __repr__(self) -> str:
        return f"{self.left:.6g} <= {self.right:.6g}: {'holds' if self else 'fails'}"


@dataclass(frozen=True)
class GoodEvent:
    """The three parts of the paper's event E. It is true in an `if` when all hold.

    Attributes:
        enough_energy: n / 10 <= sum_{j > o} |xi|_(j)^2.
        bounded_energy: sum_{j > o} |xi|_(j)^2 <= 2 n.
        dominated: max_{j >= o} |xi|_(j) / (sqrt(n) mu_j) <= 1 / 20.
    """

    enough_energy: Inequality
    bounded_energy: Inequality
    dominated: Inequality

    def __bool__(self) -> bool:
        return all((self.enough_energy, self.bounded_energy, self.dominated))


def good_event(noise: Any, mu: Any, o: int) -> GoodEvent:
    """The event E for noise of variance 1, whose o largest terms (the paper's o') are set aside."""
    sizes = np.sort(np.abs(any_vector(noise, "noise")))[::-1]
    n = sizes.size
    mu, o = as_weights(mu, "mu", n, "entry of noise"), as_part(as_count(o, "o"), "o", n, "n")
    as_positive(mu[-1], "The last entry of mu")
    energy, ratio = length(sizes[o:]) ** 2, float((sizes / mu)[o - 1 :].max() / np.sqrt(n))
    return GoodEvent(
        Inequality(n / 10, energy), Inequality(energy, 2 * n), Inequality(ratio, 1 / 20)
    )


def cone(u: Any, lam: Any, s: int, *, c0: float = 4.0) -> Inequality:
    """Membership of the cone C(s, c0): |u|_lam <= c0 sqrt(sum_{i <= s} lam_i^2) |u|_2."""
    u = any_vector(u, "u")
    lam, s = as_weights(lam, "lam", u.size, "entry of u"), as_part(s, "s", u.size, "p")
    return Inequality(sorted_l1(u, lam), as_number(c0, "c0") * length(lam[:s]) * length(u))


def augmented_cone(
    u: Any,
    v: Any,
    lam: Any,
    mu: Any,
    s: int,
    o: int,
    *,
    c0: float = 4.0,
    confidence: float = 0.95,
    kappa: float = 1.0,
    covariance: Any = None,
) -> Inequality:
    """Membership of the cone (2.4), where v is on the scale of theta: a shift over sqrt(n).

    |u|_lam + |v|_mu <= c0 (sqrt(sum_{i <= s} lam_i^2 / kappa + L / n) |u|_Sigma
    + sqrt(sum_{i <= o} mu_i^2) |v|_2).
    """
    u, v = any_vector(u, "u"), any_vector(v, "v")
    lam, s = as_weights(lam, "lam", u.size, "entry of u"), as_part(s, "s", u.size, "p")
    mu, o = as_weights(mu, "mu", v.size, "entry of v"), as_part(o, "o", v.size, "n")
    energy = length(lam[:s]) ** 2 / as_positive(kappa, "kappa") + log_odds(confidence) / v.size
    radius = energy**0.5 * _sigma_norm(u, covariance) + length(mu[:o]) * length(v)
    return Inequality(sorted_l1(u, lam) + sorted_l1(v, mu), as_number(c0, "c0") * radius)


def isometry(X: Any, u: Any, lam: Any, *, covariance: Any = None) -> Inequality:
    """Inequality (2.7): |u|_Sigma^2 / 2 - |u|_lam^2 / 4 <= |X u|^2 / n."""
    X, u, lam = _design_terms(X, u, lam)
    floor = _sigma_norm(u, covariance) ** 2 / 2 - sorted_l1(u, lam) ** 2 / 4
    return Inequality(floor, length(X @ u) ** 2 / X.shape[0])


def fixed_incoherence(
    X: Any,
    u: Any,
    v: Any,
    lam: Any,
    *,
    confidence: float = 0.95,
    constant: float = 1.0,
    covariance: Any = None,
) -> Inequality:
    """Inequality (2.9), claimed for a v that does not depend on X. `constant` is C'.

    |v'X u| / sqrt(n) <= |u|_lam |v|_2 / 10 + C' sqrt((L + 1) / n) |u|_Sigma |v|_2.
    """
    X, u, lam = _design_terms(X, u, lam)
    n = X.shape[0]
    v = as_vector(v, "v", n, "row of X")
    deviation = as_number(constant, "constant") * ((log_odds(confidence) + 1) / n) ** 0.5
    bound = (sorted_l1(u, lam) / 10 + deviation * _sigma_norm(u, covariance)) * length(v)
    return Inequality(abs(float(v @ (X @ u))) / n**0.5, bound)


def incoherence(
    X: Any,
    u: Any,
    v: Any,
    lam: Any,
    *,
    confidence: float = 0.95,
    constant: float = 1.0,
    covariance: Any = None,
) -> Inequality:
    """Inequality (2.8), claimed for every v: (2.9) with |v|_lam |u|_Sigma / 10 added on the right.

    The weights of v are C sqrt(log(e n / i) / n), with the C of `lam`.
    """
    fixed = fixed_incoherence(
        X, u, v, lam, confidence=confidence, constant=constant, covariance=covariance
    )
    X, u, lam = _design_terms(X, u, lam)
    v = as_vector(v, "v", X.shape[0], "row of X")
    extra = sorted_l1(v, lam_for_rows(lam, v.size)) * _sigma_norm(u, covariance) / 10
    return Inequality(fixed.left, fixed.right + extra)


def _design_terms(X: Any, u: Any, lam: Any) -> tuple[Matrix, Floats, Floats]:
    X = as_matrix(X)
    p = X.shape[1]
    return X, as_vector(u, "u", p, "column of X"), as_weights(lam, "lam", p, "column of X")


def _sigma_norm(u: Floats, covariance: Any) -> float:
    if covariance is None:
        return length(u)
    covariance = as_matrix(covariance, "covariance")
    if covariance.shape != (u.size, u.size):
        raise ValueError(f"covariance has shape {covariance.shape}; pass {u.size} x {u.size}.")
    square = float(u @ (covariance @ u))
    if square < -u.size * EPS * abs(covariance).max() * (u @ u):
        raise ValueError("u' covariance u is negative; pass a positive semi-definite matrix.")
    return max(square, 0.0) ** 0.5
