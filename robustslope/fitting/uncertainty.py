"""The levels eps and delta, and the matrix Z, from what is known about the errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Mask, frozen
from robustslope.display import Summarised, Summary
from robustslope.fitting.labels import labelled_like, same_labels
from robustslope.inputs import (
    Labels,
    as_count,
    as_flag,
    as_matrix,
    as_number,
    as_probability,
    column_labels,
)
from robustslope.problems.design import dense


def gaussian_eps(sigma: float, n: int, p: int, constant: float = 2.0) -> float:
    """eps = A sigma sqrt(log(p) / n), for Gaussian noise of standard deviation sigma.

    For columns of unit root mean square and a `constant` A above sqrt(2), it bounds
    |Z' noise / n|_inf with probability at least 1 - p^(1 - A^2 / 2).
    """
    return finite_variance_eps(sigma, n, p, constant, gamma=0.0)


def finite_variance_eps(
    sigma: float, n: int, p: int, constant: float = 2.0, *, gamma: float = 1.0
) -> float:
    """eps = A sigma sqrt(log(p)^(1 + gamma) / n), for noise of variance at most sigma^2.

    For bounded entries it bounds |Z' noise / n|_inf with probability 1 - O(log(p)^-gamma).
    """
    n, p = as_count(n, "n"), as_count(p, "p")
    if p == 1:
        raise ValueError("p is 1, where log(p) makes eps zero; pass p=2 for a single column.")
    power = np.log(p) ** (1 + as_number(gamma, "gamma"))
    return as_number(constant, "constant") * as_number(sigma, "sigma") * float(power / n) ** 0.5


@dataclass(frozen=True, eq=False, repr=False)
class NoisyMatrix(Summarised):
    """An unbiased estimate Z of a matrix X, and the size of its errors.

    Attributes:
        Z: The estimate: a pandas DataFrame if the input was one.
        delta: A bound on max |Z - X| at the confidence asked for. It is the delta of the theory,
            and far above the one that estimates best.
        compensation: The mean squared error of each column, for `compensated_selector`.
        pi: The share of missing entries in each column.
    """

    Z: Any
    delta: float
    compensation: Floats
    pi: Floats

    def summary(self) -> Summary:
        n, p = self.Z.shape
        facts = [
            ("size", f"{n:,} rows, {p:,} columns"),
            ("delta", f"{self.delta:.6g}"),
            ("compensation", f"{self.compensation.min():.6g} to {self.compensation.max():.6g}"),
            ("missing", f"{self.pi.mean():.2%} of the entries"),
        ]
        return Summary("noisy matrix", facts)


def from_repeats(measurements: Any, confidence: float = 0.95) -> NoisyMatrix:
    """The mean of m measurements of the same matrix.

    With s_j^2 the variance between measurements, pooled over column j, the compensation is
    s_j^2 / m and delta = max_j s_j sqrt(2 log(2 n p / (1 - confidence)) / m). That bounds every
    error with the given confidence, if errors are Gaussian with those variances.

    Args:
        measurements: An m x n x p array, or a sequence of m tables, for m of at least 2.
        confidence: The probability with which delta is to hold.
    """
    confidence, tables = as_probability(confidence, "confidence"), _repeats(measurements)
    stack = [dense(as_matrix(table, f"measurements[{i}]")) for i, table in enumerate(tables)]
    for i, matrix in enumerate(stack):
        if matrix.shape != stack[0].shape or not same_labels(tables[i], tables[0]):
            raise ValueError(
                f"measurements[{i}] differs from measurements[0] in shape or labels; give every "
                "table the same rows and columns, in the same order."
            )
    variances = np.var(stack, axis=0, ddof=1).mean(axis=0) / len(stack)
    delta = float(np.sqrt(2 * variances.max() * np.log(2 * stack[0].size / (1 - confidence))))
    Z = labelled_like(tables[0], np.mean(stack, axis=0))
    return NoisyMatrix(Z, delta, frozen(variances), frozen(np.zeros(variances.size)))


def from_missing(
    Z: Any, *, centre: bool = True, pooled: bool = False, confidence: float = 0.95
) -> NoisyMatrix:
    """Fill the NaN in a matrix whose entries are missing completely at random.

    With m_j the mean and pi_j the missing share of column j, a missing entry becomes m_j and a
    seen one m_j + (Z_ij - m_j) / (1 - pi_j). The compensation is pi_j times the mean square of the
    filled column about m_j. A missing entry's error is its own distance from m_j, which may exceed
    all that were seen. So delta extends the tail of the seen distances as a power law.

    Args:
        Z: A dense table with NaN for the missing entries.
        centre: False takes m_j = 0, as Rosenbaum and Tsybakov do. That suits only columns whose
            mean is about zero.
        pooled: Estimate one pi for the whole matrix, as they do.
        confidence: The probability with which delta is to hold.
    """
    centre, pooled = as_flag(centre, "centre"), as_flag(pooled, "pooled")
    confidence = as_probability(confidence, "confidence")
    matrix = dense(as_matrix(Z, "Z", allow_nan=True))
    missing, names = np.isnan(matrix), column_labels(Z)
    as_matrix(np.where(missing, 0, matrix), "Z")  # refuses infinities
    require_seen_columns(missing, names)
    pi = np.full(missing.shape[1], missing.mean()) if pooled else missing.mean(axis=0)
    mean = np.nanmean(matrix, axis=0) if centre else 0.0
    deviation = np.where(missing, 0, matrix - mean) / (1 - pi)
    seen = (~missing).sum(axis=0)
    # From the mean of the others, as a missing entry's distance is.
    distances = np.abs(deviation) * (1 - pi) * seen / np.maximum(seen - centre, 1)
    odds = len(matrix) / seen.min() - 1
    unseen = _largest_unseen(distances[:, seen < len(matrix)], odds, confidence)
    delta = max(float((np.abs(deviation) * pi).max()), unseen)
    filled = labelled_like(Z, np.where(pi > 0, mean + deviation, matrix))
    return NoisyMatrix(filled, delta, frozen(pi * np.mean(deviation**2, axis=0)), frozen(pi))


def require_seen_columns(missing: Mask, names: Labels) -> None:
    """Refuse a column of which nothing was seen."""
    if (empty := missing.all(axis=0)).any():
        j = int(empty.argmax())
        raise ValueError(f"Column {j if names is None else names[j]!r} of Z is all NaN; drop it.")


def _largest_unseen(seen: Floats, odds: float, confidence: float) -> float:
    """A bound on `odds` times as many further draws, from a Pareto tail through the largest seen.

    With S the sum of log(x / x_(k+1)) over the k largest, as in Hill's estimator, a further draw
    exceeds r times their maximum with probability at most odds (1 + log(r) / S)^-k.
    """
    ordered = -np.sort(-seen[seen > 0])
    k = min(int(ordered.size**0.5), ordered.size - 1)
    if k < 1:
        return float(ordered.max(initial=0))
    spacings = np.log(ordered[:k] / ordered[k]).sum()
    log_ratio = spacings * max((odds / (1 - confidence)) ** (1 / k) - 1, 0)
    return float(ordered[0] * np.exp(min(log_ratio, 100)))


def _repeats(measurements: Any) -> list[Any]:
    stacked = isinstance(measurements, list | tuple) or getattr(measurements, "ndim", 0) == 3
    tables = list(measurements) if stacked else []
    if len(tables) < 2 or not all(sparse.issparse(each) or np.ndim(each) == 2 for each in tables):
        raise ValueError(
            "measurements is not a stack of matrices; pass an m x n x p array, or a list of m "
            "tables, for m of at least 2."
        )
    return tables
