"""Read an engine's proposals, and solve again wherever huge terms could hide the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robustslope.arrays import Floats
from robustslope.certificates.penalised import CONDITIONS
from robustslope.certificates.resolution import Resolution
from robustslope.certificates.rounding import allowance
from robustslope.problems.penalised import PenalisedProblem
from robustslope.solving.attempts import Attempt, certificate_of
from robustslope.solving.proposals import Engine
from robustslope.solving.pulling_in import offset_of
from robustslope.solving.reduction import Reduction
from robustslope.solving.settings import Settings

ACCURACY = 1e-11  # what a rough answer is trusted to, relative to its size
WIDENING = 1000.0  # from one attempt at pulling in to the next
MOST_DOMINANCE = 1e7  # a point that cannot be pulled in to this ratio is not certified
MOST_OFFSETS = 25  # each gains five digits or more
MOST_FAILURES, BRIEF_FAILURES = 20, 2  # wrong rough answers would otherwise branch without end
WIDEST_RANGE, SKETCH_RANGE = 1e8, 1e6  # of the length of y over its finest detail
UNEVEN = 200  # the root mean square of y over its typical entry

Point = tuple[Floats, Floats]  # coefficients and shifts


@dataclass
class Refinement:
    """One solve of one problem, through as many reductions as it takes."""

    problem: PenalisedProblem
    new_engine: Callable[[], Engine]
    settings: Settings
    failures: int = 0  # solves whose offset did not hold

    def best(self, reduction: Reduction, engine: Engine) -> Attempt | None:
        """The first proposal that is certified, or else the best."""
        reduced, target = reduction.reduced(self.problem), self.settings.target
        best, tries = None, 2
        is_guess = len(reduction.offsets) == 1 and not reduction.offsets[0].coef.any()
        if not is_guess and (sketch := self._sketch(reduced)) is not None:
            best = self._pulled_in(reduction, *sketch)
            if best is not None and best.gap <= target:
                return best
        for proposal in engine.proposals(reduced, self.settings):
            certificate = certificate_of(reduced, proposal, target)
            attempt = Attempt(reduction, reduced, proposal, certificate).tidied(target)
            if (resolution := attempt.dominance(target)) is not None:
                attempt, tries = self._resolved(attempt, resolution, tries > 0), tries - 1
            if best is None or attempt.gap < best.gap:
                best = attempt
            if best.gap <= target or self.settings.expired:
                break
        return best

    def _resolved(self, attempt: Attempt, resolution: Resolution, may_solve: bool) -> Attempt:
        """A finer attempt, or else this one with its rounding counted against it."""
        size, rest, _ = resolution
        if size > MOST_DOMINANCE * rest:
            attempt = attempt.with_gap(allowance(size) / max(rest, allowance(size)))
        # Terms that cancel beyond what floating point can state are not worth keeping.
        if not may_solve or allowance(size) > 1e-2 * attempt.reduced.data.y_length:
            return attempt
        pull_in = partial(self._pulled_in, attempt.reduction, attempt.proposal.point)
        finer = pull_in(max(rest, ACCURACY * size))
        if finer is None and size > MOST_DOMINANCE * rest:
            # A long column keeps its rank only if those below it are pulled in tightly too.
            finer = pull_in(allowance(size))
        return finer if finer and finer.gap <= max(attempt.gap, self.settings.target) else attempt

    def _pulled_in(self, reduction: Reduction, rough: Point, width: float) -> Attempt | None:
        """Solve again, with the huge terms of a rough answer taken out of y."""
        reduced = reduction.reduced(self.problem)
        most = BRIEF_FAILURES if self.settings.is_brief else MOST_FAILURES
        while self.failures < most and len(reduction.offsets) < MOST_OFFSETS:
            if self.settings.expired or (offset := offset_of(reduced, *rough, width)) is None:
                break
            smaller = reduction.pulled_in(offset)
            # Taking out terms that cancel leaves y as it was, and repeating that gains nothing.
            if len(reduction.offsets) > 1 and 2 * smaller.data.y_length > reduced.data.y_length:
                break
            if (finer := self.best(smaller, self.new_engine())) is None:
                break
            if (violation := finer.violation(offset)) <= CONDITIONS:
                return finer.with_gap(violation)
            self.failures += 1
            if finer.gap > self.settings.tol:  # a wider one would be harder still
                break
            width *= WIDENING
        return None

    def _sketch(self, problem: PenalisedProblem) -> tuple[Point, float] | None:
        """Where y spans more than an engine resolves: the answer for its huge entries alone, and
        a bound on how far that is from the whole answer."""
        data, detail = problem.data, _finest_detail(problem)
        is_uneven = data.y_length > UNEVEN * data.y.size**0.5 * data.y_typical
        if not (is_uneven or data.y_length > WIDEST_RANGE * detail) or problem.is_conic_only:
            return None  # such a domain does not scale with y
        y = data.y - data.y_median
        cut = 30 * data.y_typical * is_uneven
        huge = np.where(np.abs(y) > max(cut, data.y_length / SKETCH_RANGE), y, 0.0)
        unit = max(data.y_length / (SKETCH_RANGE * detail), 1.0)  # so that the weights still count
        small = replace(data, y=huge / unit)
        if problem.mu is None:
            small = replace(data, y=small.centred_y)
        sketched = replace(problem, data=small)
        for proposal in self.new_engine().proposals(sketched, self.settings):
            certificate = certificate_of(sketched, proposal, self.settings.target)
            if certificate.gap <= 1 / SKETCH_RANGE:
                error = data.length(y - huge) + unit * data.length(certificate.residual)
                (coef, shift), width = proposal.point, max(3 * error, ACCURACY * data.y_length)
                return ((unit * coef, unit * shift), width) if width < data.y_length / 10 else None
        return None


def _finest_detail(problem: PenalisedProblem) -> float:
    """A typical entry of y, or the residual at which the squared loss feels `lam` if smaller."""
    typical, (n, p) = problem.data.y_typical, problem.data.shape
    if problem.loss.degree == 1 or problem.lam[0] == 0:
        return typical
    norms = problem.design.stored_norms(np.arange(0, p, -(-p // 5)))  # a few stand for all
    return min(typical, n * problem.lam[0] / norms[norms > 0].min()) if norms.any() else typical
