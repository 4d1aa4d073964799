"""From a penalised problem to its certified solution, through any engine."""

from collections.abc import Callable
from functools import partial

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.penalised import (
    CONDITIONS,
)
from robustslope.certificates.uniqueness import is_unique
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.attempts import Attempt
from robustslope.solving.breakdown import breakdown_notes
from robustslope.solving.proposals import Engine
from robustslope.solving.pulling_in import offset_of
from robustslope.solving.reduction import Reduction
from robustslope.solving.refinement import Refinement
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution
from robustslope.solving.vanishing import starting_level, vanishing_level


class PenalisedRoute:
    """Solves problems on one data set that differ only in level, each from where the last ended."""

    def __init__(self, engine: Callable[[], Engine]) -> None:
        self._new_engine = engine
        self._kept: list[tuple[Reduction, Engine]] = []

    def best_point(
        self, problem: PenalisedProblem, settings: Settings
    ) -> Solution[PenalisedProblem] | None:
        problem = problem.snapshot()
        self._kept = self._kept or [(each, self._new_engine()) for each in _reductions(problem)]
        for reduction, engine in self._kept:
            best = Refinement(problem, self._new_engine, settings).best(reduction, engine)
            if best is not None and reduction.offsets:
                best = best.with_gap(violation := best.violation(reduction.offsets[0]))
                if violation <= CONDITIONS or settings.expired:
                    break
        return None if best is None else _solution(problem, best, engine.method, settings)

    def vanishing_level(self, problem: PenalisedProblem, over: str, settings: Settings) -> float:
        return vanishing_level(problem.snapshot(), over, partial(self._afresh, settings))

    def starting_level(self, problem: PenalisedProblem, over: str, settings: Settings) -> float:
        return starting_level(problem.snapshot(), over, partial(self._afresh, settings))

    def _afresh(
        self, settings: Settings, problem: PenalisedProblem
    ) -> Solution[PenalisedProblem] | None:
        return PenalisedRoute(self._new_engine).best_point(problem, settings)


def _reductions(problem: PenalisedProblem) -> list[Reduction]:
    """First, if y has huge entries, that which takes them for shifts. Then the plain one."""
    plain = Reduction.of(problem)
    y, width = plain.data.y, 100 * plain.data.y_typical
    if problem.mu is None or np.abs(y).max() <= 10 * width:
        return [plain]
    offset = offset_of(plain.reduced(problem), np.zeros(problem.lam.size), y, width)
    return [plain] if offset is None else [plain.pulled_in(offset), plain]


def _solution(
    problem: PenalisedProblem, best: Attempt, method: str, settings: Settings
) -> Solution[PenalisedProblem]:
    reduction, reduced, proposal, certificate = best
    coef, intercept, shift = best.restored()
    residual, objective = reduction.on_all_rows(certificate.residual), certificate.objective
    if residual.size > reduced.y.size:
        ignored = problem.data.weights == 0
        residual[ignored] = problem.y[ignored] - intercept - problem.X[ignored] @ coef
    verified = WITHIN_ROUNDING if certificate.within_rounding else DUALITY_GAP
    if offsets := reduction.offsets:
        objective = problem.loss.value(problem.data.length(residual)) + problem.penalty(coef, shift)
        kind = "terms" if any(offset.coef.any() for offset in offsets) else "outliers"
        verified += f", with huge {kind} pulled in"
    notes = breakdown_notes(problem, residual, shift)
    provable = best.gap <= settings.tol and not problem.is_conic_only
    return Solution(
        problem=problem,
        coef=coef,
        intercept=intercept,
        shift=shift,
        residual=residual,
        objective=objective,
        dual=reduction.on_all_rows(certificate.dual),
        gap=best.gap,
        verified=verified,
        method=method,
        solver=proposal.solver,
        unique=provable and partial(_is_unique, problem, reduced, certificate.dual),
        overwhelmed=bool(notes),
        notes=notes,
    )


def _is_unique(problem: PenalisedProblem, reduced: PenalisedProblem, dual: Floats) -> bool:
    try:
        problem.data.require_unchanged()
    except ValueError:  # the matrix that was solved is gone, so nothing can be proved
        return False
    return is_unique(reduced, dual)
