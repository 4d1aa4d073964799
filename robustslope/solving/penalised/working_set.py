"""Grow a set of columns until the certificate holds on all of them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.penalised.certificate import certify
from robustslope.solving.penalised.conic import whole_guesses
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.penalised.search import Candidate, Search
from robustslope.solving.penalised.uniqueness import is_unique, possible_ranks
from robustslope.solving.settings import Settings

SMALLEST_SET, SMALLEST_INCREASE = 50, 15
MOST_ROUGH_ROUNDS = 12
COSTLY_PASS = 5_000_000  # entries of X, past which a pass costs more than a restricted solve


class WorkingSet:
    """The columns in play, the problem restricted to them, and the current point.

    It outlives a solve, so that the next level of a path starts where this one ended.
    """

    def __init__(self, problem: PenalisedProblem, y: Floats, response_size: float) -> None:
        data = problem.data
        self.design, self.centred = data.design, data.intercept
        self.columns: Indices = np.arange(0)
        self.program = Restricted(
            self.design.take(self.columns),
            y,
            response_size,
            problem.loss,
            problem.lam,
            problem.shift_weights,
            fits_intercept=data.intercept and problem.mu is not None,
        )
        softness = problem.loss.softness(response_size)
        self.point = Point(np.zeros(self.program.size), y / softness, softness)
        self.products: Floats | None = None  # X'u, for every column
        self._search: Search | None = None

    def solve(self, problem: PenalisedProblem, settings: Settings) -> tuple[Candidate, str]:
        """The best candidate, with its certificate on the whole problem, and the solver."""
        self.program = replace(self.program, lam=problem.lam)
        search = self._search = Search(settings, self.centred, self._search)
        if settings.whole:
            self._restrict(np.arange(self.design.shape[1]))
            answers = whole_guesses(problem, self.program, settings)
            return self._exact_round(search, answers), search.solver
        if self.products is None:
            self._move_to(search.rough(self.program, self.point))
        if self._grow() and (
            not search.is_warm or self.point.softness >= search.floor(self.program)
        ):
            self._rough_rounds(search)
        increase = SMALLEST_INCREASE  # doubles, so that all the columns are soon reached
        while True:
            best = self._exact_round(search)
            if best.certificate.gap <= settings.target or settings.expired:
                return best, search.solver
            if (columns := self._next_columns(self.columns.size + increase)) is None:
                return best, search.solver
            del best  # which holds the old copy of the columns
            self._restrict(columns)
            increase *= 2

    def solve_without_columns(self, settings: Settings) -> Floats:
        """X'u at the best point that has no coefficients."""
        self._exact_round(Search(settings, self.centred))
        assert self.products is not None
        return self.products

    def is_unique(self, best: Candidate) -> bool:
        """Whether the whole problem has one solution."""
        assert self.products is not None
        possible = np.flatnonzero(possible_ranks(self.products, self.program.lam, 0.0))
        missing = np.setdiff1d(possible, self.columns, assume_unique=True)
        program = self.program
        if missing.size > program.y.size:
            return False
        if missing.size:
            program = replace(program, design=self.design.take(np.append(self.columns, missing)))
        return is_unique(program, best.point.u, best.face)

    @property
    def coef(self) -> Floats:
        """The coefficients of the columns in the set."""
        return self.point.x[: self.columns.size]

    @property
    def is_everything(self) -> bool:
        return self.columns.size == self.design.shape[1]

    @property
    def _pass_is_costly(self) -> bool:
        return self.design.matrix.size > COSTLY_PASS

    @property
    def _most_copied(self) -> float:
        """A larger copy would save little time, or on tall data take half of X in memory."""
        n, p = self.design.shape
        if n <= p:
            return 0.7 * p
        vectors = 10 if self.program.shift_weights is None else 70  # of length n, also held
        return max(p / 6, 0.4 * p - vectors)

    def _rough_rounds(self, search: Search) -> None:
        """Grow the set on cheap guesses, until it seems to hold the solution."""
        for _ in range(MOST_ROUGH_ROUNDS):
            self.point = search.rough(self.program, self.point)
            roomy = 2 * np.count_nonzero(self.coef) < self.columns.size
            if self.is_everything or (roomy and self._pass_is_costly) or search.settings.expired:
                return
            self._move_to(self.point)
            if not self._grow():
                return

    def _exact_round(self, search: Search, answers: Iterable[tuple[Point, str]] = ()) -> Candidate:
        best = search.exact(self.program, self.point, answers)
        products = self._move_to(best.point)
        if self.is_everything:
            return best
        outside = np.delete(products, self.columns)
        x, u, _ = best.point
        return best._replace(
            certificate=certify(self.program, x, u, search.settings.target, outside)
        )

    def _move_to(self, point: Point) -> Floats:
        self.point, self.products = point, self.design.correlate(point.u)
        return self.products

    def _grow(self) -> bool:
        if (columns := self._next_columns(0)) is not None:
            self._restrict(columns)
        return columns is not None

    def _next_columns(self, smallest: int) -> Indices | None:
        """The support and the columns that the dual pulls hardest; None if none outside enters.

        Idle columns make room for them, so the set may shrink, but not below `smallest`.
        """
        assert self.products is not None
        if self.is_everything:
            return None
        lam, support = self.program.lam, self.columns[self.coef != 0]
        pulls = np.abs(self.products)
        pulls[support] = 0
        order = np.flatnonzero(pulls > lam[-1])
        order = order[np.argsort(-pulls[order])]
        excess = np.cumsum(pulls[order] - lam[support.size : support.size + order.size])
        wanted = order[: excess.argmax() + 1] if excess.max(initial=0) > 0 else order[:0]
        if np.isin(wanted, self.columns).all():
            return None
        n, p = self.design.shape
        fewest = min(SMALLEST_SET, max(p // 7, 20)) if n > p else SMALLEST_SET
        room = max(fewest, min(support.size, 2 * wanted.size + support.size // 4))
        size = max(support.size + room, smallest)
        if size > self._most_copied:
            return np.arange(p)
        pulls[support] = np.inf
        return np.sort(np.argpartition(-pulls, size)[:size])

    def _restrict(self, columns: Indices) -> None:
        coef = np.zeros(self.design.shape[1])
        coef[self.columns] = self.coef
        x = np.concatenate([coef[columns], self.point.x[self.columns.size :]])
        self.columns, self.point = columns, self.point._replace(x=x)
        # Let go of the old columns before copying the new ones.
        self.program = replace(self.program, design=self.design.take(columns[:0]))
        design = self.design if self.is_everything else self.design.take(columns)
        self.program = replace(self.program, design=design)
