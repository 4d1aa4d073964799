"""The affine map b -> g - A b whose sup norm a selector bounds. A is never formed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from robustslope.arrays import Floats, Indices, length
from robustslope.problems.design import Design, dense

SMALL_MATRIX = 200_000  # entries; below this a full product is quicker than picking columns


@dataclass(frozen=True, eq=False)
class ResidualMap(ABC):
    """g - A b on the design's scale. `response` is y, centred if there is an intercept."""

    design: Design
    response: Floats

    @abstractmethod
    def at(self, b: Floats) -> Floats:
        """g - A b."""

    @abstractmethod
    def times(self, b: Floats) -> Floats:
        """A b."""

    @abstractmethod
    def transposed(self, u: Floats) -> Floats:
        """A'u."""

    @abstractmethod
    def block(self, rows: Indices, columns: Indices) -> Floats:
        """Some entries of A."""

    @abstractmethod
    def expression(self, b: cp.Expression, unit: float = 1) -> tuple[cp.Expression, list]:
        """A b in cvxpy, with the constraints that define it. `unit` is the size of Z b."""

    @property
    @abstractmethod
    def sizes(self) -> tuple[Floats, Floats, Floats]:
        """(rows, columns, target): A_ij sums terms of size rows_i columns_j, g_i of target_i."""

    @cached_property
    def target(self) -> Floats:
        """g."""
        return self.at(np.zeros(self.design.shape[1]))

    def fitted(self, b: Floats) -> Floats:
        """Z b, reading only the columns in use."""
        if self.design.matrix.size > SMALL_MATRIX:
            support = np.flatnonzero(b)
            if support.size < b.size / 16:
                return self.design.take(support).times(b[support])
        return self.design.times(b)

    def _fitted_expression(self, b: cp.Expression) -> cp.Expression:
        design = self.design
        scaled = b if (design.factor == 1).all() else cp.multiply(design.factor, b)
        fitted = design.matrix @ scaled
        return fitted - design.centre @ scaled if design.centre.any() else fitted


@dataclass(frozen=True, eq=False)
class Residuals(ResidualMap):
    """y - Z b."""

    def at(self, b: Floats) -> Floats:
        return self.response - self.fitted(b)

    def times(self, b: Floats) -> Floats:
        return self.fitted(b)

    def transposed(self, u: Floats) -> Floats:
        return self.design.correlate(u)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        design = self.design
        entries = dense(design.matrix[np.ix_(rows, columns)])
        return (entries - design.centre[columns]) * design.factor[columns]

    def expression(self, b: cp.Expression, unit: float = 1) -> tuple[cp.Expression, list]:
        return self._fitted_expression(b), []

    @cached_property
    def sizes(self) -> tuple[Floats, Floats, Floats]:
        matrix = self.design.matrix
        largest = np.maximum(dense(matrix.max(axis=0)), -dense(matrix.min(axis=0))).ravel()
        return np.ones(self.response.size), largest * self.design.factor, np.abs(self.response)


@dataclass(frozen=True, eq=False)
class Correlations(ResidualMap):
    """Z'(y - Z b) / n + diagonal * b."""

    diagonal: Floats

    def at(self, b: Floats) -> Floats:
        return self._mean_products(self.response - self.fitted(b)) + self.diagonal * b

    def times(self, b: Floats) -> Floats:
        return self._mean_products(self.fitted(b)) - self.diagonal * b

    def transposed(self, u: Floats) -> Floats:
        return self.times(u)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        left, right = self.design.take(rows), self.design.take(columns)
        entries = dense(left.matrix.T @ right.matrix) / self.response.size
        entries -= left.centre[:, None] * right.centre
        entries *= left.factor[:, None] * right.factor
        return entries - (rows[:, None] == columns) * self.diagonal[columns]

    def expression(self, b: cp.Expression, unit: float = 1) -> tuple[cp.Expression, list]:
        design, n = self.design, self.response.size
        fitted = cp.Variable(n, name="fitted")
        # Centred columns give fitted values that sum to zero, so Z' needs no centring.
        products = cp.multiply(design.factor * unit / n, design.matrix.T @ fitted)
        if self.diagonal.any():
            products -= cp.multiply(self.diagonal, b)
        return products, [fitted == self._fitted_expression(b) / unit]

    @cached_property
    def sizes(self) -> tuple[Floats, Floats, Floats]:
        design, n = self.design, self.response.size
        squares = design.column_norms**2 / n + (design.centre * design.factor) ** 2
        columns = np.sqrt(squares + np.abs(self.diagonal))
        return columns, columns, columns * (length(self.response) / n**0.5)

    def _mean_products(self, values: Floats) -> Floats:
        return self.design.correlate(values / values.size)
