"""The accelerator: guess a pattern on a few columns, solve it exactly, and price the others."""

from collections.abc import Iterator

from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.penalised.active_set import ActiveSet
from robustslope.solving.penalised.continuation import Continuation, Solved
from robustslope.solving.penalised.gradient import ProximalGradient
from robustslope.solving.penalised.least_distance import LeastDistance
from robustslope.solving.penalised.newton import ProximalNewton
from robustslope.solving.penalised.pricing import Method, optima, solved_ahead
from robustslope.solving.penalised.subproblem import Iterate
from robustslope.solving.penalised.working_set import WorkingSet
from robustslope.solving.proposals import Proposal
from robustslope.solving.settings import Settings


class FastEngine:
    """Proposes points for one data set, each level from where the last one ended."""

    method = "fast"

    def __init__(self) -> None:
        self._columns: WorkingSet | None = None
        self._solved: list[Solved] = []  # at the last two levels
        self._ahead: list[tuple[Floats, Iterate]] = []  # levels to come, optimal on the working set

    @staticmethod
    def supports(problem: object) -> bool:
        """The penalised builders, on the reals or the orthant."""
        return isinstance(problem, PenalisedProblem) and not problem.is_conic_only

    def proposals(self, problem: PenalisedProblem, settings: Settings) -> Iterator[Proposal]:
        """The points that seem optimal, by ever more patient methods, and then the last iterate."""
        if not self.supports(problem):
            raise ValueError(
                'method="fast" takes the penalised builders on the reals or the orthant; '
                'use method="conic" for other domains.'
            )
        is_warm, earlier = self._columns is not None, self._solved[-1:]
        if (columns := self._columns) and self._recall(columns, problem, settings):
            self._solved = [*earlier, columns.solved()]
            yield Proposal(*columns.unstacked(columns.point), Continuation.name)
        self._ahead.clear()
        columns = self._start(problem, settings)
        methods: list[Method] = [
            *([Continuation()] if is_warm else []),
            LeastDistance(),
            ProximalGradient(settings, problem.design.matrix.size),
            ProximalNewton(settings),
            ActiveSet(settings),
        ]
        for method in methods:
            for point in optima(columns, method, settings):
                self._solved = [*earlier, columns.solved()]
                yield Proposal(*columns.unstacked(point), method.name)
            if settings.expired:
                break
        last = columns.subproblem.with_own_dual(columns.point)
        yield Proposal(*columns.unstacked(last), method.name)

    def _recall(self, columns: WorkingSet, problem: PenalisedProblem, settings: Settings) -> bool:
        """Whether this level was solved ahead, and no other column must join."""
        self._ahead = self._ahead or solved_ahead(columns, problem, self._solved, settings)
        if not self._ahead:
            return False
        level, columns.point = self._ahead.pop(0)
        columns.set_weights(problem)
        columns.price()
        return bool((level == columns.level).all()) and not columns.grow(True)

    def _start(self, problem: PenalisedProblem, settings: Settings) -> WorkingSet:
        """Where the last levels point, or else at the best point without penalised columns."""
        if (columns := self._columns) is None:
            columns = WorkingSet(problem)
            guesses = ProximalGradient(settings, 0).guesses(columns.subproblem, columns.point)
            columns.point, _ = next(guesses)
            columns.price()
        else:
            columns.set_weights(problem)
        if len(self._solved) == 2:
            columns.start_from(self._solved[1].predicted(self._solved[0], columns.level))
        columns.grow(False)
        self._columns = columns
        return columns
