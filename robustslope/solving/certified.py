"""From a conic form to its certified optimum, or to a checked proof that it has none."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from robustslope.arrays import EPS, Floats
from robustslope.certificates.conic import Certifier, ConicCertificate
from robustslope.certificates.rounding import allowance
from robustslope.errors import InfeasibleError, SolveError, UnboundedError
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.solving.conic.engine import candidates
from robustslope.solving.conic.rounds import Candidate
from robustslope.solving.conic.sensitivity import dual_rounding
from robustslope.solving.refinement import MOST_DOMINANCE, WIDENING
from robustslope.solving.settings import Settings
from robustslope.solving.threads import one_blas_thread
from robustslope.solving.translation import Dominance, Translation

CHECKED = "A ray, checked against the data, proves it."
MOST_TRANSLATIONS = 4  # nested
NEAR = 1e-5  # a duality gap
MOST_GRANTED = 1e-8  # of one
FAR = 1e12  # along a ray


class Optimum(NamedTuple):
    """The best point found, with its certificate and the solver that it came from."""

    point: PrimalDual
    certificate: ConicCertificate
    solver: str

    @property
    def gap(self) -> float:
        return self.certificate.gap

    def hiding(self, error: float) -> "Optimum":
        """With a gap no smaller than an error that the certificate could not see."""
        primal = max(self.certificate.primal, min(error, 1.0))
        return self._replace(certificate=self.certificate._replace(primal=primal))


@one_blas_thread()
def optimum(form: ConicForm, settings: Settings, depth: int = 0) -> Optimum | None:
    """The first candidate that is certified, or else the best, if there is any.

    Raises:
        InfeasibleError: A ray proves that no point meets the constraints.
        UnboundedError: One proves that the objective has no bound, from a feasible point.
    """
    certifier, best = Certifier(form), None
    tries = 3 if depth == 0 else int(depth < MOST_TRANSLATIONS)
    for candidate in candidates(form, settings):
        claim, point, solver, is_last = candidate
        if claim == "infeasible" and certifier.proves_infeasible(point.z, settings.tol):
            raise InfeasibleError(f"No point meets the constraints. {CHECKED}")
        if claim == "unbounded" and certifier.proves_unbounded(point.x, settings.tol):
            if (start := _feasible_point(form, settings)) is None:
                break
            stride = FAR * (np.abs(start).max() or 1) / np.abs(point.x).max()
            far = point._replace(x=start + stride * point.x)
            raise UnboundedError(f"The objective improves without end. {CHECKED}", far)
        if claim in ("solved", "rough"):
            found = Optimum(point, certifier.certify(point, settings.target), solver)
            sizes = Dominance.of(certifier.scaling, point.x)
            width = _width(candidate, found, sizes, settings)
            found = found.hiding(_hidden_error(certifier, found, sizes, settings))
            if tries and 10 * width < sizes.size:
                finer, tries = _pulled_in(certifier, point, width, settings, depth), tries - 1
                found = finer if finer and finer.gap <= max(found.gap, settings.target) else found
            best = found if best is None or found.gap < best.gap else best
        if best and best.gap <= (settings.tol if is_last else settings.target):
            break
    return best


def _hidden_error(
    certifier: Certifier, found: Optimum, sizes: Dominance, settings: Settings
) -> float:
    """What huge entries of x, or of z, could hide from the certificate."""
    if found.gap > settings.tol:
        return 0.0
    if certifier.form.cones.others:
        return max(found.gap, EPS) * sizes.size / sizes.rest if sizes.is_dominated else 0.0
    if sizes.size > MOST_DOMINANCE * sizes.rest:
        return allowance(sizes.size) / sizes.rest
    if found.certificate.granted > MOST_GRANTED:
        return found.certificate.granted
    return dual_rounding(certifier.scaling, found.point, found.certificate.dual)


def _width(candidate: Candidate, found: Optimum, sizes: Dominance, settings: Settings) -> float:
    """To what size the point's entries should be pulled in: above its error, and above the rest.

    That pays where huge entries hide the rest, and where a stalled polish missed a finer structure.
    """
    has_stalled = candidate.is_last and found.certificate.duality < NEAR and not settings.is_brief
    is_swamped = sizes.is_dominated or found.certificate.granted > MOST_GRANTED
    if is_swamped and found.gap <= Settings.tol:
        return max(10 * sizes.rest * sizes.is_dominated, 1e-11 * sizes.size)
    if sizes.is_dominated and (has_stalled or candidate.claim == "rough"):
        return max(10 * sizes.rest, 1e-6 * sizes.size)
    return NEAR * sizes.size if has_stalled and found.gap > settings.tol else np.inf


def _pulled_in(
    certifier: Certifier, rough: PrimalDual, width: float, settings: Settings, depth: int
) -> Optimum | None:
    """Solve again around the huge entries. The answer must pass in both programs."""
    scaling = certifier.scaling
    best, size = None, np.abs(rough.x / scaling.columns).max()
    while 10 * width < size and not settings.expired:
        translation = Translation.of(certifier.form, rough.x, width * scaling.columns)
        found = None
        with suppress(SolveError):  # a ray must be shown in the program as it was stated
            found = optimum(translation.form, settings, depth + 1)
        if found is None:
            break
        point = translation.restored(found.point)
        certificate = max(
            found.certificate, certifier.certify(point, settings.target), key=lambda c: c.gap
        )
        found, inner = Optimum(point, certificate, found.solver), found
        if found.gap <= settings.tol and not certifier.form.cones.others:
            found = found.hiding(dual_rounding(scaling, point, inner.certificate.dual))
        best = found if best is None or found.gap < best.gap else best
        if best.gap <= settings.tol or inner.gap > settings.tol:
            break
        width *= WIDENING
    return best


def _feasible_point(form: ConicForm, settings: Settings) -> Floats | None:
    zero = sparse.csc_array(form.P.shape)
    found = optimum(replace(form, P=zero, q=np.zeros(form.q.size), norms=()), settings)
    return found.point.x if found and found.certificate.primal <= settings.tol else None
