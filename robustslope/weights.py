"""Weight sequences for the sorted-l1 norm. Each presupposes columns of unit scale."""

import numpy as np
from scipy.special import ndtri

from robustslope.arrays import Floats
from robustslope.inputs import as_count, as_number, as_probability, as_tau, log_odds

SHIFT_ENERGY = 0.7  # the default sum of mu_i^2; at 1/2 or less every row would be shifted


def default_constant(p: int) -> float:
    """The default C of `coefficient_weights`. More columns need more to keep noise out."""
    return min(0.47 + 0.04 * float(np.log(as_count(p, "p"))), 1.0)


def coefficient_weights(n: int, p: int, constant: float | None = None) -> Floats:
    """The paper's lam_i = C sqrt(log(e p / i) / n), for i = 1..p."""
    n, p = as_count(n, "n"), as_count(p, "p")
    constant = default_constant(p) if constant is None else as_number(constant, "constant")
    return constant * np.sqrt((1 + np.log(p / np.arange(1, p + 1))) / n)


def sorted_shift_weights(n: int, tau: float = np.inf, constant: float | None = None) -> Floats:
    """The paper's mu_i = C (n / i)^(1 / tau) / sqrt(n), or C sqrt(log(e n / i) / n) at infinity.

    Args:
        n: The number of rows.
        tau: How many moments the noise has: at least 2, and infinity for sub-Gaussian noise.
        constant: C. By default, that which makes the squares sum to `SHIFT_ENERGY`.
    """
    n, tau = as_count(n, "n"), as_tau(tau)
    if tau == np.inf:
        shape = coefficient_weights(n, n, 1.0)
    else:
        shape = (n / np.arange(1, n + 1)) ** (1 / tau) / np.sqrt(n)
    if constant is None:
        return shape * np.sqrt(SHIFT_ENERGY / (shape @ shape))
    return shape * as_number(constant, "constant")


def fixed_shift_weights(
    n: int, tau: float, confidence: float, constant: float | None = None
) -> Floats:
    """The paper's equal weights mu_i = C (n / log(1 / delta))^(1 / tau) / sqrt(n).

    Args:
        n: The number of rows.
        tau: As for `sorted_shift_weights`.
        confidence: 1 - delta, the probability with which the paper's bound is to hold.
        constant: C. By default, the square root of `SHIFT_ENERGY`.
    """
    n, tau = as_count(n, "n"), as_tau(tau)
    odds = log_odds(confidence)
    constant = SHIFT_ENERGY**0.5 if constant is None else as_number(constant, "constant")
    return np.full(n, constant * (n / odds) ** (1 / tau) / np.sqrt(n))


def benjamini_hochberg(p: int, q: float = 0.1) -> Floats:
    """The normal quantiles Phi^-1(1 - q i / (2p)). For `slope`, multiply by sigma / sqrt(n)."""
    p, q = as_count(p, "p"), as_probability(q, "q")
    return -ndtri(q * np.arange(1, p + 1) / (2 * p))
