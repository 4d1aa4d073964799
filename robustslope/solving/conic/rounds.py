"""The conic engine's main loop: restrict, dispatch, price, polish."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.solving.conic.blocks import BlockEpigraph
from robustslope.solving.conic.polish import polished, projected
from robustslope.solving.conic.scaling import Scaling
from robustslope.solving.conic.snapping import snapped
from robustslope.solving.conic.working_set import Restriction, WorkingSet
from robustslope.solving.dispatch import Claim, dispatch
from robustslope.solving.settings import Settings


class Plan(NamedTuple):
    """A solver, the most entries in one sorting network, and the accuracy asked of the solver."""

    solver: str
    block: int
    accuracy: float


class Candidate(NamedTuple):
    """A point said to be optimal, or a ray: z if infeasible, x if unbounded.

    After one that `is_last` of its plan, the next costs a slower plan.
    """

    claim: Literal["solved", "infeasible", "unbounded"]
    point: PrimalDual
    solver: str
    is_last: bool = False


class Rounds:
    """Holds the working set and the latest point from one plan to the next."""

    def __init__(self, form: ConicForm, settings: Settings) -> None:
        self.form, self.settings = form, settings
        self.working_set = WorkingSet(form, settings.whole)
        self.point: PrimalDual | None = None

    def run(self, plan: Plan) -> Iterator[Candidate]:
        """Grow the working set until its optimum violates nothing outside it."""
        working_set, is_far = self.working_set, True
        while not self.settings.expired:
            restriction = working_set.restriction()
            scaling = Scaling.of(restriction.form)
            if is_far or self.point is None:
                status, found = self._dispatched(restriction, scaling, plan)
                if status == "failed":
                    return
                if status != "solved":
                    ray = working_set.extended(restriction, found, ray=True)
                    if working_set.grow_against(ray, status):
                        continue
                    yield Candidate(status, ray, plan.solver, is_last=True)
                    return
                scaling = scaling.balanced(found)
                sparse_x = projected(scaling.form, scaling.scaled(found))[0].x * scaling.columns
                self.point = working_set.extended(restriction, found._replace(x=sparse_x))
                violated = working_set.grow(self.point)
            else:
                found, violated = restriction.restricted(self.point), 0
                scaling = scaling.balanced(found)
            if not violated:
                for version in self._polished(restriction, scaling, found):
                    self.point = working_set.extended(restriction, version)
                    if violated := working_set.grow(self.point):
                        break
                    yield Candidate("solved", self.point, plan.solver)
                else:
                    break
            is_far = violated > 4 + working_set.size / 16 or bool(self.form.cones.others)
        if self.point is not None:
            yield Candidate("solved", self.point, plan.solver, is_last=True)

    def _dispatched(
        self, restriction: Restriction, scaling: Scaling, plan: Plan
    ) -> tuple[Literal["solved", "infeasible", "unbounded", "failed"], PrimalDual]:
        epigraph = BlockEpigraph(scaling.form, self._ranks(restriction), plan.block)
        claim: Claim = dispatch(epigraph.form, plan.solver, plan.accuracy, self.settings)
        return claim.status, scaling.unscaled(epigraph.without_wires(claim.x, claim.z))

    def _polished(
        self, restriction: Restriction, scaling: Scaling, found: PrimalDual
    ) -> Iterator[PrimalDual]:
        if self.form.cones.others:  # for which there are no Newton steps
            assert self.point is not None
            yield restriction.restricted(self.point)
            return
        for point in polished(scaling.form, scaling.scaled(found), self.settings):
            yield from snapped(scaling, point)

    def _ranks(self, restriction: Restriction) -> list[Floats | None]:
        """Each norm's entries by their last magnitudes, and within ties by their reduced costs."""
        norms = restriction.form.norms
        if self.point is None:
            return [None] * len(norms)
        x = self.point.x[restriction.columns]
        costs = np.abs(self.form.reduced_costs(self.point))[restriction.columns]
        orders = [np.lexsort((costs[n.entries] / n.scale, n.magnitudes(x))) for n in norms]
        return [np.argsort(order).astype(float) for order in orders]
