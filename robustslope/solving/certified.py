"""From a conic form to its certified optimum, or to a checked proof that it has none."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from robustslope.certificates.conic import Certifier, ConicCertificate
from robustslope.errors import InfeasibleError, UnboundedError
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.solving.conic.engine import candidates
from robustslope.solving.settings import Settings
from robustslope.solving.threads import one_blas_thread

CHECKED = "A ray, checked against the data, proves it."


class Optimum(NamedTuple):
    """The best point found, with its certificate and the solver that it came from."""

    point: PrimalDual
    certificate: ConicCertificate
    solver: str


@one_blas_thread()
def optimum(form: ConicForm, settings: Settings) -> Optimum | None:
    """The first candidate that is certified, or else the best, if there is any.

    Raises:
        InfeasibleError: A ray proves that no point meets the constraints.
        UnboundedError: One proves that the objective has no bound, from a feasible point.
    """
    certifier, best = Certifier(form), None
    for claim, point, solver, is_last in candidates(form, settings):
        if claim == "infeasible" and certifier.proves_infeasible(point.z, settings.tol):
            raise InfeasibleError(f"No point meets the constraints. {CHECKED}")
        if claim == "unbounded" and certifier.proves_unbounded(point.x, settings.tol):
            if not _is_feasible(form, settings):
                break
            raise UnboundedError(f"The objective improves without end. {CHECKED}")
        if claim == "solved":
            certificate = certifier.certify(point, settings.target)
            if best is None or certificate.gap < best.certificate.gap:
                best = Optimum(point, certificate, solver)
        if best and best.certificate.gap <= (settings.tol if is_last else settings.target):
            break
    return best


def _is_feasible(form: ConicForm, settings: Settings) -> bool:
    zero = sparse.csc_array(form.P.shape)
    found = optimum(replace(form, P=zero, q=np.zeros(form.q.size), norms=()), settings)
    return found is not None and found.certificate.primal <= settings.tol
