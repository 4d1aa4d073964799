"""Intervals for kept columns by double selection, and how often the other columns are chosen."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import ndtri, stdtrit

from robustslope.arrays import Indices
from robustslope.fitting.columns import fit_columns, standing_out
from robustslope.fitting.rounds import Outcome
from robustslope.fitting.stages import Stage
from robustslope.fitting.subsets import Span
from robustslope.fitting.table import Table
from robustslope.problems.design import dense
from robustslope.problems.penalised_builders import sqrt_lasso
from robustslope.solving.solve import fastest

FALSE_CONTROLS = 1.0  # unrelated columns expected in the Lasso of a kept column
CONTROL_RATE = 0.5  # of false discoveries in a tall table; a missed confounder costs more
DETERMINED = 1e-10  # of a kept column's variance: if the others leave less, it has no own effect
LEAST_CURVATURE = 0.02  # of Huber's loss beyond its knee, where it has none


def controls(table: Table) -> tuple[list[Stage], Indices, Indices]:
    """The columns that predict the kept ones, which must stay lest they confound them.

    Returns the stages that screened them, their positions, and the positions of any kept columns
    that the others determine.
    """
    rows, stages, found, determined = np.flatnonzero(~table.remote), [], [], []
    for j in table.keep:
        target = dense(table.X[:, [j]]).ravel()
        used = rows if np.ptp(target[rows]) else np.arange(target.size)
        others = np.setdiff1d(table.candidates(used), j)
        if others.size == 0:
            continue
        data = table.data(used, others, target[used])
        if table.is_roomy(used):
            chosen = standing_out(table, data, others, (CONTROL_RATE, CONTROL_RATE))
        else:
            lam = -ndtri(FALSE_CONTROLS / (2 * others.size + 2)) / np.sqrt(2 * used.size)
            options = {"intercept": table.intercept, "standardize": True}
            problem = sqrt_lasso(data.X, data.y, lam, sample_weight=data.weights, **options)
            stages.append(Stage("controls", used, others, fastest(problem, table.seconds_left())))
            chosen = Span.of_largest(data, stages[-1].solution.coef).columns
        left = data.length(Span.of(data, chosen).least_squares(data.y)[1])
        if left**2 <= DETERMINED * data.length(data.centred_y) ** 2:
            determined.append(j)
        else:
            found += others[chosen].tolist()
    return stages, np.array(found, dtype=np.intp), np.array(determined, dtype=np.intp)


def half_width(stage: Stage, column: int, level: float) -> float:
    """Of the interval for a column of the stage, from the leave-one-out sandwich of Huber's loss.

    It allows for unequal spread and for weights. Student's quantile has Satterthwaite's degrees
    of freedom, which are few where few rows carry the estimate.
    """
    solution, data = stage.solution, stage.solution.problem.data
    span = Span.of(data, solution.support, np.flatnonzero(stage.columns == column))
    if span.freedom < 1 or column not in stage.columns[span.columns]:
        return np.inf
    X = np.column_stack([span.design.toarray(), *[np.ones(data.shape[0])] * data.intercept])
    weights = np.ones(data.shape[0]) if data.weights is None else data.weights
    curvature = weights * np.where(solution.shift == 0, 1, LEAST_CURVATURE)
    root = np.linalg.qr(X * np.sqrt(curvature)[:, None], mode="r")
    influence = cho_solve((root, False), X.T)
    leverage = curvature * np.einsum("ij,ji->i", X, influence)
    sensitivity = weights * influence[0] / data.scale[span.columns[0]]
    # A row that fits itself shows no error, so it is given that of a typical row.
    alone = leverage > 1 - 1e-8
    errors = solution.residual / np.where(alone, 1, 1 - leverage)
    errors[alone] = np.sqrt(np.mean(errors[~alone] ** 2))
    freedom = min(np.sum(sensitivity**2) ** 2 / np.sum(sensitivity**4), span.freedom)
    return float(-stdtrit(freedom, (1 - level) / 2) * np.linalg.norm(sensitivity * errors))


def refits_on_halves(outcome: Outcome, count: int, seed: int) -> Iterator[Stage]:
    """The choice of columns, made again on random halves of the rows that were kept."""
    rng, rows = np.random.default_rng(seed), outcome.stages[-1].rows
    for _ in range(count):
        half = np.sort(rng.choice(rows, max((rows.size + 1) // 2, min(rows.size, 3)), False))
        yield fit_columns(outcome.table, half, outcome.judgement.residual)[-1]
