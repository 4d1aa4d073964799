"""Solve one restricted problem exactly: guess, ask the conic solver, polish, certify."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.solving.penalised.certificate import Certificate, certify
from robustslope.solving.penalised.conic import solve_face
from robustslope.solving.penalised.face import Face
from robustslope.solving.penalised.newton import newton_guesses
from robustslope.solving.penalised.pattern import Pattern
from robustslope.solving.penalised.pivots import pivoted_forms
from robustslope.solving.penalised.polish import ClosedForm, polished
from robustslope.solving.penalised.proximal import proximal_steps
from robustslope.solving.penalised.restricted import Point, Restricted
from robustslope.solving.settings import Settings
from robustslope.solving.threads import one_blas_thread

NO_SOLVER = "none (closed form)"
GUESS_TOLERANCES, FINE_TOLERANCES = (1e-4, 1e-6, 1e-9), (1e-7, 1e-9)
MANY_COEFFICIENTS = 400  # so many have near ties that a coarse guess would miss
FEW_PIVOTS, MANY_PIVOTS = 60, 10_000
UNEVEN = 1e3  # a ratio of column norms
ROOMY = 0.8  # non-zero entries per row, below which a point is far from interpolating
LOWEST_TRUST = 1e-7  # of the usual floor


class Candidate(NamedTuple):
    point: Point
    face: Face
    certificate: Certificate


class Search:
    """Ever more patient ways to the optimum, of which the first that certifies is the last run.

    Attributes:
        solver: The conic solver that ran last.
        trusted_softness: One below the usual floor at which the residual was seen not to vanish.
    """

    def __init__(self, settings: Settings, centred: bool, earlier: "Search | None" = None) -> None:
        """`earlier` is the search at the previous level of a path."""
        self.settings, self.centred, self.solver = settings, centred, NO_SOLVER
        self.is_warm = earlier is not None
        self.trusted_softness: float = np.inf if earlier is None else earlier.trusted_softness

    def floor(self, program: Restricted) -> float:
        """The lowest softness at which to take gradient steps."""
        return min(program.softness_floor, self.trusted_softness / 10)

    @one_blas_thread()
    def rough(self, program: Restricted, start: Point) -> Point:
        """A point that is good enough to choose the next working set."""
        small = program.compressed
        point, _ = proximal_steps(small, start, 1e-2, 40, self.floor(program), self.settings)
        if small is program:
            return point
        return point._replace(u=(program.y - program.times(point.x)) / point.softness)

    @one_blas_thread()
    def exact(
        self, program: Restricted, start: Point, answers: Iterable[tuple[Point, str]] = ()
    ) -> Candidate:
        """The certified optimum, or else the best point found. `answers` are tried first."""
        best = None
        for form, softness in self._forms(program, start, answers):
            roomy = form.face.pattern.members.size < ROOMY * program.y.size
            trusted = roomy and form.softness > LOWEST_TRUST * program.softness_floor
            self.trusted_softness = form.softness if trusted else np.inf
            for point in polished(form, softness):
                if self.centred:
                    point = point._replace(u=point.u - point.u.mean())
                certificate = certify(program, point.x, point.u, self.settings.target)
                if best is None or certificate.gap < best.certificate.gap:
                    best = Candidate(point, form.face, certificate)
                if best.certificate.gap <= self.settings.target:
                    return best
            if self.settings.expired:
                break
        assert best is not None
        return best

    def _forms(
        self, program: Restricted, point: Point, answers: Iterable[tuple[Point, str]]
    ) -> Iterator[tuple[ClosedForm, float]]:
        small, settings = program.compressed, self.settings
        for point, self.solver in answers:
            yield _closed_form(program, point.x), max(point.softness, program.softness_floor)
        if self.is_warm and point.softness < self.floor(program):
            # Gradient steps would undo this start.
            yield from pivoted_forms(program, point, FEW_PIVOTS, settings)
        active = int(np.count_nonzero(point.x[: program.width]))
        for tol in FINE_TOLERANCES if active > MANY_COEFFICIENTS else GUESS_TOLERANCES:
            budget, floor = 100 + active, self.floor(program)
            point, converged = proximal_steps(small, point, tol, budget, floor, settings)
            if not (converged or settings.expired or program.lam[0] == 0):
                break
            yield (form := self._decided(program, point)), point.softness
            if point.softness == floor:
                if self.floor(program) >= floor:
                    break
                x = form.face.pattern.expand(form.values(form.softness))
                point = Point(x, point.u, form.softness)
        last = point
        for last in newton_guesses(small, point, settings):
            yield self._decided(program, last), last.softness
        yield from pivoted_forms(program, self._pivot_start(program, last), MANY_PIVOTS, settings)

    def _pivot_start(self, program: Restricted, last: Point) -> Point:
        """Where unequal weights kept the short columns from moving, start from equal ones."""
        lam, norms = program.lam[: program.width], program.design.column_norms
        norms = norms[norms > 0]
        if norms.size == 0 or lam[0] == lam[-1] or norms.max() < UNEVEN * norms.min():
            return last
        levelled = replace(program, lam=np.full(lam.size, lam.mean()))
        start = Point(np.zeros(program.size), last.u, program.loss.softness(program.response_size))
        return Search(self.settings, self.centred).exact(levelled, start).point

    def _decided(self, program: Restricted, guess: Point) -> ClosedForm:
        """The closed form on the part of the guessed face that the conic solver chooses.

        Along a path, the solver is asked only if some constraint is broken.
        """
        form = _closed_form(program, guess.x)
        softness = form.softness if 0 < form.softness < 2 * guess.softness else guess.softness
        if self.is_warm and form.face.pattern.margins(form.values(softness)).min(initial=0) >= 0:
            return form
        merged, solver = solve_face(form, softness, self.settings)
        self.solver = solver or self.solver
        return form if merged is None else _closed_form(program, merged)


def _closed_form(program: Restricted, x: Floats) -> ClosedForm:
    return ClosedForm(Face(program, Pattern.of(x, program.blocks)), x)
