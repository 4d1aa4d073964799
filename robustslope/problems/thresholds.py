"""The thresholds with which Rosenbaum and Tsybakov recover signs.

Both theorems assume columns of unit root mean square whose correlations are below
1 / (3 alpha s), for s non-zero coefficients and some alpha > 1.
"""

from typing import Any

from robustslope.inputs import as_number


def pure_threshold(delta: float, norm: float, alpha: float) -> float:
    """The threshold of Theorem 2: 2 (1 + 2 / (3 sqrt(alpha (alpha - 1)))) delta norm.

    `norm` is the l1 norm of the pure selector's solution, or a bound on it.
    """
    alpha = as_alpha(alpha)
    constant = 2 * (1 + 2 / (3 * (alpha * (alpha - 1)) ** 0.5))
    return constant * as_number(delta, "delta") * as_number(norm, "norm")


def noisy_threshold(delta: float, eps: float, radius: float, alpha: float) -> float:
    """The threshold of Theorem 4.

    It is (3 alpha + 1) / (3 (alpha - 1)) (2 eps + 2 (2 + delta) delta radius), where `radius`
    bounds the l1 norm of the true coefficients.
    """
    alpha, delta = as_alpha(alpha), as_number(delta, "delta")
    noise = 2 * as_number(eps, "eps") + 2 * (2 + delta) * delta * as_number(radius, "radius")
    return (3 * alpha + 1) / (3 * (alpha - 1)) * noise


def as_alpha(value: Any) -> float:
    """The theorems' alpha, a number above 1."""
    alpha = as_number(value, "alpha", minimum=1)
    if alpha == 1:
        raise ValueError("alpha is 1; pass a number above 1.")
    return alpha
