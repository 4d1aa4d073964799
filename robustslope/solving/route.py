"""From a penalised problem to its certified solution, through any engine."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.penalised import (
    CONDITIONS,
    Certificate,
    best_intercept,
    certify,
    subgradient_violation,
)
from robustslope.certificates.resolution import DOMINANT, Resolution, fits_exactly
from robustslope.certificates.rounding import allowance
from robustslope.certificates.uniqueness import is_unique
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.breakdown import breakdown_notes
from robustslope.solving.proposals import Engine, Proposal
from robustslope.solving.pulling_in import Offset, offset_of
from robustslope.solving.reduction import Reduction
from robustslope.solving.settings import Settings
from robustslope.solving.solution import DUALITY_GAP, WITHIN_ROUNDING, Solution
from robustslope.solving.vanishing import starting_level, vanishing_level

WIDENING = 1000.0  # from one attempt at pulling in to the next
MOST_DOMINANCE = 1e7  # a point that cannot be pulled in to this ratio is not certified
MOST_OFFSETS = 20  # each gains about ten digits


class Attempt(NamedTuple):
    """A proposal for a reduced problem, with its certificate."""

    reduction: Reduction
    reduced: PenalisedProblem
    proposal: Proposal
    certificate: Certificate

    @property
    def gap(self) -> float:
        return self.certificate.gap

    @property
    def shift(self) -> Floats:
        shift = self.proposal.shift
        return np.zeros(self.reduced.y.size) if shift is None else shift

    def restored(self) -> tuple[Floats, float, Floats]:
        """The user's coefficients, intercept and shifts."""
        return self.reduction.restored(self.proposal.coef, self.certificate.intercept, self.shift)

    def violation(self, offset: Offset) -> float:
        """How far the point is from staying optimal when the offset is put back."""
        coef, shift = offset.pattern
        reduced = self.reduced
        if reduced.is_conic_only:  # where only shifts are pulled in
            reduced = reduced.without_columns(reduced.y, False)
            coef = np.zeros(1)
        return subgradient_violation(reduced, coef, shift, self.proposal.dual)

    def with_gap(self, least: float) -> "Attempt":
        return self._replace(certificate=self.certificate._replace(gap=max(self.gap, least)))


class PenalisedRoute:
    """Solves problems on one data set that differ only in level, each from where the last ended."""

    def __init__(self, engine: Callable[[], Engine]) -> None:
        self._new_engine, self._method = engine, ""
        self._guesses: Iterator[Reduction] | None = None
        self._kept: list[tuple[Reduction, Engine]] = []

    def best_point(
        self, problem: PenalisedProblem, settings: Settings
    ) -> Solution[PenalisedProblem] | None:
        problem = problem.snapshot()
        for reduction, engine in self._reductions(problem):
            best, self._method = self._best(problem, reduction, engine, settings), engine.method
            if best is not None and reduction.offsets:
                best = best.with_gap(violation := best.violation(reduction.offsets[0]))
                if violation <= CONDITIONS:
                    break
            if not reduction.offsets or settings.expired:
                break
        return None if best is None else _solution(problem, best, self._method, settings)

    def vanishing_level(self, problem: PenalisedProblem, over: str, settings: Settings) -> float:
        return vanishing_level(problem.snapshot(), over, partial(self._afresh, settings))

    def starting_level(self, problem: PenalisedProblem, over: str, settings: Settings) -> float:
        return starting_level(problem.snapshot(), over, partial(self._afresh, settings))

    def _afresh(
        self, settings: Settings, problem: PenalisedProblem
    ) -> Solution[PenalisedProblem] | None:
        return PenalisedRoute(self._new_engine).best_point(problem, settings)

    def _reductions(self, problem: PenalisedProblem) -> Iterator[tuple[Reduction, Engine]]:
        """Each of `_guessed_reductions` with an engine of its own, which later levels use again."""
        self._guesses = self._guesses or _guessed_reductions(problem)
        for position in count():
            if position == len(self._kept):
                self._kept.append((next(self._guesses), self._new_engine()))
            yield self._kept[position]

    def _best(
        self, problem: PenalisedProblem, reduction: Reduction, engine: Engine, settings: Settings
    ) -> Attempt | None:
        """The first proposal that is certified, or else the best."""
        best, reduced, tries = None, reduction.reduced(problem), 2
        for proposal in engine.proposals(reduced, settings):
            attempt = Attempt(reduction, reduced, proposal, _certified(reduced, proposal, settings))
            if (resolution := _dominated(attempt, settings)) is not None:
                size, rest = resolution
                if size > MOST_DOMINANCE * rest:
                    attempt = attempt.with_gap(allowance(size) / max(rest, allowance(size)))
                if tries and len(reduction.offsets) < MOST_OFFSETS:
                    finer, tries = (
                        self._pulled_in(problem, attempt, resolution, settings),
                        tries - 1,
                    )
                    if finer is not None and finer.gap <= max(attempt.gap, settings.target):
                        attempt = finer
            if best is None or attempt.gap < best.gap:
                best = attempt
            if best.gap <= settings.target or settings.expired:
                break
        return best

    def _pulled_in(
        self, problem: PenalisedProblem, rough: Attempt, resolution: Resolution, settings: Settings
    ) -> Attempt | None:
        """Solve again, with the huge terms of a rough answer taken out of y."""
        size, rest = resolution
        if allowance(size) > 1e-2 * rough.reduced.data.y_length:
            return None  # the terms cancel beyond what floating point can state
        width = max(rest, 1e-11 * size)
        while not settings.expired:
            offset = offset_of(rough.reduced, rough.proposal.coef, rough.shift, width)
            if offset is None:
                break
            reduction = rough.reduction.pulled_in(offset)
            finer = self._best(problem, reduction, self._new_engine(), settings)
            if finer is not None and (violation := finer.violation(offset)) <= CONDITIONS:
                return finer.with_gap(violation)
            width *= WIDENING
        return None


def _guessed_reductions(problem: PenalisedProblem) -> Iterator[Reduction]:
    """Take the huge entries of y for shifts, pulled in less and less, and at last not at all."""
    plain = Reduction.of(problem)
    if problem.mu is not None:
        reduced, y, width = plain.reduced(problem), plain.data.y, 100 * plain.data.y_typical
        while np.abs(y).max() > 10 * width and (
            offset := offset_of(reduced, np.zeros(problem.lam.size), y, width)
        ):
            yield plain.pulled_in(offset)
            width *= WIDENING
    yield plain


def _certified(problem: PenalisedProblem, proposal: Proposal, settings: Settings) -> Certificate:
    coef, shift, dual, _, conic = proposal
    if not problem.is_conic_only:
        return certify(problem, coef, shift, dual, settings.target)
    intercept, residual = best_intercept(problem, coef * problem.units, shift)
    penalty = problem.penalty(coef, np.zeros(dual.size) if shift is None else shift)
    objective = problem.loss.value(problem.data.length(residual)) + penalty
    rounded = getattr(conic, "within_rounding", False)
    gap = np.inf if conic is None else conic.gap
    return Certificate(gap, objective, intercept, residual, dual, rounded)


def _dominated(attempt: Attempt, settings: Settings) -> Resolution | None:
    """The resolution of a point whose largest terms could hide an error in the rest."""
    reduction, reduced, proposal, certificate = attempt
    is_noisy = DOMINANT * reduced.data.length(certificate.residual) >= reduced.data.y_length
    if is_noisy and attempt.gap <= settings.target and not certificate.within_rounding:
        return None
    if not np.isfinite(certificate.objective):
        return None
    point = reduced, proposal.coef * reduced.units, attempt.shift, certificate.residual
    if not (resolution := Resolution.of(*point, exact=False)).is_dominated:
        return None
    if not is_noisy and fits_exactly(reduction.original, *attempt.restored()):
        resolution = Resolution.of(*point, exact=True)
    return resolution if resolution.is_dominated else None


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
