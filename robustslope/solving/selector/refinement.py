"""Iterative refinement, so that a huge coefficient neither hides the others nor costs them digits.

A coefficient far above the rounding error keeps its sign. So most of it can be taken out of y in
exact arithmetic, and what is left is a selector again, with the same multipliers and smaller terms.
That also helps a solver whose accuracy falls short of a very narrow bound.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.rounding import ROUNDING, allowance
from robustslope.compensated import exact_product, exact_sum
from robustslope.errors import InfeasibleError
from robustslope.problems.design import dense
from robustslope.problems.selector import SelectorProblem
from robustslope.solving.solution import WITHIN_ROUNDING, Solution

LEFT = 1e-6  # the share of the terms that one round leaves
MOST_ROUNDS = 30
PINNED = 1e-11  # the rounding error to accept, relative to the width or the smallest term
HIDING = 1e-3  # rounding error of this share of the width could hide a coefficient
GAIN = 100  # a round is worth making if it can lower the rounding error so much
NOTE = (
    "The largest coefficients were taken out of y exactly, so that rounding hides none of the "
    "others. `gap` and `residual` are those before the largest were rounded to floating point."
)

Selected = Solution[SelectorProblem]


def refined(
    first: Selected, solve: Callable[[SelectorProblem], Selected | None], tol: float
) -> Selected:
    """`first` with every coefficient pinned. If one may still be hidden, the gap is infinite.

    Raises:
        InfeasibleError: Only rounding error made `first` look feasible.
    """
    problem, rest, result = first.problem, first, first
    taken: list[Floats] = []
    for _ in range(MOST_ROUNDS):
        hides, blurs = _rounding_matters(rest, result.coef)
        if not (hides or blurs or (rest.gap > tol and rest.support.size)):
            return result
        terms = np.abs(rest.coef) * (sizes := problem.map.sizes[1] * problem.data.scale)
        large = terms > 2 * LEFT * terms.sum()
        left = LEFT * terms.sum() / np.where(large, sizes, 1)
        taken.append(np.where(large, rest.coef - np.sign(rest.coef) * left, 0))
        try:
            solved = _with_signs_kept(problem, taken, solve)
        except InfeasibleError:
            if hides and not problem.growth and not _is_noiseless(first):
                raise  # the remainder had every point that the problem has
            break
        if solved is None:
            break
        found, level = solved
        if found.gap > tol and not hides and (result.gap <= tol or len(taken) > 1):
            break
        rest, coef = found, exact_sum([found.coef, *taken]) + 0.0
        result = replace(
            found,
            problem=problem,
            coef=coef,
            intercept=found.intercept + level,
            objective=problem.objective(coef),
            verified=WITHIN_ROUNDING,
            unique=found.unique,
            notes=(*found.notes, NOTE),
        )
    is_noiseless = _is_noiseless(first)
    if is_noiseless and first.gap <= tol < result.gap:
        return first
    return replace(result, gap=np.inf) if hides and not is_noiseless else result


def _with_signs_kept(
    problem: SelectorProblem,
    taken: list[Floats],
    solve: Callable[[SelectorProblem], Selected | None],
) -> tuple[Selected, float] | None:
    """The solved remainder. A coefficient that it drives to zero or beyond is put back."""
    while (signs := np.sign(exact_sum(taken))).any():
        remainder, level = _remainder(problem, taken)
        found = solve(remainder)
        if found is None or not (lost := (found.coef * signs <= 0) & (signs != 0)).any():
            return None if found is None else (found, level)
        for each in taken:
            each[lost] = 0
    return None


def _is_noiseless(solution: Selected) -> bool:
    return _width(solution) == 0 and _step_to_exact_fit(solution, PINNED) is not None


def _width(solution: Selected) -> float:
    return solution.problem.growth * solution.objective + solution.problem.eps


def _rounding_matters(rest: Selected, whole_coef: Floats) -> tuple[bool, bool]:
    """Whether avoidable rounding error could hide a coefficient, and whether it blurs one."""
    problem, support = rest.problem, rest.support
    if support.size == 0:
        return False, False
    (rows, columns, target), scale = problem.map.sizes, problem.data.scale
    noise = allowance(target + rows * (columns @ np.abs(rest.coef * scale)))
    width = _width(rest)
    smallest = np.abs(whole_coef * scale * columns)[support].min()
    hiding = noise > HIDING * width
    blurring = noise > PINNED * np.maximum(width, rows * smallest)
    if not (hiding | blurring).any():
        return False, False
    least = problem.map.target_sizes(rest.residual) + width
    if width == 0:  # a row that is fitted exactly would ask for rounds without end
        least = rows * (least[rows > 0] / rows[rows > 0]).max()
    avoidable = noise > GAIN * allowance(least)
    hides, blurs = bool((hiding & avoidable).any()), bool((blurring & avoidable).any())
    # The rounding of noiseless data is no signal.
    if width == 0 and (hides or blurs) and (step := _step_to_exact_fit(rest, ROUNDING)) is not None:
        return False, bool((np.abs(step) > PINNED * np.abs(whole_coef[support])).any())
    return hides, blurs


def _step_to_exact_fit(solution: Selected, share: float) -> Floats | None:
    """The change on the support that fits each row to this share of its terms, if there is one."""
    data, support = solution.problem.data, solution.support
    fits = [(dense(data.X[:, support]), solution.coef[support])]
    if data.intercept:  # without it too, for one that is only rounding error spoils rows of zeros
        fits.append(
            (np.c_[fits[0][0], np.ones(data.y.size)], np.r_[fits[0][1], solution.intercept])
        )
    for columns, coef in reversed(fits):
        terms = np.abs(data.y) + np.abs(columns) @ np.abs(coef)
        residual = exact_product(columns, -coef, plus=[data.y])
        units = np.maximum(terms, LEFT * terms.max())
        norms = np.abs(weighted := columns / units[:, None]).max(axis=0)
        step = np.linalg.lstsq(weighted / norms, residual / units)[0] / norms
        residual = exact_product(columns, -coef, -step, plus=[data.y])
        terms = np.abs(data.y) + np.abs(columns) @ np.abs(coef + step)
        if (np.abs(residual) <= share * terms).all():
            return step[: support.size]
    return None


def _remainder(problem: SelectorProblem, taken: list[Floats]) -> tuple[SelectorProblem, float]:
    """The selector for what is added to the sum of `taken`, and what its intercept lacks."""
    data, total = problem.data, exact_sum(taken)
    negated, levels = [-each for each in taken], []
    y = exact_product(data.X, *negated, plus=[data.y])
    while data.intercept and abs(level := float(np.median(y))) > GAIN * np.ptp(y):
        levels.append(-level)
        y = exact_product(data.X, *negated, plus=[data.y, *levels])
    data, region = replace(data, y=y), problem.region.moved(taken)
    if not (problem.growth or region.signs.all()):  # so that the remainder rules nothing out
        region = replace(region, name="custom", signs=region.signs | (total != 0))
    remainder = replace(
        problem,
        data=data,
        map=problem.map.moved(data.centred_y, total * data.scale),
        eps=problem.eps + problem.growth * problem.objective(total),
        stated_region=region,
    )
    return remainder, -sum(levels)
