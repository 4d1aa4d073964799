"""The paper's model (2.1), with its truth kept beside it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import matmul_toeplitz, toeplitz

from robustslope.arrays import Floats, Indices, frozen
from robustslope.display import Summarised, Summary, coefficient_table
from robustslope.inputs import as_number, as_vector
from robustslope.simulate import draws


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Summarised):
    """y = X coef + shift + noise.

    Attributes:
        X: The design.
        coef: The true coefficients.
        noise: In the units of y: the paper's sigma xi.
        shift: The outliers in the units of y: the paper's sqrt(n) theta.
        sigma: The standard deviation of the noise.
        correlation: That of neighbouring columns in the population.
    """

    X: Floats
    coef: Floats
    noise: Floats
    shift: Floats
    sigma: float
    correlation: float = 0.0

    @cached_property
    def y(self) -> Floats:
        """The response."""
        return frozen(self.X @ self.coef + self.shift + self.noise)

    @property
    def support(self) -> Indices:
        """The positions of the non-zero coefficients."""
        return np.flatnonzero(self.coef)

    @property
    def outliers(self) -> Indices:
        """The positions of the shifted rows."""
        return np.flatnonzero(self.shift)

    @property
    def covariance(self) -> Floats:
        """The p x p covariance Sigma of a row."""
        return toeplitz(self._covariances)

    def error(self, coef: Any) -> float:
        """The paper's loss |coef - truth|_Sigma^2."""
        difference = as_vector(coef, "coef", self.coef.size, "column of X") - self.coef
        if not self.correlation:
            return float(difference @ difference)
        return float(difference @ matmul_toeplitz(self._covariances, difference))

    @property
    def _covariances(self) -> Floats:
        return np.power(self.correlation, np.arange(self.coef.size, dtype=float))

    def summary(self) -> Summary:
        n, p = self.X.shape
        facts = [
            ("design", f"{n:,} x {p:,}"),
            ("sigma", f"{self.sigma:.6g}"),
            ("outliers", f"{self.outliers.size:,} rows"),
        ]
        return Summary("simulated sample", facts, coefficient_table(self.coef, None))


def regression(
    n: int,
    p: int,
    s: int,
    *,
    size: Any = 1.0,
    signed: bool = True,
    design: str = "gaussian",
    correlation: float = 0.0,
    normalize: bool = False,
    noise: str = "gaussian",
    tau: float = np.inf,
    sigma: float = 1.0,
    seed: draws.Seed,
) -> Sample:
    """A sparse linear model without outliers; `contaminate` adds them.

    The arguments are those of `design`, `sparse_coef` and `noise`, with the noise multiplied by
    `sigma`. One seed gives the same design and standardised noise for every s, size and sigma.
    """
    rng, sigma = draws.generator(seed), as_number(sigma, "sigma")
    X = draws.design(n, p, design, correlation=correlation, normalize=normalize, seed=rng)
    coef = draws.sparse_coef(p, s, size, signed=signed, seed=rng)
    errors = sigma * draws.noise(n, noise, tau=tau, seed=rng)
    shift = frozen(np.zeros(errors.size))
    return Sample(frozen(X), frozen(coef), frozen(errors), shift, sigma, float(correlation))


def require_sample(sample: Any) -> None:
    if not isinstance(sample, Sample):
        raise ValueError(
            f"sample is a {type(sample).__name__}; pass what robustslope.simulate.regression "
            "returns."
        )
