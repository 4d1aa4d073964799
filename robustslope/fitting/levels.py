"""Walk down a selector's path, and find the columns that stand out on the way."""

from dataclasses import dataclass

import numpy as np

from robustslope.arrays import Floats, Indices, frozen, length
from robustslope.errors import SolveError, TimeLimitError
from robustslope.fitting.subsets import (
    Span,
    Subset,
    best_subset,
    criterion,
    entry_threshold,
    largest_model,
    resolution,
)
from robustslope.problems.data import Data
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.path import Path
from robustslope.solving.settings import Settings
from robustslope.solving.solution import Solution
from robustslope.solving.solve import certified_solution, route_for

STEP = 0.75  # from one bound to the next
DEPTH = 1e-6  # the last positive bound over the first
COST_OF_COLUMN = 1.2  # degrees of freedom; at 1, the least risk on a path often overfits
WORST_CONDITION = 1e9  # of Z'Z on a support, as its dual shows; lower levels only get worse
FEW = 5  # columns; beyond these, a level is skipped wherever the support has stopped growing
BEYOND_DOUBT = 2  # times the t statistic that lets a column enter


@dataclass(frozen=True, eq=False)
class Walk:
    """A path, and what it shows.

    Attributes:
        path: The solutions.
        scores: The extended BIC of each one's support.
        columns: The columns that stand out, all of which `chosen` uses.
        chosen: The solution to report.
        shrunk: Whether that is expected to predict better than least squares on `columns`.
    """

    path: Path[SelectorProblem]
    scores: Floats
    columns: Indices
    chosen: Solution[SelectorProblem]
    shrunk: bool


def walk(problem: SelectorProblem, over: str, levels: Floats, settings: Settings) -> Walk:
    """Solve at falling levels, until the supports are far larger than the best subset so far.

    Raises:
        InfeasibleError: The first level is infeasible.
    """
    data, position = problem.data, 0
    (n, p), floor = data.shape, resolution(data.y) ** 2
    route = route_for(problem, settings)
    solutions: list[Solution[SelectorProblem]] = []
    scores, subsets = [], []
    while True:
        try:
            solution = certified_solution(route, problem.at_level(levels[position], over), settings)
        except SolveError as error:  # the levels above are all that can be compared
            if not solutions or isinstance(error, TimeLimitError):
                raise
            break
        size = solution.support.size
        if size > largest_model(data) and solutions:
            break
        span = Span.of_largest(data, solution.coef)
        residual = span.least_squares(data.y)[1]
        variance = length(residual) ** 2 / span.freedom
        has_stalled = any(FEW < size <= each.support.size for each in solutions[-2:])
        solutions.append(solution)
        scores.append(criterion(max(variance, floor), n, p, span.columns.size))
        subsets.append(best_subset(span, data.y))
        best, last = min(subsets, key=lambda subset: subset.score), levels.size - 1
        if position == last or size > 2 * best.columns.size + min(n // 4, 50):
            break
        if np.abs(solution.dual[:p]) @ problem.map.sizes[0] ** 2 > WORST_CONDITION:
            break
        is_complete = _level_of(data, residual) == 0  # no column can join
        stride = last if is_complete else 1 + has_stalled
        position = min(position + stride, max(last - 1, position + 1))
        has_width = levels[position] or getattr(problem, "delta" if over == "eps" else "eps")
        if not (has_width or is_complete) and largest_model(data) < p:
            break  # a bound of no width would interpolate
    path = Path(over, np.array([getattr(s.problem, over) for s in solutions]), tuple(solutions))
    return Walk(path, frozen(np.array(scores)), *_choice(path, scores, subsets))


def _choice(
    path: Path[SelectorProblem], scores: list[float], subsets: list[Subset]
) -> tuple[Indices, Solution[SelectorProblem], bool]:
    """The best subset and the level closest to it, unless the data are not sparse enough for that.

    Under a sparse model, finding a column among p costs about 2 log(p) in `_risk`. A level that
    costs more, or twice that if its columns are beyond doubt, gives way to that of least risk.
    Also says whether that beats a refit.
    """
    subset = min(subsets, key=lambda each: each.score)
    problem, columns = path[0].problem, np.sort(subset.columns)
    data, (n, p) = problem.data, problem.data.shape
    holding = [i for i, each in enumerate(path) if each.coef[columns].all()]
    closest = min(holding[::-1], key=lambda i: scores[i])
    if problem.compensation is not None:  # the residual then favours biased coefficients
        return columns, path[closest], False
    risks = [_risk(data, each.residual, each.support.size) for each in path]
    safest, price = int(np.argmin(risks)), 2 * np.log(max(p, 2))
    doubtful = np.count_nonzero(subset.t < BEYOND_DOUBT * entry_threshold(n, p, columns.size))
    refit = _risk(data, Span.of(data, columns).least_squares(data.y)[1], columns.size)
    shrunk = bool(risks[safest] + price / 2 < refit + price * doubtful)
    allowed = price * max(columns.size, 1) * (1 if doubtful else 2)
    is_costly = risks[closest] > risks[safest] + allowed
    if shrunk and safest not in holding:  # among near copies, each level uses other columns
        return np.sort(subsets[safest].columns), path[safest], True
    safest = min(holding, key=lambda i: risks[i])
    return columns, path[safest if shrunk or is_costly else closest], shrunk


def _risk(data: Data, residual: Floats, size: int) -> float:
    """n log(error on new rows), by generalised cross-validation."""
    n = residual.size
    left = max(1 - (COST_OF_COLUMN * size + data.intercept) / n, 1 / n)
    return 2 * n * float(np.log(max(length(residual) / n**0.5, resolution(data.y)) / left))


def noise_level(data: Data, columns: Indices) -> float:
    """|Z'r / n|_inf for the residual r of least squares on the columns; zero if it is rounding."""
    return _level_of(data, Span.of(data, columns).least_squares(data.y)[1])


def _level_of(data: Data, residual: Floats) -> float:
    level = float(np.abs(data.design.correlate(residual)).max()) / residual.size
    return level if level > resolution(data.y) * _mean_square(data) ** 0.5 else 0.0


def eps_levels(problem: SelectorProblem) -> Floats:
    """From the level at which zero meets the bound, down to zero."""
    return np.unique(np.abs(problem.map.target).max() * _fractions(DEPTH))[::-1]


def delta_levels(problem: SelectorProblem, match: Solution[SelectorProblem] | None) -> Floats:
    """From a delta that shrinks by four fifths to the least, through one that gives `match`."""
    largest = float(np.abs(problem.map.target).max())
    if problem.eps >= largest:
        return np.zeros(1)
    growth = 4 * _mean_square(problem.data) * _fractions(max(problem.eps / largest / 100, DEPTH))
    if match is not None and match.objective > 0:
        growth = np.append(growth, (match.problem.eps - problem.eps) / match.objective)
    growth = np.maximum(growth, _sampling_error(problem))
    return np.unique(growth / (0.5 + np.sqrt(0.25 + growth)))[::-1]


def _sampling_error(problem: SelectorProblem) -> float:
    """That of an entry of Z'Z / n - D, which can be nearly singular within it. Zero without D."""
    if problem.compensation is None:
        return 0.0
    data = problem.data
    variance = float((problem.compensation / data.scale**2).max()) * _mean_square(data)
    return (variance / data.shape[0]) ** 0.5


def _fractions(depth: float) -> Floats:
    return np.append(STEP ** np.arange(np.log(depth) / np.log(STEP)), 0)


def _mean_square(data: Data) -> float:
    return float(data.design.column_norms.max()) ** 2 / data.shape[0]
