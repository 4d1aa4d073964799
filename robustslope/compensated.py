"""Sums of products without cancellation error: exact, and then rounded once.

Numbers are cut into slices on a common grid, with so few bits that plain sums and BLAS products of
the slices are exact (Rump, Ogita and Oishi's extraction; Ozaki's scheme).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Matrix

SPLITTER = 2.0**27 + 1
CHUNK = 50_000  # entries that are worked on at once, in the processor's cache


def two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded product and its rounding error, which add up to a * b exactly (Dekker)."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def exact_sum(terms: Sequence[Floats | float]) -> Floats:
    """The sum of some vectors and numbers, entry by entry."""
    return _column_sums(np.array(np.broadcast_arrays(*map(np.atleast_1d, terms)), dtype=float))


def exact_product(matrix: Matrix, *vectors: Floats, plus: Sequence[Floats | float] = ()) -> Floats:
    """matrix @ sum(vectors) + sum(plus). Zeros in the vectors cost nothing."""
    n, used = matrix.shape[0], np.flatnonzero(np.any(vectors, axis=0))
    addends = [np.broadcast_to(each, n) for each in plus or [0.0]]
    if used.size == 0:
        return exact_sum(addends)
    bits, values = (52 - used.size.bit_length()) // 2, np.array(vectors)[:, used]
    units = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1])  # fewer slices, and exact
    right = np.vstack(list(_slices(values / units, bits))).T
    right = right[:, right.any(axis=0)]
    if sparse.issparse(matrix):
        left = sparse.csr_array(matrix[:, used] * units)
        pieces = (
            sparse.csr_array((piece, left.indices, left.indptr), left.shape)
            for piece in _slices(left.data, bits)
        )
        return _column_sums(np.vstack([*((piece @ right).T for piece in pieces), *addends]))
    result, step = np.empty(n), max(CHUNK // max(used.size, 20), 1)
    for part in (slice(start, start + step) for start in range(0, n, step)):
        products = [(piece @ right).T for piece in _slices(matrix[part][:, used] * units, bits)]
        result[part] = _column_sums(np.vstack([*products, *(each[part] for each in addends)]))
    return result


def _halves(value: Floats) -> tuple[Floats, Floats]:
    """Two numbers of 26 bits each that add up to `value`."""
    spread = SPLITTER * value
    high = spread - (spread - value)
    return high, value - high


def _slices(values: Floats, bits: int, axis: int | None = None) -> Iterator[Floats]:
    """Arrays that add up to `values`, largest first, each on a grid of 2^bits steps to either side.

    With an `axis`, the grid is common only along it.
    """
    while (largest := np.abs(values).max(axis=axis, initial=0)).any():
        if not (largest < 1e290).all():  # no grid holds these, and the sum is lost anyway
            yield values
            return
        pivot = np.ldexp(0.75, np.frexp(largest)[1] + 53 - bits)
        piece = values + pivot
        piece -= pivot
        yield piece
        values = values - piece


def _column_sums(terms: Floats) -> Floats:
    total, error = np.zeros((2, terms.shape[1]))
    for piece in _slices(terms, 51 - len(terms).bit_length(), axis=0):
        before, addend = total, piece.sum(axis=0)
        total = before + addend
        taken = total - before
        error += (before - (total - taken)) + (addend - taken)  # Knuth's two-sum
    return total + error
