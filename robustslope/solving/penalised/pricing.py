"""Run a method on the working set, and price the other columns along the way."""

from collections.abc import Iterator
from typing import Protocol

from robustslope.arrays import Floats
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.penalised.active_set import ActiveSet
from robustslope.solving.penalised.continuation import Continuation, Solved
from robustslope.solving.penalised.face import factorisation_cost
from robustslope.solving.penalised.polish import polish
from robustslope.solving.penalised.subproblem import Iterate, Subproblem
from robustslope.solving.penalised.working_set import WorkingSet
from robustslope.solving.settings import Settings
from robustslope.solving.threads import on_one_thread

FEWEST_AHEAD, MOST_AHEAD = 3, 16  # levels that are priced together


class Method(Protocol):
    """An iterative method for the problem on the working set."""

    name: str

    def guesses(self, problem: Subproblem, point: Iterate) -> Iterator[tuple[Iterate, bool]]:
        """Its iterates from a starting point, each with whether it is worth polishing."""


def optima(columns: WorkingSet, method: Method, settings: Settings) -> Iterator[Iterate]:
    """The points that seem optimal on all columns. The method resumes whenever more must join."""
    has_grown, is_optimal = True, False
    while has_grown and not settings.expired:
        has_grown = False
        iterates = _iterates(columns.subproblem, method, columns.point, is_optimal, settings)
        for columns.point, is_optimal in on_one_thread(iterates):
            if not columns.is_everything and (is_optimal or _is_worth_pricing(columns)):
                columns.price()
                if has_grown := columns.grow(is_optimal):
                    break
            if is_optimal:
                yield columns.point


def _iterates(
    problem: Subproblem, method: Method, start: Iterate, is_close: bool, settings: Settings
) -> Iterator[tuple[Iterate, bool]]:
    """The method's guesses and their polished versions, each with whether it seems optimal."""
    short = problem if isinstance(method, ActiveSet) else problem.compressed
    start = short.with_own_dual(start)
    if is_close or isinstance(method, Continuation):  # whose guess is a poor start for the others
        for guess, _ in Continuation().guesses(short, start):
            yield from _polished(problem, short, guess, settings)
    if not isinstance(method, Continuation):
        for guess, is_promising in method.guesses(short, start):
            if is_promising:
                yield from _polished(problem, short, guess, settings)
            yield guess, False
            if settings.expired:
                return


def _polished(
    problem: Subproblem, short: Subproblem, guess: Iterate, settings: Settings
) -> Iterator[tuple[Iterate, bool]]:
    """On the compressed problem first, and on the true one if those digits are not enough."""
    for point in polish(short, guess, settings):
        point = problem.with_own_dual(point)
        if short is problem or all(block.weights[0] for block in problem.blocks):
            yield point, True  # an unpenalised column's product must be zero to the last digit
        if short is not problem:
            yield from ((exact, True) for exact in polish(problem, point, settings))
            return


def _is_worth_pricing(columns: WorkingSet) -> bool:
    """Whether to look at the other columns before the problem on these is solved."""
    cost = factorisation_cost(columns.subproblem, columns.point.x)
    return columns.is_filling or columns.design.matrix.size < cost


def solved_ahead(
    columns: WorkingSet, problem: PenalisedProblem, solved: list[Solved], settings: Settings
) -> list[tuple[Floats, Iterate]]:
    """Where passes over X cost more than solves, solve several levels and price them in one pass.

    It stops once the predicted products call for more columns.
    """
    if len(solved) < 2 or len(settings.upcoming) < FEWEST_AHEAD:
        return []
    cost = factorisation_cost(columns.subproblem.compressed, columns.point.x)
    if problem.design.matrix.size < 2 * cost:
        return []
    found, (earlier, last) = [], solved
    for level in (None, *settings.upcoming[:MOST_AHEAD]):
        columns.set_weights(problem if level is None else problem.at_level(level))
        columns.start_from(last.predicted(earlier, columns.level))
        if columns.is_too_small():
            break
        iterates = _iterates(columns.subproblem, Continuation(), columns.point, False, settings)
        columns.point, is_optimal = next(on_one_thread(iterates), (columns.point, False))
        if not is_optimal:
            break
        found.append((columns.level, columns.point))
        earlier, last = last, columns.solved()
    if len(found) > FEWEST_AHEAD:
        columns.price_together([point for _, point in found])
    return found
