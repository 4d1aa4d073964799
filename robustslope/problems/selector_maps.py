"""The affine map b -> g - A b whose sup norm a selector bounds. A is never formed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, length
from robustslope.problems.data import Data
from robustslope.problems.design import Design, dense

HEAVY = 1e6  # past this ratio of its entries, y is measured row by row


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
    def expression(self, coef: cp.Variable, data: Data) -> tuple[cp.Expression, list]:
        """g - A b for `coef` in the user's units, with the constraints that define it."""

    @property
    @abstractmethod
    def entry_sizes(self) -> tuple[Floats, Floats]:
        """(rows, columns): A_ij sums terms of size rows_i columns_j."""

    @abstractmethod
    def target_sizes(self, response: Floats) -> Floats:
        """The size of the terms in each g_i, for this response."""

    @cached_property
    def sizes(self) -> tuple[Floats, Floats, Floats]:
        """(rows, columns, target): the sizes of the terms in A and in g."""
        return *self.entry_sizes, self.target_sizes(self.response)

    def moved(self, response: Floats, b: Floats) -> Self:
        """The map of what is added to b, given the response less Z b."""
        return replace(self, response=response)

    @cached_property
    def target(self) -> Floats:
        """g."""
        return self.at(np.zeros(self.design.shape[1]))

    def _constants(self, coef: cp.Variable, data: Data) -> tuple[cp.Constant, ...]:
        """y, Z and Z coef in the user's units, centred with an intercept. A sparse Z stays so."""
        design, varies = self.design, self.design.factor > 0
        labels = ("centred y", "centred Z") if data.intercept else ("y", "Z")
        y = cp.Constant(self.response, labels[0])
        if not design.is_sparse:
            Z = cp.Constant((design.matrix - design.centre) * varies, labels[1])
            return y, Z, Z @ coef
        Z, mean = cp.Constant(sparse.csc_array(design.matrix * varies), "Z"), design.centre * varies
        return y, Z, Z @ coef - cp.Constant(mean, "mean(Z)") @ coef if mean.any() else Z @ coef


@dataclass(frozen=True, eq=False)
class Residuals(ResidualMap):
    """y - Z b."""

    def at(self, b: Floats) -> Floats:
        return self.response - self.design.times(b)

    def times(self, b: Floats) -> Floats:
        return self.design.times(b)

    def transposed(self, u: Floats) -> Floats:
        return self.design.correlate(u)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        design = self.design
        entries = dense(design.matrix[np.ix_(rows, columns)])
        return (entries - design.centre[columns]) * design.factor[columns]

    def expression(self, coef: cp.Variable, data: Data) -> tuple[cp.Expression, list]:
        y, _, fitted = self._constants(coef, data)
        return y - fitted, []

    @cached_property
    def entry_sizes(self) -> tuple[Floats, Floats]:
        matrix = self.design.matrix
        largest = np.maximum(dense(matrix.max(axis=0)), -dense(matrix.min(axis=0))).ravel()
        return np.ones(self.response.size), largest * self.design.factor

    def target_sizes(self, response: Floats) -> Floats:
        return np.abs(response)


@dataclass(frozen=True, eq=False)
class Correlations(ResidualMap):
    """Z'(y - Z b) / n + diagonal * b + offset."""

    diagonal: Floats
    offset: Floats

    def at(self, b: Floats) -> Floats:
        products = self._mean_products(self.response - self.design.times(b))
        return products + (self.diagonal * b + self.offset)

    def times(self, b: Floats) -> Floats:
        return self._mean_products(self.design.times(b)) - self.diagonal * b

    def transposed(self, u: Floats) -> Floats:
        return self.times(u)

    def block(self, rows: Indices, columns: Indices) -> Floats:
        left, right = self.design.take(rows), self.design.take(columns)
        entries = dense(left.matrix.T @ right.matrix) / self.response.size
        entries -= left.centre[:, None] * right.centre
        entries *= left.factor[:, None] * right.factor
        return entries - (rows[:, None] == columns) * self.diagonal[columns]

    def expression(self, coef: cp.Variable, data: Data) -> tuple[cp.Expression, list]:
        y, Z, product = self._constants(coef, data)
        fitted = cp.Variable(y.size, name="fitted")
        # A centred residual sums to zero, so Z' needs no centring.
        residual = Z.T @ (y - fitted) / cp.Constant(y.size, "n")
        if self.diagonal.any():
            residual += cp.multiply(cp.Constant(self.diagonal * data.scale**2, "D"), coef)
        if data.standardize:
            residual /= cp.Constant(data.scale, "scale")
        return residual + self.offset if self.offset.any() else residual, [fitted == product]

    @cached_property
    def entry_sizes(self) -> tuple[Floats, Floats]:
        design, n = self.design, self.response.size
        squares = design.column_norms**2 / n + (design.centre * design.factor) ** 2
        columns = np.sqrt(squares + np.abs(self.diagonal))
        return columns, columns

    def target_sizes(self, response: Floats) -> Floats:
        design, n, y = self.design, response.size, np.abs(response)
        target = self.entry_sizes[0] * (length(response) / n**0.5)
        if y.any() and y.max() > HEAVY * np.quantile(y[y > 0], 0.05):
            target = (y @ abs(design.matrix) + np.abs(design.centre) * y.sum()) * design.factor / n
        return target + np.abs(self.offset)

    def moved(self, response: Floats, b: Floats) -> Self:
        return replace(self, response=response, offset=self.offset + self.diagonal * b)

    def _mean_products(self, values: Floats) -> Floats:
        return self.design.correlate(values / values.size)
