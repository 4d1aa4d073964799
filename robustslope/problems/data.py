"""Checked data, and the map between the user's units and those of the penalty."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from robustslope import inputs
from robustslope.arrays import EPS, Floats, Indices, Matrix, frozen, length
from robustslope.problems.design import Design, dense

LARGE_OFFSET = 30  # past this ratio of mean to spread, centring inside products loses digits
CONSTANT_SPREAD = 8 * EPS  # a column that varies less, relative to its mean, is constant


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """X and y as given, and `design` = (X - mean) / scale, on which problems are solved.

    `mean` is zero without an intercept. `scale` is one unless standardising, and then the root
    mean square of X - mean. Both are weighted. With an intercept, constant columns are zero in
    `design`. `fingerprint` is the `inputs.column_sums` of a matrix that is still the caller's.
    """

    given: Matrix | None
    y: Floats
    intercept: bool
    standardize: bool
    mean: Floats
    scale: Floats
    design: Design
    names: inputs.Labels = None
    index: Any = None
    fingerprint: Floats | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        *,
        intercept: bool = False,
        standardize: bool = False,
        sample_weight: Any = None,
        name: str = "X",
    ) -> "Data":
        """Check and convert what the user holds. `name` is how messages call the matrix."""
        intercept = inputs.as_flag(intercept, "intercept")
        standardize = inputs.as_flag(standardize, "standardize")
        matrix, names = inputs.as_matrix(X, name, allow_nan=True), inputs.column_labels(X)
        sums = inputs.require_finite_columns(matrix, name, names)
        n, p = matrix.shape
        response = inputs.as_vector(y, "y", n, f"row of {name}")
        inputs.require_same_index(X, y, name)
        index = inputs.row_index(y) if inputs.row_index(X) is None else inputs.row_index(X)
        weights = None
        if sample_weight is not None:
            weights = of_mean_one(as_multipliers(sample_weight, "sample_weight", index, n, "row"))
        mean, design = np.zeros(p), Design.plain(matrix, weights)
        if intercept:
            mean, design = _centred(matrix, weights)
        scale = np.ones(p)
        if standardize:
            scale = np.where(design.column_norms > 0, design.column_norms / np.sqrt(n), 1.0)
            design = design.scaled(scale)
        return cls(
            given=matrix,
            y=response,
            intercept=intercept,
            standardize=standardize,
            mean=frozen(mean),
            scale=frozen(scale),
            design=design,
            names=names,
            index=index,
            fingerprint=sums if _is_borrowed(matrix, X) else None,
        )

    @classmethod
    def on(cls, design: Design, y: Floats, intercept: bool) -> "Data":
        """Data whose own units are those of `design`. Its X is formed only if it is read, and
        is centred unless it is sparse."""
        mean, scale = design.centre * design.factor * design.is_sparse, np.ones(design.shape[1])
        return cls(None, y, intercept, False, mean, scale, design)

    @cached_property
    def X(self) -> Matrix:
        if self.given is not None:
            return self.given
        design = self.design
        return (
            sparse.csc_array(design.matrix * design.factor)
            if design.is_sparse
            else design.toarray()
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.design.shape

    @property
    def weights(self) -> Floats | None:
        """One weight per row, of mean 1, or None."""
        return self.design.weights

    @cached_property
    def counted(self) -> Indices | slice:
        """The rows of positive weight."""
        weights = self.weights
        return slice(None) if weights is None or weights.all() else np.flatnonzero(weights)

    def average(self, values: Floats) -> float:
        """The weighted mean of one value per row."""
        return float(values.sum() if self.weights is None else self.weights @ values) / values.size

    def length(self, values: Floats) -> float:
        """The weighted Euclidean norm of one value per row."""
        return length(values if self.weights is None else np.sqrt(self.weights) * values)

    @cached_property
    def y_median(self) -> float:
        """A middle entry of y among the rows that count; zero without an intercept."""
        y = self.y[self.counted]
        return float(np.partition(y, y.size // 2)[y.size // 2]) if self.intercept else 0.0

    @cached_property
    def y_mean_parts(self) -> tuple[float, float]:
        """Two numbers that add up to the mean of y; zeros without an intercept."""
        return self.y_median, self.average(self.y - self.y_median) if self.intercept else 0.0

    @cached_property
    def centred_y(self) -> Floats:
        """y less its mean, if there is an intercept. A large mean costs no digits."""
        high, low = self.y_mean_parts
        return frozen(self.y - high - low)

    @cached_property
    def y_length(self) -> float:
        """The length of y less `y_median`."""
        return self.length(self.y - self.y_median)

    @cached_property
    def y_typical(self) -> float:
        """The lower quartile of the non-zero |y - y_median|, which outliers cannot move."""
        sizes = np.abs(self.y[self.counted] - self.y_median)
        sizes = sizes[sizes > 0]
        return float(np.partition(sizes, sizes.size // 4)[sizes.size // 4]) if sizes.size else 0.0

    @cached_property
    def y_smallest(self) -> float:
        """The smallest non-zero |y|, if there is one."""
        sizes = np.abs(self.y[self.counted])
        return float(sizes.min(where=sizes > 0, initial=sizes.max()))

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
        """Notice any change, beyond the last bits, to a matrix that was too large to copy."""
        if self.fingerprint is None:
            return
        change = np.abs(inputs.column_sums(self.X) - self.fingerprint)
        if not change.any():
            return
        # Another number of BLAS threads may add in another order.
        rounding = 8 * EPS * self.shape[0] ** 0.5 * Design.plain(self.X).column_norms
        if not ((change <= rounding) & (rounding < np.inf)).all():
            raise ValueError(
                "The matrix was changed in place after the problem was built, and one of over "
                f"{inputs.COPY_LIMIT:,} entries is not copied. Build the problem again."
            )


def as_multipliers(value: Any, name: str, labels: Any, size: int, per: str) -> Floats:
    """One non-negative number `per` row or column, not all zero. Labelled ones pair by label."""
    own = list(value) if isinstance(value, Mapping) else inputs.row_index(value)
    if isinstance(value, Mapping):
        value, labels = list(value.values()), range(size) if labels is None else labels
    vector = inputs.as_vector(value, name, size, f"{per} of X")
    if own is not None and labels is not None and list(own) != list(labels):
        positions = {label: position for position, label in enumerate(own)}
        if positions.keys() != set(labels) or len(positions) < size:
            raise ValueError(
                f"The labels of {name} do not match those of the {per}s of X one to one. Give it "
                "the same labels, or pass an array to pair them by position."
            )
        vector = frozen(vector[[positions[label] for label in labels]])
    if (negative := vector < 0).any():
        position = int(negative.argmax())
        raise ValueError(f"{name}[{position}] is {vector[position]:g}; it must be non-negative.")
    if not vector.any():
        raise ValueError(f"All of {name} is zero; give at least one {per} a positive number.")
    if vector[vector > 0].min() < max(vector.max(), 1) / inputs.LARGEST:
        raise ValueError(f"{name} has entries too small to compute with; make them zero.")
    return vector


def of_mean_one(weights: Floats) -> Floats:
    """Rescaled weights. Rescaling them again changes no bit."""
    mean = weights.mean()
    return weights if abs(mean - 1) <= 8 * EPS else frozen(weights / mean)


def _is_borrowed(matrix: Matrix, X: Any) -> bool:
    if sparse.issparse(matrix) or matrix.size <= inputs.COPY_LIMIT:
        return False
    return not isinstance(X, np.ndarray) or np.may_share_memory(matrix, X)


def _centred(matrix: Matrix, weights: Floats | None) -> tuple[Floats, Design]:
    """The column means, and the centred design. Large offsets are subtracted in a copy."""
    n, p = matrix.shape
    shares = np.ones(n) if weights is None else weights
    mean = shares @ matrix / n
    centre, factor = mean.copy(), np.ones(p)
    offset = _offset_columns(matrix, mean, shares)
    if offset.size == 0:
        return mean, Design(matrix, centre, factor, weights)
    block = dense(matrix[:, offset]) - mean[offset]
    rest = shares @ block / n  # the rounding error of the first mean
    block -= rest
    mean[offset] += rest
    spread = np.abs(block).max(axis=0, where=shares[:, None] > 0, initial=0)
    constant = spread <= CONSTANT_SPREAD * np.abs(mean[offset])
    factor[offset[constant]] = 0
    if not constant.all():
        centre[offset] = 0
        matrix = _with_columns(matrix, offset, block)
    return mean, Design(matrix, centre, factor, weights)


def _offset_columns(matrix: Matrix, mean: Floats, weights: Floats) -> Indices:
    n = matrix.shape[0]
    if sparse.issparse(matrix):
        spread = Design(matrix, mean, np.ones(mean.size), weights).column_norms / np.sqrt(n)
    else:
        rows = np.searchsorted(np.cumsum(weights), (np.arange(8) + 0.5) * n / 8)
        spread = Design.plain(matrix[rows] - mean).column_norms / np.sqrt(8)
    return np.flatnonzero(np.abs(mean) > LARGE_OFFSET * spread)


def _with_columns(matrix: Matrix, columns: Indices, block: Floats) -> Matrix:
    if not sparse.issparse(matrix):
        matrix = matrix.copy(order="K")
        matrix[:, columns] = block
        return matrix
    sources = np.arange(matrix.shape[1])
    sources[columns] = matrix.shape[1] + np.arange(columns.size)
    return sparse.csc_array(sparse.hstack([matrix, sparse.csc_array(block)]))[:, sources]
