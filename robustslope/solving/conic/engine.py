"""The conic engine. It only proposes points and rays; a certificate decides."""

import sys
from collections.abc import Iterator

from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.solving.conic.rays import farkas_rays, recession_rays
from robustslope.solving.conic.rounds import Candidate, Plan, Rounds
from robustslope.solving.dispatcher import route
from robustslope.solving.settings import Settings

BLOCK = 12


def candidates(form: ConicForm, settings: Settings) -> Iterator[Candidate]:
    """Ever more patient attempts, until the reader has one that it can certify.

    Sorting networks over small blocks come first; then whole ones, with each solver in turn.
    """
    plans = [Plan(solver, sys.maxsize) for solver in route(form, settings.solver)]
    if any(norm.is_sorted for norm in form.norms) and not (settings.whole or form.cones.others):
        plans.insert(0, Plan(plans[0].solver, BLOCK))
    if form.P.nnz:
        plans.insert(1, plans[0]._replace(flattens=True))
    rounds = Rounds(form, settings)
    for plan in plans[:1] if settings.is_brief else plans:
        for found in rounds.run(plan):
            yield found
            x, z = found.point
            if found.claim == "infeasible" and not form.cones.others:
                for ray in farkas_rays(form, z, settings):
                    yield found._replace(point=PrimalDual(x, ray))
            if found.claim == "unbounded" and not form.cones.others:
                for ray in recession_rays(form, x, settings):
                    yield found._replace(point=PrimalDual(ray, z))
    if rounds.point is None:  # so that even a time-out has a point to show
        yield Candidate("solved", PrimalDual(0 * form.q, 0 * form.b), "none", is_last=True)
