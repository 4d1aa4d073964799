"""Choose the columns, and whether to shrink their coefficients, on the rows that are kept."""

import numpy as np

from robustslope.arrays import Floats, Indices
from robustslope.fitting.flagging import left_out, noise_scale
from robustslope.fitting.stages import Stage, problem_on
from robustslope.fitting.subsets import (
    Span,
    Subset,
    best_subset,
    entry_threshold,
    largest_model,
    resolution,
)
from robustslope.problems.data import Data
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.path import descent
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve, vanishing_level

SHIFT_CONSTANT = 1.4  # puts Huber's knee at about 1.9 standard deviations of Gaussian noise
SLIGHT = 0.3  # standard errors: a level that shrinks by less ends the path once the risk is flat
DEPTH = 1e-3  # the last level of the path over the first
FEW_COLUMNS = 100  # up to here, a tall table's columns are all candidates for the refit

# In units of `_risk`, in which a useless column costs about 1.
PATIENCE = 16.0  # the path ends this far above its least risk
TEMPERATURE = 8.0  # levels this far above the least risk count 1 / e as much
PREFERENCE = 3.0  # for the sparse refit over the shrunk fit

Penalised = Solution[PenalisedProblem]


def fit_columns(data: Data, rows: Indices) -> list[Stage]:
    """The shrunk fit of least estimated risk, followed by a sparse refit if that is as good.

    A clear signal is estimated best without shrinkage on its own columns, and a weak one with
    shrinkage on many.
    """
    everything = np.arange(data.shape[1])
    problem = problem_on(data, rows, everything, 1.0, SHIFT_CONSTANT)
    solutions, risks, too_large = _path(problem)
    # The risks are noisy, so their weighted centre is a better level than their minimiser.
    weights = np.exp((risks.min() - risks) / TEMPERATURE)
    centre = round(np.average(np.arange(risks.size), weights=weights))
    selection = Stage("selection", rows, everything, solutions[centre])
    subset = _subset(solutions[risks.argmin()])
    if too_large is not None:
        # A clear signal on very many columns shows only close to interpolation.
        deeper = _subset(solve(problem.at_level(too_large / 2)))
        subset = min(subset, deeper, key=lambda each: each.score)
    if (columns := np.sort(subset.columns)).size:
        solution = solve(problem_on(data, rows, columns, 0.0, SHIFT_CONSTANT))
    else:
        columns, solution = everything, solutions[0]
    if _prefer(solution, subset, selection.solution):
        return [selection, Stage("refit", rows, columns, solution)]
    return [selection]


def _prefer(refit: Penalised, subset: Subset, shrunk: Penalised) -> bool:
    """Whether the refit on the subset is as good as the shrunk fit, as far as the data tell."""
    if np.isin(shrunk.support, subset.columns).all():
        return True
    optimism, margin = _optimism(subset, *shrunk.problem.data.shape), PREFERENCE
    if subset.columns.size and optimism < 1:
        # Columns beyond doubt give way only to a gain well above the noise in the comparison.
        margin += 2 * np.sqrt(shrunk.support.size)
    return _risk(refit) + optimism <= _risk(shrunk) + margin


def prediction_error(solution: Penalised) -> float:
    """The scale of errors on new rows, by generalised cross-validation for Huber's loss."""
    data = solution.problem.data
    n, parameters = data.shape[0], solution.support.size + data.intercept
    return max(noise_scale(left_out(solution, parameters / n, n - parameters)), resolution(data.y))


def _risk(solution: Penalised) -> float:
    return 2 * solution.residual.size * float(np.log(prediction_error(solution)))


def _path(problem: PenalisedProblem) -> tuple[list[Penalised], Floats, float | None]:
    """Solutions from the empty model down to a little past the least risk, with their risks.

    Also the level at which the support outgrew `largest_model`, if that is what ended the path.
    """
    n, p = problem.data.shape
    step = 0.85 if 4 * p > n else 0.7
    top = vanishing_level(problem) * (1 + 1e-6)
    levels = top * step ** np.arange(np.log(DEPTH) / np.log(step)) if top else np.ones(1)
    solutions: list[Penalised] = []
    risks: list[float] = []
    for solution in descent(problem, levels, "lam"):
        if solution.support.size > largest_model(problem.data):
            return solutions, np.array(risks), float(solution.problem.lam[0])
        solutions.append(solution)
        risks.append(_risk(solution))
        exact = not np.any(np.abs(solution.residual) > resolution(problem.y))
        slight = solution.support.size == p or solution.problem.lam[0] * np.sqrt(2 * n) < SLIGHT
        flat = slight and len(risks) > 1 and abs(risks[-1] - risks[-2]) < 1
        if (exact and solution.support.size) or flat or risks[-1] > min(risks) + PATIENCE:
            break
    return solutions, np.array(risks), None


def _subset(solution: Penalised) -> Subset:
    """The columns that stand out, for the response with the solution's shifts taken off."""
    data = solution.problem.data
    n, p = data.shape
    few = p <= min(FEW_COLUMNS, n // 4)
    span = Span.of(data, np.arange(p)) if few else Span.of_largest(data, solution.coef)
    return best_subset(span, data.y - solution.shift)


def _optimism(subset: Subset, n: int, p: int) -> float:
    """What `_risk` misses because the same rows chose the columns.

    By Stein's formula a hard threshold costs extra degrees of freedom for each t statistic near
    it. The factor is about three times Stein's, as columns just below the threshold go uncounted.
    """
    threshold = entry_threshold(n, p, subset.columns.size)
    return float(3 * threshold * np.exp(-(np.maximum(subset.t - threshold, 0) ** 2) / 2).sum())
