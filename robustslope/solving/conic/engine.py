"""The conic engine. It only proposes points and rays; a certificate decides."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from robustslope.problems.cones import Cones
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.problems.scaling import Scaling
from robustslope.solving.conic.rounds import Candidate, Plan, Rounds
from robustslope.solving.dispatcher import route
from robustslope.solving.settings import Settings

BLOCK = 8


def candidates(form: ConicForm, settings: Settings) -> Iterator[Candidate]:
    """Ever more patient attempts, until the reader has one that it can certify."""
    for candidate in _attempts(form, settings):
        if candidate.claim in ("solved", "rough") or form.cones.others:
            yield candidate
        else:
            yield from _exact_rays(form, candidate, settings)


def _attempts(form: ConicForm, settings: Settings) -> Iterator[Candidate]:
    """Small blocks and a rough answer first; then whole networks, with each solver in turn."""
    plans = [Plan(solver, sys.maxsize) for solver in route(form, settings.solver)]
    if any(norm.is_sorted for norm in form.norms) and not (settings.whole or form.cones.others):
        plans.insert(0, Plan(plans[0].solver, BLOCK))
    rounds = Rounds(form, settings)
    for plan in plans[:1] if settings.is_brief else plans:
        yield from rounds.run(plan)
    if rounds.point is None:  # so that even a time-out has a point to show
        yield Candidate("solved", PrimalDual(0 * form.q, 0 * form.b), "none", is_last=True)


def _exact_rays(form: ConicForm, rough: Candidate, settings: Settings) -> Iterator[Candidate]:
    """The steepest ray is the optimum of a program of its own, which can be polished."""
    scaling, infeasible = Scaling.of(form), rough.claim == "infeasible"
    program = (_farkas_program if infeasible else _recession_program)(scaling.form)
    for found in _attempts(program, replace(settings, solver=None)):
        ray, (x, z) = found.point.x, rough.point
        point = PrimalDual(0 * x, ray) if infeasible else PrimalDual(ray, 0 * z)
        yield Candidate(rough.claim, scaling.unscaled(point), found.solver)
        if found.is_last or not ray.any():
            return


def _farkas_program(form: ConicForm) -> ConicForm:
    """Minimise b'z + |z|^2 / 2, subject to A'z = 0 and z in the dual cones."""
    (m, n), cones = form.A.shape, form.cones
    identity = sparse.eye_array(m, format="csc")
    A = sparse.csc_array(sparse.vstack([form.transposed, -identity[cones.zero :]]))
    dual_cones = Cones(n, cones.nonneg, cones.second_order)
    return ConicForm(identity, form.b, A, np.zeros(A.shape[0]), dual_cones)


def _recession_program(form: ConicForm) -> ConicForm:
    """Minimise q'x + the norms + |x|^2 / 2, subject to Px = 0 and -Ax in the cones."""
    n, A = form.q.size, sparse.csc_array(sparse.vstack([form.P, form.A]))
    identity, cones = sparse.eye_array(n, format="csc"), form.cones
    cones = replace(cones, zero=n + cones.zero)
    return ConicForm(identity, form.q, A, np.zeros(A.shape[0]), cones, form.norms)
