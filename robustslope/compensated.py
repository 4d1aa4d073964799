"""Sums of products without cancellation error: exact, and then rounded once."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix

SPLITTER = 2.0**27 + 1
CHUNK = 200_000  # entries that are held as Python floats at once


def two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded product and its rounding error, which add up to a * b exactly (Dekker)."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def exact_sum(terms: Sequence[Floats | float]) -> Floats:
    """The sum of some vectors and numbers, entry by entry."""
    return _row_sums(np.column_stack(np.broadcast_arrays(*terms)))


def exact_product(matrix: Matrix, *vectors: Floats, plus: Sequence[Floats | float] = ()) -> Floats:
    """matrix @ sum(vectors) + sum(plus). Zeros in the vectors cost nothing."""
    n = matrix.shape[0]
    used = [np.flatnonzero(vector) for vector in vectors]
    values = np.concatenate([vector[own] for vector, own in zip(vectors, used, strict=True)])
    columns = np.concatenate(used)
    addends = np.column_stack([np.broadcast_to(each, n) for each in plus or [0.0]])
    if sparse.issparse(matrix):
        rows = sparse.csr_array(matrix[:, columns])
        terms = np.column_stack(two_product(rows.data, values[rows.indices])).ravel().tolist()
        spans = zip(pairwise((2 * rows.indptr).tolist()), addends.tolist(), strict=True)
        return np.array([math.fsum(terms[start:end] + own) for (start, end), own in spans])
    result, step = np.empty(n), max(CHUNK // max(columns.size, 1), 1)
    for part in (slice(start, start + step) for start in range(0, n, step)):
        products = two_product(matrix[part][:, columns], values)
        result[part] = _row_sums(np.hstack([*products, addends[part]]))
    return result


def _halves(value: Floats) -> tuple[Floats, Floats]:
    """Two numbers of 26 bits each that add up to `value`."""
    spread = SPLITTER * value
    high = spread - (spread - value)
    return high, value - high


def _row_sums(terms: Floats) -> Floats:
    return np.fromiter(map(math.fsum, terms.tolist()), float, len(terms))
