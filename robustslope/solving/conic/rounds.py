"""The conic engine's main loop: restrict, dispatch, price, polish."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from robustslope.arrays import Floats
from robustslope.problems.conic_form import ConicForm, PrimalDual
from robustslope.problems.scaling import Scaling
from robustslope.solving.conic.blocks import BlockEpigraph
from robustslope.solving.conic.newton import projected
from robustslope.solving.conic.polish import polished
from robustslope.solving.conic.snapping import snapped
from robustslope.solving.conic.working_set import Restriction, WorkingSet
from robustslope.solving.dispatcher import Status, dispatch
from robustslope.solving.settings import Settings

ROUGH, FINE, UNPOLISHED = 1e-4, 1e-10, 1e-13  # the accuracy asked of a solver
LONG = 200  # entries of a sorting network
UNEVEN = 100  # a ratio of scales
STEEP = 1e6  # a ratio of curvature to slope
FEW_STEPS = 15
FAR = 1e3  # a slack, in scaled units


class Plan(NamedTuple):
    """A solver, and the most entries in one sorting network.

    One that `flattens` starts afresh: in the units of the data, and with `_flattened` squares.
    """

    solver: str
    block: int
    flattens: bool = False


class Candidate(NamedTuple):
    """A point said to be optimal, or a ray: z if infeasible, x if unbounded.

    A rough point is the solver's own, offered early if only its huge entries can be right.
    One that `is_last` ends a plan whose epigraph was exact, so that the next may do no better.
    """

    claim: Literal["solved", "rough", "infeasible", "unbounded"]
    point: PrimalDual
    solver: str
    is_last: bool = False


class Rounds:
    """Holds the working set and the latest point from one plan to the next."""

    def __init__(self, form: ConicForm, settings: Settings) -> None:
        self.form, self.settings = form, settings
        self.working_set = WorkingSet(form, settings.whole)
        self.point: PrimalDual | None = None
        self._was_exact = False

    def run(self, plan: Plan) -> Iterator[Candidate]:
        """Grow the working set until its optimum violates nothing outside it.

        Where only a few entries joined, the polish goes on from the last point without the solver.
        """
        working_set, uses_solver = self.working_set, True
        while not self.settings.expired:
            restriction = working_set.restriction()
            scaling, violated = Scaling.of(restriction.form), 0
            if self.point is not None and not (plan.flattens and uses_solver):
                scaling = scaling.balanced(found := restriction.restricted(self.point))
            if uses_solver:
                status, found = self._dispatched(restriction, scaling, plan)
                if status == "failed":
                    return
                if status != "solved":
                    ray = working_set.extended(restriction, found, ray=True)
                    if working_set.grow_against(ray, status):
                        continue
                    yield Candidate(status, ray, plan.solver)
                    return
                scaling = scaling.balanced(found)
                sparse_x = projected(scaling.form, scaling.scaled(found))[0].x * scaling.columns
                self.point = working_set.extended(restriction, found._replace(x=sparse_x))
                violated = working_set.grow(self.point)
                if scaling.is_coarse and not violated:
                    yield Candidate("rough", self.point, plan.solver)
            for version in () if violated else self._polished(scaling, found, uses_solver):
                self.point = working_set.extended(restriction, version)
                if violated := working_set.grow(self.point):
                    break
                yield Candidate("solved", self.point, plan.solver)
            if not violated and (uses_solver or not self._was_exact):
                break
            are_few = 0 < violated <= 4 + working_set.size / 16
            uses_solver = not are_few or scaling.is_coarse or bool(self.form.cones.others)
        if self.point is not None:
            yield Candidate("solved", self.point, plan.solver, is_last=self._was_exact)

    def _dispatched(
        self, restriction: Restriction, scaling: Scaling, plan: Plan
    ) -> tuple[Status, PrimalDual]:
        form = _drawn_in(scaling.form)
        if scaling.is_coarse and plan.flattens:
            form, scaling = _flattened(form, scaling)
        epigraph = BlockEpigraph(form, self._ranks(restriction), _block_size(form, plan))
        self._was_exact = epigraph.is_exact
        accuracy = FINE if epigraph.is_exact or scaling.is_coarse else ROUGH
        accuracy = UNPOLISHED if form.cones.others else accuracy
        claim = dispatch(epigraph.form, plan.solver, accuracy, self.settings)
        return claim.status, scaling.unscaled(epigraph.without_wires(claim.x, claim.z))

    def _polished(
        self, scaling: Scaling, found: PrimalDual, is_fresh: bool
    ) -> Iterator[PrimalDual]:
        """Each budget of steps is about what the solver would need for an exact epigraph."""
        if self.form.cones.others:  # for which there are no Newton steps
            return
        budget = 60 + sum(norm.entries.size for norm in scaling.form.norms)
        if self.settings.is_brief or (self._was_exact and not is_fresh):
            budget = FEW_STEPS * (4 if self.settings.is_brief and is_fresh else 1)
        for point in polished(scaling.form, scaling.scaled(found), budget, self.settings):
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


def _block_size(form: ConicForm, plan: Plan) -> int:
    """The plan's, unless whole networks add little, or the polish would be the slower way."""
    ranked = [norm for norm in form.norms if norm.is_sorted]
    longest = max((norm.entries.size for norm in ranked), default=0)
    is_uneven = any(norm.scale.max() > UNEVEN * norm.scale.min() for norm in ranked)
    is_cheap = 20 * longest < form.b.size
    is_cheap |= longest <= LONG and (is_uneven or 2 * form.cones.heads.size > longest)
    return max(longest, plan.block) if is_cheap else plan.block


def _drawn_in(form: ConicForm) -> ConicForm:
    """For the solver, shorten the huge slacks that zero leaves. The polish sees the true ones."""
    slack, owner = form.cones.project(form.b), form.cones.owner
    sizes = np.sqrt(np.bincount(owner, slack**2))[owner]
    sizes[form.cones.second_order_rows.stop :] = 0
    if sizes.max(initial=0) <= FAR:
        return form
    return replace(form, b=form.b - slack + slack * (FAR / np.maximum(sizes, FAR)))


def _flattened(form: ConicForm, scaling: Scaling) -> tuple[ConicForm, Scaling]:
    """On the scale of a huge outlier, a square swamps the linear terms that must absorb it, as in
    the Huber loss. With a flatter square the solver sees both, and finds the same huge entries."""
    slopes = [np.abs(form.q).max(initial=0), *(n.weights[0] * n.scale.max() for n in form.norms)]
    if not 0 < (slope := max(slopes)) < 1 / STEEP:
        return form, scaling
    norms = tuple(norm._replace(weights=norm.weights / slope) for norm in form.norms)
    form = replace(form, P=form.P * STEEP, q=form.q / slope, norms=norms)
    return form, replace(scaling, unit=scaling.unit * slope)
