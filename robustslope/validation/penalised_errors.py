"""Measure a candidate for a penalised problem.

Everything is computed from the candidate's difference to the reference, so that whatever is huge
in both cancels exactly.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.errors import NotCertifiedError
from robustslope.kernels import sorted_l1
from robustslope.problems.data import Data
from robustslope.problems.losses import Loss, Squared
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solution import Solution
from robustslope.solving.solve import solve
from robustslope.validation.candidate import Candidate, Errors
from robustslope.validation.yardstick import CLEAR, DOMINANT, ROUNDING, Yardstick, relative

FIFTEEN_DIGITS = 5e-15  # the relative error of a number as R writes it
SLACK = 1e-6  # a dual constraint with more relative slack is surely inactive

Reference = Solution[PenalisedProblem]


@dataclass(frozen=True, eq=False)
class Completion:
    """What a candidate does to the reference's residual, and to the penalty on its shifts."""

    residual_change: Floats
    shift_cost: float = 0.0


def penalised_errors(reference: Reference, candidate: Candidate, sizes: Yardstick) -> Errors:
    problem, loss = reference.problem, reference.problem.loss
    b, optimal = problem.data.scale * candidate.coef, problem.data.scale * reference.coef
    completion = _complete(reference, candidate, sizes)
    change, norm = completion.residual_change, length(reference.residual)
    penalty_change = _norm_change(optimal, b, problem.lam)
    squares = float(change @ (change + 2 * reference.residual))
    new_norm = length(reference.residual + change)
    excess = _loss_change(loss, norm, new_norm, squares) + penalty_change + completion.shift_cost

    penalty_rounding = ROUNDING * sorted_l1(optimal, problem.lam)
    rounding = _cost_of_error(reference, sizes.fit_rounding) + penalty_rounding
    size = _objective_size(reference, sizes)

    # Every optimum has r = softness * u, and meets the dual point's constraints with equality.
    misfit = change - (loss.softness(new_norm) - loss.softness(norm)) * reference.dual
    products = problem.data.design.correlate(reference.dual)
    noise = CLEAR * ROUNDING * problem.data.design.column_norms * length(reference.dual)
    is_stray = np.sign(b) * products + noise < problem.lam[-1] * (1 - SLACK)
    step = b - optimal
    slack = penalty_change - products @ step - noise @ np.abs(step) - penalty_rounding
    drift = max(
        sizes.relative_fit(length(misfit)),
        sizes.relative_coef(np.where(is_stray, candidate.coef, 0)),
        relative(slack, sorted_l1(problem.data.scale * sizes.typical, problem.lam)),
    )
    return Errors(
        objective=reference.objective + excess,
        suboptimality=relative(excess - rounding, size),
        violation=0.0,
        drift=drift,
        is_level=excess <= ROUNDING * size,
    )


def _complete(reference: Reference, candidate: Candidate, sizes: Yardstick) -> Completion:
    """Give the candidate its best intercept and shifts, where it has none."""
    problem, data = reference.problem, reference.problem.data
    step = candidate.coef - reference.coef
    move = data.design.times(step * data.scale)
    is_free = data.intercept and candidate.intercept is None
    if data.intercept and candidate.intercept is not None:
        move = move + (candidate.intercept - reference.intercept + data.mean @ step)
    weights = problem.shift_weights
    if weights is None:
        return Completion(-move)  # with centred columns, the best intercept stays where it was

    given = np.zeros(move.size) if candidate.shift is None else candidate.shift - reference.shift
    reach = length(move) + length(given) + length(reference.residual)
    start = narrowed(reference.shift, max(4 * reach, sizes.fit))
    level, shift = _best_shifts(problem, reference.residual + start - move, is_free)
    if candidate.shift is not None:
        # A huge shift cannot be written down precisely, so each may move by its rounding error.
        play = FIFTEEN_DIGITS * np.abs(reference.shift)
        shift = np.clip(shift, start + given - play, start + given + play)
        level = float(np.mean(reference.residual + start - shift - move)) if is_free else 0.0
    return Completion(start - shift - move - level, _norm_change(start, shift, weights))


def narrowed(shift: Floats, widest: float) -> Floats:
    """The same signs and ranks, and so the same optimality, with no gap wider than `widest`."""
    order = np.argsort(np.abs(shift))
    gaps = np.diff(np.abs(shift[order]), prepend=0)
    sizes = np.empty(shift.size)
    sizes[order] = np.cumsum(np.minimum(gaps, widest))
    return np.sign(shift) * sizes


def _best_shifts(problem: PenalisedProblem, errors: Floats, is_free: bool) -> tuple[float, Floats]:
    """The intercept and shifts that best explain `errors`, without any columns."""
    assert problem.mu is not None
    unit = float(np.abs(errors).max())
    if unit == 0:
        return 0.0, errors
    data = Data.of(np.zeros(errors.size), errors / unit, intercept=is_free)
    mu = problem.mu / unit ** (problem.loss.degree - 1)
    best: Any
    try:
        best = solve(replace(problem, data=data, lam=np.ones(1), mu=mu))
    except NotCertifiedError as error:
        best = error.best  # any shifts at all bound the candidate's objective from above
    return unit * best.intercept, unit * best.shift


def _norm_change(old: Floats, new: Floats, weights: Floats) -> float:
    """J(new) - J(old), rank by rank."""
    return float((np.sort(np.abs(new)) - np.sort(np.abs(old))) @ weights[::-1])


def _loss_change(loss: Loss, norm: float, new_norm: float, squares: float) -> float:
    """The change of the loss, given `squares` = new_norm^2 - norm^2 without cancellation."""
    if isinstance(loss, Squared) or squares == 0:
        return squares / (2 * loss.n)
    return loss.value(squares / (norm + new_norm))


def _cost_of_error(reference: Reference, error: float) -> float:
    """What the loss charges for an error of this length at a right angle to the residual."""
    norm = length(reference.residual)
    return _loss_change(reference.problem.loss, norm, float(np.hypot(norm, error)), error**2)


def _objective_size(reference: Reference, sizes: Yardstick) -> float:
    """The optimal value, unless that is zero or dwarfs the cost of a typical error."""
    problem = reference.problem
    cost, weights = _cost_of_error(reference, sizes.fit), problem.shift_weights
    if weights is not None and weights[0] > 0:
        cost = min(cost, float(weights.sum()) * sizes.fit / weights.size**0.5)
    is_unpenalised = problem.penalty(reference.coef, np.zeros(problem.y.size)) == 0
    if is_unpenalised and reference.objective <= problem.loss.value(CLEAR * sizes.fit_rounding):
        return cost
    return min(reference.objective, DOMINANT * cost)
