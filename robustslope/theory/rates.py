"""The paper's bounds on |estimate - truth|_Sigma^2 / sigma^2, with their constants set to 1.

n is the number of rows, p of columns, s of non-zero coefficients and o of outliers. The noise
has `tau` moments, `kappa` is the restricted eigenvalue kappa(s), and L = log(1 / (1 - confidence)).
"""

from typing import Any

import numpy as np

from robustslope.inputs import as_count, as_tau, log_odds
from robustslope.simulate.draws import as_part
from robustslope.theory.arguments import any_weights, as_positive, lam_for_rows


def sparse_rate(n: int, p: int, s: int) -> float:
    """s log(e p / s) / n, the minimax rate without outliers."""
    n, p = as_count(n, "n"), as_count(p, "p")
    s = as_part(s, "s", p, "p")
    return s * (1 + float(np.log(p / s))) / n if s else 0.0


def fixed_rate(
    n: int,
    p: int,
    s: int,
    o: int,
    *,
    tau: float = np.inf,
    confidence: float = 0.95,
    kappa: float = 1.0,
) -> float:
    """Theorem 2.1, for equal shift weights.

    It is s log(e p / s) / (kappa n) + (o / n)^(2 - 2 / tau) log(n / o) (1 + (o / L)^(2 / tau))
    + L / n.
    """
    tau, odds, (share, log) = as_tau(tau), log_odds(confidence), _share_and_log(n, o)
    outliers = share ** (2 - 2 / tau) * log * (1 + (o / odds) ** (2 / tau))
    return sparse_rate(n, p, s) / as_positive(kappa, "kappa") + outliers + odds / n


def sorted_rate(
    n: int,
    p: int,
    s: int,
    o: int,
    *,
    tau: float = np.inf,
    confidence: float = 0.95,
    kappa: float = 1.0,
) -> float:
    """Theorem 2.2, for sorted shift weights and tau > 2.

    It is s log(e p / s) / (kappa n) + (o / n)^(2 - 4 / tau) + (L / n)^(2 - 4 / tau) + L / n.
    For tau = infinity, (o log(n / o) / n)^2 replaces the two middle terms.
    """
    tau, odds, (share, log) = as_tau(tau), log_odds(confidence), _share_and_log(n, o)
    if tau == 2:
        raise ValueError("tau is 2, but Theorem 2.2 needs more; fixed_rate covers tau = 2.")
    power = 2 - 4 / tau
    outliers = (share * log) ** 2 if tau == np.inf else share**power + (odds / n) ** power
    return sparse_rate(n, p, s) / as_positive(kappa, "kappa") + outliers + odds / n


def general_rate(
    lam: Any, mu: Any, s: int, o: int, *, confidence: float = 0.95, kappa: float = 1.0
) -> float:
    """Theorem 2.5, for any p weights `lam` and n weights `mu`.

    It is sum_{i <= s} lam_i^2 / kappa + max_{j >= o} (lam_j / mu_j)^2 (sum_{j <= o} mu_j^2)^2
    + L / n. Here o is the paper's o', at least 1: the outliers and the largest noise terms. In
    the maximum, lam_j is C sqrt(log(e n / j) / n) with the C of `lam`. The theorem assumes
    lam_j <= mu_j.
    """
    lam, mu = any_weights(lam, "lam"), any_weights(mu, "mu")
    n, s = mu.size, as_part(s, "s", lam.size, "p")
    o = as_part(as_count(o, "o"), "o", n, "n")
    as_positive(mu[-1], "The last entry of mu")
    ratio = (lam_for_rows(lam, n) / mu)[o - 1 :].max()
    sparse = lam[:s] @ lam[:s] / as_positive(kappa, "kappa")
    return float(sparse + (ratio * (mu[:o] @ mu[:o])) ** 2 + log_odds(confidence) / n)


def lower_rate(n: int, o: int, *, tau: float = np.inf) -> float:
    """Theorem 2.3: (o / n)^(2 - 2 / tau), or (o / n)^2 log(n / o) for tau = infinity.

    No estimator does better on every noise law. `sparse_rate` is a second such bound.
    """
    tau, (share, log) = as_tau(tau), _share_and_log(n, o)
    return share**2 * log if tau == np.inf else share ** (2 - 2 / tau)


def _share_and_log(n: int, o: int) -> tuple[float, float]:
    """o / n and log(n / o). The logarithm only ever multiplies a power of o, so it is 0 at 0."""
    n = as_count(n, "n")
    o = as_part(o, "o", n - 1, "n - 1")
    return o / n, float(np.log(n / o)) if o else 0.0
