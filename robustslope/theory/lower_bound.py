"""The two models behind the paper's Theorem 2.3, which give the same data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import frozen
from robustslope.inputs import as_count, as_matrix
from robustslope.simulate import Sample
from robustslope.simulate.draws import Seed, generator, signs
from robustslope.theory.rates import lower_rate


@dataclass(frozen=True)
class TwoModels:
    """Two truths with one response. Every estimate is at least `separation` / 4 from one of them.

    Attributes:
        contaminated: One non-zero coefficient, Rademacher noise and o outliers on average.
        clean: No coefficient and no outlier, but heavier noise.
        separation: |X (difference of the coefficients)|^2 / n, which equals `lower_rate`.
    """

    contaminated: Sample
    clean: Sample
    separation: float


def indistinguishable(X: Any, o: int, *, tau: float = np.inf, seed: Seed) -> TwoModels:
    """Draw the construction of the paper's Section B.1, at sigma = 1.

    Let v be the first column of X with all entries +-1, and a = (n / o)^(1 / tau), or
    sqrt(log(n / o)) for tau = infinity. The contaminated model gives v the coefficient a o / n,
    and shifts each row by -a v_i with probability o / n. The shifts cancel the signal on average,
    so the clean model can call all of y noise. That noise has one law for all rows only if v is
    constant: otherwise its skew follows the sign of v_i.
    """
    X, rng = as_matrix(X), generator(seed)
    X = frozen(X.toarray()) if sparse.issparse(X) else X
    n, p = X.shape
    columns = np.flatnonzero((np.abs(X) == 1).all(axis=0))
    if not columns.size:
        raise ValueError("X has no column of +-1 entries; add a column of ones.")
    separation, share = lower_rate(n, as_count(o, "o"), tau=tau), o / n
    height = np.sqrt(separation) / share
    coef = np.zeros(p)
    coef[columns[0]] = height * share
    shift = np.where(rng.random(n) < share, -height * X[:, columns[0]], 0.0)
    contaminated = Sample(X, frozen(coef), frozen(signs(rng, n)), frozen(shift), 1.0)
    sigma = float(np.sqrt(1 + height**2 * share * (1 - share)))
    clean = Sample(X, frozen(np.zeros(p)), contaminated.y, frozen(np.zeros(n)), sigma)
    return TwoModels(contaminated, clean, separation)
