"""Walk down a selector's path, and find the columns that stand out on the way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Indices, frozen, length
from robustslope.errors import InfeasibleError
from robustslope.fitting.subsets import Span, best_subset, criterion, largest_model, resolution
from robustslope.problems.data import Data
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.path import Path, descent
from robustslope.solving.solution import Solution

STEP = 0.75  # from one bound to the next
DEPTH = 1e-6  # the last positive bound over the first


@dataclass(frozen=True, eq=False)
class Walk:
    """A path, the extended BIC of each level's support, and the best subset of any support."""

    path: Path[SelectorProblem]
    scores: Floats
    columns: Indices

    @property
    def chosen(self) -> Solution[SelectorProblem]:
        """Of the levels that hold `columns`, the least shrunk of those that hold least else."""
        holding = [i for i, each in enumerate(self.path) if each.coef[self.columns].all()]
        return self.path[min(holding[::-1], key=lambda i: self.scores[i])]


def walk(problem: SelectorProblem, over: str, levels: Floats) -> Walk:
    """Solve at falling levels, until the supports are far larger than the best subset so far.

    Raises:
        InfeasibleError: The first level is infeasible.
    """
    data = problem.data
    (n, p), floor = data.shape, resolution(data.y) ** 2
    solutions: list[Solution[SelectorProblem]] = []
    scores, subsets = [], []
    for solution in _feasible_descent(problem, levels, over):
        size = solution.support.size
        if size > largest_model(data) and solutions:
            break
        span = Span.of_largest(data, solution.coef)
        variance = length(span.least_squares(data.y)[1]) ** 2 / span.freedom
        solutions.append(solution)
        scores.append(criterion(max(variance, floor), n, p, span.columns.size))
        subsets.append(best_subset(span, data.y))
        best = min(subsets, key=lambda subset: subset.score)
        if size > 2 * best.columns.size + min(n // 4, 50):
            break
    path = Path(over, np.array([getattr(s.problem, over) for s in solutions]), tuple(solutions))
    return Walk(path, frozen(np.array(scores)), np.sort(best.columns))


def noise_level(data: Data, columns: Indices) -> float:
    """|Z'r / n|_inf for the residual r of least squares on the columns; zero if it is rounding."""
    residual = Span.of(data, columns).least_squares(data.y)[1]
    level = float(np.abs(data.design.correlate(residual)).max()) / residual.size
    return level if level > resolution(data.y) * _mean_square(data) ** 0.5 else 0.0


def eps_levels(problem: SelectorProblem) -> Floats:
    """From the level at which zero meets the bound, down to zero."""
    return np.unique(np.abs(problem.map.target).max() * _fractions(DEPTH))[::-1]


def delta_levels(problem: SelectorProblem, match: Solution[SelectorProblem] | None) -> Floats:
    """From a delta that shrinks by four fifths down to zero, through one that gives `match`."""
    largest = float(np.abs(problem.map.target).max())
    if problem.eps >= largest:
        return np.zeros(1)
    growth = 4 * _mean_square(problem.data) * _fractions(max(problem.eps / largest / 100, DEPTH))
    if match is not None and match.objective > 0:
        growth = np.append(growth, (match.problem.eps - problem.eps) / match.objective)
    return np.unique(growth / (0.5 + np.sqrt(0.25 + growth)))[::-1]


def _feasible_descent(
    problem: SelectorProblem, levels: Floats, over: str
) -> Iterator[Solution[SelectorProblem]]:
    """The solutions down to the last feasible level, skipping those that can add no column."""
    found = False
    try:
        for solution in descent(problem, levels, over):
            found = True
            yield solution
            if getattr(solution.problem, over) > levels[-1] and _is_complete(solution):
                yield from descent(problem, levels[-1:], over)
                return
    except InfeasibleError:
        if not found:
            raise


def _is_complete(solution: Solution[SelectorProblem]) -> bool:
    data, support = solution.problem.data, solution.support
    return support.size <= largest_model(data) and noise_level(data, support) == 0


def _fractions(depth: float) -> Floats:
    return np.append(STEP ** np.arange(np.log(depth) / np.log(STEP)), 0)


def _mean_square(data: Data) -> float:
    return float(data.design.column_norms.max()) ** 2 / data.shape[0]
