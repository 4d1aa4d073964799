"""The columns in play: which they are, and when more must join."""

import numpy as np

from robustslope.arrays import Floats, Indices, length
from robustslope.certificates.rounding import allowance
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.penalised.columns import INTERCEPT, Columns
from robustslope.solving.penalised.continuation import Solved
from robustslope.solving.penalised.subproblem import OPTIMAL, Block, Iterate, Subproblem

FEWEST_SPARE = 40  # columns beyond the support
LARGE_SHARE = 0.15  # of the columns
MOST_EXCHANGES = 25  # at one level, after which the set only grows. One at an optimum counts five


class WorkingSet:
    """The problem restricted to some columns, and the current point.

    It outlives a solve, so that the next level of a path starts where this one ended.

    Attributes:
        indices: The columns: any intercept, the unpenalised ones, and then the others.
        subproblem: The problem on them.
        point: The latest iterate.
        products: X'u for every column, when they were last priced.
    """

    def __init__(self, problem: PenalisedProblem) -> None:
        self.design, n = problem.design, problem.y.size
        weights, has_shifts = problem.sample_weight, problem.mu is not None
        self._roots = np.ones(n) if weights is None else np.sqrt(weights)
        self._y = problem.y * self._roots
        self._diagonal = 1 / self._roots if has_shifts else None
        self._size = (
            3 * _lower_quartile(problem.y) * n**0.5 if has_shifts else length(self._y) or 1.0
        )
        # Without shifts, centring has already removed the intercept.
        self._first = int(problem.data.intercept and has_shifts)
        self.indices: Indices = np.concatenate(
            [np.full(self._first, INTERCEPT), problem.unpenalised]
        )
        self._free = self.indices.size
        self._is_inside = np.zeros(self.design.shape[1], dtype=bool)
        self._is_inside[problem.unpenalised] = True
        self._columns = Columns.of(self.design, self.indices, self._roots)
        self.set_weights(problem)
        smoothing = problem.loss.smoothing(self._size)
        self.point = Iterate(np.zeros(self._free + n * has_shifts), self._y / smoothing, smoothing)
        self.products = np.zeros(self.design.shape[1])
        self._support_at_growth = 0

    def set_weights(self, problem: PenalisedProblem) -> None:
        """Move to another level."""
        self._problem, self._exchanges = problem, 0
        self._shift_weights = problem.shift_weights
        self._restrict()

    @property
    def level(self) -> Floats:
        mu = self._shift_weights
        return np.array([self._problem.lam[0], 0.0 if mu is None else mu[0]])

    def solved(self) -> Solved:
        """The current point, in a form that outlives the set."""
        x, u, smoothing = self.point
        whole, width = np.zeros(1 + self.design.shape[1]), self.indices.size
        whole[self.indices - INTERCEPT] = x[:width]
        return Solved(self.level, np.concatenate([whole, x[width:]]), u, self.products, smoothing)

    def start_from(self, start: Solved) -> None:
        """Its coefficients outside the set are zero."""
        shift = start.x[1 + self.design.shape[1] :]
        x = np.concatenate([start.x[self.indices - INTERCEPT], shift])
        self.point, self.products = Iterate(x, start.u, start.smoothing), start.products

    @property
    def is_everything(self) -> bool:
        return self.indices.size - self._first == self.design.shape[1]

    @property
    def is_filling(self) -> bool:
        """Whether the support has taken most of the room that it was last given."""
        support = np.count_nonzero(self.point.x[: self.indices.size])
        return bool(4 * support >= self._support_at_growth + 3 * self.indices.size)

    def unstacked(self, point: Iterate) -> tuple[Floats, Floats | None, Floats]:
        """The coefficients, shifts and dual point of the whole problem."""
        coef, width = np.zeros(self.design.shape[1]), self.indices.size
        coef[self.indices[self._first :]] = point.x[self._first : width]
        shift = None if self._diagonal is None else point.x[width:]
        if (weights := self._problem.sample_weight) is None:
            return coef, shift, point.u
        return coef, None if shift is None else shift / weights, point.u * self._roots

    def price(self) -> None:
        """One pass over the whole matrix."""
        self.point = self.subproblem.with_own_dual(self.point)
        self.products = self.design.correlate(self.point.u * self._roots)

    def price_together(self, points: list[Iterate]) -> None:
        """One pass for several points. The design remembers the products until `price` asks."""
        self.design.correlate_all(np.array([point.u for point in points]) * self._roots)

    def is_too_small(self) -> bool:
        """Whether a column outside the set breaks the dual constraint."""
        return self._demand() is not None

    def _demand(self) -> tuple[Indices, Floats, int] | None:
        """If so: the support, the size of each column's product, and how many want to enter."""
        if self.is_everything:
            return None
        inside, lam = self.indices[self._first :], self._problem.rank_weights
        x = self.point.x[self._first : self.indices.size].copy()
        x[: self._free - self._first] = 1
        support = inside[x != 0]
        scores = self.products.copy() if self._problem.nonnegative else np.abs(self.products)
        if lam[-1] == 0:
            scores -= allowance(length(self.point.u)) * self.design.column_norms
        scores[support] = -np.inf
        wanted = _violators(scores, lam[support.size - self._problem.unpenalised.size :])
        return None if self._is_inside[wanted].all() else (support, scores, wanted.size)

    def grow(self, is_optimal: bool) -> bool:
        """Take in the columns that break the dual constraint most, if any outside does."""
        if (demand := self._demand()) is None:
            return False
        (support, scores, wanted), (n, p) = demand, self.design.shape
        inside = self.indices[self._first :]
        self._exchanges += 5 if is_optimal else 1
        fewest = min(FEWEST_SPARE, max(p // 7, 20)) if n > p else FEWEST_SPARE
        spare = max(fewest, min(support.size, 2 * wanted + support.size // 4))
        size = support.size + spare
        scores[support] = np.inf
        if self._exchanges > MOST_EXCHANGES:
            scores[inside] = np.inf
            size = max(size, inside.size * 5 // 4 + fewest)
        chosen = np.arange(p) if size > 0.8 * p else np.argpartition(-scores, size)[:size]
        entering = np.sort(chosen[~self._is_inside[chosen]])
        self._is_inside[inside], self._is_inside[chosen] = False, True
        self._exchange(self._first + np.flatnonzero(~self._is_inside[inside]), entering)
        self._support_at_growth = support.size
        return True

    def _exchange(self, leaving: Indices, entering: Indices) -> None:
        """New columns take the places of those that leave, so that the others need not move."""
        width, x = self.indices.size, self.point.x
        count = width + entering.size - leaving.size
        sources = np.arange(count)
        places = np.concatenate([leaving[leaving < count], np.arange(width, count)])
        sources[places] = np.concatenate(
            [width + np.arange(entering.size), np.setdiff1d(np.arange(count, width), leaving, True)]
        )
        self.indices = np.concatenate([self.indices, entering])[sources]
        coef = np.concatenate([x[:width], np.zeros(entering.size)])[sources]
        self.point = self.point._replace(x=np.concatenate([coef, x[width:]]))
        # Few columns are not worth keeping, and a large share of X must not be held twice.
        if width <= self._free or (count > width and count > LARGE_SHARE * self.design.shape[1]):
            self._columns.release()
            self._columns = Columns.of(self.design, self.indices, self._roots)
        else:
            columns = Columns.of(self.design, entering, self._roots)
            self._columns = self._columns.exchanged(sources, columns)
        self._restrict()

    def _restrict(self) -> None:
        problem, first, free, width = self._problem, self._first, self._free, self.indices.size
        blocks = [
            Block(slice(0, first), np.zeros(first)),
            Block(slice(first, free), np.zeros(free - first), problem.nonnegative),
            Block(slice(free, width), problem.rank_weights[: width - free], problem.nonnegative),
        ]
        if self._shift_weights is not None:
            blocks.append(Block(slice(width, width + self._y.size), self._shift_weights))
        blocks = [block for block in blocks if block.weights.size]
        self.subproblem = Subproblem(
            self._columns, self._y, self._size, problem.loss, blocks, self._diagonal
        )


def _violators(scores: Floats, weights: Floats) -> Indices:
    """The columns whose scores, largest first, exceed the next weights by most in total."""
    order = np.flatnonzero(scores > weights[-1])
    order = order[np.argsort(-scores[order])]
    excess = np.cumsum(scores[order] - (1 + OPTIMAL) * weights[: order.size])
    return order[: excess.argmax() + 1] if excess.max(initial=0) > 0 else order[:0]


def _lower_quartile(y: Floats) -> float:
    """Of the non-zero |y|. Outliers in most rows cannot move it."""
    sizes = np.abs(y[y != 0])
    return float(np.partition(sizes, sizes.size // 4)[sizes.size // 4]) if sizes.size else 1.0
