"""From a penalised problem to its certified solution, through any engine."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats, length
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
MOST_OFFSETS = 25  # each gains five digits or more
ACCURACY = 1e-11  # what a rough answer is trusted to, relative to its size
WIDEST_RANGE, SKETCH_RANGE = 1e8, 1e6  # of the length of y over its typical entry

Point = tuple[Floats, Floats]  # coefficients and shifts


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
        self._new_engine = engine
        self._kept: list[tuple[Reduction, Engine]] = []

    def best_point(
        self, problem: PenalisedProblem, settings: Settings
    ) -> Solution[PenalisedProblem] | None:
        problem = problem.snapshot()
        self._kept = self._kept or [(each, self._new_engine()) for each in _reductions(problem)]
        for reduction, engine in self._kept:
            best = self._best(problem, reduction, engine, settings)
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

    def _best(
        self, problem: PenalisedProblem, reduction: Reduction, engine: Engine, settings: Settings
    ) -> Attempt | None:
        """The first proposal that is certified, or else the best."""
        best, reduced, tries = None, reduction.reduced(problem), 2
        if (sketch := self._sketch(reduced, settings)) is not None:
            best = self._pulled_in(problem, reduction, *sketch, settings)
            if best is not None and best.gap <= settings.target:
                return best
        for proposal in engine.proposals(reduced, settings):
            attempt = Attempt(reduction, reduced, proposal, _certified(reduced, proposal, settings))
            if (resolution := _dominated(attempt, settings)) is not None:
                size, rest = resolution
                if size > MOST_DOMINANCE * rest:
                    attempt = attempt.with_gap(allowance(size) / max(rest, allowance(size)))
                # Terms that cancel beyond what floating point can state are not worth keeping.
                if tries and allowance(size) < 1e-2 * reduced.data.y_length:
                    point, tries = (proposal.coef, attempt.shift), tries - 1
                    width = max(rest, ACCURACY * size)
                    finer = self._pulled_in(problem, reduction, point, width, settings)
                    if finer is not None and finer.gap <= max(attempt.gap, settings.target):
                        attempt = finer
            if best is None or attempt.gap < best.gap:
                best = attempt
            if best.gap <= settings.target or settings.expired:
                break
        return best

    def _sketch(self, problem: PenalisedProblem, settings: Settings) -> tuple[Point, float] | None:
        """Where y spans more than an engine resolves: the answer for its huge entries alone, and
        a bound on how far that is from the whole answer."""
        data = problem.data
        if data.y_length <= WIDEST_RANGE * data.y_typical:
            return None
        y = data.y - data.y_median
        huge = np.where(np.abs(y) > data.y_length / SKETCH_RANGE, y, 0.0)
        unit = data.y_length / (SKETCH_RANGE * data.y_typical)  # so that the weights still count
        sketched = replace(problem, data=replace(data, y=huge / unit))
        if problem.mu is None:
            sketched = replace(problem, data=replace(data, y=sketched.data.centred_y))
        for proposal in self._new_engine().proposals(sketched, settings):
            certificate = _certified(sketched, proposal, settings)
            if certificate.gap <= 1 / SKETCH_RANGE:
                shift = 0 * y if proposal.shift is None else proposal.shift
                error = data.length(y - huge) + unit * data.length(certificate.residual)
                point = unit * proposal.coef, unit * shift
                return point, max(10 * error, ACCURACY * data.y_length)
        return None

    def _pulled_in(
        self,
        problem: PenalisedProblem,
        reduction: Reduction,
        rough: Point,
        width: float,
        settings: Settings,
    ) -> Attempt | None:
        """Solve again, with the huge terms of a rough answer taken out of y."""
        reduced = reduction.reduced(problem)
        while not settings.expired and len(reduction.offsets) < MOST_OFFSETS:
            if (offset := offset_of(reduced, *rough, width)) is None:
                break
            finer = self._best(problem, reduction.pulled_in(offset), self._new_engine(), settings)
            if finer is not None and (violation := finer.violation(offset)) <= CONDITIONS:
                return finer.with_gap(violation)
            width *= WIDENING
        return None


def _reductions(problem: PenalisedProblem) -> list[Reduction]:
    """First, if y has huge entries, that which takes them for shifts. Then the plain one."""
    plain = Reduction.of(problem)
    y, width = plain.data.y, 100 * plain.data.y_typical
    if problem.mu is None or np.abs(y).max() <= 10 * width:
        return [plain]
    offset = offset_of(plain.reduced(problem), np.zeros(problem.lam.size), y, width)
    return [plain] if offset is None else [plain.pulled_in(offset), plain]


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
    # Nothing lies below the last bit of the smallest y, unless the weights put it there.
    least = allowance(reduction.original.y_smallest)
    if reduced.loss.degree == 2:
        least = min(least, reduced.y.size * length(proposal.dual) or least)
    resolution = resolution._replace(rest=max(resolution.rest, least))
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
