"""Units in which a cone program's matrix, variables and multipliers are all near 1."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Matrix, length
from robustslope.problems.conic_form import ConicForm, PrimalDual, columns_of

PASSES = 4
COARSE = 3e4  # a ratio of the largest entry of b to the usual one
LEAST_RATIO = 2.0**-12  # shorter multipliers may be mere noise


@dataclass(frozen=True, eq=False)
class Scaling:
    """Rows are multiplied by `rows`, x = columns * scaled x, and the objective is over `unit`.

    All are powers of two, so nothing is rounded. The rows of one cone share a factor. `usual` is
    the size of a typical entry of the scaled b.
    """

    original: ConicForm
    rows: Floats
    columns: Floats
    unit: float
    usual: float

    @classmethod
    def of(cls, form: ConicForm) -> "Scaling":
        rows, columns = _equilibrated(form)
        for entries, scale, _, _ in form.norms:  # one step size makes a proximal map far cheaper
            own = columns[entries]
            if scale.min() == scale.max() and own.max() <= 4 * own.min():
                columns[entries] = typical(own)
        b, q, curvature = rows * form.b, columns * form.q, columns**2 * form.P.diagonal()
        # The variables must be large enough to mend what zero violates.
        violations = np.abs(b - form.cones.project(b))
        others = slice(form.cones.second_order_rows.stop, None)
        violations[others] = np.abs(b[others])
        usual = typical(violations) or typical(b) or typical(q) / (typical(curvature) or np.inf)
        usual, largest = usual or 1.0, violations.max(initial=0)
        size = power_of_two(largest if largest > COARSE * usual else max(usual, largest / 100))
        slopes = [np.abs(q).max(initial=0), size * typical(curvature)]
        slopes += [typical(columns[n.entries] * n.scale) * n.weights[0] for n in form.norms]
        unit = power_of_two(size * (max(slopes) or 1.0))
        return cls(form, rows / size, columns * size, unit, usual / size)

    @property
    def is_coarse(self) -> bool:
        """Whether a few huge entries of b have set the unit of x."""
        return self.usual < 2 / COARSE

    @cached_property
    def form(self) -> ConicForm:
        """The scaled program."""
        form, columns, unit = self.original, self.columns, self.unit
        norms = [
            norm._replace(scale=norm.scale * columns[norm.entries], weights=norm.weights / unit)
            for norm in form.norms
        ]
        P, A = _scaled(form.P, columns / unit, columns), _scaled(form.A, self.rows, columns)
        return ConicForm(P, form.q * columns / unit, A, form.b * self.rows, form.cones, (*norms,))

    def scaled(self, point: PrimalDual) -> PrimalDual:
        return PrimalDual(point.x / self.columns, point.z / (self.rows * self.unit))

    def unscaled(self, point: PrimalDual) -> PrimalDual:
        return PrimalDual(point.x * self.columns, point.z * (self.rows * self.unit))

    def balanced(self, point: PrimalDual) -> "Scaling":
        """The units in which this point's A'z is a quarter as long as its x."""
        x = point.x / self.columns
        # Multipliers that are not unique cancel in A'z.
        slope = length(self.original.transposed @ point.z * self.columns) / self.unit
        ratio = max(4 * slope / max(length(x), 1.0), LEAST_RATIO)
        return replace(self, unit=self.unit * power_of_two(ratio)) if slope else self


def _equilibrated(form: ConicForm) -> tuple[Floats, Floats]:
    """Factors that give A unit columns, and do not depend on the units that it came in.

    Passes of geometric means remove the units. Root mean squares then discount tiny entries.
    The rows of P have their say too.
    """
    (m, n), owner = form.A.shape, form.cones.owner
    row = np.concatenate([owner[form.A.indices], m + form.P.indices])
    column = np.concatenate([form.column_of_entry, columns_of(form.P)])
    logs = np.log2(np.abs(np.concatenate([form.A.data, form.P.data])))
    row_logs, column_logs = np.zeros(m + n), np.zeros(n)
    sides = [(column, column_logs), (row, row_logs)]
    counts = [np.maximum(np.bincount(index, minlength=own.size), 1) for index, own in sides]
    for _ in range(PASSES):
        for (index, own), count in zip(sides, counts, strict=True):
            means = np.bincount(index, logs, own.size) / count
            own -= means
            logs -= means[index]
    squares = np.exp2(2 * np.clip(logs, -200, 200))
    for (index, own), count in [*zip(sides, counts, strict=True)] * 2 + [(sides[0], np.ones(n))]:
        means = _positive(np.bincount(index, squares, own.size) / count)
        own -= np.log2(means) / 2
        squares /= means[index]
    row_logs -= np.log2(_positive(np.minimum(4 * np.bincount(row, squares, m + n), 1))) / 2
    return np.exp2(np.round(row_logs[owner])), np.exp2(np.round(column_logs))


def _scaled(matrix: Matrix, rows: Floats, columns: Floats) -> Matrix:
    index: Indices = matrix.indices
    data = matrix.data * rows[index] * columns.repeat(np.diff(matrix.indptr))
    return sparse.csc_array((data, index, matrix.indptr), shape=matrix.shape)


def typical(values: Floats) -> float:
    """The median size of the non-zero entries."""
    sizes = np.sort(np.abs(values[values != 0]))
    return float(sizes[sizes.size // 2]) if sizes.size else 0.0


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, 1.0)


def power_of_two(value: float) -> float:
    return float(np.exp2(np.round(np.log2(value))))
