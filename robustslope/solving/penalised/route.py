"""From a penalised problem in the user's units to its solution in the same."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from robustslope.arrays import Floats, length
from robustslope.kernels import dual_sorted_l1
from robustslope.problems.losses import SquareRoot
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.penalised.outliers import (
    overwhelming_outliers,
    pulled_in_versions,
    typical_size,
)
from robustslope.solving.penalised.working_set import WorkingSet
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution

T = TypeVar("T")


class PenalisedRoute:
    """Solves problems that differ only in `lam`, each from where the last one ended."""

    def __init__(self) -> None:
        self._working_sets: list[WorkingSet] = []  # one per version of y

    def best_point(
        self, problem: PenalisedProblem, settings: Settings
    ) -> Solution[PenalisedProblem]:
        y, location = _centred_response(problem)
        solve = partial(WorkingSet.solve, problem=problem, settings=settings)
        state, (best, solver) = self._with_outliers_pulled_in(problem, y, solve)
        program, x, certificate = state.program, best.point.x, best.certificate
        residual = program.y - program.times(x)
        coef = np.zeros(problem.lam.size)
        coef[state.columns] = state.coef
        location += x[program.width] if program.fits_intercept else 0.0
        coef, intercept = problem.data.in_user_units(coef, location)
        shift, gross = np.zeros(y.size), 0
        if problem.mu is not None:
            shift = x[program.first_shift :] + (y - program.y)
            if isinstance(problem.loss, SquareRoot):
                gross = overwhelming_outliers(residual, shift, y, problem.outlier_capacity)
        verified = WITHIN_ROUNDING if certificate.within_rounding else DUALITY_GAP
        if not np.array_equal(y, program.y):
            verified += ", with huge outliers pulled in"
        return Solution(
            problem=problem,
            coef=coef,
            intercept=intercept,
            shift=shift,
            residual=residual,
            objective=problem.loss.value(length(residual)) + problem.penalty(coef, shift),
            dual=certificate.dual,
            gap=certificate.gap,
            verified=verified,
            solver=solver,
            unique=certificate.gap <= settings.target and state.is_unique(best),
            overwhelmed=gross > 0,
            notes=(_overwhelmed_note(gross, problem.outlier_capacity),) if gross else (),
        )

    def vanishing_level(self, problem: PenalisedProblem, over: str, settings: Settings) -> float:
        y, _ = _centred_response(problem)
        solve = partial(WorkingSet.solve_without_columns, settings=settings)
        _, products = self._with_outliers_pulled_in(problem, y, solve)
        return dual_sorted_l1(products, problem.at_level(1.0).lam)

    starting_level = vanishing_level

    def _with_outliers_pulled_in(
        self, problem: PenalisedProblem, y: Floats, solve: Callable[[WorkingSet], T]
    ) -> tuple[WorkingSet, T]:
        """Solve for the most pulled-in response whose solution is also one for y."""
        attempt = 0
        if (weights := problem.shift_weights) is not None:
            for pulled in pulled_in_versions(y, _centring_error(problem, y)):
                state = self._working_set(attempt, problem, pulled.y)
                result = solve(state)
                if pulled.is_faithful(state.point.x[state.program.first_shift :], weights):
                    return state, result
                attempt += 1
        state = self._working_set(attempt, problem, y)
        return state, solve(state)

    def _working_set(self, attempt: int, problem: PenalisedProblem, y: Floats) -> WorkingSet:
        if attempt == len(self._working_sets):
            absorbed = problem.mu is not None and attempt == 0
            size = 3 * typical_size(y) * y.size**0.5 if absorbed else length(y) or 1.0
            self._working_sets.append(WorkingSet(problem, y, size))
        return self._working_sets[attempt]


def _centring_error(problem: PenalisedProblem, centred: Floats) -> Floats:
    """What rounding took from each large entry of y when its median was subtracted."""
    return (problem.y - centred) - (np.median(problem.y) if problem.data.intercept else 0.0)


def _centred_response(problem: PenalisedProblem) -> tuple[Floats, float]:
    """y less a location, and that location. Without shifts it is the exact intercept."""
    options = problem.sample_weight, problem.penalty_factor
    if any(each is not None for each in options) or not problem.region.is_reals:
        raise NotImplementedError("The accelerator takes no row weights, factors or domain yet.")
    if not problem.data.intercept:
        return problem.y, 0.0
    median = float(np.median(problem.y))
    y = problem.y - median
    mean = float(y.mean()) if problem.mu is None else 0.0
    return y - mean, median + mean


def _overwhelmed_note(gross: int, capacity: int) -> str:
    return (
        f"{gross} rows are gross outliers, and they use up what these weights can absorb (at most "
        f"{capacity}). This is the exact optimum but a poor estimate: lower mu, or use "
        "robustslope.fit."
    )
