"""A matrix whose columns are centred and scaled without being rewritten."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix


@dataclass(frozen=True, eq=False)
class Design:
    """The operator (matrix - centre) * factor, which keeps a sparse matrix sparse.

    `centre` is zero or the column means of `matrix`.
    """

    matrix: Matrix
    centre: Floats
    factor: Floats

    @classmethod
    def plain(cls, matrix: Matrix) -> "Design":
        return cls(matrix, np.zeros(matrix.shape[1]), np.ones(matrix.shape[1]))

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
        """X b."""
        coef = coef * self.factor
        fitted = self.matrix @ coef
        return fitted - self.centre @ coef if self.is_centred else fitted

    def correlate(self, u: Floats) -> Floats:
        """X'u."""
        products = self._transposed @ u
        if self.is_centred:
            products -= self.centre * u.sum()
        return products * self.factor

    def take(self, columns: Indices) -> "Design":
        """A copy of some columns."""
        if self.is_sparse or self.matrix.flags.f_contiguous:
            matrix = self.matrix[:, columns]
        else:
            matrix = self.matrix.take(columns, axis=1)
        return Design(matrix, self.centre[columns], self.factor[columns])

    def toarray(self) -> Floats:
        """The operator as a dense matrix."""
        return (dense(self.matrix) - self.centre) * self.factor

    @cached_property
    def column_norms(self) -> Floats:
        """The Euclidean norm of each column."""
        if self.is_sparse:
            squares = self.matrix.power(2).sum(axis=0)
        else:
            squares = np.einsum("ij,ij->j", self.matrix, self.matrix)
        return np.sqrt(np.maximum(squares - self.shape[0] * self.centre**2, 0)) * self.factor

    @cached_property
    def unscaled_gram(self) -> Floats:
        """X'X as it would be without `factor`, dense."""
        gram = dense(self._transposed @ self.matrix)
        if self.is_centred:
            gram -= np.outer(self.shape[0] * self.centre, self.centre)
        return gram


def dense(matrix: Matrix) -> Floats:
    """A dense array, whatever the storage."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix
