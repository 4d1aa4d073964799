"""A matrix whose columns are centred and scaled without being rewritten."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix

LARGE = 50_000  # entries, past which a pass over the matrix is worth avoiding
FEW = 10  # a copy of fewer than one in so many columns is worth making and keeping


class _Memory:
    """A design's last products, and its copy of the columns that the last coefficients used."""

    products: Sequence[tuple[Floats, Floats]] = ()
    copy: tuple[Indices, "Design"] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memory, ()


@dataclass(frozen=True, eq=False)
class Design:
    """The operator (matrix - centre) * factor, which keeps a sparse matrix sparse.

    `centre` is zero or the column means of `matrix`. Row `weights`, of mean 1, count in those
    means, in the norms and in the Gram matrix, but not in the products.
    """

    matrix: Matrix
    centre: Floats
    factor: Floats
    weights: Floats | None = None
    _last: _Memory = field(default_factory=_Memory, init=False, repr=False)

    @classmethod
    def plain(cls, matrix: Matrix, weights: Floats | None = None) -> "Design":
        return cls(matrix, np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]), weights)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrix)

    @cached_property
    def is_centred(self) -> bool:
        return bool(self.centre.any())

    @cached_property
    def _transposed(self) -> Matrix:
        return self.matrix.T

    def times(self, coef: Floats) -> Floats:
        """X b. Of a large matrix it reads only the columns that count, where that is faster."""
        if self.matrix.size <= LARGE or FEW * (count := np.count_nonzero(coef)) >= coef.size:
            return self._times(coef)
        if (last := self._last.copy) is None or np.count_nonzero(coef[last[0]]) < count:
            last = self._last.copy = (support := np.flatnonzero(coef)), self.take(support)
        return last[1]._times(coef[last[0]])

    def _times(self, coef: Floats) -> Floats:
        coef = coef * self.factor
        fitted = self.matrix @ coef
        return fitted - self.centre @ coef if self.is_centred else fitted

    def correlate(self, u: Floats) -> Floats:
        """X'u. A large design remembers the last ones, so that a certificate can share them."""
        for known, products in self._last.products:
            if known[0] == u[0] and np.array_equal(known, u):
                return products.copy()
        return self.correlate_all(u[None])[0]

    def correlate_all(self, duals: Floats) -> Floats:
        """X'u for each row u, in one pass."""
        products = (self._transposed @ duals.T).T if self.is_sparse else duals @ self.matrix
        if self.is_centred:
            products -= self.centre * duals.sum(axis=1, keepdims=True)
        products *= self.factor
        if self.matrix.size > LARGE:
            self._last.products = list(zip(duals.copy(), products.copy(), strict=True))
        return products

    def take(self, columns: Indices) -> "Design":
        """A copy of some columns."""
        if self.is_sparse or self.matrix.flags.f_contiguous:
            matrix = self.matrix[:, columns]
        else:
            matrix = self.matrix.take(columns, axis=1)
        return Design(matrix, self.centre[columns], self.factor[columns], self.weights)

    def scaled(self, units: Floats) -> "Design":
        """Each column divided by its unit."""
        scaled = Design(self.matrix, self.centre, self.factor / units, self.weights)
        if "column_norms" in vars(self):
            vars(scaled)["column_norms"] = self.column_norms / units
        return scaled

    def absolute(self, columns: Indices | slice) -> "Design":
        """The sizes of the terms that some columns add up in a product."""
        part = self if isinstance(columns, slice) else self.take(columns)
        return Design(abs(part.matrix), -np.abs(part.centre), part.factor)

    def stored_norms(self, columns: Indices | slice) -> Floats:
        """The norms of some columns before centring, which is where products are rounded."""
        is_cheap = "column_norms" in vars(self) or self.matrix.size <= LARGE
        if is_cheap or isinstance(columns, slice) or 20 * columns.size > self.shape[1]:
            norms = self.column_norms[columns]
        else:
            norms = self.take(columns).column_norms
        return np.hypot(norms, self.shape[0] ** 0.5 * self.centre[columns] * self.factor[columns])

    def toarray(self) -> Floats:
        """The operator as a dense matrix."""
        return (dense(self.matrix) - self.centre) * self.factor

    @cached_property
    def column_norms(self) -> Floats:
        """The weighted Euclidean norm of each column."""
        matrix, weights = self.matrix, self.weights
        if self.is_sparse:
            squares = matrix.power(2).sum(axis=0) if weights is None else weights @ matrix.power(2)
        elif weights is None:
            squares = np.einsum("ij,ij->j", matrix, matrix)
        else:
            squares = np.einsum("i,ij,ij->j", weights, matrix, matrix)
        return np.sqrt(np.maximum(squares - self.shape[0] * self.centre**2, 0)) * self.factor

    @cached_property
    def unscaled_gram(self) -> Floats:
        """X'WX as it would be without `factor`, dense."""
        rows = self.matrix if self.weights is None else self.matrix * self.weights[:, None] ** 0.5
        gram = dense(rows.T @ rows)
        if self.is_centred:
            gram -= np.outer(self.shape[0] * self.centre, self.centre)
        return gram


def dense(matrix: Matrix) -> Floats:
    """A dense array, whatever the storage."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix
