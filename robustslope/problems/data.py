"""Checked data, and the map between the user's units and those of the penalty."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from robustslope import inputs
from robustslope.arrays import EPS, Floats, Indices, Matrix, frozen
from robustslope.problems.design import Design, dense

LARGE_OFFSET = 30  # past this ratio of mean to spread, centring inside products loses digits
CONSTANT_SPREAD = 8 * EPS  # a column that varies less, relative to its mean, is constant


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """X and y as given, and `design` = (X - mean) / scale, on which problems are solved.

    `mean` is zero without an intercept. `scale` is one unless standardising, and then the root
    mean square of X - mean. With an intercept, constant columns are zero in `design`.
    """

    X: Matrix
    y: Floats
    intercept: bool
    standardize: bool
    mean: Floats
    scale: Floats
    design: Design
    names: inputs.Labels
    index: Any
    fingerprint: Floats

    @classmethod
    def of(
        cls, X: Any, y: Any, *, intercept: bool = False, standardize: bool = False, name: str = "X"
    ) -> "Data":
        """Check and convert what the user holds. `name` is how messages call the matrix."""
        intercept = inputs.as_flag(intercept, "intercept")
        standardize = inputs.as_flag(standardize, "standardize")
        matrix = inputs.as_matrix(X, name)
        n, p = matrix.shape
        response = inputs.as_vector(y, "y", n, f"row of {name}")
        inputs.require_same_index(X, y, name)
        mean, design = _centred(matrix) if intercept else (np.zeros(p), Design.plain(matrix))
        scale = np.ones(p)
        if standardize:
            scale = np.where(design.column_norms > 0, design.column_norms / np.sqrt(n), 1.0)
            design = replace(design, factor=design.factor / scale)
        index = inputs.row_index(X)
        return cls(
            X=matrix,
            y=response,
            intercept=intercept,
            standardize=standardize,
            mean=frozen(mean),
            scale=frozen(scale),
            design=design,
            names=inputs.column_labels(X),
            index=inputs.row_index(y) if index is None else index,
            fingerprint=_fingerprint(matrix),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    def per_column(self, value: Any, name: str) -> Floats:
        """A checked vector with one entry per column."""
        inputs.require_same_order(value, name, self.names, "X.columns")
        return inputs.as_vector(value, name, self.shape[1], "column")

    def per_row(self, value: Any, name: str) -> Floats:
        """A checked vector with one entry per row."""
        inputs.require_same_order(value, name, self.index, "X.index")
        return inputs.as_vector(value, name, self.shape[0], "row")

    def in_user_units(self, coef: Floats, intercept: float) -> tuple[Floats, float]:
        """From coefficients and intercept on `design` to those on X."""
        coef = coef / self.scale + 0.0
        return coef, float(intercept - self.mean @ coef)

    def require_unchanged(self) -> None:
        """Notice most in-place changes to a matrix that was too large to copy."""
        if not np.array_equal(self.fingerprint, _fingerprint(self.X)):
            raise ValueError(
                "The matrix was changed in place after the problem was built, and one of over "
                f"{inputs.COPY_LIMIT:,} entries is not copied. Build the problem again."
            )


def _fingerprint(matrix: Matrix) -> Floats:
    """One row and one column: any change to a whole column or row touches them."""
    if sparse.issparse(matrix) or matrix.size <= inputs.COPY_LIMIT:
        return np.empty(0)
    return np.concatenate([matrix[0], matrix[:, 0]])


def _centred(matrix: Matrix) -> tuple[Floats, Design]:
    """The column means, and the centred design. Large offsets are subtracted in a copy."""
    n, p = matrix.shape
    mean = np.ones(n) @ matrix / n
    centre, factor = mean.copy(), np.ones(p)
    offset = _offset_columns(matrix, mean)
    if offset.size == 0:
        return mean, Design(matrix, centre, factor)
    block = dense(matrix[:, offset]) - mean[offset]
    rest = block.mean(axis=0)  # the rounding error of the first mean
    block -= rest
    mean[offset] += rest
    constant = np.abs(block).max(axis=0) <= CONSTANT_SPREAD * np.abs(mean[offset])
    factor[offset[constant]] = 0
    if not constant.all():
        centre[offset] = 0
        matrix = _with_columns(matrix, offset, block)
    return mean, Design(matrix, centre, factor)


def _offset_columns(matrix: Matrix, mean: Floats) -> Indices:
    n = matrix.shape[0]
    if sparse.issparse(matrix):
        spread = Design(matrix, mean, np.ones(mean.size)).column_norms / np.sqrt(n)
    else:
        spread = Design.plain(matrix[:: max(1, n // 8)] - mean).column_norms / np.sqrt(min(n, 8))
    return np.flatnonzero(np.abs(mean) > LARGE_OFFSET * spread)


def _with_columns(matrix: Matrix, columns: Indices, block: Floats) -> Matrix:
    if not sparse.issparse(matrix):
        matrix = matrix.copy(order="K")
        matrix[:, columns] = block
        return matrix
    sources = np.arange(matrix.shape[1])
    sources[columns] = matrix.shape[1] + np.arange(columns.size)
    return sparse.csc_array(sparse.hstack([matrix, sparse.csc_array(block)]))[:, sources]
