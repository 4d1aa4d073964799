"""The selector's lift as a linear program, in b = b+ - b- with sum(b+ + b-) for |b|_1.

Rows: s (A b)_i + c sum(b+ + b-) >= s g_i - eps for s = +1, then for s = -1, then the domain's.
Columns: b+, b-, then the extras: the domain's own variables and a free intercept, each split by
sign, and last the width of the bound if that is what is minimised.
"""

import numpy as np
from scipy import sparse

from robustslope.arrays import Floats, Indices, Mask, Matrix
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.generation.linear import LinearProgram, System


class Lift:
    """The matrix is a dense core, known through the problem's map, plus a sparse border.

    Args:
        problem: What to lift.
        smallest_residual: Minimise |g - A b|_inf over the domain instead.
    """

    def __init__(self, problem: SelectorProblem, smallest_residual: bool = False) -> None:
        self.problem, self.map = problem, problem.map
        self.m, self.p = problem.map.target.size, problem.data.shape[1]
        self.growth = 0.0 if smallest_residual else problem.growth
        self.eps = 0.0 if smallest_residual else problem.eps
        self.own = problem.region.rows.shape[1] - self.p
        self.free = self.own + problem.has_free_intercept
        self.shape = (
            2 * self.m + problem.region.limits.size,
            2 * (self.p + self.free) + smallest_residual,
        )
        self.border = self._border(smallest_residual)
        if self.border is not None:
            self._border_transposed = self.border.T
            self._border_sizes = abs(self.border)
            self._border_sizes_transposed = self._border_sizes.T
        self.cost = np.zeros(self.shape[1])
        self.cost[slice(-1, None) if smallest_residual else slice(2 * self.p)] = 1
        self._primal, self._column_scale = self._primal_and_column_scale()

    def program(self, signs: Mask) -> LinearProgram:
        """The program in which each coefficient may take only the given signs."""
        cost = self.cost.copy()
        cost[: 2 * self.p][~signs.ravel()] = np.inf
        dual = System(
            product=lambda u: -self._transposed_product(u),
            slack=lambda u: cost - self._transposed_product(u),
            magnitude=self._transposed_magnitude,
            floor=-cost,
            floor_size=self.cost,
            scale=self._column_scale,
        )
        reach, size = (
            np.abs(self.map.target).max() or 1.0,
            self._primal.scale[0] * self._column_scale[0],
        )
        return LinearProgram(self._primal, dual, self._block, self.eps / reach + self.growth / size)

    def coefficients(self, x: Floats) -> Floats:
        """b, on the design's scale."""
        return _difference(x, self.p)

    def own_variables(self, x: Floats) -> Floats:
        """The values of the domain's own variables."""
        return _difference(x[2 * self.p :], self.free)[: self.own]

    def multipliers(self, u: Floats) -> tuple[Floats, Floats]:
        """Those of the bound, with their signs, and those of the domain's rows."""
        return _difference(u, self.m), u[2 * self.m :]

    def overlap(self, x: Floats) -> Floats:
        """min(b+, b-), which is zero where the lift is tight."""
        return np.minimum(x[: self.p], x[self.p : 2 * self.p])

    def _primal_and_column_scale(self) -> tuple[System, Floats]:
        limits, target, sizes = self.problem.region.limits, self.map.target, self.map.sizes[2]
        floor = np.concatenate([target - self.eps, -target - self.eps, -limits])
        floor_size = np.concatenate([sizes + self.eps, sizes + self.eps, np.abs(limits)])
        row_scale, column_scale = self._scales()
        primal = System(self._product, self._slack, self._magnitude, floor, floor_size, row_scale)
        return primal, column_scale

    def _product(self, x: Floats) -> Floats:
        core = self.map.times(self.coefficients(x))
        return self._rows(core, -core, x, self.border)

    def _slack(self, x: Floats) -> Floats:
        core = self.map.at(self.coefficients(x))
        slack = self._rows(self.eps - core, self.eps + core, x, self.border)
        slack[2 * self.m :] += self.problem.region.limits
        return slack

    def _magnitude(self, x: Floats) -> Floats:
        rows, columns, _ = self.map.sizes
        core = rows * (columns @ _total(x, self.p))
        return self._rows(core, core, x, None if self.border is None else self._border_sizes)

    def _transposed_product(self, u: Floats) -> Floats:
        core = self.map.transposed(_difference(u, self.m))
        border = None if self.border is None else self._border_transposed
        return self._columns(core, -core, u, border)

    def _transposed_magnitude(self, u: Floats) -> Floats:
        rows, columns, _ = self.map.sizes
        core = columns * (rows @ _total(u, self.m))
        border = None if self.border is None else self._border_sizes_transposed
        return self._columns(core, core, u, border)

    def _rows(self, plus: Floats, minus: Floats, x: Floats, border: Matrix) -> Floats:
        return _assembled(plus, minus, self.growth * x[: 2 * self.p].sum(), border, x)

    def _columns(self, plus: Floats, minus: Floats, u: Floats, border: Matrix) -> Floats:
        return _assembled(plus, minus, self.growth * u[: 2 * self.m].sum(), border, u)

    def _block(self, rows: Indices, columns: Indices) -> Floats:
        row_signs = np.where(rows < self.m, 1.0, -1.0)[:, None]
        column_signs = np.where(columns < self.p, 1.0, -1.0)
        block = self.map.block(rows % self.m, columns % self.p)
        block = block * row_signs * column_signs + self.growth
        if self.border is not None:
            block[rows >= 2 * self.m] = 0
            block[:, columns >= 2 * self.p] = 0
            block += self.border[rows][:, columns].toarray()
        return block

    def _border(self, smallest_residual: bool) -> Matrix | None:
        if self.shape == (2 * self.m, 2 * self.p):
            return None
        region, p, m = self.problem.region, self.p, self.m
        entries = region.rows.tocoo()
        is_own = entries.col >= p
        values = -entries.data / np.append(self.problem.data.scale, np.ones(self.own))[entries.col]
        plus = entries.col + p * is_own
        minus = plus + np.where(is_own, self.free, p)
        parts = [(values, 2 * m + entries.row, plus), (-values, 2 * m + entries.row, minus)]
        core, signs = np.arange(2 * m), np.repeat([1.0, -1.0], m)
        if self.problem.has_free_intercept:
            parts.append((signs, core, np.full(2 * m, 2 * p + self.own)))
            parts.append((-signs, core, np.full(2 * m, 2 * p + self.free + self.own)))
        if smallest_residual:
            parts.append((np.ones(2 * m), core, np.full(2 * m, self.shape[1] - 1)))
        values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=self.shape)

    def _scales(self) -> tuple[Floats, Floats]:
        rows, columns, _ = self.map.sizes
        if self.problem.is_pure:
            columns = _positive(columns + self.growth)
        else:
            rows = columns = _positive(np.sqrt(columns**2 + self.growth))
        row_scale, column_scale = np.concatenate([rows, rows]), np.concatenate([columns, columns])
        if self.border is None:
            return row_scale, column_scale
        # The border's rows take their scale from b, then the extras theirs from those rows.
        sizes, core = self._border_sizes, 2 * self.m
        side = _largest(sizes[core:, : 2 * self.p], column_scale)
        extras = _largest(sizes[:, 2 * self.p :].T, np.append(row_scale, side))
        column_scale = np.append(column_scale, np.where(extras > 0, extras, columns.max()))
        side = _largest(sizes[core:], column_scale)
        return np.append(row_scale, np.where(side > 0, side, 1)), column_scale


def _largest(sizes: Matrix, scale: Floats) -> Floats:
    """The largest of each row once columns are divided by `scale`, skipping those without one."""
    entries, largest = sizes.tocoo(), np.zeros(sizes.shape[0])
    np.maximum.at(largest, entries.row, entries.data / np.where(scale, scale, np.inf)[entries.col])
    return largest


def _assembled(plus: Floats, minus: Floats, common: float, border: Matrix, x: Floats) -> Floats:
    core = np.concatenate([plus, minus])
    core += common
    if border is None:
        return core
    whole = border @ x
    whole[: core.size] += core
    return whole


def _difference(x: Floats, size: int) -> Floats:
    return x[:size] - x[size : 2 * size]


def _total(x: Floats, size: int) -> Floats:
    return x[:size] + x[size : 2 * size]


def _positive(scale: Floats) -> Floats:
    """A scale for every row or column, also for those that are all zero."""
    return np.where(scale > 0, scale, scale.max() or 1.0)
