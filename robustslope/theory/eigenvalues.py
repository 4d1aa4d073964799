"""The slides' Assumption C, and the restricted eigenvalue that follows from it."""

from typing import Any

import numpy as np
from scipy import sparse

from robustslope.inputs import as_count, as_matrix, as_number

BLOCK_ENTRIES = 4_000_000  # of X'X at a time


def coherence(X: Any) -> float:
    """rho, the largest |cosine| between two columns.

    If diag(X'X / n) = 1, as Assumption C requires, it is the largest entry off that diagonal.
    """
    X = as_matrix(X)
    p, lengths = X.shape[1], np.sqrt((X * X).sum(axis=0))
    if not lengths.all():
        raise ValueError(f"Column {lengths.argmin()} of X is zero, so it has no angle; drop it.")
    rho, step = 0.0, max(1, BLOCK_ENTRIES // max(X.shape))
    for start in range(0, p, step):
        block = slice(start, start + step)
        products = X[:, block].T @ X[:, start:]
        products = products.toarray() if sparse.issparse(products) else products
        cosines = np.abs(products) / lengths[block, None] / lengths[start:]
        rho = max(rho, float(np.triu(cosines, 1).max()))
    return min(rho, 1.0)


def largest_alpha(rho: float, s: int, *, cone: float = 1.0) -> float:
    """1 / ((1 + 2 cone) s rho). The slides' theorems hold for every alpha between 1 and this.

    `cone` is 1 for Theorems 1-4, which ask for rho < 1 / (3 alpha s), and 2 for Theorem 5.
    """
    load = (1 + 2 * as_number(cone, "cone")) * as_count(s, "s") * as_number(rho, "rho")
    return 1 / load if load else np.inf


def restricted_eigenvalue(rho: float, s: int, *, cone: float = 1.0) -> float:
    """kappa = sqrt(1 - 1 / `largest_alpha`), or 0 where coherence proves nothing.

    With unit columns, |X d|^2 / n >= kappa^2 |d_J|_2^2 whenever J has at most s members and
    |d outside J|_1 <= cone |d_J|_1. This is the slides' kappa. The paper's kappa(s), which the
    rates take, bounds squared norms, so this stands for its square root.
    """
    return max(0.0, 1 - 1 / largest_alpha(rho, s, cone=cone)) ** 0.5
