"""The explicit bounds of the slides' Theorems 1-5.

A bound needs either `alpha`, for columns with diag(X'X / n) = 1 and coherence small enough (see
`largest_alpha`), or a restricted eigenvalue known in another way: `kappa` for s entries and
`kappa_2s` for 2 s. A bound whose assumption is not given is infinite.
"""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from robustslope.arrays import length
from robustslope.inputs import as_count, as_matrix, as_number, as_vector
from robustslope.problems.thresholds import noisy_threshold, pure_threshold
from robustslope.theory.arguments import any_vector


@dataclass(frozen=True)
class Errors:
    """Sizes of d = estimate - truth, or bounds on them. `errors <= bounds` compares all four.

    Attributes:
        prediction: |X d|^2 / n.
        l1: |d|_1.
        l2: |d|_2.
        sup: |d|_inf.
    """

    prediction: float
    l1: float
    l2: float
    sup: float

    def __le__(self, bounds: "Errors") -> bool:
        return all(np.less_equal(astuple(self), astuple(bounds)))

    def lr(self, r: float) -> float:
        """The bound on |d|_r, for r >= 1, that Hoelder's inequality draws from the others."""
        r = as_number(r, "r", minimum=1, infinite=True)
        if r <= 2:
            through_l2 = self.l1 ** (2 / r - 1) * self.l2 ** (2 - 2 / r)
        else:
            through_l2 = self.l2 ** (2 / r) * self.sup ** (1 - 2 / r)
        return min(self.l1, through_l2, self.l1 ** (1 / r) * self.sup ** (1 - 1 / r))


def errors(X: Any, coef: Any, truth: Any) -> Errors:
    """The errors that the theorems bound. X is the true design."""
    X = as_matrix(X)
    n, p = X.shape
    d = as_vector(coef, "coef", p, "column of X") - as_vector(truth, "truth", p, "column of X")
    sizes = np.abs(d)
    return Errors(length(X @ d) ** 2 / n, float(sizes.sum()), length(d), float(sizes.max()))


def pure_bounds(
    s: int,
    delta: float,
    norm: float,
    *,
    alpha: float | None = None,
    kappa: float = 0.0,
    kappa_2s: float = 0.0,
) -> Errors:
    """Theorem 1, for `pure_mu_selector`. `norm` is the l1 norm of the estimate or of the truth.

    With e = delta norm: prediction <= 4 e^2, l1 <= 4 sqrt(s) e / kappa, l2 <= 4 e / kappa_2s and
    sup <= 2 (1 + 2 / (3 sqrt(s alpha (alpha - 1)))) e.
    """
    s, size = as_count(s, "s"), as_number(delta, "delta") * as_number(norm, "norm")
    kappa, kappa_2s = _eigenvalues(alpha, kappa, kappa_2s)
    sup = np.inf if alpha is None else _pure_sup(size, s, alpha, 3)
    return Errors(4 * size**2, _over(4 * s**0.5 * size, kappa), _over(4 * size, kappa_2s), sup)


def noisy_bounds(
    s: int,
    delta: float,
    eps: float,
    norm: float,
    *,
    alpha: float | None = None,
    kappa: float = 0.0,
    kappa_2s: float = 0.0,
) -> Errors:
    """Theorem 3, for `mu_selector` on unit columns. `norm` is the l1 norm of the truth.

    With nu = 2 (2 + delta) delta norm + 2 eps: prediction <= 4 nu^2 s / kappa^2,
    l1 <= 4 nu s / kappa^2, l2 <= 4 nu sqrt(s) / kappa_2s^2 and
    sup <= (3 alpha + 1) nu / (3 (alpha - 1)).
    """
    s, delta, norm = as_count(s, "s"), as_number(delta, "delta"), as_number(norm, "norm")
    nu = 2 * (2 + delta) * delta * norm + 2 * as_number(eps, "eps")
    kappa, kappa_2s = _eigenvalues(alpha, kappa, kappa_2s)
    return Errors(
        prediction=_over(4 * nu**2 * s, kappa**2),
        l1=_over(4 * nu * s, kappa**2),
        l2=_over(4 * nu * s**0.5, kappa_2s**2),
        sup=np.inf if alpha is None else noisy_threshold(delta, eps, norm, alpha),
    )


def approximate_bounds(
    truth: Any, s: int, delta: float, norm: float, *, alpha: float | None = None, kappa: float = 0.0
) -> Errors:
    """Theorem 5, for `pure_mu_selector` and a truth that need not be sparse.

    Here `alpha` and `kappa` are those of `cone=2`, and `norm` is the l1 norm of the estimate. With
    e = delta norm, and t the l1 norm of the truth without its s largest entries:
    prediction <= 4 e^2, l1 <= 4 sqrt(s) e / kappa + 6 t and
    sup <= 2 (1 + 2 / (5 sqrt(s alpha (alpha - 1)))) e + 6 t / (5 alpha s).
    """
    s, size = as_count(s, "s"), as_number(delta, "delta") * as_number(norm, "norm")
    tail = float(np.sort(np.abs(any_vector(truth, "truth")))[:-s].sum())
    exact = pure_bounds(s, delta, norm, alpha=alpha, kappa=kappa)
    sup = np.inf if alpha is None else _pure_sup(size, s, alpha, 5) + 6 * tail / (5 * alpha * s)
    return Errors(exact.prediction, exact.l1 + 6 * tail, np.inf, sup)


def pure_signal(delta: float, radius: float, alpha: float) -> float:
    """Theorem 2, corrected: thresholding finds all signs if the true coefficients exceed this.

    It is twice `pure_threshold` at `radius`, a bound on the l1 norm of the truth. The slides
    print it without the factor 2, which is too little.
    """
    return 2 * pure_threshold(delta, radius, alpha)


def noisy_signal(delta: float, eps: float, radius: float, alpha: float) -> float:
    """Theorem 4, corrected in the same way as `pure_signal`: twice `noisy_threshold`."""
    return 2 * noisy_threshold(delta, eps, radius, alpha)


def _eigenvalues(alpha: float | None, kappa: float, kappa_2s: float) -> tuple[float, float]:
    """The best kappa for s and for 2 s entries. Doubling s halves alpha."""
    kappa, kappa_2s = as_number(kappa, "kappa"), as_number(kappa_2s, "kappa_2s")
    if alpha is not None:
        kappa = max(kappa, (1 - 1 / as_number(alpha, "alpha", minimum=1)) ** 0.5)
        kappa_2s = max(kappa_2s, max(0.0, 1 - 2 / alpha) ** 0.5)
    return max(kappa, kappa_2s), kappa_2s


def _pure_sup(size: float, s: int, alpha: float, divisor: int) -> float:
    """Theorem 2's threshold is the case s = 1, divisor = 3. Only its excess over 2 e changes."""
    excess = pure_threshold(1, size, alpha) - 2 * size
    return 2 * size + 3 * excess / (divisor * s**0.5)


def _over(numerator: float, eigenvalue: float) -> float:
    return numerator / eigenvalue if eigenvalue else np.inf
