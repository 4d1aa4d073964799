"""The random parts of a linear model: design, coefficients and noise."""

from typing import Any, TypeAlias

import numpy as np

from robustslope.arrays import Floats
from robustslope.errors import require_memory
from robustslope.inputs import as_choice, as_count, as_flag, as_floats, as_number, as_vector

Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence

DESIGNS = ("gaussian", "rademacher")
NOISES = ("gaussian", "rademacher", "student", "pareto")


def design(
    n: int,
    p: int,
    kind: str = "gaussian",
    *,
    correlation: float = 0.0,
    normalize: bool = False,
    seed: Seed,
) -> Floats:
    """An n x p matrix of independent rows with covariance Sigma_jk = correlation^|j - k|.

    Args:
        n: The number of rows.
        p: The number of columns.
        kind: "gaussian" or "rademacher": the law of the entries before they are correlated.
        correlation: That of neighbouring columns, strictly between -1 and 1.
        normalize: Scale each column so that diag(X'X / n) = 1 exactly.
        seed: An integer or a NumPy generator.
    """
    n, p, kind = as_count(n, "n"), as_count(p, "p"), as_choice(kind, "design", DESIGNS)
    correlation = as_number(correlation, "correlation", minimum=-1)
    if abs(correlation) >= 1:
        raise ValueError(f"correlation is {correlation:g}; pass a number between -1 and 1.")
    require_memory(f"A {n:,} x {p:,} design", 8.0 * n * p, "Pass a smaller n or p.")
    rng = generator(seed)
    X = rng.standard_normal((n, p)) if kind == "gaussian" else signs(rng, (n, p))
    if correlation:
        for j in range(1, p):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return unit_columns(X) if as_flag(normalize, "normalize") else X


def noise(n: int, kind: str = "gaussian", *, tau: float = np.inf, seed: Seed) -> Floats:
    """Independent, symmetric noise of variance 1.

    Args:
        n: The number of draws.
        kind: "gaussian", "rademacher", "student" (tau degrees of freedom) or "pareto"
            (P(|xi| > t) = (t0 / t)^tau for t >= t0 = sqrt(1 - 2 / tau)).
        tau: The tail index of the last two, above 2: moments of every lower order exist.
        seed: An integer or a NumPy generator.
    """
    n, kind, rng = as_count(n, "n"), as_choice(kind, "noise", NOISES), generator(seed)
    tau = as_number(tau, "tau", infinite=True)
    if kind in ("gaussian", "rademacher"):
        if tau != np.inf:
            raise ValueError(f"{kind} noise has no tail index tau; choose 'student' or 'pareto'.")
        return rng.standard_normal(n) if kind == "gaussian" else signs(rng, n)
    if not 2 < tau < np.inf:
        raise ValueError(f"tau is {tau:g}; {kind} noise of variance 1 needs a finite tau above 2.")
    draws = (
        rng.standard_t(tau, n) if kind == "student" else signs(rng, n) * (1 + rng.pareto(tau, n))
    )
    return draws * np.sqrt(1 - 2 / tau)


def sparse_coef(p: int, s: int, size: Any = 1.0, *, signed: bool = True, seed: Seed) -> Floats:
    """A vector with s non-zero entries at random places.

    `size` is their magnitude: one number, or s of them. Unless `signed`, they are all positive.
    """
    p, rng = as_count(p, "p"), generator(seed)
    s = as_part(s, "s", p, "p")
    sizes = as_floats(size, "size")
    if sizes.ndim or s:
        sizes = as_vector(sizes if sizes.ndim else np.full(s, sizes), "size", s, "coefficient")
    if not (sizes > 0).all():
        raise ValueError("size has an entry that is not positive; pass magnitudes above 0.")
    # Drawing p of each leaves later draws the same for every s.
    places, directions = rng.permutation(p)[:s], signs(rng, p)[:s]
    coef = np.zeros(p)
    coef[places] = sizes * directions if as_flag(signed, "signed") else sizes
    return coef


def generator(seed: Seed) -> np.random.Generator:
    """The generator of a seed. A generator is returned as it is, and advances."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"seed is {seed!r}; pass a non-negative integer or a NumPy generator."
        ) from error


def as_part(value: Any, name: str, whole: int, whole_name: str) -> int:
    """A whole number from 0 to `whole`."""
    number = as_number(value, name)
    if not number.is_integer() or number > whole:
        raise ValueError(
            f"{name} is {number:g}; pass a whole number from 0 to {whole_name} = {whole}."
        )
    return int(number)


def signs(rng: np.random.Generator, shape: int | tuple[int, int]) -> Floats:
    return rng.choice([-1.0, 1.0], shape)


def unit_columns(X: Floats) -> Floats:
    return X / np.sqrt(np.mean(X**2, axis=0))
