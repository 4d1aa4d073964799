"""Measure answers for a penalised problem, one in each row.

Everything is computed from an answer's difference to the reference, so that whatever is huge in
both cancels exactly.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.certificates.rounding import ROUNDING, allowance
from robustslope.kernels import soft_threshold
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.solution import Solution
from robustslope.validation.answer import Answer, Errors
from robustslope.validation.magnitudes import CLEAR, DOMINANT, Magnitudes, relative
from robustslope.validation.shifts import best_shifts

FIFTEEN_DIGITS = 5e-15  # the relative error of a number as R writes it
SLACK = 1e-2  # near-copies of a column can have this much slack in their dual constraints

Reference = Solution[PenalisedProblem]


class Completion(NamedTuple):
    """What answers do to the reference's residual, and to the penalty on its shifts."""

    residual_change: Floats
    shift_cost: Any = 0.0


def penalised_errors(reference: Reference, answer: Answer, sizes: Magnitudes) -> Errors:
    problem, data, residual = reference.problem, reference.problem.data, reference.residual
    answer = replace(answer, coef=_last_digits_forgiven(reference, answer))
    b, optimal = problem.units * answer.coef, problem.units * reference.coef
    step = problem.units * (answer.coef - reference.coef)
    change, shift_cost = _complete(reference, answer, sizes)
    w = np.ones(residual.size) if data.weights is None else data.weights
    norm, squares = data.length(residual), (change * (change + 2 * residual)) @ w
    norm_change = np.sign(squares) * relative(
        np.abs(squares), norm + np.sqrt((residual + change) ** 2 @ w)
    )
    penalised = problem.penalised
    penalty_change = _norm_change(optimal[penalised], b[:, penalised], problem.rank_weights)
    excess = _loss_change(problem, norm_change, squares) + penalty_change + shift_cost

    penalty_rounding = allowance(problem.lam[0] * (step != 0) @ np.abs(optimal))
    rounding = _cost_of_error(reference, sizes.fit_rounding) + penalty_rounding
    size = _objective_size(reference, sizes)

    # Every optimum has w r = smoothing * u, and meets the dual point's constraints with equality.
    softening = problem.loss.smoothing(norm_change) - problem.loss.smoothing(0.0)
    misfit = change - np.multiply.outer(softening, reference.dual / np.where(w > 0, w, 1))
    products = problem.design.correlate(reference.dual)
    noise = CLEAR * allowance(problem.design.column_norms * length(reference.dual))
    is_stray = np.zeros(b.shape, dtype=bool)
    if problem.rank_weights.size and not problem.is_conic_only:
        felt = np.sign(b) * products + noise
        is_stray[:, penalised] = felt[:, penalised] < problem.rank_weights[-1] * (1 - SLACK)
    slack = penalty_change - step @ products - np.abs(step) @ noise - penalty_rounding
    drifts = (
        sizes.relative_fit(np.sqrt(misfit**2 @ w)),
        sizes.relative_coef(np.where(is_stray & (reference.coef * b <= 0), answer.coef, 0)),
        relative(slack, problem.penalty(sizes.typical, np.zeros(w.size)) or np.inf),
    )
    is_below = problem.region.is_reals < (excess < 0)  # only an infeasible point can be
    return Errors(
        objective=reference.objective + excess,
        suboptimality=relative(excess - rounding, size)
        - is_below * relative(-excess - rounding, size),
        violation=np.zeros(len(b)),
        drift=np.max(drifts, axis=0),
        is_level=excess <= ROUNDING * size,
    )


def best_residual(reference: Reference, answer: Answer) -> Floats:
    """The residual of one answer, at its best intercept and shifts where it gives none."""
    answer = replace(answer, coef=np.atleast_2d(answer.coef))
    return reference.residual + _complete(reference, answer, Magnitudes.of(reference))[0][0]


def narrowed(shift: Floats, widest: Any) -> Floats:
    """The same signs and ranks, and so the same optimality, with no gap wider than `widest`.

    A column of widths gives one row for each.
    """
    order = np.argsort(np.abs(shift))
    gaps = np.diff(np.abs(shift[order]), prepend=0)
    return np.sign(shift) * np.cumsum(np.minimum(gaps, widest), axis=-1)[..., np.argsort(order)]


def _last_digits_forgiven(reference: Reference, answer: Answer) -> Floats:
    """A huge coefficient cannot be written down precisely. Each is granted its own last digit."""
    is_same = np.abs(answer.coef - reference.coef) <= FIFTEEN_DIGITS * np.abs(reference.coef)
    return np.where(is_same, reference.coef, answer.coef)


def _complete(reference: Reference, answer: Answer, sizes: Magnitudes) -> Completion:
    """Give the answers their best intercept and shifts, where they have none."""
    problem, data = reference.problem, reference.problem.data
    step, design = answer.coef - reference.coef, data.design
    scaled = step * data.scale * design.factor
    move = (design.matrix @ scaled.T).T - (scaled @ design.centre)[:, None]
    is_free = data.intercept and answer.intercept is None
    if data.intercept and answer.intercept is not None:
        play = FIFTEEN_DIGITS * (abs(reference.intercept) + abs(data.mean) @ abs(reference.coef))
        move += soft_threshold(answer.intercept - reference.intercept + step @ data.mean, play)[
            :, None
        ]
    w = np.ones(move.shape[1]) if data.weights is None else data.weights
    move *= w > 0
    if (weights := problem.shift_weights) is None:
        return Completion(-move)  # with centred columns, the best intercept stays where it was

    given = np.zeros(w.size) if answer.shift is None else (answer.shift - reference.shift) * (w > 0)
    residual = reference.residual * (w > 0)
    reach = np.linalg.norm(move, axis=1, keepdims=True) + length(given) + length(residual)
    widest = w.max() * np.maximum(4 * reach, sizes.fit)
    start = narrowed(w * reference.shift, widest) / np.where(w > 0, w, 1)
    level, shift = best_shifts(problem, residual + start - move, is_free)
    if answer.shift is not None:
        play = FIFTEEN_DIGITS * np.abs(reference.shift)
        shift = np.clip(shift, start + given - play, start + given + play)
        level = is_free * (residual + start - shift - move) @ w / w.size
    change = start - shift - move - level[:, None]
    return Completion(change * (w > 0), _norm_change(w * start, w * shift, weights))


def _norm_change(old: Floats, new: Floats, weights: Floats) -> Floats:
    """J(new) - J(old), rank by rank."""
    return (np.sort(np.abs(new)) - np.sort(np.abs(old))) @ weights[::-1]


def _loss_change(problem: PenalisedProblem, norm_change: Any, squares: Any) -> Any:
    """The change of the loss, from those of |r| and of |r|^2."""
    return problem.loss.value(1.0) * (norm_change, squares)[problem.loss.degree - 1]


def _cost_of_error(reference: Reference, error: float) -> float:
    """What the loss charges for an error of this length at a right angle to the residual."""
    norm = reference.problem.data.length(reference.residual)
    norm_change = relative(error**2, norm + np.hypot(norm, error))
    return float(_loss_change(reference.problem, norm_change, error**2))


def _objective_size(reference: Reference, sizes: Magnitudes) -> float:
    """The optimal value, unless that is zero or dwarfs the cost of a typical error."""
    problem = reference.problem
    cost, weights = _cost_of_error(reference, sizes.fit), problem.shift_weights
    if weights is not None and weights[0] > 0:
        cost = min(cost, float(weights.sum()) * sizes.fit / weights.size**0.5)
    is_unpenalised = problem.penalty(reference.coef, np.zeros(problem.y.size)) == 0
    if is_unpenalised and reference.objective <= problem.loss.value(CLEAR * sizes.fit_rounding):
        return cost
    return min(reference.objective, DOMINANT * cost)
